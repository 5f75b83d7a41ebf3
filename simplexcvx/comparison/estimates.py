"""A score over all held-out rows with its interval, and the paired difference of two."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..basics.coding import Array
from . import intervals
from .intervals import LEVEL, Interval, RowValues
from .predictions import Predictions
from .scores import ROW_MEANS, HeldOut, Scoring, needs_pooling, row_values

PARTS = 20  # that the jackknife leaves out in turn
TWO_RIGHT_TWO_WRONG = (1, 1, 0, 0)  # the rows that Price and Bonett (2004) add
ONE_WIN_EACH = (1, -1)  # and those that Bonett and Price (2012) add to a paired difference


class Estimate:
    """An interval spans two others: one over the pooled rows, and one over the folds.

    The first takes the fitted models as given. The second sees the variation between models too,
    but from a few folds that may agree by chance.
    """

    def __init__(
        self,
        scoring: Scoring,
        metric: str,
        folds: Sequence[HeldOut],
        overlap: float,
        clusters: Array,
    ):
        """`clusters` has an entry for each row of the sample."""
        self._scoring, self._metric, self._folds, self._overlap = scoring, metric, folds, overlap
        self._pooled = Predictions.pooled([each.predictions for each in folds])
        self._clusters = np.unique(clusters[self._pooled.rows], return_inverse=True)[1]
        self.score = scoring.overall(metric, folds)

    @cached_property
    def interval(self) -> Interval | None:
        if not self._can_rescore:
            return None
        if self._metric not in ROW_MEANS:
            over_rows = intervals.jackknife(self.score, self._replicates, self._one_error, LEVEL)
        elif (rows := self._row_values(self._metric)).strata.any():
            over_rows = intervals.mean_of_strata(rows, TWO_RIGHT_TWO_WRONG, LEVEL)
        else:
            over_rows = intervals.proportion(rows, LEVEL)
        limits = self._scoring.limits(self._metric)
        return self._spanning(self.score, over_rows, self._fold_scores, LEVEL, limits)

    def difference_interval(self, other: "Estimate", level: float) -> Interval | None:
        """For this score less the other's, on the same folds."""
        if not (self._can_rescore and other._can_rescore):
            return None
        difference = self.score - other.score
        if self._metric not in ROW_MEANS:
            one_error = np.hypot(self._one_error, other._one_error) / np.sqrt(2)  # one of each
            replicates = self._replicates - other._replicates
            over_rows = intervals.jackknife(difference, replicates, one_error, level)
        else:
            ours, theirs = (each._row_values(self._metric) for each in (self, other))
            gains = ours._replace(values=ours.values - theirs.values)
            over_rows = intervals.mean_of_strata(gains, ONE_WIN_EACH, level)
        by_fold = None if self._fold_scores is None else self._fold_scores - other._fold_scores
        least, most = self._scoring.limits(self._metric)
        return self._spanning(difference, over_rows, by_fold, level, (least - most, most - least))

    def _row_values(self, metric: str) -> RowValues:
        pooled = self._pooled
        return RowValues(*row_values(metric, pooled), pooled.weights, pooled.rows, self._clusters)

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
        elif self._clusters.max() + 1 < len(self._clusters):
            parts = self._clusters % PARTS
        else:
            return None
        # Such a part has no fair score of its own, so it gets the jackknife's pseudo-value.
        count, whole = parts.max() + 1, self._rescore(self._pooled)
        return count * whole - (count - 1) * self._without_each(parts)

    @cached_property
    def _replicates(self) -> Array:
        shuffled = np.random.default_rng(0).permutation(self._clusters.max() + 1)
        return self._without_each(shuffled[self._clusters] % PARTS)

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
    def _one_error(self) -> float:
        """The most that the score moves as the heaviest row of a class goes from right to wrong.

        If the errors come in clusters, one error is as many rows.
        """
        pooled, moves = self._pooled, [0.0]
        for column, label in enumerate(pooled.classes):
            if (weights := pooled.weights * (pooled.truth == label)).any():
                row, wrong = pooled.rows[weights.argmax()], (column + 1) % len(pooled.classes)
                high, low = (self._rescore(pooled.with_prediction(row, c)) for c in (column, wrong))
                moves.append(abs(high - low))
        return float(np.max(moves)) * self._row_values("accuracy").design_effect()

    def _rescore(self, predictions: Predictions) -> float:
        return self._scoring.rescore(self._metric, predictions)
