"""What does relaxing SH-SVM cost? Methods tuned and scored on the same folds."""

from collections.abc import Mapping, Sequence
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from .. import checks
from ..coding import Array
from ..formulations import STUDIED
from ..notices import warn
from . import results
from .conclusions import conclusions
from .findings import Study
from .folds import Plan
from .grids import Options, checked_Cs, checked_widths
from .methods import methods
from .sample import Sample, checked_sample
from .scores import Scoring
from .splits import Split, first_copies, is_splitter, splits
from .tables import Tabulator, grid_parameters

FOLDS, REPEATS = 5, 3


def study(
    X: Any,
    y: Any,
    *,
    formulations: Sequence[Any] | Mapping[str, Any] = STUDIED,
    Cs: Sequence[float] = (0.01, 0.1, 1.0, 10.0, 100.0),
    hull_costs: Sequence[float] = (1.0,),
    kernel: Any = "rbf",
    gamma: float | str | None = None,
    degree: int = 3,
    coef0: float = 0.0,
    fit_intercept: bool = False,
    standardize: bool = False,
    folds: Any = FOLDS,
    repeats: int = REPEATS,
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
) -> Study:
    """Tune each method over a grid, and compare them all on the same held-out rows.

    :param formulations: names, losses or functions as for `SimplexSVC`, or scikit-learn
        classifiers as baselines; a dict gives them names. A baseline's ``C`` and ``gamma`` are
        tuned if they are at their defaults. Scatter gets 1 + C times its least feasible μ.
    :param gamma: one kernel width, which is then not tuned.
    :param gammas: the kernel widths to tune over. For the RBF kernel, the default is 1/4, 1, 4
        and 16 times ``"scale"``.
    :param grid: further parameters to tune, by method: ``{"huber": {"width": [0.1, 0.7]}}``.
    :param hull_costs: the values of ν. Each makes one method, if ``"sh-soft"`` is asked for.
    :param standardize: scale the features, inside each fold.
    :param folds: a number of seeded, stratified folds that keep equal rows together, drawn
        `repeats` times; or any ``cv`` of scikit-learn's.
    :param inner_folds: a number or a splitter. Each method picks its setting on these, within
        each training fold.
    :param groups: one per row. No group is split, by the outer folds or by the inner ones.
    :param test: ``(X_test, y_test)``, in place of `folds`.
    :param scoring: any scorer of scikit-learn's: it picks the setting and draws the conclusions.
    :param sample_weight: weighs the rows in the fits, and in the held-out scores.
    :param class_weight: a dict, or ``"balanced"``. It weighs the rows in the fits alone.
    :param n_jobs: for joblib. A fold that fails is reported, and the others are kept.
    :param verbose: whether to show a progress bar on standard error. By default, long work shows
        one on a terminal or in a notebook.
    """
    arguments = {"kernel": kernel, "degree": degree, "coef0": coef0, "fit_intercept": fit_intercept}
    seed, tol = checks.count("seed", seed, 0), checks.positive("tol", tol)
    options = Options(checked_Cs(Cs), _widths(gamma, gammas, kernel), arguments, solver, tol)
    sample = checked_sample(X, y, test, sample_weight, class_weight, standardize, arguments)
    plan = Plan(sample, Scoring.of(scoring, weighted=sample_weight is not None))
    compared = methods(formulations, grid, hull_costs, options, sample)
    parameters = grid_parameters(compared, plan.scoring.metrics)

    groups = None if groups is None else checks.labels(groups, sample.n, "groups")
    splitter = _Splitter(sample, groups, seed)
    outer = splitter.outer(folds, repeats)
    if not (isinstance(inner_folds, Real) or hasattr(inner_folds, "split")):
        raise ValueError("inner_folds splits each training fold anew: pass a number or a splitter.")
    tuned = any(prod(map(len, method.grid.values())) > 1 for method in compared)
    inner = [splitter.split("inner_folds", inner_folds, rows) if tuned else [] for rows, _ in outer]
    for method in compared:
        method.refuse_now(sample, min((train for train, _ in outer), key=len), plan.scoring)

    everyone = results.run(plan, compared, list(zip(outer, inner)), n_jobs, verbose)
    tables = Tabulator(plan, outer, groups, parameters).tables(everyone)
    said = conclusions(tables, everyone, plan.scoring.name)
    if splitter.copied and not (sample.has_test_set or is_splitter(folds)):
        said.append(
            f"Only {sample.n - splitter.copied:,} of the {sample.n:,} rows have different "
            "features. The folds keep equal rows together."
        )
    protocol = f"{len(outer)} held-out folds" if outer[1:] else f"{len(outer[0][1]):,} test rows"
    return Study(tables, tuple(said), plan.scoring.name, protocol, parameters)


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


class _Splitter:
    """Splits of a sample's training rows, as indices into the sample."""

    def __init__(self, sample: Sample, groups: Array | None, seed: int):
        self._sample, self._groups, self._seed = sample, groups, seed
        self._copies = first_copies(sample.X[: sample.n], precomputed=sample.precomputed)
        self.copied = sample.n - len(np.unique(self._copies))

    def outer(self, folds: Any, repeats: int) -> list[Split]:
        sample, rows = self._sample, np.arange(self._sample.n)
        if sample.has_test_set:
            if not (isinstance(folds, Real) and (folds, repeats) == (FOLDS, REPEATS)):
                warn("folds and repeats are ignored beside a test set: the inner folds tune.")
            return [(sample.present(rows), np.arange(sample.n, len(sample.y)))]
        # The user's own splits may be indices into all rows, with those of weight 0.
        rows = rows if is_splitter(folds) else sample.present(rows)
        return self.split("folds", folds, rows, checks.count("repeats", repeats))

    def split(self, name: str, folds: Any, rows: Array, repeats: int = 1) -> list[Split]:
        sample, groups = self._sample, None if self._groups is None else self._groups[rows]
        X, y, copies = sample.X[rows], sample.y[rows], self._copies[rows]
        found = splits(name, folds, X, y, copies, self._seed, groups, repeats)
        found = [(sample.present(rows[train]), sample.present(rows[held])) for train, held in found]
        if not all(len(train) and len(held) for train, held in found):
            raise ValueError(
                f"One of {name} has only rows of weight 0 on one side: drop those rows."
            )
        return found
