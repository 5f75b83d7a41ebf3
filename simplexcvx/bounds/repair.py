"""Move a dual point onto its constraints, disturbing it as little as is simple."""

import numpy as np

from ..basics.coding import Array
from ..data.data import Data


def feasible(data: Data, x: Array, lower: Array, upper: Array) -> Array:
    """A point of the box near x, whose columns have equal sums if there is an intercept."""
    return _with_equal_sums(x, lower, upper) if data.fit_intercept else np.clip(x, lower, upper)


def shifted_down(B: Array, lower: Array | float) -> Array:
    """B with a constant in each row, which leaves f alone, so that the row rests on its bounds."""
    return np.maximum(B + (lower - B).max(axis=1, keepdims=True), lower)


def with_sums(x: Array, lower: Array, upper: Array, sums: Array | float) -> Array:
    """A point of the box near x whose columns add up to `sums`, which must be attainable."""
    x = np.clip(x, lower, upper)
    # Entries strictly inside move first: at an optimum, moving them costs nothing to first order.
    for inside_only in (True, False):
        miss = sums - x.sum(axis=0)
        miss *= abs(miss) > 1e-14 * abs(x).sum(axis=0)  # rounding is no reason to fill in zeros
        room = np.where(miss > 0, upper - x, x - lower)
        room = np.minimum(x - lower, upper - x) if inside_only else np.minimum(room, abs(miss))
        total = room.sum(axis=0)
        x = x + room * (np.clip(miss, -total, total) / np.where(total > 0, total, 1))
    return np.clip(x, lower, upper)


def _with_equal_sums(x: Array, lower: Array, upper: Array) -> Array:
    x = np.clip(x, lower, upper)
    # The common sum is set by the columns that are least free to move.
    freedom = np.minimum(x - lower, upper - x).sum(axis=0)
    stiffness = 1 / (freedom / (freedom.max() or 1) + 1e-12)
    common = np.average(x.sum(axis=0), weights=stiffness)
    common = np.clip(common, lower.sum(axis=0).max(), upper.sum(axis=0).min())
    return with_sums(x, lower, upper, common)
