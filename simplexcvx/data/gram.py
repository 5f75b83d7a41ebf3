"""The kernel on the training rows: its products, blocks and factor.

A model is a matrix `coef` with one column per class. It has a row per feature under the linear
kernel (`FeatureGram`) and a row per training row under any other (`KernelGram`).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from ..basics import memory, rounding
from ..basics.checks import Matrix, dense
from ..basics.coding import Array, centre_fully
from ..kernels import Kernel, blocks
from .semidefinite import is_single_precision, make_semidefinite

NYSTROEM = (
    "Map the rows with sklearn.kernel_approximation.Nystroem and use kernel='linear', "
    "which needs no kernel matrix; or train on fewer rows."
)
Factored = tuple[Matrix, Callable[[Array], Array]]


def require_matrices(n: int, copies: float) -> None:
    what = f"the {n:,} x {n:,} kernel matrix" + (" with its work space" if copies > 1 else "")
    memory.require(copies * n * n, what, NYSTROEM)


class Evaluation(NamedTuple):
    scores: Array
    error: Array  # per row, the most by which a score is off
    squared_norm: float  # Σ_y ‖model y‖²
    norm_error: float


def _largest(coef: Array) -> Array:
    """Per row. Centring spreads the rounding of one class over all, so they share this size."""
    return np.abs(coef).max(axis=1)


class FeatureGram:
    """K = X Xᵀ, kept as X."""

    def __init__(self, X: Matrix):
        self.X = X
        self.n, self.width = X.shape
        self.diagonal = Kernel("linear").diagonal(X)

    def coef_of(self, A: Array) -> Array:
        """The model Σ_i k(·, x_i) A_i."""
        return self.X.T @ A

    def scores(self, coef: Array) -> Array:
        return self.X @ coef

    def right_multiply(self, V: Array) -> Array:
        """V K"""
        return (V @ self.X) @ self.X.T

    def evaluate(self, coef: Array, dtype: Any = float) -> Evaluation:
        """A centred model's scores and norm, computed in `dtype`, with bounds on their errors."""
        scores, share = rounding.product(coef.astype(dtype), self.X.T)
        share += rounding.coefficients(coef, dtype)
        error = share * (self._magnitudes @ _largest(coef))
        return Evaluation(scores.T.astype(float), error, float(np.sum(coef**2)), 0.0)

    def evaluate_sum(self, A: Array, dtype: Any = float) -> Evaluation:
        """The same for the model Σ_i k(·, x_i) A_i, which is itself a rounded sum."""
        coef, share = rounding.product(A.astype(dtype), self.X)
        coef = centre_fully(coef.T).astype(float)
        share += rounding.centring(A.shape[1])
        off = share * (self._magnitudes.T @ _largest(A))
        norm_error = float(np.sum((2 * np.abs(coef) + off[:, None]) * off[:, None]))
        scores, error, norm, _ = self.evaluate(coef)
        return Evaluation(scores, error + self._magnitudes @ off, norm, norm_error)

    @cached_property
    def _magnitudes(self) -> Matrix:
        return abs(self.X) if self.X.min() < 0 else self.X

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

    @cached_property
    def _cholesky(self) -> "Cholesky":
        return Cholesky(self.matrix, by_row=True)

    def narrow(self) -> Factored:
        """A `factor` with no more columns than rows, and its `lift`."""
        if self.width <= self.n and not sparse.issparse(self.X):
            # On the principal axes, large features do not drown what tells collinear ones apart.
            axes = np.linalg.eigh(self.X.T @ self.X)[1]
            return self.X @ axes, lambda W: axes @ W
        if self.width <= self.n or not self.diagonal.any():
            return self.factor, self.lift
        return self._cholesky.factor, lambda W: self.coef_of(self._cholesky.expansion(W))


