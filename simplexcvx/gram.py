"""The kernel on the training rows: its products, blocks and factor.

A model is a matrix `coef` with one column per class. It has a row per feature under the linear
kernel (`FeatureGram`) and a row per training row under any other (`KernelGram`).
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from . import memory
from .checks import Matrix, dense
from .coding import Array
from .kernels import Kernel, blocks

EPS = float(np.finfo(float).eps)
NYSTROEM = (
    "Map the rows with sklearn.kernel_approximation.Nystroem and use kernel='linear', "
    "which needs no kernel matrix; or train on fewer rows."
)


def require_matrices(n: int, copies: float) -> None:
    what = f"the {n:,} x {n:,} kernel matrix" + (" with its work space" if copies > 1 else "")
    memory.require(copies * n * n, what, NYSTROEM)


class FeatureGram:
    """K = X Xᵀ, kept as X."""

    def __init__(self, X: Matrix):
        self.X = X
        self.n, self.width = X.shape
        self.diagonal = Kernel("linear").diagonal(X)
        self.cache: dict[str, Any] = {}  # factorisations, shared along a path over C

    def coef_of(self, A: Array) -> Array:
        """The model Σ_i k(·, x_i) A_i."""
        return self.X.T @ A

    def scores(self, coef: Array) -> Array:
        return self.X @ coef

    def squared_norm(self, coef: Array, scores: Array | None = None) -> tuple[float, float]:
        """Σ_y ‖model y‖², and an estimate of its rounding error."""
        value = float(np.vdot(coef, coef))
        return value, EPS * value

    def block(self, rows: Array) -> Array:
        X = self.X[rows]
        return dense(X @ X.T)

    @cached_property
    def matrix(self) -> Array:
        return dense(self.X @ self.X.T)

    @property
    def factor(self) -> Matrix:
        """F with K = F Fᵀ."""
        return self.X

    def lift(self, W: Array) -> Array:
        """The model whose scores are F W."""
        return W


class KernelGram:
    """K itself. Rows are computed when first needed, so a sparse model never pays for all."""

    def __init__(self, kernel: Kernel, X: Matrix):
        self.n = self.width = X.shape[0]
        self.cache: dict[str, Any] = {}
        self._kernel, self._X = kernel, X
        self._negative = np.empty((self.n, 0))  # eigenvectors removed to make K semidefinite
        self._slot = np.full(self.n, -1)  # where row i stands in _store, if it is computed
        self._store = np.empty((0, self.n))
        self._filled = 0
        self._last = np.empty(0), np.empty(0)  # the latest product, and its result
        self._complete = False  # _store is K, in order
        if kernel.name == "rbf" or (kernel.name == "poly" and kernel.coef0 >= 0):
            self.diagonal = kernel.diagonal(X)  # these are semidefinite by construction
        else:
            require_matrices(self.n, 2)
            self._make_semidefinite(self.matrix)
            self.diagonal = self.matrix.diagonal()

    def coef_of(self, A: Array) -> Array:
        # Off the removed eigenvectors, the user's K and the certified K give the same scores.
        return A - self._negative @ (self._negative.T @ A) if self._negative.size else A

    def scores(self, coef: Array) -> Array:
        if np.array_equal(coef, (last := self._last)[0]):  # a dual point and its own model
            return last[1].copy()
        used = np.flatnonzero(coef.any(axis=1))
        self._compute(used)
        slots = used if self._complete else self._slot[used]
        stored = self._store if self._complete else self._store[: self._filled]
        if 3 * len(used) < len(stored):
            scores = (coef[used].T @ stored[slots]).T
        else:
            ordered = np.zeros((len(stored), coef.shape[1]))
            ordered[slots] = coef[used]
            scores = (ordered.T @ stored).T
        self._last = coef.copy(), scores
        return scores.copy()

    def squared_norm(self, coef: Array, scores: Array | None = None) -> tuple[float, float]:
        scores = self.scores(coef) if scores is None else scores
        # Large coefficients that cancel leave the rounding of K's entries behind.
        size = float(self.diagonal @ (coef**2).sum(axis=1))
        return float(np.vdot(coef, scores)), EPS * np.sqrt(self.n) * size

    def block(self, rows: Array) -> Array:
        if self._complete:
            return self._store[np.ix_(rows, rows)]
        return self._kernel(self._X[rows], self._X[rows])

    @property
    def matrix(self) -> Array:
        if self._complete:
            return self._store
        if self._kernel.name == "precomputed":
            self._store = np.array(dense(self._X))
            self._X = None
        elif self._kernel.name == "callable":
            self._store = self._kernel(self._X, self._X)
        else:
            self._slot[:], self._filled = -1, 0
            self._compute(np.arange(self.n))
        self._complete = True
        return self._store

    @property
    def factor(self) -> Array:
        return self._cholesky[0]

    def lift(self, W: Array) -> Array:
        F, pivots = self._cholesky
        A = np.zeros((self.n, W.shape[1]))
        A[pivots] = linalg.solve_triangular(F[pivots], W, lower=True, trans="T", check_finite=False)
        return self.coef_of(A)

    @cached_property
    def _cholesky(self) -> tuple[Array, Array]:
        """A pivoted Cholesky factor, cut at the numerical rank, and its pivot rows."""
        if not self.diagonal.any():
            raise ValueError("The kernel is zero on every row: check the features and the kernel.")
        L, pivots, rank, _ = linalg.lapack.dpstrf(self.matrix, lower=True)
        F = np.empty((self.n, rank))
        F[pivots - 1] = np.tril(L[:, :rank])
        return F, pivots[:rank] - 1

    def reserve(self) -> None:
        """Set aside room for K, or refuse. Its pages cost nothing until they are written."""
        if not len(self._store):
            require_matrices(self.n, 1)
            self._store = np.empty((self.n, self.n))

    def _compute(self, rows: Array) -> None:
        if self._complete or not (new := rows[self._slot[rows] < 0]).size:
            return
        self.reserve()
        evaluate = self._kernel.against(self._X)
        free = self._store[self._filled :]
        for part in blocks(len(new), self.n, 2**18):
            free[part] = evaluate(self._X[new[part]])
        self._slot[new] = self._filled + np.arange(len(new))
        self._filled += len(new)

    def _make_semidefinite(self, K: Array) -> None:
        """Replace K by the nearest semidefinite matrix, if only rounding sets them apart."""
        name = {"poly": "polynomial"}.get(self._kernel.name, self._kernel.name)
        asymmetry = max(np.abs(K[rows] - K[:, rows].T).max() for rows in blocks(self.n, self.n))
        if asymmetry > 1e-5 * max(K.max(), -K.min()):
            raise ValueError(
                f"The {name} kernel matrix is not symmetric: K and K.T differ by up to "
                f"{asymmetry:.3g}. Give k(x_i, x_j) with rows and columns in the same order."
            )
        K += K.T
        K /= 2
        trace = np.abs(K.diagonal()).sum()
        shifted = K.copy()
        shifted.flat[:: self.n + 1] += 4 * EPS * trace
        if linalg.lapack.dpotrf(shifted.T, overwrite_a=True)[1] == 0:
            return  # semidefinite as far as float64 can tell
        del shifted
        values, vectors = linalg.eigh(K, subset_by_value=(-np.inf, 0), driver="evr")
        if values.size and values[0] < -1e-6 * trace:  # beyond the rounding of float32
            cure = (
                "Use coef0 >= 0."
                if name == "polynomial"
                else "Use a valid kernel, centre the features before you take distances, "
                "or clip the negative eigenvalues yourself."
            )
            raise ValueError(
                f"The {name} kernel matrix is not positive semidefinite: it has an eigenvalue "
                f"of {values[0]:.3g}, so the problem is not convex. {cure}"
            )
        for rows in blocks(self.n, self.n):
            K[rows] -= (vectors[rows] * values) @ vectors.T
        self._negative = vectors


Gram = FeatureGram | KernelGram
