"""One unit of a study's work: a formulation along the grid of C, on one set of rows."""

import warnings
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.preprocessing import StandardScaler

from .. import formulations
from ..checks import Matrix, dense
from ..coding import Array
from ..formulations import Formulation
from ..solution import Solution


@dataclass(frozen=True)
class Entry:
    name: str
    formulation: Formulation
    hull_cost: float | None = None


@dataclass(frozen=True)
class Outcome:
    """Held-out predictions at each C, and the C that the inner folds chose."""

    predictions: Array
    chosen: int
    not_optimal: int
    seconds: float

    @property
    def tuned(self) -> Array:
        return self.predictions[self.chosen]


def splits(y: Array, folds: int, repeats: int, seed: int) -> list[tuple[Array, Array]]:
    """Stratified folds. A class with fewer rows than folds is missing from some test folds."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
        return list(splitter.split(y, np.unique(y, return_inverse=True)[1]))


def score(scoring: str, truth: Array, predicted: Array) -> float:
    right = predicted == truth
    if scoring == "accuracy":
        return float(right.mean())
    return float(np.mean([right[truth == label].mean() for label in np.unique(truth)]))


@dataclass(frozen=True)
class Plan:
    X: Matrix
    y: Array
    Cs: list[float]
    arguments: dict[str, Any]  # of the problem
    standardize: bool
    inner_folds: int
    scoring: str
    seed: int
    solver: str
    tol: float

    def fit_all_rows(self, entry: Entry) -> list[Solution]:
        rows = np.arange(len(self.y))
        return self._path(entry, self._features(rows, rows[:1])[0], self.y)

    def run_fold(self, entry: Entry, train: Array, test: Array, inner: list[Any]) -> Outcome:
        started = perf_counter()
        parts = [(train[fit], train[held]) for fit, held in inner]
        merit, not_optimal = np.zeros(len(self.Cs)), 0
        for fit, held in [*parts, (train, test)]:
            X, X_held = self._features(fit, held)
            solutions = self._path(entry, X, self.y[fit])
            not_optimal += sum(solution.status == "inaccurate" for solution in solutions)
            predictions = np.array([solution.predict(X_held) for solution in solutions])
            if held is not test:
                merit += [score(self.scoring, self.y[held], each) for each in predictions]
        return Outcome(predictions, int(merit.argmax()), not_optimal, perf_counter() - started)

    def _features(self, fit: Array, held: Array) -> tuple[Matrix, Matrix]:
        X, X_held = self.X[fit], self.X[held]
        if self.arguments["kernel"] == "precomputed":
            return X[:, fit], X_held[:, fit]
        if not self.standardize:
            return X, X_held
        scaler = StandardScaler().fit(dense(X))
        return scaler.transform(dense(X)), scaler.transform(dense(X_held))

    def _path(self, entry: Entry, X: Matrix, y: Array) -> list[Solution]:
        def build(C: float) -> Any:
            options = self.arguments | {"hull_cost": entry.hull_cost}
            return formulations.build(entry.formulation, X, y, C=C, **options)

        if callable(entry.formulation):  # C may enter a user's variant in any way
            return [build(C)._solve(self.solver, tol=self.tol) for C in self.Cs]
        return build(self.Cs[0])._path(self.Cs, self.solver, tol=self.tol)
