"""The reference route: a CVXPY program, solved, polished, and solved again more tightly."""

import warnings
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import cvxpy as cp
import numpy as np

from .. import memory
from ..data import Data
from . import active, pg
from .request import Candidates, GaveUp, Request, Structure

POLISH_CANDIDATES = 6
QP_ONLY = ("osqp", "highs", "piqp", "proxqp", "daqp", "qpalm")
# Each solver's names for its limits on iterations and on seconds.
LIMITS = {
    "clarabel": ("max_iter", "time_limit"),
    "ecos": ("max_iters", None),
    "osqp": ("max_iter", "time_limit"),
    "scs": ("max_iters", "time_limit_secs"),
    "highs": ("qp_iteration_limit", "time_limit"),
}


class Interruptible(cp.Problem):
    """OSQP and ECOS catch Ctrl-C themselves, and CVXPY would report it as a solver's failure."""

    def unpack_results(self, solution: Any, chain: Any, inverse_data: Any) -> None:
        name = chain.solver.name()
        if (name == cp.OSQP and solution.info.status == "interrupted") or (
            name == cp.ECOS and solution["info"]["exitFlag"] == -4
        ):
            raise KeyboardInterrupt
        super().unpack_results(solution, chain, inverse_data)


def installed() -> list[str]:
    return [name.lower() for name in cp.installed_solvers()]


def require_size(data: Data, name: str = "") -> None:
    """Refuse a program that the solver would not finish. The limits were found by trial."""
    limit = 4e6 if name == "ecos" else 1e7
    entries = (data.X.size if data.linear else data.n**2) * (data.T - 1)
    if entries > limit:
        raise memory.TooLarge(
            f"Too large for this CVXPY route: {data.n:,} rows and {data.T} classes make a program "
            f"of {entries:,} coefficients, and the limit is {limit:,.0f}. Use solver='auto', which "
            "gives the same certificate for the built-in formulations, or fewer rows."
        )


def require_able(name: str, problem: cp.Problem) -> None:
    if name in QP_ONLY and not problem.is_qp():
        raise ValueError(f"{name} solves only QPs, and this is none. Use 'clarabel' or 'ecos'.")


def better_form(name: str, structure: Structure, data: Data) -> str:
    """As measured by benchmarks/grid.py."""
    return "dual" if name == "osqp" and not data.linear and structure.has_dual else "primal"


def run(name: str, request: Request) -> Candidates:
    program, n_iter, failure = request.program(), 0, None
    for accuracy in (request.tol, request.tol * 1e-3):
        left = None if request.max_iter is None else request.max_iter - n_iter
        try:
            n_iter += call(
                program.problem, name, accuracy, left, request.seconds_left(), request.options
            )
        except GaveUp as error:
            failure = failure or error
            continue
        points = [replace(point, n_iter=n_iter) for point in program._points()]
        yield from points
        if program.problem.status == cp.USER_LIMIT and set(LIMITS.get(name, ())) & set(
            request.options
        ):
            raise GaveUp("was cut short by the limit in solver_options")
        if request.structure.box is None or not np.isfinite(points[0].B).all():
            continue
        multipliers = request.dual.multipliers_of(points[0].intercept, points[0].rho)
        # The logistic dual has no active set, but is strongly concave.
        polish = pg.steps if request.dual.entropy else active.polish
        with suppress(GaveUp, np.linalg.LinAlgError):  # a tighter solve may give a better start
            for point in islice(polish(request, points[0].B, multipliers), POLISH_CANDIDATES):
                yield replace(point, n_iter=n_iter, stage="polish")
    if failure:
        raise failure


def call(
    problem: cp.Problem,
    name: str,
    accuracy: float,
    max_iter: int | None,
    seconds: float,
    options: dict[str, Any],
    *,
    polished: bool = True,
) -> int:
    """Solve once and return the number of iterations, or raise GaveUp if there is no point."""
    settings = _settings(name, accuracy, polished)
    for option, limit in zip(LIMITS.get(name, ()), (max_iter, max(seconds, 1e-6))):
        if option and limit not in (None, np.inf):
            settings[option] = limit
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")  # we measure that
            with np.errstate(all="ignore"):
                problem.solve(solver=name.upper(), **(settings | options))
    except Exception as error:  # each solver has exceptions of its own
        raise GaveUp(f"raised {type(error).__name__} ({error})") from error
    if problem.status not in cp.settings.SOLUTION_PRESENT:
        raise GaveUp(f"returned no point (status {problem.status})")
    return int(problem.solver_stats.num_iters or 0)


def _settings(name: str, accuracy: float, polished: bool) -> dict[str, Any]:
    """Options that aim at a relative gap of `accuracy`. The solvers' own measures run loose."""
    eps = min(max(accuracy * 1e-2, 1e-13), 1e-5)
    first_order = eps
    if polished:  # a first-order solver need only come near enough for the polish to take over
        first_order = min(max(accuracy * 100, 1e-10), 1e-4)
    known: dict[str, dict[str, Any]] = {
        "clarabel": {"tol_gap_abs": eps, "tol_gap_rel": eps, "tol_feas": eps},
        "ecos": {"abstol": eps, "reltol": eps, "feastol": eps, "max_iters": 200},
        "osqp": {"eps_abs": first_order, "eps_rel": first_order, "max_iter": 10_000},
        "scs": {"eps_abs": first_order, "eps_rel": first_order, "max_iters": 20_000},
    }
    if polished:  # one polish is enough, and our own programs are never infeasible
        known["osqp"] |= {"polishing": False, "eps_prim_inf": 1e-15, "eps_dual_inf": 1e-15}
    # Without this, CVXPY would carry one call's limits into the next.
    return known.get(name, {}) | {"warm_start": False}
