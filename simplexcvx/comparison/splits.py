"""Which rows train a model, and which are held out."""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedGroupKFold, check_cv

from .. import checks
from ..checks import Matrix
from ..coding import Array

Split = tuple[Array, Array]


def splits(
    name: str, folds: Any, X: Matrix, y: Array, seed: int, groups: Any = None, repeats: int = 1
) -> list[Split]:
    """`folds` is a number of seeded, stratified folds, or whatever scikit-learn takes for `cv`."""
    classes = np.unique(y, return_inverse=True)[1]
    if isinstance(folds, Integral) or not (hasattr(folds, "split") or isinstance(folds, Iterable)):
        splitters = _stratified(name, checks.count(name, folds, 2), classes, seed, groups, repeats)
    else:
        splitters = [check_cv(folds)]
    with warnings.catch_warnings():  # such a class is missing from some held-out folds, no more
        warnings.filterwarnings("ignore", "The least populated class")
        pairs = [pair for each in splitters for pair in each.split(X, classes, groups)]
    rows = np.arange(len(y))
    found = [(rows[train], rows[held]) for train, held in pairs]
    if not found or not all(len(train) and len(held) for train, held in found):
        raise ValueError(f"Each of {name} needs training rows and held-out rows: use fewer folds.")
    if groups is not None and any(np.isin(groups[a], groups[b]).any() for a, b in found):
        raise ValueError(
            f"{name} puts rows of one group on both sides of a split. Pass a number, or a splitter "
            "such as GroupKFold."
        )
    return found


def _stratified(
    name: str, count: int, classes: Array, seed: int, groups: Any, repeats: int
) -> list[Any]:
    if (largest := np.bincount(classes).max()) < count:
        raise ValueError(
            f"The largest class has only {largest} rows: use fewer folds, or more rows."
        )
    if groups is None:
        return [RepeatedStratifiedKFold(n_splits=count, n_repeats=repeats, random_state=seed)]
    if (most := len(np.unique(groups))) < 2 or (most < count and name != "inner_folds"):
        raise ValueError(
            f"{name} has only {most} groups to split: use fewer folds, or more groups."
        )
    seeds = range(seed, seed + repeats)
    return [StratifiedGroupKFold(min(count, most), shuffle=True, random_state=s) for s in seeds]
