"""CVXPY programs with named parts, and users' extensions of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import cvxpy as cp
import numpy as np

from ..certificate import Candidate, Model
from ..coding import Array
from ..solution import Solution
from ..solvers import reference
from . import solving
from .function import DualFunction, PrimalFunction
from .outcome import announce

if TYPE_CHECKING:
    from .base import Problem


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A formulation as named CVXPY objects. Rows of weight 0 are left out: see `rows`."""

    form: ClassVar[str]
    _source: "Problem"
    #: The only ``cvxpy.Parameter`` (μ for Scatter). Set ``C.value`` and solve again to sweep it.
    C: cp.Parameter
    _named: dict[str, cp.Constraint]
    _read_dual: Callable[[], Array]  # B, once solved

    @property
    def own(self) -> Array:
        """The n×T mask of each row's own class."""
        return self._source._data.own.copy()

    @property
    def codes(self) -> Array:
        """The T×(T−1) simplex code."""
        return self._source._data.codes.copy()

    @property
    def classes(self) -> Array:
        """The label of each column of `own` and of the scores."""
        return self._source._data.classes.copy()

    @property
    def rows(self) -> Array:
        """The index in the training data of each row of the program."""
        return self._source._data.rows.copy()

    def solve(self, solver: str = "clarabel", **options: Any) -> Solution:
        """Solve at ``C.value`` with a CVXPY solver. The options are those of `Problem.solve`."""
        return announce(self._solve(solver, **options))

    def _solve(self, solver: str, **options: Any) -> Solution:
        problem = self._source._with_C(float(self.C.value))
        return solving.solve(problem, solver, program=self, **options)

    def _rho(self) -> float:
        return 0.0


@dataclass(frozen=True, eq=False, repr=False)
class DualProgram(Program):
    """A dual program, from ``problem.dual()``."""

    _f: DualFunction
    alpha: cp.Expression  #: The paper's dual variables.
    _objective: cp.Expression
    _read_margins: Callable[[], Array] | None = None  # Scatter's ρ − b_c, once solved

    form = "dual"
    _extended = False

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        """The constraints, by name."""
        return self._named | self._f.constraints

    @cached_property
    def problem(self) -> cp.Problem:
        """The ``cvxpy.Problem``."""
        return reference.Interruptible(cp.Maximize(self._objective), [*self.constraints.values()])

    def extend(self, **_: Any) -> "PrimalProgram":
        raise ValueError("Only a primal program can be extended: start from problem.primal().")

    def _points(self) -> list[Candidate]:
        intercept = (
            self._rho() - self._read_margins() if self._read_margins else self._f.intercept()
        )
        return [Candidate(self._read_dual(), intercept=intercept)]

    def _rho(self) -> float:
        return float(np.mean(self._read_margins())) if self._read_margins else 0.0


@dataclass(frozen=True, eq=False, repr=False)
class PrimalProgram(Program):
    """minimise ½‖f‖² + C Σ_i w_i·loss_i + penalty. From ``problem.primal()`` or `extend`."""

    _f: PrimalFunction
    slack: cp.Variable  #: The slack variables, shaped like `Solution.slack`.
    loss: cp.Expression  #: The loss of each row.
    rho: cp.Variable | None = None  #: The margin ρ of a Scatter SVM.
    _penalty: cp.Expression | float = 0.0
    _added: tuple[cp.Constraint, ...] = ()
    _extended: bool = False

    form = "primal"

    @property
    def scores(self) -> cp.Expression:
        """The n×T training scores."""
        return self._f.scores

    @cached_property
    def coef(self) -> cp.Expression:
        """The model per class: T×p for the linear kernel, otherwise T×n."""
        return self._f.coef

    @property
    def intercept(self) -> cp.Expression:
        """One intercept per class."""
        return self._f.intercept

    def scores_at(self, X: Any) -> cp.Expression:
        """The scores of other points. With a kernel, f stays in the span of the training rows."""
        return self._f.scores_at(X)

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        """The constraints by name: ``"margin"``, ``"hull"`` and those that define f."""
        return self._named | self._f.constraints

    @cached_property
    def problem(self) -> cp.Problem:
        """The ``cvxpy.Problem``."""
        risk = self.C * (self._source._data.weights @ self.loss)
        objective = cp.Minimize(self._f.squared_norm / 2 + risk + self._penalty)
        constraints = self.constraints
        used = [v.id for part in (objective, *self._added) for v in part.variables()]
        if self.slack.id not in used:  # the loss was replaced, and the slacks would float free
            del constraints["margin"]
        return reference.Interruptible(objective, [*constraints.values(), *self._added])

    def extend(
        self,
        *,
        constraints: Iterable[cp.Constraint] = (),
        penalty: cp.Expression | None = None,
        loss: cp.Expression | Callable[[cp.Expression, Array], cp.Expression] | None = None,
    ) -> "PrimalProgram":
        """A new program with more constraints, a penalty added, or the loss replaced.

        `loss` has one entry per row: an expression, or a function of (`scores`, `own`) that
        returns one. The result lies outside our certificate, so it solves as ``"uncertified"``.
        """
        added = (constraints,) if isinstance(constraints, cp.Constraint) else tuple(constraints)
        for i, constraint in enumerate(added):
            if not isinstance(constraint, cp.Constraint):
                raise ValueError(f"Constraint {i} is {constraint!r}: write it on program.scores.")
            if not constraint.is_dcp():
                raise ValueError(f"Constraint {i} is not convex {_BY_THE_RULES}")
        if callable(loss):
            loss = loss(self.scores, self.own)
        if loss is not None:
            require_convex("loss", loss, self.loss.shape, "one entry per row")
        if penalty is not None:
            require_convex("penalty", penalty, (), "a scalar")
        return replace(
            self,
            loss=self.loss if loss is None else loss,
            _penalty=self._penalty if penalty is None else self._penalty + penalty,
            _added=self._added + added,
            _extended=True,
        )

    def _points(self) -> list[Candidate]:
        B, (coef, intercept) = self._read_dual(), self._f.model()
        return [Candidate(B, coef, intercept), Candidate(B, None, intercept)]

    def _rho(self) -> float:
        return 0.0 if self.rho is None else float(self.rho.value)

    def _model(self) -> Model:
        """The solved variables as they are, with the objective that CVXPY computes from them."""
        coef, intercept = self._f.model()
        scores = self._source._data.gram.scores(coef) + intercept
        in_use = any(self.slack.id == variable.id for variable in self.problem.variables())
        slack = self.slack.value if in_use else np.zeros(self.slack.shape)
        objective = float(self.problem.objective.value)
        return Model(coef, intercept, scores, slack, objective, 0.0, self._rho())


_BY_THE_RULES = "by CVXPY's rules (DCP). Rewrite it with CVXPY's convex atoms."


def require_convex(name: str, expression: Any, shape: tuple[int, ...], wanted: str) -> None:
    if not isinstance(expression, cp.Expression) or expression.shape != shape:
        got = (
            f"shape {expression.shape}"
            if isinstance(expression, cp.Expression)
            else type(expression).__name__
        )
        raise ValueError(f"The {name} must be a CVXPY expression, {wanted}; got {got}.")
    if not expression.is_convex():
        raise ValueError(f"The {name} is not convex {_BY_THE_RULES}")
