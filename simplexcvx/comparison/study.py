"""What does relaxing SH-SVM cost? Methods tuned and scored on the same folds."""

import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse

from .. import checks, memory
from ..formulations import STUDIED, NotTaken
from ..notices import warn
from ..problems.sc import SCProblem
from .conclusions import conclusions
from .findings import Study
from .folds import Plan
from .methods import Method, Options, Ours, methods
from .scores import Scoring
from .splits import Split, splits
from .tables import Results, Tabulator

FOLDS, REPEATS = 5, 3


def study(
    X: Any,
    y: Any,
    *,
    formulations: Sequence[Any] | Mapping[str, Any] = STUDIED,
    Cs: Sequence[float] = (0.01, 0.1, 1.0, 10.0, 100.0),
    hull_costs: Sequence[float] = (1.0,),
    kernel: Any = "rbf",
    gamma: float | str = "scale",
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
    verbose: bool = False,
    gammas: Sequence[float | str] | None = None,
    groups: Any = None,
    test: tuple[Any, Any] | None = None,
) -> Study:
    """Tune each method over a grid, and compare them all on the same held-out rows.

    :param formulations: names, functions as for `SimplexSVC`, or scikit-learn classifiers as
        baselines; a dict gives them names. A baseline is tuned over `Cs` and `gammas` where it
        has parameters ``C`` and ``gamma``. Scatter gets 1 + C times its least feasible μ.
    :param gammas: a grid of kernel widths, in place of `gamma`.
    :param hull_costs: the values of ν. Each makes one method, if ``"sh-soft"`` is asked for.
    :param standardize: scale the features, inside each fold.
    :param folds: a number of seeded, stratified folds, drawn `repeats` times; or any ``cv`` of
        scikit-learn's.
    :param inner_folds: a number or a splitter. Each method picks its setting on these, within
        each training fold.
    :param groups: one per row. No group is split, by the outer folds or by the inner ones.
    :param test: ``(X_test, y_test)``, in place of `folds`.
    :param scoring: any scorer of scikit-learn's: it picks the setting and draws the conclusions.
    :param n_jobs: for joblib. A fold that fails is reported, and the others are kept.
    :param verbose: count the finished folds on standard error.
    """
    arguments = {"kernel": kernel, "gamma": gamma, "degree": degree, "coef0": coef0}
    arguments["fit_intercept"] = fit_intercept
    seed, tol = checks.count("seed", seed, 0), checks.positive("tol", tol)
    grid = sorted(set(checks.grid("Cs", Cs)))
    options = Options(grid, _widths(gammas, arguments), arguments, solver, tol)
    compared = methods(formulations, hull_costs, options)
    plan = _plan(X, y, test, arguments, standardize, Scoring.of(scoring))

    rows = np.arange(plan.n)
    groups = None if groups is None else checks.labels(groups, plan.n, "groups")

    def split(name: str, folds: Any, rows: Any, repeats: int = 1) -> list[Split]:
        within = None if groups is None else groups[rows]
        found = splits(name, folds, plan.X[rows], plan.y[rows], seed, within, repeats)
        return [(rows[train], rows[held]) for train, held in found]

    if plan.has_test_set:
        if not (isinstance(folds, Real) and (folds, repeats) == (FOLDS, REPEATS)):
            warn("folds and repeats are ignored beside a test set. The inner folds do the tuning.")
        outer = [(rows, np.arange(plan.n, len(plan.y)))]
    else:
        outer = split("folds", folds, rows, checks.count("repeats", repeats))
    plan = replace(plan, one_split=len(outer) == 1)
    if not (isinstance(inner_folds, Real) or hasattr(inner_folds, "split")):
        raise ValueError("inner_folds splits each training fold anew: pass a number or a splitter.")
    tuned = any(len(method.grid) > 1 for method in compared)
    inner = [split("inner_folds", inner_folds, train) if tuned else [] for train, _ in outer]
    for method in compared:
        _refuse_now(method, plan, min((train for train, _ in outer), key=len))

    jobs: dict[tuple[str, int | None], Any] = {}
    for method in compared:
        if isinstance(method, Ours) and not plan.has_test_set:
            jobs[method.name, None] = delayed(_attempt)(plan.fit_all_rows, method)
        for i, fold in enumerate(zip(outer, inner)):
            jobs[method.name, i] = delayed(_attempt)(plan.run_fold, method, *fold)
    done = dict(zip(jobs, _run(list(jobs.values()), n_jobs, verbose)))
    return _summarise(plan, compared, outer, done)


