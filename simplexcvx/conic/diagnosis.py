"""Why a program has no certificate, or no point at all, and what the user can do about it.

A solve can fail in three ways:

1. The program has an obstacle, which rules out bounds whatever the solver returns.
2. The solvers returned points, but the repair of one side failed. The user then gets an uncertified
   point, an estimate of its gap, and a note with the cause.
3. No solver returned a point. The user gets an error with the cause.

The thresholds here are heuristics. They can withhold a bound, but they never enter one.
"""

from dataclasses import replace
from typing import NamedTuple, NoReturn

import cvxpy as cp
import numpy as np

from ..basics.coding import Array
from ..certificate import Bounds, Model
from ..driver.advice import Advice
from ..driver.driver import Run
from ..driver.ending import Ending, Stop
from ..expressions.masks import has_infinity
from ..notices import ForcedToZero, Note
from ..programs.answer import ConicPoint
from ..programs.built import BuiltPrimal
from ..solvers.reference import external
from ..solvers.request import GaveUp
from .obstacles import obstacle
from .upper import PrimalSide, side_problem

SUREST = "clarabel"  # the most reliable of the solvers that are always installed
UNBOUNDED = cp.UNBOUNDED, cp.UNBOUNDED_INACCURATE, cp.settings.INFEASIBLE_OR_UNBOUNDED

#: An uncertified solve is reported as unfinished if its estimated gap is over this many times
#: `tol`, or if its violation is over the second number. Converged solves are usually well below.
UNFINISHED_GAP = 100
UNFINISHED_VIOLATION = 1e-4
#: A converged point is nearly feasible, so its repair should cost little. A repair that adds this
#: share of the objective is taken to show that the constraints have no interior, and is discarded.
COSTLY_REPAIR = 1e-2
#: Coefficients below this count as f = 0, since a solver meets constraints only to its tolerance.
ZERO_COEF = 1e-6

CENTRED = (
    "Each column of coef sums to 0 over the classes. If you want a sign, ask it of one class, or "
    "of a difference such as coef[1] - coef[0]."
)
TOO_NEAR = (
    "An equality compares the scores of points so near each other that rounding hides what it "
    "says. Move the points further apart."
)


class Unrepaired(NamedTuple):
    """A solver's point as it came. Its objective is no bound, since it need not be feasible."""

    bounds: Bounds
    violation: float
    estimated_gap: float
    error: float  # the larger of that gap and the relative violation

    def error_given(self, lower_bound: float) -> float:
        """A point below the lower bound breaks a constraint, however small its residuals are."""
        objective = self.bounds.model.objective
        return max(self.error, (lower_bound - objective) / (abs(objective) or 1.0))


