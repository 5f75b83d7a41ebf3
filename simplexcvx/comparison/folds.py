"""One unit of a study's work: a method along its grid, on one split of the rows."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from ..checks import Matrix, dense
from ..coding import Array
from ..solution import Solution
from . import geometry
from .methods import Method, solution_of
from .scores import Scoring
from .splits import Split


@dataclass(frozen=True)
class HeldOut:
    """What one model does on the rows that it has not seen."""

    predicted: Array
    scores: dict[str, float]
    samples: dict[str, Array]  # for the intervals; only where there is one split
    beyond: Array | None  # how far each row is outside the hull, if the model has one


@dataclass(frozen=True)
class Outcome:
    grid: list[HeldOut]
    chosen: int  # by the inner folds
    not_optimal: int
    seconds: float
    solutions: list[Solution | None]  # only for a fixed test set, where they are those of all rows

    @property
    def tuned(self) -> HeldOut:
        return self.grid[self.chosen]


def scaled(X: Matrix, X_held: Matrix) -> tuple[Matrix, Matrix]:
    scaler = StandardScaler().fit(dense(X))
    return scaler.transform(dense(X)), scaler.transform(dense(X_held))


@dataclass(frozen=True)
class Plan:
    X: Matrix  # the rows of a fixed test set come last
    y: Array
    n: int  # the training rows
    precomputed: bool
    standardize: bool
    scoring: Scoring
    one_split: bool = False  # so that the intervals must come from the rows

    @property
    def has_test_set(self) -> bool:
        return self.n < len(self.y)

    def features(self, train: Array, held: Array) -> tuple[Matrix, Matrix]:
        X, X_held = self.X[train], self.X[held]
        if self.precomputed:
            return X[:, train], X_held[:, train]
        return scaled(X, X_held) if self.standardize else (X, X_held)

    def fit_all_rows(self, method: Method) -> list[Solution | None]:
        rows = np.arange(self.n)
        return [*map(solution_of, method.fit(self.features(rows, rows[:1])[0], self.y[rows]))]

    def run_fold(self, method: Method, outer: Split, inner: list[Split]) -> Outcome:
        started, merit, not_optimal = perf_counter(), np.zeros(len(method.grid)), 0
        for split in inner if len(merit) > 1 else ():
            grid, solutions = self._evaluate(method, split, sampled=False)
            merit += [each.scores[self.scoring.name] for each in grid]
            not_optimal += _short(solutions)
        if np.isnan(merit).all():
            raise ValueError(f"{self.scoring.name} is NaN on an inner fold: use fewer inner folds.")
        grid, solutions = self._evaluate(method, outer, sampled=self.one_split)
        if not self.has_test_set:  # otherwise they are counted among the fits on all rows
            not_optimal, solutions = not_optimal + _short(solutions), []
        chosen = int(np.nanargmax(merit))
        return Outcome(grid, chosen, not_optimal, perf_counter() - started, solutions)

    def _evaluate(
        self, method: Method, split: Split, *, sampled: bool
    ) -> tuple[list[HeldOut], list[Solution | None]]:
        (X, X_held), (y, y_held) = self.features(*split), (self.y[rows] for rows in split)

        def held_out(model: Any) -> HeldOut:
            judged = model, X_held, y_held, model.predict(X_held)
            samples = self.scoring.samples(*judged) if sampled else {}
            beyond = geometry.beyond(solution_of(model), X_held)
            return HeldOut(judged[-1], self.scoring.scores(*judged), samples, beyond)

        models = method.fit(X, y)
        return [*map(held_out, models)], [*map(solution_of, models)]


def _short(solutions: list[Solution | None]) -> int:
    return sum(each is not None and each.status == "inaccurate" for each in solutions)
