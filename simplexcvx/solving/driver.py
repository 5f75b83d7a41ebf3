"""Runs solvers until the bounds meet. The limits, the stall rule and the history live here."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..basics import checks, memory
from ..basics.rounding import LEAST_GAP
from ..certificate import POLISH, Bounds, Candidate, Step
from ..solvers.registry import Solver
from ..solvers.request import Candidates, GaveUp, OutOfIterations, Request
from .advice import Advice

PROGRESS = 0.95  # a solver that shrinks the gap by less than this factor has stood still
NEARLY = 30  # times `tol`: a solver that has come this near gets a second turn before the next
MOST_BLURRED = 3  # each costs a pass in extended precision, and the next is seldom sharper
AT_ROUNDING = "came as near as rounding lets us prove"
OUT_OF_MEMORY = "Too large: it ran out of memory. Train on fewer rows."
# Rows below these shares of the largest may be unused. They are guesses: the certificate decides.
SMALL, TINY = 1e-4, 1e-7
MOST_TO_PRUNE = 3  # further candidates, to tell the support from rows that are all but unused


@dataclass(frozen=True)
class Limits:
    """What the user asked of one solve. Its clock starts here."""

    tol: float
    max_iter: int | None = None
    time_limit: float | None = None
    verbose: bool = False
    started: float = field(default_factory=perf_counter)

    @classmethod
    def checked(cls, tol: Any, max_iter: Any, time_limit: Any, verbose: bool) -> "Limits":
        return cls(
            checks.positive("tol", tol),
            None if max_iter is None else checks.count("max_iter", max_iter),
            None if time_limit is None else checks.positive("time_limit", time_limit),
            verbose,
        )

    @property
    def seconds(self) -> float:
        return perf_counter() - self.started

    @property
    def deadline(self) -> float:
        return self.started + (np.inf if self.time_limit is None else self.time_limit)


class Judge(NamedTuple):
    """All that the driver believes."""

    bounds: Callable[[Candidate, float], Bounds]  # of a candidate, given tol
    at_zero: Callable[[], Bounds]  # of f = 0, which need no solver
    hopeless: Callable[[Bounds], str | None]  # why the gap can never close, once that is plain
    advice: Advice
    # Optimal bounds without unused rows: the same if there are none; None if the gap would open.
    pruned: Callable[[Bounds, float], Bounds | None] = lambda bounds, _: bounds


@dataclass(frozen=True)
class Run:
    """How a solve ended."""

    bounds: Bounds
    limits: Limits
    solver: str  # the last to run
    n_iter: int
    reason: str  # why it stopped short, and what to try
    history: tuple[Step, ...] = ()
    estimated_gap: float | None = None  # where there is no dual of ours

    @property
    def optimal(self) -> bool:
        return self.bounds.optimal(self.limits.tol)

    def then(self, bounds: Bounds, stage: str) -> "Run":
        """The same run, ending in these bounds."""
        step = _step(bounds, stage, self.n_iter, self.limits, end="\n")
        return replace(self, bounds=bounds, history=(*self.history, step))


def drive(
    judge: Judge, solvers: Sequence[Solver], request: Request, limits: Limits, alternative: str
) -> Run:
    """Try the solvers in turn, each from the best point so far.

    `alternative` is what to suggest if they fall short.
    """
    try:
        return _Driver(judge, limits, alternative).run(solvers, request)
    finally:
        if limits.verbose and sys.stderr.isatty():
            print(file=sys.stderr)


class _Driver:
    def __init__(self, judge: Judge, limits: Limits, alternative: str):
        self._judge, self._limits, self._alternative = judge, limits, alternative
        self._best: Bounds | None = None
        self._history: list[Step] = []
        self._n_iter, self._reason = 0, ""

    def run(self, solvers: Sequence[Solver], request: Request) -> Run:
        limits, name = self._limits, solvers[0].name
        request = replace(request, deadline=limits.deadline, size=self._size)
        over = request.start is not None and self._settles(self._keep(request.start, "start"))
        if over:
            self._prune(SMALL)
        for k, solver in enumerate(solvers):
            if over:
                break
            name = solver.name
            left = solver.max_iter if limits.max_iter is None else limits.max_iter - self._n_iter
            waiting = any(later not in solvers[: k + 1] for later in solvers[k + 1 :])
            turn = np.inf
            if waiting and solver.turn:
                turn = max(solver.turn, request.data.n // 4)  # the next has more to set up
                left = min(left or 2 * turn, 2 * turn)
            its_request = replace(
                request, max_iter=left, start=self._best, taking_over=k > 0, can_hand_over=waiting
            )
            over = self._follow(solver, its_request, turn)
        if self._best and not self._best.optimal(limits.tol) and request.seconds_left() > 0:
            self._sharpen(self._best, name)
        best = self._best or self._keep(self._judge.at_zero(), "no point")
        return Run(best, limits, name, self._n_iter, self._reason, tuple(self._history))

    def _sharpen(self, best: Bounds, stage: str) -> None:
        """Prove the best gap that we can, although `tol` is out of reach.

        A point is evaluated in extended precision only if that may certify it. So the best point
        is offered again, against looser and looser tolerances.
        """
        if not (best.model.blurred or self._mostly_rounding()):
            return
        model, witness = best
        point = Candidate(witness.B, model.coef, model.intercept, weights=witness.weights)
        tol = max(10 * self._limits.tol, LEAST_GAP)
        while tol < min(best.gap, 1) / 2:
            if (bounds := self._judge.bounds(point, tol)).improve_on(best):
                best = self._keep(bounds, stage)
            tol *= 10

    def _size(self) -> float:
        return abs(self._best.model.objective) if self._best else 0.0

    def _follow(self, solver: Solver, request: Request, turn: float) -> bool:
        """Judge one solver's candidates. Return whether the solve is over."""
        before, mark, idle, blurred = self._n_iter, np.inf, 0, 0
        candidates = solver.run(request)
        try:
            for candidate in candidates:
                self._n_iter = before + candidate.n_iter
                bounds = self._bounds(candidate)
                if bounds and self._settles(self._keep(bounds, candidate.stage or solver.name)):
                    self._finish(solver, candidates, request, before)
                    return True
                if request.seconds_left() <= 0:
                    break
                spent = request.max_iter is not None and candidate.n_iter >= request.max_iter
                # A CVXPY solver keeps to the limit itself, and has several points from one run.
                if spent and solver.form is not None:
                    raise OutOfIterations
                if candidate.n_iter >= turn and not self._nearly_there():
                    raise GaveUp("had its turn")
                if bounds and bounds.model.blurred and (blurred := blurred + 1) >= MOST_BLURRED:
                    raise GaveUp(AT_ROUNDING)
                # Progress is the solver's own, so that it can catch up with a better start.
                if bounds and bounds.excess < PROGRESS * mark:
                    mark, idle = bounds.excess, 0
                elif (idle := idle + 1) >= solver.patience:
                    raise GaveUp(AT_ROUNDING if self._mostly_rounding() else "stalled")
            else:
                raise GaveUp("came no closer")
        except OutOfIterations:
            limit = self._limits.max_iter or request.max_iter
            self._reason = (
                f"{solver.name} reached its limit of {limit} iterations. "
                f"Raise max_iter, or try {self._alternative}."
            )
            return self._n_iter >= (self._limits.max_iter or np.inf)
        except (memory.TooLarge, MemoryError) as error:
            cause = str(error) if isinstance(error, memory.TooLarge) else OUT_OF_MEMORY
            if self._best is None:
                raise memory.TooLarge(cause) from None
            self._reason = (
                f"{self._reason} {solver.name} could not go on from there. {cause}".strip()
            )
        except (GaveUp, np.linalg.LinAlgError) as error:
            self._reason = (
                f"{solver.name} {error if isinstance(error, GaveUp) else f'failed ({error})'}. "
                + self._judge.advice("lower {C}", "loosen tol", f"try {self._alternative}")
            )
        finally:
            candidates.close()
        if request.seconds_left() > 0:
            return False
        self._reason = f"The time limit of {self._limits.time_limit:g} s ran out. Raise time_limit."
        return True

    def _nearly_there(self) -> bool:
        return self._best is not None and self._best.gap < NEARLY * self._limits.tol

    def _mostly_rounding(self) -> bool:
        best = self._best
        return best is not None and best.model.allowance + best.witness.allowance > best.excess / 2

    def _finish(
        self, solver: Solver, candidates: Candidates, request: Request, before: int
    ) -> None:
        """Prune the answer. If that opens the gap, a method of ours goes on for a little."""
        with suppress(StopIteration, GaveUp, np.linalg.LinAlgError, memory.TooLarge, MemoryError):
            for left in range(MOST_TO_PRUNE if solver.form else 0, -1, -1):
                if self._prune(SMALL):
                    return
                # A method that tells unused rows exactly would not shrink the small ones.
                if self._has_unused_rows() and self._prune(TINY):
                    return
                spent = self._n_iter - before == request.max_iter or request.seconds_left() <= 0
                if spent or not left:
                    break
                candidate = next(candidates)
                self._n_iter = before + candidate.n_iter
                if (bounds := self._bounds(candidate)) and bounds.optimal(self._limits.tol):
                    self._keep(bounds, solver.name)
        self._prune(TINY)

    def _has_unused_rows(self) -> bool:
        """Whether a row of the dual point is constant, and so adds nothing to f."""
        return self._best is not None and not np.ptp(self._best.witness.B, axis=1).all()

    def _prune(self, threshold: float) -> bool:
        """Return whether no such rows are left, or there is no optimum to prune."""
        best = self._best
        if best is None or not best.optimal(self._limits.tol):
            return True
        pruned = self._judge.pruned(best, threshold)
        if pruned is not None and pruned is not best:
            self._best = None  # although its bounds may be a little better
            self._keep(pruned, "prune")
        return pruned is not None

    def _bounds(self, candidate: Candidate) -> Bounds | None:
        """None for a candidate that has diverged."""
        parts = (candidate.B, candidate.coef, candidate.intercept, candidate.weights)
        if not all(part is None or np.abs(part).max() < 1e100 for part in parts):
            return None
        return self._judge.bounds(candidate, self._limits.tol)

    def _keep(self, bounds: Bounds, stage: str) -> Bounds:
        """Keep what these bounds improve, and return the best."""
        if stage == POLISH and self._best and not bounds.improve_on(self._best):
            return self._best  # the point is still the solver's own
        self._best = self._best.best(bounds) if self._best else bounds
        end = "\r" if sys.stderr.isatty() else "\n"
        self._history.append(_step(self._best, stage, self._n_iter, self._limits, end))
        return self._best

    def _settles(self, best: Bounds) -> bool:
        tol = self._limits.tol
        if best.gap < 0:
            cure = self._judge.advice("lower {C}")
            self._reason = f"The bounds crossed, so rounding has spoilt one of them. {cure}"
            return True
        if best.optimal(tol):
            return best.resolves_f(tol) or best.gap <= LEAST_GAP
        self._reason = self._judge.hopeless(best) or ""
        return bool(self._reason)


def _step(bounds: Bounds, stage: str, n_iter: int, limits: Limits, end: str) -> Step:
    """An entry of the history, shown too if the user asked for that."""
    values = map(float, (bounds.model.objective, bounds.lower_bound, bounds.gap))
    step = Step(stage, n_iter, limits.seconds, *values)
    if limits.verbose:
        print(
            f"{stage:>8}  iteration {step.n_iter:>6}  {step.seconds:7.2f} s  "
            f"objective {step.objective:<14.8g}  gap {step.gap:8.1e}",
            end=end,
            file=sys.stderr,
            flush=True,
        )
    return step
