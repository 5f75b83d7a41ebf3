"""The units of a study's work: a method along one path over C, on one fold or cold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from ...basics.coding import Array
from ...notices import NotOptimal
from ...operations.outcome import is_collapsed
from ...solution import Solution
from ..methods.baselines import Baseline, support_of
from ..methods.grids import Setting
from ..methods.methods import Method
from ..methods.ours import solution_of
from ..scoring import geometry
from ..scoring.predictions import Predictions
from ..scoring.scores import HeldOut, Scoring
from ..splitting.sample import Sample, Training
from ..splitting.splits import Split


@dataclass(frozen=True)
class ColdFit:
    """A fit on all training rows, or on the first training sample, which reuses nothing."""

    solution: Solution | None  # None for a baseline
    support: int | None
    seconds: float


@dataclass(frozen=True)
class Trial:
    """One setting on one outer fold."""

    held_out: HeldOut
    inner_score: float  # which the tuning goes by
    not_optimal: int  # how many of its solves fell short, on the inner folds and on the outer
    uncertified: bool
    seconds: float
    cold_fit: ColdFit | None  # where the outer fit is the cold one


def fell_short(solution: Solution | None) -> bool:
    """Whether this solve would have warned of its accuracy. Baselines and collapses are exempt."""
    if solution is None or is_collapsed(solution):
        return False
    return any(isinstance(note, NotOptimal) for note in solution.notes)


@dataclass(frozen=True)
class Experiment:
    sample: Sample
    scoring: Scoring
    timed_rows: Array | None  # those of the cold fits; None if the outer fit is the cold one

    def run_cold(self, method: Method, path: list[Setting]) -> list[list[ColdFit] | str]:
        def fits() -> list[ColdFit]:
            training = self.sample.training(self.timed_rows, as_frames=isinstance(method, Baseline))
            return [_cold_fit(method, training, setting)[1] for setting in path]

        return [_attempt(fits)]

    def run_fold(
        self, chain: list[Method], path: list[Setting], outer: Split, inner: list[Split]
    ) -> list[list[Trial] | str]:
        """Each method starts from the models of the one before it."""
        starts: list[list[Any]] = [[] for _ in (*inner, outer)]
        return [_attempt(self._trials, method, path, outer, inner, starts) for method in chain]

    def _trials(
        self,
        method: Method,
        path: list[Setting],
        outer: Split,
        inner: list[Split],
        starts: list[list[Any]],
    ) -> list[Trial]:
        """`starts` has models for each inner split and for the outer. These take their place."""
        started, as_frames = perf_counter(), isinstance(method, Baseline)
        tuning: list[list[HeldOut]] = [[] for _ in path]
        short = [0] * len(path)
        for i, (train, held) in enumerate(inner):
            training, X_held = self.sample.parts(train, held, as_frames=as_frames)
            starts[i] = method.fit(training, path, starts[i])
            blank = self._blank(training, held)
            for k, model in enumerate(starts[i]):
                tuning[k].append(self._held_out(model, X_held, blank, hull=False))
                short[k] += fell_short(solution_of(model))

        training, X_held = self.sample.parts(*outer, as_frames=as_frames)
        fits: list[tuple[Any, ColdFit | None]]
        if self.timed_rows is None:
            fits = [_cold_fit(method, training, setting) for setting in path]
        else:
            starts[-1] = method.fit(training, path, starts[-1])
            fits = [(model, None) for model in starts[-1]]
        blank = self._blank(training, outer[1])
        scored = [self._held_out(model, X_held, blank, hull=True) for model, _ in fits]

        trials, seconds = [], (perf_counter() - started) / len(path)
        for k, (model, cold_fit) in enumerate(fits):
            solution = solution_of(model)
            inner_score = self.scoring.overall(self.scoring.name, tuning[k]) if inner else 0.0
            uncertified = solution is not None and solution.status == "uncertified"
            not_optimal = short[k] + fell_short(solution)
            trials.append(
                Trial(scored[k], inner_score, not_optimal, uncertified, seconds, cold_fit)
            )
        return trials

    def _blank(self, training: Training, rows: Array) -> Predictions:
        """Without outputs. The settings of a path share its arrays."""
        weights = np.ones(len(rows)) if self.sample.weights is None else self.sample.weights[rows]
        return Predictions(rows, self.sample.y[rows], weights, np.unique(training.y), {})

    def _held_out(self, model: Any, X: Any, blank: Predictions, *, hull: bool) -> HeldOut:
        solution, outputs = solution_of(model), self.scoring.outputs(model, X)
        if hull and solution and geometry.on_the_simplex(solution):
            outputs["outside_hull"] = solution.outside_hull(X)
        return self.scoring.held_out(model, X, replace(blank, outputs=outputs))


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or the text of the error."""
    try:
        return function(*arguments)
    except Exception as error:  # a user's variant can raise anything
        return f"{type(error).__name__}: {error}"


def _cold_fit(method: Method, training: Training, setting: Setting) -> tuple[Any, ColdFit]:
    started = perf_counter()
    (model,) = method.fit(training, [setting])
    seconds, solution = perf_counter() - started, solution_of(model)
    support = geometry.support(solution, len(training.y)) if solution else support_of(model)
    return model, ColdFit(solution, support, seconds)
