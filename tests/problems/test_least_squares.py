import numpy as np
import pytest
from helpers import blobs
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import simplexcvx as sx

SHAPES = [("linear", 3), ("linear", 30), ("rbf", 3)]


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("p", [3, 30])
def test_the_closed_form_equals_cvxpy_and_ridge(p, fit_intercept):
    (X, y), w = blobs(p=p), np.linspace(0.5, 2, 24)
    problem = sx.LSProblem(X, y, C=2, kernel="linear", fit_intercept=fit_intercept, sample_weight=w)
    solution = problem.solve()
    ridge = Ridge(0.25, fit_intercept=fit_intercept).fit(X, sx.simplex_code(3)[y], w)
    assert solution.solver == "direct" and solution.gap < 1e-11
    assert_allclose(solution.embed(X), ridge.predict(X), atol=1e-9)
    for form in ("primal", "dual"):
        assert_allclose(problem.solve("clarabel", form).scores, solution.scores, atol=1e-6)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize(("kernel", "p"), SHAPES)
def test_leave_one_out_equals_real_refits(kernel, p, fit_intercept):
    (X, y), w, Cs = blobs(15, p=p), np.linspace(0, 2, 15), [0.1, 10]
    options = {"kernel": kernel, "gamma": 0.3, "fit_intercept": fit_intercept}
    results = sx.LSProblem(X, y, sample_weight=w, **options).leave_one_out(Cs)
    assert np.isnan(results.scores[:, 0]).all()
    for k, C in enumerate(Cs):
        refits = [
            sx.LSProblem(X, y, C=C, sample_weight=w * (np.arange(15) != i), **options)
            .solve()
            .scores[i]
            for i in range(1, 15)
        ]
        assert_allclose(results.scores[k, 1:], refits, atol=1e-8)
        right = np.argmax(refits, axis=1) == y[1:]
        assert results.accuracy[k] == pytest.approx(np.average(right, weights=w[1:]))
        misses = sx.simplex_code(3)[y[1:]] - refits @ sx.simplex_code(3) / 1.5
        assert results.loss[k] == pytest.approx(np.average((misses**2).sum(axis=1), weights=w[1:]))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_a_row_is_left_out_with_its_copies(kernel, fit_intercept):
    X, y = blobs(12)
    rows, labels = X[[*range(12), 0, 0, 5]], np.r_[y, y[0], y[1], y[5]]  # one has another label
    w, options = (
        1 + np.arange(15) % 3,
        {"kernel": kernel, "gamma": 1, "fit_intercept": fit_intercept},
    )
    results = sx.LSProblem(rows, labels, sample_weight=w, **options).leave_one_out([5])
    for row, scores in zip(rows, results.scores[0]):
        others = w * (rows != row).any(axis=1)
        refit = sx.LSProblem(rows, labels, C=5, sample_weight=others, **options).solve()
        assert_allclose(scores, refit.decision_function([row])[0], atol=1e-9)


def test_rows_that_are_given_twice_choose_the_c_of_double_weights():
    t = np.arange(2150) % 3
    Z = np.random.default_rng(0).normal(size=(2150, 5)) + 1.5 * np.eye(3, 5)[t]
    model = sx.SimplexRidgeCV().fit(np.tile(Z[:150], (2, 1)), np.tile(t[:150], 2))
    assert model.C_ == 0.1 and model.score(Z[150:], t[150:]) == pytest.approx(0.73, abs=0.005)


def test_an_intercept_absorbs_a_large_offset():
    X, y = blobs()
    near, far = (
        sx.LSProblem(rows, y, kernel="linear", fit_intercept=True).solve() for rows in (X, X + 1e6)
    )
    assert_allclose(far.scores, near.scores, atol=1e-7)


def test_probabilities_are_frequencies_where_the_fit_is_exact():
    X, y = np.repeat(np.eye(2), 4, axis=0), [0, 0, 1, 2, 1, 1, 1, 2]
    probabilities = sx.LSProblem(X, y, C=1e8, kernel="linear").solve().predict_proba(np.eye(2))
    assert_allclose(probabilities, [[0.5, 0.25, 0.25], [0, 0.75, 0.25]], atol=1e-7)


def test_probabilities_are_projected_onto_the_simplex():
    X, y = blobs(T=4)
    solution = sx.LSProblem(X, y, kernel="linear").solve()
    raw, projected = (3 * solution.decision_function(3 * X) + 1) / 4, solution.predict_proba(3 * X)
    assert raw.min() < 0 <= projected.min()
    assert_allclose(projected.sum(axis=1), 1)
    # The projection is nearer than any vertex: ⟨raw − p, e_k − p⟩ ≤ 0.
    away = raw - projected
    assert (away - (away * projected).sum(axis=1, keepdims=True) <= 1e-12).all()
