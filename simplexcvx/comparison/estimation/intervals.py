"""Confidence intervals. Each misses with a probability of about `level` or less."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from ...basics.coding import Array

Interval = tuple[float, float]
LEVEL = 0.05
# Wilson's interval covers too seldom below this many rows, and up to this many hits or misses.
FEW_ROWS, FEW_HITS = 40, 3


class RowValues(NamedTuple):
    """A value for each time that a row was held out. A score is the mean of the strata's means."""

    values: Array
    strata: Array
    weights: Array
    rows: Array
    clusters: Array  # the rows of one cluster may depend on each other

    def means(self, values: Array, weights: Array) -> Array:
        return np.bincount(self.strata, weights * values) / np.bincount(self.strata, weights)

    def by_row(self) -> "RowValues":
        """Each row once, with the mean of its values."""
        _, once, index = np.unique(self.rows, return_index=True, return_inverse=True)
        means = np.bincount(index, self.values) / np.bincount(index)
        return RowValues(means, *(each[once] for each in self[1:]))

    def sizes(self) -> Array:
        """The number of independent rows that each stratum is worth (Kish's effective size)."""
        once = np.unique(self.rows, return_index=True)[1]
        strata, weights = self.strata[once], self.weights[once]
        sizes = np.bincount(strata, weights) ** 2 / np.bincount(strata, weights**2)
        return np.maximum(sizes / self.design_effect(), 1)

    def design_effect(self) -> float:
        """The factor by which the clusters raise the variance of the score."""
        residuals = self.values - self.means(self.values, self.weights)[self.strata]
        if np.allclose(residuals, 0):  # nothing shows how the rows vary, so assume the worst
            residuals = np.ones(len(residuals))
        terms = residuals * self.weights / np.bincount(self.strata, self.weights)[self.strata]

        def variance(units: Array) -> float:
            sums = np.bincount(np.unique(units, return_inverse=True)[1], terms)
            return (sums**2).sum() * len(sums) / max(len(sums) - 1, 1)

        by_row = variance(self.rows)
        return max(variance(self.clusters) / by_row, 1.0) if by_row else 1.0


class Student(NamedTuple):
    """An estimate whose error has a t distribution."""

    centre: float
    variance: float
    freedom: float

    def interval(self, level: float) -> Interval:
        half = stats.t.isf(level / 2, self.freedom) * np.sqrt(self.variance)
        return self.centre - half, self.centre + half

    def p(self, sign: float) -> float:
        """The least level at which the interval lies wholly on this side of 0."""
        if sign * self.centre <= 0:
            return 1.0
        ratio = abs(self.centre) / np.sqrt(self.variance) if self.variance else np.inf
        return float(2 * stats.t.sf(ratio, self.freedom))


UNKNOWN = Student(0.0, np.inf, 1)


def over_folds(score: float, fold_scores: Array, overlap: float, *, repeats_count: bool) -> Student:
    """The corrected repeated test of Bouckaert and Frank (2004), after Nadeau and Bengio (2003).

    `overlap` is n_test/n_train, for the shared training rows. Without `repeats_count`, only the
    folds of one repeat count as test sets, since the others hold out the same rows again.
    """
    if (J := float(len(fold_scores))) < 2:
        return UNKNOWN
    if overlap and not repeats_count:
        J = min(J, max(1 + 1 / overlap, 2))
    return Student(score, np.var(fold_scores, ddof=1) * (1 / J + overlap), J - 1)


def over_samples(
    score: float, sample_scores: Array, overlap: float, over_rows: Student, groups: int | None
) -> Student:
    """For repeated training samples of n rows out of N, where `overlap` is n/(N − n).

    By Hoeffding's bound on the variance of a U-statistic, that term covers the drawing of the N
    rows. `over_rows` adds that of the held-out rows, with Satterthwaite's degrees of freedom.

    A few `groups` weigh heavily both in training and in scoring. So the two errors are then taken
    as fully correlated, and as known from those groups alone.
    """
    parts = over_folds(score, sample_scores, overlap, repeats_count=True), over_rows
    if not 0 < (variance := sum(each.variance for each in parts)) < np.inf:
        return UNKNOWN
    freedom = 1 / sum((each.variance / variance) ** 2 / each.freedom for each in parts)
    if groups is None:
        return Student(score, variance, freedom)
    return Student(score, sum(each.variance**0.5 for each in parts) ** 2, min(freedom, groups - 1))


def proportion(sample: RowValues, level: float) -> Interval:
    """For zeros and ones in a single stratum."""
    values, weights = sample.values, sample.weights
    share, n = np.average(values, weights=weights), sample.sizes()[0]
    if spread := np.average((values - share) ** 2, weights=weights**2):
        n *= min(1, share * (1 - share) / spread)  # the heavy rows may vary more than the others
    return _lowest_share(share * n, n, level), 1 - _lowest_share((1 - share) * n, n, level)


def _lowest_share(count: float, n: float, level: float) -> float:
    if count <= 0:
        return 0.0
    if round(n) < FEW_ROWS:
        return stats.beta.ppf(level / 2, count, n - count + 1)  # Clopper and Pearson's
    z = stats.norm.isf(level / 2)
    wilson = (count + z**2 / 2 - z * np.sqrt(count * (1 - count / n) + z**2 / 4)) / (n + z**2)
    if round(count) <= FEW_HITS:  # the Poisson end of Brown, Cai and DasGupta (2001)
        return min(wilson, stats.gamma.ppf(level, count) / n)
    return wilson


def mean_of_strata(sample: RowValues, added_values: tuple[float, ...]) -> Student:
    """The estimate after rows with these values are added.

    The added rows keep the interval from shrinking to a point where a few rows happen to agree.
    Price and Bonett (2004) share them equally among the strata. Here a stratum's share is
    inversely proportional to its size, since a rare class among many would get too little.
    """
    values, weights = sample.values, sample.weights
    sizes, added = sample.sizes(), np.array(added_values)
    shares = (1 / sizes) / (1 / sizes).sum()
    totals = sizes + shares * len(added)
    means = (sizes * sample.means(values, weights) + shares * added.sum()) / totals
    squares = sizes * sample.means((values - means[sample.strata]) ** 2, weights**2)
    squares += shares * ((added - means[:, None]) ** 2).sum(axis=1)
    variance = (squares / (totals * (totals - 1))).sum() / len(means) ** 2
    return Student(means.mean(), variance, totals.sum() - len(means))


def jackknife(score: float, replicates: Array, one_error: float) -> Student:
    """From the scores that remain as each part of the rows is left out in turn.

    `one_error` is how far one wrong prediction can move the score. Two such errors are added to
    the variance, for those that a small sample happens not to show.
    """
    parts = len(replicates)
    if parts < 2:
        return UNKNOWN
    return Student(score, (parts - 1) * np.var(replicates) + 2 * one_error**2, parts - 1)
