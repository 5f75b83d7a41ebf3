"""What every formulation shares: solving, certifying, and paths over C."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import copy
from typing import Any, Self

import cvxpy as cp
import numpy as np

from .. import checks
from ..certificate import Bounds, Candidate, Model
from ..coding import Array, centre_fully
from ..data import Data
from ..solution import Solution
from ..solvers.box import Box
from . import objectives, solving
from .objectives import DualPoint, Trial
from .outcome import announce
from .program import DualProgram, PrimalProgram


class Problem(ABC):
    """Checked data and one formulation."""

    formulation: str
    _data: Data
    _C: float
    _certifiable = True

    # What a formulation states.

    @abstractmethod
    def primal(self) -> PrimalProgram:
        """The primal as a CVXPY program. Nothing is solved yet."""

    @abstractmethod
    def dual(self) -> DualProgram:
        """The dual as a CVXPY program. Nothing is solved yet."""

    @abstractmethod
    def _upper(self, f: Trial) -> Model:
        """The model, made feasible, with its primal value."""

    @abstractmethod
    def _lower(self, B: Array) -> DualPoint:
        """The dual point, made feasible, with its value."""

    @abstractmethod
    def _alpha(self, B: Array) -> Array:
        """B as the paper's dual variables."""

    @abstractmethod
    def _box(self) -> Box | None:
        """The dual for the fast solvers."""

    # What follows from that.

    def solve(
        self,
        solver: str = "auto",
        form: str | None = None,
        tol: float = 1e-6,
        max_iter: int | None = None,
        time_limit: float | None = None,
        warm_start: Solution | None = None,
        verbose: bool = False,
        solver_options: dict[str, Any] | None = None,
    ) -> Solution:
        """Solve until our own relative duality gap is at most `tol`.

        :param solver: ``"auto"``, a fast method, or a solver that CVXPY has installed.
        :param form: ``"primal"`` or ``"dual"``, for a CVXPY solver; None picks the better.
        :param max_iter: stop after this many iterations, with the best certified point so far.
        :param time_limit: the same, in seconds.
        :param warm_start: a solution on the same rows, for any C.
        :param verbose: show the gap on standard error as it falls.
        :param solver_options: passed to a named solver.
        """
        arguments = (form, tol, max_iter, time_limit, warm_start, verbose, solver_options)
        return announce(solving.solve(self, solver, *arguments))

    def path(self, Cs: Iterable[float], solver: str = "auto", **options: Any) -> list[Solution]:
        """One solution for each C (μ for Scatter), in the order given.

        The kernel, its factorisation and the last solution are reused. The options are those of
        `solve`, and apply to each C.
        """
        return [announce(solution) for solution in solving.path(self, Cs, solver, **options)]

    def certify(self, coef: Any, intercept: Any = None, tol: float = 1e-6) -> Solution:
        """Bound the gap of a model from elsewhere, laid out like `Solution.coef`.

        The model is centred over the classes, and scaled into the hull if it breaks a hard
        constraint. The lower bound comes from our own solver.
        """
        return announce(solving.certify(self, coef, intercept, tol))

    def bounds(self, candidate: Candidate, tol: float = 0.0) -> Bounds:
        """Repair a candidate, and evaluate both objectives from its coefficients."""
        data, scale, point = self._data, self._scale, self._lower(candidate.B)
        coef, intercept = candidate.coef, candidate.intercept
        coef = objectives.model_of(data, scale, point.B) if coef is None else centre_fully(coef)
        if intercept is None or not data.fit_intercept:
            intercept = np.zeros(data.T)
        intercept = centre_fully(intercept)

        witness = objectives.witness(data, scale, point)
        f = objectives.trial(data, scale, self._cost, coef, intercept)
        bounds = Bounds(self._upper(f), witness)
        if bounds.optimal(tol):
            return bounds
        excess = self._upper(f.at_face_value()).objective - witness.value - witness.allowance
        if excess > tol / 2 * bounds.size:
            return bounds
        if witness.allowance > tol / 4 * bounds.size:
            witness = objectives.witness(data, scale, point, np.longdouble)
        f = objectives.trial(data, scale, self._cost, coef, intercept, np.longdouble)
        return bounds.best(Bounds(self._upper(f), witness))

    @property
    def _kind(self) -> str:
        """The problem's row in the solver table."""
        return self.formulation

    @property
    def _scale(self) -> float:
        """The scores of B are scale·K·centre(B), and ‖f‖² is Σ_y ‖model y‖² / scale."""
        return self._data.T * self._data.m

    @property
    def _cost(self) -> Array:
        """C_i"""
        return self._C * self._data.weights

    def _parameter(self) -> cp.Parameter:
        return cp.Parameter(nonneg=True, value=self._C, name="C")

    def _with_C(self, C: Any) -> Self:
        other = copy(self)
        other._C = checks.positive("C", C)
        return other

    def _hopeless(self, bounds: Bounds) -> str | None:
        """Why the relative gap can never close, if that is plain from these bounds."""
        return None

    def _solution(self, model: Model, **fields: Any) -> Solution:
        return Solution(**fields)

    def _zero(self) -> Model:
        """f = 0, which is feasible in every formulation."""
        coef, intercept = np.zeros((self._data.gram.width, self._data.T)), np.zeros(self._data.T)
        return self._upper(objectives.trial(self._data, self._scale, self._cost, coef, intercept))
