"""The exact inverse Hessian on the kernel's leading directions, and a multiple of I on the rest."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ...basics.coding import Array
from ...losses.tape import Expansion
from ..quadratic.barrier import cholesky
from ..threads import one_thread
from .space import Space

UNKNOWNS = 600  # of the system that is factored; set by trial on the benchmarks


class Preconditioner:
    def __init__(self, space: Space):
        self._space, self._basis = space, _leading_directions(space)
        self._partner = np.vstack([space.partner(self._basis), self._basis[space.width]])
        self._inverse, self._rest = np.empty((0, 0)), 1.0  # that of the Cholesky factor

    def __call__(self, v: Array) -> Array:
        part = self._partner.T @ v[: self._space.width + 1]
        solved = (self._inverse.T @ (self._inverse @ part.T.ravel())).reshape(part.shape[::-1]).T
        return self._rest * v + self._basis @ (solved - self._rest * part)

    def update(self, here: Expansion, gradient: Array) -> None:
        space, basis = self._space, self._basis
        if basis.shape[1]:
            system = self._hessian_on_basis(here)
            with one_thread(True):
                self._inverse = np.tril(lapack.dtrtri(cholesky(system), lower=True)[0])
        # On the rest, the curvature along the gradient stands for all.
        rest, self._rest = gradient - basis @ (self._partner.T @ gradient[: space.width + 1]), 0.0
        if basis.shape[1] < space.width + space.data.fit_intercept:
            scores, size = space.scores(rest), space.inner(rest, rest)
            self._rest = (
                size / (size + np.einsum("iy,iy", scores, here.hessian_times(scores)))
                if size > 0
                else 1.0
            )

    def _hessian_on_basis(self, here: Expansion) -> Array:
        space, data = self._space, self._space.data
        values, m, rank = space.values(self._basis), data.T - 1, self._basis.shape[1]
        columns = (
            here.hessian_times(np.broadcast_to(code, data.own.shape)) for code in data.codes.T
        )
        H = np.array([data.codes.T @ each.T for each in columns])  # each row's own Hessian
        curvature = np.einsum("aai->i", H)
        rows = np.flatnonzero(curvature > 1e-3 * curvature.mean())
        values, H = values[rows], H.take(rows, axis=2)
        # The blocks are Σ_i H_i ⊗ v_i v_iᵀ. The entrywise products go over the smaller factor.
        if rank < m:
            pairs = (values[:, :, None] * values[:, None]).reshape(len(rows), rank * rank)
            blocks = (H.reshape(m * m, -1) @ pairs).reshape(m, m, rank, rank).transpose(0, 2, 1, 3)
        else:
            blocks = np.zeros((m, rank, m, rank))
            for a, b in zip(*np.tril_indices(m)):
                blocks[a, :, b] = blocks[b, :, a] = (values.T * H[a, b]) @ values
        system = blocks.reshape(m * rank, -1)
        # The intercept has no penalty, but a loss may be flat along it.
        system.flat[:: len(system) + 1] += np.tile(1 - (1 - 1e-6) * self._basis[space.width], m)
        return system


def _leading_directions(space: Space) -> Array:
    """Orthonormal functions from a seeded sketch, and the intercept, as the columns of a point."""
    data = space.data
    rank = min(UNKNOWNS // (data.T - 1), space.width, data.n if data.linear else data.n // 2)
    if data.linear and sparse.issparse(data.X) and rank * space.width > data.X.size:
        rank = 0  # a dense basis would cost more than a product with X
    sketch = np.random.default_rng(0).normal(size=(data.n, rank))
    sketch = data.gram.coef_of(sketch) if data.linear else data.gram.right_multiply(sketch.T).T
    basis = space.point(np.linalg.qr(sketch)[0], np.zeros(rank))
    sizes, axes = np.linalg.eigh(basis[: space.width].T @ space.partner(basis))
    kept = sizes > 1e-9 * sizes.max(initial=0)
    basis = basis @ (axes[:, kept] / np.sqrt(sizes[kept]))
    return np.c_[basis, np.eye(len(basis), 1, -space.width)] if data.fit_intercept else basis
