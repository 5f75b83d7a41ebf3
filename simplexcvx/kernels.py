"""Kernel functions, with every parameter resolved to a number."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from .basics import checks
from .basics.checks import Matrix, dense
from .basics.coding import Array

NAMES = ("linear", "rbf", "poly", "precomputed")
# From this γ‖x‖² on, RBF distances are taken by subtracting, which is slow and exact.
LARGE_EXPONENT = 1e3


def squared_norms(X: Matrix) -> Array:
    return X.multiply(X).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def blocks(n: int, width: int, size: int = 2**20) -> Iterator[slice]:
    """Slices of range(n), such that a block of `width` columns has about `size` entries."""
    step = max(1, size // max(width, 1))
    return (slice(start, min(start + step, n)) for start in range(0, n, step))


@dataclass(frozen=True, eq=False)
class Kernel:
    """k(x, x′), with scikit-learn's meanings of `gamma`, `degree` and `coef0`."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: Callable[[Matrix, Matrix], Any] | None = None

    def __call__(self, X: Matrix, Z: Matrix) -> Array:
        return self.against(Z)(X)

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of a problem's arguments that this kernel uses."""
        names = {"rbf": ("gamma",), "poly": ("gamma", "degree", "coef0")}.get(self.name, ())
        return {"kernel": self.name} | {name: getattr(self, name) for name in names}

    def against(self, Z: Matrix) -> Callable[[Matrix], Array]:
        """X ↦ k(X, Z), with the work that depends on Z alone done once."""
        if self.name == "rbf":
            return _rbf_against(Z, self.gamma)
        if self.name == "callable":
            return lambda X: self._call_function(X, Z)
        return lambda X: self._of_products(dense(X @ Z.T))

    def diagonal(self, X: Matrix) -> Array:
        """k(x, x) for each row."""
        if self.name == "rbf":
            return np.ones(X.shape[0])
        if self.name == "callable":
            parts = [self(X[rows], X[rows]).diagonal() for rows in blocks(X.shape[0], 1, 256)]
            return np.concatenate(parts)
        return self._of_products(squared_norms(X))

    def exponents(self, X: Matrix) -> Array:
        """For the RBF kernel among the rows of X: each row's largest term in an exponent."""
        return np.minimum(_moved(X, _origin(X), self.gamma)[1], LARGE_EXPONENT)

    def _of_products(self, products: Array) -> Array:
        with np.errstate(over="ignore"):
            if self.name == "poly":
                products = (self.gamma * products + self.coef0) ** self.degree
        if not np.isfinite(products).all():
            raise ValueError(f"The {self.name} kernel overflows: standardise the features.")
        return products

    def _call_function(self, X: Matrix, Z: Matrix) -> Array:
        assert self.function is not None
        # Copies, since the function is free to write to its arguments or keep its result.
        K = np.array(dense(self.function(X.copy(), Z.copy())), dtype=float)
        if K.shape != (X.shape[0], Z.shape[0]):
            raise ValueError(
                f"The callable kernel returned shape {K.shape} for matrices of {X.shape[0]} and "
                f"{Z.shape[0]} rows. It must return one value for each pair of rows, "
                "a square matrix on the training data."
            )
        if not np.isfinite(K).all():
            raise ValueError("The callable kernel returned NaN or infinity: keep it finite.")
        return K


def resolve(kernel: Any, gamma: Any, degree: Any, coef0: Any, X: Matrix, w: Array) -> Kernel:
    """Check the user's arguments, and turn gamma="scale" or "auto" into a number."""
    if callable(kernel):
        return Kernel("callable", function=kernel)
    checks.choice("kernel", kernel, NAMES)
    if kernel in ("linear", "precomputed"):
        return Kernel(kernel)
    if isinstance(gamma, str):
        checks.choice("gamma", gamma, ("scale", "auto"))
        variance = _variance(X, w) if gamma == "scale" else 1.0
        if not np.isfinite(variance):
            raise ValueError("The variance of the features overflows: scale them down.")
        gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
    gamma = checks.positive("gamma", gamma)
    if kernel == "rbf":
        return Kernel(kernel, gamma)
    if not isinstance(coef0, Real) or not np.isfinite(float(coef0)):
        raise ValueError(f"coef0 must be a finite number; got {coef0!r}.")
    return Kernel(kernel, gamma, checks.count("degree", degree), float(coef0))


def _variance(X: Matrix, w: Array) -> float:
    """The variance of all entries of X, with row i counted w_i times."""
    share = w / (w.sum() * X.shape[1])
    mean = (share @ X).sum()
    if not sparse.issparse(X):
        return float(share @ squared_norms(X - mean))
    stored = np.repeat(share, np.diff(X.indptr))
    zeros = share @ (X.shape[1] - np.diff(X.indptr))
    return float(stored @ (X.data - mean) ** 2 + zeros * mean**2)


def _origin(Z: Matrix) -> Array:
    # ‖x‖² − 2⟨x,z⟩ + ‖z‖² cancels far from the origin, so move the origin into the data.
    origin = np.asarray(Z.mean(axis=0)).ravel()
    if sparse.issparse(Z):
        origin *= (Z != 0).mean(axis=0) > 0.5  # a column of mostly zeros surrounds it already
    return origin


def _moved(X: Matrix, origin: Array, gamma: float) -> tuple[Matrix, Array]:
    if sparse.issparse(X):
        X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None])
    else:
        X = X - origin
    return X, gamma * (squared_norms(X) if X.dtype == float else (X * X).sum(axis=1))


def _squared_distances(X: Array, Z: Array) -> Array:
    if X.dtype == float:
        return cdist(X, Z, "sqeuclidean")
    return np.array([((Z - x) ** 2).sum(axis=1) for x in X])  # cdist would round to float64


def _rbf_against(Z: Matrix, gamma: float) -> Callable[[Matrix], Array]:
    origin = _origin(Z)
    Z_moved, z_norms = _moved(Z, origin, gamma)

    def rows(X: Matrix) -> Array:
        X_moved, x_norms = _moved(X, origin, gamma)
        exponent = dense((2 * gamma * X_moved) @ Z_moved.T)
        exponent -= x_norms[:, None]
        exponent -= z_norms
        # Rows that are still far out lose digits against their neighbours: subtract those exactly.
        far = np.flatnonzero(x_norms > LARGE_EXPONENT)
        if far.size and not sparse.issparse(Z):
            exponent[far] = -gamma * _squared_distances(dense(X[far]), Z)
        else:
            for i in far:
                near = np.flatnonzero(exponent[i] > -50 - 1e-12 * x_norms[i])
                exponent[i, near] = -gamma * _squared_distances(dense(X[[i]]), dense(Z[near]))
        return np.exp(exponent, out=exponent)

    return rows
