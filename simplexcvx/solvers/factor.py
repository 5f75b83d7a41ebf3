"""The Cholesky factor of I + weight·K on some rows, to which more rows can be added."""

from collections.abc import Callable

import numpy as np

from ..basics.coding import Array
from ..kernels import blocks

# Its place, the part left of its diagonal block, and the inverse of that block.
Panel = tuple[slice, Array, Array]


class Factor:
    """L with L Lᵀ = I + weight·K, as panels of rows. It is in float32 where conditioning allows.

    One call to LAPACK would need the whole square, and shut out Ctrl-C and the time limit.
    """

    def __init__(self, K: Array, weight: float):
        self._K, self.weight = K, weight
        # The entries' roundings add up like √n, and must stay well below the identity.
        self._dtype: type = np.float32 if weight * K.trace() / np.sqrt(len(K)) < 5e5 else np.float64
        # Applying L meets only the root of the condition number, so float32 does for much longer.
        self._quick_dtype: type = np.float32 if weight * K.trace() < 1e10 else np.float64
        self.rows = np.empty(0, dtype=int)
        self._panels: list[Panel] = []
        self._quick: list[Panel] = []  # the same, in the precision that `solve` works in

    def extend(self, rows: Array, check_time: Callable[[], None]) -> None:
        everyone = np.concatenate([self.rows, rows])
        try:
            self._extend(rows, check_time)
        except np.linalg.LinAlgError:
            if self._dtype is np.float64:
                raise
            self._dtype, self.rows, self._panels, self._quick = np.float64, rows[:0], [], []
            self._extend(everyone, check_time)

    def _extend(self, rows: Array, check_time: Callable[[], None]) -> None:
        # Tall panels are quicker, but their work space would count beside a small K.
        for part in blocks(len(rows), 1, 384 if len(self._K) > 3000 else 192):
            check_time()
            known, joined = len(self.rows), np.concatenate([self.rows, rows[part]])
            entries = self._entries(joined, known)  # which alone may be beyond float32's range
            block = _flushed(
                np.multiply(entries, self.weight, out=np.empty_like(entries, self._dtype))
            )
            left = _forward(self._panels, block[:, :known].T, flush=True).T  # in place
            corner = block[:, known:] + np.eye(len(block), dtype=self._dtype) - left @ left.T
            root = _inverse_root(corner)
            place = slice(known, len(joined))
            self._panels.append((place, left, root))
            left, root = (each.astype(self._quick_dtype, copy=False) for each in (left, root))
            self._quick.append((place, left, root))
            self.rows = joined

    def solve(self, V: Array) -> Array:
        """(I + weight·K)⁻¹ V, for V on `rows`. Each pass has the layout that suits BLAS."""
        size = np.abs(V).max() or 1.0  # float32 has a narrow range
        Y = _forward(self._quick, (V / size).astype(self._quick_dtype)).T.copy()
        for place, left, root in reversed(self._quick):
            Y[:, place] = solved = Y[:, place] @ root
            Y[:, : place.start] -= solved @ left
        return np.multiply(Y.T, size, dtype=float, order="C")

    def _entries(self, rows: Array, first: int) -> Array:
        """K between rows[first:] and all of them."""
        if np.array_equal(rows, np.arange(len(rows))):
            return self._K[first : len(rows), : len(rows)]
        return self._K.take(rows[first:], axis=0).take(rows, axis=1)


def _inverse_root(A: Array) -> Array:
    """L⁻¹ with L Lᵀ = A. By halves, since NumPy's inverse is slow and knows no triangles."""
    if (half := len(A) // 2) < 48:
        return _flushed(np.linalg.inv(np.linalg.cholesky(A)))
    root = np.zeros_like(A)
    root[:half, :half] = first = _inverse_root(A[:half, :half])
    left = _flushed(A[half:, :half] @ first.T)
    root[half:, half:] = second = _inverse_root(A[half:, half:] - left @ left.T)
    root[half:, :half] = -second @ _flushed(left @ first)
    return _flushed(root)


def _forward(panels: list[Panel], Z: Array, flush: bool = False) -> Array:
    """L⁻¹ Z, in place."""
    for place, left, root in panels:
        solved = root @ (Z[place] - left @ Z[: place.start])
        Z[place] = _flushed(solved) if flush else solved
    return Z


def _flushed(A: Array) -> Array:
    """Without the entries whose products would be subnormal, and slow."""
    A *= np.abs(A) > 1e-14
    return A
