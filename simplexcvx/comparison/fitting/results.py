"""What one method has tried on each outer fold, and what it has still to try."""

from collections import Counter
from math import isnan, prod
from typing import Any

import numpy as np

from ..methods.methods import Method
from ..methods.search_space import Place, SearchSpace, places_in
from ..scoring.scores import HeldOut
from .jobs import ColdFit, Trial


class Results:
    def __init__(self, method: Method, n_folds: int):
        self.method, self.space = method, SearchSpace(method.grid, method.growing)
        self.is_tuned = prod(map(len, self.space.first)) > 1
        self.folds: dict[int, dict[Place, Trial]] = {fold: {} for fold in range(n_folds)}
        self.cold_fits: dict[Place, ColdFit] = {}  # empty if one of them failed
        self.errors: dict[int | None, str] = {}  # by fold, which then leaves `folds`; or None
        self.errors_in_growth: dict[int, str] = {}  # such a fold keeps the grid that it had
        self._untimed: set[Place] = set()  # grown settings whose cold fit failed
        self._windows = dict.fromkeys(self.folds, self.space.first)
        self._earlier_windows = dict(self._windows)

    def paths_to_try(self, fold: int) -> list[list[Place]]:
        if fold in self.errors:
            return []
        return self.space.paths(places_in(self._windows[fold]) - self.folds[fold].keys())

    def paths_to_time(self) -> list[list[Place]]:
        if None in self.errors:
            return []
        windows = self.space.first, *(self._windows[fold] for fold in self.folds)
        places = set().union(*map(places_in, windows))
        return self.space.paths(places - self.cold_fits.keys() - self._untimed)

    def record(self, fold: int | None, path: list[Place], outcome: list[Any] | str) -> None:
        """The outcome is a result for each place, or the text of an error."""
        if isinstance(outcome, str) and not places_in(self.space.first).issuperset(path):
            if fold is None:
                self._untimed.update(path)
            else:
                self.errors_in_growth.setdefault(fold, outcome)
        elif isinstance(outcome, str):
            self.errors.setdefault(fold, outcome)
            if fold is None:
                self.cold_fits = {}
            else:
                self.folds.pop(fold, None)
        elif fold is None:
            self.cold_fits |= {} if None in self.errors else dict(zip(path, outcome))
        elif fold in self.folds:
            self.folds[fold] |= dict(zip(path, outcome))

    def grow(self, metric: str) -> None:
        """Once all that was due has been tried. Only the inner scores have a say."""
        for fold, trials in list(self.folds.items()):
            if fold in self.errors_in_growth:
                self._windows[fold] = self._earlier_windows[fold]
                self.folds[fold] = {k: trials[k] for k in places_in(self._windows[fold])}
                continue
            scores = {place: trial.inner_score for place, trial in trials.items()}
            if np.isnan(list(scores.values())).all():
                self.record(fold, [], f"{metric} is NaN on an inner fold: use fewer inner folds.")
                continue
            self._earlier_windows[fold] = self._windows[fold]
            self._windows[fold] = self.space.grown(self._windows[fold], scores)
            self.cold_fits |= {k: each.cold_fit for k, each in trials.items() if each.cold_fit}

    def trials_at(self, place: Place) -> list[Trial]:
        return [trials[place] for trials in self.folds.values() if place in trials]

    def chosen(self, fold: int) -> Place:
        """The setting that the inner folds pick. On a tie, the first."""
        scores = {place: trial.inner_score for place, trial in sorted(self.folds[fold].items())}
        return max((place for place in scores if not isnan(scores[place])), key=scores.__getitem__)

    def tuned(self, fold: int) -> HeldOut:
        return self.folds[fold][self.chosen(fold)].held_out

    def inner_score(self, place: Place) -> float:
        """The mean over the folds that tried this setting."""
        scores = [trial.inner_score for trial in self.trials_at(place)]
        return float(np.mean(scores)) if scores and self.is_tuned else np.nan

    @property
    def usual(self) -> Place:
        """The setting that is chosen most often. On a tie, that with the best inner score."""
        votes = Counter(map(self.chosen, self.folds))
        return max(sorted(votes), key=lambda place: (votes[place], self.inner_score(place)))

    @property
    def not_optimal(self) -> int:
        """How many of the solves behind its held-out scores fell short."""
        return sum(each.not_optimal for trials in self.folds.values() for each in trials.values())

    @property
    def failed_folds(self) -> int:
        return len(self.errors.keys() - {None})
