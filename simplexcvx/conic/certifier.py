"""Solving and certifying a primal program whose dual we do not know, through the usual driver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from ..basics.coding import Array, centre
from ..certificate import Bounds, Candidate, DualBound, Model
from ..driver.advice import Advice
from ..driver.driver import Run, drive
from ..driver.ending import Ending, Stop
from ..driver.limits import Limits
from ..driver.record import Evaluator
from ..expressions.masks import has_infinity
from ..notices import ForcedToZero, Note, warn
from ..programs import capacity
from ..programs.answer import Answer, ConicPoint, Values, assign
from ..programs.built import BuiltPrimal
from ..programs.compiled import KNOWN, CannotCompile
from ..solvers.reference import external
from ..solvers.registry import Solver, named
from ..solvers.request import GaveUp, Request
from .lower import DualSide
from .obstacles import obstacle, unevaluable
from .representer import Representer
from .upper import PrimalSide, side_problem, sparse_centred

SUREST = "clarabel"  # of the solvers that are always installed
UNFINISHED = 100  # times tol: the estimated gap of a finished solve is well below this
NEGLIGIBLE = 1e-6  # as a share of the largest coefficient, or of the largest multiplier
CENTRED = (
    "Each column of coef sums to 0 over the classes. If you want a sign, ask it of one class, or "
    "of a difference such as coef[1] - coef[0]."
)
TOO_NEAR = (
    "An equality compares the scores of points so near each other that rounding hides what it "
    "says. Move the points further apart."
)


class NoPoint(Exception):
    """No solver returned a point."""


@dataclass(frozen=True, kw_only=True)
class ConicBound(DualBound):
    multipliers: Values  # of the program's constraints, which the user can read afterwards


class Offered(NamedTuple):
    """A solver's point as it came, before any repair."""

    bounds: Bounds
    violation: float
    estimated_gap: float
    error: float  # the larger of that gap and of a violation beside its constraint's own size

    def error_beside(self, lower_bound: float) -> float:
        objective = self.bounds.model.objective
        return max(self.error, (lower_bound - objective) / (abs(objective) or 1.0))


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
        self._duals: dict[str, DualSide] = {}
        self._obstacles: dict[str, str | None] = {}
        self._obstacle: str | None = None  # of the solver that ran last
        self._offered: list[Offered] = []
        self._hint = f" {CENTRED}" * self._points.constrains_coef

    def solve(
        self, solvers: Sequence[Solver], request: Request, alternative: str
    ) -> tuple[Run, list[Note]]:
        if self._program.problem.is_mixed_integer() and solvers[0].name in KNOWN:
            raise ValueError(
                f"{solvers[0].name} takes no integer variables. Name a solver that does, such as "
                "'ecos_bb'. Its answer will have no certificate."
            )
        solvers = [x for x in solvers if not capacity.refusal(x.name, self._program.problem)]
        if obstacle(self._program.problem_for(solvers[0].name), solvers[0].name):
            request = replace(request, once=True)
        evaluator = Evaluator(self._bounds, _no_point, self._unattainable, self._advice)
        evaluator = evaluator._replace(pruned=self._pruned) if request.polish else evaluator
        try:
            with np.errstate(all="ignore"):
                run = drive(evaluator, solvers, request, self._limits, alternative)
        except NoPoint as failure:
            return self._after_no_point(str(failure), solvers, request)
        except CannotCompile:
            _require_finite_constants(self._program.problem)
            raise
        return self._finished(run)

    def certify(
        self, solvers: Sequence[Solver], request: Request, coef: Array, intercept: Array, tol: float
    ) -> tuple[Run, list[Note], float]:
        """Our own lower bound, with a given model once it is made feasible, and its violation."""
        primal, (own, notes) = self._primal, self.solve(solvers, request, "another solver")
        dual_bound = own.bounds.dual_bound
        with np.errstate(all="ignore"):
            self._program.f.assign_intercept(intercept)
            v = primal.with_best_variables(self._points.read(coef))
            given, violation = primal.model(v), self._points.violation()
            model = primal.best_model(v, self._nearly(given.objective))
        if violation > tol:
            end = "so a feasible model near it is certified" if model else "and we cannot repair it"
            notes.append(Note(f"The model breaks a constraint by {violation:.1e}, {end}."))
        bounds = Bounds(model or replace(given, objective=np.inf), dual_bound)
        self._points.assign(bounds.model.point)
        reason = "A better model exists: compare it with program.solve()."
        run = Run.of_point(bounds, Limits(tol), own.reason if own.bounds.gap > tol else reason)
        return run, notes, violation

    def _unattainable(self, _: Bounds) -> Ending | None:
        return Ending(Stop.UNATTAINABLE, self._obstacle) if self._obstacle else None

    def _bounds(self, answer: Candidate, tol: float) -> Bounds:
        assert isinstance(answer, Answer)
        solver, point = answer.solver, answer.conic
        problem = self._program.problem_for(solver)
        assign(answer.values + answer.multipliers)
        v = self._points.solved()
        given = self._primal.model(v)
        if solver not in self._obstacles:
            unresolved = TOO_NEAR if self._points.has_unresolved_equality() else None
            self._obstacles[solver] = obstacle(problem, solver) or unresolved
        self._obstacle = self._obstacles[solver]
        lower = self._lower(point, solver, v) if point and not self._obstacle else -np.inf
        if np.isnan(given.objective):  # the point is just outside an atom's domain
            value = point.estimate()[1] if point else answer.claimed
            given = replace(given, objective=float(value))
        dual_bound = ConicBound(answer.B, lower, multipliers=answer.multipliers)
        violation, estimate = self._points.violation(), _estimated_gap(point, given.objective)
        error = max(estimate, self._points.relative_violation())
        self._offered.append(Offered(Bounds(given, dual_bound), violation, estimate, error))
        model = None if any(unevaluable(problem)) else self._feasible_near(given, v, lower)
        # CVXPY has rounded too, where it collected the terms of the user's expressions.
        self._points.assign((model or given).point)
        lower -= np.nan_to_num(self._primal.error_of_expressions({}), nan=np.inf, posinf=np.inf)
        return Bounds(model or replace(given, objective=np.inf), replace(dual_bound, value=lower))

    def _lower(self, point: ConicPoint, solver: str, v: Array) -> float:
        """The bound of the solver's program, less what that program has changed in the user's."""
        if solver not in self._duals:
            self._duals[solver] = DualSide(point)
        if (found := self._duals[solver].bound(point)) is None:
            return -np.inf
        lower, multipliers = found[0], {key: found[1][rows] for key, rows in point.rows.items()}
        B = self._representer.dual_point(multipliers)
        lower -= self._representer.lost_by_dual(B)
        if self._points.uses_coef:
            lower -= self._representer.lost_by_coef(self._points.coef_of(v), B)
        for epigraph, x, error in self._program.restated_for(solver)[1]:
            sizes = np.abs(np.ravel(x.value))
            lower -= multipliers[epigraph.id].sum() * (sizes @ error @ sizes)
        return lower

    def _feasible_near(self, given: Model, v: Array, lower: float) -> Model | None:
        """The best feasible model that was found from the solver's point v."""
        best_model, coef = self._primal.best_model, self._points.coef_of(v)
        good_enough = self._nearly(given.objective)
        model = best_model(v, good_enough)
        # A constraint on coefficients may hold only where they are exactly 0.
        if not (model and model.objective <= good_enough):
            large = sparse_centred(coef, np.abs(coef) > NEGLIGIBLE * np.abs(coef).max())
            other = best_model(self._with(given, large), np.inf, zeros=True)
            if other and (not model or other.objective < model.objective):
                model = other
        # Where the optimum is f = 0, no solver would come near enough to resolve f.
        if model and model.signal < 100 * (model.objective - lower) < np.inf:
            zero = best_model(self._with(model, 0 * coef), np.inf, zeros=True)
            if zero and zero.objective <= model.objective:
                model = zero
        return model

    def _nearly(self, objective: float) -> float:
        return objective + self._limits.tol / 10 * abs(objective)

    def _with(self, model: Model, coef: Array) -> Array:
        self._points.assign(model.point)
        return self._points.read(coef)

    def _pruned(self, best: Bounds, threshold: float) -> Bounds | None:
        """Without the coefficients below a share of the largest, if the gap then stays closed."""
        primal, data, (model, dual_bound) = self._primal, self._program.data, best
        choices = [self._points.coef_of(model.point)]
        if not (data.linear or self._points.uses_coef or model.extra is not None):
            # This is the same f, on the rows that matter.
            choices.insert(0, self._scale * centre(dual_bound.B))
        wanted = best.lower_bound + self._limits.tol * abs(best.lower_bound)
        for coef in choices:
            kept = np.abs(coef) > threshold * np.abs(coef).max()
            if kept.all() and coef is choices[-1]:
                return best
            v = self._with(model, sparse_centred(coef, kept))
            if found := primal.best_model(v, wanted, zeros=True):
                bounds = Bounds(found, dual_bound)
                if bounds.optimal(self._limits.tol) and bounds.resolves_f(self._limits.tol):
                    return bounds
        return None

    def _finished(self, run: Run) -> tuple[Run, list[Note]]:
        """Leave the answer in the program's variables, and say why if it has no bounds."""
        model, dual_bound = run.bounds
        # A point below the lower bound has left out a constraint, however well it seems to fit.
        best = min(reversed(self._offered), key=lambda each: each.error_beside(dual_bound.value))
        (given, given_dual), violation, estimate, _ = best
        # If a finished solve's repair is far worse than its point, the constraints had no inside.
        finished = best.error_beside(dual_bound.value) < self._limits.tol
        worst = given.objective + 1e-2 * abs(given.objective) if finished else np.inf
        feasible, notes = model.objective < worst, []
        if not feasible and not self._obstacle and self._primal.interior_point is None:
            _require_feasible(self._program.problem, self._hint)
        if not (feasible and 0 <= run.bounds.gap < np.inf):
            model = model if feasible else given
            dual_bound = replace(given_dual, value=-np.inf, exists=False)
            notes = [Note(f"There is no certificate. {self._why_not(feasible, violation)}")]
            reason = f"{run.solver} ended at an estimated gap of {estimate:.1e}. "
            reason += self._advice("raise its limits", "try solver='reference'")
            short = UNFINISHED * self._limits.tol < estimate < np.inf or violation > 1e-4
            ending = Ending(Stop.FELL_SHORT, reason if short else "")
            run = replace(run, ending=ending, estimated_gap=estimate)
        with np.errstate(all="ignore"):
            if self._is_forced_to_zero(model):
                notes.append(ForcedToZero(f"The constraints leave only f = 0.{self._hint}"))
            self._points.assign(model.point)
        assert isinstance(dual_bound, ConicBound)
        assign(dual_bound.multipliers)
        sizes = np.abs(centre(dual_bound.B)).max(axis=1, keepdims=True)
        B = dual_bound.B * (sizes > NEGLIGIBLE * sizes.max())
        return replace(run, bounds=Bounds(model, replace(dual_bound, B=B))), notes

    def _is_forced_to_zero(self, model: Model) -> bool:
        """Whether not only this model is 0, but also an interior point."""

        def is_zero(v: Array | None) -> bool:
            return v is not None and np.abs(self._points.coef_of(v)).max() < NEGLIGIBLE

        return bool(self._hint) and is_zero(model.point) and is_zero(self._primal.interior_point)

    def _why_not(self, feasible: bool, violation: float) -> str:
        if self._obstacle:
            return self._obstacle
        if not feasible and not violation:
            return (
                "The objective has no finite value near the solver's point, as with log(0) under "
                "a mask. Select the entries that count, as in log(1 + scores[own])."
            )
        if not feasible:
            apart = " If you compare the scores of near points, move those further apart."
            return (
                f"The solver's point violates a constraint by {violation:.1e}, and no inequality "
                "left room to repair it. If some inequalities can never hold strictly, write them "
                f"as equalities.{apart * bool(self._program.scores_elsewhere)}"
            )
        scale = "scale the loss and the penalty so that their constants are near 1"
        cure = self._advice("check that the objective is bounded below", scale)
        return f"The solver's multipliers could not be made feasible. {cure}"

    def _after_no_point(
        self, reason: str, solvers: Sequence[Solver], request: Request
    ) -> tuple[Run, list[Note]]:
        """A badly scaled program can make a solver claim that it is infeasible or unbounded."""
        problem, name = self._program.problem, solvers[0].name
        claim = request.claims.get(name)
        if claim is None:
            _require_finite_constants(problem)
            raise RuntimeError(reason)
        if name != SUREST:
            surest = named(SUREST, request.structure, request.data, "primal")
            self._limits = replace(self._limits, max_iter=None)
            answer = self.solve([surest], replace(request, options={}), "solver='reference'")
            warn(
                f"{name} fell short: it called the program {claim}, which it is not. This answer "
                f"is from {SUREST}. {self._advice(f'raise the limits of {name}')}"
            )
            return answer
        if "unbounded" in claim:
            raise ValueError(
                f"The program is {claim}, according to {SUREST}. Bound its objective below, or "
                "scale its constants to be near 1."
            )
        _require_feasible(problem, self._hint)
        cure = self._advice("scale the loss so that its constants are near 1", "lower {C}")
        raise RuntimeError(f"{SUREST} failed on a badly scaled loss or penalty. {cure}")


