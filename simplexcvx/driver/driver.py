"""The loop of every solve.

    for each solver, starting from the best point so far:
        for each candidate that it yields:
            evaluate the candidate's two bounds, and keep the best of each;
            if the gap meets `tol`, prune the model and stop;
            if the solver has stalled or used up its iterations, go on to the next.

A solver never decides that it is done. The user's limits on time and iterations end the loop too.
"""

import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

import numpy as np

from ..basics import memory
from ..basics.rounding import LEAST_GAP
from ..certificate import Bounds, Step
from ..solvers.registry import Solver
from ..solvers.request import Candidates, GaveUp, OutOfIterations, Request
from .ending import Ending, Stop
from .limits import Limits
from .record import BestSoFar, Evaluator, step

PROGRESS = 0.95  # a solver that shrinks the gap by less than this factor has stood still
MOST_AT_ROUNDING = 3  # candidates: each costs a pass in extended precision
OUT_OF_MEMORY = "Too large: it ran out of memory. Train on fewer rows."
# Rows below these shares of the largest may be unused. They are guesses: the certificate decides.
SMALL, TINY = 1e-4, 1e-7
MOST_TO_PRUNE = 3  # further candidates, to tell the support from rows that are all but unused


class _AtRounding(GaveUp):
    def __str__(self) -> str:
        return "came as near as rounding lets us prove"


@dataclass(frozen=True)
class Run:
    """How a solve ended."""

    bounds: Bounds
    limits: Limits
    solver: str  # the last to run
    n_iter: int
    ending: Ending
    history: tuple[Step, ...] = ()
    estimated_gap: float | None = None  # where there is no lower bound
    form: str | None = None  # of the last solver's program

    @property
    def reason(self) -> str:
        return self.ending.reason

    @property
    def optimal(self) -> bool:
        return self.bounds.optimal(self.limits.tol)

    def then(self, bounds: Bounds, stage: str) -> "Run":
        """The same run, ending in these bounds."""
        last = step(bounds, stage, self.n_iter, self.limits, end="\n")
        return replace(self, bounds=bounds, history=(*self.history, last))


def drive(
    evaluator: Evaluator,
    solvers: Sequence[Solver],
    request: Request,
    limits: Limits,
    alternative: str,
) -> Run:
    """Try the solvers in order. `alternative` is what to suggest if they all fall short."""
    record = BestSoFar(evaluator, limits)
    request = replace(request, deadline=limits.deadline, wanted_gap=record.wanted_gap)
    last, ending = solvers[0], Ending(Stop.FELL_SHORT)
    uncounted = 0
    try:
        if request.start and (verdict := _verdict(record, record.keep(request.start, "start"))):
            ending = verdict
            record.prune(SMALL)
        for solver in solvers:
            if ending.ends_the_solve:
                break
            if solver.name != last.name and not solver.ours:
                uncounted = record.n_iter  # each CVXPY solver has `max_iter` to itself
            if record.n_iter - uncounted >= (limits.max_iter or np.inf):
                continue
            last, share = solver, limits.max_iter and limits.max_iter + uncounted - record.n_iter
            ending = _try(solver, replace(request, max_iter=share), record, alternative, ending)
        if not record.optimal and request.seconds_left() > 0:
            record.sharpen(last.name)
            at_rounding = record.mostly_rounding or ending.stop is Stop.AT_ROUNDING
            if evaluator.advice.provable and at_rounding:
                reason = f"{ending.reason} problem.prove() is not limited by float64."
                ending = ending._replace(reason=reason)
        best = record.best or record.keep(evaluator.at_zero(ending.reason), "no point")
    finally:
        if limits.verbose and sys.stderr.isatty():
            print(file=sys.stderr)
    return Run(
        best, limits, last.name, record.n_iter, ending, tuple(record.history), form=last.form
    )


