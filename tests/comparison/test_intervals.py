"""A study's intervals, against closed forms and exact coverage. The benchmarks simulate more."""

from itertools import product

import numpy as np
import pytest
from helpers import blobs, real
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

import simplexcvx as sx
from simplexcvx.comparison.estimation import intervals
from simplexcvx.comparison.estimation.intervals import RowValues


class Column(ClassifierMixin, BaseEstimator):
    """Its predictions are one of the features."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, self.column].astype(int)


class Erratic(Column):
    """On some training sets it is always wrong, so its folds vary far more than its rows."""

    def fit(self, X, y):
        self.shift_ = int(1e3 * X.sum() % 1 < 0.25)
        return super().fit(X, y)

    def predict(self, X):
        return (super().predict(X) + self.shift_) % 3


def on_a_test_set(predicted, y, **options):
    X = np.transpose(predicted)
    methods = {f"m{k}": Column(k) for k in range(X.shape[1])}
    return sx.study(X, y, formulations=methods, test=(X, y), **options)


def wrong_at(y, rows):
    return np.where(np.isin(np.arange(len(y)), rows), (y + 1) % (y.max() + 1), y)


@pytest.mark.parametrize(
    ("rare", "metric", "J"),
    [(9, "accuracy", 15), (10, "balanced_accuracy", 15), (9, "balanced_accuracy", 5)],
)
def test_the_corrected_test_on_repeated_folds(rare, metric, J):
    """All 15 folds count, unless a class that is averaged over has under 10 rows."""
    y = np.repeat([0, 1, 2], [rare, 100, 100])
    X, methods = np.c_[y, np.random.default_rng(0).random(len(y))], [Erratic(), Column()]
    study = sx.study(X, y, formulations=methods, scoring=metric)
    a, b = np.reshape([row[metric] for row in study.to_records("folds")], (2, 15))
    lead, error = np.mean(a - b), np.std(a - b, ddof=1) * np.sqrt(1 / J + 1 / 4)
    (row,) = (each for each in study.to_records("differences") if each["metric"] == metric)
    assert (row["low"], row["high"]) == pytest.approx(
        np.clip(stats.t.interval(0.95, J - 1, lead, error), -1, 1)
    )
    assert row["p"] == pytest.approx(2 * stats.t.sf(abs(lead) / error, J - 1))


@pytest.mark.parametrize("protocol", [{}, {"train_size": 40}, {"scoring": "f1_macro", "folds": 3}])
def test_p_is_below_the_level_exactly_where_the_interval_excludes_0(protocol):
    rng, y = np.random.default_rng(0), np.arange(150) % 3
    X = np.transpose([wrong_at(y, rng.choice(150, k)) for k in (0, 0, 5, 10, 15, 25, 40)])
    methods = {f"m{k}": Column(k) for k in range(7)}
    X = np.c_[X, rng.random(150)]
    rows = sx.study(X, y, formulations=methods, **protocol).to_records("differences")
    for row in rows:
        assert (row["p"] < 0.05) == (row["low"] > 0 or row["high"] < 0) == bool(row["winner"])
    assert 0.2 < np.mean([row["p"] < 0.05 for row in rows]) < 0.8 and rows[0]["p"] == 1


def test_against_limits_the_pairs():
    X, y = blobs(90)
    methods = {f"k = {k}": KNeighborsClassifier(k) for k in (1, 3, 5, 9, 15, 25)}
    methods["blind"] = DummyClassifier()
    every, some = (sx.study(X, y, formulations=methods, against=x) for x in (None, "blind"))
    theirs = [row for row in every.to_records("differences") if row["second"] == "blind"]
    assert [x["p"] for x in some.to_records("differences")] == pytest.approx(
        [x["p"] * 6 / 21 for x in theirs]
    )
    assert str(some).count("beats blind") == 6 and "all 6 pairs" in str(some)


def test_a_score_with_its_sign_turned_has_an_interval_around_it():
    scorer = make_scorer(f1_score, average="macro", greater_is_better=False)
    study = sx.study(*blobs(90), formulations=LinearDiscriminantAnalysis(), scoring=scorer)
    (row,) = study.to_records("tuned")
    assert -1 <= row["score_low"] < row["score"] < row["score_high"] < -0.5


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


def test_an_interval_allows_for_the_number_of_pairs():
    y = np.arange(300) % 3
    a, b = wrong_at(y, range(10)), wrong_at(y, range(10, 34))  # the sign test gives p = 0.024
    assert on_a_test_set([a, b], y).to_records("differences")[0]["low"] > 0
    many = on_a_test_set([a, *[b] * 7], y)
    paired = stats.ttest_rel(np.r_[a == y, 1, 0], np.r_[b == y, 0, 1])
    row = many.to_records("differences")[0]
    assert (row["low"], row["high"]) == pytest.approx(paired.confidence_interval(1 - 0.05 / 28))
    assert row["p"] == pytest.approx(28 * paired.pvalue) and "all 28 pairs" in str(many)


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
    for scorer, protocol in product(
        (of_outputs, of_features), ({"repeats": 1}, {"train_size": 30})
    ):
        methods = ["ls", DummyClassifier()]
        said = str(
            sx.study(X, y, formulations=methods, Cs=[1], gamma=1, scoring=scorer, **protocol)
        )
        assert ("ls beats" in said) == ("has no interval" not in said) == (scorer is of_outputs)
