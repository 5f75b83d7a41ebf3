"""The splitting method's ρ. A small one favours the model, and a large one the dual point.

Each change costs a factor. The constants were set by trial, on the sets of the benchmarks.
"""

from typing import NamedTuple

import numpy as np

from ...basics.coding import Array
from ..request import Request

THERE = 0.7  # a part of the gap that is below this share of `tol` leaves room for the other


class Lag(NamedTuple):
    """Two parts of the gap, as multiples of the one that is asked for. Infinity if not known."""

    model: float = np.inf  # the scores against the constraints, and against their multipliers
    dual: float = np.inf  # half the squared distance between the model and that of the dual point


class Penalty:
    """One ρ that serves both."""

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
        self._since = 0

    def observe(self, scores_move: Array, dual_move: Array) -> None:
        """The best ρ weighs how far the scores have to go against how far B has to go.

        Their latest moves stand in for those distances.
        """
        if moved := np.linalg.norm(dual_move):
            ratio = 0.3 * np.linalg.norm(scores_move) / moved
            balanced = self._balanced**0.15 * ratio**0.85
            self._balanced = float(np.clip(balanced, 1e-8 * self._unit, 1e3 * self._unit))

    def proposal(self, n_iter: int, rows: int, lag: Lag) -> float | None:
        """Another ρ, if that is worth a factor."""
        if lag.model < 20 and n_iter - self._since < 100:
            return None
        # A large problem puts up with a worse ρ. Too small a ρ does less harm than too large a one.
        near_enough = 1 / (2 + rows / 8000) < self._balanced / self.rho < 2 + rows / 1500
        return None if near_enough else self._balanced

    def change(self, n_iter: int, proposal: float | None) -> None:
        """A new factor is due, for the proposal or for other rows."""
        self.rho, self._since = proposal or self._balanced, n_iter


class HullPenalty(Penalty):
    """Under a hard hull, the dual point and the model take turns. The best of each is kept.

    The model is shrunk by its worst violation, so its scores must be right to about `tol`/100.
    Among nearly equal rows that takes a tiny ρ, at which the smooth part of f hardly moves. So the
    dual point goes first, and settles that part.
    """

    def __init__(self, request: Request):
        super().__init__(request)
        self._least = 1e-10 * self._unit  # below this, K's own rounding could spoil the factor
        self._models_turn, self._for_dual = False, self.rho  # the ρ to come back to
        self._model_was_there = False  # at the end of its last turn
        self._arrivals = 0  # looks, under this ρ, at which the model was there
        self._last = Lag()

    def proposal(self, n_iter: int, rows: int, lag: Lag) -> float | None:
        self._arrivals += lag.model < THERE
        turn = self._in_models_turn if self._models_turn else self._in_duals_turn
        rho, self._last = turn(n_iter - self._since, rows, lag), lag
        return rho

    def change(self, n_iter: int, proposal: float | None) -> None:
        self.rho = self._balanced = proposal or self.rho
        if proposal:
            self._since, self._arrivals = n_iter, 0

    def _in_duals_turn(self, age: int, rows: int, lag: Lag) -> float | None:
        rho, ratio = self.rho, self._balanced / self.rho
        if self._model_was_there and age < 100:
            return None
        if self._arrivals >= 3 and lag.dual > THERE:
            return 10 * rho
        if self._model_is_due(age, lag):
            # If a larger ρ has once failed to finish the dual point, it needs a smaller one.
            self._models_turn = True
            self._for_dual = rho / 3 if self._model_was_there else 3 * rho
            return max(rho / 150, self._least)
        if ratio > 2 + rows / 1500 and max(lag) > 1e3:
            return self._balanced
        # The balance sinks as ρ does, so it is followed only if the dual point can spare it.
        can_spare = not self._since or lag.dual < lag.model / 100 or ratio < 0.03
        if ratio < 1 / (2 + rows / 6000) and can_spare and max(lag) > 20:
            return max(self._balanced, rho / 5)
        return None

    def _model_is_due(self, age: int, lag: Lag) -> bool:
        dual_has_settled = lag.dual < min(100, lag.model / 10) and lag.model < 1e4
        model_drags = (lag.model > 10 and self._balanced < 0.6 * self.rho) or age >= 100
        brisk = lag.model < self._last.model / 10 or THERE < lag.dual < self._last.dual / 10
        return age >= 20 and dual_has_settled and model_drags and not brisk

    def _in_models_turn(self, age: int, rows: int, lag: Lag) -> float | None:
        if lag.dual < THERE:  # the dual point does well enough here
            self._for_dual = min(self._for_dual, 3 * self.rho)
        lowest = self.rho < max(self._for_dual / 1e4, 2 * self._least)
        if self._arrivals or (lowest and age >= 60):
            self._models_turn, self._model_was_there = False, self._arrivals > 0
            return self._for_dual
        if not lowest and age >= 30 + rows / 100 and (lag.model > 2 or age >= 140):
            return max(self.rho / 50, self._least)
        return None
