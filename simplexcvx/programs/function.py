"""The unknown f in CVXPY, as the primal and the dual programs see it.

f is kept per class, as the T functions ⟨c_y, f⟩, which sum to 0; then ‖f‖² is (T−1)/T times the
sum of their squared norms. With K = F Fᵀ, each class brings one copy of F, and the classes are
tied only by that sum, so a solver can factor T small systems in place of one of size nT.
"""

from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import fft, sparse

from ..basics.coding import Array, centre, centre_fully
from ..basics.rounding import EPS
from ..data.data import Data
from ..solvers import reference
from .basis import IN_SPAN, Basis

OUTSIDE = 2 * IN_SPAN  # of k(x, x): if the span lacks more of a point, that is not rounding


def _factor(data: Data) -> Any:
    reference.require_size(data)
    return sparse.csr_array(data.gram.factor)


def _mixing(data: Data) -> Any:
    """An orthogonal matrix that changes no solution, only the order in which a solver eliminates.

    Solvers eliminate the sparsest equations first. Left plain, the ties between the classes would
    go first and fill everything in. Mixed, they go last, and each class is factored by itself.
    """
    rank = data.gram.factor.shape[1]
    if data.linear or data.T < 4:  # little to fill in
        return sparse.eye_array(rank, format="csr")
    # More groups are cheaper to store and mix less. Their number was set by trial.
    groups = np.array_split(np.arange(rank), data.T // 2)
    blocks = [fft.dct(np.eye(len(group)), norm="ortho") for group in groups if len(group)]
    return sparse.block_diag([*map(sparse.coo_array, blocks)], format="csr")


class PrimalFunction:
    """f and its intercept as variables. `scale` is T/(T−1), or 1 for Scatter's norm."""

    def __init__(self, data: Data, scale: float):
        F, self._data, self._basis = _factor(data), data, Basis(data)
        self._W = W = cp.Variable((F.shape[1], data.T), name="W")
        self.scores = cp.Variable((data.n, data.T), name="scores")
        self.constraints = {"centred": _mixing(data) @ cp.sum(W, axis=1) == 0}
        if self._basis.added:
            rest = cp.Variable((self._basis.added, data.T - 1), name="extra")
            self._W = cp.vstack([W, rest @ data.codes.T])
        self.squared_norm = cp.sum_squares(self._W) / scale
        self.intercept = cp.Constant(np.zeros(data.T))
        if data.fit_intercept:
            self.intercept = data.codes @ cp.Variable(data.T - 1, name="b")
        self.constraints["representer"] = self.scores == self._with_intercept(F @ W)

    @cached_property
    def coef(self) -> cp.Expression:
        if self._data.linear:
            return self._W.T
        coef = self._basis.expansion(np.eye(self._W.shape[0])) @ self._W
        if self._spare is not None:
            coef = coef + self._basis.null_space @ (self._spare @ self._data.codes.T)
        return coef.T

    @cached_property
    def _spare(self) -> cp.Variable | None:
        """The coefficients of redundant points, which f leaves open under a singular kernel."""
        if self._data.linear or not len(self._basis.redundant):
            return None
        shape = len(self._basis.redundant), self._data.T - 1
        return cp.Variable(shape, name="spare", value=np.zeros(shape))

    def clear_unused(self, problem: cp.Problem) -> None:
        """Zero `_spare` if this problem lacks it: another extension may have left a value there."""
        if self._spare is not None and not any(x is self._spare for x in problem.variables()):
            self._spare.save_value(np.zeros(self._spare.shape))

    @cached_property
    def dependents(self) -> list[tuple[cp.Variable, Any, Array]]:
        """The variables that a model's coefficients determine. Each is  left @ coef @ right."""
        data, (W, *rest), same = self._data, self._W.variables(), np.eye(self._data.T)
        if data.linear:
            return [(self.scores, data.X, same), (W, sparse.eye_array(W.shape[0]), same)]
        K, encoded = data.gram.matrix, data.codes / data.scale
        if data.X_extra is not None:
            K = np.c_[K, data.kernel(data.X, data.X_extra)]
        old, new = np.split(self._basis.of_points.T, [W.shape[0]])
        found = [(self.scores, K, same), (W, old, same), *((x, new, encoded) for x in rest)]
        if self._spare is not None:
            chosen = sparse.eye_array(K.shape[1], format="csr")[self._basis.redundant]
            found.append((self._spare, chosen, encoded))
        return found

    def assign(self, coef: Array) -> None:
        """Give the variables of f the values of this model, at the present intercept."""
        for variable, left, right in self.dependents:
            variable.save_value(left @ coef @ right)
        self.scores.save_value(self.scores.value + self.intercept.value)

    def assign_intercept(self, intercept: Array) -> None:
        for b in self.intercept.variables():
            b.save_value(intercept @ self._data.codes / self._data.scale)

    def scores_at(self, X: Any) -> cp.Expression:
        data, X = self._data, self._data.inputs.check(X)
        if data.linear:
            return self._with_intercept(X @ self._W)
        if data.X is None:
            raise ValueError(
                "With a precomputed kernel, f cannot be constrained at new points. Pass features "
                "and a kernel, and build the program with problem.primal(extra=those_points). For "
                "the training rows, use program.scores."
            )
        coordinates = self._basis.coordinates(X)
        held, whole = (coordinates**2).sum(axis=1), data.kernel.diagonal(X)
        cut = data.n * EPS * data.gram.diagonal.max()  # where the kernel's factor ends
        if outside := int((whole - held > OUTSIDE * whole + cut).sum()):
            raise ValueError(
                f"{outside} of these {len(whole)} points lie outside the span that f is kept in, "
                "so a constraint or a penalty on them would solve another problem. Build the "
                "program with problem.primal(extra=those_points)."
            )
        return self._with_intercept(coordinates @ self._W)

    def slopes(self) -> Array:
        """Once solved: the centred multipliers of the representer equation, the dual point B."""
        multipliers = self.constraints["representer"].dual_value  # none, with integer variables
        return np.zeros(self.scores.shape) if multipliers is None else centre(multipliers)

    def model(self) -> tuple[Array, Array]:
        """The solved coefficients, without those of the extra points, and the intercept."""
        W = centre(self._W.value)
        return self._data.gram.lift(W[: len(W) - self._basis.added]), self.intercept.value

    def solved_coef(self, *, chosen: bool) -> Array:
        """The solved coefficients of the training rows and of the extra points.

        `chosen` says whether the program's objective or constraints depend on `coef`.
        """
        return centre_fully(
            self.coef.value.T if chosen else self._basis.lift(centre(self._W.value))
        )

    def _with_intercept(self, values: cp.Expression) -> cp.Expression:
        return values + np.ones((values.shape[0], 1)) @ self.intercept[None, :]


class DualFunction:
    """f = Σ_i k(·, x_i) a_i with a_i = Σ_y B_iy c_y, for an n×T expression B.

    A vector in place of B holds the entries of the rows' own classes. The others are then 0.
    ‖f‖² is `scale` times the squared norm of the centred classes: by default, T/(T−1).
    An intercept asks for Σ_i a_i = 0, unless the builder states `own_equalities`.
    """

    def __init__(
        self, data: Data, B: cp.Expression, scale: float | None = None, own_equalities: bool = False
    ):
        one_per_row, scale = B.ndim == 1, scale or data.scale
        self.B = cp.multiply(B[:, None], data.own) if one_per_row else B
        self.constraints: dict[str, cp.Constraint] = {}
        if one_per_row and reference.prefers_square(data):
            reference.require_size(data, one_per_row=True)
            H = data.gram.matrix * (scale * centre(np.eye(data.T)))[np.ix_(data.y, data.y)]
            if B.parameters():  # CVXPY would compile a quad_form of it anew for each value
                B, given = cp.Variable(data.n, name="alpha"), B
                self.constraints["alpha"] = B == given
            self.squared_norm = cp.quad_form(B, H, assume_PSD=True)
        else:
            # Whatever the classes share cancels in f. The best `shared` is their mean.
            F = _factor(data)
            shared = _mixing(data) @ cp.Variable((F.shape[1], 1), name="shared")
            centred = F.T @ self.B - shared @ np.ones((1, data.T))
            self.squared_norm = scale * cp.sum_squares(centred)
        if data.fit_intercept and not own_equalities:
            self.constraints["intercept"] = cp.sum(self.B, axis=0) == cp.Variable(name="total")

    def intercept(self) -> Array:
        """b is the multiplier of its constraint."""
        if "intercept" not in self.constraints:
            return np.zeros(self.B.shape[1])
        return self.constraints["intercept"].dual_value
