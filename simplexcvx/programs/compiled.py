"""A CVXPY problem that keeps what its solver was given and returned, and that Ctrl-C can stop."""

from typing import Any

import cvxpy as cp
from cvxpy.problems.problem import SolverStats

from . import capacity

KNOWN = ("clarabel", "ecos", "osqp", "scs")  # we know the layout of their data and their answers


class CannotCompile(ValueError):
    """CVXPY has failed before any solver ran, so no other solver or setting would help."""


class Interruptible(cp.Problem):
    """Some solvers catch Ctrl-C themselves, and CVXPY would report it as their failure."""

    measured = False  # whether `external.call` is solving it, whose callers measure the accuracy
    factor = 1.0  # by which `external.call` multiplies the objective that ECOS sees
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
