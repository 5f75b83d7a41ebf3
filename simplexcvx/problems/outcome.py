"""From a driver's best bounds to a Solution, with what its user should be told."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..certificate import Model
from ..coding import centre
from ..data import Data
from ..driver import Driver
from ..notices import ConvergenceWarning, ModelWarning, warn
from ..solution import Solution

if TYPE_CHECKING:
    from .base import Problem

NOT_OPTIMAL = "Not optimal: "
NEARLY_CONSTANT = "The kernel is nearly constant"


def announce(solution: Solution, *, convergence: bool = True) -> Solution:
    """Issue a solution's notes as warnings."""
    for note in solution.notes:
        if not note.startswith(NOT_OPTIMAL):
            warn(note, ModelWarning)
        elif convergence:
            warn(note, ConvergenceWarning)
    return solution


def certified(problem: Problem, driver: Driver, solver: str, form: str | None) -> Solution:
    best, notes = driver.bounds, []
    optimal = best.optimal(driver.tol)
    if not optimal:
        notes.append(
            f"{NOT_OPTIMAL}the gap is {best.gap:.1e}, and tol is {driver.tol:g}. {driver.reason}"
        )
    elif not best.resolves_f(driver.tol, leeway=10):
        notes.append(
            "f is zero, or so small that the gap does not pin it down, so its predictions say "
            "little. Standardise the features, raise C, or use a more flexible kernel."
        )
    status = "optimal" if optimal else "inaccurate"
    return _solution(problem, driver, status, solver, form, notes)


def uncertified(problem: Problem, driver: Driver, solver: str) -> Solution:
    notes = [NOT_OPTIMAL + driver.reason] if driver.reason else []
    return _solution(problem, driver, "uncertified", solver, "primal", notes)


def _solution(
    problem: Problem, driver: Driver, status: str, solver: str, form: str | None, notes: list[str]
) -> Solution:
    data, (model, witness) = problem._data, driver.bounds
    used = (centre(witness.B) if data.linear else model.coef).any(axis=1)
    alpha = problem._alpha(witness.B)
    scores = data.spread(model.scores)
    if data.absent.size:
        scores[data.absent] = data.features(data.X_absent) @ model.coef + model.intercept
    return problem._solution(
        model,
        formulation=problem.formulation,
        C=problem._C,
        fit_intercept=data.fit_intercept,
        status=status,
        objective=float(model.objective),
        lower_bound=float(driver.bounds.lower_bound),
        gap=float(driver.bounds.gap),
        classes=data.classes.copy(),
        scores=scores,
        coef=(model.coef if data.linear else data.spread(model.coef)).T.copy(),
        intercept=model.intercept,
        alpha=data.spread(alpha),
        slack=data.spread(model.slack),
        support=data.rows[used],
        solver=solver,
        form=form,
        n_iter=driver.n_iter,
        seconds=driver.seconds,
        history=tuple(driver.history),
        notes=(*notes, *_doubts(data, model, solved=status != "inaccurate")),
        _kernel=data.kernel,
        _basis=None if data.linear or data.X is None else data.X[used],
        _inputs=data.inputs,
    )


def _doubts(data: Data, model: Model, *, solved: bool) -> list[str]:
    doubts = []
    if data.contrast < 0.01:
        doubts.append(
            f"{NEARLY_CONSTANT} on these rows, so it can hardly tell them apart. "
            "Standardise the features" + (", or raise gamma." if data.kernel.name == "rbf" else ".")
        )
    never = np.delete(data.classes, np.unique(model.scores.argmax(axis=1)))
    if solved and never.size:
        doubts.append(
            f"Classes {never.tolist()} are never predicted on the training rows. Raise C, give "
            "them more weight, standardise the features, or use a more flexible kernel."
        )
    return doubts
