"""The certificate of a point from somebody else's solver."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..basics.rounding import LEAST_GAP
from ..certificate import CERTIFY, Bounds, Candidate
from ..conic.certifier import Certifier
from ..driver.driver import Run, drive
from ..driver.ending import Ending, Stop
from ..driver.limits import Limits
from ..notices import Note
from ..programs import capacity
from ..programs.built import BuiltPrimal
from ..solution import Solution, with_parameters
from ..solvers.plan import choose
from ..solvers.workspace import OwnOptimum
from ..statement import Statement
from . import build, foreign, outcome, solve

SHARPER = 100  # our own optimum is this much nearer than `tol`, so that the gap is the user's


class Verdict(NamedTuple):
    """On one point, once it has been made feasible."""

    bounds: Bounds
    given: tuple[str, ...]  # which of "coef" and "alpha" are the user's
    reason: str  # to give if its gap is open
    violation: float  # by the model as it was given
    dual_violation: float = 0.0
    notes: Sequence[Note] = ()
    program: BuiltPrimal | None = None  # if the conic certificate has judged it

    def is_optimal(self, tol: float) -> bool:
        return self.bounds.optimal(tol) and max(self.violation, self.dual_violation) <= tol

    def best(self, later: "Verdict") -> "Verdict":
        """The better model and the better dual point, each with its own violation."""
        bounds = self.bounds.best(later.bounds)
        of_model = later if bounds.model is later.bounds.model else self
        of_dual = later if bounds.dual_bound is later.bounds.dual_bound else self
        return of_model._replace(bounds=bounds, dual_violation=of_dual.dual_violation)


Judge = Callable[[Any, Any, Any], Verdict]  # of coef, intercept and alpha


def point(
    statement: Statement,
    given: tuple[Any, Any, Any],
    tol: float,
    program: BuiltPrimal | None = None,
) -> Solution:
    """`given` is the user's coef, intercept and alpha."""
    limits = Limits(tol)
    verdict = judge_of(statement, limits.tol, program)(*given)
    run = Run(verdict.bounds, limits, CERTIFY, 0, Ending(Stop.FELL_SHORT, verdict.reason))
    return solution(statement, verdict, run.then(verdict.bounds, CERTIFY))


def solution(statement: Statement, verdict: Verdict, run: Run) -> Solution:
    notes, violation = verdict.notes, max(verdict.violation, verdict.dual_violation)
    if verdict.program is None:
        notes = foreign.notes(verdict.bounds.model, verdict.dual_violation, run.limits.tol)
    found = outcome.solution(statement, run, notes, violation, verdict.program)
    return with_parameters(found, given=list(verdict.given))


def given_parts(coef: Any, alpha: Any) -> tuple[str, ...]:
    return ("coef",) * (coef is not None) + ("alpha",) * (alpha is not None)


def judge_of(statement: Statement, tol: float, program: BuiltPrimal | None = None) -> Judge:
    if program is None and not statement.structure().no_dual_bound:
        return partial(_by_own_bounds, statement, tol)

    @cache
    def solved() -> tuple[BuiltPrimal, Certifier, Run, list[Note]]:
        data, structure = statement.data, solve.primal_only(statement)
        capacity.require_size(data)
        primal, limits = program or build.primal(statement), Limits(tol / SHARPER)
        request = replace(solve.request_for(statement, structure, limits.tol, primal), polish=False)
        solvers = choose("reference", structure, data, statement.workspace)
        certifier = solve.certifier_of(statement, primal, limits)
        return primal, certifier, *certifier.solve(solvers, request, "another solver")

    def by_cones(coef: Any, intercept: Any, alpha: Any) -> Verdict:
        if program is None and (coef is None or alpha is not None):
            why = statement.structure().no_dual
            raise ValueError(f"{why} Without a dual, alpha gives no bound: pass coef alone.")
        given = foreign.model(statement.data, coef, intercept, extra=True)
        primal, certifier, own, notes = solved()
        model, violation = certifier.feasible_near(*given)
        if violation > tol:
            repaired = model.objective < np.inf
            end = (
                "so a feasible model near it is certified"
                if repaired
                else "and we cannot repair it"
            )
            notes = [*notes, Note(f"The model breaks a constraint by {violation:.1e}, {end}.")]
        reason = "A better model exists: compare it with program.solve()."
        reason = own.reason if own.bounds.gap > tol else reason
        bounds = Bounds(model, own.bounds.dual_bound)
        return Verdict(bounds, ("coef",), reason, violation, notes=notes, program=primal)

    return by_cones


def _by_own_bounds(
    statement: Statement, tol: float, coef: Any, intercept: Any, alpha: Any
) -> Verdict:
    """Our own optimum supplies the model or the dual point, if one is missing."""
    given = foreign.parts_of_candidate(statement, coef, intercept, alpha)

    def evaluated(candidate: Candidate) -> Bounds:
        return statement.objectives.bounds(candidate, tol, may_resize=coef is None)

    if coef is not None and alpha is not None:
        candidate, reason = Candidate(**given), "Certify each alone to see which falls short."
        bounds = evaluated(candidate)
    else:
        ours = own_optimum(statement, tol / SHARPER)
        bounds = evaluated(candidate := replace(ours.point, **given))
        if ours.gap > bounds.gap / 10:  # much of this gap may be ours, and not the user's
            ours = own_optimum(statement, LEAST_GAP)
            bounds = evaluated(candidate := replace(ours.point, **given))
        lacking = "model" if alpha is None else "dual point"
        reason = f"A better {lacking} exists: compare it with problem.solve()."
        reason = ours.reason if ours.gap > tol else reason
    off = 0.0 if alpha is None else foreign.dual_violation(statement, candidate.B)
    return Verdict(bounds, given_parts(coef, alpha), reason, bounds.model.violation, off)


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
