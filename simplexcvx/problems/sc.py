"""The simplex cone SVM ([MPRS] C.3), also known as Lee-Lin-Wahba's."""

from typing import Any

import cvxpy as cp
import numpy as np

from .. import checks
from ..certificate import Model
from ..coding import Array
from ..data import Data
from ..solvers.box import Box, simplex_box
from .base import Problem
from .function import DualFunction, PrimalFunction
from .objectives import DualPoint, Trial, stray_mass
from .program import DualProgram, PrimalProgram
from .repair import with_equal_sums


class SCProblem(Problem):
    """SC-SVM: every wrong class should score at most −m, where m = 1/(T−1).

    :param X: n×p features, dense or sparse; the n×n kernel matrix if it is precomputed.
    :param y: n labels, of any sortable type.
    :param C: the weight of the loss against ½‖f‖². The paper's λ is 1/(2nC).
    :param kernel: ``"linear"``, ``"rbf"``, ``"poly"``, ``"precomputed"``, or a function of two
        matrices. `gamma`, `degree` and `coef0` mean what they do in scikit-learn.
    :param fit_intercept: add an unpenalised intercept, which the paper does not have.
    :param sample_weight: w_i, with C_i = C·w_i. An integer weight equals repeating the row.
    """

    formulation = "sc"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = False,
        sample_weight: Any = None,
    ):
        self._C = checks.positive("C", C)
        self._data = Data(X, y, kernel, gamma, degree, coef0, fit_intercept, sample_weight)

    def primal(self) -> PrimalProgram:
        """The primal with slack variables ([MPRS] C.3):

        minimise    ½‖f‖² + Σ_i C_i Σ_y ξ_iy
        subject to  m + ⟨c_y, f(x_i)⟩ ≤ ξ_iy  for y ≠ y_i,   ξ ≥ 0
        """
        data, others = self._data, ~self._data.own
        f = PrimalFunction(data, self._scale)
        xi = cp.Variable((data.n, data.T), name="xi", nonneg=True)
        margin = data.m + f.scores[others] <= xi[others]
        loss = cp.sum(xi, axis=1)

        def B() -> Array:
            return -data.scatter(others, margin.dual_value)

        return PrimalProgram(self, self._parameter(), {"margin": margin}, B, f, xi, loss)

    def dual(self) -> DualProgram:
        """The dual ([MPRS] 23, 24):

        maximise    m Σ α_iy − ½‖f‖²,   with a_i = −Σ_y α_iy c_y
        subject to  0 ≤ α_iy ≤ C_i,   α_iy_i = 0
        """
        data, C, others = self._data, self._parameter(), ~self._data.own
        alpha = cp.Variable((data.n, data.T), name="alpha")
        f = DualFunction(data, self._scale, -alpha, intercept=data.fit_intercept)
        objective = data.m * cp.sum(alpha) - f.squared_norm / 2
        constraints = {
            "own": alpha[data.own] == 0,
            "lower": alpha[others] >= 0,
            "upper": alpha[others] <= C * np.repeat(data.weights, data.T - 1),
        }
        return DualProgram(self, C, constraints, lambda: -alpha.value, f, alpha, objective)

    def _upper(self, f: Trial) -> Model:
        m, others = self._data.m, ~self._data.own

        def xi(scores: Array) -> Array:
            return np.maximum(m + scores, 0) * others

        return f.charged(self._cost[:, None] * xi(f.scores + f.error), slack=xi(f.scores))

    def _lower(self, B: Array) -> DualPoint:
        upper = self._cost[:, None] * ~self._data.own
        repair = with_equal_sums if self._data.fit_intercept else np.clip
        alpha = repair(-B, np.zeros_like(upper), upper)
        return DualPoint(-alpha, self._data.m * alpha, stray_mass(self._data, alpha))

    def _alpha(self, B: Array) -> Array:
        return 0.0 - B

    def _box(self) -> Box:
        return simplex_box("sc", self._data, self._C)
