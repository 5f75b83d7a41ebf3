"""Solving a primal that has no dual of ours."""

from typing import Any

import cvxpy as cp
import numpy as np

from ..certificate import Bounds, Witness
from ..driver import Limits, Run
from ..solvers import reference
from ..solvers.request import GaveUp
from .program import PrimalProgram

VIOLATED = 1e-4  # in units of a score: far beyond the tolerances that we give any solver


def solve(program: PrimalProgram, solver: str, limits: Limits, options: dict[str, Any]) -> Run:
    cvx, seconds = program.problem, limits.time_limit or np.inf
    try:
        settings = reference.single_settings(solver, limits.tol)
        n_iter = reference.call(cvx, solver, settings, limits.max_iter, seconds, options)
    except GaveUp as error:
        if error.__cause__ is not None or cvx.status not in cp.settings.INF_OR_UNB:
            raise RuntimeError(
                f"{solver} {error}. Try another solver, or scale the data."
            ) from error
        cure = "Bound its objective below" if "unbounded" in cvx.status else "Loosen a constraint"
        raise ValueError(f"The program is {cvx.status}, according to {solver}. {cure}.") from None
    violation = max(np.max(constraint.violation(), initial=0) for constraint in cvx.constraints)
    reason = ""
    if cvx.status == cp.USER_LIMIT or violation > VIOLATED:
        reason = (
            f"{solver} ended with status {cvx.status}, and constraints are violated by up to "
            f"{violation:.1e}. Raise its limits, standardise the features, or try another solver."
        )
    # The multipliers of an extended program are not the paper's dual variables.
    B = np.full(program.own.shape, np.nan) if program._extended else program._points()[0].B
    bounds = Bounds(program._model(), Witness(B, -np.inf, exists=False))
    return Run(bounds, limits, solver, n_iter, reason).then(bounds, solver)
