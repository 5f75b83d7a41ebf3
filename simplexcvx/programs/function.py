"""The unknown f in CVXPY, as the primal and the dual programs see it.

f is kept per class, as the T functions ⟨c_y, f⟩, which sum to 0; then ‖f‖² is (T−1)/T times the
sum of their squared norms. With K = F Fᵀ, each class brings one copy of F, and the classes are
tied only by that sum, so a solver can factor T small systems in place of one of size nT.
"""

from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import fft, sparse

from ..basics.checks import Matrix
from ..basics.coding import Array, centre, centre_fully
from ..basics.rounding import EPS
from ..data.data import Data
from ..expressions.owners import claim
from . import capacity
from .basis import Basis

#: Of k(x, x). If the span lacks more of a point, the user has forgotten to pass it as `extra`.
OUTSIDE = 2e-12
PROBE = 2.0**-40  # too small to change a solve, and a power of 2 adds no rounding


def _mixing(data: Data, rank: int) -> Any:
    """An orthogonal matrix that changes no solution, only the order in which a solver eliminates.

    Solvers eliminate the sparsest equations first. Left plain, the ties between the classes would
    go first and fill everything in. Mixed, they go last, and each class is factored by itself.
    """
    if data.linear or data.T < 4:  # little to fill in
        return sparse.eye_array(rank, format="csr")
    # More groups are cheaper to store and mix less. Their number was set by trial.
    groups = np.array_split(np.arange(rank), data.T // 2)
    blocks = [fft.dct(np.eye(len(group)), norm="ortho") for group in groups if len(group)]
    return sparse.block_diag([*map(sparse.coo_array, blocks)], format="csr")


class ScoresAt(NamedTuple):
    """The scores of other points under a kernel, and a way to learn their multipliers.

    An extension has  offered + PROBE·d  in their place, with a variable d that is held at 0. The
    multiplier of that equation is PROBE times theirs. A variable for the scores themselves would
    do too, but a solver could then not resolve the difference between two near points.
    """

    X: Matrix
    places: Array  # of each in the basis, or −1
    coordinates: Array
    offered: cp.Expression  # to the user
    probed: cp.Expression
    equation: cp.Constraint  # d = 0


class PrimalFunction:
    """f and its intercept as variables. `scale` is T/(T−1), or 1 for Scatter's norm."""

    def __init__(self, data: Data, scale: float):
        self._data, self.basis, self.owner = data, Basis(data), object()
        F = sparse.csr_array(data.basis_gram.factor)[: data.n]
        self.W = W = cp.Variable((F.shape[1], data.T), name="W")
        self.scores = cp.Variable((data.n, data.T), name="scores")
        self.squared_norm = cp.sum_squares(W) / scale
        self.intercept = cp.Constant(np.zeros(data.T))
        if data.fit_intercept:
            self.intercept = data.codes @ cp.Variable(data.T - 1, name="b")
        self.constraints = {
            "centred": _mixing(data, F.shape[1]) @ cp.sum(W, axis=1) == 0,
            "representer": self.scores == self._with_intercept(F @ W),
        }
        self.elsewhere: list[ScoresAt] = []
        self.spare: cp.Variable | None = None  # see `coef`

    @cached_property
    def coef(self) -> cp.Expression:
        """Under a singular kernel, f leaves the coefficients of redundant points open."""
        if self._data.linear:
            return self.W.T
        coef = self.basis.expansion(np.eye(self.W.shape[0])) @ self.W
        if len(self.basis.redundant):
            shape = len(self.basis.redundant), self._data.T - 1
            self.spare = cp.Variable(shape, name="spare", value=np.zeros(shape))
            claim([self.spare], self.owner)
            coef = coef + self.basis.null_space @ (self.spare @ self._data.codes.T)
        return coef.T

    @property
    def offered_coef(self) -> list[cp.Expression]:
        """`coef`, if anyone has asked for it. Building it takes a triangular inverse."""
        return [self.coef] if "coef" in vars(self) else []

    def clear_unused(self, problem: cp.Problem) -> None:
        """Zero `spare` if this problem lacks it: another extension may have left a value there."""
        if self.spare is not None and not any(x is self.spare for x in problem.variables()):
            self.spare.save_value(np.zeros(self.spare.shape))

    def assign_intercept(self, intercept: Array) -> None:
        for b in self.intercept.variables():
            b.save_value(intercept @ self._data.codes / self._data.scale)

    def scores_at(self, X: Any) -> cp.Expression:
        if self._data.X is None:
            raise ValueError(
                "With a precomputed kernel, f cannot be constrained at new points. Pass features "
                "and a kernel, and build the program with problem.primal(extra=those_points). For "
                "the training rows, use program.scores."
            )
        X = self._data.like_X(X)
        if self._data.linear:
            return self._with_intercept(X @ self.W)
        coordinates = self.basis.coordinates(X, places := self.basis.places(X))
        self._require_in_span(X, coordinates, places)
        # CVXPY takes sums and products apart, and leaves a transpose whole for us to find again.
        offered = self._with_intercept(coordinates @ self.W).T.T
        d = cp.Variable(offered.shape, name="probe")
        claim([d], self.owner)
        probed = (offered + PROBE * d).T.T
        self.elsewhere.append(ScoresAt(X, places, coordinates, offered, probed, d == 0))
        return offered

    def slopes(self) -> Array:
        """Once solved: the centred multipliers of the representer equation, the dual point B."""
        multipliers = self.constraints["representer"].dual_value  # none, with integer variables
        return np.zeros(self.scores.shape) if multipliers is None else centre(multipliers)

    def model(self) -> tuple[Array, Array]:
        """The solved coefficients, for a model without extra points, and the intercept."""
        W = centre(self.W.value)
        return W if self._data.linear else self.basis.on_training_rows(W), self.intercept.value

    def solved_coef(self, *, chosen: bool) -> Array:
        """The solved coefficients of the training rows and of the extra points.

        `chosen` says whether the program's objective or constraints depend on `coef`.
        """
        lift = self._data.basis_gram.lift
        return centre_fully(self.coef.value.T if chosen else lift(centre(self.W.value)))

    def _require_in_span(self, X: Matrix, coordinates: Array, places: Array) -> None:
        gram = self._data.basis_gram
        held, whole = (coordinates**2).sum(axis=1), self._data.kernel.diagonal(X)
        cut = gram.n * EPS * gram.diagonal.max()  # where the kernel's factor ends
        if outside := int((whole - held > OUTSIDE * whole + cut)[places < 0].sum()):
            raise ValueError(
                f"{outside} of these {len(whole)} points lie outside the span that f is kept in, "
                "so a constraint or a penalty on them would solve another problem. Build the "
                "program with problem.primal(extra=those_points)."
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
        if one_per_row and capacity.prefers_square(data):
            capacity.require_size(data, one_per_row=True)
            H = data.gram.matrix * (scale * centre(np.eye(data.T)))[np.ix_(data.y, data.y)]
            if B.parameters():  # CVXPY would compile a quad_form of it anew for each value
                B, given = cp.Variable(data.n, name="alpha"), B
                self.constraints["alpha"] = B == given
            self.squared_norm = cp.quad_form(B, H, assume_PSD=True)
        else:
            # Whatever the classes share cancels in f. The best `shared` is their mean.
            capacity.require_size(data)
            F = sparse.csr_array(data.gram.factor)
            shared = _mixing(data, F.shape[1]) @ cp.Variable((F.shape[1], 1), name="shared")
            centred = F.T @ self.B - shared @ np.ones((1, data.T))
            self.squared_norm = scale * cp.sum_squares(centred)
        if data.fit_intercept and not own_equalities:
            self.constraints["intercept"] = cp.sum(self.B, axis=0) == cp.Variable(name="total")

    def intercept(self) -> Array:
        """b is the multiplier of its constraint."""
        if "intercept" not in self.constraints:
            return np.zeros(self.B.shape[1])
        return self.constraints["intercept"].dual_value