def _try(
    solver: Solver, request: Request, record: BestSoFar, alternative: str, earlier: Ending
) -> Ending:
    """Run one solver, and say why it stopped. `earlier` is why the one before it did."""
    limits = record.limits
    left = min(filter(None, (request.max_iter or solver.max_iter, solver.budget)), default=None)
    try:
        return _follow(solver, replace(request, max_iter=left, start=record.best), record)
    except OutOfIterations:
        reason = f"{solver.name} reached its limit of {limits.max_iter or left} iterations. "
        ending = Ending(Stop.OUT_OF_ITERATIONS, f"{reason}Raise max_iter, or try {alternative}.")
    except (memory.TooLarge, MemoryError) as error:
        cause = str(error) if isinstance(error, memory.TooLarge) else OUT_OF_MEMORY
        if record.best is None:
            raise memory.TooLarge(cause) from None
        reason = f"{earlier.reason} {solver.name} could not go on from there. {cause}"
        ending = Ending(Stop.OUT_OF_MEMORY, reason.strip())
    except (GaveUp, np.linalg.LinAlgError) as error:
        cure = record.evaluator.advice("lower {C}", "loosen tol", f"try {alternative}")
        cause = str(error) if isinstance(error, GaveUp) else f"failed ({error})"
        stop = Stop.AT_ROUNDING if isinstance(error, _AtRounding) else Stop.FELL_SHORT
        ending = Ending(stop, f"{solver.name} {cause}. {cure}")
    if request.seconds_left() > 0:
        return ending
    cause = ""
    if record.set_up > limits.seconds / 2:
        cause = f" Building and factoring the program took {record.set_up:.3g} s of the run."
    return Ending.out_of_time(limits.time_limit, cause)


def _follow(solver: Solver, request: Request, record: BestSoFar) -> Ending:
    """Evaluate a solver's candidates until `_verdict` ends the solve, or else raise GaveUp."""
    before, stall = record.n_iter, _StallRule(solver.patience)
    with closing(solver.run(request)) as candidates:
        for candidate in candidates:
            record.n_iter = before + candidate.n_iter
            record.set_up = max(record.set_up, candidate.set_up)
            bounds, stage = record.evaluate(candidate), candidate.stage or solver.name
            if bounds and (ending := _verdict(record, record.keep(bounds, stage))):
                _prune(solver, candidates, request, record, before)
                return ending
            if request.seconds_left() <= 0:
                raise GaveUp("ran out of time")
            # A CVXPY solver keeps to the limit itself, and has several points from one run.
            if solver.ours and candidate.n_iter >= (request.max_iter or np.inf):
                raise OutOfIterations
            stall.check(bounds, record)
    raise GaveUp("came no closer")


def _verdict(record: BestSoFar, best: Bounds) -> Ending | None:
    """How these bounds end the solve, if they do."""
    tol, evaluator = record.limits.tol, record.evaluator
    if best.gap < 0:
        reason = "The bounds crossed, so rounding has spoilt one of them. "
        return Ending(Stop.CROSSED_BOUNDS, reason + evaluator.advice("lower {C}"))
    if best.optimal(tol):
        return Ending(Stop.OPTIMAL) if best.resolves_f(tol) or best.gap <= LEAST_GAP else None
    return evaluator.unattainable(best)


@dataclass
class _StallRule:
    """It goes by the solver's own gap, so that a solver can catch up with a better start."""

    patience: int
    gap_to_beat: float = np.inf
    without_progress: int = 0
    at_rounding: int = 0

    def check(self, bounds: Bounds | None, record: BestSoFar) -> None:
        self.at_rounding += bool(bounds and bounds.model.limited_by_rounding)
        self.without_progress += 1
        if bounds and bounds.excess < PROGRESS * self.gap_to_beat:
            self.gap_to_beat, self.without_progress = bounds.excess, 0
        if self.at_rounding >= MOST_AT_ROUNDING:
            raise _AtRounding
        if self.without_progress >= self.patience:
            raise _AtRounding() if record.mostly_rounding else GaveUp("stalled")


def _prune(
    solver: Solver, candidates: Candidates, request: Request, record: BestSoFar, before: int
) -> None:
    """Prune the answer. If that would open the gap, a method of ours goes on for a little.

    Under a sparse penalty so does a CVXPY solver, since the zeros are part of the answer.
    """
    goes_on = solver.ours or request.structure.penalised
    with suppress(StopIteration, GaveUp, np.linalg.LinAlgError, memory.TooLarge, MemoryError):
        for left in range(MOST_TO_PRUNE if goes_on else 0, -1, -1):
            if record.prune(SMALL):
                return
            # A method that finds constant rows of B exactly would not make the small ones smaller.
            exact = record.best and not np.ptp(record.best.dual_bound.B, axis=1).all()
            if exact and record.prune(TINY):
                return
            spent = record.n_iter - before == request.max_iter or request.seconds_left() <= 0
            if spent or not left:
                break
            candidate = next(candidates)
            record.n_iter = before + candidate.n_iter
            if (bounds := record.evaluate(candidate)) and bounds.optimal(record.limits.tol):
                record.keep(bounds, solver.name)
    record.prune(TINY)
