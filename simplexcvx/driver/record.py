"""The best bounds of a solve so far, and their history."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..basics.rounding import LEAST_GAP
from ..certificate import POLISH, Bounds, Candidate, Step
from .advice import Advice
from .ending import Ending
from .limits import Limits


class Evaluator(NamedTuple):
    """What the driver needs of a problem. It believes these, and never a solver."""

    bounds: Callable[[Candidate, float], Bounds]  # of a candidate, given tol
    at_zero: Callable[[str], Bounds]  # of f = 0, given the reason why no solver had a point
    unattainable: Callable[
        [Bounds], Ending | None
    ]  # why the gap can never close, once that is plain
    advice: Advice
    pruned: Callable[[Bounds, float], Bounds | None] = lambda bounds, _: bounds  # `points.pruned`


@dataclass
class BestSoFar:
    evaluator: Evaluator
    limits: Limits
    best: Bounds | None = None
    n_iter: int = 0
    set_up: float = 0.0  # as in a Candidate
    history: list[Step] = field(default_factory=list)

    @property
    def optimal(self) -> bool:
        return self.best is not None and self.best.optimal(self.limits.tol)

    @property
    def mostly_rounding(self) -> bool:
        return self.best is not None and self.best.mostly_rounding

    def wanted_gap(self) -> float:
        return self.limits.tol * abs(self.best.model.objective) if self.best else 0.0

    def evaluate(self, candidate: Candidate) -> Bounds | None:
        """The bounds of a candidate, or None if it has diverged."""
        parts = (candidate.B, candidate.coef, candidate.intercept, candidate.variables)
        if not all(part is None or np.abs(part).max() < 1e100 for part in parts):
            return None
        return self.evaluator.bounds(candidate, self.limits.tol)

    def keep(self, bounds: Bounds, stage: str) -> Bounds:
        """Keep what these bounds improve, and return the best."""
        if stage == POLISH and self.best and not bounds.improve_on(self.best):
            return self.best  # the point is still the CVXPY solver's own
        self.best = self.best.best(bounds) if self.best else bounds
        end = "\r" if sys.stderr.isatty() else "\n"
        self.history.append(step(self.best, stage, self.n_iter, self.limits, end))
        return self.best

    def prune(self, threshold: float) -> bool:
        """Drop the rows below this share of the largest. Return False if the gap would open."""
        if self.best is None or not self.optimal:
            return True
        pruned = self.evaluator.pruned(self.best, threshold)
        if pruned is not None and pruned is not self.best:
            self.best = None  # although its bounds may be a little better
            self.keep(pruned, "prune")
        return pruned is not None

    def sharpen(self, stage: str) -> None:
        """Prove the best gap that we can, where rounding puts `tol` out of reach.

        A point is evaluated in extended precision only if that may certify it. So the best point
        is evaluated again, against looser and looser tolerances.
        """
        best = self.best
        if best is None or not (best.model.limited_by_rounding or self.mostly_rounding):
            return
        point, tol = best.as_candidate(), max(10 * self.limits.tol, LEAST_GAP)
        while tol < min(best.gap, 0.5):
            if (bounds := self.evaluator.bounds(point, tol)).improve_on(best):
                best = self.keep(bounds, stage)
            tol *= 10


def step(bounds: Bounds, stage: str, n_iter: int, limits: Limits, end: str) -> Step:
    """An entry of the history, which is also shown if the user asked for that."""
    values = map(float, (bounds.model.objective, bounds.lower_bound, bounds.gap))
    entry = Step(stage, n_iter, limits.seconds, *values)
    limits.say(
        f"{stage:>8}  iteration {entry.n_iter:>6}  {entry.seconds:7.2f} s  "
        f"objective {entry.objective:<14.8g}  gap {entry.gap:8.1e}",
        end,
    )
    return entry
