"""The routes of "auto", and the parts of ADMM."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import assert_same_optimum, blobs, exact, make, quietly, real
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx
from simplexcvx.basics.coding import centre
from simplexcvx.certificate import Candidate
from simplexcvx.data.gram import KernelGram
from simplexcvx.duals.dual import Dual
from simplexcvx.operations.solve import solvers
from simplexcvx.solvers import auto
from simplexcvx.solvers.admm import shrinking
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
    ("kind", "intercept"),
    [("sc", True), ("sh-reduced", False), ("sh-full", True), ("cs", True)],
)
def test_rows_that_are_shrunk_too_soon_come_back(kind, intercept, monkeypatch):
    sizes, extend = [], Factor.extend

    def spy(self, rows, check_time):
        sizes.append((len(self.rows), len(rows)))
        extend(self, rows, check_time)

    monkeypatch.setattr(Factor, "extend", spy)
    monkeypatch.setattr(shrinking, "LEAST_MARGIN", 0)
    monkeypatch.setattr(shrinking, "UNRELIABLE", np.inf)
    monkeypatch.setattr(shrinking, "WORTH_A_FACTOR", 1)
    X, y = blobs(150, p=2, spread=1.5)
    solution = make(kind, X, y, 30, fit_intercept=intercept).solve("admm")
    assert any(known and new for known, new in sizes) and solution.status == "optimal"
    assert_same_optimum(solution, exact(kind, X, y, 30, fit_intercept=intercept))


def test_a_method_hands_over_when_its_budget_is_spent(monkeypatch):
    problem = sx.SHProblem(*real("iris"), C=10)
    first, *rest = solvers(problem._statement, "auto")
    assert first.name == "admm" and first.budget
    monkeypatch.setattr(auto, "solvers", lambda *_: [replace(first, budget=30), *rest])
    solution = problem.solve(max_iter=10**6)
    assert solution.solver == "pg" and ("admm", 30) in [step[:2] for step in solution.history]
    assert quietly(problem.solve, max_iter=35).n_iter == 35


@pytest.mark.parametrize("kind", ["ww", "cs"])
@pytest.mark.parametrize(("gamma", "last"), [(0.02, "active"), (1.0, "admm")])
def test_many_free_variables_go_from_active_to_admm(kind, gamma, last):
    solution = make(kind, *blobs(600, T=6, p=10), 10, gamma=gamma).solve()
    assert (solution.history[0].stage, solution.solver) == ("active", last)


@pytest.mark.parametrize("kind", ["ww", "cs"])
def test_admm_gives_a_sparse_model_for_a_sparse_loss(kind):
    problem = make(kind, *blobs(400, T=5, p=6), 10)
    theirs, ours = problem.solve("active"), problem.solve("admm")
    assert len(ours.support) < 1.1 * len(theirs.support) < 200
    assert_same_optimum(ours, theirs)


def test_the_steps_of_the_interior_method_hardly_grow_with_the_rows():
    few, many = (
        make("sh-relaxed", *blobs(n, T=4, p=20, spread=2), kernel="linear").solve("interior")
        for n in (2000, 20_000)
    )
    assert many.n_iter < 1.6 * few.n_iter


@pytest.mark.parametrize("solver", ["auto", "interior"])
@pytest.mark.parametrize("kind", ["sc", "sh-full", "sh-relaxed"])
def test_wide_features_are_solved_through_their_kernel(kind, solver):
    X, y = np.random.default_rng(0).normal(size=(12, 200_000)) / 400, np.arange(12) % 3
    solution = make(kind, X, y, kernel="linear", fit_intercept=True).solve(solver)
    assert_same_optimum(solution, exact(kind, X @ X.T, y, kernel="precomputed", fit_intercept=True))


def test_many_sparse_rows_get_no_square_matrix(monkeypatch):
    monkeypatch.setattr(auto, "SMALL_MATRIX", 1e5)
    X = sparse.random_array((600, 900), density=1e-2, random_state=0)
    problem = sx.SCProblem(X, np.arange(600) % 3, kernel="linear")
    assert problem.solve(tol=1e-2).solver == "pg" and "matrix" not in vars(
        problem._statement.data.gram
    )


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


@pytest.mark.parametrize("kind", ["sh-reduced", "sh-full"])
def test_nearly_equal_rows_under_a_hull(kind):
    X, y = blobs(120, p=2, spread=1.5)
    X, y = np.r_[X, X + 1e-3 * np.random.default_rng(0).normal(size=X.shape)], np.r_[y, y]
    solution = make(kind, X, y, 10).solve("admm", max_iter=700)
    assert_same_optimum(solution, exact(kind, X, y, 10))


def test_a_row_far_above_its_bounds_comes_down_in_one_step():
    box = sx.SHProblem(np.eye(3), [0, 1, 2], C=5)._statement.structure().dual
    U = centre(np.eye(3))
    # The dual falls with a constant in the row, so the best row rests on a bound: here the own one.
    step = box.row_step(1e3, np.full((3, 3), 1e6))
    assert_allclose(step(U), 4 + np.eye(3), atol=1e-2)


def test_short_rows_keep_their_rank_beside_long_ones():
    X = blobs(60, p=2)[0] * np.geomspace(1e-3, 1e3, 60)[:, None]
    gram = sx.SCProblem(
        X, np.arange(60) % 3, kernel="poly", gamma=1, coef0=1e-6
    )._statement.data.gram
    lengths = np.sqrt(np.outer(gram.diagonal, gram.diagonal))
    assert_allclose(gram.factor @ gram.factor.T / lengths, gram.matrix / lengths, atol=1e-12)


def test_a_hard_margin_is_cleared_by_a_slightly_larger_model():
    # By symmetry f(x_i) = c_i is optimal, with ½‖f‖² = 3/2. C = 1e13 magnifies any allowance.
    problem = sx.SCProblem(np.eye(3), [0, 1, 2], kernel="linear", C=1e13)
    coef, alpha = 1.5 * centre(np.eye(3)), 1 - np.eye(3)
    bounds = problem._statement.objectives.bounds(Candidate(-alpha, coef), tol=1e-6)
    assert bounds.optimal(1e-6) and bounds.model.objective == pytest.approx(1.5)
    assert_allclose(quietly(problem.certify, coef, alpha=alpha, tol=1e-3).coef, coef, rtol=1e-12)


def test_a_kernel_beyond_the_range_of_float32():
    factor = Factor(1e45 * np.eye(5), 1e-45)
    factor.extend(np.arange(5), lambda: None)
    assert_allclose(factor.solve(np.eye(5)), np.eye(5) / 2, atol=1e-6)


def test_large_collinear_features_under_the_interior_method():
    X, y = blobs(300, T=5, p=4, spread=3)
    nearly_their_sum = X[:, 0] + X[:, 1] + 1e-7 * np.random.default_rng(0).normal(size=300)
    problem = sx.SHProblem(1e5 * np.c_[X, nearly_their_sum], y, C=1e3, kernel="linear")
    assert problem.solve("interior").status == "optimal"


@pytest.mark.parametrize("kind", ["sc", "sh-full"])
def test_a_new_kind_of_dual_needs_only_the_interface(kind, monkeypatch):
    problem = make(kind, *blobs(90), 10, fit_intercept=True)
    structure = problem._statement.structure()
    members = [name for name in [*vars(Dual), *Dual.__annotations__] if name[0] != "_"]
    other = SimpleNamespace(**{name: getattr(structure.dual, name) for name in members})
    other.quadratic = False
    monkeypatch.setattr(
        type(problem._statement), "structure", lambda _: replace(structure, dual=other)
    )
    solution = problem.solve()
    assert (solution.solver, solution.status) == ("admm", "optimal")
    assert_same_optimum(solution, exact(kind, *blobs(90), 10, fit_intercept=True))


def test_a_start_that_is_optimal_already_needs_no_extended_precision(monkeypatch):
    problem = make("sh-relaxed", np.eye(3), [0, 1, 2], 1e3)
    best, precisions, product = quietly(problem.solve, tol=1e-14), set(), KernelGram._product
    monkeypatch.setattr(
        KernelGram, "_product", lambda *given: precisions.add(given[2]) or product(*given)
    )
    assert problem.solve(warm_start=best).n_iter == 0 and precisions == {float}


def test_a_hull_among_nearly_equal_rows_takes_few_iterations():
    """These take 700 iterations in all, and 1,000 with the penalty of a dual without a hull."""
    iterations = 0
    for n, spread in product((600, 1200), (0, 1)):
        X, y = blobs(n, T=6, p=10)
        sizes = np.exp(spread * (np.random.default_rng(0).normal(size=(n, 1)) - 1))
        solution = make("sh-reduced", X * np.geomspace(0.01, 1, 10) * sizes, y, 100).solve("admm")
        iterations += solution.n_iter
    assert iterations <= 850
