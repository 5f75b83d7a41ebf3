"""What does relaxing SH-SVM cost? Nested cross-validation of formulations on the same folds."""

import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .. import checks, memory
from ..formulations import STUDIED, Formulation, build, taking
from ..problems.sc import SCProblem
from .findings import Study, summarise
from .folds import Entry, Plan, splits


def study(
    X: Any,
    y: Any,
    *,
    formulations: Sequence[Formulation] | Mapping[str, Formulation] = STUDIED,
    Cs: Sequence[float] = (0.01, 0.1, 1.0, 10.0, 100.0),
    hull_costs: Sequence[float] = (1.0,),
    kernel: Any = "rbf",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    fit_intercept: bool = False,
    standardize: bool = False,
    folds: int = 5,
    repeats: int = 3,
    inner_folds: int = 3,
    scoring: str = "accuracy",
    seed: int = 0,
    solver: str = "auto",
    tol: float = 1e-6,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Study:
    """Compare formulations over a grid of C, on the same seeded, stratified, repeated folds.

    :param formulations: names, or functions as for `SimplexSVC`; a dict gives them names.
    :param hull_costs: the values of ν. Each makes one entry, if ``"sh-soft"`` is asked for.
    :param standardize: scale the features, inside each fold.
    :param inner_folds: each formulation picks its own C on these, within each training fold.
    :param scoring: ``"accuracy"`` or ``"balanced_accuracy"``: picks C and draws the conclusions.
    :param n_jobs: for joblib. A fold that fails is reported, and the others are kept.
    :param verbose: count the finished folds on standard error.
    """
    arguments = {"kernel": kernel, "gamma": gamma, "degree": degree, "coef0": coef0}
    arguments["fit_intercept"] = fit_intercept
    # What is wrong for every fold is refused here, once.
    data = SCProblem(X, y, **arguments)._data
    X, y = checks.matrix(X), checks.labels(y, data.n)
    entries = _entries(formulations, hull_costs)
    for entry in entries:
        if isinstance(entry.formulation, str):
            problem: Any = build(entry.formulation, X, y, **arguments)
            problem._solvers(solver)
    checks.choice("scoring", scoring, ("accuracy", "balanced_accuracy"))
    if standardize and kernel == "precomputed":
        raise ValueError("A precomputed kernel has no features to standardise: drop standardize.")
    if standardize:
        memory.require(3.0 * np.prod(X.shape), "the standardised features", "Drop standardize.")
    sizes = np.bincount(data.y)
    if sizes.max() < max(
        checks.count("folds", folds, 2), 2 * checks.count("inner_folds", inner_folds, 2)
    ):
        raise ValueError(
            f"The largest class has only {sizes.max()} rows: use fewer folds, or more rows."
        )
    grid = sorted(set(checks.grid("Cs", Cs)))
    seed, tol = checks.count("seed", seed, 0), checks.positive("tol", tol)
    plan = Plan(X, y, grid, arguments, standardize, inner_folds, scoring, seed, solver, tol)
    outer = splits(y, folds, checks.count("repeats", repeats), seed)

    inner = [splits(y[train], inner_folds, 1, seed) for train, _ in outer]

    jobs: dict[tuple[str, int | None], Any] = {}
    for entry in entries:
        jobs[entry.name, None] = delayed(_attempt)(plan.fit_all_rows, entry)
        for i, fold in enumerate(outer):
            jobs[entry.name, i] = delayed(_attempt)(plan.run_fold, entry, *fold, inner[i])
    results = dict(zip(jobs, _run(list(jobs.values()), n_jobs, verbose)))
    return summarise(plan, entries, outer, results)


def _entries(formulations: Any, hull_costs: Sequence[float]) -> list[Entry]:
    if isinstance(formulations, Mapping):
        named = list(formulations.items())
    else:
        listed = [formulations] if isinstance(formulations, str) else formulations
        named = [(getattr(each, "__name__", str(each)), each) for each in listed]
    entries = []
    for name, formulation in named:
        if not callable(formulation):
            checks.choice("formulation", formulation, taking("C"))
        if formulation in taking("hull_cost"):
            costs = [checks.positive("hull_costs", nu, or_zero=True) for nu in hull_costs]
            entries += [Entry(f"{name}({nu:g})", formulation, nu) for nu in costs]
        else:
            entries.append(Entry(name, formulation))
    if not entries or len({entry.name for entry in entries}) < len(entries):
        raise ValueError("Give at least one formulation, and each a name of its own (in a dict).")
    return entries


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
