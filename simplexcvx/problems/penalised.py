"""A formulation on the linear kernel, with a sparse penalty in place of some or all of ½‖f‖²."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np

from ..basics import rounding
from ..basics.coding import Array
from ..bounds.objectives import DualPoint, Objectives, Scored
from ..bounds.penalised import ORIGIN, Anchor, PenalisedObjectives, anchor_at
from ..certificate import Bounds, DualBound, Model
from ..driver.advice import Advice
from ..driver.ending import Ending
from ..operations import build
from ..penalties import Regulariser
from ..programs import capacity
from ..programs.built import BuiltPrimal
from ..programs.formula import Formula
from ..programs.function import PrimalFunction
from ..programs.parts import PrimalParts
from ..solution import Solution
from ..solvers.request import PenalisedStructure, Structure
from ..statement import Statement


def with_penalty(statement: Statement, penalty: Any, l1_ratio: Any) -> Statement:
    regulariser = Regulariser.of(penalty, l1_ratio, statement.data.kernel.name, statement.scale)
    if regulariser is None:
        return statement
    return Penalised(statement.data, statement.C, statement, regulariser)


@dataclass(frozen=True, eq=False)
class Penalised(Statement):
    """The loss, the hull and the dual variables are those of the original formulation."""

    original: Statement  # at the C and on the features that it was first built with
    regulariser: Regulariser

    @cached_property
    def _plain(self) -> Statement:
        return replace(self.original, data=self.data, C=self.C)

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> PrimalParts:
        r, w = self.regulariser.r, self.data.weights
        regulariser = r * cp.sum(self.regulariser.psi.expression(f.W))
        if r < 1:
            regulariser += (1 - r) * f.squared_norm / 2
        parts = self._plain.primal(f, C)
        return replace(parts, minimise=lambda loss: regulariser + C * (w @ loss))

    def dual(self, C: cp.Parameter) -> NoReturn:
        raise ValueError(
            "We state no dual program for a problem with a penalty. Solve its primal: the "
            "solution's alpha is a dual point."
        )

    def upper(self, f: Scored) -> Model:
        r, T = self.regulariser.r, self.data.T
        model = self._plain.upper(
            replace(f, half_norm=(1 - r) * f.half_norm, norm_error=(1 - r) * f.norm_error)
        )
        penalty = r * self.regulariser.psi.norm(model.coef)
        error = (not f.face_value) * rounding.penalty(T) * penalty
        # The model 0 has no part to compare the gap with.
        part_of_f = max(model.part_of_f, penalty.sum()) if penalty.any() else np.inf
        objective = rounding.sum_up(model.objective, penalty, error)
        return replace(model, objective=objective, part_of_f=part_of_f)

    def lower(self, B: Array) -> DualPoint:
        return self._plain.lower(B)

    @property
    def objectives(self) -> Objectives:
        parts = self.data, self.scale, self.cost, self.upper, self._plain.dual_point
        return PenalisedObjectives(*parts, self.regulariser, self._anchor)

    def structure(self) -> Structure:
        loss, regulariser = self._plain.structure(), self.regulariser
        no_dual = loss.no_dual_bound
        if not (no_dual or regulariser.kappa or self._anchor):
            no_dual = "The loss may be negative and l1_ratio is 1, so we cannot derive its dual."
        return Structure(
            "penalised",
            quadratic=loss.quadratic if regulariser.psi.polyhedral else False,
            no_dual=no_dual,
            penalised=PenalisedStructure(loss, regulariser, self._program_on),
        )

    @cached_property
    def _anchor(self) -> Anchor | None:
        if all(loss.is_nonneg() for loss in self.users_expressions):  # as all of ours are
            return ORIGIN
        if self._plain.structure().no_dual_bound:
            return None
        flat = self._plain.lower(np.zeros(self.data.own.shape))
        return anchor_at(flat, self.data, self.regulariser)

    def _program_on(self, features: Array) -> BuiltPrimal:
        capacity.require_size(data := self.data.with_features(features))
        return build.primal(replace(self, data=data))

    def formula(self, form: str) -> Formula:
        formula, psi = self._plain.formula(form), self.regulariser.psi
        first, *rest = formula.lines
        first = first.replace("½‖f‖²", "(1 − r) ½‖f‖² + r Σ_j ψ(v_j)")
        terms = (
            f"v_j has the coefficients of feature j,   {psi.formula},   r = {self.regulariser.r:g}"
        )
        return replace(formula, lines=(first, *rest)).adding("where", terms)

    @property
    def arguments(self) -> dict[str, Any]:
        own = {"penalty": self.regulariser.psi.name, "l1_ratio": self.regulariser.r}
        return self._plain.arguments | own

    @property
    def advice(self) -> Advice:
        return super().advice._replace(use="drop the penalty and use")

    # The penalty changes none of these.

    @property
    def name(self) -> str:
        return self._plain.name

    def alpha(self, B: Array) -> Array:
        return self._plain.alpha(B)

    def B(self, alpha: Array) -> Array:
        return self._plain.B(alpha)

    def hull_multipliers(self, dual_bound: DualBound) -> Array | None:
        return self._plain.hull_multipliers(dual_bound)

    def unattainable(self, bounds: Bounds) -> Ending | None:
        return self._plain.unattainable(bounds)

    def solution(self, model: Model, **fields: Any) -> Solution:
        return self._plain.solution(model, **fields)

    @property
    def users_losses(self) -> tuple[Callable[..., Any], ...]:
        return self._plain.users_losses

    @property
    def users_expressions(self) -> tuple[cp.Expression, ...]:
        return self._plain.users_expressions
