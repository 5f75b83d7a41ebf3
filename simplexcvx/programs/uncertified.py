"""Solving a primal for which the library cannot derive a lower bound."""

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from ..certificate import Bounds, DualBound
from ..notices import warn
from ..solvers import external
from ..solvers.request import GaveUp
from ..solving.advice import Advice
from ..solving.driver import Run
from ..solving.limits import Limits
from . import estimate
from .program import PrimalProgram

SUREST = "clarabel"  # of the solvers that are always installed
VIOLATED = 1e-4  # in units of a score: far beyond the tolerances that we give any solver
UNFINISHED = 100  # times tol: a finished solve is well below this, since it aims at tol/100


def solve(
    program: PrimalProgram, solver: str, limits: Limits, options: dict[str, Any], advice: Advice
) -> Run:
    cvx, seconds = program.problem, limits.time_limit or np.inf
    if unset := [each.name() for each in cvx.parameters() if each.value is None]:
        raise ValueError(f"The cvxpy.Parameter {unset[0]} has no value: set its value, then solve.")
    try:
        settings = external.single_settings(solver, limits.tol)
        n_iter = external.call(cvx, solver, settings, limits.max_iter, seconds, options)
    except GaveUp as error:
        if error.__cause__ is not None or cvx.status not in cp.settings.INF_OR_UNB:
            raise RuntimeError(f"{solver} {error}. {advice('try another solver')}") from error
        if solver != SUREST:  # a first-order solver says that of a badly scaled program too
            claim = cvx.status
            run = solve(program, SUREST, replace(limits, max_iter=None), {}, advice)
            warn(
                f"{solver} fell short: it called the program {claim}, which it is not. This answer "
                f"is from {SUREST}. {advice(f'raise the limits of {solver}')}"
            )
            return run
        raise _why_no_optimum(cvx, advice) from None
    with np.errstate(all="ignore"):  # NaN is a point just outside an atom's domain
        violation = max(np.nanmax(each.violation(), initial=0) for each in cvx.constraints)
    model = program._model()
    lower, upper = estimate.enclosure(cvx, solver)
    lower, upper = min(lower, model.objective), max(upper, model.objective)
    gap = (upper - lower) / (max(-lower, upper) or 1.0) if np.isfinite(upper - lower) else np.inf
    reason, cure = "", advice("raise its limits", "try another solver")
    # An optimum of 0 has no small relative gap, so the absolute one must be large too.
    if UNFINISHED * limits.tol < gap < np.inf and upper - lower > limits.tol / UNFINISHED:
        reason = (
            f"{solver} ended at an estimated gap of {gap:.1e}, and tol is {limits.tol:g}. {cure}"
        )
    if cvx.status == cp.USER_LIMIT or violation > VIOLATED:
        reason = (
            f"{solver} ended with status {cvx.status} at an estimated gap of {gap:.1e}, and "
            f"constraints are violated by up to {violation:.1e}. {cure}"
        )
    # The multipliers of an extended program are not the paper's dual variables.
    B = np.full(program.own.shape, np.nan) if program._extended else program._points()[0].B
    bounds = Bounds(model, DualBound(B, -np.inf, exists=False))
    run = Run(bounds, limits, solver, n_iter, reason, estimated_gap=gap, form="primal")
    return run.then(bounds, solver)


def _why_no_optimum(cvx: cp.Problem, advice: Advice) -> Exception:
    """A badly scaled objective can make a solver claim infeasibility, so we ask without it."""
    status = cvx.status
    if "unbounded" in status:
        return ValueError(
            f"The program is {status}, according to {SUREST}. Bound its objective below."
        )
    domain = [each for each in cvx.objective.expr.domain if each.is_dcp()]
    alone = external.Interruptible(cp.Minimize(0), [*cvx.constraints, *domain])
    try:
        external.call(alone, SUREST, {}, None, np.inf, {})
    except GaveUp:
        return ValueError(f"The program is {status}, according to {SUREST}. Loosen a constraint.")
    cure = advice("scale the loss so that its constants are near 1", "lower {C}")
    return RuntimeError(f"{SUREST} failed on a badly scaled loss or penalty. {cure}")
