"""A formulation's CVXPY programs, as the solvers and the conic certificate work on them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
import numpy as np

from ..certificate import Candidate
from ..data.data import Data
from ..expressions.convexity import not_convex, require_convex
from ..expressions.copies import frozen, substituted
from ..expressions.masks import masked
from ..expressions.owners import claim, ids_in, require_no_foreign
from ..losses import columns
from ..losses.columns import LossFunction, require_stable_columns
from .answer import Answer
from .compiled import Interruptible
from .function import PrimalFunction, ScoresAt
from .parts import DualParts, PrimalParts
from .quadratic_forms import FactoredForm, Restatement, as_squares


@dataclass(frozen=True, eq=False)
class BuiltDual:
    C: cp.Parameter
    parts: DualParts

    form, extended = "dual", False

    def __post_init__(self) -> None:
        claim(self.problem.variables(), owner=object())

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        return self.parts.subject_to | self.parts.f.constraints

    @cached_property
    def problem(self) -> Interruptible:
        return Interruptible(cp.Maximize(self.parts.maximise), [*self.constraints.values()])

    def problem_for(self, solver: str) -> Interruptible:
        """The same variables and constraints, as this solver should get them."""
        return self._in_cones if solver == "ecos" else self.problem

    @cached_property
    def _in_cones(self) -> Interruptible:
        return Interruptible(cp.Maximize(as_squares(self.parts.maximise)), self.problem.constraints)

    def candidates(self) -> list[Candidate]:
        """Once solved: the solver's point."""
        f, read_margins = self.parts.f, self.parts.read_margins
        if read_margins is None:
            variables = self.parts.read_variables and self.parts.read_variables()
            return [Candidate(f.B.value, intercept=f.intercept(), variables=variables)]
        rho = float(np.mean(read_margins()))
        return [Candidate(f.B.value, intercept=rho - read_margins(), rho=rho)]


@dataclass(frozen=True, eq=False)
class BuiltPrimal:
    data: Data
    C: cp.Parameter
    f: PrimalFunction
    parts: PrimalParts
    # What extensions have changed, as copies of the user's expressions:
    extended: bool = False
    new_loss: cp.Expression | None = None
    penalties: tuple[cp.Expression, ...] = ()
    added: tuple[cp.Constraint, ...] = ()
    loss_functions: tuple[LossFunction, ...] = ()

    form = "primal"

    def __post_init__(self) -> None:
        ours = (*self.constraints.values(), *(x for x, _ in self.parts.least))
        claim((x for part in ours for x in part.variables()), self.f.owner)

    def extend(
        self,
        constraints: Iterable[cp.Constraint],
        penalty: cp.Expression | None,
        loss: cp.Expression | Callable[..., cp.Expression] | None,
    ) -> Self:
        added = (constraints,) if isinstance(constraints, cp.Constraint) else tuple(constraints)
        for i, constraint in enumerate(added):
            if not isinstance(constraint, cp.Constraint):
                raise ValueError(f"Constraint {i} is {constraint!r}: write it on program.scores.")
            if not constraint.is_dcp():
                raise not_convex(f"Constraint {i}", constraint)
        data, functions = self.data, self.loss_functions
        if callable(loss):
            require_stable_columns(loss, data, data.all_labels)
            functions = (loss,)
            loss = columns.call(loss, self.f.scores, data)
        if loss is not None:
            require_convex("loss", loss, self.loss.shape, "one entry per row")
            loss = self._copy_of("The loss", loss)
        if penalty is not None:
            require_convex("penalty", penalty, (), "a scalar")
            penalty = self._copy_of("The penalty", penalty)
        copies = (self._copy_of(f"Constraint {i}", each) for i, each in enumerate(added))
        return replace(
            self,
            extended=True,
            new_loss=self.new_loss if loss is None else loss,
            penalties=self.penalties + (() if penalty is None else (penalty,)),
            added=(*self.added, *copies),
            loss_functions=functions,
        )

    def _copy_of(self, subject: str, part: Any) -> Any:
        """The user's expression or constraint, as every later step sees it."""
        require_no_foreign(subject, part, self.f.owner)
        # These parts stay the same objects, so that the certificate can find them.
        ours = {id(coef): coef for coef in self.f.offered_coef}
        ours |= {id(each): at.probed for at in self.f.elsewhere for each in (at.offered, at.probed)}
        return frozen(part, ours)

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        return self.parts.subject_to | self.f.constraints

    @cached_property
    def in_use(self) -> dict[str, cp.Constraint]:
        """The constraints, without those whose slack variables a new loss has left unused."""
        if self.new_loss is None:
            return self.constraints
        unused = {x.id for x, _ in self.parts.least} - self.mentioned
        named = self.constraints.items()
        return {name: each for name, each in named if unused.isdisjoint(ids_in(each))}

    @cached_property
    def loss(self) -> cp.Expression:
        """Of each row, in its scores and not in the slack variables."""
        if self.new_loss is not None:
            return self.new_loss
        return substituted(self.parts.loss, {id(x): least for x, least in self.parts.least})

    def objective(self, loss: cp.Expression) -> cp.Expression:
        return masked(sum(self.penalties, start=self.parts.minimise(loss)))

    @cached_property
    def cost(self) -> cp.Expression:
        """The objective that a solver gets."""
        return self.objective(self.parts.loss if self.new_loss is None else self.new_loss)

    @cached_property
    def mentioned(self) -> set[int]:
        """The ids of the variables in what the extensions have changed."""
        loss = () if self.new_loss is None else (self.new_loss,)
        return ids_in(*loss, *self.penalties, *self.added)

    @property
    def scores_elsewhere(self) -> list[ScoresAt]:
        """The results of `scores_at` that the extensions use."""
        return [at for at in self.f.elsewhere if ids_in(at.equation) <= self.mentioned]

    @property
    def problem(self) -> Interruptible:
        return self.problem_for("clarabel")

    def problem_for(self, solver: str) -> Interruptible:
        """The same variables and constraints, as this solver should get them."""
        return self.restated_for(solver)[0]

    def restated_for(self, solver: str) -> tuple[Interruptible, list[FactoredForm]]:
        """The problem that this solver gets, and the quadratic forms that are factored in it."""
        cones_only = solver == "ecos"
        if cones_only not in self._restated:
            restated = Restatement(self.cost, [*self.added], cones_only)
            equations = (at.equation for at in self.scores_elsewhere)
            constraints = [*self.in_use.values(), *equations, *restated.constraints]
            problem = Interruptible(cp.Minimize(restated.cost), constraints)
            self._restated[cones_only] = problem, restated.forms
        return self._restated[cones_only]

    @cached_property
    def _restated(self) -> dict[bool, tuple[Interruptible, list[FactoredForm]]]:
        return {}

    @property
    def rho(self) -> float:
        """The present value of Scatter's margin."""
        return 0.0 if self.parts.rho is None else float(self.parts.rho.value)

    def candidates(self) -> list[Candidate]:
        """Once solved: the dual point with the solver's model, and with its own."""
        self.f.clear_unused(self.problem)
        coef, intercept = self.f.model()
        B = self.parts.read_B()
        return [Candidate(B, model, intercept, rho=self.rho) for model in (coef, None)]

    def answer(self, solver: str) -> Answer:
        """Once solved: all that the solver has returned, for the conic certificate."""
        self.f.clear_unused(self.problem)
        B = self.f.slopes() if self.extended else self.parts.read_B()
        return Answer.of(self.problem_for(solver), solver, B, self.f.spare)


Built = BuiltPrimal | BuiltDual
