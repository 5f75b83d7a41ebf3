"""Held-out scores, and their 95 % intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from scipy import stats
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.neighbors import KNeighborsClassifier

from ..checks import Matrix
from ..coding import Array

ACCURACIES = ("accuracy", "balanced_accuracy")
SHARES = (
    "f1",
    "precision",
    "recall",
    "jaccard",
    "roc_auc",
    "average_precision",
    "top_k",
)  # prefixes
PARTS = 10  # of a fixed test set, for a score that is no mean over rows


@dataclass(frozen=True)
class Scoring:
    """The score that tunes and concludes. The two accuracies are always taken too."""

    name: str
    scorer: Callable[..., float] | None = None

    @classmethod
    def of(cls, scoring: Any) -> "Scoring":
        if callable(scoring):
            if "y_true" in signature(scoring).parameters:
                raise ValueError("scoring is a metric: wrap it in sklearn.metrics.make_scorer.")
            return cls("score", scoring)
        if scoring not in get_scorer_names():
            raise ValueError(
                f"Unknown scoring {scoring!r}: pass one of sklearn.metrics.get_scorer_names(), "
                "such as 'accuracy', or a function of (estimator, X, y)."
            )
        return cls(scoring, None if scoring in ACCURACIES else get_scorer(scoring))

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*ACCURACIES, self.name) if self.scorer else ACCURACIES

    def require(self, name: str, y: Array, *, probabilities: bool) -> None:
        """Raise the error that scoring this method on these labels would end in."""
        wanted = getattr(self.scorer, "_response_method", None)
        if wanted == "predict_proba" and not probabilities:
            raise ValueError(
                f"{self.name} needs probabilities, and {name} has none. "
                "Use 'ls', or a scorer of labels or scores."
            )
        if self.scorer and wanted == "predict":
            rows = np.arange(len(y))[:, None]
            never_wrong = KNeighborsClassifier(1).fit(rows, y)
            self.scorer(never_wrong, rows, y)

    def scores(self, model: Any, X: Matrix, y: Array, predicted: Array) -> dict[str, float]:
        right = predicted == y
        scores = {"accuracy": right.mean(), "balanced_accuracy": _recalls(right, y).mean()}
        if self.scorer:
            scores[self.name] = self.scorer(model, X, y)
        return {metric: float(score) for metric, score in scores.items()}

    def samples(self, model: Any, X: Matrix, y: Array, predicted: Array) -> dict[str, Array]:
        """For each score on one test set: independent values whose mean varies as it does."""
        right = predicted == y
        _, classes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        balanced = (right - _recalls(right, y)[classes]) * len(y) / (len(sizes) * sizes[classes])
        samples = {"accuracy": 1.0 * right, "balanced_accuracy": balanced}
        if self.scorer:
            # Each part needs every class, so the rows of a class with too few go into all.
            count = int(np.clip(np.median(sizes), 2, PARTS))
            rare, order = sizes[classes] < count, np.argsort(classes, kind="stable")
            dealt = order[~rare[order]]
            parts = [np.r_[dealt[k::count], np.flatnonzero(rare)] for k in range(count)]
            samples[self.name] = np.array([self.scorer(model, X[part], y[part]) for part in parts])
        return samples


def _recalls(right: Array, y: Array) -> Array:
    classes = np.unique(y, return_inverse=True)[1]
    return np.bincount(classes, right) / np.bincount(classes)


def half_width(values: Array, overlap: float) -> float:
    """Of the t interval for a mean. `overlap` is n_test/n_train for folds, and 0 for test rows.

    The term for overlapping training sets is Nadeau and Bengio's (2003).
    """
    if len(values) < 2:
        return np.inf
    variance = np.var(values, ddof=1) * (1 / len(values) + overlap)
    return float(stats.t.ppf(0.975, len(values) - 1) * np.sqrt(variance))


def interval(
    metric: str, score: float, values: Array, overlap: float, rows: int
) -> tuple[float, float]:
    """`rows` is the number of different rows that were held out."""
    half = half_width(values, overlap)
    # Wilson's does not shrink to a point where all rows or folds agree.
    if (metric == "accuracy" and not overlap) or (metric in ACCURACIES and half < 1e-12):
        low, high = stats.binomtest(round(score * rows), rows).proportion_ci(method="wilson")
        return float(low), float(high)
    if metric.startswith((*ACCURACIES, *SHARES)):
        return max(score - half, 0.0), min(score + half, 1.0)
    return score - half, score + half


def paired_interval(metric: str, gain: float, gains: Array, overlap: float) -> tuple[float, float]:
    if metric in ACCURACIES and not overlap:
        # A few rows on which two methods differ prove little. So each wins one more row, after
        # Bonett and Price (2012).
        gain, gains = gain * len(gains) / (len(gains) + 2), np.r_[gains, 1, -1]
    half = half_width(gains, overlap)
    return float(gain - half), float(gain + half)
