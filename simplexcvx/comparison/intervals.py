"""Confidence intervals. Each misses with a probability of about `level` or less."""

import numpy as np
from scipy import stats

from ..coding import Array

Interval = tuple[float, float]
LEVEL = 0.05


def student(centre: float, variance: float, freedom: float, level: float) -> Interval:
    half = stats.t.isf(level / 2, freedom) * np.sqrt(variance)
    return centre - half, centre + half


def over_folds(score: float, fold_scores: Array, overlap: float, level: float) -> Interval:
    """Nadeau and Bengio's (2003). `overlap` is n_test/n_train, for the shared training rows."""
    J = len(fold_scores)
    if J < 2:
        return -np.inf, np.inf
    return student(score, np.var(fold_scores, ddof=1) * (1 / J + overlap), J - 1, level)


def proportion(values: Array, weights: Array, rows: Array, level: float) -> Interval:
    """For the weighted mean of zeros and ones."""
    share, n = np.average(values, weights=weights), _effective_sizes(0 * rows, weights, rows)[0]
    if spread := np.average((values - share) ** 2, weights=weights**2):
        n *= min(1, share * (1 - share) / spread)  # the heavy rows may vary more than the others
    return _lowest_share(share * n, n, level), 1 - _lowest_share((1 - share) * n, n, level)


def _lowest_share(count: float, n: float, level: float) -> float:
    """Wilson's lower end, except where that would cover less than 92 % of the time."""
    if count <= 0:
        return 0.0
    if n < 39.5:
        return stats.beta.ppf(level / 2, count, n - count + 1)  # Clopper and Pearson's
    z = stats.norm.isf(level / 2)
    wilson = (count + z**2 / 2 - z * np.sqrt(count * (1 - count / n) + z**2 / 4)) / (n + z**2)
    # For a count of 1 to 3, Brown, Cai and DasGupta (2001) take the Poisson distribution's end.
    return min(wilson, stats.gamma.ppf(level, count) / n) if count < 3.5 else wilson


def mean_of_strata(
    values: Array,
    strata: Array,
    weights: Array,
    rows: Array,
    imagined: tuple[float, ...],
    level: float,
) -> Interval:
    """For the mean of the strata's means, after rows with the `imagined` values are added.

    The added rows keep the interval from shrinking to a point where a few rows happen to agree.
    Price and Bonett (2004) share them equally among the strata. Here a stratum's share is
    inversely proportional to its size, since a rare class among many would get too little.
    """
    sizes, extra = _effective_sizes(strata, weights, rows), np.array(imagined)
    shares = (1 / sizes) / (1 / sizes).sum()
    totals = sizes + shares * len(extra)

    def mean(values: Array, weights: Array) -> Array:
        return np.bincount(strata, weights * values) / np.bincount(strata, weights)

    means = (sizes * mean(values, weights) + shares * extra.sum()) / totals
    squares = sizes * mean((values - means[strata]) ** 2, weights**2)
    squares += shares * ((extra - means[:, None]) ** 2).sum(axis=1)
    variance = (squares / (totals * (totals - 1))).sum() / len(means) ** 2
    return student(means.mean(), variance, totals.sum() - len(means), level)


def jackknife(score: float, replicates: Array, one_row: float, level: float) -> Interval:
    """From the scores that remain as each part of the rows is left out in turn.

    `one_row` is the most that one row's prediction moves the score. Two such rows are added to
    the variance, for the errors that a small sample happens not to show.
    """
    parts = len(replicates)
    if parts < 2:
        return -np.inf, np.inf
    return student(score, (parts - 1) * np.var(replicates) + 2 * one_row**2, parts - 1, level)


def _effective_sizes(strata: Array, weights: Array, rows: Array) -> Array:
    """Kish's, for each stratum. A row counts once, however often it was held out."""
    once = np.unique(rows, return_index=True)[1]
    strata, weights = strata[once], weights[once]
    return np.bincount(strata, weights) ** 2 / np.bincount(strata, weights**2)
