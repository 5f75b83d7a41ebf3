"""What does relaxing SH-SVM cost? Methods tuned and scored on the same folds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any

from ..basics import checks, memory
from ..data.row_data import checked
from ..formulations import STUDIED, penalty_arguments
from .findings import Study
from .fitting import runner
from .fitting.jobs import Experiment
from .methods.grids import Options, checked_Cs, checked_widths
from .methods.methods import by_name, methods
from .reporting.conclusions import conclusions
from .reporting.tables import Tabulator, grid_parameters
from .scoring.scores import Scoring
from .splitting.protocol import Protocol
from .splitting.sample import checked_sample

FLOATS_PER_PREDICTION = 4.0  # its label and distance from the hull, with room for a grid to grow


def study(
    X: Any,
    y: Any,
    *,
    formulations: Sequence[Any] | Mapping[str, Any] = STUDIED,
    Cs: Sequence[float] | None = None,
    hull_costs: Sequence[float] = (1.0,),
    kernel: Any = "rbf",
    gamma: float | str | None = None,
    degree: int = 3,
    coef0: float = 0.0,
    fit_intercept: bool = False,
    standardize: bool = False,
    folds: Any = None,
    repeats: int | None = None,
    inner_folds: Any = 3,
    scoring: Any = "accuracy",
    seed: int = 0,
    solver: str = "auto",
    tol: float = 1e-6,
    n_jobs: int | None = None,
    verbose: bool | None = None,
    gammas: Sequence[float | str] | None = None,
    groups: Any = None,
    test: tuple[Any, Any] | None = None,
    grid: Mapping[str, Mapping[str, Sequence[Any]]] | None = None,
    sample_weight: Any = None,
    class_weight: Any = None,
    train_size: int | None = None,
    against: str | None = None,
    row_data: Mapping[str, Any] | None = None,
    penalty: str | None = None,
    l1_ratio: float = 1.0,
) -> Study:
    """Tune each method over a grid, and compare them all on the same held-out rows.

    :param formulations: names, losses or functions as for `SimplexSVC`, or scikit-learn
        classifiers as baselines; a dict gives them names. A baseline's ``C`` and ``gamma`` are
        tuned if they are at their defaults. For each C, the Scatter SVM gets μ = (1 + C)·μ_min,
        where μ_min is its least feasible μ.
    :param Cs: the values of C to tune over. The default is 0.01, 0.1, 1, 10 and 100. A default
        grid, of C or of the width, grows where a training fold's best setting is at its edge.
    :param gamma: one kernel width, which is then not tuned.
    :param gammas: the kernel widths to tune over. For the RBF kernel, the default is 1/4, 1, 4
        and 16 times ``"scale"``.
    :param grid: further parameters to tune, by method: ``{"huber": {"width": [0.1, 0.7]}}``.
    :param hull_costs: the values of ν. Each makes one method, if ``"sh-soft"`` is asked for.
    :param penalty: with `l1_ratio`, as for `SCProblem`. It applies to every formulation, and not to
        the baselines. `grid` can set or tune both for one method.
    :param standardize: scale the features, inside each fold.
    :param folds: a number of seeded, stratified folds that keep equal rows together, drawn
        `repeats` times; or any ``cv`` of scikit-learn's. The default is 5 folds, drawn 3 times.
    :param train_size: in place of `folds`, train on `repeats` stratified samples (15 by default) of
        this many rows, which is at most half of X. Each is scored on `test`, or else on the rows
        that it left.
    :param against: the name of one method. Only its pairs are then tested.
    :param inner_folds: a number or a splitter. Each method picks its setting on these, within
        each training fold.
    :param groups: one per row. No group is split, by the outer folds or by the inner ones.
    :param test: ``(X_test, y_test)``, in place of `folds`. Without `train_size` this compares one
        fitted model of each method, and so names no winner.
    :param row_data: arrays with an entry for each row of X, by name. In each fit, a loss or a
        builder gets the training rows of those that it names. They are never standardised.
    :param scoring: any scorer of scikit-learn's: it picks the setting and draws the conclusions.
    :param sample_weight: weighs the rows in the fits, and in the held-out scores.
    :param class_weight: a dict, or ``"balanced"``. It weighs the rows in the fits alone.
    :param n_jobs: for joblib. A fold that fails is reported, and the others are kept.
    :param verbose: whether to show a progress bar on standard error. By default, long work shows
        one on a terminal or in a notebook.
    """
    arguments = {"kernel": kernel, "degree": degree, "coef0": coef0, "fit_intercept": fit_intercept}
    seed, tol = checks.count("seed", seed, 0), checks.positive("tol", tol)
    Cs = None if Cs is None else checked_Cs(Cs)
    sparse = penalty_arguments(penalty, l1_ratio)
    options = Options(Cs, _widths(gamma, gammas, kernel), arguments | sparse, solver, tol)
    sample = checked_sample(X, y, test, sample_weight, class_weight, standardize, arguments)
    scoring = Scoring.of(scoring, weighted=sample_weight is not None)
    named = by_name(formulations)
    sample = replace(sample, row_data=checked(row_data, sample.n, [each for _, each in named]))
    compared = methods(named, grid, hull_costs, options, sample)
    parameters = grid_parameters(compared, scoring.metrics)
    if against is not None:
        checks.choice("method for against", against, [method.name for method in compared])

    protocol = Protocol(sample, folds, repeats, train_size, inner_folds, groups, seed)
    settings = [prod(map(len, method.grid.values())) for method in compared]
    memory.require(
        FLOATS_PER_PREDICTION * sum(settings) * sum(len(held) for _, held in protocol.outer),
        "the held-out predictions of all settings",
        "Score on fewer rows, such as a smaller test set, or use smaller grids.",
    )
    tuned = max(settings) > 1
    nested = [(outer, protocol.inner(outer[0]) if tuned else []) for outer in protocol.outer]
    smallest = min((rows for rows, _ in protocol.outer), key=len)
    for method in compared:
        method.refuse_now(sample, smallest, protocol.timed_rows, scoring)

    experiment = Experiment(sample, scoring, protocol.timed_rows)
    everyone = runner.run(experiment, compared, nested, n_jobs, verbose)
    tables = Tabulator(experiment, protocol, parameters).tables(everyone, against)
    said = conclusions(tables, everyone, scoring.name, protocol)
    said += protocol.notes if tuned or not sample.has_test_set else []
    header = scoring.name, str(protocol), parameters, sample.fingerprint
    return Study(tables, tuple(said), *header, _scorer=scoring.description)


def _widths(gamma: Any, gammas: Any, kernel: Any) -> list[Any] | None:
    if gammas is None:
        if gamma is None:
            return None
        return checked_widths(
            [gamma if isinstance(gamma, str) else checks.positive("gamma", gamma)]
        )
    if kernel not in ("rbf", "poly") or gamma not in (None, "scale"):
        raise ValueError("gammas needs the kernel 'rbf' or 'poly', and no gamma beside it.")
    return checked_widths(gammas)
