"""From a run's best bounds to a Solution, with what its user should be told."""

from collections.abc import Sequence

import numpy as np

from ..basics import fingerprint
from ..basics.checks import Matrix, stacked
from ..basics.coding import Array, centre
from ..certificate import Bounds, Model, gap_before_polish, was_polished
from ..data.data import Data
from ..data.gram import KernelGram
from ..driver.advice import Advice
from ..driver.driver import Run
from ..driver.ending import Stop
from ..notices import Collapsed, FarPolish, FlatKernel, ForcedToZero, Note, NotOptimal, warn
from ..programs.built import BuiltPrimal
from ..solution import Internal, Solution
from ..statement import Statement

LEAST_CONTRAST = 0.01  # see Data.contrast; standardised features have about 0.8 under RBF
MOST_FROM_ROUNDING = 1e-3  # of the objective
REFERENCE = "try solver='reference'"
SUSPICIOUS_GAP = 1e-4  # a CVXPY solver ends well below this, given a right program and scaled data


def announce(solution: Solution) -> Solution:
    """Issue a solution's notes as warnings."""
    for note in solution.notes:
        if isinstance(note, Note):
            warn(str(note), note.category)
    return solution


def is_collapsed(solution: Solution) -> bool:
    return any(isinstance(note, Collapsed) for note in solution.notes)


def refuse_collapse(solution: Solution) -> Solution:
    """For callers that hand on a classifier, which a collapsed solution is not."""
    if is_collapsed(solution):
        raise ValueError(str(solution.notes[0]))
    return solution


def _require_precise_kernel(data: Data, bounds: Bounds, scale: float) -> None:
    """Refuse an answer that owes much to the rounding of a kernel matrix that the user computed."""
    if not (isinstance(data.gram, KernelGram) and data.gram.noise.any()):
        return
    model, dual_bound = bounds
    coef = scale * centre(dual_bound.B) if np.isfinite(dual_bound.B).all() else model.coef
    # An extension can push `coef` along the negative eigenvectors, which prediction still sees.
    stray = model.coef - data.gram.coef_of(model.coef)
    shift = data.gram.noise @ (coef**2 + stray**2).sum(axis=1) / (2 * scale)
    shown = bounds.excess if dual_bound.exists else 0.0  # by the gap already
    if shift > max(MOST_FROM_ROUNDING * abs(model.objective), shown):
        raise ValueError(
            "The kernel matrix has been rounded, as to float32, and here that could move the "
            f"optimum by {shift / abs(model.objective):.1g} of its value. Compute the matrix in "
            "float64, from standardised features."
        )


def solution(
    statement: Statement,
    run: Run,
    more_notes: Sequence[Note] = (),
    violation: float = 0.0,
    program: BuiltPrimal | None = None,
) -> Solution:
    """`program` is the one that the conic certificate has judged, if it has."""
    (model, dual_bound), data, advice = run.bounds, statement.data, statement.advice
    _require_precise_kernel(data, run.bounds, statement.scale)
    status, notes = _verdict(run, advice)
    # If the optimum is 0, no relative gap closes. The absolute one still shows that f = 0 is right.
    is_solved = run.optimal or run.bounds.excess <= run.limits.tol * statement.cost.sum()
    if "penalty" in statement.arguments and is_solved and not model.coef.any():
        notes.append(
            Note(f"C is too small for any feature to enter the model. {advice('raise C')}")
        )
    else:
        notes += _far_polish(run, advice) + _poor_model(
            advice, model, solved=status != "inaccurate"
        )
    if any(isinstance(note, ForcedToZero) for note in more_notes):
        notes = [note for note in notes if isinstance(note, NotOptimal)]
    coef, scores, support, basis = _on_given_rows(data, run.bounds)
    # The multipliers of an extended program are not the paper's dual variables.
    alpha = statement.alpha(dual_bound.B) * (np.nan if program and program.extended else 1)
    return statement.solution(
        model,
        formulation=statement.name,
        C=statement.C,
        fit_intercept=data.fit_intercept,
        status="infeasible" if violation > run.limits.tol else status,
        violation=float(violation),
        objective=float(model.objective),
        lower_bound=float(dual_bound.value),
        gap=float(run.bounds.gap),
        estimated_gap=float(run.bounds.gap if run.estimated_gap is None else run.estimated_gap),
        classes=data.classes.copy(),
        scores=scores,
        coef=coef.T.copy(),
        intercept=model.intercept,
        alpha=data.spread(alpha),
        slack=data.spread(model.slack),
        support=support,
        solver=run.solver,
        form=run.form,
        n_iter=run.n_iter,
        seconds=run.limits.seconds,
        history=run.history,
        notes=(*notes, *more_notes),
        internal=_internal(statement, run, program, basis),
    )


