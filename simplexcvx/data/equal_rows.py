"""Rows with equal features: copies of one observation, or else equal by chance.

A model must not be scored on a copy of a training row. But where rows are equal by chance, new rows
will repeat the training rows too, and to hold out all equal rows at once would be the wrong test.
"""

from collections.abc import Iterator
from math import comb
from typing import Any

import numpy as np
from scipy import sparse

from ..basics import checks
from ..basics.checks import Matrix, dense
from ..basics.coding import Array
from ..kernels import blocks

MOST_BY_CHANCE = 2  # times the number of equal pairs that independent features would give


def first_copies(X: Matrix, *, precomputed: bool = False) -> Array:
    """For each row, the index of the first row that it is a copy of, or else its own."""
    if precomputed:
        return _first_at_distance_0(X)
    if sparse.issparse(X):
        X = checks.unambiguous(X)  # a copy, with sorted indices
        X.eliminate_zeros()
        indices, values = (np.split(part, X.indptr[1:-1]) for part in (X.indices, X.data))
        keys: Any = (a.tobytes() + b.tobytes() for a, b in zip(indices, values))
    else:
        keys = ((row + 0.0).tobytes() for row in X)  # adding 0 turns −0 into 0
    first: dict[bytes, int] = {}
    copies = np.array([first.setdefault(key, i) for i, key in enumerate(keys)])
    counts = np.bincount(copies)
    pairs = float(counts @ (counts - 1) / 2)
    return np.arange(len(copies)) if not pairs or _equal_by_chance(X, pairs) else copies


def _equal_by_chance(X: Matrix, pairs: float) -> bool:
    """Independent features give C(n, 2)·Π_j Σ_v p_jv² equal pairs, for the shares p_jv."""
    expected = float(comb(X.shape[0], 2))
    for feature in _features(X):
        expected *= np.sum((np.unique(feature, return_counts=True)[1] / len(feature)) ** 2)
        if pairs > MOST_BY_CHANCE * expected:
            return False
    return True


def _features(X: Matrix) -> Iterator[Array]:
    """The columns, where the indicators of one categorical feature count as one.

    Such indicators stand side by side and exclude each other, or one is the negation of another.
    """
    columns = sparse.csc_array(X) if sparse.issparse(X) else X
    category, seen = np.zeros(X.shape[0], dtype=int), set()
    for j in range(X.shape[1]):
        column = dense(columns[:, [j]]).ravel()
        if len(np.unique(column)) > 2:
            yield column
        elif (key := np.packbits(column == column[0]).tobytes()) not in seen:
            seen.add(key)
            if category[indicator := column > column.min()].any():
                yield category
                category = np.zeros_like(category)
            category[indicator] = j + 1
    yield category


def _first_at_distance_0(K: Matrix) -> Array:
    """Equal rows get kernel values that differ by rounding, so these are compared to 12 digits."""
    diagonal, first = K.diagonal(), []
    for rows in blocks(len(diagonal), len(diagonal)):
        sums = diagonal[rows, None] + diagonal
        first.append((sums - 2 * dense(K[rows]) <= 1e-12 * np.abs(sums)).argmax(axis=1))
    return np.concatenate(first)
