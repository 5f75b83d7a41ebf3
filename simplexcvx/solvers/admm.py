"""Douglas-Rachford splitting (ADMM) for duals that are dense: SC and constrained SH with a kernel.

The iterate V is centred over the classes, like the model, because adding a constant to a row of
B changes nothing. One half-step is linear and shares a factor of scale·K + ρI among all classes.
The other is exact row by row. The linear point is the better model, and the clipped point the
better dual, so a candidate carries both. Rows that have settled at their bounds sit out.

The splitting is that of Lions and Mercier (1979), over-relaxed as by Eckstein and Bertsekas (1992).
The other constants were set by trial, on the sets of the benchmarks.
"""

import numpy as np

from ..certificate import Candidate
from ..coding import Array, centre
from .anderson import Anderson
from .box_rows import BoxRows, held, mismatch
from .penalty import Penalty
from .request import Candidates, Request
from .resolvent import Resolvent
from .row_prox import RowProx

RELAXATION = 1.9  # any value below 2 converges
SETTLED = 0.03  # a row sits out if it is held by this share of the scores' latest move
WORTH_A_FACTOR = 0.8  # the share of the working rows that may be left for that
CLOSING = 30  # times `tol`: from this gap on, any row that is held at all may sit out


def run(request: Request) -> Candidates:
    splitting = _Splitting(request)
    while True:
        yield from splitting.stretch()


class _Splitting:
    def __init__(self, request: Request):
        self._request, self._box, start = request, request.structure.box, request.start
        self._penalty = Penalty(request)
        self._working = np.ones(request.data.n, dtype=bool)
        self._recalled = ~self._working  # these stay, or a row could come and go for ever
        # The point, on all rows, as it was when last looked at.
        self._B = start.witness.B.copy() if start else np.zeros(request.data.own.shape)
        self._X, self._weights = centre(self._B), start.witness.weights if start else None
        self._S = start.model.scores.copy() if start else self._X.copy()
        self._intercept = np.zeros(request.data.T)
        self._n_iter, self._next_review, self._next_offer, self._last_offer = 0, 10, 10, 0
        self._reviewed: tuple[Array, Array] | None = None  # S and X
        self._margin, self._closing = np.inf, False

    def stretch(self) -> Candidates:
        """Iterate for as long as ρ and the working rows stay."""
        request, rho = self._request, self._penalty.rho
        resolvent = Resolvent(request, rho, self._working)
        rows = resolvent.rows
        box = self._box and self._box.at(rows)
        row_step = BoxRows(box, rho, self._B[rows]) if box else self._row_prox()
        V = self._X[rows] + self._S[rows] / rho
        resolvent.refine(V, self._X, self._intercept)
        mixer = Anderson(V.size)
        while True:
            self._n_iter = n_iter = self._n_iter + 1
            X, self._intercept = resolvent(V)
            B = row_step(2 * X - V)
            # A check costs several steps, so ask for one when it is likely to be the last.
            look = n_iter % 4 == 0 and n_iter >= self._last_offer + 8
            near = bool(box and look and self._distance(mismatch(box, B, rho * (V - X))) < 0.7)
            review = n_iter >= self._next_review
            offer = near or request.due(n_iter, every=self._next_offer)
            if offer or review:
                self._X[rows], self._B[rows], self._weights = X, B, row_step.weights
                if offer:
                    yield self._candidate()
                self._S = resolvent.refine(V, self._X, self._intercept)
                self._S[rows] = rho * (V - X)
                if self._changes_course(review, near):
                    return
            V = mixer.mix(V, RELAXATION * (centre(B) - X))

    def _candidate(self) -> Candidate:
        n_iter = self._last_offer = self._n_iter
        if not self._box:  # nothing tells how near the end is
            self._next_offer = n_iter + (10 if n_iter < 100 else 20)
        else:
            self._next_offer = n_iter + (12 if self._penalty.favours_dual(n_iter) else 100)
        coef = self._request.data.gram.coef_of(self._request.either_dual.scale * self._X)
        return Candidate(self._B.copy(), coef, self._intercept, n_iter, weights=self._weights)

    def _changes_course(self, review: bool, near: bool) -> bool:
        """Look at the point. Return whether ρ or the working rows have changed."""
        penalty, working = self._penalty, self._working
        if review:
            self._review()
        distance = self._distance(mismatch(self._box, self._B, self._S)) if self._box else np.inf
        anew = penalty.should_change(self._n_iter, int(working.sum()), distance, near)
        if penalty.favours_dual(self._n_iter):
            self._next_offer = min(self._next_offer, self._n_iter + 12)
        if self._box:
            hold = held(self._box, self._B, self._S)
            self._recalled |= ~working & (hold < 0)
            needed = (hold <= (self._margin if distance > CLOSING else 0)) | self._recalled
            # A row that adds nothing to f should have no coefficient either. Seeing to that before
            # the end lets the other rows make up for it meanwhile.
            unused = (working & ~needed & ~centre(self._B).any(axis=1)).any()
            unused &= near or (distance <= CLOSING and not self._closing)
            self._closing |= distance <= CLOSING
            if needed.any() and (anew or unused or needed.sum() < WORTH_A_FACTOR * working.sum()):
                anew, working = True, needed
            elif (hold[~working] < 0).any():  # the factor takes more rows at little cost
                working = working | (hold <= self._margin / 2)
        if anew:
            penalty.change(self._n_iter)
        elif working is self._working:
            return False
        self._working, self._X[~working] = working, centre(self._B[~working])
        return True

    def _review(self) -> None:
        if self._reviewed:
            move = (self._S - self._reviewed[0])[self._working]
            self._penalty.observe(move, self._X - self._reviewed[1])
            self._margin = SETTLED * np.abs(move).max(axis=1).mean()
        self._reviewed = self._S, self._X.copy()
        self._next_review = self._n_iter + int(np.clip(self._n_iter // 4, 20, 100))

    def _distance(self, gap: float) -> float:
        """An absolute gap as a multiple of the one that is asked for."""
        return gap / wanted if (wanted := self._request.tol * self._request.size()) else np.inf

    def _row_prox(self) -> RowProx:
        pieces, weights = self._request.pieces, self._weights
        return RowProx(pieces, self._penalty.rho, pieces.idle() if weights is None else weights)
