"""How a nearly feasible point is made feasible, for the primal and for the dual alike.

1. The point is projected onto the equations.
2. If it then breaks an inequality, it is blended with an interior point, which is projected too.
   The feasible set is convex, so bisection finds how small a share of that point is enough.
3. The blend is projected again, and checked.

A bound relies only on that last check. The steps before it, and the numbers below, are heuristics.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ..basics import rounding
from ..basics.coding import Array

#: The shares of the interior point that a blend may have: the powers of 2, from ε up to 1.
SHARES = 2.0 ** np.arange(-52, 1)
#: A projection is iterative refinement. Each round asks LSQR for half of float64's digits, so two
#: rounds should do. The others are for ill-conditioned equations, and the limits cap the cost.
ROUNDS, LSQR_TOL, LSQR_ITERATIONS = 5, 1e-8, 1000
#: A residual below this share of its allowance is left alone. It is taken for rounding, which a
#: correction would only spread to the other equations.
NOISE = 1 / 8
#: This floor keeps the scaling finite for an equation whose entries all have the weight 0.
LEAST_SQUARED_NORM = 1e-300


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
        # LSQR gets the weighted matrix with rows of norm 1, so that all equations count alike.
        self._row_scales = 1 / np.sqrt(np.maximum(M**2 @ weights**2, LEAST_SQUARED_NORM))
        self._scaled = sparse.diags_array(self._row_scales) @ M @ sparse.diags_array(weights)

    def allowed(self, v: Array) -> Array:
        """The residual that each equation may have."""
        return rounding.EQUATION * (self._magnitudes @ np.abs(v) + self._sizes)

    def hold(self, v: Array) -> bool:
        return bool((np.abs(self._M @ v - self._h) <= self.allowed(v)).all())

    def project(self, v: Array) -> Array:
        v = v * ~self._zero if v[self._zero].any() else v
        for _ in range(ROUNDS):
            residual = self._h - self._M @ v
            residual[np.abs(residual) <= NOISE * self.allowed(v)] = 0
            residual = self._row_scales * residual
            if self.hold(v) or not 0 < (size := np.abs(residual).max()) < np.inf:
                break
            limits = {"atol": LSQR_TOL, "btol": LSQR_TOL, "conlim": 0, "iter_lim": LSQR_ITERATIONS}
            v = v + size * self._weights * lsqr(self._scaled, residual / size, **limits)[0]
        return v


def _forced_to_zero(M: Any, h: Array, zero: Array) -> Array:
    """The mask `zero`, with each entry that is then the only term of an equation with h = 0.

    Such an equation has no other term to round, so only an exact 0 meets it.
    """
    pattern = (M != 0).astype(float)
    while (alone := (pattern @ ~zero == 1) & (h == 0)).any():
        zero = zero | (pattern.T @ alone > 0)
    return zero


def repaired(
    v: Array, interior: Array | None, equations: Equations, inside: Callable[[Array], bool]
) -> Array | None:
    """A feasible point near v, or None. `inside` says whether a point meets the inequalities."""
    v = equations.project(v)
    if interior is not None and not inside(v) and inside(far := equations.project(interior)):
        least = bisect_left(SHARES[:-1], True, key=lambda t: inside((1 - t) * v + t * far))
        # Twice the least share leaves some room for the rounding of the next projection.
        share = min(2 * SHARES[least], 1)
        v = equations.project((1 - share) * v + share * far)
    return v if np.isfinite(v).all() and inside(v) and equations.hold(v) else None
