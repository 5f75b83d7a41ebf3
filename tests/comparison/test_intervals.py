"""A study's intervals, against closed forms and exact coverage. The benchmarks simulate more."""

from itertools import product

import numpy as np
import pytest
from helpers import blobs, real
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold

import simplexcvx as sx
from simplexcvx.comparison import intervals
from simplexcvx.comparison.intervals import RowValues


class Column(ClassifierMixin, BaseEstimator):
    """Its predictions are one of the features."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, self.column].astype(int)


def on_a_test_set(predicted, y, **options):
    X = np.transpose(predicted)
    methods = {f"m{k}": Column(k) for k in range(X.shape[1])}
    return sx.study(X, y, formulations=methods, test=(X, y), **options)


def wrong_at(y, rows):
    return np.where(np.isin(np.arange(len(y)), rows), (y + 1) % (y.max() + 1), y)


def test_the_interval_over_folds_allows_for_overlap():
    low, high = intervals.over_folds(0.02, np.array([0.0, 0.02, 0.04]), 1 / 4, 0.05)
    assert (high - low) / 2 == pytest.approx(4.302653 * 0.02 * np.sqrt(1 / 3 + 1 / 4))


@pytest.mark.parametrize("n", [15, 39, 40, 150])
def test_the_interval_of_an_accuracy_covers_exactly(n):
    rows = np.arange(n)
    ends = np.array(
        [
            intervals.proportion(RowValues(rows < k, 0 * rows, np.ones(n), rows, rows), 0.05)
            for k in range(n + 1)
        ]
    )
    theirs = stats.binomtest(n // 2, n).proportion_ci(method="exact" if n < 40 else "wilson")
    assert ends[n // 2] == pytest.approx(theirs)
    for p in np.linspace(0.5, 0.9999, 500):
        covered = (ends[:, 0] <= p) & (p <= ends[:, 1])
        assert stats.binom.pmf(np.arange(n + 1), n, p) @ covered >= 0.92


@pytest.mark.parametrize(("T", "rare"), [(3, 10), (3, 5), (10, 5)])
@pytest.mark.parametrize("metric", ["balanced_accuracy", "f1_macro"])
def test_intervals_cover_with_a_rare_class(T, rare, metric):
    """Only the rare class errs, so its binomial distribution gives the coverage."""
    y = np.repeat(np.arange(T), [rare] + [200] * (T - 1))
    study = on_a_test_set([wrong_at(y, range(k)) for k in range(rare + 1)], y, scoring=metric)
    ends = np.array([[x[f"{metric}_low"], x[f"{metric}_high"]] for x in study.to_records("tuned")])
    for recall in np.linspace(0.05, 0.99, 48):
        truth = (recall + T - 1) / T
        if metric == "f1_macro":
            truth = (2 * recall / (1 + recall) + 400 / (400 + rare * (1 - recall)) + T - 2) / T
        covered = (ends[:, 0] <= truth) & (truth <= ends[:, 1])
        assert stats.binom.pmf(np.arange(rare + 1), rare, 1 - recall) @ covered >= 0.92
    assert (ends[:, 1] - ends[:, 0]).max() < 2.2 / T and ends.max() <= 1


def test_beats_allows_for_the_number_of_pairs():
    y = np.arange(300) % 3
    a, b = wrong_at(y, range(10)), wrong_at(y, range(10, 34))  # the sign test gives p = 0.024
    assert "m0 beats m1" in str(on_a_test_set([a, b], y))
    many = on_a_test_set([a, *[b] * 7], y)
    paired = stats.ttest_rel(np.r_[a == y, 1, 0], np.r_[b == y, 0, 1])
    row = many.to_records("differences")[0]
    assert (row["low"], row["high"]) == pytest.approx(paired.confidence_interval(1 - 0.05 / 28))
    assert "beats" not in str(many) and "all 28 pairs" in str(many)


def test_three_rows_name_no_winner_although_the_folds_agree():
    X, y = real("iris", standardize=False)
    methods = {"ww": "ww", "lda": LinearDiscriminantAnalysis()}
    options = {"standardize": True, "Cs": [10], "gamma": "scale", "repeats": 1, "seed": 7}
    for folds in (3, StratifiedKFold(3, shuffle=True, random_state=7)):
        assert "beats" not in str(sx.study(X, y, formulations=methods, folds=folds, **options))


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "f1_macro"])
def test_an_interval_over_folds_holds_that_of_the_pooled_rows(metric):
    y = np.arange(150) % 3
    X = np.c_[y, wrong_at(y, [0, 50, 100])]  # one error in each fold
    folds = [(np.r_[: 50 * k, 50 * k + 50 : 150], np.r_[50 * k : 50 * k + 50]) for k in range(3)]
    methods = {"m0": Column(0), "m1": Column(1)}
    folded = sx.study(X, y, formulations=methods, folds=folds, scoring=metric)
    pooled = on_a_test_set(X.T, y, scoring=metric)
    for table, prefix in (("tuned", f"{metric}_"), ("differences", "")):
        for a, b in zip(folded.to_records(table), pooled.to_records(table), strict=True):
            widths = [row[f"{prefix}high"] - row[f"{prefix}low"] for row in (a, b)]
            assert widths[0] >= 0.99 * widths[1] > 0.01


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "f1_macro"])
@pytest.mark.parametrize("errors", [[], [0, 20, 40]])
@pytest.mark.parametrize("grouped", [False, True])
def test_copies_and_groups_add_no_evidence(metric, errors, grouped):
    y, row = np.arange(60) % 3, np.arange(60)
    X, methods = np.c_[y, wrong_at(y, errors), row], {"m0": Column(0), "m1": Column(1)}

    def widths(copies):
        rows = np.repeat(row, copies)
        near = np.c_[X[rows], np.arange(len(rows))] if grouped else X[rows]
        options = {"groups": rows if grouped else None, "scoring": metric, "repeats": 1}
        study = sx.study(near, y[rows], formulations=methods, **options)
        own, paired = study.to_records("tuned")[1], study.to_records("differences")[-1]
        assert "beats" not in str(study)
        return own[f"{metric}_high"] - own[f"{metric}_low"], paired["high"] - paired["low"]

    assert widths(10) == pytest.approx(widths(1), 0.3)


def test_the_groups_of_one_split_widen_its_interval():
    y, groups = np.arange(400) % 2, np.arange(400) // 50
    X = np.c_[wrong_at(y, range(200, 300)), np.arange(400)]  # two of four groups are all wrong
    split = [(np.arange(200), np.arange(200, 400))]
    (row,) = sx.study(X, y, formulations=Column(), folds=split, groups=groups).to_records("tuned")
    assert (row["accuracy_low"], row["accuracy"], row["accuracy_high"]) == (0, 0.5, 1)


def test_a_scorer_that_reads_the_features_gets_no_interval_and_no_winner():
    def of_outputs(model, X, y):
        return f1_score(y, model.predict(X), average="macro")

    def of_features(model, X, y):
        return np.mean((model.predict(X) == y)[X[:, 0] > 0])

    X, y = blobs(90)
    for scorer, protocol in product((of_outputs, of_features), ({"repeats": 1}, {"test": (X, y)})):
        methods = ["ls", DummyClassifier()]
        said = str(
            sx.study(X, y, formulations=methods, Cs=[1], gamma=1, scoring=scorer, **protocol)
        )
        assert ("ls beats" in said) == ("has no interval" not in said) == (scorer is of_outputs)


@pytest.mark.parametrize("repeats", [1, 3, 100])
def test_repeats_add_no_test_sets(repeats):
    scores = np.tile([0.7, 0.75, 0.8, 0.85, 0.9], repeats)
    low, high = intervals.over_folds(0.8, scores, overlap=1 / 4, level=0.05)
    error = scores.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert (low, high) == pytest.approx(stats.t.interval(0.95, 4, 0.8, error))
