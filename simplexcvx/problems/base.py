"""What every formulation shares: solving, certifying, and paths over C."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache, partial
from typing import Any, Self, cast

import cvxpy as cp
import numpy as np

from ..basics import checks, display, memory
from ..basics.atomic import PathLike
from ..basics.coding import Array
from ..basics.rounding import LEAST_GAP
from ..bounds.objectives import DualPoint, Objectives, Trial
from ..bounds.repair import shifted_down
from ..certificate import Bounds, Candidate, DualBound, Model
from ..data.data import Data
from ..duals.box import Box
from ..notices import Note
from ..programs import standard_form
from ..programs.formula import Formula
from ..programs.function import PrimalFunction
from ..programs.program import DualProgram, PrimalProgram, Program
from ..programs.standard_form import QuadraticProgram
from ..programs.statement import Dual, Primal
from ..proof import proof
from ..proof.proof import Proof
from ..solution import Solution
from ..solvers import capacity, reference
from ..solvers.external import CannotCompile
from ..solvers.plan import choose, plan
from ..solvers.registry import Solver
from ..solvers.request import Request, Structure
from ..solvers.workspace import Workspace
from ..solving import foreign, kkt, outcome, points
from ..solving.advice import Advice
from ..solving.driver import Run, drive
from ..solving.limits import Limits
from ..solving.outcome import announce
from ..solving.record import Evaluator
from ..variants.general import Certifier


class Problem(ABC):
    """What every problem offers. A problem holds checked data, and states one formulation."""

    formulation: str
    _cost_name = "C"
    _users_losses: tuple[Callable[..., Any], ...] = ()  # functions of (scores, own)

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
        self._begin(C, Data(X, y, kernel, gamma, degree, coef0, fit_intercept, sample_weight))

    def _begin(self, C: float, data: Data) -> None:
        """For a formulation with further arguments, and so a constructor of its own."""
        self._C = checks.positive(self._cost_name, C)
        self._data, self._workspace = data, Workspace()
        self._kept: foreign.OwnOptimum | None = None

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

    def _B(self, alpha: Array) -> Array:
        """The reverse."""
        return alpha

    @property
    def _arguments(self) -> dict[str, Any]:
        """The formulation's own, for `Solution.parameters`."""
        return {"C": self._C}

    @property
    def _scale(self) -> float:
        """The scores of B are scale·K·centre(B)."""
        return self._data.scale

    def _fingerprint(self) -> tuple[float, ...]:
        """Of a function that the user has written."""
        return ()

    def _provable(self) -> tuple[str, str | None, float] | None:
        """Its loss, its hull and ν, as `proof.losses` names them."""
        return None

    def _dual_size(self) -> int:
        return self._alpha(1.0 * self._data.own).size

    def _standard_form(self, B: Array) -> QuadraticProgram:
        """The dual in the entries of α, with the dual point B as its solution."""
        box, signs = cast(Box, self._structure().dual), self._B(np.ones_like(self._alpha(B)))
        return standard_form.of_box(box, self._lower(B), B, signs)

    def _formula(self, form: str) -> Formula:
        return Formula.of(getattr(self, f"_{form}"))

    def _dual_point(self, candidate: Candidate) -> DualPoint:
        return self._lower(candidate.B)

    def _dual_violation(self, B: Array) -> float:
        return foreign.dual_violation(B, self._lower(B))

    def _multipliers(self, dual_bound: DualBound) -> Array | None:
        """Those of the hull, n×T, with NaN for a score that it leaves free."""
        return None

    def _hopeless(self, bounds: Bounds) -> str | None:
        """Why the relative gap can never close, if that is plain from these bounds."""
        return None

    def _solution(self, model: Model, **fields: Any) -> Solution:
        return Solution(**fields)

    def _choose_C(self, model: tuple[Array, Array] | None = None) -> None:  # noqa: B027
        """Fix C, if the formulation leaves its value to a solve. A model may spare that solve."""

    def _with_C(self, C: Any) -> Self:
        other = copy(self)
        other._C = checks.positive("C", C)
        return other

    # What users call.

    def __repr__(self) -> str:
        data, settings = self._data, self._settings.items()
        arguments = (f"{k} = {v:g}" if isinstance(v, float) else f"{k} = {v}" for k, v in settings)
        return (
            f"<{type(self).__name__} {self.formulation}: {data.n:,} rows, {data.T} classes, "
            f"{', '.join(arguments)}>"
        )

    def _repr_html_(self) -> str:
        data = self._data
        fields = {
            "formulation": self.formulation,
            "rows": f"{data.n:,}",
            "classes": display.abridged(data.classes.tolist()),
        }
        return display.fields_as_html(type(self).__name__, fields | self._settings)

    def primal(self, *, extra: Any = None) -> PrimalProgram:
        """The primal as a CVXPY program. Nothing is solved yet.

        :param extra: points that join the basis of f, so that an extension can constrain f there.
            They have no loss. The solution's arrays run over the training rows and then these.
        """
        reference.require_size(self._data)
        self._choose_C()
        problem = self
        if extra is not None:
            problem = copy(self)
            problem._data = self._data.with_extra(extra)
        data, C = problem._data, self._parameter()
        f = PrimalFunction(data, self._scale)
        title, formula, stated = self.formulation, self._formula("primal"), self._primal(f, C)
        return PrimalProgram(title, formula, data, problem, C, f, stated)

    def dual(self) -> DualProgram:
        """The dual as a CVXPY program. Nothing is solved yet."""
        reference.require_size(self._data, one_per_row=True)  # no dual is smaller
        self._choose_C()
        C, formula = self._parameter(), self._formula("dual")
        return DualProgram(self.formulation, formula, self._data, self, C, self._dual(C))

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
        *,
        polish: bool = True,
    ) -> Solution:
        """Solve until our own relative duality gap is at most `tol`.

        :param solver: ``"auto"``, a fast method, a solver that CVXPY has installed, or
            ``"reference"``. The reference tries CVXPY's solvers in turn until the gap meets
            ``tol``, and its answer is never polished.
        :param form: ``"primal"`` or ``"dual"``, for a CVXPY solver; None picks the better.
        :param max_iter: stop after this many iterations, with the best certified point so far.
        :param time_limit: the same, in seconds.
        :param warm_start: a solution on the same rows, for any C.
        :param verbose: show the gap on standard error as it falls.
        :param solver_options: passed to a named solver.
        :param polish: if a CVXPY solver falls short, let a method of ours finish. With False,
            the solver's point is made feasible and evaluated, and nothing else.
        """
        limits = {"tol": tol, "max_iter": max_iter, "time_limit": time_limit, "verbose": verbose}
        return announce(
            self._solve(solver, form, warm_start, solver_options, polish, None, **limits)
        )

    def path(self, Cs: Iterable[float], solver: str = "auto", **options: Any) -> list[Solution]:
        """One solution for each C (μ for Scatter), in the order given.

        The kernel, its factorisation and the last solution are reused. The options are those of
        `solve`, and apply to each C.
        """
        return [announce(solution) for solution in self._path(Cs, solver, **options)]

    def certify(
        self, coef: Any = None, intercept: Any = None, tol: float = 1e-6, *, alpha: Any = None
    ) -> Solution:
        """Compute the gap of a model, a dual point, or both, from another solver.

        With both, nothing is solved. With one, the other comes from our own solver. It runs on
        the first call, and once more if a point is as accurate as its own.
        What is not feasible is repaired, and is then ``"infeasible"``.

        :param coef: laid out like `Solution.coef`. It is centred over the classes.
        :param alpha: with the shape and sign of this problem's `Solution.alpha`.
        """
        limits, data = Limits(tol), self._data
        if why := self._no_dual_bound:
            if coef is None or alpha is not None:
                raise ValueError(f"{why} Without a dual, alpha gives no bound: pass coef alone.")
            return self.primal().certify(coef, intercept, tol)
        if coef is None and (alpha is None or intercept is not None):
            raise ValueError("Pass coef (with its intercept, if any), or alpha=, or both.")
        given: dict[str, Any] = {}
        self._choose_C(model := None if coef is None else foreign.model(data, coef, intercept))
        if model is not None:
            given["coef"], given["intercept"] = model
        if alpha is not None:
            given["B"], given["variables"] = self._given_B(alpha), None

        def evaluated(candidate: Candidate) -> Bounds:
            return self._objectives.bounds(candidate, limits.tol, may_resize=coef is None)

        if coef is not None and alpha is not None:
            candidate, reason = Candidate(**given), "Certify each alone to see which falls short."
            bounds = evaluated(candidate)
        else:
            ours = self._own_optimum(limits.tol / foreign.SHARPER)
            bounds = evaluated(candidate := replace(ours.point, **given))
            if ours.gap > bounds.gap / 10:  # much of this gap may be ours, and not the user's
                ours = self._own_optimum(LEAST_GAP)
                bounds = evaluated(candidate := replace(ours.point, **given))
            lacking = "model" if alpha is None else "dual point"
            reason = f"A better {lacking} exists: compare it with problem.solve()."
            reason = ours.reason if ours.gap > limits.tol else reason
        off = 0.0 if alpha is None else self._dual_violation(candidate.B)
        run = Run(bounds, limits, "certify", 0, reason).then(bounds, "certify")
        notes = foreign.notes(bounds.model, off, limits.tol)
        return announce(self._outcome(run, notes, max(bounds.model.violation, off)))

    def kkt(self, solution: Solution) -> dict[str, float]:
        """The relative residuals of the KKT conditions, at a solution's own `a` and `alpha`.

        The keys are ``stationarity``, ``primal_feasibility``, ``dual_feasibility`` and
        ``complementarity``. All four are 0 at the optimum.
        """
        if not isinstance(solution, Solution):
            raise ValueError(
                f"kkt takes a Solution of this problem; got {type(solution).__name__}."
            )
        if why := self._no_dual_bound:
            raise ValueError(why)
        if np.isnan(solution.alpha).any():
            raise ValueError("An extended program has no alpha, so pass a solution of the problem.")
        coef, intercept = foreign.model(self._data, solution.coef, solution.intercept)
        self._choose_C((coef, intercept))
        B = self._B(foreign.alpha(self._data, solution.alpha, self._alpha(1.0 * self._data.own)))
        repaired, violation = self._lower(B), self._dual_violation(B)
        return kkt.residuals(self._objectives, coef, intercept, B, repaired, violation)

    def prove(self, digits: int = 30, *, verbose: bool = False) -> Proof:
        """Prove the optimum to this many digits, in ball arithmetic. It needs python-flint.

        The data, the weights, C and the kernel's parameters are taken as exact. If the digits are
        not reached, it warns and returns the bounds that it did prove.

        :param verbose: show each round on standard error.
        """
        if (loss := self._provable()) is None:
            raise ValueError(
                "A proof takes SC-SVM, SH-SVM and the six named hinge losses, and this is none of "
                "them. For the best bounds in float64, call solve(tol=1e-12)."
            )
        return proof.prove(self._data, self._C, loss, self._sharp_solution, digits, verbose)

    def export(self, path: PathLike) -> None:
        """Write the dual as a QP in standard form, with our solution, as ``.mat`` or ``.npz``.

        The QP is to minimise ½xᵀPx + qᵀx + r subject to l ≤ Ax ≤ u. Its optimum is minus ours.
        """

        def solved() -> tuple[Solution, QuadraticProgram]:
            solution, B = self._sharp_solution()
            solution = announce(solution) if solution.gap > Limits.tol else solution
            return solution, self._standard_form(B)

        structure = self._structure()
        if not (structure.ridge or (structure.dual and structure.dual.quadratic)):
            raise ValueError(
                "Only a dual that is a QP can be exported, and this problem's is none that we can "
                "state. Use a loss that is piecewise linear or quadratic."
            )
        standard_form.export(path, self._data, self._scale, self._dual_size(), solved)

    def _sharp_solution(self) -> tuple[Solution, Array]:
        solution = self._solve(tol=1e-9)
        return solution, self._B(solution.alpha[self._data.rows])

    def _given_B(self, alpha: Any) -> Array:
        """A user's dual point. Its rows are shifted, if that repairs it better than clipping."""
        data = self._data
        B = self._B(foreign.alpha(data, alpha, like=self._alpha(1.0 * data.own)))
        if np.ndim(alpha) == 1 or np.shape(alpha)[1] < data.T:
            return B
        point = self._lower(B)
        lowest = shifted_down(B, point.box[0])
        if point.variables is not None or np.array_equal(lowest, B):
            return B
        return max(B, lowest, key=lambda B: self._objectives.dual_bound(self._lower(B)).value)

    def bounds(self, candidate: Candidate, tol: float = 0.0) -> Bounds:
        return self._objectives.bounds(candidate, tol)

    # These leave the warnings about a result in its notes, and issue none.

    def _solve(
        self,
        solver: str = "auto",
        form: str | None = None,
        warm_start: Solution | None = None,
        solver_options: dict[str, Any] | None = None,
        polish: bool = True,
        program: Program | None = None,
        **given_limits: Any,
    ) -> Solution:
        limits = Limits(**given_limits)
        extended = program is not None and program._extended
        # The only polish of an extended program is to set its negligible coefficients to 0.
        polish = checks.flag("polish", polish) and (extended or str(solver).lower() != "reference")
        if warm_start is not None and not isinstance(warm_start, Solution):
            raise ValueError(f"warm_start must be a Solution; got {type(warm_start).__name__}.")
        structure, options = self._structure(), dict(solver_options or {})
        if extended:
            structure = self._primal_only("The program is extended.")
        built = program.form if program else None
        chosen = plan(solver, form, options, structure, self._data, self._workspace, built)
        chosen.warn_of_ignored(warm_start, limits.max_iter, limits.time_limit)

        @cache
        def build(form: str) -> Any:
            return program or (self.primal() if form == "primal" else self.dual())

        first, alone = chosen.first, len({each.name for each in chosen.solvers}) == 1
        if alone and structure.quadratic is None and not first.ours:
            capacity.require_cones(first.name, build(first.form)._problem_for(first.name))
        request = self._request(build, limits.tol, options=options, polish=polish)
        if structure.no_dual and not chosen.first.ours:
            primal, request = build(chosen.first.form), replace(request, structure=structure)
            found = self._certifier(primal, limits).solve(
                chosen.solvers, request, chosen.alternative
            )
            return self._outcome(*found, program=primal)
        if warm_start is not None and chosen.first.warm:
            evaluate = partial(self.bounds, tol=limits.tol)
            start = points.warm_start(warm_start, self._data, structure.dual, self._C, evaluate)
            request = replace(request, start=start)
        evaluator = self._evaluator
        if (polish or chosen.first.ours) and not structure.smooth:
            pruned = partial(points.pruned, self.bounds, self._data, structure.dual, limits.tol)
            evaluator = evaluator._replace(pruned=pruned)
        run = drive(evaluator, chosen.solvers, request, limits, chosen.alternative)
        if not run.optimal and self._hopeless(run.bounds):
            run = run.then(run.bounds._replace(model=self._objectives.zero()), "collapse")
        solution = self._outcome(run)
        # Newton's method can stall at the edge of a loss's domain, where a conic solver does not.
        unlimited = limits.max_iter is None and limits.time_limit is None
        stalled = structure.smooth and unlimited and solution.gap > max(limits.tol, Limits.tol)
        if stalled and str(solver).lower() == "auto" and not run.bounds.mostly_rounding:
            limits.say(f"newton stalled at a gap of {solution.gap:.1e}, so CVXPY takes over.")
            with suppress(memory.TooLarge, CannotCompile, RuntimeError):
                other = self._solve("reference", **given_limits)
                return min(solution, other, key=lambda each: each.gap)
        return solution

    def _solve_program(self, program: Program, solver: str, **options: Any) -> Solution:
        return self._with_C(float(program.C.value))._solve(solver, program=program, **options)

    def _primal_only(self, why: str) -> Structure:
        return Structure(self.formulation, quadratic=None, no_dual=why)

    def _certify_program(
        self, program: PrimalProgram, coef: Any, intercept: Any, tol: float
    ) -> Solution:
        problem, data = self._with_C(float(program.C.value)), self._data
        model = foreign.model(data, coef, intercept, extra=True)
        limits = Limits(Limits(tol).tol / foreign.SHARPER)
        structure = self._primal_only("Its primal is certified alone.")
        request = Request(
            structure,
            data,
            problem._C,
            self._workspace,
            lambda _: program,
            limits.tol,
            polish=False,
        )
        solvers = choose("reference", structure, data, self._workspace)
        found = self._certifier(program, limits).certify(solvers, request, *model, tol)
        return problem._outcome(*found, program=program)

    def _certifier(self, program: PrimalProgram, limits: Limits) -> Certifier:
        return Certifier(program, self._scale, Advice(self._data, self._cost_name), limits)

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
        return choose(str(name).lower(), self._structure(), self._data, self._workspace)

    def _own_optimum(self, tol: float) -> foreign.OwnOptimum:
        """A subgradient at a foreign point would give a useless bound, so solve for our own."""
        tol, kept = max(tol, LEAST_GAP), self._kept
        kept = kept if kept and kept.C == self._C else None
        if kept is None or kept.tol > tol:
            start = None if kept is None else self.bounds(kept.point, tol)
            request = self._request(lambda form: getattr(self, form)(), tol, start=start)
            run = drive(
                self._evaluator, self._solvers("auto"), request, Limits(tol), "another solver"
            )
            self._kept = kept = foreign.OwnOptimum.of(run, self._C)
        return kept

    def _request(self, program: Callable[[str], Any], tol: float, **more: Any) -> Request:
        return Request(
            self._structure(), self._data, self._C, self._workspace, program, tol, **more
        )

    def _outcome(
        self,
        run: Run,
        notes: Sequence[Note] = (),
        violation: float = 0.0,
        program: PrimalProgram | None = None,
    ) -> Solution:
        model, dual_bound = run.bounds
        outcome.require_precise_kernel(self._data, run.bounds, self._scale)
        multipliers = None if program else self._multipliers(dual_bound)
        extended = {"extended": True} if program and program._extended else {}
        # The multipliers of an extended program are not the paper's dual variables.
        alpha = self._alpha(dual_bound.B) * (np.nan if extended else 1)
        users_own = self._fingerprint() + (program._fingerprint() if program else ())
        if multipliers is not None:
            multipliers = self._data.spread(multipliers, absent=np.nan)
        return self._solution(
            model,
            formulation=self.formulation,
            C=self._C,
            alpha=self._data.spread(alpha),
            _multipliers=multipliers,
            _fingerprint=self._data.fingerprint + users_own,
            _arguments=self._arguments | extended | {"tol": run.limits.tol},
            **outcome.fields(self._advice, run, notes, violation),
        )

    @property
    def _no_dual_bound(self) -> str | None:
        """Why a dual point alone gives no bound, if it does not."""
        structure = self._structure()
        return None if structure.smooth else structure.no_dual

    @property
    def _advice(self) -> Advice:
        return Advice(
            self._data, self._cost_name, bool(self._provable()) and proof.takes(self._data)
        )

    @property
    def _settings(self) -> dict[str, Any]:
        data = self._data
        return self._arguments | data.kernel.arguments | {"fit_intercept": data.fit_intercept}

    @property
    def _cost(self) -> Array:
        """C_i"""
        return self._C * self._data.weights

    @property
    def _objectives(self) -> Objectives:
        return Objectives(self._data, self._scale, self._cost, self._upper, self._dual_point)

    @property
    def _evaluator(self) -> Evaluator:
        return Evaluator(
            self.bounds, lambda _: self._objectives.at_zero(), self._hopeless, self._advice
        )

    def _parameter(self) -> cp.Parameter:
        return cp.Parameter(nonneg=True, value=self._C, name=self._cost_name)
