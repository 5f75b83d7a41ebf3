"""ADMM's penalty ρ. A small one makes the model converge, and a large one the dual point.

Each change of ρ costs a factor. The constants were set by trial, on the sets of the benchmarks.
"""

from typing import NamedTuple

import numpy as np

from ...basics.coding import Array
from ..request import Request

CONVERGED = 0.7  # a residual below this leaves room in the gap for the other one


class Residuals(NamedTuple):
    """The two parts of the gap, as multiples of the gap that is asked for. Infinity if unknown."""

    primal: float = np.inf  # the violation of complementarity by the model's scores
    dual: float = np.inf  # half the squared distance from the model to that of the dual point


class Penalty:
    """Keeps ρ near the ratio of how far the scores have to go to how far B has to go."""

    def __init__(self, request: Request):
        dual, data = request.dual, request.data
        self._unit = unit = dual.scale * data.gram.diagonal.mean() or 1.0
        C = request.C * data.weights.mean() * unit
        # Among many classes, the scores have less far to go.
        share = 0.03 * C**-0.6 if dual.hard else 0.35 * C**-0.3 * min(1, 9 * data.m)
        rho = unit * np.clip(share, 1e-4, 1.0)
        rho *= min(1.0, 1000 / data.n) ** 0.7  # more rows bring nearer neighbours
        at_hand = dual.scale / factor.weight if (factor := request.workspace.factor) else 0
        self.rho = self._balanced = float(at_hand if 1 / 3 < at_hand / rho < 3 else rho)
        self._since = 0  # the iteration at which ρ last changed

    def observe(self, scores_move: Array, dual_move: Array) -> None:
        """The latest moves of the scores and of B stand in for the distances that are left."""
        if moved := np.linalg.norm(dual_move):
            ratio = 0.3 * np.linalg.norm(scores_move) / moved
            balanced = self._balanced**0.15 * ratio**0.85
            self._balanced = float(np.clip(balanced, 1e-8 * self._unit, 1e3 * self._unit))

    def proposal(self, n_iter: int, rows: int, residuals: Residuals) -> float | None:
        """Another ρ, if that is worth a factor on this many rows."""
        if residuals.primal < 20 and n_iter - self._since < 100:
            return None
        # A large problem puts up with a worse ρ. Too small a ρ does less harm than too large a one.
        near_enough = 1 / (2 + rows / 8000) < self._balanced / self.rho < 2 + rows / 1500
        return None if near_enough else self._balanced

    def change(self, n_iter: int, proposal: float | None) -> None:
        """A new factor is due, for the proposal or for another working set."""
        self.rho, self._since = proposal or self._balanced, n_iter


class HullPenalty(Penalty):
    """Under hard constraints no single ρ serves both residuals, so two phases alternate.

    The certificate shrinks a model by its worst violation, so the scores must be right to about a
    hundredth of the gap. Among nearly equal rows that takes a tiny ρ, at which the dual point
    hardly moves. The driver keeps the best of either, so each can have a ρ of its own.

    The dual phase follows the balanced ρ, until the dual residual is small and the primal one has
    stopped falling fast. The primal phase then divides ρ by 150, and again by 50 whenever it drags
    on. Once the primal residual has converged, or ρ is at its floor, the dual phase resumes.
    """

    def __init__(self, request: Request):
        super().__init__(request)
        self._floor = 1e-10 * self._unit  # below this, K's own rounding could spoil the factor
        self._in_primal_phase, self._dual_rho = False, self.rho  # the dual phase resumes at this ρ
        self._primal_done = False  # whether the last primal phase converged
        self._times_converged = 0  # of the primal residual, under the present ρ
        self._last = Residuals()

    def proposal(self, n_iter: int, rows: int, residuals: Residuals) -> float | None:
        self._times_converged += residuals.primal < CONVERGED
        phase = self._primal_phase if self._in_primal_phase else self._dual_phase
        rho, self._last = phase(n_iter - self._since, rows, residuals), residuals
        return rho

    def change(self, n_iter: int, proposal: float | None) -> None:
        self.rho = self._balanced = proposal or self.rho
        if proposal:
            self._since, self._times_converged = n_iter, 0

    def _dual_phase(self, age: int, rows: int, residuals: Residuals) -> float | None:
        """`age` counts the iterations under the present ρ."""
        (primal, dual), rho, ratio = residuals, self.rho, self._balanced / self.rho
        if self._primal_done and age < 100:
            return None
        if self._times_converged >= 3 and dual > CONVERGED:  # only the dual point is left to do
            return 10 * rho
        dual_is_small = dual < min(100, primal / 10) and primal < 1e4
        primal_is_slow = (primal > 10 and ratio < 0.6) or age >= 100
        falling_fast = primal < self._last.primal / 10 or CONVERGED < dual < self._last.dual / 10
        if age >= 20 and dual_is_small and primal_is_slow and not falling_fast:
            # If a larger ρ has once failed to finish the dual point, the next try is a smaller one.
            self._in_primal_phase, self._dual_rho = True, rho / 3 if self._primal_done else 3 * rho
            return max(rho / 150, self._floor)
        if ratio > 2 + rows / 1500 and max(residuals) > 1e3:
            return self._balanced
        # The balanced ρ sinks as ρ does, so it is followed down only if the dual residual is ahead.
        dual_is_ahead = not self._since or dual < primal / 100 or ratio < 0.03
        if ratio < 1 / (2 + rows / 6000) and dual_is_ahead and max(residuals) > 20:
            return max(self._balanced, rho / 5)
        return None

    def _primal_phase(self, age: int, rows: int, residuals: Residuals) -> float | None:
        if residuals.dual < CONVERGED:  # the dual point does well enough near this ρ
            self._dual_rho = min(self._dual_rho, 3 * self.rho)
        at_floor = self.rho < max(self._dual_rho / 1e4, 2 * self._floor)
        if self._times_converged or (at_floor and age >= 60):
            self._in_primal_phase, self._primal_done = False, self._times_converged > 0
            return self._dual_rho
        if not at_floor and age >= 30 + rows / 100 and (residuals.primal > 2 or age >= 140):
            return max(self.rho / 50, self._floor)
        return None
