"""A score over all held-out rows with its interval, and the paired difference of two."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..coding import Array
from . import intervals
from .intervals import LEVEL, Interval
from .predictions import Predictions
from .scores import ROW_MEANS, HeldOut, Scoring, needs_pooling, row_values

PARTS = 20  # that the jackknife leaves out in turn
# The scores whose names begin so lie between 0 and 1.
_SHARES = (*ROW_MEANS, "f1", "precision", "recall", "jaccard", "roc_auc", "average_prec", "top_k")


class Estimate:
    """An interval spans two others: one over the pooled rows, and one over the folds.

    The first takes the rows as independent, and the fitted models as given. The second sees the
    variation between models and between groups, but from a few folds that may agree by chance.
    """

    def __init__(
        self,
        scoring: Scoring,
        metric: str,
        folds: Sequence[HeldOut],
        overlap: float,
        groups: Array | None,
    ):
        """`groups` has an entry for each row of the sample. A single split needs them."""
        self._scoring, self._metric, self._folds = scoring, metric, folds
        self._overlap, self._groups = overlap, groups
        self._pooled = Predictions.pooled([each.predictions for each in folds])
        self.score = scoring.overall(metric, folds)

    @cached_property
    def interval(self) -> Interval | None:
        if not self._can_rescore:
            return None
        pooled = self._pooled
        if self._metric not in ROW_MEANS:
            over_rows = intervals.jackknife(self.score, self._replicates, self._one_row, LEVEL)
        else:
            values, strata = row_values(self._metric, pooled)
            if strata.any():
                over_rows = intervals.mean_of_strata(
                    values, strata, pooled.weights, pooled.rows, (0, 0, 1, 1), LEVEL
                )
            else:
                over_rows = intervals.proportion(values, pooled.weights, pooled.rows, LEVEL)
        limits = (0, 1) if self._metric.startswith(_SHARES) else (-np.inf, np.inf)
        return self._spanning(self.score, over_rows, self._fold_scores, LEVEL, limits)

    def difference_interval(self, other: "Estimate", level: float) -> Interval | None:
        """For this score less the other's, on the same folds."""
        if not (self._can_rescore and other._can_rescore):
            return None
        pooled, difference = self._pooled, self.score - other.score
        if self._metric not in ROW_MEANS:
            one_row = np.hypot(self._one_row, other._one_row) / np.sqrt(2)  # one for each method
            replicates = self._replicates - other._replicates
            over_rows = intervals.jackknife(difference, replicates, one_row, level)
        else:
            (ours, strata), (theirs, _) = (
                row_values(self._metric, x._pooled) for x in (self, other)
            )
            # Each method wins one more row, after Bonett and Price (2012).
            over_rows = intervals.mean_of_strata(
                ours - theirs, strata, pooled.weights, pooled.rows, (-1, 1), level
            )
        by_fold = None if self._fold_scores is None else self._fold_scores - other._fold_scores
        limits = (-1, 1) if self._metric.startswith(_SHARES) else (-np.inf, np.inf)
        return self._spanning(difference, over_rows, by_fold, level, limits)

    def _spanning(
        self,
        score: float,
        over_rows: Interval,
        by_fold: Array | None,
        level: float,
        limits: Interval,
    ) -> Interval | None:
        ends = [score, *over_rows]
        if by_fold is not None:
            ends += intervals.over_folds(score, by_fold, self._overlap, level)
        if not np.isfinite(ends).all():
            return None
        return float(max(min(ends), limits[0])), float(min(max(ends), limits[1]))

    @cached_property
    def _can_rescore(self) -> bool:
        return self._scoring.can_rescore(self._metric, self._folds)

    @cached_property
    def _fold_scores(self) -> Array | None:
        """For a single split, its groups stand in for folds. Without groups there are none."""
        folds = self._folds
        if len(folds) > 1 and not needs_pooling(self._metric, folds):
            return np.array([each.scores[self._metric] for each in folds])
        if len(folds) > 1:
            parts = np.repeat(np.arange(len(folds)), [len(each.predictions.rows) for each in folds])
        elif self._groups is not None:
            parts = np.unique(self._groups[self._pooled.rows], return_inverse=True)[1] % PARTS
        else:
            return None
        # Such a part has no fair score of its own, so it gets the jackknife's pseudo-value.
        count, whole = parts.max() + 1, self._rescore(self._pooled)
        return count * whole - (count - 1) * self._without_each(parts)

    @cached_property
    def _replicates(self) -> Array:
        rows, index = np.unique(self._pooled.rows, return_inverse=True)
        return self._without_each(np.random.default_rng(0).permutation(len(rows))[index] % PARTS)

    def _without_each(self, parts: Array) -> Array:
        """The score as each part is left out. A class that lies wholly in that part stays."""
        classes = np.unique(self._pooled.truth, return_inverse=True)[1]
        scores = []
        for part in range(parts.max() + 1):
            others = parts != part
            scores.append(
                self._rescore(self._pooled.only(others | ~np.isin(classes, classes[others])))
            )
        return np.array(scores)

    @cached_property
    def _one_row(self) -> float:
        """The most that the score moves as the heaviest row of a class goes from right to wrong."""
        pooled, moves = self._pooled, [0.0]
        for column, label in enumerate(pooled.classes):
            if (weights := pooled.weights * (pooled.truth == label)).any():
                row, wrong = pooled.rows[weights.argmax()], (column + 1) % len(pooled.classes)
                high, low = (self._rescore(pooled.with_prediction(row, c)) for c in (column, wrong))
                moves.append(abs(high - low))
        return float(np.max(moves))

    def _rescore(self, predictions: Predictions) -> float:
        return self._scoring.rescore(self._metric, predictions)