def _widths(gammas: Any, arguments: dict[str, Any]) -> list[Any] | None:
    if gammas is None:
        return None
    if isinstance(gammas, str) or np.ndim(gammas) != 1 or not len(gammas):
        raise ValueError(f"gammas must be a non-empty list of kernel widths; got {gammas!r}.")
    if arguments["kernel"] not in ("rbf", "poly") or arguments["gamma"] != "scale":
        raise ValueError("gammas needs the kernel 'rbf' or 'poly', and no gamma beside it.")
    names = [each for each in gammas if isinstance(each, str)]
    for name in names:
        checks.choice("gamma", name, ("scale", "auto"))
    numbers = {checks.positive("Each of gammas", each) for each in gammas if each not in names}
    return [*dict.fromkeys(names), *sorted(numbers)]


def _plan(
    X: Any, y: Any, test: Any, arguments: dict[str, Any], standardize: bool, scoring: Scoring
) -> Plan:
    data, precomputed = SCProblem(X, y, **arguments)._data, arguments["kernel"] == "precomputed"
    X, y = checks.matrix(X), checks.labels(y, data.n)
    if test is not None:
        if not isinstance(test, tuple | list) or len(test) != 2:
            raise ValueError("test must be a pair: pass test=(X_test, y_test).")
        X_test = data.inputs.check(test[0])
        y_test = checks.labels(test[1], X_test.shape[0], "y_test")
        if set(y_test.tolist()).isdisjoint(y.tolist()):
            raise ValueError(
                f"y_test has none of the classes {data.classes.tolist()}: spell them alike."
            )
        X_test = sparse.csr_array(X_test) if sparse.issparse(X) else checks.dense(X_test)
        X, y = checks.stacked(X, X_test), np.concatenate([y, y_test])
    if standardize and precomputed:
        raise ValueError("A precomputed kernel has no features to standardise: drop standardize.")
    if standardize:
        memory.require(3.0 * np.prod(X.shape), "the standardised features", "Drop standardize.")
    return Plan(X, y, data.n, precomputed, standardize, scoring)


def _refuse_now(method: Method, plan: Plan, smallest: Any) -> None:
    """Raise the error that every fold would end in."""
    if not isinstance(method, Ours):
        probabilities = hasattr(method.estimator, "predict_proba")
        plan.scoring.require(method.name, plan.y, probabilities=probabilities)
        return
    rows = smallest if callable(method.formulation) else np.arange(plan.n)
    # One that differs from the defaults, since a variant need not take an argument that does not.
    setting = max(method.grid, key=lambda each: (each.C != 1) + (each.gamma not in (None, "scale")))
    try:
        built = method.build(plan.features(rows, rows[:1])[0], plan.y[rows], setting)
    except Exception as error:
        if callable(method.formulation) and not isinstance(error, memory.TooLarge | NotTaken):
            return  # a user's variant may fail on these rows alone
        raise
    built._solvers(method.options.solver)
    plan.scoring.require(
        method.name, plan.y, probabilities=getattr(built, "formulation", "ls") == "ls"
    )


def _summarise(
    plan: Plan, compared: list[Method], outer: list[Split], done: dict[tuple[str, int | None], Any]
) -> Study:
    """`done` holds each job's result or error, by method and fold (None: all rows)."""
    good = {key: result for key, result in done.items() if not isinstance(result, str)}
    everyone = []
    for method in compared:
        folds = {i: good[name, i] for name, i in good if name == method.name and i is not None}
        if not isinstance(method, Ours):
            solutions: list[Any] = [None] * len(method.grid)
        elif plan.has_test_set:
            solutions = folds[0].solutions if folds else []
        else:
            solutions = good.get((method.name, None), [])
        everyone.append(Results(method, folds, solutions))
    tabulator, metric = Tabulator(plan, outer), plan.scoring.name
    tables = tabulator.tables(everyone)
    tables["failures"] = [
        {"formulation": name, "fold": fold, "error": error}
        for (name, fold), error in done.items()
        if (name, fold) not in good
    ]
    protocol = f"{len(outer)} held-out folds"
    if plan.one_split:
        protocol = f"{len(outer[0][1]):,} test rows"
    said = conclusions(tables, everyone, metric, lacks_classes=tabulator.lacks_classes)
    return Study(tables, said, metric, protocol)


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or the text of the error."""
    try:
        return function(*arguments)
    except Exception as error:  # a user's variant can raise anything
        return f"{type(error).__name__}: {error}"


def _run(jobs: list[Any], n_jobs: int | None, verbose: bool) -> list[Any]:
    results = []
    try:
        parallel = Parallel(n_jobs, return_as="generator")
    except ValueError:  # some backends return only whole lists
        parallel = Parallel(n_jobs)
    try:
        for result in parallel(jobs):
            results.append(result)
            if verbose:
                end = "\r" if sys.stderr.isatty() and len(results) < len(jobs) else "\n"
                print(f"{len(results)} of {len(jobs)} folds", end=end, file=sys.stderr, flush=True)
    except BrokenExecutor as error:  # a worker was killed, as for lack of memory
        results += [f"{type(error).__name__}: {error}"] * (len(jobs) - len(results))
    return results
