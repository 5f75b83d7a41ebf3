"""`simplexcvx fit`: choose a setting, train, and save the model."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from ..basics.coding import Array
from ..basics.display import abridged
from ..comparison import solutions, tuning
from ..comparison.records import Record, tabulate
from ..comparison.scoring import geometry
from ..comparison.splitting.splits import copies_note
from ..data.equal_rows import first_copies
from ..files import model
from ..files.dataset import Dataset
from ..files.output import json_text
from ..operations.outcome import refuse_collapse
from ..problems import interface
from ..solution import Solution, with_internal
from .console import say, show
from .flags import build, limits, output_path, refuse_unused, row_weights, scaled, solve, training


def run(args: Namespace) -> int:
    output_path(args.output, args.data)
    refuse_unused(args, [args.formulation])
    data = training(args)
    weights = row_weights(args.class_weight, data.y)
    tried = _cross_validate(data, weights, args)
    best = max(tried, key=lambda record: record.get("accuracy", 0))  # on a tie, the smallest C
    args.C, args.gamma = best["C"], best["gamma"]
    if len(tried) > 1 and not args.json:
        say(f"by {args.folds}-fold cross-validation:\n{tabulate(tried, list(best))}")
        say("chose " + ", ".join(f"{key} = {best[key]}" for key in ("C", "gamma") if best[key]))
    data = scaled(data, args)
    problem = build(args.formulation, data.X, data.y, weights, args)
    if not args.json:
        say(_found(data))
    solution = refuse_collapse(solve(problem, args.solver, data, args))
    for note in solution.notes:
        say(f"warning: {note}")
    written = args.output
    if solution.status != "optimal":
        written += ".inaccurate"
        say(f"the model is not certified, so it is in {written}, and not in {args.output}.")
    model.save(_without_rows(solution) if args.kernel == "linear" else solution, written)
    (record,) = solutions.compare(solution, y=data.y).to_records()
    record = solutions.summary(solution) | {
        "training_accuracy": record["accuracy"],
        "rows": len(solution.scores),
        "features": data.X.shape[1],
        "features_in_use": geometry.features(solution),
        "selected": (selected := _selected(solution)),
        "classes": solution.classes.tolist(),
        "label": data.layout.label,
        "feature_names": data.layout.inputs.names,
        "gamma": solution.parameters.get("gamma"),
        "cross_validation": tried if len(tried) > 1 else None,
        "model": written,
    }
    if selected and not args.json:
        say(f"the features in use are {', '.join(map(repr, selected))}.")
    printed = "formulation solver polished status objective gap training_accuracy rows features"
    show(
        json_text(record)
        if args.json
        else tabulate([record], [*printed.split(), "features_in_use", "seconds"])
    )
    return 0 if solution.status == "optimal" else 3


def _selected(solution: Solution) -> list[str | int] | None:
    """Under a penalty, the names of the features in use. Unnamed features are counted from 0."""
    if "penalty" not in solution.parameters:
        return None
    names = solution.internal.inputs.names
    return [names[j] if names else j for j in solution.features.tolist()]


def _without_rows(solution: Solution) -> Solution:
    """A linear model needs no training rows, and their scores could give the rows away."""
    empty = {name: getattr(solution, name)[:0] for name in ("scores", "alpha", "slack", "support")}
    multipliers = solution.internal.multipliers
    multipliers = None if multipliers is None else multipliers[:0]
    return with_internal(replace(solution, **empty), multipliers=multipliers)


def _found(data: Dataset) -> str:
    layout, classes = data.layout, np.unique(np.asarray(data.y)).tolist()
    label = f"column {(layout.roles or 'y').index('y') + 1}"
    label += f" ({layout.label!r})" if layout.label else ""
    names = f" ({abridged(layout.inputs.names)})" if layout.inputs.names else ""
    return (
        f"the label is {label}, with {len(classes)} classes ({abridged(classes)}); "
        f"found {data.X.shape[1]:,} features{names}."
    )


def _cross_validate(data: Dataset, weights: Array, args: Namespace) -> list[Record]:
    """A record for each C and gamma; with its held-out accuracy, if there is a choice."""
    Cs: list[Any] = sorted(set(args.C or [None]))
    gammas = list(dict.fromkeys(args.gamma))
    if len(Cs) == len(gammas) == 1:
        return [{"C": Cs[0], "gamma": gammas[0]}]
    if len(gammas) > 1 and args.kernel == "linear":
        raise ValueError("The linear kernel has no gamma: drop --gamma.")

    def problem(X: Any, y: Any, weights: Array, gamma: Any) -> Any:
        return build(args.formulation, X, y, weights, args, C=Cs[0], gamma=gamma)

    def path(*arguments: Any) -> list[Solution]:
        built = problem(*arguments)
        if args.C:
            return interface.path(built, Cs, args.solver, **limits(args))
        return [interface.solve(built, args.solver, **limits(args))]

    for gamma in gammas:  # refuse now what the last fit would refuse
        interface.require_solver(problem(data.X, data.y, weights, gamma), args.solver)
    options = {"standardize": args.standardize, "seed": args.seed, "Cs": Cs, "gammas": gammas}
    copies = first_copies(data.X)
    for note in copies_note(copies):
        say(note)
    return tuning.cross_validate(
        path, data.X, np.asarray(data.y), weights, copies, folds=args.folds, **options
    )
