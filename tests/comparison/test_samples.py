"""Repeated training samples, against a loop that is written by hand."""

import numpy as np
import pytest
from helpers import blobs
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import simplexcvx as sx
from simplexcvx.basics import memory

ALL, LABELS = blobs(400, spread=1.5)
X, y, TEST = ALL[:300], LABELS[:300], (ALL[300:], LABELS[300:])


class Spy(ClassifierMixin, BaseEstimator):
    """It notes the first feature of the rows that it is fitted on and scored on."""

    splits = []  # noqa: RUF012

    def fit(self, X, y):
        self.classes_, self.rows_ = np.unique(y), X[:, 0]
        return self

    def predict(self, X):
        Spy.splits.append((self.rows_, X[:, 0]))
        return np.full(len(X), self.classes_[0])


@pytest.fixture
def splits():
    Spy.splits.clear()
    return Spy.splits


@pytest.mark.parametrize("test", [None, TEST])
def test_the_interval_follows_its_formula(test, splits):
    methods = {"a": GaussianNB(), "b": KNeighborsClassifier(1), "spy": Spy()}
    study = sx.study(X, y, formulations=methods, train_size=30, test=test, against="a")
    gains = np.full((15, 400), np.nan)
    for gain, split in zip(gains, splits, strict=True):
        train, held = (np.isin(ALL[:, 0], each) for each in split)
        assert np.bincount(LABELS[train]).tolist() == [10] * 3 and not train[300:].any()
        assert (held == (np.arange(400) >= 300 if test else ~train & (np.arange(400) < 300))).all()
        a, b = (methods[name].fit(ALL[train], LABELS[train]).predict(ALL[held]) for name in "ab")
        gain[held] = 1.0 * (a == LABELS[held]) - (b == LABELS[held])
    by_sample, scored = np.nanmean(gains, axis=1), ~np.isnan(gains).all(axis=0)
    by_row = np.r_[np.nanmean(gains[:, scored], axis=0), 1, -1]
    v = np.array([by_sample.var(ddof=1) * (1 / 15 + 30 / 270), by_row.var(ddof=1) / len(by_row)])
    freedom = v.sum() ** 2 / (v**2 @ [1 / 14, 1 / (len(by_row) - 1)])
    error, row = np.sqrt(v.sum()), study.to_records("differences")[0]
    assert_allclose(
        (row["low"], row["high"]), stats.t.interval(0.975, freedom, by_sample.mean(), error)
    )
    assert row["p"] == pytest.approx(min(4 * stats.t.sf(abs(by_sample.mean()) / error, freedom), 1))
    assert "a beats spy" in str(study) and "15 training samples of 30 rows" in str(study)


@pytest.mark.parametrize("kind", ["copies", "groups", "weights"])
def test_no_sample_is_scored_on_rows_that_it_has_seen(kind, splits):
    unit = np.arange(300) // 4
    rows = X[unit] if kind == "copies" else np.c_[unit, X]
    options = {"groups": unit if kind == "groups" else None, "train_size": 30, "repeats": 3}
    if kind == "weights":
        rows, options["sample_weight"] = np.c_[np.arange(300), X], np.arange(300) % 2

        def spy(X, y, **options):
            Spy.splits.append((X[:, 0], []))
            return sx.LSProblem(X, y, **options)

        sx.study(rows, y, formulations=spy, Cs=[1], gamma=1, **options)
        assert all(len(train) == 30 and (train % 2 == 1).all() for train, _ in splits)
        return
    sx.study(rows, y[unit], formulations=Spy(), **options)
    assert len(splits) == 3
    for train, held in splits:
        assert (len(train), len(held)) == (30, 268) and not np.isin(held, train).any()


def test_no_fit_is_on_the_whole_pool():
    rows, labels = blobs(3000, T=20)  # too many for a CVXPY program
    options = {"Cs": [1], "gamma": 1, "solver": "reference", "train_size": 20, "repeats": 2}
    (fit,) = sx.study(rows, labels, formulations="sc", **options).to_records()
    assert (fit["status"], fit["support"], fit["folds"]) == ("optimal", 20, 2)


def test_the_rarest_class_is_in_every_sample():
    labels = np.where(np.arange(300) < 2, 3, y)
    options = {"train_size": 30, "scoring": "neg_log_loss", "Cs": [1], "gamma": 1}
    assert not sx.study(X, labels, formulations="ls", **options).to_records("failures")


def test_a_few_groups_name_no_false_winner():
    def on(column):
        return make_pipeline(make_column_transformer(("passthrough", [column])), GaussianNB())

    t, groups, winners = np.arange(300) % 3, np.arange(300) // 50, 0
    for rng in map(np.random.default_rng, range(20)):
        Z = rng.normal(size=(300, 2)) + t[:, None] * (1 + 0.6 * rng.normal(size=(6, 2)))[groups]
        options = {"groups": groups, "train_size": 50, "repeats": 8}
        study = sx.study(Z, t, formulations={"a": on(0), "b": on(1)}, **options)
        winners += bool(study.to_records("differences")[0]["winner"])
    assert winners <= 1


def test_too_many_predictions_are_refused_at_once(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 1e8)
    with pytest.raises(ValueError, match=r"Too large.*smaller test set"):
        sx.study(*blobs(20_000), train_size=100)


def test_any_score_has_an_interval():
    methods = {"a": GaussianNB(), "blind": DummyClassifier()}
    study = sx.study(X, y, formulations=methods, train_size=30, repeats=5, scoring="f1_macro")
    row = study.to_records("differences")[-1]
    assert (row["metric"], row["winner"]) == ("f1_macro", "a") and 0.2 < row["low"] < row[
        "high"
    ] < 0.8


def test_one_training_set_names_no_winner():
    study = sx.study(X, y, formulations={"a": GaussianNB(), "b": DummyClassifier()}, test=TEST)
    assert all(
        x["winner"] is None and x["p"] < 1e-3 < x["low"] for x in study.to_records("differences")
    )
    assert "beats" not in str(study) and "fitted models" in study.conclusions[0]
    assert "train_size" in study.conclusions[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_size": 151}, "at most 150"),
        ({"train_size": 0.3}, "train_size must be"),
        ({"train_size": 2}, "train_size must be"),
        ({"train_size": 30, "repeats": 1}, "repeats must be"),
        ({"train_size": 30, "folds": KFold(2)}, "train_size takes the place of folds"),
        ({"train_size": 30, "groups": np.zeros(300)}, "none are left"),
        ({"train_size": 30, "groups": (y > 0) * (1 + np.arange(300) // 100)}, "lacks a class"),
        ({"train_size": 6}, "Raise train_size, or change inner_folds"),
        ({"test": TEST, "folds": 5}, "takes the place of folds"),
        ({"test": TEST, "repeats": 3}, "nothing to repeat"),
        ({"against": "sc"}, "sh-relaxed"),
    ],
)
def test_a_protocol_that_cannot_be_run(options, message):
    with pytest.raises(ValueError, match=message):
        sx.study(X, y, **options)
