"""Solving a primal that has no dual of ours."""

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from ..certificate import Bounds, Witness
from ..driver import Limits, Run
from ..notices import warn
from ..solvers import reference
from ..solvers.request import GaveUp
from . import estimate
from .program import PrimalProgram

SUREST = "clarabel"  # of the solvers that are always installed
VIOLATED = 1e-4  # in units of a score: far beyond the tolerances that we give any solver
FAR = 100  # times tol. The solver is asked for a hundredth of tol, so a finished one is well below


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
        if solver != SUREST:  # a first-order solver says that of a badly scaled program too
            claim, run = cvx.status, solve(program, SUREST, replace(limits, max_iter=None), {})
            warn(
                f"{solver} fell short: it called the program {claim}, which it is not. This answer "
                f"is from {SUREST}. Standardise the features, or raise {solver}'s limits."
            )
            return run
        cure = "Bound its objective below" if "unbounded" in cvx.status else "Loosen a constraint"
        raise ValueError(f"The program is {cvx.status}, according to {solver}. {cure}.") from None
    violation = max(np.max(constraint.violation(), initial=0) for constraint in cvx.constraints)
    model = program._model()
    lower, upper = estimate.enclosure(cvx, solver)
    lower, upper = min(lower, model.objective), max(upper, model.objective)
    gap = (upper - lower) / (max(-lower, upper) or 1.0) if np.isfinite(upper - lower) else np.inf
    reason = ""
    # An optimum of 0 has no small relative gap, so the absolute one must be large too.
    if FAR * limits.tol < gap < np.inf and upper - lower > limits.tol / FAR:
        reason = (
            f"{solver} ended at an estimated gap of {gap:.1e}, and tol is {limits.tol:g}. "
            "Raise its limits, standardise the features, or try another solver."
        )
    if cvx.status == cp.USER_LIMIT or violation > VIOLATED:
        reason = (
            f"{solver} ended with status {cvx.status} at an estimated gap of {gap:.1e}, and "
            f"constraints are violated by up to {violation:.1e}. Raise its limits, standardise "
            "the features, or try another solver."
        )
    # The multipliers of an extended program are not the paper's dual variables.
    B = np.full(program.own.shape, np.nan) if program._extended else program._points()[0].B
    bounds = Bounds(model, Witness(B, -np.inf, exists=False))
    return Run(bounds, limits, solver, n_iter, reason, estimated_gap=gap).then(bounds, solver)
