"""CVXPY programs with named parts, and users' extensions of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NoReturn

import cvxpy as cp
import numpy as np

from ..basics import fingerprint
from ..basics.coding import Array
from ..certificate import Candidate
from ..data.data import Data
from ..expressions.convexity import not_convex, require_convex
from ..expressions.copies import frozen, substituted
from ..expressions.masks import masked
from ..expressions.owners import claim, ids_in, require_no_foreign
from ..losses.columns import Loss, require_stable_columns, with_classes
from ..solution import Solution
from ..solvers import external, reference
from ..solving.outcome import announce
from .formula import Formula
from .function import PrimalFunction, ScoresAt
from .quadratic_forms import FactoredForm, Restatement, as_squares
from .statement import Dual, Primal


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A formulation as named CVXPY objects. Rows of weight 0 are left out: see `rows`.

    :ivar C: the only ``cvxpy.Parameter`` (μ for Scatter). Set ``C.value`` to solve at another C.
    """

    form: ClassVar[str]
    _title: str
    _formula: Formula
    _data: Data
    _owner: Any  # the problem that built it
    C: cp.Parameter

    @property
    def own(self) -> Array:
        """The n×T mask of each row's own class."""
        return self._data.own.copy()

    @property
    def codes(self) -> Array:
        """The T×(T−1) simplex code."""
        return self._data.codes.copy()

    @property
    def classes(self) -> Array:
        """The label of each column of `own` and of the scores."""
        return self._data.classes.copy()

    @property
    def rows(self) -> Array:
        """The index in the training data of each row of the program."""
        return self._data.rows.copy()

    def solve(self, solver: str = "reference", **options: Any) -> Solution:
        """Solve at ``C.value`` with CVXPY's solvers. The options are those of `Problem.solve`.

        If you name no solver, `solver_options` are taken to be Clarabel's, and it runs alone.
        """
        solver = "clarabel" if solver == "reference" and options.get("solver_options") else solver
        return announce(self._solve(solver, **options))

    def _solve(self, solver: str, **options: Any) -> Solution:
        return self._owner._solve_program(self, solver, **options)

    def _solvers(self, name: str) -> None:
        """Raise the error that `solve` would, if this program is too large."""
        one_per_row = isinstance(self, DualProgram) and self.alpha.ndim == 1
        reference.require_size(self._data, str(name).lower(), one_per_row=one_per_row)

    def _problem_for(self, solver: str) -> cp.Problem:
        """The same variables and constraints, as this solver should get them."""
        return self.problem  # type: ignore[attr-defined]

    def __deepcopy__(self, memo: Any) -> NoReturn:
        """Refuse, since a copy's closures would still use the variables of the original."""
        raise TypeError(
            "A program cannot be copied. Build another with problem.primal() or problem.dual()."
        )

    def __repr__(self) -> str:
        data, extra = self._data, self._data.X_extra
        rows = f"{data.n:,} rows" + ("" if extra is None else f" and {extra.shape[0]:,} extra")
        formula = "".join(f"\n  {line}" for line in self._whole_formula().as_text())
        return (
            f"<{'Extended ' + self.form if self._extended else self.form.title()} program of "
            f"{self._title}: {rows}, {data.T} classes, {data.kernel.name} kernel, "
            f"{self.C.name()} = {float(self.C.value):g}{formula}\n"
            f"  Constraints by name: {', '.join(self._constraint_texts()) or 'none'}>"
        )

    def _repr_latex_(self) -> str:
        return self._whole_formula().as_latex()

    def _whole_formula(self) -> Formula:
        """The builder's, with the definitions that it relies on."""
        formula, data = self._formula, self._data
        used = "".join(formula.lines)
        if "ρ" in used or "𝒦" in used:  # the Scatter SVM has no simplex code
            return formula
        if self.form == "dual":
            f = "f = Σ_i k(·, x_i) a_i"
            formula = formula.adding("subject to", "Σ_i a_i = 0") if data.fit_intercept else formula
        else:
            f = "S_iy = ⟨c_y, f(x_i) + b⟩" if data.fit_intercept else "S_iy = ⟨c_y, f(x_i)⟩"
        return formula.adding("where", f"{f},   m = 1/(T − 1),   w_i is the weight of row i")

    def _constraint_texts(self) -> list[str]:
        """Each by its name, with its number of entries."""
        program: Any = self
        in_use = {constraint.id for constraint in program.problem.constraints}
        named = program.constraints.items()
        return [f"{name} ({each.size:,})" for name, each in named if each.id in in_use]

    @property
    def _extended(self) -> bool:
        return False

    @property
    def _users_losses(self) -> tuple[Loss, ...]:
        return self._owner._users_losses


