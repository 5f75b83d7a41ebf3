"""The units of a study's work: a method along one path over C, on one fold or on all rows."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from ..basics.coding import Array
from ..notices import NotOptimal
from ..solution import Solution
from ..solving.outcome import is_collapsed
from . import geometry
from .baselines import Baseline, support_of
from .grids import Setting
from .methods import Method
from .ours import solution_of
from .predictions import Predictions
from .sample import Sample, Training
from .scores import HeldOut, Scoring
from .splits import Split


@dataclass(frozen=True)
class ColdFit:
    """A fit on all training rows, which reuses nothing from another."""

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
    cold_fit: ColdFit | None  # beside a test set, where the outer fit is on all training rows


def fell_short(solution: Solution | None) -> bool:
    """Whether this solve would have warned of its accuracy. Baselines and collapses are exempt."""
    if solution is None or is_collapsed(solution):
        return False
    return any(isinstance(note, NotOptimal) for note in solution.notes)


@dataclass(frozen=True)
class Plan:
    sample: Sample
    scoring: Scoring

    def fit_all_rows(self, method: Method, path: list[Setting]) -> list[ColdFit]:
        training = self.sample.training(as_frames=isinstance(method, Baseline))
        return [_cold_fit(method, training, setting)[1] for setting in path]

    def run_fold(
        self, method: Method, path: list[Setting], outer: Split, inner: list[Split]
    ) -> list[Trial]:
        started, as_frames = perf_counter(), isinstance(method, Baseline)
        tuning: list[list[HeldOut]] = [[] for _ in path]
        short = [0] * len(path)
        for train, held in inner:
            training, X_held = self.sample.parts(train, held, as_frames=as_frames)
            for k, model in enumerate(method.fit(training, path)):
                tuning[k].append(self._held_out(model, training, X_held, held, hull=False))
                short[k] += fell_short(solution_of(model))

        training, X_held = self.sample.parts(*outer, as_frames=as_frames)
        fits: list[tuple[Any, ColdFit | None]]
        if self.sample.has_test_set:
            fits = [_cold_fit(method, training, setting) for setting in path]
        else:
            fits = [(model, None) for model in method.fit(training, path)]
        scored = [self._held_out(model, training, X_held, outer[1], hull=True) for model, _ in fits]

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

    def _held_out(
        self, model: Any, training: Training, X: Any, rows: Array, *, hull: bool
    ) -> HeldOut:
        sample, solution, outputs = self.sample, solution_of(model), self.scoring.outputs(model, X)
        if hull and solution and geometry.on_the_simplex(solution):
            outputs["outside_hull"] = solution.outside_hull(X)
        weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
        predictions = Predictions(rows, sample.y[rows], weights, np.unique(training.y), outputs)
        return self.scoring.held_out(model, X, predictions)


def _cold_fit(method: Method, training: Training, setting: Setting) -> tuple[Any, ColdFit]:
    started = perf_counter()
    (model,) = method.fit(training, [setting])
    seconds, solution = perf_counter() - started, solution_of(model)
    support = geometry.support(solution, len(training.y)) if solution else support_of(model)
    return model, ColdFit(solution, support, seconds)
