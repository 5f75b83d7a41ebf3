"""A default grid grows within each training fold, by the inner scores alone."""

import numpy as np
import pandas as pd
import pytest
from helpers import blobs
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV, KFold

import simplexcvx as sx
from simplexcvx import plots
from simplexcvx.driver import driver

y = np.arange(400) % 2
SHARES = np.random.default_rng(0).random(400)


class Peaked(ClassifierMixin, BaseEstimator):
    """Its accuracy falls with the distance of log C from the mean of the first feature."""

    def __init__(self, C=1.0, plateau=0.0):
        self.C, self.plateau = C, plateau

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.error_ = max(abs(np.log10(self.C) - X[:, 0].mean()), self.plateau) / 20
        return self

    def predict(self, X):
        return (X[:, 1] + (X[:, 2] < self.error_)).astype(int) % 2


def tried(peak, method=None, **options):
    X = np.c_[np.full(400, peak), y, SHARES]
    study = sx.study(X, y, formulations={"m": method or Peaked()}, folds=KFold(2), **options)
    return np.log10([row["C"] for row in study.to_records()]).round().tolist(), study


@pytest.mark.parametrize(
    ("peak", "first", "last"), [(0, -2, 2), (2, -2, 3), (3, -2, 4), (9, -2, 4), (-2, -3, 2)]
)
def test_it_grows_past_the_best_value_at_most_twice(peak, first, last):
    powers, study = tried(peak)
    assert powers == list(range(first, last + 1))
    assert study.to_records("tuned")[0]["C"] == pytest.approx(10.0 ** min(peak, 4))
    assert ("edge of the grid" in str(study)) == (peak == 9)


def test_a_step_that_fails_loses_no_fold():
    class Capped(Peaked):
        def fit(self, X, y):
            assert self.C < 5000, "it diverged"
            return super().fit(X, y)

    powers, study = tried(9, Capped())
    assert powers == [-2, -1, 0, 1, 2, 3] and study.to_records("tuned")[0]["folds"] == 2
    assert not study.to_records("failures") and "stopped growing in 2" in str(study)


def test_the_full_form_is_tuned_beside_a_reduced_form_that_is_not():
    options = {"Cs": [1], "gammas": [0.25, 200], "folds": 2, "repeats": 1, "inner_folds": 2}
    both, grid = ["sh-reduced", "sh-full"], {"sh-reduced": {"gamma": [0.25]}}
    beside = sx.study(*blobs(60), formulations=both, grid=grid, **options).to_records()[1:]
    alone = sx.study(*blobs(60), formulations="sh-full", **options).to_records()
    assert [row["inner_score"] for row in beside] == [row["inner_score"] for row in alone]


def test_it_stays_on_a_tie_and_where_the_user_gave_it():
    assert tried(2, Peaked(plateau=1))[0] == [-2, -1, 0, 1, 2]
    assert tried(9, Cs=[0.01, 0.1, 1, 10, 100])[0] == [-2, -1, 0, 1, 2]
    assert tried(9, grid={"m": {"C": [1, 10]}})[0] == [0, 1]


def test_each_fold_grows_by_its_own_training_rows():
    # The first fold trains on the second half, whose peak is at the edge. The second has none.
    powers, study = tried(np.repeat([0, 2], 200))
    fits = pd.DataFrame(study.to_records())
    assert powers == [-2, -1, 0, 1, 2, 3] and fits.folds.tolist() == [2] * 5 + [1]
    assert [row["C"] for row in study.to_records("folds")] == [100, 1]
    assert fits.inner_score.iloc[-1] == pytest.approx(np.mean(SHARES[200:] >= 0.05), abs=1e-3)
    assert plots.over_C(study).lines[0].get_xdata().max() == 100
    numbers = [each.get_text() for each in plots.over_grid(study).texts]
    assert [each[0] == "(" for each in numbers[-6:]] == [False] * 5 + [True]


def test_the_width_grows_and_each_fold_chooses_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(240, 1))
    labels = (X[:, 0] * 14).astype(int) % 2  # these stripes need a narrow kernel
    options = {"Cs": [10], "folds": KFold(2), "inner_folds": KFold(2)}
    study = sx.study(X, labels, formulations={"a": "ls", "b": "sh-relaxed"}, **options)
    widths = [row["gamma"] for row in study.to_records() if row["formulation"] == "a"]
    assert_allclose(np.array(widths) * X.var(), [0.25, 1, 4, 16, 64])
    for row, (train, held) in zip(study.to_records("folds"), KFold(2).split(X)):
        search = GridSearchCV(sx.SimplexRidge(C=10), {"gamma": widths}, cv=KFold(2))
        search.fit(X[train], labels[train])
        assert row["accuracy"] == pytest.approx(search.score(X[held], labels[held]))


def test_pairs_keep_the_settings_that_all_folds_share():
    study = sx.study(*blobs(48, p=2, spread=1.3), formulations=["ls", "sh-relaxed"], repeats=1)
    fits = pd.DataFrame(study.to_records())
    in_all = fits[fits.folds == 5].groupby(["C", "gamma"]).size()
    assert (fits.folds < 5).any() and fits.inner_score.between(0, 1).all()
    pairs = {(row["C"], row["gamma"]) for row in study.to_records("pairs")}
    assert pairs == set(in_all.index[in_all == 2]) and len(pairs) >= 20


def test_the_full_form_starts_from_the_reduced_one(monkeypatch):
    X, labels = blobs(60, spread=1.5)
    options = {"Cs": [1, 10], "gamma": 0.5, "folds": 2, "repeats": 1, "inner_folds": 2}
    runs, follow = [], driver._follow
    monkeypatch.setattr(driver, "_follow", lambda *given: runs.append(1) or follow(*given))
    apart = [sx.study(X, labels, formulations=x, **options) for x in ("sh-full", "sh-reduced")]
    alone, runs[:] = len(runs), []
    both = sx.study(X, labels, formulations=["sh-full", "sh-reduced"], **options)
    assert len(runs) < 0.8 * alone
    for key in ("accuracy", "inner_score", "n_iter", "not_optimal"):
        assert [x[key] for x in both.to_records()] == [
            x[key] for s in apart for x in s.to_records()
        ]
