"""What a study can compare: losses, functions and baselines, with their grids and weights."""

from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from helpers import blobs, real
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.kernel_approximation import RBFSampler
from sklearn.metrics import accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import simplexcvx as sx

X, y = blobs(48, p=2, spread=1.3)
FOLDS = StratifiedKFold(3)
ONE = {"Cs": [1], "gamma": 0.5, "folds": FOLDS, "inner_folds": StratifiedKFold(2)}


def column(study, name, table="fits"):
    return [row[name] for row in study.to_records(table)]


def huber(scores, own, width=0.5):
    return cp.huber(cp.pos(1 - scores[own]), width)


def hinge(S, mask):
    return cp.pos(1 - S[mask])


def builder(X, y, width, **options):
    return sx.MarginProblem(X, y, loss=partial(huber, width=width), **options)


def test_a_bare_loss_is_a_formulation():
    relaxed = sx.SHProblem(X, y, constraint="relaxed", C=3, gamma=0.5).solve().objective
    assert sx.SimplexSVC(hinge, C=3, gamma=0.5).fit(X, y).solution_.objective == pytest.approx(
        relaxed
    )
    study = sx.study(X, y, formulations=hinge, **ONE | {"Cs": [3]})
    assert column(study, "objective") == pytest.approx([relaxed], 2e-6)


def test_the_error_in_a_loss_reaches_its_author():
    with pytest.raises(ValueError, match="convex"):
        sx.study(X, y, formulations=lambda scores, own: -cp.square(scores[own]))
    with pytest.raises(ValueError, match=r"name its arguments \(scores, own\)"):
        sx.SimplexSVC(lambda S, mask: S[mask, 9], C=2).fit(X, y)


@pytest.mark.parametrize("function", [huber, builder, lambda S, m, width: huber(S, m, width)])
def test_a_grid_tunes_a_parameter_as_scikit_learn_does(function):
    widths = [0.01, 0.7]
    methods, grid = {"mine": function, "ls": "ls"}, {"mine": {"width": np.array(widths)}}
    study = sx.study(X, y, formulations=methods, grid=grid, **ONE)
    losses = [partial(huber, width=width) for width in widths]
    search = GridSearchCV(sx.SimplexSVC(gamma=0.5), {"formulation": losses}, cv=ONE["inner_folds"])
    assert_allclose(column(study, "accuracy", "folds")[:3], cross_val_score(search, X, y, cv=FOLDS))
    objectives = [sx.MarginProblem(X, y, loss=each, gamma=0.5).solve().objective for each in losses]
    assert column(study, "objective")[:2] == pytest.approx(objectives, 2e-6)
    assert column(study, "width") == [*widths, None] and column(study, "width", "pairs") == widths
    assert column(study, "width", "tuned")[0] in widths and "width" in study.to_latex()


def test_a_grid_for_a_name_and_for_a_baseline():
    methods = {"soft": "sh-soft", "near": KNeighborsClassifier()}
    grid = {"soft": {"hull_cost": [0, 9], "C": [2]}, "near": {"n_neighbors": [1, 9]}}
    study = sx.study(X, y, formulations=methods, grid=grid, **ONE)
    soft = [sx.SHProblem(X, y, constraint="soft", hull_cost=nu, C=2, gamma=0.5) for nu in (0, 9)]
    assert column(study, "objective")[:2] == pytest.approx(
        [x.solve().objective for x in soft], 2e-6
    )
    near = [cross_val_score(KNeighborsClassifier(k), X, y, cv=FOLDS).mean() for k in (1, 9)]
    assert column(study, "accuracy")[2:] == pytest.approx(near)


