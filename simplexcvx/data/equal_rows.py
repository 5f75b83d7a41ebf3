"""Rows with equal features: copies of one observation, or else equal by chance.

A model must not be scored on a copy of a training row. But where rows are equal by chance, new rows
will repeat the training rows too, and to hold out all equal rows at once would be the wrong test.
"""

from collections.abc import Iterator
from hashlib import sha256
from math import comb
from typing import Any

import numpy as np
from scipy import sparse

from ..basics import checks
from ..basics.checks import Matrix, dense
from ..basics.coding import Array
from ..kernels import blocks

MOST_BY_CHANCE = 2  # times the number of equal pairs that independent features would give
CATEGORIES = 10  # a feature with no more values than this is never taken for a measurement
RARE = 1 / 4  # the number of equal rows that chance would give a rare row


def first_copies(X: Matrix, *, precomputed: bool = False) -> Array:
    """For each row, the index of the first row that it is a copy of, or else its own."""
    if precomputed:
        return _first_at_distance_0(X)
    copies = first_equal(X)
    counts = np.bincount(copies)[copies]
    by_chance = counts.max() == 1 or _equal_by_chance(X, counts)
    return np.arange(len(copies)) if by_chance else copies


def first_equal(X: Matrix) -> Array:
    """For each row, the index of the first row that is equal to it."""
    if sparse.issparse(X):
        X = checks.unambiguous(X)  # a copy, with sorted indices
        X.eliminate_zeros()
        indices, values = (np.split(part, X.indptr[1:-1]) for part in (X.indices, X.data))
        keys: Any = (a.tobytes() + b.tobytes() for a, b in zip(indices, values))
    else:
        keys = ((row + 0.0).tobytes() for row in X)  # adding 0 turns −0 into 0
    first: dict[bytes, int] = {}
    # The rows may be those of a kernel matrix, so only their digests are kept.
    return np.array([first.setdefault(sha256(key).digest(), i) for i, key in enumerate(keys)])


def _equal_by_chance(X: Matrix, counts: Array) -> bool:
    """Whether independent features would explain how often each row occurs.

    They give C(n, 2)·Π_j Σ_v p_jv² equal pairs, where p_jv is the share of value v in feature j.
    """
    n, pairs, distinct = len(counts), np.sum(counts - 1) / 2, np.sum(1 / counts)
    expected, chance_of_row = float(comb(n, 2)), np.ones(n)
    for feature in _features(X):
        _, values, shares = np.unique(feature, return_inverse=True, return_counts=True)
        if len(shares) > max(CATEGORIES, distinct / 2):  # its values recur only in the copies
            return False
        expected *= np.sum((shares / n) ** 2)
        chance_of_row *= shares[values] / n
        if pairs > MOST_BY_CHANCE * expected:
            return False
    # The many pairs among the commonest rows could hide that the rare rows have copies.
    twins = (n - 1) * chance_of_row
    rare = twins < RARE
    return bool(np.sum(counts[rare] > 1) <= MOST_BY_CHANCE * (twins[rare].sum() + 2))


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
