"""A study under the protocols that papers use, against scikit-learn doing the same."""

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, real
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.dummy import DummyClassifier
from sklearn.metrics import (
    balanced_accuracy_score,
    cohen_kappa_score,
    f1_score,
    get_scorer,
    log_loss,
    make_scorer,
    roc_auc_score,
)
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import simplexcvx as sx
from simplexcvx.basics import memory

ALL, LABELS = blobs(108, p=2, spread=1.5)
X, y, X_test, y_test = ALL[:48], LABELS[:48], ALL[48:], LABELS[48:]
GROUPS, GRID = np.arange(48) // 6, {"C": [0.1, 10], "gamma": [0.05, 2]}
TUNED = {"Cs": GRID["C"], "gammas": GRID["gamma"]}
MAE = "neg_mean_absolute_error"


def table(study, name):
    return pd.DataFrame(study.to_records(name)).set_index("formulation")


def search(estimator, **options):
    """With the order in which a study breaks ties."""
    grid = [{"gamma": [gamma], "C": GRID["C"]} for gamma in GRID["gamma"]]
    return GridSearchCV(estimator, grid, **options)


def test_groups_a_scorer_widths_and_a_baseline():
    outer, inner = GroupKFold(3), GroupKFold(2)
    methods = {"ls": "ls", "svc": SVC()}
    protocol = {"folds": outer, "inner_folds": inner, "groups": GROUPS, "scoring": MAE}
    study = sx.study(X, y, formulations=methods, **TUNED, **protocol)
    for name, estimator in (("ls", sx.SimplexRidge()), ("svc", SVC())):
        theirs = [
            search(estimator, cv=inner, scoring=MAE)
            .fit(X[a], y[a], groups=GROUPS[a])
            .score(X[b], y[b])
            for a, b in outer.split(X, y, GROUPS)
        ]
        assert_allclose(table(study, "folds")[MAE][name], theirs)
    assert f"in {MAE}" in study.conclusions[0] and len(study.to_records()) == 8


def test_groups_bind_numbered_folds_too():
    seen = []

    def spy(rows, labels, **options):
        seen.append(GROUPS[np.isin(X[:, 0], rows[:, 0])])
        return sx.LSProblem(rows, labels, **options)

    sx.study(X, y, formulations=[spy], Cs=[1, 2], folds=2, repeats=2, groups=GROUPS)
    assert len(seen) > 30 and all(set(np.bincount(each)) <= {0, 6} for each in seen)


def test_a_single_candidate_needs_no_inner_search():
    sizes = set()

    def spy(rows, labels, **options):
        sizes.add(len(labels))
        return sx.LSProblem(rows, labels, **options)

    sx.study(X, y, formulations=[spy], Cs=[1], gamma=1, folds=3, repeats=1)
    assert sizes == {32, 48}


