"""The simplex halfspace SVM ([MPRS] C.4). Its four forms are in `sh_forms`."""

from typing import Any

import cvxpy as cp
import numpy as np

from ..basics import checks
from ..basics.coding import Array, placed
from ..bounds.objectives import DualPoint, Trial
from ..bounds.repair import shifted_down
from ..certificate import Candidate, DualBound, Model
from ..data.data import Data
from ..programs.formula import Formula
from ..programs.function import PrimalFunction
from ..programs.statement import Dual, Primal
from ..solvers.request import Structure
from .base import Problem
from .sh_forms import Full, Reduced, Relaxed, Soft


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
        nu = checks.positive("hull_cost", 1 if hull_cost is None else hull_cost, or_zero=True)
        self._begin(C, Data(X, y, kernel, gamma, degree, coef0, fit_intercept, sample_weight))
        forms: dict[str, Full | Reduced | Relaxed | Soft] = {
            "full": Full(self._data),
            "reduced": Reduced(self._data),
            "relaxed": Relaxed(self._data),
            "soft": Soft(self._data, nu),
        }
        self.formulation, self._form = f"sh-{constraint}", forms[constraint]

    def _primal(self, f: PrimalFunction, C: cp.Parameter) -> Primal:
        return self._form.primal(f, C)

    def _dual(self, C: cp.Parameter) -> Dual:
        return self._form.dual(C)

    def _upper(self, f: Trial) -> Model:
        return self._form.upper(f, self._cost)

    def _lower(self, B: Array) -> DualPoint:
        return self._form.lower(B, self._cost)

    def _dual_point(self, candidate: Candidate) -> DualPoint:
        B = candidate.B
        if isinstance(self._form, Full):  # here the shift raises the dual value
            B = shifted_down(np.maximum(B, self._floor), self._floor)
        return self._lower(B)

    def _structure(self) -> Structure:
        name, box = self.formulation, self._form.box(self._cost)
        if isinstance(self._form, Relaxed):
            return Structure(name, box, one_per_row=True, pegasos_loss=name)
        return Structure(name, box)

    def _provable(self) -> tuple[str, str | None, float]:
        hull = None if isinstance(self._form, Relaxed) else self._arguments["constraint"]
        return "sh", hull, self._arguments.get("hull_cost", 0.0)

    def _multipliers(self, dual_bound: DualBound) -> Array | None:
        if isinstance(self._form, Relaxed):
            return None
        # A constant in a row of α changes nothing, and solvers differ in it.
        B = self._data.pooled(dual_bound.B)
        least = B - B.min(axis=1, keepdims=True)
        own = np.maximum(least - self._cost[:, None], 0) if isinstance(self._form, Full) else np.nan
        return np.where(self._data.own, own, least)

    def _alpha(self, B: Array) -> Array:
        if isinstance(self._form, Relaxed):
            return B[self._data.own]
        return shifted_down(B, self._floor)

    @property
    def _floor(self) -> Array | float:
        return self._data.own * self._cost[:, None] if isinstance(self._form, Full) else 0.0

    def _formula(self, form: str) -> Formula:
        formula = Formula.of(getattr(self._form, form))
        if isinstance(self._form, Soft):
            return formula.adding("where", f"ν = {self._form.nu:g} is the hull cost")
        return formula

    def _B(self, alpha: Array) -> Array:
        return placed(self._data.own, alpha) if isinstance(self._form, Relaxed) else alpha

    @property
    def _arguments(self) -> dict[str, Any]:
        soft = {"hull_cost": self._form.nu} if isinstance(self._form, Soft) else {}
        return {"C": self._C, "constraint": self.formulation.removeprefix("sh-")} | soft
