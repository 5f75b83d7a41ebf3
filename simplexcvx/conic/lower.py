"""A lower bound from a solver's multipliers, by weak duality for conic programs.

If  Pw + q + Aᵀz = 0  and z lies in the dual cones, the optimum is at least  −½wᵀPw − bᵀz.
"""

from functools import cached_property

import clarabel
import numpy as np
from scipy import sparse

from ..basics import memory, rounding
from ..basics.coding import Array
from ..programs import capacity
from ..programs.answer import ConicPoint
from .cones import cones_of
from .settle import Equations, settled

MOST_FACES = 3  # each costs a solve
NO_SLACK = 1e-3  # beside a multiplier: at the end of an interior solve, one of the two is near 0


class DualSide:
    """The dual's feasible set. A point v of it holds some of w, and then z.

    A variable whose only quadratic term is its own square, as in ‖f‖², has an equation that can
    simply be solved for w. It is left out of v.
    """

    def __init__(self, point: ConicPoint):
        P, diagonal = point.P, point.P.diagonal()
        self._alone = alone = (diagonal > 0) & (np.diff(P.indptr) == 1)
        self._tied = ~alone & (diagonal > 0)
        self._M = sparse.hstack([P[~alone][:, self._tied], point.A[:, ~alone].T], format="csr")
        self._h = -point.q[~alone]
        self._unit = np.abs(self._h).max(initial=0) or 1.0
        self._free = int(self._tied.sum()) + point.dims.zero
        self._cones = cones_of(point.dims, self._free)
        self._finite = np.r_[np.ones(self._tied.sum(), dtype=bool), np.isfinite(point.b)]
        lengths = (n * (n + 1) // 2 for n in point.dims.psd)
        self._floats = capacity.floats_for(sum(self._M.shape), self._M.nnz, lengths)

    def bound(self, point: ConicPoint) -> tuple[float, Array] | None:
        """The bound and its multipliers z, if a feasible point was found near the solver's."""
        v = np.r_[point.x[self._tied], point.z]
        if self._free + sum(cones.rows.size for cones in self._cones) != len(v):
            return None  # CVXPY has used a cone that we do not know
        # An interior solver's point is often far enough inside to survive the projection.
        if (found := self._settled(v, self._finite, None)) is not None:
            return self._value(point, found)
        points = (self._settled(v, live, middle) for live, middle in self._middles)
        bounds = (self._value(point, found) for found in points if found is not None)
        return max(bounds, key=lambda each: each[0], default=None)

    @cached_property
    def _middles(self) -> list[tuple[Array, Array]]:
        """Masks of the entries that may be nonzero, each with a point in the middle of that face.

        A cone whose slack can grow at no cost must have z = 0, and so has no inside. Each mask
        leaves out the cones that look so in the solve before it.
        """
        middles: list[tuple[Array, Array]] = []
        live = self._finite
        while len(middles) < MOST_FACES and memory.fits(self._floats):
            middle, slack = self._solve_for_middle(live)
            middles.append((live, middle))
            inside = self._sizes(slack) < NO_SLACK * self._sizes(middle)
            inside[: self._free] = True
            if inside[live].all():
                break
            live = live & inside
        return middles

    def _settled(self, v: Array, live: Array, middle: Array | None) -> Array | None:
        weights = self._sizes(v if middle is None else middle)
        weights[: self._free] = self._unit
        return settled(v, middle, Equations(self._M, self._h, weights * live), self._inside)

    def _sizes(self, v: Array) -> Array:
        """For each entry, the largest in its cone."""
        sizes = np.abs(v)
        for cones in self._cones:
            sizes[cones.rows] = sizes[cones.rows].max(axis=1, keepdims=True)
        return sizes

    def _inside(self, v: Array) -> bool:
        finite = bool(np.isfinite(v).all())
        return finite and all(cones.in_dual(v[cones.rows]).all() for cones in self._cones)

    def _solve_for_middle(self, live: Array) -> tuple[Array, Array]:
        """With no right-hand side every dual point is optimal, so Clarabel ends in their middle."""
        size = len(self._h)
        kinds = [clarabel.ZeroConeT(self._free)]
        kinds += [each.kind for each in self._cones for _ in range(live[each.rows[:, 0]].sum())]
        settings = clarabel.DefaultSettings()
        settings.verbose = settings.chordal_decomposition_enable = False
        flat = sparse.csc_array((size, size)), -self._h / self._unit, self._M[:, live].T
        found = clarabel.DefaultSolver(*flat, np.zeros(live.sum()), kinds, settings).solve()
        middle, slack = np.zeros((2, len(live)))
        middle[live], slack[live] = self._unit * np.array(found.z), self._unit * np.array(found.s)
        return middle, slack

    def _value(self, point: ConicPoint, v: Array) -> tuple[float, Array]:
        P, A, w = point.P, point.A, np.zeros(len(point.x))
        w[self._tied], z = np.split(v, [self._tied.sum()])
        w[self._alone] = -(point.q + A.T @ z)[self._alone] / P.diagonal()[self._alone]
        b = np.where(z == 0, 0, point.b)
        # What the equations lack is multiplied by the optimal x, for which the solver's stands in.
        x = np.maximum(np.abs(point.x), np.abs(w))
        terms = x @ (abs(P) @ x) + np.abs(point.q) @ x + np.abs(z) @ (abs(A) @ x + np.abs(b))
        allowance = 2 * rounding.EQUATION * (terms + abs(point.offset))
        return rounding.sum_down(point.offset, -w @ (P @ w) / 2, -b * z, -allowance), z
