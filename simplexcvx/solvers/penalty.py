"""The splitting method's ρ. A small one favours the model, and a large one the dual point.

Each change costs a factor. The constants were set by trial, on the sets of the benchmarks.
"""

import numpy as np

from ..coding import Array
from .request import Request


class Penalty:
    def __init__(self, request: Request):
        dual, data = request.either_dual, request.data
        self._unit = unit = dual.scale * data.gram.diagonal.mean() or 1.0
        # Shrinking a model into a hard hull costs far more than its dual point lacks.
        self._model_lags = dual.hard and request.structure.box is not None
        C = request.C * data.weights.mean() * unit
        # Among many classes, the scores have less far to go.
        share = 0.03 * C**-0.6 if dual.hard else 0.35 * C**-0.3 * min(1, 9 * data.m)
        rho = unit * np.clip(share, 1e-4, 1.0)
        rho *= min(1.0, 1000 / data.n) ** 0.7  # more rows bring nearer neighbours
        at_hand = dual.scale / factor.weight if (factor := request.workspace.factor) else 0
        self.rho = self._wanted = float(at_hand if 1 / 3 < at_hand / rho < 3 else rho)
        self._since, self._misses, self._for_dual_until = 0, 0, 0

    def observe(self, scores_move: Array, dual_move: Array) -> None:
        """The best ρ weighs how far the scores have to go against how far B has to go.

        Their latest moves stand in for those distances.
        """
        if moved := np.linalg.norm(dual_move):
            ratio = (0.2 if self._model_lags else 0.3) * np.linalg.norm(scores_move) / moved
            wanted = self._wanted**0.15 * ratio**0.85
            self._wanted = float(np.clip(wanted, 1e-8 * self._unit, 1e3 * self._unit))

    def should_change(self, n_iter: int, rows: int, distance: float, missed: bool) -> bool:
        """`distance` is the model's from `tol`; `missed` that it seemed there, yet we go on."""
        self._misses += missed
        if self._model_lags and self._misses >= 2:  # so now it is the dual point that lags
            self._misses, self._wanted, self._for_dual_until = 0, 10 * self.rho, n_iter + 50
            return True
        age, ratio = n_iter - self._since, self._wanted / self.rho
        if self.favours_dual(n_iter) or (distance < 20 and age < 100):
            return False
        if ratio > 1 and self._model_lags and distance < (1e3 if age < 600 else 10):
            return False
        # A large problem puts up with a worse ρ. Too small a ρ does less harm than too large a one.
        least = 1 / (2 + rows / (2000 if self._model_lags else 8000))
        return not least < ratio < 2 + rows / 1500

    def change(self, n_iter: int) -> None:
        self.rho, self._since = self._wanted, n_iter

    def favours_dual(self, n_iter: int) -> bool:
        return n_iter < self._for_dual_until
