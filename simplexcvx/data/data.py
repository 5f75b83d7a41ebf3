"""Checked training data."""

from copy import copy
from functools import cached_property
from math import comb
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from .. import kernels
from ..basics import checks, fingerprint, memory
from ..basics.checks import Matrix, dense, stacked
from ..basics.coding import Array, simplex_code
from ..solution import Inputs
from . import row_data as by_row
from .equal_rows import first_equal
from .gram import FeatureGram, Gram, KernelGram


class AllLabels(NamedTuple):
    """The labels that y may hold. The rows of one problem may lack some of them."""

    values: Array
    ordered: bool  # whether the order of `values` has a meaning

    @classmethod
    def of_categories(cls, y: Any) -> "AllLabels | None":
        """If y is a pandas categorical, or a table of one."""
        dtype: Any = (
            y.dtypes.iloc[0] if hasattr(y, "iloc") and y.ndim == 2 else getattr(y, "dtype", None)
        )
        if not hasattr(dtype, "categories"):
            return None
        return cls(np.array(dtype.categories.tolist()), bool(dtype.ordered))


class Data:
    """The rows of positive weight, their classes and their kernel. It owns copies of all."""

    def __init__(
        self,
        X: Any,
        y: Any,
        kernel: Any,
        gamma: Any,
        degree: Any,
        coef0: Any,
        fit_intercept: Any,
        sample_weight: Any,
        row_data: Any = None,
        loss: Any = None,
    ):
        """`loss` is the function that must name the arrays of `row_data`."""
        self.fit_intercept = checks.flag("fit_intercept", fit_intercept)
        names = checks.column_names(X)
        X = checks.matrix(X)
        self.n_given, p = X.shape
        categories = AllLabels.of_categories(y)
        y = checks.labels(y, self.n_given)
        w = checks.weights(sample_weight, self.n_given)

        self.rows, self.absent = np.flatnonzero(w), np.flatnonzero(w == 0)
        self.weights, self.all_labels = w[self.rows], categories or AllLabels(np.unique(y), False)
        self.row_data = by_row.at(by_row.checked(row_data, self.n_given, [loss]), self.rows)
        self.classes, self.y = np.unique(y[self.rows], return_inverse=True)
        self.n, self.T = len(self.rows), len(self.classes)
        if self.T < 2:
            raise ValueError(
                f"y has only one class ({self.classes[0]}) among the rows of positive weight: "
                "give rows of at least 2 classes."
            )
        memory.require(
            30.0 * self.n * self.T,
            f"scores for {self.n:,} rows and {self.T:,} classes",
            "Check that y holds class labels, not identifiers or measurements.",
        )
        self.own = self.y[:, None] == np.arange(self.T)
        self.codes = simplex_code(self.T)
        self.m = 1 / (self.T - 1)
        self.scale = self.T * self.m  # the Gram matrix of the codes is this times a projector

        self.X_absent, self.X = X[self.absent], X[self.rows]
        self.X_extra: Matrix = None
        self.kernel = kernels.resolve(kernel, gamma, degree, coef0, self.X, self.weights)
        self.linear = self.kernel.name == "linear"
        precomputed = self.kernel.name == "precomputed"
        if precomputed and p != self.n_given:
            raise ValueError(
                f"A precomputed kernel must be square, and X has shape {X.shape}. "
                "Pass the matrix of k(x_i, x_j), or name a kernel to apply to these features."
            )
        self.inputs = Inputs(p, None if precomputed else names)
        if precomputed:
            K, self.X = self.X, None
            self.gram: Gram = KernelGram(self.kernel, K[:, self.rows] if self.absent.size else K)
        else:
            self.gram = self.gram_of(self.X)
        #: The points whose kernel functions span f: the training rows, and any extra points.
        self.X_basis, self.basis_gram = self.X, self.gram

    def gram_of(self, X: Matrix) -> Gram:
        return FeatureGram(X) if self.linear else KernelGram(self.kernel, X)

    def like_X(self, X: Any) -> Matrix:
        """A checked copy of other points, which is sparse if the training rows are."""
        X = self.inputs.check(X)
        return sparse.csr_array(X, copy=True) if sparse.issparse(self.X) else dense(X).copy()

    def with_extra(self, X: Any) -> "Data":
        """With more rows of weight 0 at the end, which a program may put in the basis of f."""
        if self.X is None:
            raise ValueError(
                "A precomputed kernel has no values for extra points. Pass features and a kernel."
            )
        X = self.like_X(X)
        if self.linear:
            return self
        other = copy(self)
        other.X_basis = stacked(self.X, X)
        other.basis_gram = self.gram_of(other.X_basis)
        other.X_extra, other.X_absent = X, stacked(self.X_absent, X)
        other.n_given = self.n_given + X.shape[0]
        other.absent = np.r_[self.absent, self.n_given : other.n_given]
        return other

    def with_features(self, features: Array) -> "Data":
        """Under the linear kernel: with these columns of X alone."""
        other = copy(self)
        for name in vars(self).keys() & vars(Data).keys():  # the cached properties
            delattr(other, name)
        other.X = other.X_basis = self.X[:, features]
        other.gram = other.basis_gram = FeatureGram(other.X)
        return other

    def features(self, X: Matrix) -> Matrix:
        """What multiplies a model's `coef` to give its scores at the rows of X."""
        if self.linear:
            return X
        return dense(X[:, self.rows]) if self.X is None else self.kernel(X, self.X)

    def spread(self, values: Array, absent: float = 0.0) -> Array:
        """Per-row values, with `absent` put back for the rows of weight 0."""
        full = np.full((self.n_given, *values.shape[1:]), absent)
        full[self.rows] = values
        return full

    def pooled(self, values: Array) -> Array:
        """Dual variables, shared out by weight among equal rows of one class.

        Only their sum is determined, and each solver splits it in its own way.
        """
        group = self._equals
        sums = np.column_stack([np.bincount(group, column) for column in values.T])
        return sums[group] * (self.weights / np.bincount(group, self.weights)[group])[:, None]

    @cached_property
    def _equals(self) -> Array:
        """A number for each row, which the equal rows of its class share."""
        equals = first_equal(self.gram.matrix if self.X is None else self.X)
        return np.unique(equals * self.T + self.y, return_inverse=True)[1]

    @cached_property
    def fingerprint(self) -> tuple[float, ...]:
        given = self.gram.matrix if self.kernel.name in ("precomputed", "callable") else self.X
        columns = 0.0 if self.X is None else fingerprint.by_column(self.X)
        return tuple(map(fingerprint.of_array, (given, columns, self.y, self.weights)))

    @cached_property
    def largest_features(self) -> Array:
        """The largest absolute value in each column of X."""
        return np.ravel(dense(abs(self.X).max(axis=0)))

    @cached_property
    def contrast(self) -> float:
        """Mean squared distance from the centroid over mean k(x, x), on a sample of rows."""
        K = self._sample_kernel(128)
        size = K.diagonal().mean()
        return float(1 - K.mean() / size) if size > 0 else 0.0

    @cached_property
    def is_standardised(self) -> bool:
        """Whether standardising would change little. A precomputed kernel has no features."""
        if self.X is None:
            return True
        means = np.asarray(self.X.mean(axis=0)).ravel()
        with np.errstate(over="ignore", invalid="ignore"):
            variances = np.asarray((self.X * self.X).mean(axis=0)).ravel() - means**2
            varying = variances[variances > 1e-12 * means**2]
        typical = np.median(varying) if varying.size else 0
        return bool(np.abs(means).max() <= 1 and variances.max() <= 4 and typical >= 1 / 4)

    @cached_property
    def low_rank(self) -> bool:
        """Whether a sample of rows has a singular kernel, as under RBF on one or two features."""
        # By trial: below four fifths of full rank, the interior method beats ADMM.
        return self.n > 300 and 0 < lapack.dpstrf(self._sample_kernel(300))[2] < 240

    @property
    def most_rank(self) -> int:
        """Of the kernel matrix. A polynomial kernel has one feature per monomial."""
        if self.kernel.name != "poly":
            return min(self.n, self.gram.width)
        variables = self.inputs.n_features + (self.kernel.coef0 != 0)
        return min(self.n, comb(variables + self.kernel.degree - 1, self.kernel.degree))

    def _sample_kernel(self, size: int) -> Array:
        return self.gram.block(np.linspace(0, self.n - 1, min(self.n, size)).astype(int))
