"""From a run's best bounds to a Solution, with what its user should be told."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .certificate import Model, gap_before_polish, was_polished
from .checks import stacked
from .coding import centre
from .data import Data
from .driver import Run
from .notices import FarPolish, FlatKernel, Note, NotOptimal, warn
from .solution import Solution

LEAST_CONTRAST = 0.01  # see Data.contrast; standardised features have about 0.8 under RBF
FAR = 1e-4  # a gap that a solver with a right program and scaled data is well below


def announce(solution: Solution, *, convergence: bool = True) -> Solution:
    """Issue a solution's notes as warnings."""
    for note in solution.notes:
        if isinstance(note, Note) and (convergence or not isinstance(note, NotOptimal)):
            warn(str(note), note.category)
    return solution


def fields(
    data: Data, run: Run, more_notes: Sequence[Note] = (), violation: float = 0.0
) -> dict[str, Any]:
    """The fields of a Solution that do not depend on the formulation."""
    model, witness = run.bounds
    status, notes = _verdict(run)
    notes += _far_polish(run) + _doubts(data, model, solved=status != "inaccurate")
    used = (centre(witness.B) if data.linear else model.coef).any(axis=1)
    support, basis = data.rows[used], None if data.linear or data.X is None else data.X[used]
    coef, scores = model.coef if data.linear else data.spread(model.coef), data.spread(model.scores)
    if data.absent.size:
        scores[data.absent] = data.features(data.X_absent) @ model.coef + model.intercept
    if model.extra is not None:
        places, used = data.absent[-len(model.extra) :], model.extra.any(axis=1)
        coef[places] = model.extra
        scores[data.absent] += data.kernel(data.X_absent, data.X_extra) @ model.extra
        support, basis = np.r_[support, places[used]], stacked(basis, data.X_extra[used])
    return {
        "fit_intercept": data.fit_intercept,
        "status": "infeasible" if violation > run.limits.tol else status,
        "violation": float(violation),
        "objective": float(model.objective),
        "lower_bound": float(witness.value),
        "gap": float(run.bounds.gap),
        "estimated_gap": float(run.bounds.gap if run.estimated_gap is None else run.estimated_gap),
        "classes": data.classes.copy(),
        "scores": scores,
        "coef": coef.T.copy(),
        "intercept": model.intercept,
        "slack": data.spread(model.slack),
        "support": support,
        "solver": run.solver,
        "n_iter": run.n_iter,
        "seconds": run.limits.seconds,
        "history": run.history,
        "notes": (*notes, *more_notes),
        "_kernel": data.kernel,
        "_basis": basis,
        "_inputs": data.inputs,
    }


def _verdict(run: Run) -> tuple[str, list[Note]]:
    best, tol = run.bounds, run.limits.tol
    if not best.witness.exists:
        return "uncertified", [NotOptimal(f"Not optimal: {run.reason}")] if run.reason else []
    if not run.optimal:
        text = f"Not optimal: the gap is {best.gap:.1e}, and tol is {tol:g}. {run.reason}"
        return "inaccurate", [NotOptimal(text)]
    if not best.resolves_f(tol, leeway=10):
        text = (
            "f is zero, or so small that the gap does not pin it down, so its predictions say "
            "little. Standardise the features, raise C, or use a more flexible kernel."
        )
        return "optimal", [Note(text)]
    return "optimal", []


def _far_polish(run: Run) -> list[Note]:
    alone = gap_before_polish(run.history)
    if not was_polished(run.history) or alone <= max(FAR, 100 * run.limits.tol):
        return []
    text = (
        f"{run.solver} reached a gap of only {alone:.1e}, and our polish went on from there, so "
        "this answer is no independent check of the fast methods. Standardise the features, or try "
        "another solver or form; polish=False shows what a solver does alone."
    )
    return [FarPolish(text)]


def _doubts(data: Data, model: Model, *, solved: bool) -> list[Note]:
    doubts: list[Note] = []
    if data.contrast < LEAST_CONTRAST:
        text = (
            "The kernel is nearly constant on these rows, so it can hardly tell them apart. "
            "Standardise the features" + (", or raise gamma." if data.kernel.name == "rbf" else ".")
        )
        doubts.append(FlatKernel(text))
    never = np.delete(data.classes, np.unique(model.scores.argmax(axis=1)))
    if solved and never.size:
        text = (
            f"Classes {never.tolist()} are never predicted on the training rows. Raise C, give "
            "them more weight, standardise the features, or use a more flexible kernel."
        )
        doubts.append(Note(text))
    return doubts
