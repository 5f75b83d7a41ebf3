"""The simplex cone SVM ([MPRS] C.3), also known as Lee-Lin-Wahba's."""

from typing import Any

import cvxpy as cp
import numpy as np

from ..basics.coding import Array, placed
from ..bounds.objectives import DualPoint, Scored, simplex_point
from ..bounds.repair import feasible
from ..certificate import Model
from ..data.data import Data
from ..duals.box import Box, Entries
from ..programs.function import DualFunction, PrimalFunction
from ..programs.parts import DualParts, PrimalParts
from ..solvers.request import Structure
from ..statement import Statement
from .base import Problem
from .penalised import with_penalty


class SCProblem(Problem):
    """SC-SVM: every wrong class should score at most −m, where m = 1/(T−1).

    :param X: n×p features, dense or sparse; the n×n kernel matrix if it is precomputed.
    :param y: n labels, of any sortable type.
    :param C: the weight of the loss against ½‖f‖². The paper's λ is 1/(2nC).
    :param kernel: ``"linear"``, ``"rbf"``, ``"poly"``, ``"precomputed"``, or a function of two
        matrices. `gamma`, `degree` and `coef0` mean what they do in scikit-learn.
    :param fit_intercept: add an unpenalised intercept, which the paper does not have.
    :param sample_weight: w_i, with C_i = C·w_i. An integer weight equals repeating the row.
    :param penalty: under the linear kernel, a norm ψ of each feature's coefficients that selects
        features: ``"l1"``, ``"group"`` (the 2-norm) or ``"sup"`` (the largest absolute value).
    :param l1_ratio: r, from 0 to 1. With a penalty, ½‖f‖² becomes
        (1 − r)·½‖f‖² + r·Σ_j ψ(coef[:, j]).
    """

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
        penalty: str | None = None,
        l1_ratio: float = 1.0,
    ):
        data = Data(X, y, kernel, gamma, degree, coef0, fit_intercept, sample_weight)
        super().__init__(with_penalty(SC(data, C), penalty, l1_ratio))


class SC(Statement):
    name = "sc"

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> PrimalParts:
        """The primal of [MPRS] C.3:

        minimise    ½‖f‖² + C Σ_i w_i Σ_y ξ_iy
        subject to  m + S_iy ≤ ξ_iy for y ≠ y_i,   ξ ≥ 0
        """
        others, m, w = ~self.data.own, self.data.m, self.data.weights
        xi = cp.Variable(others.shape, name="xi", nonneg=True)
        margin = m + f.scores[others] <= xi[others]
        return PrimalParts(
            loss=cp.sum(xi, axis=1),
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to={"margin": margin},
            slack=xi,
            least=[(xi, cp.multiply(others, cp.pos(m + f.scores)))],
            read_B=lambda: -placed(others, margin.dual_value),
        )

    def dual(self, C: cp.Parameter) -> DualParts:
        """The dual of [MPRS] (24), with f from (23):

        maximise    m Σ α_iy − ½‖f‖²
        subject to  α_iy_i = 0,   0 ≤ α_iy ≤ C w_i
        where       a_i = −Σ_y α_iy c_y
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        alpha = cp.Variable(own.shape, name="alpha")
        f = DualFunction(self.data, -alpha)
        return DualParts(
            maximise=m * cp.sum(alpha) - f.squared_norm / 2,
            subject_to={
                "own": alpha[own] == 0,
                "lower": alpha[~own] >= 0,
                "upper": alpha[~own] <= C * np.repeat(w, self.data.T - 1),
            },
            alpha=alpha,
            f=f,
        )

    def upper(self, f: Scored) -> Model:
        m, others = self.data.m, ~self.data.own

        def xi(scores: Array) -> Array:
            return np.maximum(m + scores, 0) * others

        return f.charged(self.cost[:, None] * xi(f.scores + f.error), slack=xi(f.scores))

    def lower(self, B: Array) -> DualPoint:
        lower = -self.cost[:, None] * ~self.data.own
        box = lower, np.zeros_like(lower)
        B = feasible(self.data, B, *box)
        return simplex_point(self.data, B, -self.data.m * B, box)

    def structure(self) -> Structure:
        m = self.data.m
        box = Box.of(self.data, own=Entries(-m, 0, 0), others=Entries(-m, -self.cost, 0))
        return Structure(self.name, box, pegasos_loss=self.name)

    @property
    def exact_loss(self) -> tuple[str, str | None, float]:
        return "sc", None, 0.0

    def alpha(self, B: Array) -> Array:
        return 0.0 - B  # −B would turn zeros into −0.0

    def B(self, alpha: Array) -> Array:
        return -alpha
