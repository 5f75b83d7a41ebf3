"""ADMM's linear step under a sparse penalty: the projection onto  S = X W + b,  with centred rows.

A point stacks S on W, and each of its rows is multiplied by its entry of `lengths`. A training
row's length is the root of its weight. A feature's goes by its norm, so its units do not matter.
The step inverts the smaller of the working set's two Gram matrices, once for all ρ.
"""

import numpy as np

from ...basics import memory
from ...basics.checks import dense
from ...basics.coding import Array, centre
from ...data.data import Data

FEATURE_WEIGHT = 0.5  # times a feature's sum of squares; set by trial, with benchmarks/sparse.py


class LinearStep:
    def __init__(self, data: Data, features: Array):
        n, k, w = data.n, len(features), data.weights / data.weights.mean()
        what = f"a working set of {k:,} features on {n:,} rows"
        memory.require(3.0 * n * k + 2.0 * min(n, k) ** 2, what, "Lower C, or use fewer rows.")
        X, roots = dense(data.X[:, features]), np.sqrt(w)[:, None]
        self._means = data.fit_intercept * np.average(X, axis=0, weights=w)
        X = roots * (X - self._means)
        sizes = np.sqrt(FEATURE_WEIGHT * np.einsum("ij,ij->j", X, X))
        sizes[sizes == 0] = 1
        self._X, self.lengths = X / sizes, np.vstack([roots, sizes[:, None]])
        self._constant = data.fit_intercept * roots[:, 0] / np.sqrt(n)  # a unit vector, or 0
        gram = self._X.T @ self._X if k <= n else self._X @ self._X.T
        self._inverse = np.linalg.inv(gram + np.eye(len(gram)))

    def __call__(self, V: Array) -> Array:
        X, V = self._X, centre(V)
        S, W = V[: len(X)], V[len(X) :]
        if X.shape[1] <= len(X):
            W = self._inverse @ (W + X.T @ S)
        else:
            W = W + X.T @ (self._inverse @ (S - X @ W))
        return np.vstack([X @ W + np.outer(self._constant, self._constant @ S), W])

    def intercept(self, L: Array, W: Array) -> Array:
        """That of the projected point L, for the model W on the features as they were given."""
        n = len(self._X)
        return self._constant @ L[:n] / np.sqrt(n) - self._means @ W
