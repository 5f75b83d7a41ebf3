"""The linear half-step of the splitting method:  V ↦ (X, b)  with  scale·K X + b = ρ(V − X)."""

import numpy as np

from ..coding import Array, centre, centre_fully
from ..kernels import blocks
from .request import GaveUp, Request
from .workspace import Inverse


class Resolvent:
    """Applies an inverse held in float32 where conditioning allows, which halves the time.

    It is applied only to the change in V since the last `refine`, so its error fades as the
    iteration settles. With an intercept, the columns of X sum to 0.
    """

    def __init__(self, request: Request, rho: float, V: Array, X: Array):
        self._data, self._rho, self._scale = request.data, rho, request.either_dual.scale
        workspace = request.workspace
        if workspace.inverse is None or workspace.inverse.rho != rho:
            workspace.inverse = None  # two inverses at once might not fit
            workspace.inverse = Inverse(rho, *_prepare(request, self._scale / rho))
        _, self._inverse, self._ones = workspace.inverse
        self.refine(V, X, np.zeros(V.shape[1]))

    def __call__(self, V: Array) -> tuple[Array, Array]:
        X = self._image + self._apply(V - self._anchor)
        if not self._data.fit_intercept:
            return X, np.zeros(V.shape[1])
        b = X.sum(axis=0) / self._ones.sum()
        return X - np.outer(self._ones, b), self._rho * b

    def refine(self, V: Array, X: Array, b: Array) -> None:
        """Correct a guess (X, b) of the step from V against K itself, and start anew from there."""
        gram = self._data.gram
        S = gram.scores(centre_fully(gram.coef_of(self._scale * X))) + b
        correction = self._apply(V - X - S / self._rho)
        self._anchor, self._image = V, X + np.outer(self._ones, b / self._rho) + correction

    def _apply(self, V: Array) -> Array:
        size = np.abs(V).max() or 1.0  # float32 has a narrow range
        return centre((self._inverse @ (V / size).astype(self._inverse.dtype)).astype(float)) * size


def _prepare(request: Request, factor: float) -> tuple[Array, Array]:
    """M = (I + factor·K)⁻¹, and M 1."""
    gram = request.data.gram
    condition = factor * gram.diagonal.sum()
    # The trace bounds the condition number from above. The limit is about 4/eps of float32.
    M = np.empty((gram.n, gram.n), np.float32 if condition < 3e7 else float)
    for rows in blocks(gram.n, gram.n):
        block = factor * gram.matrix[rows]
        M[rows] = block * (np.abs(block) > 1e-12)  # subnormal products would be slow
    _invert(M, request)
    return M, M.sum(axis=1, dtype=float)


def _invert(M: Array, request: Request) -> None:
    """(I + M)⁻¹ in place, by a symmetric block sweep of the lower triangle.

    One call to LAPACK would do the same, and shut out Ctrl-C and the time limit meanwhile.
    """
    M.flat[:: len(M) + 1] += 1
    parts = list(blocks(len(M), 1, 512 if len(M) > 1500 else 128))
    scratch = np.empty(parts[0].stop * len(M), M.dtype)
    for k in parts:
        if request.seconds_left() <= 0:
            raise GaveUp("ran out of time")
        root = np.linalg.inv(np.linalg.cholesky(M[k, k]))
        half = np.vstack([M[k, : k.stop].T, M[k.stop :, k]]) @ root.T
        for rows in parts:
            if rows != k:
                target = M[rows, : rows.stop]
                out = scratch[: target.size].reshape(target.shape)
                target -= np.matmul(half[rows], half[: rows.stop].T, out=out)
        column = half @ root
        M[k, : k.start], M[k.stop :, k] = column[: k.start].T, column[k.stop :]
        M[k, k] = -root.T @ root
    for rows in parts:
        M[rows, : rows.stop] *= -1
        M[: rows.start, rows] = M[rows, : rows.start].T
