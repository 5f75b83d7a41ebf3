"""Douglas-Rachford splitting (ADMM) for duals that are dense: SC and constrained SH with a kernel.

The iterate V is centred over the classes, like the model, because adding a constant to a row of
B changes nothing. One half-step is linear and shares a factor of scale·K + ρI among all classes.
The other is exact row by row. The linear point is the better model, and the clipped point the
better dual, so a candidate carries both. Rows that have settled at their bounds sit out.

The splitting is that of Lions and Mercier (1979), over-relaxed as by Eckstein and Bertsekas (1992).
The other constants were set by trial, on the sets of the benchmarks.
"""

import numpy as np

from ...basics.coding import Array, centre
from ...certificate import Candidate
from ..request import Candidates, Request
from .anderson import Anderson
from .penalty import THERE, HullPenalty, Lag, Penalty
from .resolvent import Resolvent

RELAXATION = 1.9  # any value below 2 converges
SETTLED = 0.03  # a row sits out if it is held by this share of the scores' latest move
WORTH_A_FACTOR = 0.8  # the share of the working rows that may be left for that
CLOSING = 30  # times `tol`: from this gap on, any row that is held at all may sit out
FAR = 1e4  # times `tol`: beyond this gap, a hull only seems to let go of its rows


def run(request: Request) -> Candidates:
    splitting = _Splitting(request)
    while True:
        yield from splitting.stretch()


