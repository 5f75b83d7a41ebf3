"""The reference route: a CVXPY program, solved more and more tightly, and at last polished."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

import cvxpy as cp
import numpy as np

from ...certificate import Candidate
from ...data.data import Data
from ...duals.piece_dual import PieceDual
from ...programs import capacity
from ...programs.built import Built, BuiltPrimal
from ...programs.capacity import QP_ONLY
from ...programs.compiled import Interruptible
from ..request import Candidates, GaveUp, OutOfIterations, Request, Structure
from . import external, polish
from .external import FIRST_ORDER, LIMITS

OSQP_BUDGET = 2000  # iterations, so that a slow OSQP soon hands over to the next solver


def order(structure: Structure, data: Data) -> tuple[str, ...]:
    """In which solver="reference" tries them, as measured by benchmarks/reference.py."""
    if data.linear or structure.no_dual:
        return "clarabel", "ecos", "osqp"
    return "osqp", "clarabel", "ecos"


def better_form(name: str, structure: Structure, data: Data) -> str:
    """As measured by benchmarks/grid.py."""
    if structure.no_dual:
        return "primal"
    if name in QP_ONLY and isinstance(structure.dual, PieceDual) and structure.dual.H.any():
        return "dual"  # a dual of curved pieces is a QP when its primal is not
    if structure.one_per_row and capacity.prefers_square(data):
        return (
            "primal"
            if data.linear and capacity.coefficients(data) <= capacity.most_coefficients(name)
            else "dual"
        )
    return "dual" if name == "osqp" and not data.linear else "primal"


def run(name: str, form: str, request: Request) -> Candidates:
    started, program, n_iter, failure = perf_counter(), request.program(form), 0, None
    problem = program.problem_for(name)
    reached: list[Candidate] = []
    users_limit: GaveUp | None = None
    for eps, factor in _attempts(name, request, problem):
        left = None if request.max_iter is None else request.max_iter - n_iter
        settings = external.settings_for(name, eps)
        settings["warm_start"] = name in FIRST_ORDER and bool(reached)
        if name == "clarabel" and (reached or failure):
            settings["max_step_fraction"] = 0.8  # or it would often stall at the very same point
        if name == "clarabel" and request.structure.penalised:
            # With little or no ridge, its usual 1e-8 lets the factorisation break down early.
            settings["static_regularization_constant"] = 1e-7
        if name == "osqp":
            settings |= _osqp_settings(request, form)
        try:
            seconds = request.seconds_left()
            n_iter += external.call(problem, name, settings, left, seconds, request.options, factor)
        except GaveUp as error:
            failure = failure or error
            if error.__cause__ is None and problem.status in cp.settings.INF_OR_UNB:
                request.claims[name] = problem.status
            continue
        set_up = 0.0 if reached else perf_counter() - started - _iterating(name, problem)
        points = [
            replace(point, n_iter=n_iter, set_up=set_up, stage=name)
            for point in _candidates(program, name, request.structure)
        ]
        reached.append(points[0])
        at_limit = problem.status == cp.USER_LIMIT
        yield from points
        spent = request.max_iter is not None and n_iter >= request.max_iter
        if spent:
            users_limit = OutOfIterations()
        elif at_limit and set(LIMITS.get(name, ())) & set(request.options):
            users_limit = GaveUp("was cut short by the limit in solver_options")
        # A tighter tolerance would end at the same limit, but ECOS's next scaling may not.
        if users_limit or (at_limit and name != "ecos"):
            break

    # A user's limit that cuts the very first run short is not polished away.
    if request.polish and not (users_limit and len(reached) == 1):
        # The tightest run may have broken down, so the one before it is a start too.
        for start in reached[:-3:-1]:
            yield from polish.run(request, replace(start, n_iter=n_iter))
    if reason := users_limit or failure:
        raise reason


def _candidates(program: Built, name: str, structure: Structure) -> Sequence[Candidate]:
    if structure.no_dual and isinstance(program, BuiltPrimal):
        return [program.answer(name)]
    return program.candidates()


def _attempts(name: str, request: Request, problem: cp.Problem) -> Iterator[tuple[float, float]]:
    """Each run's tolerance, and the factor of its objective.

    A solver's own measures run loose, so a tighter tolerance follows if the last fell short.
    """
    tol = request.tol
    if request.once:
        yield min(max(tol * 1e-2, 1e-13), 1e-5), 1.0
        return
    if name in FIRST_ORDER:  # loose ones too, since OSQP's own polishing often ends it there
        # On one variable per row, a second polishing would cost more than the iterations saved.
        ladder = (1e-5 if request.structure.one_per_row else 1e-4, 1e-6, 1e-8, 1e-10, 1e-12)
        yield from ((eps, 1.0) for eps in ladder if eps >= min(1e-7 * tol, 1e-6))
        return
    loose, tight = (min(max(share * tol, 1e-13), 1e-4) for share in (1e-3, 1e-6))
    if name != "ecos":
        yield from dict.fromkeys([(loose, 1.0), (tight, 1.0)])
        return
    # The others scale the objective themselves, but ECOS needs an optimum near 1. That optimum
    # grows like C where classes overlap, and not at all where they are separable.
    yield loose, 1 / max(request.C * request.data.weights.mean(), 1.0)
    if 0 < (optimum := abs(problem.value or 0.0)) < np.inf:
        yield tight, 1 / optimum
    yield tight, 1.0


def _iterating(name: str, problem: Interruptible) -> float:
    """The seconds of the last call that went into iterations, as far as the solver tells."""
    if name == "osqp":
        return float(problem.raw.info.solve_time)
    stats = problem.solver_stats
    return float(stats.solve_time or 0.0) if (stats.num_iters or 0) > 1 else 0.0


def _osqp_settings(request: Request, form: str) -> dict[str, Any]:
    settings: dict[str, Any] = {"check_dualgap": False}  # we check the gap ourselves
    if not request.structure.no_dual:  # then the program is neither infeasible nor unbounded
        settings |= {"eps_prim_inf": 1e-15, "eps_dual_inf": 1e-15}
    # Its step size swings if it adapts often, most of all with the linear kernel, whose iterations
    # are cheap. These figures were set by trial, with benchmarks/grid.py.
    if request.data.linear:
        return settings | {"adaptive_rho_interval": 1000, "max_iter": 40_000}
    square = request.structure.one_per_row and form == "dual"  # it needs few iterations in all
    return settings | {"adaptive_rho_interval": 50 if square else 200}
