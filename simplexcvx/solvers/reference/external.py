"""One call of a solver through CVXPY, with that solver's own names for tolerances and limits."""

from contextlib import nullcontext
from threading import RLock
from typing import Any

import cvxpy as cp
import numpy as np

from ...basics.memory import TooLarge
from ...programs.compiled import CannotCompile, Interruptible
from ..request import GaveUp

FIRST_ORDER = ("osqp", "scs")  # they go on from their last point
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


def installed() -> list[str]:
    return [name for name in map(str.lower, cp.installed_solvers()) if name not in LP_ONLY]


def settings_for(name: str, eps: float) -> dict[str, Any]:
    known: dict[str, dict[str, Any]] = {
        "clarabel": {"tol_gap_abs": eps, "tol_gap_rel": eps, "tol_feas": eps},
        "ecos": {"abstol": eps, "reltol": eps, "feastol": eps, "max_iters": 200},
        "osqp": {"eps_abs": eps, "eps_rel": eps, "max_iter": 10_000, "polishing": True},
        "scs": {"eps_abs": eps, "eps_rel": eps, "max_iters": 20_000},
        "highs": {"qp_iteration_limit": 20_000},  # it can cycle, and has no limit of its own
    }
    return known.get(name, {})


def call(
    problem: Interruptible,
    name: str,
    settings: dict[str, Any],
    max_iter: int | None,
    seconds: float,
    options: dict[str, Any],
    factor: float = 1.0,
) -> int:
    """Solve once and return the number of iterations, or raise GaveUp if there is no point.

    ECOS can be given the objective times a `factor`. The values and multipliers are not affected.
    """
    most = max_iter and min(max_iter, MOST_ITERATIONS)
    given = zip(LIMITS.get(name, ()), (most, max(seconds, 1e-6)))
    limits = {option: limit for option, limit in given if option and limit not in (None, np.inf)}
    try:
        problem.measured, problem.factor = True, factor
        with _one_at_a_time if name in CATCH_CTRL_C else nullcontext(), np.errstate(all="ignore"):
            # A user's parameter may multiply C. CVXPY then compiles anew, and need not warn of it.
            dpp = {"ignore_dpp": not (problem.is_dpp() and problem.is_dpp(quad_form_dpp="qp"))}
            problem.solve(solver=name.upper(), **(dpp | settings | limits | options))
    except Exception as error:  # each solver has exceptions of its own
        if options:
            _require_options(name, options)
        if isinstance(error, CannotCompile | TooLarge | MemoryError):
            raise
        raise GaveUp(f"raised {type(error).__name__} ({error})") from error
    finally:
        problem.measured, problem.factor = False, 1.0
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
