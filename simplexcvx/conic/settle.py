"""How a nearly feasible point is made feasible, for the primal and for the dual alike.

The point is projected onto the equations. It is then blended with a point from the middle of the
feasible set, until the inequalities hold.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ..basics import rounding
from ..basics.coding import Array

SHARES = 2.0 ** np.arange(-52, 1)  # of the middle point, in a blend


class Equations:
    """M v = h. A projection moves each entry of v in proportion to its weight.

    An entry of weight 0 is set to 0. An equation is met if it holds to within the rounding of its
    own terms, to which `sizes` adds.
    """

    def __init__(self, M: Any, h: Array, weights: Array, sizes: Array | float = 0.0):
        self._zero = _forced_to_zero(M, h, weights == 0)
        weights = weights * ~self._zero
        self._M, self._magnitudes, self._h, self._weights = M, abs(M), h, weights
        self._sizes = np.abs(h) + sizes
        self._rows = 1 / np.sqrt(np.maximum(M**2 @ weights**2, 1e-300))
        self._scaled = sparse.diags_array(self._rows) @ M @ sparse.diags_array(weights)

    def allowed(self, v: Array) -> Array:
        """The residual that each equation may have."""
        return rounding.EQUATION * (self._magnitudes @ np.abs(v) + self._sizes)

    def hold(self, v: Array) -> bool:
        return bool((np.abs(self._M @ v - self._h) <= self.allowed(v)).all())

    def project(self, v: Array) -> Array:
        v = v * ~self._zero if v[self._zero].any() else v
        for _ in range(5):
            miss = self._h - self._M @ v
            miss[np.abs(miss) <= self.allowed(v) / 8] = 0  # it would only spread
            if self.hold(v) or not 0 < (size := np.abs(self._rows * miss).max()) < np.inf:
                break
            step = lsqr(self._scaled, self._rows * miss / size, 0, 1e-8, 1e-8, 0, 1000)[0]
            v = v + size * self._weights * step
        return v


def _forced_to_zero(M: Any, h: Array, zero: Array) -> Array:
    """The mask `zero`, with each entry that is then the only term of an equation with h = 0.

    Such an equation has no other term to round, so only an exact 0 meets it.
    """
    pattern = (M != 0).astype(float)
    while (alone := (pattern @ ~zero == 1) & (h == 0)).any():
        zero = zero | (pattern.T @ alone > 0)
    return zero


def settled(
    v: Array, middle: Array | None, equations: Equations, inside: Callable[[Array], bool]
) -> Array | None:
    """A feasible point near v, or None. The search is a heuristic, and its result is checked."""
    v = equations.project(v)
    if middle is not None and not inside(v) and inside(far := equations.project(middle)):
        least = bisect_left(SHARES[:-1], True, key=lambda t: inside((1 - t) * v + t * far))
        share = min(2 * SHARES[least], 1)  # with some room, for the next projection's rounding
        v = equations.project((1 - share) * v + share * far)
    return v if np.isfinite(v).all() and inside(v) and equations.hold(v) else None
