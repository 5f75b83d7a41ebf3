"""Facts that follow from the mathematics."""

import numpy as np
import pytest
from helpers import HINGES, KINDS, SVMS, blobs, exact, make, real
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC


def test_optima_rise_with_the_constraints():
    X, y = blobs(60, T=5, p=2, spread=1.5)
    order = ["sh-relaxed", "sh-soft", "sh-reduced", "sh-full"]
    optima = [exact(kind, X, y, 10).objective for kind in order]
    assert (np.diff(optima) > 1e-3).all()


def test_soft_meets_both_of_its_ends():
    X, y = blobs(40, T=4)
    for nu, end in ((0, "sh-relaxed"), (1e3, "sh-reduced")):
        assert_allclose(
            exact("sh-soft", X, y, hull_cost=nu).scores, exact(end, X, y).scores, atol=1e-4
        )


@pytest.mark.parametrize("kind", HINGES)
def test_two_classes_give_the_binary_svm_unless_constrained(kind):
    X, y = blobs(40, T=2, spread=2)
    theirs = SVC(C=2, tol=1e-9).fit(X, y).decision_function(X)
    difference = np.abs(exact(kind, X, y, 2, fit_intercept=True).scores[:, 1] - theirs).max()
    assert difference < 1e-4 if kind in ("sc", "sh-relaxed") else difference > 0.05


@pytest.mark.parametrize("solver", ["auto", "clarabel", "pg"])
@pytest.mark.parametrize("kind", SVMS)
def test_a_small_C_gives_the_sum_of_the_codes(kind, solver):
    X, y = blobs(T=4)
    expected = 1e-4 * rbf_kernel(X, gamma=0.5) @ (4 * np.eye(4)[y] - 1) / 3
    scores = make(kind, X, y, 1e-4, gamma=0.5).solve(solver, tol=1e-9).scores
    assert_allclose(scores, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("kind", KINDS)
def test_an_integer_weight_repeats_the_row(kind):
    X, y = blobs(32, T=4)
    w = np.random.default_rng(0).integers(0, 4, 32) * (y != 2)
    weighted = exact(kind, X, y, sample_weight=w)
    repeated = exact(kind, X.repeat(w, axis=0), y.repeat(w))
    assert weighted.classes.tolist() == [0, 1, 3]
    assert weighted.objective == pytest.approx(repeated.objective, 1e-9)
    assert_allclose(weighted.scores, repeated.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_relabelling_permutes_the_columns(kind):
    X, y = blobs()
    renamed = exact(kind, X, np.array(["c", "a", "b"])[y])
    assert_allclose(renamed.scores[:, [2, 0, 1]], exact(kind, X, y).scores, atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("kind", ["sc", "sh-relaxed", "ls", "hinge"])
def test_sparse_rows_equal_dense_rows(kind, kernel):
    X, y = blobs(30, p=6)
    X[X < 0] = 0
    dense, thin = (exact(kind, rows, y, kernel=kernel) for rows in (X, sparse.csc_matrix(X)))
    assert_allclose(
        thin.decision_function(X), dense.decision_function(sparse.csr_array(X)), atol=1e-4
    )


@pytest.mark.parametrize(
    ("kind", "optimum"), [("sc", 310.59258), ("sh-reduced", 416.53808), ("sh-relaxed", 55.71154)]
)
def test_known_optima_on_digits(kind, optimum):
    X, y = load_digits(return_X_y=True)
    assert make(kind, X / 16, y).solve().objective == pytest.approx(optimum, 1.1e-6)


@pytest.mark.parametrize(
    ("kind", "accuracy"), [("sc", 0.70), ("sh-reduced", 0.62), ("sh-relaxed", 0.91)]
)
def test_the_consistent_losses_are_poor_linear_classifiers(kind, accuracy):
    X, y = load_digits(return_X_y=True)
    X = np.c_[(X - X.mean(axis=0)) / 16, np.ones(len(y))]
    solution = make(kind, X, y, kernel="linear").solve()
    assert np.mean(solution.predict(X) == y) == pytest.approx(accuracy, abs=0.015)


def test_a_tie_goes_to_the_first_class():
    X, y = real("iris", 5)
    solution = make("sc", X, np.array(["c", "a", "b"])[y], kernel="linear").solve()
    assert solution.predict(np.zeros((1, 4))).tolist() == ["a"]