class Cholesky:
    """A pivoted Cholesky factor of K, cut at the numerical rank."""

    def __init__(self, K: Array, by_row: bool):
        """`by_row`: whether an entry's error goes by its own rows' lengths, not by the longest."""
        if not K.diagonal().any():
            raise ValueError("The kernel is zero on every row: check the features and the kernel.")
        # Then a short row is cut at its own rounding. A power of 2 adds no rounding.
        lengths = 2.0 ** (np.frexp(K.diagonal())[1] // 2) if by_row else np.ones(len(K))
        scaled = K / lengths[:, None]
        scaled /= lengths
        L, pivots, rank, _ = linalg.lapack.dpstrf(scaled.T, lower=True, overwrite_a=True)
        self.factor, self.pivots = np.empty((len(K), rank)), pivots[:rank] - 1
        self.factor[pivots - 1] = np.tril(L[:, :rank])
        self.factor *= lengths[:, None]

    def expansion(self, W: Array) -> Array:
        """A, such that K A = F W."""
        return expansion_on_pivots(self.factor, self.pivots, W)


def expansion_on_pivots(F: Array, pivots: Array, W: Array) -> Array:
    """A, such that Fᵀ A = W and only the pivot rows are nonzero. F[pivots] is lower triangular."""
    A = np.zeros((len(F), W.shape[1]))
    A[pivots] = linalg.solve_triangular(F[pivots], W, lower=True, trans="T", check_finite=False)
    return A


class KernelGram:
    """K itself. Rows are computed when first needed, so a sparse model never pays for all."""

    def __init__(self, kernel: Kernel, X: Matrix):
        self.n = self.width = X.shape[0]
        self._kernel, self._X = kernel, X
        self._negative = np.empty((self.n, 0))  # eigenvectors removed to make K semidefinite
        self._slot = np.full(self.n, -1)  # where row i stands in _store, if it is computed
        self._store = np.empty((0, self.n))
        self._filled = 0
        self._latest: list[tuple[Array, Any, Evaluation]] = []  # the last two models evaluated
        self._complete = False  # _store is K, in order
        #: By row, how far a given K may be from the kernel that it was rounded from.
        self.noise = np.zeros(self.n)
        self._by_formula = kernel.name == "rbf" or (kernel.name == "poly" and kernel.coef0 >= 0)
        if self._by_formula:
            self.diagonal = kernel.diagonal(X)  # these are semidefinite by construction
        else:
            require_matrices(self.n, 2)
            single = is_single_precision(self.matrix)
            self._negative, lowest = make_semidefinite(self.matrix, kernel.name)
            self.diagonal = self.matrix.diagonal()
            self.noise = np.maximum(single * rounding.single_precision(self.diagonal), lowest)

    def coef_of(self, A: Array) -> Array:
        # Off the removed eigenvectors, the user's K and the certified K give the same scores.
        return A - self._negative @ (self._negative.T @ A) if self._negative.size else A

    def scores(self, coef: Array) -> Array:
        if known := self._known(coef, float):  # a solver goes on from a check
            return known.scores.copy()
        A, rows = self._terms(coef)
        return (A.T @ rows).T

    def right_multiply(self, V: Array) -> Array:
        return V @ self.matrix

    def evaluate(self, coef: Array, dtype: Any = float) -> Evaluation:
        evaluation = self._known(coef, dtype) or self._evaluate(coef, dtype)
        others = [entry for entry in self._latest if entry[2] is not evaluation]
        self._latest = [*others[-1:], (coef.copy(), dtype, evaluation)]
        return evaluation

    def _known(self, coef: Array, dtype: Any) -> Evaluation | None:
        """A dual point and its own model share a product, and `certify` repeats our point."""
        for model, precision, evaluation in self._latest:
            if precision is dtype and np.array_equal(coef, model):
                return evaluation
        return None

    def _evaluate(self, coef: Array, dtype: Any) -> Evaluation:
        entries, lengths = self._entry_errors if dtype is float else self._errors_in(dtype)
        sizes, roots = _largest(coef), np.sqrt(entries)
        product, share = self._product(np.column_stack([coef, sizes, roots * sizes]), dtype)
        share += rounding.coefficients(coef, dtype)
        scores = product[:, :-2]
        if lengths is None:  # K is positive, so the product has added up the sizes too
            error = share * product[:, -2] + roots * product[:, -1]
        else:  # |K_ij| ≤ length_i·length_j
            error = (share + entries) * lengths * (lengths @ sizes)
        terms = coef * scores
        norm_error = error @ np.abs(coef).sum(axis=1) + rounding.SUM * np.abs(terms).sum()
        return Evaluation(scores, error, terms.ravel().sum(), norm_error)

    def evaluate_sum(self, A: Array, dtype: Any = float) -> Evaluation:
        return self.evaluate(centre_fully(self.coef_of(A)), dtype)

    def _terms(self, A: Array) -> tuple[Array, Array]:
        """Rows of A and of K, in the same order, that hold every term of K A."""
        used = np.flatnonzero(A.any(axis=1))
        self._compute(used)
        slots = used if self._complete else self._slot[used]
        stored = self._store if self._complete else self._store[: self._filled]
        if 3 * len(used) < len(stored):
            return A[used], stored[slots]
        ordered = np.zeros((len(stored), A.shape[1]))
        ordered[slots] = A[used]
        return ordered, stored

    def _product(self, A: Array, dtype: Any) -> tuple[Array, float]:
        """K A, and the error of its sums. Beyond float64, K's entries are computed anew."""
        used = np.flatnonzero(A.any(axis=1))
        if dtype is float or not self._by_formula or not used.size:
            A, rows = self._terms(A)
            product, share = rounding.product(A.astype(dtype), rows)
            return product.T.astype(float), share
        X, product = self._X.astype(dtype), np.empty(A.shape)
        rows_against = self._kernel.against(X)
        for part in blocks(self.n, self.n, 2**17):
            block, share = rounding.product(A[used].astype(dtype), rows_against(X[part]).T[used])
            product[part] = block.T
        return product, share

    @cached_property
    def _entry_errors(self) -> tuple[Any, Array | None]:
        return self._errors_in(float)

    def _errors_in(self, dtype: Any) -> tuple[Any, Array | None]:
        """e and the rows' lengths: K_ij is off by e·length_i·length_j, or sqrt(e_i·e_j)·K_ij."""
        kernel = self._kernel
        if kernel.name == "rbf":
            exponents = kernel.exponents(self._X.astype(dtype, copy=False)).astype(float)
            return rounding.rbf_entries(exponents, self._X.shape[1], dtype), None
        entries, diagonal = rounding.GIVEN_ENTRY, np.abs(self.diagonal)
        if kernel.name == "poly":
            dtype = dtype if self._by_formula else float
            entries = rounding.polynomial_entry(kernel.degree, self._X.shape[1], dtype)
            diagonal = replace(kernel, coef0=abs(kernel.coef0)).diagonal(self._X)
        if self._negative.size:  # eigenvectors spread the largest row's rounding over all
            diagonal = np.full(self.n, diagonal.max())
        return entries, np.sqrt(diagonal)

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
        return self._cholesky.factor

    def lift(self, W: Array) -> Array:
        return self.coef_of(self._cholesky.expansion(W))

    @property
    def pivots(self) -> Array:
        """The rows that `lift` expands over. They span the others."""
        return self._cholesky.pivots

    @cached_property
    def _cholesky(self) -> Cholesky:
        return Cholesky(self.matrix, by_row=self._by_formula)

    def narrow(self) -> Factored:
        return self.factor, self.lift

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


Gram = FeatureGram | KernelGram
