"""A score over all held-out rows with its interval, and the paired difference of two."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...basics.coding import Array
from ..scoring.predictions import Predictions
from ..scoring.scores import OVER_ALL_ROWS, ROW_MEANS, HeldOut, Scoring, needs_pooling, row_values
from ..splitting.protocol import Protocol
from . import intervals
from .intervals import LEVEL, Interval, RowValues, Student

PARTS = 20  # that the jackknife leaves out in turn
RARE = 10  # rows of a class: with fewer, repeated folds see the same few errors again and again
TWO_RIGHT_TWO_WRONG = (1, 1, 0, 0)  # the rows that Price and Bonett (2004) add
ONE_WIN_EACH = (1, -1)  # and those that Bonett and Price (2012) add to a paired difference


class Difference(NamedTuple):
    """Both are adjusted for the number of pairs, so p < LEVEL where the interval excludes 0."""

    low: float | None = None
    high: float | None = None
    p: float | None = None


class Estimate:
    """On folds, an interval spans two others: one over the pooled rows, and one over the folds.

    The first takes the fitted models as given. The second sees the variation between models too,
    but from a few folds that may agree by chance. On training samples, the two variances are added.
    """

    def __init__(self, scoring: Scoring, metric: str, folds: Sequence[HeldOut], protocol: Protocol):
        self._scoring, self._metric, self._folds, self._protocol = scoring, metric, folds, protocol
        self._pooled = Predictions.pooled([each.predictions for each in folds])
        self._clusters = np.unique(protocol.clusters[self._pooled.rows], return_inverse=True)[1]
        self.score = scoring.overall(metric, folds)

    @cached_property
    def interval(self) -> Interval | None:
        if not self._can_rescore:
            return None
        ends: list[float] = []
        if self._metric not in ROW_MEANS:
            over_rows = intervals.jackknife(self.score, self._replicates, self._one_error)
        else:
            rows = self._row_values(self._metric)
            over_rows = self._mean_of(rows, TWO_RIGHT_TWO_WRONG)
            ends += () if rows.strata.any() else intervals.proportion(rows, LEVEL)
        # For a plain proportion, the binomial interval is better than the t interval over the rows.
        parts = self._parts(self.score, over_rows, self._fold_scores)
        parts = [each for each in parts if not (ends and each is over_rows)]
        ends += (end for each in parts for end in each.interval(LEVEL))
        return _spanning(self.score, ends, self._scoring.limits(self._metric))

    def difference(self, other: "Estimate", pairs: int) -> Difference:
        """This score less the other's, on the same folds, as one of so many pairs (Bonferroni)."""
        if not (self._can_rescore and other._can_rescore):
            return Difference()
        difference = self.score - other.score
        if self._metric not in ROW_MEANS:
            one_error = np.hypot(self._one_error, other._one_error) / np.sqrt(2)  # one of each
            replicates = self._replicates - other._replicates
            over_rows = intervals.jackknife(difference, replicates, one_error)
        else:
            ours, theirs = (each._row_values(self._metric) for each in (self, other))
            gains = ours._replace(values=ours.values - theirs.values)
            over_rows = self._mean_of(gains, ONE_WIN_EACH)
        by_fold = None if self._fold_scores is None else self._fold_scores - other._fold_scores
        parts = self._parts(difference, over_rows, by_fold)
        ends = [end for each in parts for end in each.interval(LEVEL / pairs)]
        least, most = self._scoring.limits(self._metric)
        if not (interval := _spanning(difference, ends, (least - most, most - least))):
            return Difference()
        return Difference(*interval, min(pairs * max(x.p(np.sign(difference)) for x in parts), 1.0))

    def _parts(self, score: float, over_rows: Student, by_fold: Array | None) -> list[Student]:
        """The estimates whose intervals must all be spanned."""
        overlap = self._protocol.overlap
        if self._protocol.is_sampled:
            by_fold = np.zeros(1) if by_fold is None else by_fold
            return [
                intervals.over_samples(score, by_fold, overlap, over_rows, self._protocol.n_groups)
            ]
        if by_fold is None:
            return [over_rows]
        repeats_count = self._metric in OVER_ALL_ROWS or self._rarest_class >= RARE
        return [
            over_rows,
            intervals.over_folds(score, by_fold, overlap, repeats_count=repeats_count),
        ]

    def _mean_of(self, rows: RowValues, added_values: tuple[float, ...]) -> Student:
        """On training samples, what varies from model to model is counted with the samples."""
        rows = rows.by_row() if self._protocol.is_sampled else rows
        return intervals.mean_of_strata(rows, added_values)

    def _row_values(self, metric: str) -> RowValues:
        pooled = self._pooled
        return RowValues(*row_values(metric, pooled), pooled.weights, pooled.rows, self._clusters)

    @property
    def _rarest_class(self) -> int:
        """Its number of held-out rows."""
        once = np.unique(self._pooled.rows, return_index=True)[1]
        return int(np.unique(self._pooled.truth[once], return_counts=True)[1].min())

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


def _spanning(score: float, ends: list[float], limits: Interval) -> Interval | None:
    if not np.isfinite([score, *ends]).all():
        return None
    return float(min(max(min(ends), limits[0]), score)), float(
        max(min(max(ends), limits[1]), score)
    )
