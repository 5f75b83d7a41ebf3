"""The dual of a loss that was read into pieces.

    maximise    ⟨t, a⟩ − Σ_i ‖a_i·bend‖²/(2 C_i) − ½‖f_B‖² + const,   B_i = C_i D0 + a_i·D
    subject to  0 ≤ a ≤ upper,   each group adds up to its total,   Eᵀ(column sums of B) = 0

The weights a are n×J. A `Box` is the case in which each weight is one entry of B.
"""

from functools import cached_property

import numpy as np

from ..basics.coding import Array, centre
from ..data.data import Data
from ..losses.pieces.table import Pieces
from .box import Box
from .row_prox import RowProx


class PieceDual:
    own_only = estimates_gap = False

    def __init__(self, pieces: Pieces, data: Data, cost: Array):
        self.pieces, self.data, self.cost, self.scale = pieces, data, cost[:, None], data.scale
        self.t, self.upper = pieces.t[data.y], self.cost * pieces.upper[data.y]
        self.totals, self.B0 = self.cost * pieces.totals[data.y], self.cost * pieces.D0[data.y]
        self.first_grouped = self.t.shape[1] - self.totals.shape[1] * pieces.width
        self.sums, self.H = pieces.sums, pieces.H
        self.E = data.codes if data.fit_intercept else np.empty((data.T, 0))
        self._members = [np.flatnonzero(data.y == c) for c in range(data.T)]

    @property
    def hard(self) -> bool:
        return bool(self.hard_pieces.any())

    @property
    def hard_pieces(self) -> Array:
        """For each class, the weights that are multipliers of hard constraints."""
        single = np.arange(self.t.shape[1]) < self.first_grouped
        return np.isinf(self.pieces.upper) & ~self.pieces.bend.any(axis=2) & single

    def row_step(self, rows: Array, rho: float, B: Array, weights: Array | None) -> RowProx:
        weights = self.idle() if weights is None else weights
        return RowProx(self.pieces, self.data.y[rows], self.cost[rows], rho, weights[rows])

    def gap_estimate(self, B: Array, S: Array) -> float:
        return np.inf

    def shrinking_margin(self, B: Array, S: Array) -> Array:
        return np.zeros(len(B))

    def shifted(self, B: Array, own: Array) -> Array:
        return B  # its weights go by the centred B

    def without_rows(
        self, B: Array, weights: Array | None, dropped: Array, own: Array
    ) -> tuple[Array, Array | None]:
        kept = ~dropped[:, None]
        return np.where(kept, B, 0.0), None if weights is None else weights * kept

    def by_class(self, A: Array, matrices: Array) -> Array:
        """Each row of A times the matrix of its class."""
        result = np.empty((len(A), matrices.shape[2]))
        for rows, matrix in zip(self._members, matrices):
            result[rows] = A[rows] @ matrix
        return result

    def groups(self, A: Array) -> Array:
        """A view of the grouped entries of a C-ordered A: rows × groups × width."""
        return A[:, self.first_grouped :].reshape(len(A), self.totals.shape[1], self.pieces.width)

    def B(self, weights: Array) -> Array:
        return self.B0 + self.by_class(weights, self.pieces.D)

    def mass(self, weights: Array) -> float:
        """The absolute sum of the terms that make up B."""
        slopes = np.abs(self.pieces.D).sum(axis=2, keepdims=True)
        return float(self.by_class(weights, slopes).sum() + np.abs(self.B0).sum())

    def gradient(self, weights: Array, S: Array) -> Array:
        """Of the negated dual, given centred scores with their intercept."""
        gradient = self.by_class(S, self.pieces.D.transpose(0, 2, 1)) - self.t
        if self.pieces.bend.size:
            gradient += self.by_class(weights, self.H) / self.cost
        return gradient

    def inside(self, weights: Array) -> Array:
        """Weights nearby that are in their box, and whose groups add up."""
        weights = np.clip(weights, 0, self.upper, order="C")
        grouped = self.groups(weights)
        used = grouped[:, :, 1:].sum(axis=2)
        # What the pieces leave is the first entry's. If that is only rounding, it stays 0.
        full = (used > self.totals) | ((grouped[:, :, 0] == 0) & (used > (1 - 1e-9) * self.totals))
        grouped[full, 1:] *= (self.totals[full] / used[full])[:, None]
        grouped[:, :, 0] = np.where(full, 0, self.totals - used)
        return weights

    def idle(self) -> Array:
        return self.inside(np.zeros(self.t.shape))

    @cached_property
    def box(self) -> Box | None:
        """The same dual for the quicker methods, if each weight is one entry of B."""
        data, D = self.data, self.pieces.D
        live = (self.pieces.upper > 0)[:, :, None]
        touches = (D != 0) & live
        if self.totals.size or self.pieces.bend.size or touches.sum(axis=1).max() != 1:
            return None
        if (touches.sum(axis=2, keepdims=True) != live).any():
            return None
        slope = (D * touches).sum(axis=1)[data.y]
        entry = touches.argmax(axis=1)[data.y]
        reach = np.where(slope != 0, np.take_along_axis(self.upper, entry, axis=1), 0) * slope
        t = np.take_along_axis(self.t, entry, axis=1) * (slope != 0) / np.where(slope, slope, 1)
        lower, upper = self.B0 + np.minimum(reach, 0), self.B0 + np.maximum(reach, 0)
        own_only = not lower.any() and not upper[~data.own].any()
        e = np.zeros(self.E.shape[1])
        return Box(t, lower, upper, self.scale, self.E, e, np.zeros_like(t), own_only=own_only)

    def weights_of(self, B: Array) -> Array:
        """Of the weights that come nearest to B, up to centring, those of the best dual value."""
        if (weights := self._weights_in_box(B)) is not None:
            return weights
        B, weights = centre(B), self.idle()
        rows = np.flatnonzero(B.any(axis=1)) if self.pieces.sparse else np.arange(len(B))
        # The dual value only breaks ties, so it gets a millionth of the weight of the distance.
        size = np.maximum(np.abs(B).max(axis=1, keepdims=True), self.cost)[rows]
        rho = 1e6 * (np.abs(self.pieces.t).max() or 1.0) / size
        prox, target = (
            RowProx(self.pieces, self.data.y[rows], self.cost[rows], rho, weights[rows]),
            B[rows],
        )
        for _ in range(4):  # the method of multipliers takes back even that pull
            target = target + B[rows] - prox(target, passes=10 * self.t.shape[1])
        weights[rows] = prox.weights
        return weights

    def _weights_in_box(self, B: Array) -> Array | None:
        """The weights of a point of `box`; None if B is none."""
        box, D = self.box, self.pieces.D
        if box is None or (B < box.lower).any() or (B > box.upper).any():
            return None
        inverse = np.divide(1, D, out=np.zeros_like(D), where=D != 0)
        return self.by_class(B - self.B0, inverse.transpose(0, 2, 1))

    def imbalance(self, weights: Array) -> Array:
        """Σ_i B_i, centred. An intercept asks for 0."""
        return centre(np.ascontiguousarray(self.B(weights).T).sum(axis=1))
