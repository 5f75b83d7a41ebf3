"""The reference route: a CVXPY program, solved more and more tightly, and at last polished."""

from contextlib import nullcontext
from dataclasses import replace
from threading import RLock
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.problems.problem import SolverStats

from ..basics import memory
from ..certificate import Candidate
from ..data.data import Data
from ..duals.piece_dual import PieceDual
from . import polish
from .request import Candidates, GaveUp, OutOfIterations, Request, Structure

FIRST_ORDER = ("osqp", "scs")  # they go on from their last point
QP_ONLY = ("osqp", "highs", "piqp", "proxqp", "daqp", "qpalm")
LP_ONLY = ("scipy", "glpk", "glpk_mi", "cbc", "glop", "pdlp")  # no SVM is a linear program
# Each solver's names for its limits on iterations and on seconds.
LIMITS = {
    "clarabel": ("max_iter", "time_limit"),
    "ecos": ("max_iters", None),
    "osqp": ("max_iter", "time_limit"),
    "scs": ("max_iters", "time_limit_secs"),
    "highs": ("qp_iteration_limit", "time_limit"),
}
MOST_ITERATIONS = 2**31 - 1  # they count in 32 bits
# These swap the handler of Ctrl-C and keep the old one in a global, so two at once would lose it.
CATCH_CTRL_C = ("osqp", "ecos", "ecos_bb", "scs")
_one_at_a_time = RLock()


class Interruptible(cp.Problem):
    """Some solvers catch Ctrl-C themselves, and CVXPY would report it as their failure."""

    measured = False  # whether `call` is solving it, whose callers measure the accuracy

    def unpack_results(self, solution: Any, chain: Any, inverse_data: Any) -> None:
        name, self.raw = chain.solver.name(), solution  # the raw answer serves `estimate`
        if (
            (name == cp.OSQP and solution.info.status == "interrupted")
            or (name == cp.ECOS and solution["info"]["exitFlag"] == -4)
            or (name == cp.SCS and solution["info"]["status_val"] == -5)
        ):
            raise KeyboardInterrupt
        if not self.measured:
            super().unpack_results(solution, chain, inverse_data)
            return
        # The same without CVXPY's warning of inaccuracy, which no filter can hide from one thread.
        answer = chain.invert(solution, inverse_data)
        if answer.status in cp.settings.ERROR:
            raise cp.SolverError(f"Solver '{name}' failed.")
        if name == cp.SCS and answer.status == cp.OPTIMAL_INACCURATE:
            answer.status = cp.USER_LIMIT  # SCS says that only at a limit
        self.unpack(answer)
        self._solver_stats = SolverStats.from_dict(answer.attr, name)


def installed() -> list[str]:
    return [name for name in map(str.lower, cp.installed_solvers()) if name not in LP_ONLY]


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


def require_qp(name: str, problem: cp.Problem) -> None:
    if not problem.is_qp():
        raise ValueError(f"{name} solves only QPs, and this is none. Use 'clarabel' or 'ecos'.")


def better_form(name: str, structure: Structure, data: Data) -> str:
    """As measured by benchmarks/grid.py. A dual of curved pieces is a QP when its primal is not."""
    if name in QP_ONLY and isinstance(structure.dual, PieceDual) and structure.dual.H.any():
        return "dual"
    return "dual" if name == "osqp" and not data.linear and not structure.no_dual else "primal"


def run(name: str, request: Request) -> Candidates:
    program, n_iter, failure = request.program(), 0, None
    reached: list[Candidate] = []
    users_limit: GaveUp | None = None
    for eps in _tolerances(name, request.tol):
        left = None if request.max_iter is None else request.max_iter - n_iter
        settings = _settings(name, eps) | {"warm_start": name in FIRST_ORDER and bool(reached)}
        if name == "osqp":
            settings |= _osqp_settings(request.data)
        try:
            n_iter += call(
                program.problem, name, settings, left, request.seconds_left(), request.options
            )
        except GaveUp as error:
            failure = failure or error
            continue
        points = [replace(point, n_iter=n_iter) for point in program._points()]
        reached.append(points[0])
        yield from points
        spent = request.max_iter is not None and n_iter >= request.max_iter
        at_limit = program.problem.status == cp.USER_LIMIT
        if spent:
            users_limit = OutOfIterations()
        elif at_limit and set(LIMITS.get(name, ())) & set(request.options):
            users_limit = GaveUp("was cut short by the limit in solver_options")
        if spent or at_limit:
            break  # a tighter tolerance would end at the same limit

    # A user's limit that cuts the very first run short is not polished away.
    if request.polish and not (users_limit and len(reached) == 1):
        # The tightest run may have broken down, so the one before it is a start too.
        for start in reached[:-3:-1]:
            yield from polish.run(request, replace(start, n_iter=n_iter))
    if reason := users_limit or failure:
        raise reason


