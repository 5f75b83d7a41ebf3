"""Running all of a study's work through joblib, and gathering it by method."""

from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .grids import Setting, paths
from .jobs import ColdFit, Plan, Trial
from .methods import Method
from .progress import with_progress
from .scores import HeldOut
from .splits import Split


@dataclass(frozen=True)
class Results:
    """One method's. Each list runs over its settings."""

    method: Method
    settings: list[Setting]
    folds: dict[int, list[Trial]]  # those that did not fail
    cold_fits: list[ColdFit]  # empty if they failed
    errors: dict[int | None, str]  # by fold; None for the fits on all rows

    def chosen(self, fold: int) -> int:
        """The setting that the inner folds pick. On a tie, the first."""
        return int(np.nanargmax([trial.inner_score for trial in self.folds[fold]]))

    def tuned(self, fold: int) -> HeldOut:
        return self.folds[fold][self.chosen(fold)].held_out

    @property
    def usual(self) -> int:
        """The setting that is chosen most often. On a tie, that with the best inner score."""
        votes = Counter(map(self.chosen, self.folds))
        inner = np.mean([[trial.inner_score for trial in fold] for fold in self.folds.values()], 0)
        return max(sorted(votes), key=lambda k: (votes[k], inner[k]))

    @property
    def not_optimal(self) -> int:
        """How many of the solves behind its held-out scores fell short."""
        return sum(trial.not_optimal for trials in self.folds.values() for trial in trials)

    @property
    def failed_folds(self) -> int:
        return len(self.errors.keys() - {None})


def run(
    plan: Plan,
    methods: list[Method],
    folds: list[tuple[Split, list[Split]]],
    n_jobs: int | None,
    verbose: bool | None,
) -> list[Results]:
    """`folds` holds each outer split, with the inner splits of its training rows."""
    grids = [paths(method.grid) for method in methods]
    keys: list[tuple[int, int | None]] = []  # the method and the fold of each job
    jobs = []
    # The methods take turns, so that the progress bar can tell the time left.
    for fold, (outer, inner) in enumerate(folds):
        for m, (method, grid) in enumerate(zip(methods, grids)):
            tuning = inner if sum(map(len, grid)) > 1 else []
            for path in grid:
                keys.append((m, fold))
                jobs.append(delayed(_attempt)(plan.run_fold, method, path, outer, tuning))
    # The timed fits come last, when every worker has loaded its libraries.
    for m, (method, grid) in enumerate(zip(methods, grids)):
        for path in () if plan.sample.has_test_set else grid:
            keys.append((m, None))
            jobs.append(delayed(_attempt)(plan.fit_all_rows, method, path))

    done: list[dict[int | None, list[Any]]] = [defaultdict(list) for _ in methods]
    for (m, fold_or_none), result in zip(keys, _in_parallel(jobs, n_jobs, verbose)):
        done[m][fold_or_none].append(result)
    return [_gathered(plan, *each) for each in zip(methods, grids, done)]


def _gathered(
    plan: Plan, method: Method, grid: list[list[Setting]], done: dict[int | None, list[Any]]
) -> Results:
    """`done` holds, for each fold, each path's results or the text of its error."""
    good: dict[Any, list[Any]] = {}
    errors = {}
    for fold, results in done.items():
        if failed := [result for result in results if isinstance(result, str)]:
            errors[fold] = failed[0]
            continue
        joined = [each for result in results for each in result]
        if fold is not None and np.isnan([trial.inner_score for trial in joined]).all():
            errors[fold] = f"{plan.scoring.name} is NaN on an inner fold: use fewer inner folds."
        else:
            good[fold] = joined
    cold_fits = good.pop(None, [])
    if plan.sample.has_test_set and good:
        cold_fits = [trial.cold_fit for trial in good[0]]
    return Results(method, [setting for path in grid for setting in path], good, cold_fits, errors)


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or the text of the error."""
    try:
        return function(*arguments)
    except Exception as error:  # a user's variant can raise anything
        return f"{type(error).__name__}: {error}"


def _in_parallel(jobs: list[Any], n_jobs: int | None, verbose: bool | None) -> list[Any]:
    results = []
    try:
        parallel = Parallel(n_jobs, return_as="generator")
    except ValueError:  # some backends return only whole lists
        parallel = Parallel(n_jobs)
    try:
        for result in with_progress(parallel(jobs), len(jobs), verbose):
            results.append(result)
    except BrokenExecutor as error:  # a worker was killed, as for lack of memory
        results += [f"{type(error).__name__}: {error}"] * (len(jobs) - len(results))
    return results
