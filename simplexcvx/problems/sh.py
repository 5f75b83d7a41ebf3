"""The simplex halfspace SVM ([MPRS] C.4), with each treatment of its hull constraint."""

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


class SHProblem(Problem):
    """SH-SVM: the own class should score at least 1, with f(x_i) in the hull of the codes.

    :param constraint: ``"full"`` keeps every score at least −m = −1/(T−1), which is the hull.
        ``"reduced"`` asks that of the wrong classes only. ``"relaxed"`` drops the constraint.
        ``"soft"`` charges for each violation of the reduced one.
    :param hull_cost: ν, for ``"soft"`` alone (default 1). 0 gives the relaxed form, and a
        large value the reduced one.

    The other arguments are those of `SCProblem`.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        constraint: str = "full",
        C: float = 1.0,
        hull_cost: float | None = None,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = False,
        sample_weight: Any = None,
    ):
        checks.choice("constraint", constraint, ("full", "reduced", "relaxed", "soft"))
        if hull_cost is not None and constraint != "soft":
            raise ValueError("hull_cost applies to constraint='soft' alone: pass that, or drop it.")
        self.formulation, self._constraint = f"sh-{constraint}", constraint
        self._nu = checks.positive("hull_cost", 1 if hull_cost is None else hull_cost, or_zero=True)
        self._C = checks.positive("C", C)
        self._data = Data(X, y, kernel, gamma, degree, coef0, fit_intercept, sample_weight)
        own = self._data.own
        # The scores that should be at least −m. Rows sum to 0, so S ≤ 1 follows from all T.
        self._hull = {"full": own | ~own, "relaxed": own & ~own}.get(constraint, ~own)

    def primal(self) -> PrimalProgram:
        """The primal ([MPRS] C.4):

        minimise    ½‖f‖² + Σ_i C_i ξ_i
        subject to  1 − ⟨c_y_i, f(x_i)⟩ ≤ ξ_i,   ξ ≥ 0
                    ⟨c_y, f(x_i)⟩ ≥ −m   for all y (full), y ≠ y_i (reduced), none (relaxed)

        The soft form lets the reduced constraint fail by ζ_iy ≥ 0, and adds ν Σ_y ζ_iy to ξ_i.
        """
        data, hull = self._data, self._hull
        f = PrimalFunction(data, self._scale)
        xi = cp.Variable(data.n, name="xi", nonneg=True)
        constraints, loss = {"margin": 1 - f.scores[data.own] <= xi}, xi
        if self._constraint == "soft":
            zeta = cp.Variable((data.n, data.T - 1), name="zeta", nonneg=True)
            constraints["hull"] = f.scores[hull] >= -data.m - cp.vec(zeta, order="C")
            loss = xi + self._nu * cp.sum(zeta, axis=1)
        elif hull.any():
            constraints["hull"] = f.scores[hull] >= -data.m

        def B() -> Array:
            own = self._cost if self._constraint == "full" else constraints["margin"].dual_value
            others = data.scatter(hull, constraints["hull"].dual_value) if hull.any() else 0
            if (
                self._constraint == "full"
            ):  # where the hinge is at its kink, move to its linear side
                others = others + ~data.own * (own - constraints["margin"].dual_value)[:, None]
            return data.scatter(data.own, own) + others

        return PrimalProgram(self, self._parameter(), constraints, B, f, xi, loss)

    def dual(self) -> DualProgram:
        """The SH-dual ([MPRS] C.4), with a_i = Σ_y α_iy c_y and α ≥ 0:

        reduced  maximise Σ_i (α_iy_i − m Σ_{y≠y_i} α_iy) − ½‖f‖²,  α_iy_i ≤ C_i
        soft     the same, and α_iy ≤ ν C_i for y ≠ y_i
        relaxed  maximise Σ_i α_i − ½‖f‖²,  α_i ≤ C_i,  with a_i = α_i c_y_i
        full     maximise (1 + m) Σ_i C_i − m Σ α_iy − ½‖f‖²,  α_iy_i ≥ C_i
        """
        data, C, own, m = self._data, self._parameter(), self._data.own, self._data.m
        cost = C * data.weights
        if self._constraint == "relaxed":
            alpha = cp.Variable(data.n, name="alpha")
            B = cp.multiply(alpha[:, None], own)
            gain, constraints = cp.sum(alpha), {"lower": alpha >= 0, "upper": alpha <= cost}
        elif self._constraint == "full":
            alpha = B = cp.Variable((data.n, data.T), name="alpha")
            gain = (1 + m) * cp.sum(cost) - m * cp.sum(alpha)
            constraints = {"lower": alpha[~own] >= 0, "own": alpha[own] >= cost}
        else:
            alpha = B = cp.Variable((data.n, data.T), name="alpha")
            gain = cp.sum(alpha[own]) - m * cp.sum(alpha[~own])
            constraints = {"lower": alpha >= 0, "upper": alpha[own] <= cost}
        if self._constraint == "soft":
            constraints["hull"] = alpha[~own] <= self._nu * C * np.repeat(data.weights, data.T - 1)
        f = DualFunction(data, self._scale, B, intercept=data.fit_intercept)
        objective = gain - f.squared_norm / 2
        return DualProgram(self, C, constraints, lambda: B.value, f, alpha, objective)

    def _upper(self, f: Trial) -> Model:
        own, m = self._data.own, self._data.m
        violation = np.maximum(-m - (f.scores - f.error), 0) * self._hull
        if self._constraint != "soft":
            # f = 0 is strictly feasible, so shrinking towards it always reaches the hull.
            f, violation = f.scaled(m / (m + violation.max())), 0 * violation
        loss = np.maximum(1 - (f.scores - f.error)[own], 0) + self._nu * violation.sum(axis=1)
        return f.charged(self._cost * loss, slack=np.maximum(1 - f.scores[own], 0))

    def _lower(self, B: Array) -> DualPoint:
        own, m, cost = self._data.own, self._data.m, self._cost[:, None]
        repair = with_equal_sums if self._data.fit_intercept else np.clip
        if self._constraint == "full":
            alpha = repair(B, own * cost, np.full(own.shape, np.inf))
            return DualPoint(alpha, m * (cost - alpha), stray_mass(self._data, alpha))
        ceiling = cost * {"reduced": np.inf, "relaxed": 0.0, "soft": self._nu}[self._constraint]
        alpha = repair(B, np.zeros(own.shape), np.where(own, cost, ceiling))
        return DualPoint(alpha, m * (alpha[own][:, None] - alpha), stray_mass(self._data, alpha))

    def _alpha(self, B: Array) -> Array:
        return B[self._data.own] if self._constraint == "relaxed" else B

    def _box(self) -> Box:
        return simplex_box(self.formulation, self._data, self._C, self._nu)
