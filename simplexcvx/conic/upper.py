"""An upper bound: a model that satisfies the user's constraints, and the user's objective there.

1. The solver's point is repaired (`repair`), until the user's own expressions say that it is
   feasible (`points`).
2. The user's objective is evaluated at that model, with scores from the kernel (`representer`).
3. Allowances are added for the rounding of ‖f‖² and of the objective (`magnitude`). Rounding may
   also hide a small violation of a constraint. To first order that lowers the objective by its size
   times the constraint's multiplier, so this product is added too.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import cvxpy as cp
import numpy as np

from ..basics.coding import Array, sparse_centred
from ..basics.memory import TooLarge
from ..certificate import Model
from ..expressions.copies import substituted
from ..programs.built import BuiltPrimal
from ..programs.compiled import Interruptible
from ..solvers.reference import external
from ..solvers.request import GaveUp
from .magnitude import error_of
from .points import EQUALITIES, Points, domain_of
from .repair import repaired
from .representer import Representer

#: The accuracy to which Clarabel chooses the other variables of a given model. It lies far below
#: the usual `tol`, so that the model is not blamed for our choice.
VARIABLES_TOL = 1e-10


class PrimalSide:
    """The primal's feasible set, and the objective at a point v, whose layout `points` states."""

    def __init__(self, program: BuiltPrimal, representer: Representer):
        self._program, self._representer = program, representer
        self.points = Points(program, representer)

    def best_model(self, v: Array, good_enough: float, keep_zeros: bool = False) -> Model | None:
        """The best feasible model that was found near v. The search ends at `good_enough`.

        With `keep_zeros`, the coefficients that are 0 in v stay 0.
        """
        best = None
        for model in map(self.model, self._repairs(v, keep_zeros)):
            best = model if best is None or model.objective < best.objective else best
            if best.objective <= good_enough:
                break
        return best

    def model(self, v: Array) -> Model:
        """The model at v, whether or not it is feasible."""
        program, points = self._program, self.points
        points.assign(v)
        coef, extra = np.split(points.coef_of(v), [program.data.gram.width])
        S, intercept = program.f.scores.value, np.array(program.f.intercept.value)
        slack = program.parts.slack if "margin" in program.in_use else points.loss
        objective = float(np.sum(points.cost.value)) + self._allowance()
        # The gap should be small beside f's part of the objective, unless f is exactly 0.
        f, f_part = program.f, np.inf
        if points.coef_of(v).any():
            f_part = max(f.squared_norm.value, np.abs(f.slopes() * (S - intercept)).sum())
        parts = coef, intercept, S, np.array(slack.value, dtype=float), objective, f_part
        return Model(*parts, program.rho, extra if extra.size else None, point=v)

    def with_best_variables(self, v: Array) -> Array:
        """v with its other variables chosen anew for its model. They stay if that fails."""
        points = self.points
        points.assign(v)
        model = [*self._representer.variables, *self._program.f.intercept.variables()]
        fixed = {id(x): cp.Constant(x.value) for x in model}
        cost, *constraints = (substituted(e, fixed) for e in (points.cost, *points.constraints))
        constraints = [each for each in constraints if each.variables()]
        if cost.variables() or constraints:
            with suppress(GaveUp):
                solve_side_problem(
                    cost, constraints, external.settings_for("clarabel", VARIABLES_TOL)
                )
                return points.read(points.coef_of(v))
        return points.assign(v)

    @cached_property
    def interior_point(self) -> Array | None:
        """A point in the relative interior of the feasible set, or None if Clarabel finds none.

        With no objective every feasible point is optimal, and an interior-point method ends in the
        relative interior of the optimal set.
        """
        program = self._program
        for x in self.points.others:
            x.save_value(np.zeros(x.shape))  # for those that no constraint mentions
        domain = domain_of(program.cost, program.added)
        # Without an objective, Clarabel's usual factorisation can fail. QDLDL is slower, and surer.
        for settings in ({}, {"direct_solve_method": "qdldl"}):
            with suppress(GaveUp, TooLarge):
                solve_side_problem(
                    cp.Constant(0), [*program.problem.constraints, *domain], settings
                )
                return self.points.solved()
        return None

    def _repairs(self, v: Array, keep_zeros: bool) -> Iterator[Array]:
        """Feasible points near v, from a blend with f = 0 and then with `interior_point`.

        f = 0 comes first because it is often strictly feasible, and costs no solve.
        """
        points = self.points
        v, size = points.assign(v), points.coef.size
        kept = (points.coef_of(v) != 0) | (not keep_zeros)
        equations = points.equations(v, np.r_[kept.ravel("F"), np.ones(len(v) - size)])
        self._program.f.assign_intercept(np.zeros(kept.shape[1]))
        origin = points.read(np.zeros(kept.shape))
        for use_origin in (True, False):
            far = origin if use_origin else self.interior_point
            if far is not None and keep_zeros:
                far = np.r_[sparse_centred(points.coef_of(far), kept).ravel("F"), far[size:]]
            found = repaired(v, far, equations, partial(points.is_feasible, equations=equations))
            if found is not None:
                yield found
            if found is v:  # v was feasible as it came, so another blend would change nothing
                return

    def error_of_expressions(self, errors: dict[int, Array]) -> float:
        """The rounding of the objective, and of each constraint at the solver's multiplier for it.

        It is taken at the present values, which may be off by `errors`.
        """
        parts = (part for each in self.points.constraints for part in _with_multipliers(each))
        charges = (np.sum(np.abs(z) * error_of(part, errors)) for part, z in parts)
        return float(np.sum(error_of(self.points.cost, errors)) + sum(charges))

    def _allowance(self) -> float:
        """For all rounding at the present values, and for what it has left of each equality."""
        equalities = (each for each in self.points.constraints if isinstance(each, EQUALITIES))
        parts = (part for each in equalities for part in _with_multipliers(each))
        residuals = sum(np.sum(np.abs(z * part.value)) for part, z in parts)
        errors = self._representer.errors()
        return self._representer.norm_error() + self.error_of_expressions(errors) + residuals


def _with_multipliers(constraint: cp.Constraint) -> Iterator[tuple[cp.Expression, Array]]:
    """Each expression of a constraint that the solver has given a multiplier."""
    is_difference = isinstance(constraint, cp.constraints.Equality | cp.constraints.Inequality)
    parts = [constraint.expr] if is_difference else constraint.args
    for part, multiplier in zip(parts, constraint.dual_variables):
        if multiplier.value is not None:
            yield part, np.reshape(multiplier.value, part.shape)


def side_problem(cost: cp.Expression | float, constraints: list[cp.Constraint]) -> cp.Problem:
    """A problem on copies of the constraints, so that solving it keeps the user's multipliers."""
    copies = [each.copy() for each in constraints if each.is_dcp()]
    return Interruptible(cp.Minimize(cost), copies)


def solve_side_problem(
    cost: cp.Expression, constraints: list[cp.Constraint], settings: dict[str, Any]
) -> None:
    """Leave the solution in the variables, or raise GaveUp."""
    external.call(side_problem(cost, constraints), "clarabel", settings, None, np.inf, {})
