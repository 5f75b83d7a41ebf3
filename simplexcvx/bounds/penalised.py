"""The two bounds under a sparse penalty.

A dual point B shows that the total loss is at least  Σ gains − ⟨G, W⟩,  where G = XᵀB. Adding the
regulariser and minimising over the centred W gives a lower bound in one of two ways.

- With a ridge, the minimum is  −Σ_j d_j²/(2κ),  where d_j is the distance from G_j + c to the dual
  ball of radius r. Any constant c gives a bound.
- The minimum is 0 if every G_j lies in that ball. A blend of B with an `Anchor`, which lies
  strictly inside, gets there. The gains are blended in the same way.

Both cover every feature, whichever features a solver has worked on.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..basics import rounding
from ..basics.coding import Array, centre, centre_fully, sparse_centred
from ..certificate import Candidate, DualBound
from ..data.data import Data
from ..penalties import Regulariser
from .objectives import DualPoint, Objectives


class Anchor(NamedTuple):
    """Of a dual point: its total gain rounded down, and its largest dual norm rounded up."""

    gain: float
    norm: float


#: If a loss is never negative, B = 0 is a dual point with no gain.
ORIGIN = Anchor(0.0, 0.0)


def correlations(
    data: Data, B: Array, moved: float = 0.0, dtype: Any = float
) -> tuple[Array, Array]:
    """G, and for each feature a bound on the 1-norm of its error, which bounds every dual norm.

    The bound allows that this much of B's mass is `moved`, and for the rounding of a norm of G.
    """
    A, T = centre_fully(B.astype(dtype)), data.T
    G, share = rounding.product(A, data.X)
    G, terms = G.T.astype(float), abs(data.X).T @ np.abs(A).max(axis=1).astype(float)
    share += rounding.piece(T) * float(np.finfo(dtype).eps) / rounding.EPS  # for centring B
    error = T * (share * terms + rounding.piece(2 * T) * np.abs(G).max(axis=1))
    return G, error + moved * data.largest_features


def anchor_at(point: DualPoint, data: Data, regulariser: Regulariser) -> Anchor | None:
    """None unless the point lies well inside the dual ball."""
    G, error = correlations(data, point.B, point.infeasibility)
    anchor = Anchor(_gain(point), float(np.max(regulariser.psi.dual_norm(G) + error)))
    return anchor if anchor.gain > -np.inf and anchor.norm < regulariser.r / 2 else None


def _gain(point: DualPoint) -> float:
    return rounding.sum_down(point.gains, -point.target * point.infeasibility)


@dataclass(frozen=True)
class PenalisedObjectives(Objectives):
    regulariser: Regulariser
    anchor: Anchor | None

    def dual_bound(self, point: DualPoint, dtype: Any = float) -> DualBound:
        G, error = correlations(self.data, point.B, point.infeasibility, dtype)
        norms, gain = self.regulariser.psi.dual_norm(G), _gain(point)
        bounds = []
        if self.regulariser.kappa:
            bounds.append(self._by_ridge(point, gain, G, norms, error))
        if self.anchor:
            bounds.append(self._by_blend(point, gain, self.anchor, norms, error))
        return max(bounds, key=lambda bound: bound.value)

    def _by_ridge(
        self, point: DualPoint, gain: float, G: Array, norms: Array, error: Array
    ) -> DualBound:
        regulariser, distances = self.regulariser, np.zeros(len(G))
        outside = norms > regulariser.r
        beyond = regulariser.psi.prox(regulariser.best_shift(G[outside]), regulariser.r)
        distances[outside] = np.linalg.norm(beyond, axis=1)
        worst = (distances + error * (norms + error > regulariser.r)) ** 2 / (2 * regulariser.kappa)
        allowance = worst.sum() - distances @ distances / (2 * regulariser.kappa)
        allowance += point.target * point.infeasibility
        return DualBound(point.B, rounding.sum_down(gain, -worst), allowance, True, point.variables)

    def _by_blend(
        self, point: DualPoint, gain: float, anchor: Anchor, norms: Array, error: Array
    ) -> DualBound:
        room = self.regulariser.r - anchor.norm
        # θ is B's share of the blend. It is rounded in the direction that lowers the value.
        worst = norms + error if gain > anchor.gain else norms - error
        theta, exact = (room / max(x.max() - anchor.norm, room) for x in (worst, norms))
        if gain == -np.inf:
            return DualBound(point.B, gain, variables=point.variables)
        value = rounding.sum_down(anchor.gain, theta * gain, -theta * anchor.gain)
        allowance = (exact - theta) * (gain - anchor.gain) + point.target * point.infeasibility
        return DualBound(point.B, value, allowance, True, point.variables)

    def _coef(self, candidate: Candidate, B: Array) -> Array:
        """Centring must keep the zeros. Without a ridge, a dual point determines no model."""
        regulariser, W = self.regulariser, candidate.coef
        if W is None:
            G = self.data.gram.coef_of(centre(B))
            W, used = np.zeros(G.shape), regulariser.psi.dual_norm(G) > regulariser.r
            if regulariser.kappa:
                W[used] = regulariser.psi.prox(regulariser.best_shift(G[used]), regulariser.r)
                W /= regulariser.kappa
        # An entry this small is what an earlier centring has made of a zero.
        sizes = np.abs(W)
        least = rounding.centring(self.data.T) * sizes.max(axis=1, keepdims=True)
        return sparse_centred(W, sizes > least)