@dataclass(frozen=True, eq=False, repr=False)
class DualProgram(Program):
    """A dual program, from ``problem.dual()``."""

    _stated: Dual

    form = "dual"

    def __post_init__(self) -> None:
        claim(self.problem.variables(), owner=object())

    @property
    def alpha(self) -> cp.Expression:
        """The paper's dual variables."""
        return self._stated.alpha

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        """The constraints, by name."""
        return self._stated.subject_to | self._stated.f.constraints

    @cached_property
    def problem(self) -> cp.Problem:
        """The ``cvxpy.Problem``."""
        objective = cp.Maximize(self._stated.maximise)
        return external.Interruptible(objective, [*self.constraints.values()])

    def _problem_for(self, solver: str) -> cp.Problem:
        return self._conic if solver == "ecos" else self.problem

    @cached_property
    def _conic(self) -> cp.Problem:
        objective = cp.Maximize(as_squares(self._stated.maximise))
        return external.Interruptible(objective, self.problem.constraints)

    def extend(self, **_: Any) -> "PrimalProgram":
        raise ValueError("Only a primal program can be extended: start from problem.primal().")

    def _points(self) -> list[Candidate]:
        f, read_margins = self._stated.f, self._stated.read_margins
        if read_margins is None:
            variables = self._stated.read_variables and self._stated.read_variables()
            return [Candidate(f.B.value, intercept=f.intercept(), variables=variables)]
        rho = float(np.mean(read_margins()))
        return [Candidate(f.B.value, intercept=rho - read_margins(), rho=rho)]


