"""Running all of a study's work through joblib, in rounds, until no grid grows any further."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from typing import Any, NamedTuple

from sklearn.utils.parallel import Parallel, delayed

from ...formulations import NESTED
from ..methods.grids import Setting
from ..methods.methods import Method
from ..methods.search_space import Place
from ..progress import progress_bar
from ..splitting.splits import Split
from .jobs import Experiment
from .results import Results


class Task(NamedTuple):
    """One method along one path over C."""

    results: Results
    fold: int | None  # None for the cold fits
    path: list[Place]

    @property
    def settings(self) -> list[Setting]:
        return [self.results.space.setting(place) for place in self.path]

    @property
    def formulation(self) -> Any:
        return getattr(self.results.method, "formulation", None)


def run(
    experiment: Experiment,
    methods: list[Method],
    folds: list[tuple[Split, list[Split]]],
    n_jobs: int | None,
    verbose: bool | None,
) -> list[Results]:
    """`folds` holds each outer split, with the inner splits of its training rows."""
    everyone = [Results(method, len(folds)) for method in methods]

    def job(tasks: list[Task]) -> Any:
        (results, fold, _), chain = tasks[0], [task.results.method for task in tasks]
        if fold is None:
            return delayed(experiment.run_cold)(results.method, tasks[0].settings)
        outer, inner = folds[fold]
        return delayed(experiment.run_fold)(
            chain, tasks[0].settings, outer, inner * results.is_tuned
        )

    def on_folds() -> list[Task]:
        # The methods take turns, so that the progress bar can tell the time left.
        return [
            Task(results, fold, path)
            for fold in range(len(folds))
            for results in everyone
            for path in results.paths_to_try(fold)
        ]

    def cold() -> list[Task]:
        timed = everyone if experiment.timed_rows is not None else []
        return [Task(each, None, path) for each in timed for path in each.paths_to_time()]

    with progress_bar(verbose) as bar:
        # The timed fits come last, when every worker has loaded its libraries.
        while tasks := on_folds() or cold():
            bar.total = bar.n + len(on_folds()) + len(cold())
            chains = _chained(tasks)
            for outcomes, chain in zip(_in_parallel([*map(job, chains)], n_jobs), chains):
                outcomes = [outcomes] * len(chain) if isinstance(outcomes, str) else outcomes
                for task, outcome in zip(chain, outcomes):
                    task.results.record(task.fold, task.path, outcome)
                bar.update(len(chain))
            for results in everyone:
                results.grow(experiment.scoring.name)
    return everyone


def _chained(tasks: list[Task]) -> list[list[Task]]:
    """The tasks that run as one job. The reduced form's solution is often the full form's too."""
    reduced, full = NESTED
    chains = [[task] for task in tasks if task.formulation != full or task.fold is None]
    for task in (task for task in tasks if task.formulation == full and task.fold is not None):
        starts = (x for x in chains if x[0].formulation == reduced and x[0].fold == task.fold)
        alike = (x for x in starts if x[0].results.is_tuned == task.results.is_tuned)
        if chain := next((x for x in alike if x[0].settings == task.settings), None):
            chain.append(task)
        else:
            chains.append([task])
    return chains


def _in_parallel(jobs: list[Any], n_jobs: int | None) -> Iterator[Any]:
    """The result of each job, or the text of the error that has killed the workers."""
    done = 0
    try:
        parallel = Parallel(n_jobs, return_as="generator")
    except ValueError:  # some backends return only whole lists
        parallel = Parallel(n_jobs)
    try:
        for result in parallel(jobs):
            done += 1
            yield result
    except BrokenExecutor as error:  # as for lack of memory
        yield from [f"{type(error).__name__}: {error}"] * (len(jobs) - done)
