"""The certificate of a point from somebody else's solver."""

from dataclasses import replace
from typing import Any

from ..basics.rounding import LEAST_GAP
from ..certificate import Bounds, Candidate
from ..conic.certifier import Certifier
from ..driver.driver import Run, drive
from ..driver.limits import Limits
from ..programs import capacity
from ..programs.built import BuiltPrimal
from ..solution import Solution
from ..solvers.plan import choose
from ..solvers.workspace import OwnOptimum
from ..statement import Statement
from . import build, foreign, outcome, solve

SHARPER = 100  # our own optimum is this much nearer than `tol`, so that the gap is the user's


def point(statement: Statement, coef: Any, intercept: Any, alpha: Any, tol: float) -> Solution:
    """A model, a dual point, or both. Our own optimum supplies the one that is missing."""
    limits, objectives = Limits(tol), statement.objectives
    if why := statement.structure().no_dual_bound:
        if coef is None or alpha is not None:
            raise ValueError(f"{why} Without a dual, alpha gives no bound: pass coef alone.")
        capacity.require_size(statement.data)
        return model(statement, build.primal(statement), coef, intercept, tol)
    given = foreign.parts_of_candidate(statement, coef, intercept, alpha)

    def evaluated(candidate: Candidate) -> Bounds:
        return objectives.bounds(candidate, limits.tol, may_resize=coef is None)

    if coef is not None and alpha is not None:
        candidate, reason = Candidate(**given), "Certify each alone to see which falls short."
        bounds = evaluated(candidate)
    else:
        ours = own_optimum(statement, limits.tol / SHARPER)
        bounds = evaluated(candidate := replace(ours.point, **given))
        if ours.gap > bounds.gap / 10:  # much of this gap may be ours, and not the user's
            ours = own_optimum(statement, LEAST_GAP)
            bounds = evaluated(candidate := replace(ours.point, **given))
        lacking = "model" if alpha is None else "dual point"
        reason = f"A better {lacking} exists: compare it with problem.solve()."
        reason = ours.reason if ours.gap > limits.tol else reason
    off = 0.0 if alpha is None else foreign.dual_violation(statement, candidate.B)
    run, notes = Run.of_point(bounds, limits, reason), foreign.notes(bounds.model, off, limits.tol)
    return outcome.solution(statement, run, notes, max(bounds.model.violation, off))


def model(
    statement: Statement, program: BuiltPrimal, coef: Any, intercept: Any, tol: float
) -> Solution:
    """A model of a primal program, against the lower bound of the conic certificate."""
    data, structure = statement.data, solve.primal_only(statement)
    given = foreign.model(data, coef, intercept, extra=True)
    limits = Limits(Limits(tol).tol / SHARPER)
    request = replace(solve.request_for(statement, structure, limits.tol, program), polish=False)
    solvers = choose("reference", structure, data, statement.workspace)
    certifier = Certifier(
        program, statement.scale, statement.advice._replace(provable=False), limits
    )
    run, notes, violation = certifier.certify(solvers, request, *given, tol)
    return outcome.solution(statement, run, notes, violation, program)


def own_optimum(statement: Statement, tol: float) -> OwnOptimum:
    """A subgradient at a foreign point would give a useless bound, so solve for our own."""
    tol, kept = max(tol, LEAST_GAP), statement.workspace.optimum
    kept = kept if kept and kept.C == statement.C else None
    if kept is None or kept.tol > tol:
        start = None if kept is None else statement.objectives.bounds(kept.point, tol)
        request = replace(solve.request_for(statement, statement.structure(), tol), start=start)
        evaluator, solvers = solve.evaluator_of(statement), solve.solvers(statement, "auto")
        run = drive(evaluator, solvers, request, Limits(tol), "another solver")
        kept = OwnOptimum(run.bounds.as_candidate(), statement.C, tol, run.bounds.gap, run.reason)
        statement.workspace.optimum = kept
    return kept