def _tolerances(name: str, tol: float) -> list[float]:
    """A solver's own measures run loose, so each tolerance is tried if the last fell short."""
    if name in FIRST_ORDER:  # loose ones too, since OSQP's own polishing often ends it there
        return [eps for eps in (1e-4, 1e-6, 1e-8, 1e-10, 1e-12) if eps >= min(1e-7 * tol, 1e-6)]
    return sorted({min(max(share * tol, 1e-13), 1e-4) for share in (1e-3, 1e-6)}, reverse=True)


def _settings(name: str, eps: float) -> dict[str, Any]:
    known: dict[str, dict[str, Any]] = {
        "clarabel": {"tol_gap_abs": eps, "tol_gap_rel": eps, "tol_feas": eps},
        "ecos": {"abstol": eps, "reltol": eps, "feastol": eps, "max_iters": 200},
        "osqp": {"eps_abs": eps, "eps_rel": eps, "max_iter": 10_000, "polishing": True},
        "scs": {"eps_abs": eps, "eps_rel": eps, "max_iters": 20_000},
        "highs": {"qp_iteration_limit": 20_000},  # it can cycle, and has no limit of its own
    }
    return known.get(name, {})


def _osqp_settings(data: Data) -> dict[str, Any]:
    """For our own programs, which are never infeasible, and whose gap we check ourselves."""
    settings = {"eps_prim_inf": 1e-15, "eps_dual_inf": 1e-15, "check_dualgap": False}
    # Its step size swings if it adapts often, most of all with the linear kernel, whose iterations
    # are cheap. These figures were set by trial, with benchmarks/grid.py.
    if data.linear:
        return settings | {"adaptive_rho_interval": 1000, "max_iter": 40_000}
    return settings | {"adaptive_rho_interval": 200}


def single_settings(name: str, tol: float) -> dict[str, Any]:
    """For a program that gets one solve, since no gap of ours can ask for another."""
    # With a warm start, CVXPY would carry one call's limits into the next.
    return _settings(name, min(max(tol * 1e-2, 1e-13), 1e-5)) | {"warm_start": False}


def call(
    problem: Interruptible,
    name: str,
    settings: dict[str, Any],
    max_iter: int | None,
    seconds: float,
    options: dict[str, Any],
) -> int:
    """Solve once and return the number of iterations, or raise GaveUp if there is no point."""
    most = max_iter and min(max_iter, MOST_ITERATIONS)
    given = zip(LIMITS.get(name, ()), (most, max(seconds, 1e-6)))
    limits = {option: limit for option, limit in given if option and limit not in (None, np.inf)}
    try:
        problem.measured = True
        with _one_at_a_time if name in CATCH_CTRL_C else nullcontext(), np.errstate(all="ignore"):
            problem.solve(solver=name.upper(), **(settings | limits | options))
    except Exception as error:  # each solver has exceptions of its own
        if options:
            _require_options(name, options)
        raise GaveUp(f"raised {type(error).__name__} ({error})") from error
    finally:
        problem.measured = False
    if problem.status not in cp.settings.SOLUTION_PRESENT:
        raise GaveUp(f"returned no point (status {problem.status})")
    return int(problem.solver_stats.num_iters or 0)


def _require_options(name: str, options: dict[str, Any]) -> None:
    """If the solver fails on a trivial program too, the user's options are at fault."""
    x = cp.Variable()
    trivial = Interruptible(cp.Minimize(cp.square(x)), [x >= 1])
    trivial.measured = True
    try:
        with _one_at_a_time:
            trivial.solve(solver=name.upper(), **options)
    except Exception as error:  # each solver has exceptions of its own
        if hasattr(trivial, "raw"):  # it took the options, and ran
            return
        raise ValueError(
            f"{name} cannot use solver_options={options} ({error}). Spell them as its own manual "
            "does. For limits, pass max_iter or time_limit to solve."
        ) from None
