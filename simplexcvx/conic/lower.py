"""A lower bound from a solver's multipliers, by weak duality for conic programs.

The program is a `ConicPoint`'s. If  Pw + q + Aᵀz = 0  and z lies in the dual cones, its optimum is
at least  offset − ½wᵀPw − bᵀz.  A solver's (x, z) is only nearly such a (w, z), so there are three
steps:

1. The point is projected onto the equations, which is enough if z stays in the cones.
2. Otherwise it is blended with an interior point of the dual's feasible set. That set may have no
   interior, so some of its faces are tried as well.
3. The dual value is rounded down, and charged for what the equations still lack.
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
from .repair import Equations, repaired

#: Each face costs a solve, so the search ends after this many. The number is a heuristic.
MOST_FACES = 3
#: A slack below this share of its multiplier counts as 0. The number is a heuristic: by
#: complementarity, an interior-point method usually ends with one of the two far below the other.
ZERO_SLACK = 1e-3


class DualSide:
    """The dual's feasible set. A point v of it holds some of w, and then z.

    A separable variable is one whose only quadratic term is its own square, as in ‖f‖². Its
    equation can simply be solved for w, so v holds only the w of the coupled variables. The other
    equations are  M v = h.  The first entries of v are free, and the rest lie in the cones.
    """

    def __init__(self, point: ConicPoint):
        P, A, diagonal = point.P, point.A, point.P.diagonal()
        self._separable = separable = (diagonal > 0) & (np.diff(P.indptr) == 1)
        self._coupled = coupled = ~separable & (diagonal > 0)
        self._M = sparse.hstack([P[~separable][:, coupled], A[:, ~separable].T], format="csr")
        self._h = -point.q[~separable]
        self._unit = np.abs(self._h).max(initial=0) or 1.0
        self._free = int(coupled.sum()) + point.dims.zero
        self._cones = cones_of(point.dims, self._free)
        # The multiplier of an infinite entry of b must be 0, or the bound would be infinite too.
        self._finite = np.r_[np.ones(coupled.sum(), dtype=bool), np.isfinite(point.b)]
        lengths = (n * (n + 1) // 2 for n in point.dims.psd)
        self._floats = capacity.floats_for(sum(self._M.shape), self._M.nnz, lengths)

    def bound(self, point: ConicPoint) -> tuple[float, Array] | None:
        """The bound and its multipliers z, if a feasible point was found near the solver's."""
        v = np.r_[point.x[self._coupled], point.z]
        if self._free + sum(cones.rows.size for cones in self._cones) != len(v):
            return None  # CVXPY has used a cone that we do not know
        # An interior-point solver's z is often far enough inside to survive the projection.
        if (found := self._repaired(v, self._finite, None)) is not None:
            return self._value(point, found)
        points = (self._repaired(v, face, interior) for face, interior in self._faces)
        bounds = (self._value(point, found) for found in points if found is not None)
        return max(bounds, key=lambda each: each[0], default=None)

    @cached_property
    def _faces(self) -> list[tuple[Array, Array]]:
        """Each face as a mask of the entries that may be nonzero, with an interior point of it.

        This is a heuristic facial reduction. A cone whose slack can grow at no cost must have
        z = 0, and then no feasible z is interior. Each face leaves out the cones that had a slack
        in the solve before it.
        """
        faces: list[tuple[Array, Array]] = []
        face = self._finite
        while len(faces) < MOST_FACES and memory.fits(self._floats):
            interior, slack = self._interior_point(face)
            faces.append((face, interior))
            kept = self._sizes(slack) < ZERO_SLACK * self._sizes(interior)
            kept[: self._free] = True
            if kept[face].all():
                break
            face = face & kept
        return faces

    def _repaired(self, v: Array, face: Array, interior: Array | None) -> Array | None:
        """Each cone's entries move in proportion to its size, so that small ones stay inside."""
        weights = self._sizes(v if interior is None else interior)
        weights[: self._free] = self._unit
        return repaired(v, interior, Equations(self._M, self._h, weights * face), self._inside)

    def _sizes(self, v: Array) -> Array:
        """For each entry, the largest in its cone."""
        sizes = np.abs(v)
        for cones in self._cones:
            sizes[cones.rows] = sizes[cones.rows].max(axis=1, keepdims=True)
        return sizes

    def _inside(self, v: Array) -> bool:
        finite = bool(np.isfinite(v).all())
        return finite and all(cones.in_dual(v[cones.rows]).all() for cones in self._cones)

    def _interior_point(self, face: Array) -> tuple[Array, Array]:
        """A point in the relative interior of this face, and the primal slack that goes with it.

        With b = 0 and P = 0 every feasible dual point is optimal, and an interior-point method ends
        in the relative interior of the optimal set.
        """
        size = len(self._h)
        kinds = [clarabel.ZeroConeT(self._free)]
        kinds += [each.kind for each in self._cones for _ in range(face[each.rows[:, 0]].sum())]
        settings = clarabel.DefaultSettings()
        settings.verbose = settings.chordal_decomposition_enable = False
        P, q, A = sparse.csc_array((size, size)), -self._h / self._unit, self._M[:, face].T
        found = clarabel.DefaultSolver(P, q, A, np.zeros(face.sum()), kinds, settings).solve()
        interior, slack = np.zeros((2, len(face)))
        interior[face], slack[face] = self._unit * np.array(found.z), self._unit * np.array(found.s)
        return interior, slack

    def _value(self, point: ConicPoint, v: Array) -> tuple[float, Array]:
        """The dual value of a feasible v, rounded down, and its z."""
        P, A, w = point.P, point.A, np.zeros(len(point.x))
        w[self._coupled], z = np.split(v, [self._coupled.sum()])
        separable = self._separable
        w[separable] = -(point.q + A.T @ z)[separable] / P.diagonal()[separable]
        b = np.where(z == 0, 0, point.b)  # 0·∞ counts as 0
        # What the equations lack is multiplied by the optimal x, for which the solver's stands in.
        x = np.maximum(np.abs(point.x), np.abs(w))
        terms = x @ (abs(P) @ x) + np.abs(point.q) @ x + np.abs(z) @ (abs(A) @ x + np.abs(b))
        # The equations may lack EQUATION of their terms. As much again is left for rounding here.
        allowance = 2 * rounding.EQUATION * (terms + abs(point.offset))
        return rounding.sum_down(point.offset, -w @ (P @ w) / 2, -b * z, -allowance), z
