"""For each row, the variables a that minimise ρ/2·‖centre(B) − U‖² − ⟨t, a⟩ + ‖a·R‖²/(2 C_i).

This is a primal active-set method (Nocedal and Wright, *Numerical Optimization*, section 16.5), run
on all rows at once. Each row keeps the inverse of its system in the free variables, so a row whose
active set does not change costs only a few small products.
"""

import numpy as np

from ..basics import memory
from ..basics.coding import Array, centre
from ..losses.pieces.kinds import ByKind
from ..losses.pieces.table import Pieces

# A system is singular if its free variables can move without changing B. Each step starts from the
# last point, so this ridge does not bias the answer.
RIDGE = 1e-9


def row_times(matrices: Array, vectors: Array) -> Array:
    """Each row's matrix times that row's vector."""
    return np.einsum("ijk,ik->ij", matrices, vectors)


def bordered(A: Array, sums: Array) -> Array:
    """Each matrix of the stack A, bordered by the equations that make its groups add up."""
    J, G = sums.shape
    systems = np.zeros((len(A), J + G, J + G))
    systems[:, :J, :J], systems[:, :J, J:], systems[:, J:, :J] = A, sums, sums.T
    return systems


def row_inverses(systems: Array, sums: Array, free: Array, ridge: Array | float) -> Array:
    """The inverse of each row's `bordered` system in its free variables, with a ridge on those.

    The entries that belong to a fixed variable are 0.
    """
    used, inverses = np.hstack([free, free @ sums > 0]), np.zeros(systems.shape)
    ridge, sizes = np.pad(ridge * free, [(0, 0), (0, sums.shape[1])]), used.sum(axis=1)
    diagonal = not sums.size and not systems.any()
    for size in np.unique(sizes):  # LAPACK takes a stack of matrices of one size
        rows = np.flatnonzero(sizes == size)[:, None]
        kept = np.nonzero(used[rows[:, 0]])[1].reshape(len(rows), size)
        if diagonal:
            inverses[rows, kept, kept] = 1 / ridge[rows, kept]
            continue
        block = rows[:, :, None], kept[:, :, None], kept[:, None]
        inverses[block] = np.linalg.inv(systems[block] + ridge[rows, kept, None] * np.eye(size))
    return inverses


class RowProx:
    def __init__(self, pieces: Pieces, kind: Array, cost: Array, rho: Array | float, a: Array):
        """The rows have these kinds and these costs. The first call starts from a."""
        J, G = pieces.sums.shape
        what = f"the systems of {len(kind):,} rows with {J:,} pieces each"
        memory.require(5.0 * len(kind) * (J + G) ** 2, what, "Use fewer rows, or a simpler loss.")
        D, self._by_kind = centre(pieces.D), ByKind(kind)
        self._Dt = D.transpose(0, 2, 1)
        self._offset = pieces.t[kind] / rho - self._by_kind(cost * pieces.D0[kind], self._Dt)
        self._upper, self._totals = cost * pieces.upper[kind], cost * pieces.totals[kind]
        self._systems = bordered(D @ self._Dt, pieces.sums)[kind]
        self._A = self._systems[:, :J, :J]
        self._A += pieces.H[kind] / (rho * cost)[:, :, None]
        self._sums, self._a, self._Aa = pieces.sums, a.copy(), row_times(self._A, a)
        self._free = (0 < a) & (a < self._upper)
        self._inverse = row_inverses(self._systems, self._sums, self._free, RIDGE)

    def __call__(self, U: Array, passes: int = 0) -> Array:
        """By default the passes are few, since the next call goes on from where this one ends."""
        # Each row minimises ½ aᵀA a − qᵀa.
        q, J = self._by_kind(U, self._Dt) + self._offset, self._a.shape[1]
        noise, ones = 1e-13 * np.sqrt(np.einsum("ij,ij->i", q, q))[:, None], np.ones(J)
        rows: slice | Array = slice(None)
        for _ in range(passes or 2 * J + 5):
            a, free, upper = self._a[rows], self._free[rows], self._upper[rows]
            right = np.hstack([q[rows] - self._Aa[rows], self._totals[rows] - a @ self._sums])
            solved = row_times(self._inverse[rows], right)
            step = solved[:, :J]
            new = a + step
            self._Aa[rows] = row_times(self._A[rows], new)
            slope = self._Aa[rows] - q[rows] + solved[:, J:] @ self._sums.T
            violation = np.where(a > 0, slope, -slope) * (~free & (upper > 0))
            outside = (new < 0) | (new > upper)
            k = np.flatnonzero((outside | (violation > noise[rows])) @ ones)
            new[k], entries, blocked = _pivot(a[k], step[k], upper[k], outside[k], violation[k])
            self._a[rows] = new
            if not k.size:
                break
            rows = np.arange(len(U))[rows][k]
            self._free[rows, entries], systems = ~blocked, self._systems[rows]
            self._Aa[rows] = row_times(systems[:, :J, :J], new[k])
            self._inverse[rows] = row_inverses(systems, self._sums, self._free[rows], RIDGE)
        return self._a.copy()


def _pivot(
    a: Array, step: Array, upper: Array, outside: Array, violation: Array
) -> tuple[Array, Array, Array]:
    """Step as far as the bounds allow, and choose the variable that leaves or enters the free set.

    A variable that blocks the step leaves. If none does, the worst KKT violation enters.
    """
    bound = np.where(step < 0, 0, upper)
    shares = np.divide(bound - a, step, out=np.full(a.shape, 2.0), where=outside)
    blocked = np.asarray(outside.any(axis=1))
    entries = np.where(blocked, shares.argmin(axis=1), violation.argmax(axis=1))
    a = np.clip(a + np.minimum(shares.min(axis=1, keepdims=True), 1) * step, 0, upper)
    a[blocked, entries[blocked]] = bound[blocked, entries[blocked]]
    return a, entries, blocked
