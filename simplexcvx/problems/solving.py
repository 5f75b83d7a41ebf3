"""From a user's call to a driver's run: `solve`, `path` and `certify`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np

from .. import checks
from ..certificate import Bounds, Candidate, Witness
from ..driver import Driver
from ..notices import warn
from ..solution import Solution
from ..solvers import reference, table
from ..solvers.request import GaveUp, Request
from . import outcome, points

if TYPE_CHECKING:
    from .base import Problem


def solve(
    problem: Problem,
    solver: str = "auto",
    form: str | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    time_limit: float | None = None,
    warm_start: Solution | None = None,
    verbose: bool = False,
    solver_options: dict[str, Any] | None = None,
    *,
    program: Any = None,
) -> Solution:
    """`Problem.solve`, with the warnings about the result left in its notes."""
    checks.choice("form", form, (None, "primal", "dual"))
    driver = Driver(
        problem.bounds,
        problem._hopeless,
        checks.positive("tol", tol),
        None if max_iter is None else checks.count("max_iter", max_iter),
        None if time_limit is None else checks.positive("time_limit", time_limit),
        verbose,
    )
    name, options = str(solver).lower(), dict(solver_options or {})
    if options and name == "auto":
        raise ValueError(
            "solver_options needs a named solver, since 'auto' may pick any: name one."
        )
    if program is not None and name in table.FAST:
        raise ValueError(
            f"A program needs a CVXPY solver such as 'clarabel'; {name!r} is for problem.solve()."
        )
    if name != "auto":
        driver.alternative = "solver='auto'"
    name = "clarabel" if program is not None and name == "auto" else name
    solvers = table.choose(name, problem._kind, problem._data)
    first = solvers[0]
    used = (
        program.form if program is not None else first.form or form or _better_form(problem, name)
    )
    _warn_of_ignored(first, driver, used, form, warm_start, options)

    build = cache(lambda: program or (problem.primal() if used == "primal" else problem.dual()))
    request = _request(problem, driver.tol, build, options)
    extended = program is not None and program._extended
    users_own = extended or problem._kind == "scatter-custom"
    if users_own and name in table.QP_ONLY and not build().problem.is_qp():
        raise ValueError(f"{name} solves only QPs, and this is none. Use 'clarabel' or 'ecos'.")
    if extended or not problem._certifiable:
        return _uncertified(problem, build(), first.name, driver, options)
    if warm_start is not None and first.warm:
        request = replace(request, start=points.warm_start(problem, request.dual, warm_start))
    _drive(problem, driver, solvers, request)
    if not driver.bounds.optimal(tol) and problem._hopeless(driver.bounds):
        driver.keep(driver.bounds._replace(model=problem._zero()), "collapse")
    else:
        points.prune(problem, driver)
    return outcome.certified(problem, driver, driver.solver or first.name, used)


def path(problem: Problem, Cs: Iterable[float], solver: str, **options: Any) -> list[Solution]:
    problems = [problem._with_C(C) for C in checks.grid("Cs", Cs)]
    warm = table.choose(str(solver).lower(), problem._kind, problem._data)[0].warm
    solutions, last = {}, options.pop("warm_start", None)
    for each in sorted(problems, key=lambda each: each._C):
        solutions[each] = solve(each, solver, warm_start=last, **options)
        last = solutions[each] if warm else None
    return [solutions[each] for each in problems]


def certify(problem: Problem, coef: Any, intercept: Any, tol: float) -> Solution:
    tol = checks.positive("tol", tol)
    if not problem._certifiable:
        raise ValueError("Without the conjugate of the loss there is no bound: pass conjugate=.")
    coef, intercept = points.foreign_model(problem, coef, intercept)
    # A subgradient at the foreign point would give a useless bound, so solve for our own.
    driver = Driver(problem.bounds, problem._hopeless, max(tol / 100, 1e-12))
    solvers = table.choose("auto", problem._kind, problem._data)
    _drive(problem, driver, solvers, _request(problem, driver.tol, problem.dual, {}))
    if driver.bounds.optimal(tol):
        driver.reason = "A better model exists: compare this one with problem.solve()."
    model = problem.bounds(Candidate(driver.bounds.witness.B, coef, intercept), tol).model
    driver.tol = tol
    driver.keep(Bounds(model, driver.bounds.witness), "certify")
    given, kept = (
        np.abs(c).sum() + np.abs(b).sum()
        for c, b in ((coef, intercept), (model.coef, model.intercept))
    )
    solution = outcome.certified(problem, driver, "certify", None)
    if kept < (1 - tol) * given:
        note = f"The model broke the hull constraint, so {kept / given:.9g} times it is certified."
        return replace(solution, notes=(*solution.notes, note))
    return solution


def _request(problem: Problem, tol: float, program: Any, options: dict[str, Any]) -> Request:
    return Request(
        problem.formulation, problem._data, problem._C, problem._box(), program, tol, options
    )


def _drive(problem: Problem, driver: Driver, solvers: list[table.Solver], request: Request) -> None:
    driver.run(solvers, request)
    if driver.best is None:
        driver.offer(Candidate(np.zeros(problem._data.own.shape)), "no point")
        driver.keep(driver.bounds._replace(model=problem._zero()), "no point")


def _better_form(problem: Problem, solver: str) -> str:
    """As measured by benchmarks/grid.py."""
    dual = solver == "osqp" and not problem._data.linear and problem._certifiable
    return "dual" if dual else "primal"


def _warn_of_ignored(
    solver: table.Solver,
    driver: Driver,
    used: str,
    form: str | None,
    warm_start: Any,
    options: dict[str, Any],
) -> None:
    if warm_start is not None and not isinstance(warm_start, Solution):
        raise ValueError(f"warm_start must be a Solution; got {type(warm_start).__name__}.")
    name = solver.name
    if warm_start is not None and not solver.warm:
        able = ", ".join(repr(other.name) for other in table.FAST.values() if other.warm)
        warn(f"{name} cannot use a warm start, and starts cold. These can: {able}.")
    if form not in (None, used):
        warn(
            f"form={form!r} is ignored: {name} solves the {used} here. A CVXPY solver takes either."
        )
    if solver.form is None:
        limits = reference.LIMITS.get(name, (None, None))
        for option, limit in zip(("max_iter", "time_limit"), limits):
            if getattr(driver, option) is not None and limit is None:
                warn(f"{name} has no {option} that we know of: it is checked only between solves.")
    elif unknown := sorted(set(options) - set(solver.options)):
        warn(f"{name} ignores the options {unknown}. It takes {list(solver.options) or 'none'}.")


def _uncertified(
    problem: Problem, program: Any, solver: str, driver: Driver, options: dict[str, Any]
) -> Solution:
    """Solve a primal that has no dual of ours."""
    cvx, seconds = program.problem, driver.time_limit or np.inf
    try:
        driver.n_iter = reference.call(
            cvx, solver, driver.tol, driver.max_iter, seconds, options, polished=False
        )
    except GaveUp as error:
        if error.__cause__ is not None or cvx.status not in cp.settings.INF_OR_UNB:
            raise RuntimeError(
                f"{solver} {error}. Try another solver, or scale the data."
            ) from error
        cure = "Bound its objective below" if "unbounded" in cvx.status else "Loosen a constraint"
        raise ValueError(f"The program is {cvx.status}, according to {solver}. {cure}.") from None
    violation = max(np.max(constraint.violation(), initial=0) for constraint in cvx.constraints)
    if cvx.status == cp.USER_LIMIT or violation > 1e-4:
        driver.reason = (
            f"{solver} ended with status {cvx.status}, and constraints are violated by up to "
            f"{violation:.1e}. Raise its limits, standardise the features, or try another solver."
        )
    # The multipliers of an extended program are not the paper's dual variables.
    B = np.full(program.own.shape, np.nan) if program._extended else program._read_dual()
    driver.keep(Bounds(program._model(), Witness(B, -np.inf)), solver)
    return outcome.uncertified(problem, driver, solver)
