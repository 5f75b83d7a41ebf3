"""The basis of f under a kernel: the kernel functions of the training rows and the extra points.

With K = F Fᵀ, the rows of F are their coordinates in an orthonormal basis. F ends at the numerical
rank of K, and the certificate charges for what that leaves out.
"""

from functools import cached_property
from typing import cast

import numpy as np
from scipy import linalg

from ..basics.checks import Matrix, stacked
from ..basics.coding import Array
from ..data.data import Data
from ..data.equal_rows import first_equal
from ..data.gram import KernelGram, expansion_on_pivots


class Basis:
    def __init__(self, data: Data):
        self._data, self._points = data, data.X_basis
        self._gram = cast(KernelGram, data.basis_gram)

    def places(self, X: Matrix) -> Array:
        """For each row of X, the index of an equal point of the basis, or else −1."""
        n = self._gram.n
        first = first_equal(stacked(self._points, X))[n:]
        return np.where(first < n, first, -1)

    def coordinates(self, X: Matrix, places: Array) -> Array:
        """Of k(·, x), for each row of X."""
        coordinates, new = self._gram.factor[places], np.flatnonzero(places < 0)
        if new.size:
            values = self._gram.coef_of(self._data.kernel(self._points, X[new]))
            coordinates[new] = _interpolated(self._gram, values).T
        return coordinates

    def on_training_rows(self, W: Array) -> Array:
        """The coefficients of the model with these coordinates, projected onto the training rows.

        The projection has the same training scores.
        """
        gram = cast(KernelGram, self._data.gram)
        return gram.lift(W if gram is self._gram else _interpolated(gram, self._gram.factor @ W))

    @cached_property
    def of_points(self) -> Array:
        """The coordinates of the training rows, and then of the extra points."""
        return self._gram.factor[self._originals]

    @cached_property
    def redundant(self) -> Array:
        """The indices of the points whose kernel functions are combinations of the others'."""
        return np.setdiff1d(range(self._gram.n), self._gram.pivots)

    def expansion(self, W: Array) -> Array:
        """Coefficients that give the model with these coordinates, on the pivot points alone.

        Every choice of coefficients is an expansion plus a vector of `null_space`.
        """
        return expansion_on_pivots(self._gram.factor, self._gram.pivots, W)

    @cached_property
    def null_space(self) -> Array:
        """Coefficients that give f = 0: each redundant point, less its expansion in the others."""
        units, originals = np.eye(self._gram.n), self._originals[self.redundant]
        expansions = self.expansion(self.of_points[self.redundant].T)
        # A duplicate gets its exact expansion, since a solver would exploit any rounding error.
        is_copy = originals != self.redundant
        return units[:, self.redundant] - np.where(is_copy, units[:, originals], expansions)

    @cached_property
    def _originals(self) -> Array:
        """For each point, the pivot point that it is a copy of, or else itself."""
        keys = first_equal(self._gram.matrix if self._points is None else self._points)
        pivots = self._gram.pivots
        pivot_of = {keys[i]: i for i in pivots}
        originals = np.array([pivot_of.get(key, i) for i, key in enumerate(keys)])
        originals[pivots] = pivots  # a kernel with a ridge tells equal rows apart
        return originals


def _interpolated(gram: KernelGram, values: Array) -> Array:
    """The coordinates of the functions that have these values at the pivot points."""
    return linalg.solve_triangular(gram.factor[gram.pivots], values[gram.pivots], lower=True)
