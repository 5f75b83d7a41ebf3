"""A solve: choose the solvers, and the certificate that judges their candidates.

A formulation with a dual, or with a smooth loss, is judged by its own two bounds. An extended
program, or any other loss, is judged by the conic certificate.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, cast

from ..basics import checks, memory
from ..basics.coding import Array
from ..conic.certifier import Certifier
from ..driver.driver import Run, drive
from ..driver.limits import Limits
from ..driver.record import Evaluator
from ..notices import Note
from ..programs import capacity
from ..programs.built import Built, BuiltPrimal
from ..programs.compiled import CannotCompile
from ..solution import Solution
from ..solvers.plan import Plan, choose, plan
from ..solvers.registry import RESTRICTED, Solver
from ..solvers.request import Request, Structure
from ..statement import Statement
from . import build, outcome, points, restricted


def solve(
    statement: Statement,
    solver: str = "auto",
    *,
    form: str | None = None,
    warm_start: Solution | None = None,
    solver_options: dict[str, Any] | None = None,
    polish: bool = True,
    program: Built | None = None,
    **given_limits: Any,
) -> Solution:
    """`program` is one that the user has built. The other arguments are `Problem.solve`'s."""
    limits, name = Limits(**given_limits), str(solver).lower()
    extended = program is not None and program.extended
    if warm_start is not None and not isinstance(warm_start, Solution):
        raise ValueError(f"warm_start must be a Solution; got {type(warm_start).__name__}.")
    structure = primal_only(statement) if extended else statement.structure()
    # The only polish of an extended or penalised program sets its negligible coefficients to 0.
    only_prunes = extended or structure.penalised is not None
    polish = checks.flag("polish", polish) and (only_prunes or name != "reference")
    request = request_for(statement, structure, limits.tol, program)
    request = replace(request, options=dict(solver_options or {}), polish=polish)
    chosen = plan(name, form, request, program.form if program else None)
    if name == "auto" and chosen.first.ours:  # the driver can use a start, if that method cannot
        chosen.solvers[0] = replace(chosen.first, warm=True)
    chosen.warn_of_ignored(warm_start, limits.max_iter, limits.time_limit)

    first, alone = chosen.first, len({each.name for each in chosen.solvers}) == 1
    on_features = partial(_by_reference, limits=limits)
    if structure.penalised and first is RESTRICTED:
        run, notes = restricted.solve(statement, structure.penalised.regulariser, on_features)
        return outcome.solution(statement, run, notes)
    if alone and structure.quadratic is None and not first.ours:
        capacity.require_cones(first.name, request.program(first.form).problem_for(first.name))
    if structure.no_dual and not first.ours:
        primal = cast(BuiltPrimal, request.program("primal"))
        run, notes = _by_cones(statement, chosen, request, limits)
        if structure.penalised and polish and name == "reference" and program is None:
            run = restricted.without_negligible_features(statement, run, on_features)
        return outcome.solution(statement, run, notes, program=primal)
    run = _by_own_bounds(statement, chosen, request, limits, warm_start)
    solution = outcome.solution(statement, run)
    if name == "auto" and structure.by_tangents and _has_stalled(run):
        # Newton's method can stall at the edge of a loss's domain, where a conic solver does not.
        limits.say(f"newton stalled at a gap of {solution.gap:.1e}, so CVXPY takes over.")
        with suppress(memory.TooLarge, CannotCompile, RuntimeError):
            other = solve(statement, "reference", **given_limits)
            return min(solution, other, key=lambda each: each.gap)
    return solution


def path(
    statement: Statement,
    Cs: Iterable[float],
    solver: str,
    *,
    warm_start: Solution | None = None,
    starts: Sequence[Solution | None] = (),
    **options: Any,
) -> list[Solution]:
    """Each solve starts from the one at the next lower C, or from its own entry in `starts`."""
    statements = [statement.with_C(C) for C in checks.grid("Cs", Cs)]
    warm = solvers(statement, solver)[0].warm
    own_starts, solutions = dict(zip(statements, starts)) if warm else {}, {}
    for each in sorted(statements, key=lambda each: each.C):
        solutions[each] = solve(
            each, solver, warm_start=own_starts.get(each, warm_start), **options
        )
        warm_start = solutions[each] if warm else None
    return [solutions[each] for each in statements]


def sharp(statement: Statement) -> tuple[Solution, Array]:
    """A solution that is accurate enough to export, or to start a proof from, and its B."""
    solution = solve(statement, tol=1e-9)
    return solution, statement.B(solution.alpha[statement.data.rows])


def solvers(statement: Statement, name: str) -> list[Solver]:
    """Those that would run, or the error that `solve` would raise."""
    return choose(str(name).lower(), statement.structure(), statement.data, statement.workspace)


def primal_only(statement: Statement) -> Structure:
    """Of a program that the conic certificate will judge."""
    penalised, why = statement.structure().penalised, "The program is extended."
    return Structure(statement.name, quadratic=None, no_dual=why, penalised=penalised)


def request_for(
    statement: Statement, structure: Structure, tol: float, program: Built | None = None
) -> Request:
    built = cache(lambda form: program or build.program(statement, form))
    return Request(structure, statement.data, statement.C, statement.workspace, built, tol)


def evaluator_of(statement: Statement) -> Evaluator:
    objectives = statement.objectives
    return Evaluator(
        objectives.bounds, lambda _: objectives.at_zero(), statement.unattainable, statement.advice
    )


def certifier_of(statement: Statement, primal: BuiltPrimal, limits: Limits) -> Certifier:
    return Certifier(primal, statement.scale, statement.advice._replace(provable=False), limits)


def _by_cones(
    statement: Statement, chosen: Plan, request: Request, limits: Limits
) -> tuple[Run, list[Note]]:
    certifier = certifier_of(statement, cast(BuiltPrimal, request.program("primal")), limits)
    return certifier.solve(chosen.solvers, request, chosen.alternative)


def _by_reference(statement: Statement, limits: Limits) -> tuple[Run, list[Note]]:
    request = request_for(statement, statement.structure(), limits.tol)
    return _by_cones(statement, plan("reference", None, request, None), request, limits)


def _by_own_bounds(
    statement: Statement, chosen: Plan, request: Request, limits: Limits, old: Solution | None
) -> Run:
    data, structure, evaluator = statement.data, request.structure, evaluator_of(statement)
    dual = (structure.penalised.loss if structure.penalised else structure).dual
    if old is not None and chosen.first.warm:
        evaluate = partial(statement.objectives.bounds, tol=limits.tol)
        start = points.warm_start(old, data, dual, statement.C, evaluate)
        request = replace(request, start=start)
    if (request.polish or chosen.first.ours) and not structure.by_tangents:
        pruned = points.pruned_features if structure.penalised else points.pruned
        evaluator = evaluator._replace(
            pruned=partial(pruned, evaluator.bounds, data, dual, limits.tol)
        )
    run = drive(evaluator, chosen.solvers, request, limits, chosen.alternative)
    if not run.optimal and (ending := statement.unattainable(run.bounds)):
        at_zero = run.bounds._replace(model=statement.objectives.zero())
        return replace(run, ending=ending).then(at_zero, "collapse")
    return run


def _has_stalled(run: Run) -> bool:
    """Whether neither the user's limits nor rounding explain why the gap is still open."""
    limits = run.limits
    unlimited = limits.max_iter is None and limits.time_limit is None
    is_open = run.bounds.gap > max(limits.tol, Limits.tol)
    return unlimited and is_open and not run.bounds.mostly_rounding