def _no_point(reason: str) -> Bounds:
    raise NoPoint(reason)


def _require_finite_constants(problem: cp.Problem) -> None:
    """For a program that has failed. Some infinite constants do no harm."""
    if any(map(has_infinity, (problem.objective, *problem.constraints))):
        raise ValueError(
            "The solvers failed on a program with an infinite constant. Select the entries that "
            "count, as in scores[~own], in place of masking the others."
        )


def _require_feasible(problem: cp.Problem, hint: str) -> None:
    """Refuse an infeasible program. The objective is left out, since its scale could mislead."""
    alone = side_problem(0, [*problem.constraints, *problem.objective.expr.domain])
    try:
        external.call(alone, SUREST, {}, None, np.inf, {})
    except GaveUp:
        if alone.status in cp.settings.INF_OR_UNB:
            raise ValueError(
                f"The program is infeasible, according to {SUREST}. Loosen a constraint.{hint}"
            ) from None


def _estimated_gap(point: ConicPoint | None, objective: float) -> float:
    lower, upper = point.estimate() if point else (-np.inf, np.inf)
    lower, upper = np.fmin(lower, objective), np.fmax(upper, objective)
    return (upper - lower) / (max(-lower, upper) or 1.0) if np.isfinite(upper - lower) else np.inf
