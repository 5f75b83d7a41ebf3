"""What the commands share: from flags to data, problems and solutions."""

import os
import re
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_wine
from sklearn.preprocessing import StandardScaler
from sklearn.utils import resample

from .. import formulations
from ..basics import checks, memory
from ..basics.atomic import drafting
from ..basics.coding import Array
from ..files import dataset
from ..files.dataset import Dataset
from ..files.labels import parsed, plain
from ..files.layout import Format, Layout
from ..problems import interface
from ..solution import Inputs, Solution
from .console import say


def output_path(path: str, *inputs: str | None, flag: str = "-o") -> Path:
    """Tries the place now, so that no work is done for a file that cannot be written."""
    with drafting(path) as (target, _):
        if any(each and os.path.realpath(each) == str(target) for each in inputs):
            raise ValueError(f"{flag} {path} would overwrite an input: name another file.")
        return target


def read(path: str, args: Namespace, known: Layout | None, *, labelled: bool = True) -> Dataset:
    header = None if args.header is None else args.header == "yes"
    groups = getattr(args, "groups", None) if known is None else None  # of training rows alone
    form = Format(args.label, args.ignore, header, args.decimal, args.index_base, groups, args.keep)
    data = dataset.read(path, form, known, labelled=labelled)
    for note in data.notes:
        say(note)
    return data


def training(args: Namespace) -> Dataset:
    if args.data is None:
        args.standardize = True
        X, y = load_wine(return_X_y=True)
        data = Dataset(X, y, Layout(Inputs(X.shape[1])), [])
    else:
        data = read(args.data, args, None)
    if args.rows is not None and checks.count("--rows", args.rows, 2) < data.X.shape[0]:
        rows = _stratified_sample(np.asarray(data.y), args.rows, args.seed)
        groups = None if data.groups is None else data.groups[rows]
        data = replace(data, X=data.X[rows], y=np.asarray(data.y)[rows], groups=groups)
    return data


def _stratified_sample(y: Array, size: int, seed: int) -> Array:
    """The indices of its rows. A class whose share rounds to 0 gets a row from the largest."""
    classes = np.unique(y, return_inverse=True)[1]
    if size <= classes.max():
        raise ValueError(f"--rows {size} cannot hold all {classes.max() + 1} classes: raise it.")
    rows = resample(np.arange(len(y)), n_samples=size, replace=False, stratify=y, random_state=seed)
    for missing in np.setdiff1d(classes, classes[rows]):
        largest = np.bincount(classes[rows]).argmax()
        rows[np.argmax(classes[rows] == largest)] = np.argmax(classes == missing)
    return rows


def scaled(data: Dataset, args: Namespace) -> Dataset:
    """The data, standardised if asked, with inputs that do the same to new rows."""
    if not args.standardize:
        return data
    n, p = data.X.shape
    memory.require(4.0 * n * p, "the standardised features", "Leave out --standardize.")
    # The order in memory decides the last digits of a sum.
    scaler = StandardScaler().fit(np.ascontiguousarray(checks.dense(data.X)))
    inputs = replace(data.layout.inputs, mean=scaler.mean_, scale=scaler.scale_)
    return replace(data, X=inputs.scaled(data.X), layout=replace(data.layout, inputs=inputs))


def with_test(data: Dataset, args: Namespace) -> tuple[Dataset, Dataset]:
    """Both files, with labels of one type: one may lack those that make the other's text."""
    test = read(args.test, args, data.layout)
    ours, theirs = np.asarray(data.y), np.asarray(test.y)
    if ours.dtype.kind == theirs.dtype.kind:
        return data, test
    return replace(data, y=plain(ours)), replace(test, y=plain(theirs))


def model_arguments(args: Namespace) -> dict[str, Any]:
    arguments = {name: getattr(args, name) for name in ("kernel", "gamma", "degree", "coef0")}
    if "penalty" in args:
        arguments |= formulations.penalty_arguments(args.penalty, args.l1_ratio)
    return arguments | ({} if args.intercept is None else {"fit_intercept": args.intercept})


def refuse_unused(args: Namespace, names: list[str]) -> None:
    for argument in ("hull_cost", "mu", "loss"):
        flag, owners = "--" + argument.replace("_", "-"), formulations.taking(argument)
        if getattr(args, argument, None) is not None and set(names).isdisjoint(owners):
            raise ValueError(f"{flag} is for --formulation {owners[0]}: add that, or drop {flag}.")
    if args.C is not None and set(names).isdisjoint(formulations.taking("C")):
        raise ValueError("The Scatter SVM has no C: pass --mu.")


def row_weights(given: list[str] | None, y: Any) -> Array:
    """Each row's, from --class-weight."""
    labels, text = plain(y), " ".join(given or ())
    pairs = re.findall(r"(.+?)=([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?:[, ]|$)", text)
    if text != "balanced" and len(text) != len(" ".join(map("=".join, pairs))):
        raise ValueError(f"--class-weight takes balanced, or LABEL=WEIGHT; got {text!r}.")
    named = plain(parsed(np.array([label for label, _ in pairs]), np.unique(y))).tolist()
    by_class = {label: float(value) for label, (_, value) in zip(named, pairs)}
    if unknown := by_class.keys() - set(labels):
        known = np.unique(labels).tolist()
        raise ValueError(f"--class-weight names {sorted(unknown)}: the classes are {known}.")
    return checks.class_weights(
        by_class or text or None, labels, np.ones(len(y)), np.unique(labels)
    )


def build(name: str, X: Any, y: Any, weights: Array, args: Namespace, **instead: Any) -> Any:
    args = Namespace(**vars(args) | instead)
    own = {argument: getattr(args, argument) for argument in formulations.FACTS[name].takes}
    given = {argument: value for argument, value in own.items() if value is not None}
    return formulations.build(name, X, y, sample_weight=weights, **given, **model_arguments(args))


def limits(args: Namespace) -> dict[str, Any]:
    return {"tol": args.tol, "max_iter": args.max_iter, "time_limit": args.time_limit}


def solve(problem: Any, solver: str, data: Dataset, args: Namespace, **options: Any) -> Solution:
    solution = interface.solve(
        problem, solver, verbose=sys.stderr.isatty(), **limits(args) | options
    )
    return data.layout.attach_to(solution)
