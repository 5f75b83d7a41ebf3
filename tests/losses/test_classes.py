"""A loss that treats its columns by position gets the classes that it was written for."""

import warnings
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_optimum, quietly, real
from sklearn.model_selection import KFold, cross_validate

import simplexcvx as sx
from simplexcvx.losses import named

X, y = real("iris")
LEVELS = ["low", "medium", "high"]
LINEAR = {"kernel": "linear", "fit_intercept": True}


def ranked(scores, own, ranks):
    ranks = np.asarray(ranks)
    return cp.max(scores + own @ np.abs(ranks[:, None] - ranks), axis=1) - scores[own]


def ordinal(scores, own):
    return ranked(scores, own, range(own.shape[1]))


def by_label(scores, mask, classes):
    return ranked(scores, mask, classes)


def by_level(scores, own, classes):
    return ranked(scores, own, [LEVELS.index(each) for each in classes])


def extension(X, y, loss=ordinal, **options):
    return sx.SCProblem(X, y, **options).primal().extend(loss=loss)


WAYS = {
    "problem": lambda loss, y: sx.MarginProblem(X, y, loss=loss, **LINEAR).solve(),
    "extension": lambda loss, y: extension(X, y, loss, **LINEAR).solve(),
    "estimator": lambda loss, y: sx.SimplexSVC(loss, **LINEAR).fit(X, y).solution_,
    "builder": lambda loss, y: (
        sx.SimplexSVC(partial(extension, loss=loss), **LINEAR).fit(X, y).solution_
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_ordered_categories(way):
    levels = pd.Categorical.from_codes(y, LEVELS, ordered=True)
    margins = cp.Parameter((3, 3), value=np.abs(np.arange(3)[:, None] - np.arange(3)))

    def with_a_parameter(scores, own):
        return cp.max(scores + own @ margins, axis=1) - scores[own]

    for loss in (ordinal, partial(ranked, ranks=[0, 1, 2]), with_a_parameter):
        with pytest.raises(ValueError, match=r"ordered as \['low', 'medium', 'high'\].*classes"):
            WAYS[way](loss, pd.Series(levels))
    with pytest.raises(ValueError, match="ordered as"), warnings.catch_warnings(action="ignore"):
        WAYS[way](ordinal, pd.DataFrame({"y": levels}))
    reversed_order = pd.Categorical.from_codes(y, ["c", "b", "a"], ordered=True)
    for loss, labels in [(by_level, levels), (ordinal, levels.codes), (ordinal, reversed_order)]:
        assert WAYS[way](loss, labels).objective == pytest.approx(14.41, abs=0.005)
    assert WAYS[way](named.ww, levels).status == "optimal"


def test_a_study_refuses_ordered_categories_before_it_fits():
    levels = pd.Categorical.from_codes(y, LEVELS, ordered=True)
    with pytest.raises(ValueError, match="ordered as"):
        sx.study(X, levels, formulations=[ordinal], Cs=[1], **LINEAR)
    found = sx.study(X, levels, formulations=[by_level], Cs=[1], folds=2, repeats=1, **LINEAR)
    assert found.to_records("tuned")[0]["accuracy"] > 0.9


@pytest.mark.parametrize("way", WAYS)
def test_a_loss_that_names_the_classes_takes_any_labels(way):
    labels = np.array([1, 2, 5])[y]
    with pytest.raises(ValueError, match=r"have a gap.*loss\(scores, own, classes\)"):
        WAYS[way](ordinal, labels)
    assert_same_optimum(WAYS[way](by_label, labels), WAYS[way](partial(ranked, ranks=[1, 2, 5]), y))


def test_classes_that_the_user_has_bound_keep_their_value():
    bound = WAYS["problem"](partial(by_label, classes=[1, 2, 5]), y)
    assert_same_optimum(bound, WAYS["problem"](by_label, np.array([1, 2, 5])[y]))
    assert sx.theory.minimize_inner_risk(by_label, [0.2, 0.5, 0.3]).risk == pytest.approx(
        sx.theory.minimize_inner_risk(ordinal, [0.2, 0.5, 0.3]).risk
    )


def first_counts_double(scores, own):
    return cp.multiply(1 + own[:, 0], cp.pos(1 - scores[own]))


@pytest.mark.parametrize(
    ("formulation", "usual", "rare"),
    [
        (ordinal, "acd", "b"),
        (extension, "acd", "b"),
        (ordinal, [0, 2, 2], 1),
        (first_counts_double, [1, 2, 3], 0),
    ],
)
def test_an_estimator_is_not_fitted_on_a_fold_that_lacks_a_class(formulation, usual, rare):
    labels, model = np.array(list(usual))[y[::5]], sx.SimplexSVC(formulation, kernel="linear")
    labels[0], folds = rare, [(np.arange(1, 30), np.arange(1))]
    with pytest.raises(ValueError, match="cannot tell whether its labels"):
        cross_validate(model, X[::5], labels, cv=folds, error_score="raise")
    with pytest.raises(ValueError, match="have no row"):
        cross_validate(model, X[::5], pd.Categorical(labels), cv=folds, error_score="raise")


@pytest.mark.parametrize(
    ("loss", "labels"),
    [
        (ordinal, y + 3),
        (ordinal, pd.Categorical.from_codes(y, list("abc"))),
        (first_counts_double, y),
        (named.ww, np.array(list("acd"))[y]),
        (partial(ranked, ranks=[0, 2, 3]), np.array(list("acd"))[y]),
    ],
)
def test_an_estimator_takes_labels_whose_columns_cannot_have_shifted(loss, labels):
    assert sx.SimplexSVC(loss).fit(X, labels).solution_.status == "optimal"


def test_a_missing_class_never_shifts_the_columns_of_a_loss():
    z = np.array([0, 2, 3])[y]
    with pytest.raises(ValueError, match="have a gap"):
        sx.MarginProblem(X, z, loss=ordinal)
    with pytest.raises(ValueError, match=r"classes \[1\] have no row"):
        sx.MarginProblem(X, pd.Categorical(z, range(4), ordered=True), loss=ordinal)
    z[0] = 1
    with pytest.raises(ValueError, match=r"classes \[1\] have no row"):
        sx.MarginProblem(X, z, loss=ordinal, sample_weight=1.0 * (z != 1))
    with pytest.raises(ValueError, match=r"classes \[1\] have no row"):
        sx.SCProblem(X, z, sample_weight=1.0 * (z != 1)).primal().extend(loss=ordinal)


def test_a_loss_that_is_keyed_by_label_may_lack_a_class():
    z, ranks = np.array([0, 2, 3])[y], np.array([0, 2, 3])
    z[0] = 1

    def keyed(S, own):
        return cp.max(S + own @ np.abs(ranks[:, None] - ranks), axis=1) - S[own]

    solution = sx.MarginProblem(X, z, loss=keyed, sample_weight=1.0 * (z != 1)).solve()
    assert solution.objective == pytest.approx(25.01, abs=0.005)


def test_a_fold_of_a_study_never_shifts_the_columns():
    z = np.array(["a", "c", "d"])[y[::5]]
    z[0] = "b"
    folds = KFold(2, shuffle=True, random_state=0)
    found = quietly(sx.study, X[::5], z, formulations=[ordinal, "ww"], Cs=[1], gamma=1, folds=folds)
    (failure,) = found.to_records("failures")
    assert "would shift" in str(failure)


def test_a_loss_that_treats_classes_alike_may_lack_one():
    z = np.array([0, 2, 3])[y]
    gapped = sx.MarginProblem(X, z, loss=named.MARGIN["ww"]).solve()
    assert_same_optimum(gapped, sx.MarginProblem(X, y, loss="ww").solve())
