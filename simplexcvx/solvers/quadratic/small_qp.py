"""The dense QP over a working set, solved so that its bounds hold exactly."""

from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

import numpy as np

from ...basics.coding import Array
from .barrier import Barrier, Solve, back_solve, cholesky

MOST_HELD = 0.1  # of a factor's variables: holding this many costs about half of a new factor
LEAST_PIVOT = 1e-3  # of the largest. Below it, holding a variable would lose too many digits


class _FreeFactor(NamedTuple):
    """The Cholesky factor of Q on the variables that were free."""

    free: Array
    L: Array

    def serves(self, free: Array) -> bool:
        """Whether it serves these too, with an equality that holds each of the others still."""
        held, pivots = (self.free & ~free).sum(), self.L.diagonal()
        is_subset = not (free & ~self.free).any()
        is_stable = pivots.min() >= LEAST_PIVOT * pivots.max()
        return is_subset and is_stable and held <= MOST_HELD * len(pivots)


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
        errors, factor = np.inf, None
        for _ in range(10):
            free = side == 0
            if not self._determines_multipliers(free):
                break
            w = self._at(side, 0.0)
            factor = factor if factor and factor.serves(free) else self._factor(free, 0.0)
            w[free], multipliers = self._newton(factor, free, w, np.zeros(len(self.e)))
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
            L = _cholesky_with(self.Q.copy(), barrier.stiffness())
            solve = _newton_system(L, self.A, self.e - self.A.T @ w)
            multipliers = multipliers + barrier.step(slope, solve)

        side = barrier.active(scores / size)
        w, free = self._at(side, barrier.x + self.lower), side == 0
        if free.any():
            # The barrier stays on as a ridge: it keeps a singular system's step inside the box.
            factor = self._factor(free, barrier.stiffness()[free])
            step, shift = self._newton(factor, free, w, multipliers)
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

    def _factor(self, free: Array, ridge: Array | float) -> _FreeFactor:
        H = self.Q[free][:, free]
        return _FreeFactor(free, _cholesky_with(H, ridge + 1e-14 * (H.diagonal().mean() or 1.0)))

    def _newton(
        self, factor: _FreeFactor, free: Array, w: Array, multipliers: Array
    ) -> tuple[Array, Array]:
        """The step in the free variables, and that in the multipliers."""
        moves = free[factor.free]
        holds = np.arange(len(moves))[:, None] == np.flatnonzero(~moves)
        miss = np.r_[self.e - self.A.T @ w, np.zeros(holds.shape[1])]
        solve = _newton_system(factor.L, np.c_[self.A[factor.free], holds], miss)
        step, shift = solve(-self._slope(w, multipliers)[factor.free])
        return step[moves], shift[: len(self.e)]


def _cholesky_with(H: Array, ridge: Array | float) -> Array:
    """The factor of H + diag(ridge). H is overwritten."""
    H.flat[:: len(H) + 1] += ridge
    return cholesky(H)


def _newton_system(L: Array, A: Array, miss: Array) -> Solve:
    """r ↦ (dw, dλ) with L Lᵀ dw + A dλ = r and Aᵀ dw = miss."""
    HA = back_solve(L, A)
    inverse = np.linalg.pinv(A.T @ HA, hermitian=True)

    def solve(r: Array) -> tuple[Array, Array]:
        dw = back_solve(L, r)
        shift = inverse @ (A.T @ dw - miss)
        return dw - HA @ shift, shift

    return solve
