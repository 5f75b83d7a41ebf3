"""Douglas-Rachford splitting (ADMM) for duals that are dense: SC and constrained SH with a kernel.

The iterate V is centred over the classes, like the model, because adding a constant to a row of
B changes nothing. One half-step is linear and shares the inverse of scale·K + ρI among all
classes. The other is exact row by row. The linear point is the better model, and the clipped
point the better dual, so a candidate carries both.

The splitting is that of Lions and Mercier (1979), over-relaxed as by Eckstein and Bertsekas (1992).
The constants that steer ρ were set by trial, on the sets of the benchmarks.
"""

from typing import Any

import numpy as np

from ..certificate import Candidate
from ..coding import Array, centre
from .anderson import Anderson
from .box import Box
from .request import Candidates, Request
from .resolvent import Resolvent
from .row_prox import RowProx

RELAXATION = 1.7  # any value below 2 converges; 1.5 to 1.8 is the usual advice


def run(request: Request) -> Candidates:
    dual, gram, start = request.either_dual, request.data.gram, request.start
    X = centre(start.witness.B) if start else np.zeros(request.data.own.shape)
    S = start.model.scores if start else X
    unit = dual.scale * gram.diagonal.mean() or 1.0
    rho = _first_rho(request, unit)
    # A new inverse costs about n/30 iterations, so a large problem puts up with a worse ρ.
    # Too small a ρ does less harm than too large a one.
    least, most = 1 / (2 + gram.n / 2000), 2 + gram.n / 600
    rows: _BoxRows | RowProx | None = None
    n_iter, review, seen = 0, 10, None
    while True:
        V, wanted = X + S / rho, rho
        resolvent, mixer = Resolvent(request, rho, V, X), Anderson(X.size)
        rows = _row_step(request, rho, rows)
        while least < wanted / rho < most:
            n_iter += 1
            X, intercept = resolvent(V)
            S = rho * (V - X)
            B = rows(2 * X - V)
            if request.due(n_iter, every=10 if n_iter < 100 else 20):
                coef = gram.coef_of(dual.scale * X)
                yield Candidate(B, coef, intercept, n_iter, weights=rows.weights)
                resolvent.refine(V, X, intercept)
            V = mixer.mix(V, RELAXATION * (centre(B) - X))
            # The best ρ weighs how far the scores have to go against how far B has to go.
            # Their latest moves stand in for those distances.
            if n_iter == review:
                if seen and (moved := np.linalg.norm(X - seen[1])):
                    ratio = 0.5 * np.linalg.norm(S - seen[0]) / moved
                    wanted = np.clip(wanted**0.4 * ratio**0.6, 1e-8 * unit, 1e3 * unit)
                review, seen = n_iter + int(np.clip(n_iter // 2, 20, 200)), (S, X)
        rho = wanted
        del resolvent  # frees its inverse before the next is made


def _first_rho(request: Request, unit: float) -> float:
    """A fit to the best fixed ρ on real data, or the ρ of an inverse that is at hand and near."""
    C = request.C * request.data.weights.mean() * unit
    hard = request.either_dual.hard
    rho = unit * np.clip(0.03 * C**-0.6 if hard else 0.2 * C**-0.3, 1e-4, 1.0)
    rho *= min(1.0, 1000 / request.data.n) ** 0.7  # more rows bring nearer neighbours
    at_hand = request.workspace.inverse
    return at_hand.rho if at_hand and 1 / 5 < at_hand.rho / rho < 5 else rho


class _BoxRows:
    """U ↦ the B in the box that minimises ρ/2·‖centre(B) − U‖² − ⟨t, B⟩."""

    weights = None

    def __init__(self, box: Box, rho: float, means: Array):
        self._box, self._pull, self.means = box, box.t / rho, means  # of B's rows, as last found

    def __call__(self, U: Array) -> Array:
        box, means, target, T = self._box, self.means, U + self._pull, U.shape[1]
        B, ones = np.empty_like(U), np.ones((T, 1))  # products add up short rows faster than sum
        rows: slice | Array = slice(None)
        # The mean solves a piecewise linear equation in each row. Few rows need a second step.
        for _ in range(2 * T + 2):
            trial = target[rows] + means[rows]
            B[rows] = clipped = np.minimum(np.maximum(trial, box.lower[rows]), box.upper[rows])
            miss = clipped @ ones - T * means[rows]
            unsettled = np.abs(miss[:, 0]) > 1e-14 * (np.abs(trial) @ ones)[:, 0]
            if not unsettled.any():
                break
            rows = np.arange(len(U))[rows][unsettled]
            at_bound = ((clipped != trial) @ ones)[unsettled]
            means[rows] += miss[unsettled] / np.maximum(at_bound, 1)
        return B


def _row_step(request: Request, rho: float, last: Any) -> _BoxRows | RowProx:
    """The half-step that is exact row by row. It goes on from that of the last ρ, if any."""
    if request.structure.box:
        return _BoxRows(request.dual, rho, last.means if last else np.zeros((request.data.n, 1)))
    start = last or (request.start and request.start.witness)
    weights = start.weights if start else None
    return RowProx(request.pieces, rho, request.pieces.idle() if weights is None else weights)
