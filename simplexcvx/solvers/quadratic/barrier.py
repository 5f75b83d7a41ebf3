"""Predictor-corrector steps inside a box, for any way of solving the Newton system.

They follow Mehrotra, *On the Implementation of a Primal-Dual Interior Point Method* (1992).
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from ...basics.coding import Array

# Given r, returns dx with (Hessian + diag(stiffness)) dx = r, and the step of any other unknowns.
Solve = Callable[[Array], tuple[Array, Array]]

REACH = 0.995  # the customary share of the way to the boundary at which a step stops


class Barrier:
    """A point 0 < x < width, as slacks s > 0 of its bounds, with their multipliers z > 0."""

    def __init__(self, x: Array, width: Array, z: float):
        self._size, self._capped = len(x), np.flatnonzero(width < np.inf)
        self._s = np.concatenate([x, (width - x)[self._capped]])
        self._z = np.full(len(self._s), z)

    @property
    def x(self) -> Array:
        return self._s[: self._size]

    @property
    def complementarity(self) -> float:
        return float(self._s @ self._z)

    def stiffness(self) -> Array:
        """The barrier's second derivative in each variable."""
        return self._gather(self._z / self._s, 1)

    def active(self, curvature: Array | float) -> Array:
        """−1 where the lower bound holds x harder than that curvature would, +1 at the upper."""
        held = self._z / self._s
        side = -1.0 * (held[: self._size] > curvature)
        upper = held[self._size :] > np.maximum(curvature, held[: self._size])[self._capped]
        side[self._capped[upper]] = 1
        return side

    def step(self, gradient: Array, solve: Solve, *, apart: bool = False) -> Array:
        """Take one step, and return that of the other unknowns.

        `apart` lets x and the multipliers go different lengths, which is quicker where the
        problem is nearly a linear program.
        """
        s, z = self._s, self._z

        def towards(products: Array, reach: float) -> tuple[Array, Array, Array, float, float]:
            dx, others = solve(self._gather(products / s, -1) - gradient)
            ds = np.concatenate([dx, -dx[self._capped]])
            dz = (products - z * ds) / s - z
            a, b = (1 / max(1.0, -ratio.min() / reach) for ratio in (ds / s, dz / z))
            return (ds, dz, others, a, b) if apart else (ds, dz, others, min(a, b), min(a, b))

        ds, dz, _, a, b = towards(np.zeros_like(s), REACH)
        target, reach = self._aim(((s + a * ds) @ (z + b * dz) / self.complementarity) ** 3)
        ds, dz, others, a, b = towards(target - min(a, b) * ds * dz, reach)
        self._s, self._z = s + a * ds, z + b * dz
        return b * others

    def worth_a_check(self, n_iter: int, wanted_gap: float) -> bool:
        return True

    def _aim(self, centring: float) -> tuple[Array | float, float]:
        """The products s·z that the corrector aims at, and how near the boundary it may go."""
        return centring * self.complementarity / len(self._s), REACH

    def _gather(self, per_bound: Array, upper_sign: float) -> Array:
        total = per_bound[: self._size].copy()
        total[self._capped] += upper_sign * per_bound[self._size :]
        return total


class WeightedBarrier(Barrier):
    """For a dual with far more rows than its kernel's rank.

    There, the many variables that are plainly at a bound push the central path aside, and the steps
    grow in number with the rows. So those variables get a smaller share of the barrier. The figures
    were set by trial, on linear `sh-relaxed`.
    """

    def worth_a_check(self, n_iter: int, wanted_gap: float) -> bool:
        return self.complementarity < wanted_gap or n_iter % 4 == 0  # one costs as much as a step

    def _aim(self, centring: float) -> tuple[Array | float, float]:
        weights = self.stiffness() ** -0.6
        weights = np.r_[weights, weights[self._capped]]
        target = super()._aim(centring)[0] * (0.01 + 0.99 * weights / weights.mean())
        return target, np.clip(1 - centring, 0.9, REACH)


def barrier_for(x: Array, width: Array, n: int, rank: int) -> Barrier:
    """The barrier for a whole dual. More rows have larger scores, and so larger multipliers."""
    return WeightedBarrier(x, width, min(n / 20, 1000)) if n > 5 * rank else Barrier(x, width, 1.0)


def cholesky(H: Array) -> Array:
    """The lower factor of H, with a larger diagonal where rounding has made it indefinite."""
    for boost in (0, 1e-15, 1e-13, 1e-11, 1e-8):
        L = H.T.copy(order="F")
        L.flat[:: len(L) + 1] *= 1 + boost
        L, failed = lapack.dpotrf(L, lower=True, overwrite_a=True, clean=False)
        if not failed:
            return L
    raise np.linalg.LinAlgError("its Newton system is singular")


def back_solve(L: Array, right: Array) -> Array:
    return lapack.dpotrs(L, right, lower=True)[0] if right.size else right