def _internal(
    statement: Statement, run: Run, program: BuiltPrimal | None, basis: Matrix
) -> Internal:
    data, arguments, users_own = statement.data, statement.arguments, [statement.users_expressions]
    if program and program.extended:
        arguments = arguments | {"extended": True}
        users_own.append((program.objective(program.loss), *program.added))
    marks = (x for each in users_own if each for x in fingerprint.of_expressions(*each))
    multipliers = None if program else statement.hull_multipliers(run.bounds.dual_bound)
    return Internal(
        kernel=data.kernel,
        basis=basis,
        inputs=data.inputs,
        arguments=arguments | {"tol": run.limits.tol},
        multipliers=None if multipliers is None else data.spread(multipliers, absent=np.nan),
        fingerprint=(*data.fingerprint, *marks),
    )


def _on_given_rows(data: Data, bounds: Bounds) -> tuple[Array, Array, Array, Matrix]:
    """The coefficients and scores with the rows of weight 0, and the support with its features."""
    model, dual_bound = bounds
    used = (centre(dual_bound.B) if data.linear else model.coef).any(axis=1)
    support, basis = data.rows[used], None if data.linear or data.X is None else data.X[used]
    coef, scores = model.coef if data.linear else data.spread(model.coef), data.spread(model.scores)
    if data.absent.size:
        scores[data.absent] = data.features(data.X_absent) @ model.coef + model.intercept
    if model.extra is not None:
        places, used = data.absent[-len(model.extra) :], model.extra.any(axis=1)
        coef[places] = model.extra
        scores[data.absent] += data.kernel(data.X_absent, data.X_extra) @ model.extra
        support, basis = np.r_[support, places[used]], stacked(basis, data.X_extra[used])
    return coef, scores, support, basis


def _verdict(run: Run, advice: Advice) -> tuple[str, list[Note]]:
    best, tol = run.bounds, run.limits.tol
    if not best.dual_bound.exists:
        return "uncertified", [NotOptimal(f"Not optimal: {run.reason}")] if run.reason else []
    if not run.optimal:
        text = f"Not optimal: the gap is {best.gap:.1e}, and tol is {tol:g}. {run.reason}"
        return "inaccurate", [
            (Collapsed if run.ending.stop is Stop.COLLAPSED else NotOptimal)(text)
        ]
    if not best.resolves_f(tol, leeway=10):
        text = (
            "f is zero, or so small that the gap does not pin it down, so its predictions say "
            "little. "
        ) + advice("raise {C}", f"{advice.use} a more flexible kernel")
        return "optimal", [Note(text)]
    return "optimal", []


def _far_polish(run: Run, advice: Advice) -> list[Note]:
    alone = gap_before_polish(run.history)
    if not was_polished(run.history) or alone <= max(SUSPICIOUS_GAP, 100 * run.limits.tol):
        return []
    text = (
        f"{run.solver} reached a gap of only {alone:.1e}, and our polish went on from there, so "
        "this answer is no independent check of the fast methods. "
        f"{advice(REFERENCE)} polish=False shows what a solver does alone."
    )
    return [FarPolish(text)]


def _poor_model(advice: Advice, model: Model, *, solved: bool) -> list[Note]:
    data = advice.data
    notes: list[Note] = []
    if data.contrast < LEAST_CONTRAST:
        cure = advice(
            "raise gamma" if data.kernel.name == "rbf" else f"{advice.use} another kernel"
        )
        text = (
            f"The kernel is nearly constant on these rows, so it can hardly tell them apart. {cure}"
        )
        notes.append(FlatKernel(text))
    never = np.delete(data.classes, np.unique(model.scores.argmax(axis=1)))
    if solved and never.size:
        cure = advice("raise {C}", advice.for_unpredicted, f"{advice.use} a more flexible kernel")
        text = f"Classes {never.tolist()} are never predicted on the training rows. {cure}"
        notes.append(Note(text))
    return notes
