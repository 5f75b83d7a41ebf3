"""Simplex least squares ([MPRS] B.1)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from ..basics import checks, memory
from ..basics.coding import Array, centre
from ..bounds.objectives import DualPoint, Scored, simplex_point
from ..certificate import Model
from ..data.data import Data
from ..programs.function import DualFunction, PrimalFunction
from ..programs.parts import DualParts, PrimalParts
from ..solution import LSSolution, Solution
from ..solvers import direct
from ..solvers.request import Structure
from ..statement import Statement
from .base import Problem


@dataclass(frozen=True, eq=False)
class LeaveOneOut:
    """Exact leave-one-out results. The first axis of each array runs over `Cs`.

    :ivar Cs: the values of C, in the order given.
    :ivar scores: each row's T scores under the model trained without it; NaN at a weight of 0.
    :ivar loss: the weighted mean of ‖c_y − f(x)‖² over the left-out rows.
    :ivar accuracy: the weighted accuracy on the left-out rows.
    """

    Cs: Array
    scores: Array
    loss: Array
    accuracy: Array


class LSProblem(Problem):
    """S-LS: ridge regression onto the codes.

    It has the arguments of `SCProblem`, but no penalty. Its solutions have ``predict_proba``.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = False,
        sample_weight: Any = None,
    ):
        data = Data(X, y, kernel, gamma, degree, coef0, fit_intercept, sample_weight)
        super().__init__(LeastSquares(data, C))

    def path(self, Cs: Iterable[float], solver: str = "auto", **options: Any) -> list[Solution]:
        """One certified solution for each C, all from one decomposition."""
        Cs = checks.grid("Cs", Cs)
        # The decomposition costs about ten Cholesky factors.
        if str(solver).lower() in ("auto", "direct") and len(Cs) > 8:
            direct.spectrum(self._statement.data, self._statement.workspace)
        return super().path(Cs, solver, **options)

    def leave_one_out(self, Cs: Iterable[float]) -> LeaveOneOut:
        """Exact leave-one-out scores for every C, from one decomposition.

        A row is left out with all its weight, and with its copies, as in the folds of a study. The
        classes and `gamma` stay those of all rows.
        """
        data, grid = self._statement.data, np.array(checks.grid("Cs", Cs))
        memory.require(6.0 * len(grid) * data.own.size, "the scores", "Pass fewer values of C.")
        residuals = direct.left_out_residuals(data, self._statement.workspace, grid)
        scores = (data.codes[data.y] - residuals) @ data.codes.T
        share = data.weights / data.weights.sum()
        everyone = np.full((len(grid), data.n_given, data.T), np.nan)
        everyone[:, data.rows] = scores
        loss = np.einsum("cik,cik->ci", residuals, residuals) @ share
        return LeaveOneOut(grid, everyone, loss, (scores.argmax(axis=2) == data.y) @ share)


class LeastSquares(Statement):
    name = "ls"

    @property
    def _Y(self) -> Array:
        return self.data.codes[self.data.y]

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> PrimalParts:
        """The primal of [MPRS] B.1:

        minimise    ½‖f‖² + C Σ_i w_i ‖r_i‖²
        subject to  r_i = c_y_i − (T − 1)/T Σ_y S_iy c_y
        """
        codes, w = self.data.codes, self.data.weights
        r = cp.Variable(self._Y.shape, name="r")
        residual = self._Y - f.scores @ codes / self.scale
        margin = residual == r
        return PrimalParts(
            loss=cp.sum(cp.square(r), axis=1),
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to={"margin": margin},
            slack=r,
            least=[(r, residual)],
            read_B=lambda: self.B(margin.dual_value),
        )

    def dual(self, C: cp.Parameter) -> DualParts:
        """The dual of [MPRS] B.1:

        maximise    Σ_i ⟨a_i, c_y_i⟩ − C Σ_i w_i ‖r_i‖² − ½‖f‖²
        where       a_i = 2 C w_i r_i

        The variables are the residuals, so that C stays a parameter.
        """
        w = self.data.weights[:, None]
        r = cp.Variable(self._Y.shape, name="r")
        a = 2 * C * cp.multiply(w, r)
        f = DualFunction(self.data, self.B(a))
        squares = cp.sum_squares(cp.multiply(np.sqrt(w), r))
        return DualParts(
            maximise=cp.sum(cp.multiply(a, self._Y)) - C * squares - f.squared_norm / 2,
            subject_to={},
            alpha=a,
            f=f,
        )

    def upper(self, f: Scored) -> Model:
        data = self.data
        misses = np.abs(np.where(data.own, 1, -data.m) - f.scores) + f.error
        r = self._Y - f.scores @ data.codes / self.scale
        return f.charged(self.cost[:, None] * misses**2 / self.scale, slack=r)

    def lower(self, B: Array) -> DualPoint:
        data, B = self.data, centre(B)
        if data.fit_intercept:
            B = B - np.outer(data.weights / data.weights.sum(), B.sum(axis=0))
        # ⟨a_i, c_y_i⟩ − ‖a_i‖²/(4 C_i), in the T scores of a_i
        A = self.scale * centre(B)
        gains = np.column_stack([A[data.own], -(A**2) / (4 * self.scale * self.cost[:, None])])
        return simplex_point(data, B, gains, box=(-np.inf, np.inf))

    def alpha(self, B: Array) -> Array:
        return B @ self.data.codes

    def B(self, alpha: Array) -> Array:
        return alpha @ self.data.codes.T / self.scale

    def structure(self) -> Structure:
        return Structure(self.name, ridge=True, pegasos_loss=self.name)

    def solution(self, model: Model, **fields: Any) -> Solution:
        return LSSolution(**fields)
