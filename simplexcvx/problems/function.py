"""The unknown f in CVXPY, as the primal and the dual programs see it.

With K = F Fᵀ, f is a matrix W with f(x_i) = (F W)_i and ‖f‖ = ‖W‖. The product with F stands
apart from the product with the codes, so F enters a program T−1 times and not T(T−1) times.
"""

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from .. import checks
from ..coding import Array
from ..data import Data
from ..gram import KernelGram
from ..solvers.table import require_program_size


def _factor(data: Data) -> Any:
    require_program_size(data)
    return sparse.csr_array(data.gram.factor)


class PrimalFunction:
    """f and its intercept as variables. `stretch` scales the scores against ‖f‖."""

    def __init__(self, data: Data, stretch: float = 1.0):
        F = _factor(data)
        self._data, self._to_classes = data, stretch * data.codes.T
        self.W = cp.Variable((F.shape[1], data.T - 1), name="W")
        values = cp.Variable((data.n, data.T - 1), name="f")
        b = (1, data.T - 1)
        self._b = cp.Variable(b, name="b") if data.fit_intercept else cp.Constant(np.zeros(b))
        self.constraints = {"representer": values == F @ self.W}
        self.embedding = values + np.ones((data.n, 1)) @ self._b
        self.scores = self.embedding @ self._to_classes
        self.own_scores = self.scores[data.own]
        self.squared_norm = cp.sum_squares(self.W)
        self.intercept = (self._b @ self._to_classes)[0]

    @property
    def coef(self) -> cp.Expression:
        return self._through(None).T

    def scores_at(self, X: Any) -> cp.Expression:
        data = self._data
        scores = self._through(data.features(data.inputs.check(X)))
        return scores + np.ones((scores.shape[0], 1)) @ (self._b @ self._to_classes)

    def model(self) -> tuple[Array, Array]:
        """The solved coefficients and intercept."""
        return self._data.gram.lift(self.W.value @ self._to_classes), self.intercept.value

    def _through(self, features: checks.Matrix | None) -> cp.Expression:
        """features @ (the model per class), as one constant matrix times W."""
        gram = self._data.gram
        if isinstance(gram, KernelGram):
            lift = gram.lift(np.eye(self.W.shape[0]))
            features = lift if features is None else features @ lift
        return (self.W if features is None else features @ self.W) @ self._to_classes


class DualFunction:
    """f = Σ_i k(·, x_i) a_i, for an expression with rows a_i."""

    def __init__(self, data: Data, rows: cp.Expression, *, intercept: bool):
        self._data = data
        self.A = cp.Variable((data.n, data.T - 1), name="a")
        self.constraints = {"representer": rows == self.A}
        self.squared_norm = cp.sum_squares(_factor(data).T @ self.A)
        if intercept:  # its multiplier is b
            self.constraints["intercept"] = cp.sum(self.A, axis=0) == 0

    def intercept(self) -> Array:
        if "intercept" not in self.constraints:
            return np.zeros(self._data.T)
        return self._data.codes @ np.ravel(self.constraints["intercept"].dual_value)