@pytest.mark.parametrize(
    ("method", "grid", "message"),
    [
        (huber, {"other": {"width": [1]}}, r"the methods are \['m'\]"),
        (huber, {"m": [1, 2]}, "must be a dict"),
        (huber, {"m": {"width": 1}}, "non-empty list"),
        (huber, {"m": {"wdith": [1]}}, "does not take"),
        ("sc", {"m": {"width": [1]}}, "Unknown parameter"),
        (SVC(), {"m": {"width": [1]}}, "Unknown parameter"),
        (lambda scores, own, gap=1: hinge(scores, own), {"m": {"gap": [1]}}, "column 'gap'"),
        (lambda scores, own, gamma=1: hinge(scores, own), {"m": {"gamma": [1]}}, "cannot tell"),
        (partial(sx.SCProblem, C=2), {"m": {"C": [1]}}, "drop one"),
    ],
)
def test_a_wrong_grid_is_refused(method, grid, message):
    with pytest.raises(ValueError, match=message):
        sx.study(X, y, formulations={"m": method}, grid=grid)


def test_a_value_of_a_grid_is_shown_without_its_address():
    def shaped(scores, own, shape):
        return shape(cp.pos(1 - scores[own]))

    class Square:
        __call__ = staticmethod(cp.square)

    grid = {"shaped": {"shape": [partial(cp.huber, M=0.5), Square()]}}
    first, second = column(sx.study(X, y, formulations=shaped, grid=grid, **ONE), "shape")
    assert first == "huber(M=0.5)" and second.endswith("Square object>")


def test_a_function_without_gamma_is_not_tuned_over_it():
    def fixed(X, y, C):
        return sx.LSProblem(X, y, C=C, gamma=3)

    study = sx.study(X, y, formulations=[fixed, "ls"], Cs=[1], folds=FOLDS)
    first, *others = column(study, "gamma")
    assert first is None and len(set(others) - {None}) == len(others) >= 4
    assert "own gamma for fixed" in str(study)


@pytest.mark.parametrize("make", [SVC, lambda C: partial(sx.SCProblem, C=C)])
def test_a_value_that_the_user_set_is_kept(make):
    study = sx.study(
        X,
        y,
        formulations={"a": make(C=1e-3), "b": make(C=1e3)},
        folds=FOLDS,
        gammas=[0.1, 0.4, 1.6, 6.4],
    )
    assert column(study, "C") == [1e-3] * 4 + [1e3] * 4
    assert column(study, "accuracy")[:4] != column(study, "accuracy")[4:]
    assert "a is tuned over gamma, and keeps its own C = 0.001" in str(study)


def test_an_estimator_keeps_what_its_partial_has_set():
    linear = partial(sx.SCProblem, kernel="linear", C=3)
    assert sx.SimplexSVC(linear).fit(X, y).solution_.objective == linear(X, y).solve().objective
    with pytest.raises(ValueError, match="C is set"):
        sx.SimplexSVC(linear, C=5).fit(X, y)


def test_a_pipelines_widths_follow_the_features_that_reach_its_kernel():
    methods = [make_pipeline(StandardScaler(), SVC()), SVC(kernel="linear")]
    study = sx.study(1e3 * X[:12], y[:12], formulations=methods, Cs=[1e-6], folds=2, inner_folds=2)
    assert column(study, "gamma") == pytest.approx([0.125, 0.5, 2, 8, None])


def test_a_baseline_takes_a_precomputed_kernel_as_one():
    rows, labels = real("iris")
    K, options = rbf_kernel(rows, gamma=0.25), {"kernel": "precomputed", "Cs": [1], "folds": FOLDS}
    (row,) = sx.study(K, labels, formulations=SVC(), **options).to_records("tuned")
    theirs = SVC(kernel="precomputed")
    assert row["accuracy"] == cross_val_score(theirs, K, labels, cv=FOLDS).mean()
    assert row["support"] == len(theirs.fit(K, labels).support_)
    with pytest.raises(ValueError, match="for features"):
        sx.study(K, labels, formulations=KNeighborsClassifier(), **options)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_pipeline_picks_columns_by_name(standardize):
    frame = pd.DataFrame(X, columns=["u", "v"], index=np.arange(48)[::-1])
    picker = make_pipeline(make_column_transformer((StandardScaler(), ["v"])), SVC())
    options = {"formulations": picker, "Cs": [1], "gamma": 1, "standardize": standardize}
    theirs = picker.set_params(svc__gamma=1).fit(frame[:30], y[:30]).score(frame[30:], y[30:])
    for rows in (frame[30:], X[30:]):
        study = sx.study(frame[:30], y[:30], test=(rows, y[30:]), **options)
        assert column(study, "accuracy") == [pytest.approx(theirs)]


