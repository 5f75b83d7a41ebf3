"""The dual of a loss that was read into pieces.

    maximise    ⟨t, a⟩ − Σ_i ‖a_i·R‖²/(2 C_i) − ½‖f_B‖² + const,   B_i = C_i D0 + a_i·D
    subject to  0 ≤ a ≤ upper,   each group adds up to its total,   Eᵀ(column sums of B) = 0

The variables a are n×J. A `Box` is the case in which each variable is one entry of B.
"""

from functools import cached_property
from typing import Self

import numpy as np

from ..basics.coding import Array, centre
from ..certificate import Candidate, DualBound
from ..data.data import Data
from ..losses.pieces.kinds import ByKind
from ..losses.pieces.table import Pieces
from .box import Box
from .dual import Subproblem
from .row_prox import RowProx

NO_GROUP = -1


class PieceDual:
    quadratic, own_only = True, False

    def __init__(self, pieces: Pieces, data: Data, cost: Array, rows: Array | slice = slice(None)):
        self.pieces, self.data, self.scale = pieces, data, data.scale
        self.kind, self.cost = kind, cost = pieces.kind[rows], cost[rows, None]
        self.t, self.upper = pieces.t[kind], cost * pieces.upper[kind]
        self.lower = np.broadcast_to(0.0, self.t.shape)
        self.totals, self.B0 = cost * pieces.totals[kind], cost * pieces.D0[kind]
        self.first_grouped = self.t.shape[1] - self.totals.shape[1] * pieces.width
        self.sums, self.H = pieces.sums, pieces.H
        self.E = data.codes if data.fit_intercept else np.empty((data.T, 0))
        self.by_kind = ByKind(kind)
        single = np.arange(self.t.shape[1]) < self.first_grouped
        #: For each kind, the variables that are multipliers of hard constraints.
        self.hard_pieces = np.isinf(pieces.upper) & ~pieces.R.any(axis=2) & single
        self.hard = bool(self.hard_pieces.any())

    def variables(self, point: Candidate | DualBound | None) -> Array:
        if point is None:
            return self.inside(np.zeros(self.t.shape))
        return self.variables_of(point.B) if point.variables is None else point.variables.copy()

    def B(self, x: Array) -> Array:
        return self.B0 + self.by_kind(x, self.pieces.D)

    def candidate(self, x: Array, coef: Array | None, intercept: Array, n_iter: int) -> Candidate:
        return Candidate(self.B(x), coef, intercept, n_iter, variables=x)

    def at(self, rows: Array) -> Self:
        return type(self)(self.pieces, self.data, self.cost[:, 0], rows)

    def row_step(self, rho: Array | float, x: Array) -> RowProx:
        return RowProx(self.pieces, self.kind, self.cost, rho, x)

    def gap_estimate(self, x: Array, S: Array) -> float:
        """Each row's loss, less the lower bound on it that the row's variables give."""
        pieces = self.pieces
        curved = (self.by_kind(x, pieces.R) ** 2 / (2 * self.cost)).sum()
        bound = np.vdot(self.t, x) + np.vdot(self.cost, pieces.t0[self.kind]) - curved
        gap = np.vdot(self.cost, pieces.loss(S, self.by_kind)) - (bound - np.vdot(self.B(x), S))
        if self.hard:  # a model is shrunk by its worst violation, which moves every score
            hard = self.hard_pieces[self.kind]
            gap += max(-self.gradient(x, S)[hard].min(), 0) * x[hard].sum()
        return float(gap)

    def shrinking_margin(self, x: Array, S: Array) -> Array:
        gradient, basic = self.reduced_gradient(x, S)
        margins = np.select([x == 0, x == self.upper], [gradient, -gradient], 0)
        return np.where((self.upper > 0) & ~basic, margins, np.inf).min(axis=1)

    def shifted(self, B: Array, own: Array) -> Array:
        return B  # its variables depend only on the centred B

    def without_rows(self, x: Array, dropped: Array, own: Array) -> Array:
        return x * ~dropped[:, None]

    def shortfall(self, x: Array) -> Array:
        return -self.imbalance(x) @ self.E

    def reduced_gradient(self, x: Array, S: Array) -> tuple[Array, Array]:
        gradient, basic = self.gradient(x, S), self._basic(x)
        gradient -= np.take_along_axis(gradient, basic, axis=1) * (basic != NO_GROUP)
        return gradient, basic == np.arange(x.shape[1])

    def subproblem(self, x: Array, rows: Array, entries: Array) -> Subproblem:
        kind, basic = self.kind[rows], self._basic(x)[rows, entries]
        grouped = basic != NO_GROUP
        directions, R = (
            table[kind, entries] - grouped[:, None] * table[kind, basic]
            for table in (self.pieces.D, self.pieces.R)
        )
        # The variables of a group may each take an equal share of the basic one.
        _, group, members = np.unique(rows * (x.shape[1] + 1) + basic + 1, False, True, True)
        share = x[rows, basic] / members[group]
        highest = np.where(grouped, x[rows, entries] + share, self.upper[rows, entries])
        return Subproblem(directions, R / np.sqrt(self.cost[rows]), highest)

    def moved(self, x: Array, rows: Array, entries: Array, values: Array) -> Array:
        new, basic = x.copy(), self._basic(x)[rows, entries]
        new[rows, entries], grouped = values, basic != NO_GROUP
        basics = rows[grouped], basic[grouped]
        np.subtract.at(new, basics, (values - x[rows, entries])[grouped])
        new[basics] *= new[basics] > 1e-14 * x[basics]  # what is left of those may be rounding
        return new

    def _basic(self, x: Array) -> Array:
        """For each variable, the column of its group's basic variable, which is the largest."""
        basic = np.full(x.shape, NO_GROUP)
        firsts = self.first_grouped + self.pieces.width * np.arange(self.totals.shape[1])
        self.groups(basic)[:] = (firsts + self.groups(x).argmax(axis=2))[:, :, None]
        return basic

    def groups(self, A: Array) -> Array:
        """A view of the grouped entries of a C-ordered A: rows × groups × width."""
        return A[:, self.first_grouped :].reshape(len(A), self.totals.shape[1], self.pieces.width)

    def mass(self, variables: Array) -> float:
        """The absolute sum of the terms that make up B."""
        slopes = np.abs(self.pieces.D).sum(axis=2, keepdims=True)
        return float(self.by_kind(variables, slopes).sum() + np.abs(self.B0).sum())

    def gradient(self, variables: Array, S: Array) -> Array:
        """Of the negated dual, given centred scores with their intercept."""
        gradient = self.by_kind(S, self.pieces.D.transpose(0, 2, 1)) - self.t
        if self.pieces.R.size:
            gradient += self.by_kind(variables, self.H) / self.cost
        return gradient

    def slopes_at(self, S: Array) -> Array:
        """The variables that attain the loss at these scores, if the loss is smooth."""
        excess = -self.gradient(np.zeros(self.t.shape), S)
        curvature = np.einsum("kjj->kj", self.H)[self.kind]
        return self.inside(self.cost * excess * (curvature > 0) / np.where(curvature, curvature, 1))

    def inside(self, variables: Array) -> Array:
        """Variables nearby that are in their box, and whose groups add up."""
        variables = np.clip(variables, 0, self.upper, order="C")
        grouped = self.groups(variables)
        used = grouped[:, :, 1:].sum(axis=2)
        # What the pieces leave is the first entry's. If that is only rounding, it stays 0.
        full = (used > self.totals) | ((grouped[:, :, 0] == 0) & (used > (1 - 1e-9) * self.totals))
        grouped[full, 1:] *= (self.totals[full] / used[full])[:, None]
        grouped[:, :, 0] = np.where(full, 0, self.totals - used)
        return variables

    @cached_property
    def box(self) -> Box | None:
        """The same dual for the quicker methods, if each variable is one entry of B."""
        data, D = self.data, self.pieces.D
        live = (self.pieces.upper > 0)[:, :, None]
        touches = (D != 0) & live
        if self.totals.size or self.pieces.R.size or touches.sum(axis=1).max() != 1:
            return None
        if (touches.sum(axis=2, keepdims=True) != live).any():
            return None
        slope = (D * touches).sum(axis=1)[self.kind]
        entry = touches.argmax(axis=1)[self.kind]
        reach = np.where(slope != 0, np.take_along_axis(self.upper, entry, axis=1), 0) * slope
        t = np.take_along_axis(self.t, entry, axis=1) * (slope != 0) / np.where(slope, slope, 1)
        lower, upper = self.B0 + np.minimum(reach, 0), self.B0 + np.maximum(reach, 0)
        own_only = not lower.any() and not upper[~data.own].any()
        e = np.zeros(self.E.shape[1])
        return Box(t, lower, upper, self.scale, self.E, e, np.zeros_like(t), own_only=own_only)

    def variables_of(self, B: Array) -> Array:
        """Of the variables that come nearest to B, up to centring, those of the best dual value."""
        if (variables := self._variables_in_box(B)) is not None:
            return variables
        B, variables = centre(B), self.variables(None)
        rows = np.flatnonzero(B.any(axis=1)) if self.pieces.sparse else np.arange(len(B))
        # The dual value only breaks ties, so it counts a millionth as much as the distance.
        size = np.maximum(np.abs(B).max(axis=1, keepdims=True), self.cost)[rows]
        part, target = self.at(rows), B[rows]
        step = part.row_step(1e6 * (np.abs(self.pieces.t).max() or 1.0) / size, variables[rows])
        for _ in range(4):  # the method of multipliers takes back even that pull
            variables[rows] = step(target, passes=10 * self.t.shape[1])
            target = target + B[rows] - centre(part.B(variables[rows]))
        return variables

    def _variables_in_box(self, B: Array) -> Array | None:
        """The variables of a point of `box`; None if B is none."""
        box, D = self.box, self.pieces.D
        if box is None or (B < box.lower).any() or (B > box.upper).any():
            return None
        inverse = np.divide(1, D, out=np.zeros_like(D), where=D != 0)
        return self.by_kind(B - self.B0, inverse.transpose(0, 2, 1))

    def imbalance(self, variables: Array) -> Array:
        """Σ_i B_i, centred. An intercept asks for 0."""
        return centre(np.ascontiguousarray(self.B(variables).T).sum(axis=1))