class Diagnosis:
    """It records each answer of a solve, and explains the outcome at the end."""

    def __init__(self, program: BuiltPrimal, primal: PrimalSide, advice: Advice, tol: float):
        self._program, self._primal, self._advice, self._tol = program, primal, advice, tol
        self._points = primal.points
        self._obstacles: dict[str, str | None] = {}  # by solver
        self._obstacle: str | None = None  # of the solver that ran last
        self._unrepaired: list[Unrepaired] = []
        self._hint = f" {CENTRED}" if self._points.constrains_coef else ""

    def find_obstacle(self, solver: str) -> str | None:
        """What rules out bounds from this solver, whose answer the variables must hold."""
        if solver not in self._obstacles:
            unresolved = TOO_NEAR if self._points.has_unresolved_equality() else None
            problem = self._program.problem_for(solver)
            self._obstacles[solver] = obstacle(problem, solver) or unresolved
        self._obstacle = self._obstacles[solver]
        return self._obstacle

    def unattainable(self, _: Bounds) -> Ending | None:
        """An obstacle ends the solve, since more iterations would not remove it."""
        return Ending(Stop.UNATTAINABLE, self._obstacle) if self._obstacle else None

    def record(self, given: Bounds, point: ConicPoint | None) -> None:
        """Keep the point that the variables hold, in case the solve ends with no certificate."""
        violation, gap = self._points.violation(), _estimated_gap(point, given.model.objective)
        error = max(gap, self._points.relative_violation())
        self._unrepaired.append(Unrepaired(given, violation, gap, error))

    def explained(self, run: Run) -> tuple[Run, list[Note]]:
        """The run as it is if it has a certificate, and otherwise with an uncertified point."""
        model, lower = run.bounds.model, run.bounds.lower_bound
        best = min(reversed(self._unrepaired), key=lambda each: each.error_given(lower))
        given, given_dual = best.bounds
        converged = best.error_given(lower) < self._tol
        limit = given.objective + COSTLY_REPAIR * abs(given.objective) if converged else np.inf
        repaired = model.objective < limit
        if repaired and 0 <= run.bounds.gap < np.inf:
            return run, []
        if not repaired and not self._obstacle and self._primal.interior_point is None:
            self._require_feasible()
        no_bound = replace(given_dual, value=-np.inf, exists=False)
        run = replace(
            run,
            bounds=Bounds(model if repaired else given, no_bound),
            ending=Ending(Stop.FELL_SHORT, self._why_unfinished(run.solver, best)),
            estimated_gap=best.estimated_gap,
        )
        cause = self._why_uncertified(repaired, best.violation)
        return run, [Note(f"There is no certificate. {cause}")]

    def forced_to_zero(self, model: Model) -> list[Note]:
        """A note if the constraints allow only f = 0, as `coef >= 0` does.

        The evidence is that not only the model is 0, but also an interior point.
        """

        def is_zero(v: Array | None) -> bool:
            return v is not None and np.abs(self._points.coef_of(v)).max() < ZERO_COEF

        suspected = self._points.constrains_coef and is_zero(model.point)
        if suspected and is_zero(self._primal.interior_point):
            return [ForcedToZero(f"The constraints leave only f = 0.{self._hint}")]
        return []

    def raise_for_no_point(self, reason: str, claim: str | None) -> NoReturn:
        """`reason` is the driver's. `claim` is SUREST's status, if infeasible or unbounded."""
        if claim is None:
            self.require_finite_constants()
            raise RuntimeError(reason)
        if claim in UNBOUNDED:
            raise ValueError(
                f"The program is {claim}, according to {SUREST}. Bound its objective below, or "
                "scale its constants to be near 1."
            )
        self._require_feasible()
        cure = self._advice("scale the loss so that its constants are near 1", "lower {C}")
        raise RuntimeError(f"{SUREST} failed on a badly scaled loss or penalty. {cure}")

    def require_finite_constants(self) -> None:
        """Call this only after a failure, since some infinite constants do no harm."""
        problem = self._program.problem
        if any(map(has_infinity, (problem.objective, *problem.constraints))):
            raise ValueError(
                "The solvers failed on a program with an infinite constant. Select the entries "
                "that count, as in scores[~own], in place of masking the others."
            )

    def _require_feasible(self) -> None:
        """Refuse an infeasible program. The objective is left out, as its scale could mislead."""
        problem = self._program.problem
        alone = side_problem(0, [*problem.constraints, *problem.objective.expr.domain])
        try:
            external.call(alone, SUREST, {}, None, np.inf, {})
        except GaveUp:
            if alone.status in cp.settings.INF_OR_UNB:
                raise ValueError(
                    f"The program is infeasible, according to {SUREST}. Loosen a constraint."
                    f"{self._hint}"
                ) from None

    def _why_uncertified(self, repaired: bool, violation: float) -> str:
        if self._obstacle:
            return self._obstacle
        if not repaired and not violation:
            return (
                "The objective has no finite value near the solver's point, as with log(0) under "
                "a mask. Select the entries that count, as in log(1 + scores[own])."
            )
        if not repaired:
            apart = " If you compare the scores of near points, move those further apart."
            return (
                f"The solver's point violates a constraint by {violation:.1e}, and no inequality "
                "left room to repair it. If some inequalities can never hold strictly, write them "
                f"as equalities.{apart if self._program.scores_elsewhere else ''}"
            )
        scale = "scale the loss and the penalty so that their constants are near 1"
        cure = self._advice("check that the objective is bounded below", scale)
        return f"The solver's multipliers could not be made feasible. {cure}"

    def _why_unfinished(self, solver: str, best: Unrepaired) -> str:
        """The reason for a warning, which is empty if the solver seems to have converged."""
        gap = best.estimated_gap
        if UNFINISHED_GAP * self._tol < gap < np.inf or best.violation > UNFINISHED_VIOLATION:
            cure = self._advice("raise its limits", "try solver='reference'")
            return f"{solver} ended at an estimated gap of {gap:.1e}. {cure}"
        return ""


def _estimated_gap(point: ConicPoint | None, objective: float) -> float:
    """The relative width of `ConicPoint.estimate`, once it is widened to include `objective`."""
    lower, upper = point.estimate() if point else (-np.inf, np.inf)
    lower, upper = np.fmin(lower, objective), np.fmax(upper, objective)
    return (upper - lower) / (max(-lower, upper) or 1.0) if np.isfinite(upper - lower) else np.inf
