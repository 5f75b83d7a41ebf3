"""The dense QP over a working set, solved so that its bounds hold exactly."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from ...basics.coding import Array
from .barrier import Barrier, Solve, back_solve, cholesky


@dataclass(frozen=True)
class SmallQP:
    """minimise ½ wᵀQw + gᵀw  subject to  lower ≤ w ≤ upper,  Aᵀw = e.

    w is a change from the current point. Both methods return it with the equalities' multipliers.
    """

    Q: Array
    g: Array
    lower: Array
    upper: Array
    A: Array
    e: Array

    def by_pivoting(self) -> tuple[Array, Array] | None:
        """Guess which bounds hold, solve for the rest, and correct the guess.

        This is block principal pivoting (Júdice and Pires, 1994).
        From a good start it ends in a few steps. It gives up when the errors stop falling.
        """
        side = np.select([self.lower == 0, self.upper == 0], [-1, 1], 0)
        if 3 * (side == 0).sum() < len(side):
            return None
        side[side * self.g > 0] = 0
        errors = np.inf
        for _ in range(10):
            free = side == 0
            if not self._determines_multipliers(free):
                break
            w = self._at(side, 0.0)
            w[free], multipliers = self._newton(free, w, np.zeros(len(self.e)), 0.0)
            slope = self._slope(w, multipliers)
            guess = np.select([w < self.lower, w > self.upper, side * slope > 0], [-1, 1, 0], side)
            before, errors, side = errors, (guess != side).sum(), guess
            if not errors:
                return w, multipliers
            if errors >= before:
                break
        return None

    def by_barrier(
        self, x: Array, usual: float, target: float, deadline: float
    ) -> tuple[Array, Array]:
        """Interior-point steps find the bounds that hold, and a Newton step does the rest.

        The current point x, a usual size of it, and the size of the target scores set the scales.
        """
        width, curvature = self.upper - self.lower, self.Q.diagonal().mean() or 1.0
        usual = max(-self.lower.mean(), min(np.abs(self.g).max() / curvature, usual))
        margin = np.minimum(width / 2, usual or 1 / curvature) / 2
        inside, multipliers = np.clip(-self.lower, margin, width - margin), np.zeros(len(self.e))
        force = np.abs(self._slope(inside + self.lower, multipliers)).mean()
        barrier = Barrier(inside, width, force + 1e-3 * np.abs(self.g).max() or 1.0)
        for _ in range(60):
            w = barrier.x + self.lower
            slope = self._slope(w, multipliers)
            scores = target + np.abs(slope - self.A @ multipliers).mean() + 1e-30
            size = np.abs(x + w).mean()
            if (
                barrier.complementarity < 1e-15 * len(w) * size * scores
                or perf_counter() > deadline
            ):
                break
            solve = _newton_system(
                self.Q.copy(), barrier.stiffness(), self.A, self.e - self.A.T @ w
            )
            multipliers = multipliers + barrier.step(slope, solve)

        side = barrier.active(scores / size)
        w, free = self._at(side, barrier.x + self.lower), side == 0
        if free.any():
            # The barrier stays on as a ridge: it keeps a singular system's step inside the box.
            step, shift = self._newton(free, w, multipliers, barrier.stiffness()[free])
            w[free] += step
            multipliers = multipliers + shift * self._determines_multipliers(free)
        return np.clip(w, self.lower, self.upper), multipliers

    def _at(self, side: Array, otherwise: Array | float) -> Array:
        return np.select([side < 0, side > 0], [self.lower, self.upper], otherwise)

    def _slope(self, w: Array, multipliers: Array) -> Array:
        return self.g + self.Q @ w + self.A @ multipliers

    def _determines_multipliers(self, free: Array) -> bool:
        return bool(free.any()) and (
            not self.e.size or np.linalg.matrix_rank(self.A[free]) == self.e.size
        )

    def _newton(
        self, free: Array, w: Array, multipliers: Array, ridge: Array | float
    ) -> tuple[Array, Array]:
        H = self.Q[free][:, free]
        ridge = ridge + 1e-14 * (H.diagonal().mean() or 1.0)
        solve = _newton_system(H, ridge, self.A[free], self.e - self.A.T @ w)
        return solve(-self._slope(w, multipliers)[free])


def _newton_system(H: Array, ridge: Array | float, A: Array, miss: Array) -> Solve:
    """r ↦ (dw, dλ) with (H + diag(ridge)) dw + A dλ = r and Aᵀ dw = miss. H is overwritten."""
    H.flat[:: len(H) + 1] += ridge
    L = cholesky(H)
    HA = back_solve(L, A)
    inverse = np.linalg.pinv(A.T @ HA, hermitian=True)

    def solve(r: Array) -> tuple[Array, Array]:
        dw = back_solve(L, r)
        shift = inverse @ (A.T @ dw - miss)
        return dw - HA @ shift, shift

    return solve
