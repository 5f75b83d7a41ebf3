"""`simplexcvx predict`: labels or scores, and the accuracy if the file has labels."""

from argparse import Namespace

import numpy as np
from scipy.special import softmax

from ..basics.coding import Array
from ..files import model
from ..files.labels import plain
from ..files.layout import Layout, widened
from ..files.output import csv_text, json_text, write_csv
from ..solution import LogisticSolution
from .console import say, show
from .flags import output_path, read


def run(args: Namespace) -> int:
    if args.output:
        output_path(args.output, args.data, args.model)
    solution = model.load(args.model)
    if solution.status == "inaccurate":
        say(f"warning: this model is not certified. Its gap is {solution.gap:.1e}.")
    data = read(args.data, args, Layout.of(solution), labelled=False)
    scores = widened(solution, data.X.shape[1]).decision_function(data.X)
    labels = solution.classes[scores.argmax(axis=1)]
    records = [{"label": label} for label in labels.tolist()]
    if args.scores:
        names = [f"score_{label}" for label in solution.classes.tolist()]
        if isinstance(solution, LogisticSolution):
            names += [f"probability_{label}" for label in solution.classes.tolist()]
            scores = np.c_[scores, softmax(scores, axis=1)]
        records = [each | dict(zip(names, row)) for each, row in zip(records, scores.tolist())]
    if args.output:
        write_csv(args.output, records)
    if args.json:
        show(json_text(records if args.scores else labels.tolist()))
    elif not args.output:
        lines = csv_text(records).split("\r\n")[:-1] if args.scores else labels.tolist()
        show("\n".join(map(str, lines)))
    if data.y is not None:
        _say_accuracy(*map(plain, (data.y, labels, solution.classes)))
    return 0


def _say_accuracy(truth: Array, predicted: Array, classes: Array) -> None:
    if not np.isin(truth, classes).any():
        say("the labels in this file are none of the model's classes, so there is no accuracy.")
        return
    given, right = np.count_nonzero(truth != ""), np.count_nonzero(truth == predicted)
    unseen = given - np.isin(truth, classes).sum()
    more = f"; {unseen:,} have a label that is none of the model's classes" if unseen else ""
    say(f"accuracy {right / given:.4f} ({right:,} of {given:,} labelled rows{more}).")
