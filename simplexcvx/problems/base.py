"""What every formulation shares: solving, certifying, and paths over C."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, Self

import cvxpy as cp
import numpy as np

from .. import checks, outcome
from ..certificate import Bounds, Candidate, Model
from ..coding import Array
from ..data import Data
from ..driver import Judge, Limits, Run, drive
from ..notices import Note
from ..outcome import announce
from ..programs import uncertified
from ..programs.function import PrimalFunction
from ..programs.program import DualProgram, PrimalProgram, Program
from ..programs.statement import Dual, Primal
from ..solution import Solution
from ..solvers import reference, registry
from ..solvers.registry import Solver
from ..solvers.request import Request, Structure
from ..solvers.workspace import Workspace
from . import points
from .objectives import DualPoint, Objectives, Trial


class Problem(ABC):
    """Checked data and one formulation."""

    formulation: str

    def __init__(self, C: float, data: Data):
        self._C, self._data, self._workspace = C, data, Workspace()

    # A formulation is stated three times over, and each statement checks the other two.

    @abstractmethod
    def _primal(self, f: PrimalFunction, C: cp.Parameter) -> Primal:
        """For CVXPY, as the paper has it."""

    @abstractmethod
    def _dual(self, C: cp.Parameter) -> Dual:
        """For CVXPY, as the paper has it."""

    @abstractmethod
    def _upper(self, f: Trial) -> Model:
        """For the certificate: the model, made feasible, and charged for its worst scores."""

    @abstractmethod
    def _lower(self, B: Array) -> DualPoint:
        """For the certificate: the dual point, made feasible, with its gains."""

    @abstractmethod
    def _structure(self) -> Structure:
        """For the fast solvers."""

    # Where formulations differ, these are overridden.

    def _alpha(self, B: Array) -> Array:
        """B as the paper's dual variables."""
        return B

    @property
    def _scale(self) -> float:
        """The scores of B are scale·K·centre(B)."""
        return self._data.scale

    def _hopeless(self, bounds: Bounds) -> str | None:
        """Why the relative gap can never close, if that is plain from these bounds."""
        return None

    def _solution(self, model: Model, **fields: Any) -> Solution:
        return Solution(**fields)

    def _with_C(self, C: Any) -> Self:
        other = copy(self)
        other._C = checks.positive("C", C)
        return other

    # What users call.

    def primal(self) -> PrimalProgram:
        """The primal as a CVXPY program. Nothing is solved yet."""
        f, C = PrimalFunction(self._data, self._scale), self._parameter()
        return PrimalProgram(self._data, self._solve_program, C, f, self._primal(f, C))

    def dual(self) -> DualProgram:
        """The dual as a CVXPY program. Nothing is solved yet."""
        C = self._parameter()
        return DualProgram(self._data, self._solve_program, C, self._dual(C))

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
        return announce(self._solve(solver, *arguments))

    def path(self, Cs: Iterable[float], solver: str = "auto", **options: Any) -> list[Solution]:
        """One solution for each C (μ for Scatter), in the order given.

        The kernel, its factorisation and the last solution are reused. The options are those of
        `solve`, and apply to each C.
        """
        return [announce(solution) for solution in self._path(Cs, solver, **options)]

    def certify(self, coef: Any, intercept: Any = None, tol: float = 1e-6) -> Solution:
        """Bound the gap of a model from elsewhere, laid out like `Solution.coef`.

        The model is centred over the classes, and scaled into the hull if it breaks a hard
        constraint. The lower bound comes from our own solver.
        """
        limits, structure = Limits(checks.positive("tol", tol)), self._structure()
        if not structure.has_dual:
            raise ValueError(
                "Without the conjugate of the loss there is no bound: pass conjugate=."
            )
        coef, intercept = points.foreign_model(self._data, coef, intercept)
        # A subgradient at the foreign point would give a useless bound, so solve for our own.
        ours = Limits(max(tol / 100, 1e-12))
        request = Request(structure, self._data, self._C, self._workspace, self.dual, ours.tol)
        run = drive(self._judge, self._solvers("auto"), request, ours, "another solver")
        better = "A better model exists: compare this one with problem.solve()."
        reason = better if run.bounds.optimal(tol) else run.reason
        model = self.bounds(Candidate(run.bounds.witness.B, coef, intercept), tol).model
        run = replace(run, limits=limits, solver="certify", reason=reason)
        given = np.abs(coef).sum() + np.abs(intercept).sum()
        kept, notes = np.abs(model.coef).sum() + np.abs(model.intercept).sum(), []
        if kept < (1 - tol) * given:
            text = (
                f"The model broke the hull constraint, so {kept / given:.9g} times it is certified."
            )
            notes.append(Note(text))
        run = run.then(run.bounds._replace(model=model), "certify")
        return announce(self._outcome(run, None, notes))

    def bounds(self, candidate: Candidate, tol: float = 0.0) -> Bounds:
        """Repair a candidate, and evaluate both objectives from its coefficients."""
        return self._objectives.bounds(candidate, tol)

    # The same, with the warnings about the result left in its notes.

    def _solve(
        self,
        solver: str = "auto",
        form: str | None = None,
        tol: float = 1e-6,
        max_iter: int | None = None,
        time_limit: float | None = None,
        warm_start: Solution | None = None,
        verbose: bool = False,
        solver_options: dict[str, Any] | None = None,
        *,
        program: Program | None = None,
    ) -> Solution:
        limits = Limits.checked(tol, max_iter, time_limit, verbose)
        if warm_start is not None and not isinstance(warm_start, Solution):
            raise ValueError(f"warm_start must be a Solution; got {type(warm_start).__name__}.")
        structure, options = self._structure(), dict(solver_options or {})
        if program is not None and program._extended:
            structure = Structure(structure.title, quadratic=None, has_dual=False)
        built = program.form if program else None
        plan = registry.plan(solver, form, options, structure, self._data, self._workspace, built)
        plan.warn_of_ignored(warm_start, max_iter, time_limit)

        @cache
        def build() -> Any:
            return program or (self.primal() if plan.form == "primal" else self.dual())

        if structure.quadratic is None:
            reference.require_able(plan.first.name, build().problem)
        if not structure.has_dual:
            return self._outcome(
                uncertified.solve(build(), plan.first.name, limits, options), "primal"
            )

        request = Request(structure, self._data, self._C, self._workspace, build, tol, options)
        if warm_start is not None and plan.first.warm:
            start = points.warm_start(warm_start, self._data, request.dual, self._C, self.bounds)
            request = replace(request, start=start)
        run = drive(self._judge, plan.solvers, request, limits, plan.alternative)
        return self._outcome(self._tidied(run, structure), plan.form)

    def _solve_program(self, program: Program, solver: str, **options: Any) -> Solution:
        return self._with_C(float(program.C.value))._solve(solver, program=program, **options)

    def _path(self, Cs: Iterable[float], solver: str, **options: Any) -> list[Solution]:
        problems = [self._with_C(C) for C in checks.grid("Cs", Cs)]
        warm = self._solvers(solver)[0].warm
        solutions, last = {}, options.pop("warm_start", None)
        for each in sorted(problems, key=lambda each: each._C):
            solutions[each] = each._solve(solver, warm_start=last, **options)
            last = solutions[each] if warm else None
        return [solutions[each] for each in problems]

    def _solvers(self, name: str) -> list[Solver]:
        """Those that would run, or the error that `solve` would raise."""
        return registry.choose(str(name).lower(), self._structure(), self._data, self._workspace)

    def _tidied(self, run: Run, structure: Structure) -> Run:
        """A collapsed model becomes exactly 0, and an optimal one loses its idle rows."""
        if not run.optimal:
            if self._hopeless(run.bounds):
                return run.then(run.bounds._replace(model=self._objectives.zero()), "collapse")
            return run
        pruned = points.pruned(run.bounds, self._data, structure.box, run.limits.tol, self.bounds)
        return run.then(pruned, "prune") if pruned else run

    def _outcome(self, run: Run, form: str | None, notes: Sequence[Note] = ()) -> Solution:
        model, witness = run.bounds
        return self._solution(
            model,
            formulation=self.formulation,
            C=self._C,
            form=form,
            alpha=self._data.spread(self._alpha(witness.B)),
            **outcome.fields(self._data, run, notes),
        )

    @property
    def _cost(self) -> Array:
        """C_i"""
        return self._C * self._data.weights

    @property
    def _objectives(self) -> Objectives:
        return Objectives(self._data, self._scale, self._cost, self._upper, self._lower)

    @property
    def _judge(self) -> Judge:
        return Judge(self.bounds, self._objectives.at_zero, self._hopeless)

    def _parameter(self) -> cp.Parameter:
        return cp.Parameter(nonneg=True, value=self._C, name="C")
