"""Runs solvers until the bounds meet. The limits, the stall rule and the history live here."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from .certificate import Bounds, Candidate, Step
from .rounding import LEAST_GAP
from .solvers.request import GaveUp, Request
from .solvers.table import Solver


@dataclass
class Driver:
    """One solve. `judge` turns a candidate into bounds, and is all that the driver believes."""

    judge: Callable[[Candidate, float], Bounds]
    hopeless: Callable[[Bounds], str | None]  # why the gap can never close, once that is plain
    tol: float
    max_iter: int | None = None
    time_limit: float | None = None
    verbose: bool = False

    started: float = field(default_factory=perf_counter)
    best: Bounds | None = None
    history: list[Step] = field(default_factory=list)
    n_iter: int = 0
    solver: str = ""
    alternative: str = "another solver"  # to suggest if this solve falls short
    reason: str = ""  # why the last solver stopped short, and what to try

    @property
    def seconds(self) -> float:
        return perf_counter() - self.started

    @property
    def bounds(self) -> Bounds:
        assert self.best is not None
        return self.best

    def run(self, solvers: Sequence[Solver], request: Request) -> None:
        """Try the solvers in turn, each from the best point so far."""
        deadline = self.started + (np.inf if self.time_limit is None else self.time_limit)
        try:
            if request.start:
                self.keep(request.start, "start")
                if self._settled():
                    return
            for solver in solvers:
                self.solver = solver.name
                left = solver.max_iter if self.max_iter is None else self.max_iter - self.n_iter
                if self._follow(
                    solver, replace(request, max_iter=left, deadline=deadline, start=self.best)
                ):
                    break
        finally:
            if self.verbose and sys.stderr.isatty():
                print(file=sys.stderr)

    def _follow(self, solver: Solver, request: Request) -> bool:
        """Judge one solver's candidates. Return whether the solve is over."""
        before, mark, idle = self.n_iter, np.inf, 0
        candidates = solver.run(request)
        try:
            for candidate in candidates:
                self.n_iter = before + candidate.n_iter
                bounds = self.offer(candidate, solver.name)
                if bounds and self._settled():
                    return True
                if request.seconds_left() <= 0:
                    break
                if request.max_iter is not None and candidate.n_iter >= request.max_iter:
                    self.reason = (
                        f"{solver.name} reached its limit of {request.max_iter} iterations. "
                        f"Raise max_iter, or try {self.alternative}."
                    )
                    return self.max_iter is not None
                # Progress is the solver's own, so that it can catch up with a better start.
                if bounds and bounds.excess < 0.95 * mark:
                    mark, idle = bounds.excess, 0
                elif (idle := idle + 1) >= solver.patience:
                    raise GaveUp("stalled")
            else:
                raise GaveUp("came no closer")
        except (GaveUp, np.linalg.LinAlgError) as error:
            self.reason = (
                f"{solver.name} {error if isinstance(error, GaveUp) else f'failed ({error})'}. "
                f"Standardise the features, lower C, loosen tol, or try {self.alternative}."
            )
        finally:
            candidates.close()
        if request.seconds_left() > 0:
            return False
        self.reason = f"The time limit of {self.time_limit:g} s ran out. Raise time_limit."
        return True

    def offer(self, candidate: Candidate, stage: str) -> Bounds | None:
        """Judge a candidate and keep what it improves. Return its own bounds, if it has any."""
        parts = (candidate.B, candidate.coef, candidate.intercept)
        if not all(part is None or np.abs(part).max() < 1e100 for part in parts):
            return None
        bounds = self.judge(candidate, self.tol)
        self.keep(self.best.best(bounds) if self.best else bounds, candidate.stage or stage)
        return bounds

    def keep(self, best: Bounds, stage: str) -> None:
        self.best = best
        values = map(float, (best.model.objective, best.lower_bound, best.gap))
        step = Step(stage, self.n_iter, self.seconds, *values)
        self.history.append(step)
        if self.verbose:
            print(
                f"{stage:>8}  iteration {step.n_iter:>6}  {step.seconds:7.2f} s  "
                f"objective {step.objective:<14.8g}  gap {step.gap:8.1e}",
                end="\r" if sys.stderr.isatty() else "\n",
                file=sys.stderr,
                flush=True,
            )

    def _settled(self) -> bool:
        assert self.best is not None
        if self.best.gap < 0:
            self.reason = (
                "The bounds crossed, so rounding has spoilt one of them. "
                "Standardise the features, or lower C."
            )
            return True
        if self.best.optimal(self.tol):
            return self.best.resolves_f(self.tol) or self.best.gap <= LEAST_GAP
        self.reason = self.hopeless(self.best) or ""
        return bool(self.reason)
