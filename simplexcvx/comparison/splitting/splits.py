"""Which rows train a model, and which are held out."""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import (
    PredefinedSplit,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    check_cv,
)

from ...basics import checks
from ...basics.checks import Matrix
from ...basics.coding import Array

Split = tuple[Array, Array]


def is_splitter(folds: Any) -> bool:
    """Whether the user has chosen the splits, and not just their number."""
    return not isinstance(folds, Integral) and (
        hasattr(folds, "split") or isinstance(folds, Iterable)
    )


def copies_note(copies: Array) -> list[str]:
    count = len(copies) - len(np.unique(copies))
    rows = "1 row repeats" if count == 1 else f"{count:,} rows repeat"
    return [f"{rows} the features of another, and the folds keep equal rows together."] * (
        count > 0
    )


def splits(
    name: str,
    folds: Any,
    X: Matrix,
    y: Array,
    copies: Array,
    seed: int,
    groups: Any = None,
    repeats: int = 1,
) -> list[Split]:
    """`folds` is a number of seeded, stratified folds, or whatever scikit-learn takes for `cv`.

    Numbered folds keep together the rows that have the same value in `copies`. Otherwise a model
    would be scored on rows that it was trained on.
    """
    classes, rows = np.unique(y, return_inverse=True)[1], np.arange(len(y))
    if isinstance(folds, PredefinedSplit) and len(folds.test_fold) != len(y):
        raise ValueError(
            f"{name} is a PredefinedSplit of {len(folds.test_fold):,} rows, and must split "
            f"{len(y):,} here. Pass a number, or a splitter that takes any rows, such as KFold."
        )
    with warnings.catch_warnings():  # such a class is missing from some held-out folds, no more
        warnings.filterwarnings("ignore", "The least populated class")
        if is_splitter(folds):
            pairs = list(check_cv(folds).split(X, classes, groups))
        elif groups is None:
            pairs = _stratified(checks.count(name, folds, 2), classes, copies, seed, repeats)
        else:
            count, clusters = checks.count(name, folds, 2), joined(groups, copies)
            count = _at_most_one_per_group(name, count, groups, clusters)
            pairs = _grouped(count, classes, clusters, seed, repeats)
    try:
        found = [(rows[train], rows[held]) for train, held in pairs]
    except IndexError as error:
        raise ValueError(
            f"{name} must split {len(y):,} rows here, and its indices do not fit those ({error}). "
            "Pass a number, or a splitter that takes any rows, such as KFold."
        ) from None
    if not found or not all(len(train) and len(held) for train, held in found):
        raise ValueError(f"Each of {name} needs training rows and held-out rows: use fewer folds.")
    if groups is not None and any(np.isin(groups[a], groups[b]).any() for a, b in found):
        raise ValueError(
            f"{name} puts rows of one group on both sides of a split. Pass a number, or a splitter "
            "such as GroupKFold."
        )
    return found


def training_samples(size: int, y: Array, clusters: Array, seed: int, repeats: int) -> list[Split]:
    """Stratified samples of `size` rows, each with the rows that it leaves.

    Whole clusters are drawn, and the last one is cut to size. Its other rows are in neither part.
    """
    rng, samples = np.random.default_rng(seed), []
    _, first_rows, clusters = np.unique(clusters, return_index=True, return_inverse=True)
    classes = np.unique(y[first_rows], return_inverse=True)[1]
    is_pure = (y == y[first_rows][clusters]).all()
    for _ in range(repeats):
        # Each class spreads its clusters evenly over [0, 1), so every start of that is stratified.
        turns = np.empty(len(classes))
        for c, count in enumerate(np.bincount(classes)):
            ranks = rng.permutation(count)
            turns[classes == c] = (ranks + rng.random()) / count
            if is_pure:  # even the rarest class gets a row
                turns[classes == c] *= ranks > 0
        train = np.sort(np.lexsort([rng.random(len(y)), turns[clusters]])[:size])
        samples.append((train, np.flatnonzero(~np.isin(clusters, clusters[train]))))
    return samples


def _stratified(count: int, classes: Array, copies: Array, seed: int, repeats: int) -> list[Split]:
    """The distinct rows are split, and each copy follows its original."""
    distinct = np.sort(np.unique(copies, return_index=True)[1])
    _require_rows(count, classes[distinct])
    splitter = RepeatedStratifiedKFold(n_splits=count, n_repeats=repeats, random_state=seed)
    held_out = (distinct[held] for _, held in splitter.split(distinct, classes[distinct]))
    masks = (np.isin(copies, copies[held]) for held in held_out)
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]


def _grouped(count: int, classes: Array, groups: Array, seed: int, repeats: int) -> list[Split]:
    _require_rows(count, classes)
    seeds = range(seed, seed + repeats)
    splitters = (StratifiedGroupKFold(count, shuffle=True, random_state=each) for each in seeds)
    return [pair for each in splitters for pair in each.split(classes, classes, groups)]


def _require_rows(count: int, classes: Array) -> None:
    if (largest := np.bincount(classes).max()) < count:
        raise ValueError(
            f"The largest class has only {largest} different rows: use fewer folds, or more rows."
        )


def joined(groups: Array, copies: Array) -> Array:
    """A group number for each row. Groups that have a row in common become one."""
    index = np.unique(groups, return_inverse=True)[1]
    has_row = sparse.csr_array((np.ones(len(index)), (index, copies)))
    return connected_components(has_row @ has_row.T, directed=False)[1][index]


def _at_most_one_per_group(name: str, count: int, groups: Array, clusters: Array) -> int:
    """The number of folds. Inner folds make do with the groups that their training rows have."""
    least, found = 2 if name == "inner_folds" else count, clusters.max() + 1
    if found >= least:
        return min(count, found)
    if (given := len(np.unique(groups))) < least:
        raise ValueError(
            f"{name} has only {given} groups to split: use fewer folds, or more groups."
        )
    raise ValueError(
        f"{name} has only {found} groups to split, since groups that have an equal row are kept "
        "together. Drop the copied rows or, if they are equal by chance, pass a splitter such as "
        "StratifiedGroupKFold."
    )
