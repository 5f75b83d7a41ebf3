"""For each row, the weights a that minimise  ρ/2·‖centre(B) − U‖² − ⟨t, a⟩ + ‖a·bend‖²/(2 C_i).

A primal active-set method (Nocedal and Wright, *Numerical Optimization*, section 16.5), run on all
rows at once. Each row keeps the inverse for its face, so a settled row costs three small products.
"""

import numpy as np

from ..basics import memory
from ..basics.coding import Array, centre
from ..losses.pieces.table import Pieces

RIDGE = 1e-9  # for faces that leave B alone. Steps start from the last point, so it biases nothing


def row_times(matrices: Array, vectors: Array) -> Array:
    """Each row's matrix times that row's vector."""
    return np.einsum("ijk,ik->ij", matrices, vectors)


def row_inverses(A: Array, sums: Array, free: Array, ridge: Array | float) -> Array:
    """Of each row's system A + ridge in its free weights, bordered by the sums of its groups."""
    (J, G), diagonal = sums.shape, np.arange(sum(sums.shape))
    system = np.zeros((len(free), J + G, J + G))
    system[:, :J, :J] = A * (free[:, :, None] & free[:, None])
    system[:, :J, J:] = ties = sums * free[:, :, None]
    system[:, J:, :J] = ties.transpose(0, 2, 1)
    system[:, diagonal, diagonal] += np.hstack([np.where(free, ridge, 1), ~ties.any(axis=1)])
    return np.linalg.inv(system)


class RowProx:
    def __init__(self, pieces: Pieces, y: Array, cost: Array, rho: Array | float, weights: Array):
        """For rows of the classes y and these costs, from their feasible `weights`."""
        J, G = pieces.sums.shape
        what = f"the systems of {len(y):,} rows with {J:,} pieces each"
        memory.require(5.0 * len(y) * (J + G) ** 2, what, "Use fewer rows, or a simpler loss.")
        D = centre(pieces.D)
        self._D, self._B0, self._t = D[y], centre(cost * pieces.D0[y]), pieces.t[y] / rho
        self._upper, self._totals = cost * pieces.upper[y], cost * pieces.totals[y]
        self._A = (D @ D.transpose(0, 2, 1))[y] + pieces.H[y] / (rho * cost)[:, :, None]
        self._sums = pieces.sums
        self.weights = weights.copy()
        self._free = (0 < weights) & (weights < self._upper)
        self._inverse = self._invert(slice(None))

    def __call__(self, U: Array, passes: int = 0) -> Array:
        """The centred B. By default the passes are few, since the next call goes on from here."""
        q, J = row_times(self._D, U - self._B0) + self._t, self._t.shape[1]
        noise, ones = 1e-13 * np.sqrt(np.einsum("ij,ij->i", q, q))[:, None], np.ones(J)
        rows: slice | Array = slice(None)
        for _ in range(passes or 2 * J + 5):
            a, free = self.weights[rows], self._free[rows]
            upper, A = self._upper[rows], self._A[rows]
            right = np.hstack(
                [(q[rows] - row_times(A, a)) * free, self._totals[rows] - a @ self._sums]
            )
            solved = row_times(self._inverse[rows], right)
            step = solved[:, :J] * free
            new = a + step
            slope = row_times(A, new) - q[rows] + solved[:, J:] @ self._sums.T
            eagerness = np.where(a > 0, slope, -slope) * (~free & (upper > 0))
            outside = (new < 0) | (new > upper)
            k = np.flatnonzero((outside | (eagerness > noise[rows])) @ ones)
            new[k], entries, blocked = _turn(a[k], step[k], upper[k], outside[k], eagerness[k])
            self.weights[rows] = new
            if not k.size:
                break
            rows = np.arange(len(U))[rows][k]
            self._free[rows, entries] = ~blocked
            self._inverse[rows] = self._invert(rows)
        return self._B0 + (self.weights[:, None] @ self._D)[:, 0]

    def gap_estimate(self, B: Array, S: Array) -> float:
        return np.inf

    def _invert(self, rows: slice | Array) -> Array:
        return row_inverses(self._A[rows], self._sums, self._free[rows], RIDGE)


def _turn(
    a: Array, step: Array, upper: Array, outside: Array, eagerness: Array
) -> tuple[Array, Array, Array]:
    """Go as far as the box allows. Fix the entry that blocks; if none does, free the most eager."""
    wall = np.where(step < 0, 0, upper)
    shares = np.divide(wall - a, step, out=np.full(a.shape, 2.0), where=outside)
    blocked = np.asarray(outside.any(axis=1))
    entries = np.where(blocked, shares.argmin(axis=1), eagerness.argmax(axis=1))
    a = np.clip(a + np.minimum(shares.min(axis=1, keepdims=True), 1) * step, 0, upper)
    a[blocked, entries[blocked]] = wall[blocked, entries[blocked]]
    return a, entries, blocked
