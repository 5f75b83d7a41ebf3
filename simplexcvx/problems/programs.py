"""What users call on a problem's CVXPY programs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import cvxpy as cp

from ..basics.coding import Array
from ..operations import certify, solve
from ..operations.outcome import announce
from ..programs.built import Built, BuiltDual, BuiltPrimal
from ..programs.formula import Formula
from ..solution import Solution
from ..statement import Statement


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A formulation as named CVXPY objects. Rows of weight 0 are left out: see `rows`."""

    _statement: Statement
    _built: Built

    @property
    def form(self) -> str:
        return self._built.form

    @property
    def C(self) -> cp.Parameter:
        """The only ``cvxpy.Parameter`` (μ for Scatter). Set ``C.value`` to solve at another C."""
        return self._built.C

    @property
    def problem(self) -> cp.Problem:
        """The ``cvxpy.Problem``."""
        return self._built.problem

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        """The constraints by name: in a primal, ``"margin"``, ``"hull"`` and those of f."""
        return self._built.constraints

    @property
    def own(self) -> Array:
        """The n×T mask of each row's own class."""
        return self._statement.data.own.copy()

    @property
    def codes(self) -> Array:
        """The T×(T−1) simplex code."""
        return self._statement.data.codes.copy()

    @property
    def classes(self) -> Array:
        """The label of each column of `own` and of the scores."""
        return self._statement.data.classes.copy()

    @property
    def rows(self) -> Array:
        """The index in the training data of each row of the program."""
        return self._statement.data.rows.copy()

    def solve(self, solver: str = "reference", **options: Any) -> Solution:
        """Solve at ``C.value`` with CVXPY's solvers. The options are those of `Problem.solve`.

        If you name no solver, `solver_options` are taken to be Clarabel's, and it runs alone.
        """
        solver = "clarabel" if solver == "reference" and options.get("solver_options") else solver
        return announce(self._solve(solver, **options))

    def _solve(self, solver: str, **options: Any) -> Solution:
        return solve.solve(self._at_present_C(), solver, program=self._built, **options)

    def _at_present_C(self) -> Statement:
        return self._statement.with_C(float(self.C.value))

    def __deepcopy__(self, memo: Any) -> NoReturn:
        """Refuse, since a copy's closures would still use the variables of the original."""
        raise TypeError(
            "A program cannot be copied. Build another with problem.primal() or problem.dual()."
        )

    def __repr__(self) -> str:
        data, extra = self._statement.data, self._statement.data.X_extra
        rows = f"{data.n:,} rows" + ("" if extra is None else f" and {extra.shape[0]:,} extra")
        formula = "".join(f"\n  {line}" for line in self._formula().as_text())
        return (
            f"<{'Extended ' + self.form if self._built.extended else self.form.title()} program of "
            f"{self._statement.name}: {rows}, {data.T} classes, {data.kernel.name} kernel, "
            f"{self.C.name()} = {float(self.C.value):g}{formula}\n"
            f"  Constraints by name: {', '.join(self._constraint_texts()) or 'none'}>"
        )

    def _repr_latex_(self) -> str:
        return self._formula().as_latex()

    def _formula(self) -> Formula:
        return self._statement.formula(self.form)

    def _constraint_texts(self) -> list[str]:
        """Each by its name, with its number of entries."""
        in_use = {constraint.id for constraint in self.problem.constraints}
        named = self.constraints.items()
        return [f"{name} ({each.size:,})" for name, each in named if each.id in in_use]


@dataclass(frozen=True, eq=False, repr=False)
class DualProgram(Program):
    """A dual program, from ``problem.dual()``."""

    _built: BuiltDual

    @property
    def alpha(self) -> cp.Expression:
        """The paper's dual variables."""
        return self._built.parts.alpha

    def extend(self, **_: Any) -> "PrimalProgram":
        raise ValueError("Only a primal program can be extended: start from problem.primal().")


@dataclass(frozen=True, eq=False, repr=False)
class PrimalProgram(Program):
    """minimise ½‖f‖² + C Σ_i w_i·loss_i + penalty. From ``problem.primal()`` or `extend`."""

    _built: BuiltPrimal

    @property
    def slack(self) -> cp.Expression:
        """The slack variables, shaped like `Solution.slack`."""
        return self._built.parts.slack

    @property
    def loss(self) -> cp.Expression:
        """The loss of each row, as a convex function of its scores."""
        return self._built.loss

    @property
    def rho(self) -> cp.Variable | None:
        """The margin ρ of a Scatter SVM."""
        return self._built.parts.rho

    @property
    def scores(self) -> cp.Expression:
        """The n×T training scores."""
        return self._built.f.scores

    @property
    def coef(self) -> cp.Expression:
        """The model per class: T×p for the linear kernel, otherwise T×(n + extra points)."""
        return self._built.f.coef

    @property
    def intercept(self) -> cp.Expression:
        """One intercept per class."""
        return self._built.f.intercept

    def scores_at(self, X: Any) -> cp.Expression:
        """The scores of other points. With a kernel, they must be in ``primal(extra=)`` too."""
        return self._built.f.scores_at(X)

    def certify(self, coef: Any, intercept: Any = None, tol: float = 1e-6) -> Solution:
        """Compute the gap of a model from another solver, at ``C.value``.

        The lower bound comes from our own solve. Variables of your own get their best values for
        this model. A model that breaks a constraint is repaired, and is then ``"infeasible"``.

        :param coef: laid out like `Solution.coef`. It is centred over the classes.
        """
        return announce(
            certify.point(self._at_present_C(), (coef, intercept, None), tol, self._built)
        )

    def extend(
        self,
        *,
        constraints: Iterable[cp.Constraint] = (),
        penalty: cp.Expression | None = None,
        loss: cp.Expression | Callable[..., cp.Expression] | None = None,
    ) -> "PrimalProgram":
        """A new program with more constraints, a penalty added, or the loss replaced.

        `loss` has one entry per row: an expression, or a function as for `MarginProblem`. The
        arrays in your expressions are copied, and their parameters and variables are shared. The
        new program's solutions have a certificate too.
        """
        return replace(self, _built=self._built.extend(constraints, penalty, loss))

    def _formula(self) -> Formula:
        formula, built = super()._formula(), self._built
        changes = {
            "your loss in place of the one above": built.new_loss is not None,
            "your penalty added to the objective": built.penalties,
            "your constraints": built.added,
        }
        for change in filter(changes.get, changes):
            formula = formula.adding("with", change)
        return formula

    def _constraint_texts(self) -> list[str]:
        added = sum(constraint.size for constraint in self._built.added)
        return super()._constraint_texts() + [f"yours ({added:,})"] * bool(added)
