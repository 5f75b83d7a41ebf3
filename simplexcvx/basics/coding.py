"""The simplex code."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def simplex_code(T: int) -> Array:
    """Return the (T, T−1) array of codes, one per row ([MPRS] Algorithm 1).

    The codes have unit norm, sum to 0, and meet at inner product −1/(T−1).
    """
    if not isinstance(T, Integral) or T < 2:
        raise ValueError(f"T is the number of classes: pass an integer of at least 2, not {T!r}.")
    codes = np.zeros((T, T - 1))
    # The recursion unrolled, outermost level first: `shrink` collects its factors sqrt(1 − 1/i²).
    shrink = 1.0
    for column, i in enumerate(range(T - 1, 0, -1)):
        codes[column, column] = shrink
        codes[column + 1 :, column] = -shrink / i
        shrink *= np.sqrt(1 - 1 / i**2)
    return codes


def placed(mask: Array, values: Array) -> Array:
    """An array with `values` where `mask` is set, row by row, and zeros elsewhere."""
    full = np.zeros(mask.shape)
    full[mask] = values
    return full


def centre(B: Array) -> Array:
    """Subtract the mean over the classes (the last axis). B G is T/(T−1) times this."""
    return B - np.einsum("...y->...", B)[..., None] / B.shape[-1]  # faster than mean on short rows


def centre_fully(B: Array) -> Array:
    """`centre` for a model. Removing a large common part leaves its rounding behind, and scores
    that do not sum to 0 can undercut the optimum; so remove that too."""
    return centre(centre(B))


def sparse_centred(coef: Array, kept: Array) -> Array:
    """The kept entries of each row, less their mean. The others become 0."""
    if kept.all():
        return centre_fully(coef)
    counts = np.maximum(kept.sum(axis=1, keepdims=True), 1)
    for _ in range(2):  # as in `centre_fully`, the second pass removes the rounding of the first
        coef = (coef - (coef * kept).sum(axis=1, keepdims=True) / counts) * kept
    return coef + 0.0
