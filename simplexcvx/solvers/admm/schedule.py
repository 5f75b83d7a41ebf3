"""When ADMM offers a candidate, and when it changes ρ or its working set.

The driver's check of a candidate costs several iterations, and a change costs a factorisation. The
intervals between them were set by trial, on the sets of the benchmarks.
"""

from dataclasses import dataclass

import numpy as np

from ...basics.coding import Array, centre
from ...certificate import Candidate
from ...duals.dual import Dual
from ..request import Request
from .anderson import Anderson
from .penalty import CONVERGED, HullPenalty, Penalty, Residuals
from .resolvent import Resolvent
from .shrinking import Shrinking


@dataclass
class Iterate:
    """On all rows, and not only the working set."""

    x: Array  # the dual variables
    X: Array  # the model is scale·K X
    S: Array  # its scores
    intercept: Array


class Schedule:
    def __init__(self, request: Request):
        self._request = request
        self.penalty = HullPenalty(request) if request.dual.hard else Penalty(request)
        self.shrinking = Shrinking(request.data.n, request.dual.hard)
        self.anderson = self._new_anderson()
        self.converged = False  # whether this iteration is likely to be the last
        self._n_iter, self._next_review, self._next_offer, self._last_offer = 0, 10, 10, 0
        self._reviewed: tuple[Array, Array] | None = None  # S and X at the last review

    def advance(self, dual: Dual, x: Array, S: Array) -> bool:
        """Count an iteration on the working set. Return whether it is time to look at all rows."""
        self._n_iter += 1
        asking = self._n_iter % 4 == 0 and self._n_iter >= self._last_offer + 8
        self.converged = asking and self._relative(dual.gap_estimate(x, S)) < CONVERGED
        return self.wants_candidate() or self._n_iter >= self._next_review

    def wants_candidate(self, residuals: Residuals | None = None) -> bool:
        if residuals:  # the driver keeps a good dual point, even if the model is not yet good
            return residuals.dual < CONVERGED and self._n_iter >= self._last_offer + 20
        return self.converged or self._request.due(self._n_iter, every=self._next_offer)

    def offer(self, point: Iterate, linear_step: Resolvent) -> Candidate:
        self._last_offer, self._next_offer = self._n_iter, self._n_iter + 100
        dual = self._request.dual
        X = linear_step.pruned(point.X, dual.B(point.x)) if self.converged else point.X
        coef = self._request.data.gram.coef_of(dual.scale * X)
        return dual.candidate(point.x.copy(), coef, point.intercept, self._n_iter)

    def residuals(self, point: Iterate) -> Residuals:
        dual, gram = self._request.dual, self._request.data.gram
        primal = self._relative(dual.gap_estimate(point.x, point.S))
        if not dual.hard:  # only `HullPenalty` needs the other, which costs a product with K
            return Residuals(primal)
        apart = centre(dual.B(point.x)) - point.X
        scores = gram.scores(gram.coef_of(dual.scale * apart))
        return Residuals(primal, self._relative(float(np.vdot(apart, scores)) / 2))

    def adapt(self, point: Iterate, residuals: Residuals) -> bool:
        """Choose ρ and the working set. Return whether either has changed."""
        if self._n_iter >= self._next_review:
            self._review(point)
        dual, size = self._request.dual, int(self.shrinking.working.sum())
        B, rho = centre(dual.B(point.x)), self.penalty.proposal(self._n_iter, size, residuals)
        margins = dual.shrinking_margin(point.x, point.S)
        # If the end seemed near and was not, rows that add nothing to f may have been in the way.
        unused = np.logical_and(self.converged, ~B.any(axis=1))
        refactor = self.shrinking.shrink(margins, residuals, unused, anyway=rho is not None)
        if not (refactor or self.shrinking.unshrink(margins)):
            return False
        if refactor:
            self.penalty.change(self._n_iter, rho)
        working = self.shrinking.working
        if refactor or working.sum() > 1.02 * size:  # the past steps would mislead
            self.anderson = self._new_anderson()
        point.X[~working] = B[~working]
        return True

    def _review(self, point: Iterate) -> None:
        """Measure how far the point has moved since the last review."""
        if self._reviewed:
            move = (point.S - self._reviewed[0])[self.shrinking.working]
            self.penalty.observe(move, point.X - self._reviewed[1])
            self.shrinking.observe(move)
        self._reviewed = point.S, point.X.copy()
        wait = 20 if self._request.dual.hard else int(np.clip(self._n_iter // 4, 20, 100))
        self._next_review = self._n_iter + wait

    def _new_anderson(self) -> Anderson:
        # A small problem has too few directions to fill a long memory.
        return Anderson(memory=20 if self.shrinking.working.sum() > 100 else 10)

    def _relative(self, gap: float) -> float:
        """An absolute gap, as a multiple of the one that the driver asks for."""
        return gap / wanted if (wanted := self._request.wanted_gap()) else np.inf