@pytest.mark.parametrize("scoring", ["accuracy", MAE, "roc_auc_ovr"])
def test_a_fixed_test_set(scoring):
    inner = StratifiedKFold(2)
    protocol = {"test": (X_test, y_test), "inner_folds": inner, "scoring": scoring}
    study = sx.study(X, y, formulations=["ls"], **TUNED, **protocol)
    best = search(sx.SimplexRidge(), cv=inner, scoring=scoring).fit(X, y)
    (ours,), predicted = study.to_records("tuned"), best.predict(X_test)
    assert {name: ours[name] for name in GRID} == best.best_params_
    assert ours[scoring] == pytest.approx(get_scorer(scoring)(best, X_test, y_test))
    assert ours[f"{scoring}_low"] < ours[scoring] < ours[f"{scoring}_high"]
    assert ours["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(y_test, predicted))
    assert "60 test rows" in str(study) and len(study.to_records()) == 4


def test_the_intervals_of_a_test_set():
    methods = {"ls": "ls", "blind": DummyClassifier()}
    study = sx.study(
        X, y, formulations=methods, Cs=[1], gamma="scale", test=(sparse.csr_array(X_test), y_test)
    )
    right = sx.LSProblem(X, y).solve().predict(X_test) == y_test
    paired = stats.ttest_rel(np.r_[right, 1, 0], np.r_[y_test == 0, 0, 1]).confidence_interval()
    row, ours = study.to_records("differences")[0], table(study, "tuned").loc["ls"]
    assert (row["low"], row["high"]) == pytest.approx(tuple(paired))
    # The classes are of one size, so the two accuracies vary about alike.
    widths = [
        ours[f"{name}_high"] - ours[f"{name}_low"] for name in ("accuracy", "balanced_accuracy")
    ]
    assert widths[1] == pytest.approx(widths[0], 0.15)


def test_a_test_class_of_one_row():
    kept = (y_test > 0) | (np.arange(60) == 0)
    test = X_test[kept], y_test[kept]
    (row,) = sx.study(
        X, y, formulations="ls", Cs=[1], gamma=1, test=test, scoring="neg_log_loss"
    ).to_records()
    assert -np.inf < row["neg_log_loss_low"] < row["neg_log_loss"]


def test_one_split_is_a_test_set():
    options = {"formulations": {"a": "ls", "b": SVC()}, "Cs": [1], "gamma": 3}
    split = sx.study(ALL, LABELS, folds=[(np.arange(48), np.arange(48, 108))], **options)
    fixed = sx.study(X, y, test=(X_test, y_test), **options)
    assert split.conclusions == fixed.conclusions and "60 test rows" in str(split)
    of_all_rows = ["support", "seconds"]
    assert (
        table(split, "tuned")
        .drop(columns=of_all_rows)
        .equals(table(fixed, "tuned").drop(columns=of_all_rows))
    )
    assert table(split, "tuned").accuracy["b"] == SVC(gamma=3).fit(X, y).score(X_test, y_test)


def test_folds_that_lack_a_class_are_pooled():
    rows, labels = (part[:102] for part in real("iris"))
    study = sx.study(rows, labels, formulations=["sc"], Cs=[1], gamma="scale")
    recalls = table(study, "recall").recall
    assert table(study, "tuned").balanced_accuracy["sc"] == pytest.approx(recalls.mean())
    assert recalls.mean() == pytest.approx(0.664, abs=1e-3)
    near, folds = KNeighborsClassifier(), KFold(24)
    (row,) = sx.study(X, y, formulations=near, folds=folds, scoring="f1_macro").to_records("tuned")
    pooled = f1_score(y, cross_val_predict(near, X, y, cv=folds), average="macro")
    assert row["f1_macro_low"] < row["f1_macro"] == pooled < row["f1_macro_high"]


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr"])
def test_probabilities_are_pooled_too(scoring):
    (rows, labels), folds = (part[:103] for part in real("iris")), StratifiedKFold(5)
    study = sx.study(rows, labels, formulations=GaussianNB(), folds=folds, scoring=scoring)
    with pytest.warns(UserWarning, match="least populated"):
        pooled = cross_val_predict(GaussianNB(), rows, labels, cv=folds, method="predict_proba")
    theirs = {"neg_log_loss": -log_loss(labels, pooled)}
    theirs["roc_auc_ovr"] = roc_auc_score(labels, pooled, multi_class="ovr")
    (row,) = study.to_records("tuned")
    assert row[scoring] == pytest.approx(theirs[scoring]) and not study.to_records("failures")
    assert row[scoring] <= row[f"{scoring}_high"] <= (0 if scoring == "neg_log_loss" else 1)


@pytest.mark.parametrize(
    ("scorer", "name"),
    [(make_scorer(f1_score, average="macro"), "f1_macro"), (get_scorer("accuracy"), "accuracy")],
)
def test_a_scorer_is_as_its_name(scorer, name):
    options = {"formulations": ["ls", SVC()], "Cs": [1], "gamma": 1, "test": (X_test, y_test)}
    made, named = (sx.study(X, y, scoring=each, **options) for each in (scorer, name))
    assert made.to_records("differences") == named.to_records("differences")


def test_a_precomputed_test_set():
    K, K_test = rbf_kernel(X, gamma=0.5), rbf_kernel(X_test, X, gamma=0.5)
    options = {"formulations": ["ls"], "Cs": [0.1, 10]}
    given = sx.study(K, y, kernel="precomputed", test=(K_test, y_test), **options)
    ours = sx.study(X, y, gamma=0.5, test=(X_test, y_test), **options)
    assert_allclose(table(given, "fits").accuracy, table(ours, "fits").accuracy)


def test_the_hull_on_held_out_rows():
    methods = ["sh-full", "ww", "scatter", make_pipeline(StandardScaler(), SVC())]
    study = sx.study(X, y, formulations=methods, Cs=[10], gamma=1, test=(X_test, y_test))
    full, tuned = sx.SHProblem(X, y, C=10, gamma=1).solve(), table(study, "tuned")
    beyond = np.maximum(-0.5 - full.decision_function(X_test).min(axis=1), 0)
    assert_allclose(full.outside_hull(X_test), beyond)
    assert full.outside_hull(X).max() < 1e-12 < 0.2 < np.mean(beyond > 1e-4)
    assert tuned.held_out_outside_hull["sh-full"] == np.mean(beyond > 1e-4)
    assert tuned.held_out_furthest["sh-full"] == pytest.approx(beyond.max())
    assert tuned.held_out_outside_hull.isna().tolist() == [False, False, True, True]
    assert tuned.C.tolist() == [10] * 4 and not study.to_records("failures")
    assert "for sh-full" in str(study) and len(str(study).splitlines()) < 16
    with pytest.raises(ValueError, match="no hull"):
        sx.ScatterProblem(X, y).solve().outside_hull(X)


def test_scatter_runs_along_its_own_mu():
    folds = StratifiedKFold(2)
    study = sx.study(
        X, y, formulations=["scatter"], Cs=[3], gamma="scale", folds=folds, fit_intercept=True
    )
    assert_allclose(
        table(study, "folds").accuracy, cross_val_score(sx.ScatterSVC(), X, y, cv=folds)
    )


def test_a_variant_that_is_too_large_is_refused_first():
    calls = []

    def variant(rows, labels, **options):
        calls.append(len(labels))
        return sx.SCProblem(rows, labels, **options).primal().extend()

    rows, labels = blobs(1000, T=20)
    with pytest.raises(memory.TooLarge):
        sx.study(rows, labels, formulations=[variant])
    assert calls == [800]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": "acuracy"}, "get_scorer_names"),
        ({"scoring": "neg_log_loss"}, "needs probabilities"),
        ({"scoring": "neg_log_loss", "formulations": SVC()}, "SVC has none"),
        ({"scoring": "f1"}, "multiclass"),
        ({"scoring": balanced_accuracy_score}, "make_scorer"),
        ({"scoring": cohen_kappa_score}, "make_scorer"),
        ({"scoring": lambda model, X, y: 1, "sample_weight": np.ones(48)}, "take sample_weight"),
        ({"inner_folds": list(KFold(3).split(X))}, "number or a splitter"),
        (
            dict.fromkeys(["folds", "inner_folds"], PredefinedSplit(GROUPS % 2)),
            "inner_folds is a Pre",
        ),
        ({"folds": [(np.arange(40), np.arange(40, 50))]}, "must split 48 rows"),
        ({"gammas": [1], "kernel": "linear"}, "gammas needs"),
        ({"gammas": [1], "gamma": 2}, "no gamma beside"),
        ({"gammas": [1, -1]}, "positive"),
        ({"groups": GROUPS[1:]}, "groups has length 47"),
        ({"groups": GROUPS, "folds": 9}, "only 8 groups"),
        ({"groups": GROUPS, "folds": list(KFold(5).split(X))}, "both sides"),
        ({"test": X_test}, "a pair"),
        ({"test": (X_test[:, :1], y_test)}, "1 columns"),
        ({"test": (X_test, y_test.astype(str))}, "none of the classes"),
    ],
)
def test_what_every_fold_would_refuse(options, message):
    with pytest.raises(ValueError, match=message):
        sx.study(X, y, **options)


