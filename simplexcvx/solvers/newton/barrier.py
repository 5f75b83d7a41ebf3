"""Predictor-corrector steps inside a box, for any way of solving the Newton system.

From Mehrotra, *On the Implementation of a Primal-Dual Interior Point Method* (1992), as is the cube
in the centring. Steps stop at the customary 0.995 of the way to the boundary.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from ...basics.coding import Array

# Given r, returns dx with (Hessian + diag(stiffness)) dx = r, and the step of any other unknowns.
Solve = Callable[[Array], tuple[Array, Array]]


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

        def towards(products: Array) -> tuple[Array, Array, Array, float, float]:
            dx, others = solve(self._gather(products / s, -1) - gradient)
            ds = np.concatenate([dx, -dx[self._capped]])
            dz = (products - z * ds) / s - z
            a, b = (1 / max(1.0, -ratio.min() / 0.995) for ratio in (ds / s, dz / z))
            return (ds, dz, others, a, b) if apart else (ds, dz, others, min(a, b), min(a, b))

        ds, dz, _, a, b = towards(np.zeros_like(s))
        total = self.complementarity
        centring = ((s + a * ds) @ (z + b * dz) / total) ** 3
        ds, dz, others, a, b = towards(centring * total / len(s) - min(a, b) * ds * dz)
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