class _Splitting:
    def __init__(self, request: Request):
        self._request, self._dual, start = request, request.dual, request.start
        # The penalty for hard constraints steers by the estimate of the gap.
        self._hull = self._dual.hard and self._dual.estimates_gap
        self._penalty = HullPenalty(request) if self._hull else Penalty(request)
        self._working = np.ones(request.data.n, dtype=bool)
        self._mixer = self._new_mixer()
        self._recalled = ~self._working  # these stay, or a row could come and go for ever
        # The point, on all rows, as it was when last looked at.
        self._B = start.witness.B.copy() if start else np.zeros(request.data.own.shape)
        self._X, self._weights = centre(self._B), start.witness.weights if start else None
        self._S = start.model.scores.copy() if start else self._X.copy()
        self._intercept = np.zeros(request.data.T)
        self._n_iter, self._next_review, self._next_offer, self._last_offer = 0, 10, 10, 0
        self._reviewed: tuple[Array, Array] | None = None  # S and X
        self._margin = np.inf

    def stretch(self) -> Candidates:
        """Iterate for as long as ρ and the working rows stay."""
        request, rho = self._request, self._penalty.rho
        resolvent = Resolvent(request, rho, self._working)
        rows = resolvent.rows
        row_step = self._dual.row_step(rows, rho, self._B, self._weights)
        V = self._X[rows] + self._S[rows] / rho
        resolvent.refine(V, self._X, self._intercept)
        self._mixer.resume(V.size)
        while True:
            self._n_iter = n_iter = self._n_iter + 1
            X, self._intercept = resolvent(V)
            B = row_step(2 * X - V)
            # A check costs several steps, so ask for one when it is likely to be the last.
            near = False
            if n_iter % 4 == 0 and n_iter >= self._last_offer + 8:
                near = self._distance(row_step.gap_estimate(B, rho * (V - X))) < THERE
            if near and self._hull:  # the hull would magnify even the factor's error
                self._X[rows] = X
                resolvent.refine(V, self._X, self._intercept)
                X, self._intercept = resolvent(V)
            review = n_iter >= self._next_review
            offer = near or request.due(n_iter, every=self._next_offer)
            if offer or review:
                self._X[rows], self._B[rows] = X, B
                self._keep_weights(rows, row_step.weights)
                if offer:
                    yield self._candidate(resolvent if near else None)
                self._S = resolvent.refine(V, self._X, self._intercept)
                self._S[rows] = rho * (V - X)
                lag = self._lag()
                if lag.dual < THERE and not offer and self._last_offer <= n_iter - 20:
                    yield self._candidate()
                if self._changes_course(review, near, lag):
                    return
            V = self._mixer.mix(V, RELAXATION * (centre(B) - X))

    def _keep_weights(self, rows: Array, weights: Array | None) -> None:
        """In a new array, since a candidate may hold the last one. The first step has all rows."""
        if weights is not None:
            self._weights = (
                np.empty_like(weights) if self._weights is None else self._weights.copy()
            )
            self._weights[rows] = weights

    def _candidate(self, pruning: Resolvent | None = None) -> Candidate:
        n_iter = self._last_offer = self._n_iter
        if not self._dual.estimates_gap:  # nothing tells how near the end is
            self._next_offer = n_iter + (10 if n_iter < 100 else 20)
        else:
            self._next_offer = n_iter + 100
        X = self._X.copy()
        if pruning:  # a row that adds nothing to the dual point should have no coefficient either
            unused = np.flatnonzero(~centre(self._B[pruning.rows]).any(axis=1))
            if 0 < len(unused) < len(pruning.rows) / 4:
                X[pruning.rows] = pruning.without(X[pruning.rows], unused)
        coef = self._request.data.gram.coef_of(self._dual.scale * X)
        return Candidate(self._B.copy(), coef, self._intercept, n_iter, weights=self._weights)

    def _changes_course(self, review: bool, near: bool, lag: Lag) -> bool:
        """Look at the point. Return whether ρ or the working rows have changed."""
        working = self._working
        if review:
            self._review()
        proposal = self._penalty.proposal(self._n_iter, int(working.sum()), lag)
        anew = proposal is not None
        hold = self._dual.shrinking_margin(self._B, self._S)
        far = self._hull and max(lag) > FAR
        closing = lag.model <= CLOSING and not far
        self._recalled |= ~working & (hold < 0)
        needed = (hold <= (0 if closing else self._margin)) | self._recalled
        # If the end seemed near and was not, the unused rows may have been in the way.
        unused = near and closing and (working & ~needed & ~centre(self._B).any(axis=1)).any()
        few = needed.sum() < WORTH_A_FACTOR * working.sum() and not far
        if needed.any() and (anew or unused or few):
            anew, working = True, needed
        elif (hold[~working] < 0).any():  # the factor takes more rows at little cost
            working = working | (hold <= self._margin / 2)
        if not anew and working is self._working:
            return False
        if anew:
            self._penalty.change(self._n_iter, proposal)
        if anew or working.sum() > 1.02 * self._working.sum():  # the past steps would mislead
            self._mixer = self._new_mixer()
        self._working, self._X[~working] = working, centre(self._B[~working])
        return True

    def _review(self) -> None:
        if self._reviewed:
            move = (self._S - self._reviewed[0])[self._working]
            self._penalty.observe(move, self._X - self._reviewed[1])
            self._margin = SETTLED * np.abs(move).max(axis=1).mean()
        self._reviewed = self._S, self._X.copy()
        wait = 20 if self._hull else int(np.clip(self._n_iter // 4, 20, 100))
        self._next_review = self._n_iter + wait

    def _lag(self) -> Lag:
        model = self._distance(self._dual.gap_estimate(self._B, self._S))
        if not self._hull:
            return Lag(model)
        apart, gram = centre(self._B) - self._X, self._request.data.gram
        scores = gram.scores(gram.coef_of(self._dual.scale * apart))
        return Lag(model, self._distance(float(np.vdot(apart, scores)) / 2))

    def _new_mixer(self) -> Anderson:
        # A small problem has too few directions to fill a long memory.
        return Anderson(memory=20 if self._dual.estimates_gap and self._working.sum() > 100 else 10)

    def _distance(self, gap: float) -> float:
        """An absolute gap as a multiple of the one that is asked for."""
        return gap / wanted if (wanted := self._request.tol * self._request.size()) else np.inf