def test_folds_beside_a_test_set_are_refused():
    X, y = blobs()
    with pytest.raises(ValueError, match="pass inner_folds"):
        sx.study(X, y, formulations="ls", Cs=[1], folds=KFold(2), test=(X, y))


def test_four_rows_are_too_few_to_beat_a_method():
    # The exact sign test gives p = 0.125 for four wins and no loss.
    rows, labels = np.arange(90.0)[:, None], np.r_[np.zeros(86), np.ones(4)]
    methods = {"near": KNeighborsClassifier(1), "blind": DummyClassifier()}
    study = sx.study(rows, labels, formulations=methods, test=(rows, labels))
    assert study.to_records("differences")[0]["low"] < 0


def test_a_perfect_score_has_an_interval_and_asks_for_no_wider_grid():
    X, y = blobs(60, spread=0.01)
    study = sx.study(X, y, formulations="ls", Cs=[1, 10, 100], folds=3, repeats=2)
    (row,) = study.to_records("tuned")
    assert row["accuracy_low"] == pytest.approx(60 / (60 + 1.96**2), 1e-4)  # Wilson's at 100 %
    assert "widen" not in str(study)


def test_a_variant_without_c_is_refused_before_any_fold():
    def fixed(X, y):
        return sx.SCProblem(X, y)

    with pytest.raises(ValueError, match="C is set"):
        sx.study(X, y, formulations=[fixed], Cs=[1, 10])
