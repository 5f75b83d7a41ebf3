"""Points that join the basis of f, so that a variant can constrain f there.

Their kernel functions are split into a part in the span of the training rows, which f has already,
and an orthogonal rest. The rest is new to f, and changes no training score.
"""

from functools import cached_property
from hashlib import sha256
from typing import cast

import numpy as np
from scipy import linalg

from ..basics.checks import Matrix, dense, stacked
from ..basics.coding import Array
from ..data.data import Data
from ..data.gram import KernelGram, expansion_on_pivots

IN_SPAN = 1e-12  # of k(x, x): a rest below this is rounding


class Basis:
    """Orthonormal coordinates for f: those of the kernel's factor, then those of the rest."""

    def __init__(self, data: Data):
        self._data, self._points = data, data.X_extra
        self._pivots, self._root = np.empty(0, dtype=int), np.empty((0, 0))
        if self._points is None:
            return
        self._shared = self._old_coordinates(self._points)
        K = data.kernel(self._points, self._points)
        lengths = np.sqrt(np.maximum(K.diagonal(), 1e-300))  # each point is judged by its own
        rest = (K - self._shared @ self._shared.T) / np.outer(lengths, lengths)
        if rest.diagonal().max() > IN_SPAN:
            L, pivots, rank, _ = linalg.lapack.dpstrf(rest, tol=IN_SPAN, lower=True)
            self._pivots = pivots[:rank] - 1
            self._root = lengths[self._pivots, None] * np.tril(L[:rank, :rank])

    @property
    def added(self) -> int:
        """The number of coordinates that the points bring."""
        return len(self._pivots)

    def coordinates(self, X: Matrix) -> Array:
        """Of k(·, x), for each row of X."""
        old = self._old_coordinates(X)
        if not self.added:
            return old
        rest = self._data.kernel(X, self._points[self._pivots]) - old @ self._shared[self._pivots].T
        return np.hstack([old, linalg.solve_triangular(self._root, rest.T, lower=True).T])

    def lift(self, W: Array) -> Array:
        """The coefficients of the model with these coordinates: training rows, then the points."""
        gram, rank = self._data.gram, len(W) - self.added
        if self._points is None:
            return gram.lift(W)
        extra = np.zeros((self._points.shape[0], W.shape[1]))
        if self.added:
            extra[self._pivots] = linalg.solve_triangular(
                self._root, W[rank:], lower=True, trans="T"
            )
        return np.vstack([gram.lift(W[:rank] - self._shared.T @ extra), extra])

    @cached_property
    def of_points(self) -> Array:
        """The coordinates of the training rows, and then of the extra points."""
        rows = np.pad(self._data.gram.factor, [(0, 0), (0, self.added)])
        rows = rows if self._points is None else np.r_[rows, self.coordinates(self._points)]
        return rows[self._originals]

    @cached_property
    def redundant(self) -> Array:
        """The indices of the points whose kernel functions are combinations of the others'."""
        return np.setdiff1d(range(len(self.of_points)), self._spanning)

    def expansion(self, W: Array) -> Array:
        """Like `lift`, but without projecting out the kernel matrix's negative eigenvectors.

        Every choice of coefficients is therefore an expansion plus a vector of `null_space`.
        """
        return expansion_on_pivots(self.of_points, self._spanning, W)

    @cached_property
    def null_space(self) -> Array:
        """Coefficients that give f = 0: each redundant point, less its expansion in the others."""
        units, originals = np.eye(len(self.of_points)), self._originals[self.redundant]
        expansions = self.expansion(self.of_points[self.redundant].T)
        # A duplicate gets its exact expansion, since a solver would exploit any rounding error.
        is_copy = originals != self.redundant
        return units[:, self.redundant] - np.where(is_copy, units[:, originals], expansions)

    @cached_property
    def _originals(self) -> Array:
        """For each point, the spanning point that it is a copy of, or else itself."""
        points = self._data.gram.matrix if self._data.X is None else self._data.X
        points = points if self._points is None else stacked(points, self._points)
        keys = [sha256(dense(row).tobytes()).digest() for row in points]
        spanning = {keys[i]: i for i in self._spanning}
        originals = np.array([spanning.get(key, i) for i, key in enumerate(keys)])
        originals[self._spanning] = self._spanning  # a kernel with a ridge tells equal rows apart
        return originals

    @property
    def _spanning(self) -> Array:
        """The pivot points, in the order that makes their coordinates a triangular matrix."""
        gram = cast(KernelGram, self._data.gram)
        return np.r_[gram.pivots, gram.n + self._pivots]

    def _old_coordinates(self, X: Matrix) -> Array:
        return self._data.features(X) @ self._old_lift

    @cached_property
    def _old_lift(self) -> Array:
        return self._data.gram.lift(np.eye(self._data.gram.factor.shape[1]))
