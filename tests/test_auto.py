"""The routes of "auto", and the parts of the splitting method."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import assert_same_optimum, blobs, exact, make, quietly, real
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx
from simplexcvx.solvers import admm, registry
from simplexcvx.solvers.factor import Factor


@pytest.mark.parametrize(("weight", "error"), [(3.0, 1e-4), (1e8, 1e-4)])
def test_a_factor_that_grows_solves_its_own_rows(weight, error):
    K, order = rbf_kernel(blobs(600)[0]), np.random.default_rng(0).permutation(600)
    factor = Factor(K, weight)
    for rows in np.split(order[:590], [300, 301]):
        factor.extend(rows, lambda: None)
        X = np.random.default_rng(1).normal(size=(len(factor.rows), 3))
        V = X + weight * K[np.ix_(factor.rows, factor.rows)] @ X
        assert_allclose(factor.solve(V), X, atol=10 * error)


def test_a_factor_made_in_float64_may_be_applied_in_float32():
    K, V = rbf_kernel(blobs(600)[0]), np.random.default_rng(1).normal(size=(600, 3))
    factor = Factor(K, 1e6)
    factor.extend(np.arange(600), lambda: None)
    assert_allclose(factor.solve(V), np.linalg.solve(np.eye(600) + 1e6 * K, V), atol=1e-2)


def test_a_factor_goes_on_in_float64_if_float32_fails():
    factor = Factor(K := 1 + 1e-9 * np.eye(300), 1e9)
    factor._dtype, factor._quick_dtype = np.float32, np.float64
    factor.extend(np.arange(300), lambda: None)
    assert_allclose(factor.solve((np.eye(300) + 1e9 * K)[:, :2]), np.eye(300)[:, :2], atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "intercept"), [("sc", True), ("sh-reduced", False), ("sh-full", True)]
)
def test_rows_that_sit_out_too_soon_come_back(kind, intercept, monkeypatch):
    sizes, extend = [], Factor.extend

    def spy(self, rows, check_time):
        sizes.append((len(self.rows), len(rows)))
        extend(self, rows, check_time)

    monkeypatch.setattr(Factor, "extend", spy)
    monkeypatch.setattr(admm, "SETTLED", 0)
    monkeypatch.setattr(admm, "WORTH_A_FACTOR", 1)
    X, y = blobs(150, p=2, spread=1.5)
    solution = make(kind, X, y, 30, fit_intercept=intercept).solve("admm")
    assert any(known and new for known, new in sizes) and solution.status == "optimal"
    assert_same_optimum(solution, exact(kind, X, y, 30, fit_intercept=intercept))


def test_a_method_hands_over_after_its_turn(monkeypatch):
    monkeypatch.setitem(registry.FAST, "admm", replace(registry.FAST["admm"], turn=45))
    problem = sx.SHProblem(*real("iris"), C=10)
    solution = problem.solve(max_iter=10**6)
    assert solution.solver == "pg" and solution.history[1][:2] == ("admm", 45)
    assert problem.solve("admm").n_iter > 45
    assert quietly(problem.solve, max_iter=50).n_iter == 50


@pytest.mark.parametrize("solver", ["auto", "interior"])
@pytest.mark.parametrize("kind", ["sc", "sh-full", "sh-relaxed"])
def test_wide_features_are_solved_through_their_kernel(kind, solver):
    X, y = np.random.default_rng(0).normal(size=(12, 200_000)) / 400, np.arange(12) % 3
    solution = make(kind, X, y, kernel="linear", fit_intercept=True).solve(solver)
    assert_same_optimum(solution, exact(kind, X @ X.T, y, kernel="precomputed", fit_intercept=True))


def test_many_sparse_rows_get_no_square_matrix(monkeypatch):
    monkeypatch.setattr(registry, "SMALL_SQUARE", 1e5)
    X = sparse.random_array((600, 900), density=1e-2, random_state=0)
    problem = sx.SCProblem(X, np.arange(600) % 3, kernel="linear")
    assert problem.solve(tol=1e-2).solver == "pg" and "matrix" not in vars(problem._data.gram)


@pytest.mark.parametrize(("intercept", "mu"), [(True, 1 / 48), (False, 3 / 178)])
def test_logistic_scatter_at_the_least_mu(intercept, mu):
    problem = sx.ScatterProblem(*real("wine"), loss="logistic", mu=mu, fit_intercept=intercept)
    assert problem.solve(max_iter=100).status == "optimal"


def test_a_lower_c_certifies_a_hard_margin_that_rounding_blurs():
    X, y = np.random.default_rng(0).integers(0, 10_000, size=(12, 2000)), np.arange(12) % 3
    with pytest.warns(sx.ConvergenceWarning, match="rounding.*lower C"):
        blurred = sx.SHProblem(X, y, kernel="linear").solve()
    sharp = sx.SHProblem(X, y, kernel="linear", C=1e-6).solve()
    assert_allclose(sharp.scores, blurred.scores, atol=1e-4)
