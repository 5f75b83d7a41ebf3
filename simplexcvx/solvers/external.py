"""One call of a solver through CVXPY, with that solver's own names for tolerances and limits."""

from contextlib import nullcontext
from threading import RLock
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.problems.problem import SolverStats

from ..basics.memory import TooLarge
from . import capacity
from .request import GaveUp

KNOWN = ("clarabel", "ecos", "osqp", "scs")  # we know the layout of their data and their answers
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


class CannotCompile(ValueError):
    """CVXPY has failed before any solver ran, so no other solver or setting would help."""


class Interruptible(cp.Problem):
    """Some solvers catch Ctrl-C themselves, and CVXPY would report it as their failure."""

    measured = False  # whether `call` is solving it, whose callers measure the accuracy
    factor = 1.0  # by which `call` multiplies the objective that ECOS sees
    _fits = ""  # the solver for which its memory has been checked

    def get_problem_data(self, *arguments: Any, **options: Any) -> Any:
        try:
            data, chain, inverse_data = super().get_problem_data(*arguments, **options)
        except Exception as error:  # CVXPY raises errors of every kind here
            if not self.measured or isinstance(error, cp.SolverError | MemoryError):
                raise
            raise CannotCompile(
                f"CVXPY cannot compile this program ({type(error).__name__}: {error}). State that "
                "part in another way."
            ) from error
        name = chain.solver.name().lower()
        if self.measured and name != self._fits:  # later runs have that memory already
            capacity.require_memory(name, data)
            self._fits = name
        if self.factor != 1:
            data["c"] = self.factor * data["c"]
        self.given = (
            data,
            float(inverse_data[-1]["offset"]) if name in KNOWN else 0.0,
            self.factor,
        )
        return data, chain, inverse_data

    def unpack_results(self, solution: Any, chain: Any, inverse_data: Any) -> None:
        name, self.raw = chain.solver.name(), solution  # the raw answer serves `ConicPoint`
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
        for key, z in answer.dual_vars.items() if self.factor != 1 else ():
            parts = isinstance(z, list)  # an explicit cone has one for each of its arguments
            answer.dual_vars[key] = [each / self.factor for each in z] if parts else z / self.factor
        self.unpack(answer)
        self._solver_stats = SolverStats.from_dict(answer.attr, name)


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