@dataclass(frozen=True, eq=False, repr=False)
class PrimalProgram(Program):
    """minimise ½‖f‖² + C Σ_i w_i·loss_i + penalty. From ``problem.primal()`` or `extend`."""

    _f: PrimalFunction
    _stated: Primal
    # What extensions have changed, as copies of the user's expressions:
    _loss: cp.Expression | None = None
    _penalties: tuple[cp.Expression, ...] = ()
    _added: tuple[cp.Constraint, ...] | None = None  # None until it is extended
    _loss_functions: tuple[Loss, ...] = ()

    form = "primal"

    def __post_init__(self) -> None:
        ours = (*self.constraints.values(), *(x for x, _ in self._stated.least))
        claim((x for part in ours for x in part.variables()), self._f.owner)

    @property
    def slack(self) -> cp.Expression:
        """The slack variables, shaped like `Solution.slack`."""
        return self._stated.slack

    @cached_property
    def loss(self) -> cp.Expression:
        """The loss of each row, as a convex function of its scores."""
        if self._loss is not None:
            return self._loss
        return substituted(self._stated.loss, {id(x): least for x, least in self._stated.least})

    @property
    def rho(self) -> cp.Variable | None:
        """The margin ρ of a Scatter SVM."""
        return self._stated.rho

    @property
    def scores(self) -> cp.Expression:
        """The n×T training scores."""
        return self._f.scores

    @property
    def coef(self) -> cp.Expression:
        """The model per class: T×p for the linear kernel, otherwise T×(n + extra points)."""
        return self._f.coef

    @property
    def intercept(self) -> cp.Expression:
        """One intercept per class."""
        return self._f.intercept

    def scores_at(self, X: Any) -> cp.Expression:
        """The scores of other points. With a kernel, they must be in ``primal(extra=)`` too."""
        return self._f.scores_at(X)

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        """The constraints by name: ``"margin"``, ``"hull"`` and those that define f."""
        return self._stated.subject_to | self._f.constraints

    @property
    def problem(self) -> cp.Problem:
        """The ``cvxpy.Problem``."""
        return self._problem_for("clarabel")

    def certify(self, coef: Any, intercept: Any = None, tol: float = 1e-6) -> Solution:
        """Compute the gap of a model from another solver, at ``C.value``.

        The lower bound comes from our own solve. Variables of your own get their best values for
        this model. A model that breaks a constraint is repaired, and is then ``"infeasible"``.

        :param coef: laid out like `Solution.coef`. It is centred over the classes.
        """
        return announce(self._owner._certify_program(self, coef, intercept, tol))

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
        added = (constraints,) if isinstance(constraints, cp.Constraint) else tuple(constraints)
        for i, constraint in enumerate(added):
            if not isinstance(constraint, cp.Constraint):
                raise ValueError(f"Constraint {i} is {constraint!r}: write it on program.scores.")
            if not constraint.is_dcp():
                raise not_convex(f"Constraint {i}", constraint)
        functions = self._loss_functions
        if callable(loss):
            require_stable_columns(loss, self._data, self._data.all_labels)
            functions, loss = (loss,), with_classes(loss, self.classes)(self.scores, self.own)
        if loss is not None:
            require_convex("loss", loss, self.loss.shape, "one entry per row")
            loss = self._copy_of("The loss", loss)
        if penalty is not None:
            require_convex("penalty", penalty, (), "a scalar")
            penalty = self._copy_of("The penalty", penalty)
        copies = (self._copy_of(f"Constraint {i}", each) for i, each in enumerate(added))
        return replace(
            self,
            _loss=self._loss if loss is None else loss,
            _penalties=self._penalties + (() if penalty is None else (penalty,)),
            _added=(*(self._added or ()), *copies),
            _loss_functions=functions,
        )

    def _copy_of(self, subject: str, part: Any) -> Any:
        """The user's expression or constraint, as every later step sees it."""
        require_no_foreign(subject, part, self._f.owner)
        # These parts stay the same objects, so that the certificate can find them.
        ours = {id(coef): coef for coef in self._f.offered_coef}
        ours |= {
            id(each): at.probed for at in self._f.elsewhere for each in (at.offered, at.probed)
        }
        return frozen(part, ours)

    @property
    def _extended(self) -> bool:
        return self._added is not None

    @property
    def _users_losses(self) -> tuple[Loss, ...]:
        return super()._users_losses + self._loss_functions

    def _objective(self, loss: cp.Expression) -> cp.Expression:
        return masked(sum(self._penalties, start=self._stated.minimise(loss)))

    @cached_property
    def _cost(self) -> cp.Expression:
        """The objective that a solver gets."""
        return self._objective(self._stated.loss if self._loss is None else self._loss)

    @cached_property
    def _mentioned(self) -> set[int]:
        """The ids of the variables in what the extensions have changed."""
        loss = () if self._loss is None else (self._loss,)
        parts = (*loss, *self._penalties, *(self._added or ()))
        return ids_in(*parts)

    @property
    def _scores_at(self) -> list[ScoresAt]:
        return [at for at in self._f.elsewhere if ids_in(at.equation) <= self._mentioned]

    @cached_property
    def _in_use(self) -> dict[str, cp.Constraint]:
        """Without those whose slack variables a new loss has left unused."""
        if self._loss is None:
            return self.constraints
        unused = {x.id for x, _ in self._stated.least} - self._mentioned
        named = self.constraints.items()
        return {name: each for name, each in named if unused.isdisjoint(ids_in(each))}

    def _problem_for(self, solver: str) -> cp.Problem:
        return self._compiled_for(solver)[0]

    def _compiled_for(self, solver: str) -> tuple[cp.Problem, list[FactoredForm]]:
        """The problem that this solver gets, and the quadratic forms that are factored in it."""
        cones_only = solver == "ecos"
        if cones_only not in self._compiled:
            restated = Restatement(self._cost, [*(self._added or ())], cones_only)
            equations = (at.equation for at in self._scores_at)
            constraints = [*self._in_use.values(), *equations, *restated.constraints]
            problem = external.Interruptible(cp.Minimize(restated.cost), constraints)
            self._compiled[cones_only] = problem, restated.forms
        return self._compiled[cones_only]

    @cached_property
    def _compiled(self) -> dict[bool, tuple[cp.Problem, list[FactoredForm]]]:
        return {}

    def _points(self) -> list[Candidate]:
        self._f.clear_unused(self.problem)
        coef, intercept = self._f.model()
        B = self._f.slopes() if self._extended else self._stated.read_B()
        return [Candidate(B, model, intercept, rho=self._rho()) for model in (coef, None)]

    def _rho(self) -> float:
        return 0.0 if self.rho is None else float(self.rho.value)

    def _whole_formula(self) -> Formula:
        formula = super()._whole_formula()
        changes = {
            "your loss in place of the one above": self._loss is not None,
            "your penalty added to the objective": self._penalties,
            "your constraints": self._added,
        }
        for change in filter(changes.get, changes):
            formula = formula.adding("with", change)
        return formula

    def _fingerprint(self) -> tuple[float, ...]:
        if self._added is None:
            return ()
        return fingerprint.of_expressions(self._objective(self.loss), *self._added)

    def _constraint_texts(self) -> list[str]:
        added = sum(constraint.size for constraint in self._added or ())
        return super()._constraint_texts() + [f"yours ({added:,})"] * bool(added)