def test_a_sample_weight_equals_repeating_the_row():
    weights = np.arange(48) % 4
    copies, fold = np.repeat(np.arange(48), weights), np.arange(48) // 16
    options = {"formulations": ["ls", make_pipeline(SVC(tol=1e-9))], "Cs": [1], "gamma": 0.5}
    options |= {"standardize": True, "scoring": "f1_macro"}

    def split(fold):
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(3)]

    weighted = sx.study(X, y, sample_weight=weights, folds=split(fold), **options)
    repeated = sx.study(X[copies], y[copies], folds=split(fold[copies]), **options)
    for name in ("objective", "accuracy", "balanced_accuracy", "f1_macro", "held_out_outside_hull"):
        assert column(weighted, name) == pytest.approx(column(repeated, name))
    assert column(weighted, "recall", "recall") == pytest.approx(
        column(repeated, "recall", "recall")
    )


@pytest.mark.parametrize("class_weight", ["balanced", {0: 9}, {0: 0}])
def test_class_weights_act_on_the_fits_alone(class_weight):
    labels = np.where(np.arange(48) < 30, np.maximum(y, 1), y)
    study = sx.study(X, labels, formulations="ls", class_weight=class_weight, **ONE)
    theirs = sx.SimplexRidge(gamma=0.5, class_weight=class_weight)
    scores = [
        accuracy_score(labels[held], theirs.fit(X[train], labels[train]).predict(X[held]))
        for train, held in FOLDS.split(X, labels)
    ]
    assert column(study, "accuracy", "folds") == pytest.approx(scores)
    assert column(study, "objective") == pytest.approx([theirs.fit(X, labels).solution_.objective])


@pytest.mark.parametrize("requests", [(None, None), (None, True), (False, True)])
def test_a_weighted_pipeline_under_metadata_routing(requests):
    options = {"sample_weight": 1 + np.arange(48) % 4} | ONE
    plain = sx.study(X, y, formulations=make_pipeline(StandardScaler(), SVC()), **options)
    with config_context(enable_metadata_routing=True):
        steps = zip((StandardScaler(), SVC()), requests)
        pipeline = make_pipeline(*(x.set_fit_request(sample_weight=wish) for x, wish in steps))
        routed = sx.study(X, y, formulations=pipeline, **options)
    assert column(routed, "accuracy", "folds") == column(plain, "accuracy", "folds")


@pytest.mark.parametrize("baseline", [KNeighborsClassifier(), OneVsRestClassifier(SVC())])
def test_a_baseline_that_cannot_be_weighted_is_refused(baseline):
    with pytest.raises(ValueError, match="cannot be fitted with the weights"):
        sx.study(X, y, formulations=baseline, class_weight="balanced")


@pytest.mark.parametrize(
    ("baseline", "grid", "said"),
    [
        (GridSearchCV(SVC(), {"C": [1, 2]}, cv=2), {}, "m tunes itself"),
        (VotingClassifier([("a", SVC(C=5)), ("b", SVC())]), {}, "keeps its own a__C = 5"),
        (make_pipeline(RBFSampler(random_state=0), GaussianNB()), {}, "m is tuned over gamma"),
        (SVC(kernel="linear"), {"kernel": ["linear", "rbf"]}, "tuned over kernel and gamma"),
    ],
)
def test_the_conclusions_say_how_a_baseline_was_tuned(baseline, grid, said):
    options = {"Cs": [1], "test": (X, y), "inner_folds": 2}
    assert said in str(sx.study(X, y, formulations={"m": baseline}, grid={"m": grid}, **options))
