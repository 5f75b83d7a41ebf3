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


def first_multipliers(n: int) -> float:
    """Where the multipliers start, for a dual of n rows. They grow with the largest scores.

    Too small a start costs dozens of steps, and too large a one costs accuracy.
    The rule was set by trial.
    """
    return float(np.clip(n / 20, 1, 1000))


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

    def is_near(self, wanted_gap: float) -> bool:
        """Whether the point is worth a check, which costs about as much as a step."""
        return self.complementarity < 30 * wanted_gap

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

    def step(
        self, gradient: Array, solve: Solve, *, apart: bool = False, weighted: bool = False
    ) -> Array:
        """Take one step, and return that of the other unknowns.

        `apart` lets x and the multipliers go different lengths, which is quicker where the
        problem is nearly a linear program.

        `weighted` is for problems with far more variables than the rank of their Hessian. There,
        the many variables that are plainly at a bound push the central path aside, and the steps
        grow in number with the rows. So those variables get a smaller share of the barrier. The
        weights were set by trial, on linear `sh-relaxed`. They blur which variables are at a
        bound, so the last steps should do without them.
        """
        s, z = self._s, self._z

        def towards(products: Array, reach: float) -> tuple[Array, Array, Array, float, float]:
            dx, others = solve(self._gather(products / s, -1) - gradient)
            ds = np.concatenate([dx, -dx[self._capped]])
            dz = (products - z * ds) / s - z
            a, b = (1 / max(1.0, -ratio.min() / reach) for ratio in (ds / s, dz / z))
            return (ds, dz, others, a, b) if apart else (ds, dz, others, min(a, b), min(a, b))

        ds, dz, _, a, b = towards(np.zeros_like(s), REACH)
        total = self.complementarity
        centring = ((s + a * ds) @ (z + b * dz) / total) ** 3
        target, reach = centring * total / len(s), REACH
        if weighted:
            weights = self.stiffness() ** -0.6
            weights = np.r_[weights, weights[self._capped]]
            target = target * (0.01 + 0.99 * weights / weights.mean())
            reach = np.clip(1 - centring, 0.9, REACH)
        ds, dz, others, a, b = towards(target - min(a, b) * ds * dz, reach)
        self._s, self._z = s + a * ds, z + b * dz
        return b * others

    def _gather(self, per_bound: Array, upper_sign: float) -> Array:
        total = per_bound[: self._size].copy()
        total[self._capped] += upper_sign * per_bound[self._size :]
        return total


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
