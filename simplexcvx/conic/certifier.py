"""Solving and certifying a primal program whose dual we do not know, through the usual driver.

The optimum is at most the user's objective at any feasible model, and at least the value of any
feasible point of the conic dual. Each answer of a solver becomes two such bounds:

1. Its multipliers are repaired and give the lower bound (`lower`). That bound is charged for what
   the solver's program has changed in the user's, such as the factor of the kernel (`representer`).
2. Its model is repaired, and the user's own expressions give the upper bound there (`upper`).

The driver keeps the best bounds, and decides when to stop. If they make no certificate, `diagnosis`
says why. The thresholds here only choose which points are tried or shown, and enter no bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..basics.coding import Array, centre, sparse_centred
from ..certificate import Bounds, Candidate, DualBound, Model
from ..driver.advice import Advice
from ..driver.driver import Run, drive
from ..driver.limits import Limits
from ..driver.record import Evaluator
from ..notices import Note, warn
from ..programs import capacity
from ..programs.answer import Answer, ConicPoint, Values, assign
from ..programs.built import BuiltPrimal
from ..programs.compiled import KNOWN, CannotCompile
from ..solvers.registry import Solver, named
from ..solvers.request import Request
from .diagnosis import SUREST, Diagnosis
from .lower import DualSide
from .obstacles import obstacle, unevaluable
from .representer import Representer
from .upper import PrimalSide

#: A solver leaves small numbers where the optimum has zeros. As a heuristic, a coefficient or a row
#: of multipliers is taken for such a zero below this share of the largest.
NEGLIGIBLE = 1e-6
#: The search for a repair ends at one that costs `tol` over this number, which leaves most of `tol`
#: to the solver and the lower bound. The number is a heuristic.
CHEAP_REPAIR = 10
#: If f's part of the objective is less than this many times the absolute gap, the optimum may be
#: f = 0, and that model is tried too. The number is a heuristic.
SMALL_F = 100


class NoPoint(Exception):
    """No solver returned a point."""


@dataclass(frozen=True, kw_only=True)
class ConicBound(DualBound):
    multipliers: Values  # of the program's constraints, which the user can read afterwards
    feasible_B: Array  # of the repaired point that gives the bound, where B is the solver's own


class Certifier:
    """It turns each `Answer` of a solver into two bounds."""

    def __init__(self, program: BuiltPrimal, scale: float, advice: Advice, limits: Limits):
        if unset := [each.name() for each in program.problem.parameters() if each.value is None]:
            raise ValueError(
                f"The cvxpy.Parameter {unset[0]} has no value: set its value, then solve."
            )
        self._program, self._scale, self._advice, self._limits = program, scale, advice, limits
        self._representer = Representer(program, scale)
        self._primal = PrimalSide(program, self._representer)
        self._points = self._primal.points
        self._duals: dict[str, DualSide] = {}  # by solver, since each has its own conic program
        self._diagnosis = Diagnosis(program, self._primal, advice, limits.tol)

    def solve(
        self, solvers: Sequence[Solver], request: Request, alternative: str
    ) -> tuple[Run, list[Note]]:
        """Run the solvers, and leave the answer in the program's variables and constraints."""
        if self._program.problem.is_mixed_integer() and solvers[0].name in KNOWN:
            raise ValueError(
                f"{solvers[0].name} takes no integer variables. Name a solver that does, such as "
                "'ecos_bb'. Its answer will have no certificate."
            )
        solvers = [x for x in solvers if not capacity.refusal(x.name, self._program.problem)]
        if obstacle(self._program.problem_for(solvers[0].name), solvers[0].name):
            request = replace(request, once=True)
        evaluator = Evaluator(self._bounds, _no_point, self._diagnosis.unattainable, self._advice)
        evaluator = evaluator._replace(pruned=self._pruned) if request.polish else evaluator
        try:
            with np.errstate(all="ignore"):
                run = drive(evaluator, solvers, request, self._limits, alternative)
        except NoPoint as failure:
            return self._after_no_point(str(failure), solvers, request)
        except CannotCompile:
            self._diagnosis.require_finite_constants()
            raise
        return self._finished(run)

    def feasible_near(self, coef: Array, intercept: Array) -> tuple[Model, float]:
        """After a solve: a user's model, made feasible, and by how much it was not.

        Its objective is infinite if it cannot be repaired.
        """
        with np.errstate(all="ignore"):
            self._program.f.assign_intercept(intercept)
            v = self._primal.with_best_variables(self._points.read(coef))
            given, violation = self._primal.model(v), self._points.violation()
            model = self._primal.best_model(v, self._good_enough(given.objective))
        model = model or replace(given, objective=np.inf)
        self._points.assign(model.point)
        return model, violation

    def _bounds(self, answer: Candidate, tol: float) -> Bounds:
        """The two bounds of one answer. A side that cannot be repaired has an infinite bound."""
        assert isinstance(answer, Answer)
        solver, point = answer.solver, answer.conic
        assign(answer.values + answer.multipliers)
        v = self._points.solved()
        given = self._primal.model(v)
        if np.isnan(given.objective):  # the point is just outside an atom's domain
            value = point.estimate()[1] if point else answer.claimed
            given = replace(given, objective=float(value))

        has_obstacle = self._diagnosis.find_obstacle(solver)
        found = self._lower(point, solver, v) if point and not has_obstacle else None
        lower, B = found or (-np.inf, answer.B)
        dual_bound = ConicBound(answer.B, lower, multipliers=answer.multipliers, feasible_B=B)
        self._diagnosis.record(Bounds(given, dual_bound), point)

        problem = self._program.problem_for(solver)
        model = None if any(unevaluable(problem)) else self._feasible_near(given, v, lower)

        # CVXPY has rounded too, where it collected the terms of the user's expressions.
        self._points.assign((model or given).point)
        lower -= np.nan_to_num(self._primal.error_of_expressions({}), nan=np.inf, posinf=np.inf)
        return Bounds(model or replace(given, objective=np.inf), replace(dual_bound, value=lower))

    def _lower(self, point: ConicPoint, solver: str, v: Array) -> tuple[float, Array] | None:
        """The bound of the solver's program, less what it has changed in the user's, and its B."""
        if solver not in self._duals:
            self._duals[solver] = DualSide(point)
        if (found := self._duals[solver].bound(point)) is None:
            return None
        lower, multipliers = found[0], {key: found[1][rows] for key, rows in point.rows.items()}
        B = self._representer.dual_point(multipliers)
        lower -= self._representer.lost_by_dual(B)
        if self._points.uses_coef:
            lower -= self._representer.lost_by_coef(self._points.coef_of(v), B)
        # A quad_form that was factored is off by at most |x|ᵀ·error·|x|, at its multiplier's price.
        for epigraph, x, error in self._program.restated_for(solver)[1]:
            sizes = np.abs(np.ravel(x.value))
            lower -= multipliers[epigraph.id].sum() * (sizes @ error @ sizes)
        return lower, B

    def _feasible_near(self, given: Model, v: Array, lower: float) -> Model | None:
        """The best feasible model that was found from the solver's point v."""
        best_model, coef = self._primal.best_model, self._points.coef_of(v)
        good_enough = self._good_enough(given.objective)
        model = best_model(v, good_enough)
        # A constraint on coefficients may hold only where they are exactly 0.
        if not (model and model.objective <= good_enough):
            large = sparse_centred(coef, np.abs(coef) > NEGLIGIBLE * np.abs(coef).max())
            other = best_model(self._with_coef(given, large), np.inf, keep_zeros=True)
            if other and (not model or other.objective < model.objective):
                model = other
        # Where the optimum is f = 0, no solver would come near enough to resolve f.
        if model and model.part_of_f < SMALL_F * (model.objective - lower) < np.inf:
            zero = best_model(self._with_coef(model, 0 * coef), np.inf, keep_zeros=True)
            if zero and zero.objective <= model.objective:
                model = zero
        return model

    def _good_enough(self, objective: float) -> float:
        """The objective at which the search ends, for the repair of a point with this one."""
        return objective + self._limits.tol / CHEAP_REPAIR * abs(objective)

    def _with_coef(self, model: Model, coef: Array) -> Array:
        """The model's point, with these coefficients in place of its own."""
        self._points.assign(model.point)
        return self._points.read(coef)

    def _pruned(self, best: Bounds, threshold: float) -> Bounds | None:
        """Without the coefficients below a share of the largest, if the gap then stays closed."""
        primal, data, (model, dual_bound) = self._primal, self._program.data, best
        choices = [self._points.coef_of(model.point)]
        if not (data.linear or self._points.uses_coef or model.extra is not None):
            # The model of the dual point is nearly the same f, and needs only the support vectors.
            choices.insert(0, self._scale * centre(dual_bound.B))
        wanted = best.lower_bound + self._limits.tol * abs(best.lower_bound)
        for coef in choices:
            kept = np.abs(coef) > threshold * np.abs(coef).max()
            if kept.all() and coef is choices[-1]:
                return best
            v = self._with_coef(model, sparse_centred(coef, kept))
            if found := primal.best_model(v, wanted, keep_zeros=True):
                bounds = Bounds(found, dual_bound)
                if bounds.optimal(self._limits.tol) and bounds.resolves_f(self._limits.tol):
                    return bounds
        return None

    def _finished(self, run: Run) -> tuple[Run, list[Note]]:
        """Add the diagnosis, and leave the answer in the program's variables and constraints."""
        run, notes = self._diagnosis.explained(run)
        model, dual_bound = run.bounds
        with np.errstate(all="ignore"):
            notes += self._diagnosis.forced_to_zero(model)
            self._points.assign(model.point)
        assert isinstance(dual_bound, ConicBound)
        assign(dual_bound.multipliers)
        sizes = np.abs(centre(dual_bound.B)).max(axis=1, keepdims=True)
        B = dual_bound.B * (sizes > NEGLIGIBLE * sizes.max())
        return replace(run, bounds=Bounds(model, replace(dual_bound, B=B))), notes

    def _after_no_point(
        self, reason: str, solvers: Sequence[Solver], request: Request
    ) -> tuple[Run, list[Note]]:
        """Ask SUREST if another solver has called the program infeasible or unbounded.

        Bad scaling alone can cause such a claim. Any other failure raises an error with its cause.
        """
        name = solvers[0].name
        claim = request.claims.get(name)
        if claim is None or name == SUREST:
            self._diagnosis.raise_for_no_point(reason, claim)
        surest = named(SUREST, request.structure, request.data, "primal")
        self._limits = replace(self._limits, max_iter=None)
        answer = self.solve([surest], replace(request, options={}), "solver='reference'")
        warn(
            f"{name} fell short: it called the program {claim}, which it is not. This answer "
            f"is from {SUREST}. {self._advice(f'raise the limits of {name}')}"
        )
        return answer


def _no_point(reason: str) -> Bounds:
    """The driver would fall back on f = 0, which need not meet the user's constraints."""
    raise NoPoint(reason)
