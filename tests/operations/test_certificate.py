"""The certificate can fail, and is not fooled."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from helpers import HINGES, KINDS, REFERENCE, blobs, exact, make, quietly, real
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx
from simplexcvx.certificate import Candidate
from simplexcvx.problems.sc import SC


def encloses(solution, best):
    return solution.lower_bound <= best.objective and best.lower_bound <= solution.objective


@given(st.sampled_from(KINDS), st.booleans(), st.integers(0, 999), st.sampled_from([0.01, 1, 100]))
def test_any_point_gives_valid_bounds(kind, fit_intercept, seed, size):
    (X, y), rng = blobs(seed=seed), np.random.default_rng(seed)
    problem = make(kind, X, y, fit_intercept=fit_intercept)
    best = problem.solve(tol=1e-9)
    bounds = problem._statement.objectives.bounds(
        Candidate(*size * rng.normal(size=(2, 24, 3)), rng.normal(size=3))
    )
    assert bounds.lower_bound <= best.lower_bound and best.objective <= bounds.model.objective
    assert bounds.gap > 1e-3


@pytest.mark.parametrize("kind", KINDS)
def test_a_perturbed_model_has_a_large_gap(kind):
    problem = make(kind, *blobs(), fit_intercept=False)
    best = problem.solve(tol=1e-9)
    assert problem.certify(best.coef).status == "optimal"
    with pytest.warns(sx.ConvergenceWarning, match="better model"):
        worse = problem.certify(best.coef + 0.2 * np.random.default_rng(0).normal(size=(3, 24)))
    assert worse.status == ("infeasible" if kind in ("sh-full", "sh-reduced") else "inaccurate")
    assert worse.gap > 1e-2 and encloses(worse, best)


@pytest.mark.parametrize("kind", ["sh-full", "sh-reduced"])
def test_an_infeasible_model_is_scaled_into_the_hull(kind):
    X, y = blobs()
    with pytest.warns(sx.ModelWarning, match="broke the hull"):
        solution = quietly(make(kind, X, y).certify, exact("sh-relaxed", X, y).coef)
    assert solution.status == "infeasible"
    assert solution.gap > 1e-2 and encloses(solution, exact(kind, X, y))
    assert solution.decision_function(X)[np.eye(3)[y] == 0].min() >= -0.5 - 1e-12


@pytest.mark.parametrize("solver", [*REFERENCE, "pg", "admm", "interior", "active", "auto"])
def test_a_solver_cut_short_says_so(solver):
    X, y = real("wine", 2)
    with pytest.warns(sx.ConvergenceWarning, match="Raise max_iter"):
        solution = make("sh-full", X, y, 10).solve(solver, max_iter=1)
    assert (solution.status, solution.n_iter) == ("inaccurate", 1)
    assert solution.gap > 1e-3 and encloses(solution, exact("sh-full", X, y, 10))


def test_a_limit_in_solver_options_is_not_polished_away():
    with pytest.warns(sx.ConvergenceWarning, match="solver_options"):
        assert make("sc", *blobs()).solve("osqp", solver_options={"max_iter": 3}).gap > 1e-3


@pytest.mark.parametrize("solver", ["clarabel", "osqp", "pg", "admm", "interior", "auto"])
def test_a_time_limit_returns_valid_bounds(solver):
    X, y = real("wine", 2)
    with pytest.warns(sx.ConvergenceWarning, match="time limit"):
        solution = make("sc", X, y, 10).solve(solver, time_limit=1e-9)
    assert solution.status == "inaccurate" and encloses(solution, exact("sc", X, y, 10))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("failure", ["raised", "no point"])
def test_a_failing_solver_gives_its_reason(kind, failure, monkeypatch):
    def solve(*_, **__):
        if failure == "raised":
            raise cp.SolverError("out of luck")

    monkeypatch.setattr(cp.Problem, "solve", solve)
    with pytest.warns(sx.ConvergenceWarning, match=failure):
        solution = make(kind, *blobs()).solve("clarabel")
    assert solution.status == "inaccurate" and encloses(solution, exact(kind, *blobs()))


def test_an_unreachable_tol_ends_at_the_rounding():
    with pytest.warns(sx.ConvergenceWarning, match="as near as rounding"):
        assert make("sc", *blobs()).solve("pg", tol=1e-30).gap < 1e-10


def test_a_wrong_box_cannot_certify_itself(monkeypatch):
    problem = make("sc", *blobs())
    structure = problem._statement.structure()
    wrong = replace(structure.dual, t=1.1 * structure.dual.t)
    monkeypatch.setattr(
        type(problem._statement), "structure", lambda _: replace(structure, dual=wrong)
    )
    with pytest.warns(sx.ConvergenceWarning):
        assert problem.solve().gap > 1e-3


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_model_of_a_large_dual_point_is_centred(kernel):
    X, y = real("iris", standardize=False)
    problem = make("sc", X, y, 1e3, kernel=kernel)
    best = problem.solve("active", tol=1e-8)
    for coef in (
        problem._statement.objectives.bounds(Candidate(-best.alpha)).model.coef.T,
        quietly(problem.certify, best.coef + 1e7).coef,
    ):
        assert np.abs(coef.sum(axis=0)).max() < 1e-15 * np.abs(coef).max()


def test_crossed_bounds_are_never_optimal(monkeypatch):
    problem = make("sc", *blobs())
    honest = SC.lower
    monkeypatch.setattr(
        SC, "lower", lambda *given: replace(honest(*given), gains=honest(*given).gains + 1)
    )
    with pytest.warns(sx.ConvergenceWarning, match="crossed"):
        solution = problem.solve(tol=1e-9)
    assert solution.status == "inaccurate" and solution.gap < 0
    assert not solution.is_certain(blobs()[0]).any()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_gram_matrix_whose_rounding_moves_the_optimum_is_refused(dtype):
    X, y = real("wine", standardize=False)
    K = (X @ X.T).astype("float32").astype(dtype)
    with pytest.raises(ValueError, match=r"float32.*Compute the matrix in float64"):
        sx.SCProblem(K, y, kernel="precomputed").solve()
    with pytest.raises(ValueError, match="float32"):
        sx.SCProblem(K + 1.1 * np.eye(178), y, kernel="precomputed").solve()
    solution = quietly(sx.SCProblem(X @ X.T, y, kernel="precomputed").solve)
    assert solution.objective == pytest.approx(27.28, abs=0.005)


def test_a_gram_matrix_of_whole_numbers_is_not_taken_as_rounded():
    X, y = real("wine", standardize=False)
    X = np.round(2 * X[:, [0, 3, 4, 9, 12]])
    solution = quietly(sx.SCProblem(X @ X.T, y, kernel="precomputed").solve)
    assert solution.objective == pytest.approx(exact("sc", X, y, kernel="linear").objective, 1e-5)


def test_a_tol_out_of_reach_still_gets_the_best_gap():
    problem = make("sc", *real("wine"), 10)
    reached = quietly(problem.solve, tol=1e-13).gap
    for tol in (1e-14, 1e-18):
        assert quietly(problem.solve, tol=tol).gap < 1.5 * reached


def test_certify_does_not_flatten_a_convergence_curve():
    best = quietly(make("sc", *real("wine"), 10).solve, tol=1e-13)
    assert make("sc", *real("wine"), 10).certify(alpha=best.alpha).gap < max(1e-11, 10 * best.gap)


@pytest.mark.parametrize("solver", ["auto", "clarabel", "osqp"])
def test_a_float32_gram_matrix_is_certified_as_the_nearest_semidefinite_one(solver):
    X, y = real("wine", 2)
    K = (X @ X.T).astype(np.float32)
    values, vectors = np.linalg.eigh(K.astype(float))
    assert values[0] < -1e-7
    best = exact("sh-full", vectors * np.sqrt(values.clip(0)), y, kernel="linear")
    problem = make("sh-full", K, y, kernel="precomputed")
    solution = quietly(problem.solve, solver)
    assert solution.lower_bound <= best.objective and solution.objective >= best.objective - 1e-4
    assert_allclose(solution.decision_function(K), solution.scores, atol=1e-5)
    # B is unbounded above, and along a negative eigenvector would give any "lower bound".
    B = np.eye(3)[y] + 1e8 * np.maximum(np.outer(vectors[:, 0], [1, -1, 0]), 0)
    assert problem._statement.objectives.bounds(Candidate(B)).lower_bound <= best.objective


@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_array])
def test_an_offset_leaves_an_rbf_solution_alone(rows):
    X, y = real("wine", 3)
    far = X + np.eye(13)[0] * 1e8
    moved = exact("sh-full", rows(far), y, gamma=0.1)
    assert_allclose(
        moved.decision_function(rows(far)), exact("sh-full", X, y, gamma=0.1).scores, atol=1e-4
    )


@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_array])
def test_distances_do_not_cancel_between_far_clusters(rows):
    X, y = blobs()
    apart = exact("sc", rows(np.r_[X, X + 1e8]), np.r_[y, y], gamma=0.5)
    assert apart.objective == pytest.approx(2 * exact("sc", X, y, gamma=0.5).objective, 1e-6)


@pytest.mark.parametrize("kind", [*HINGES, "ls"])
@pytest.mark.parametrize("offset", [1e3, 1e6])
def test_linear_bounds_hold_on_offset_features(kind, offset):
    X, y = blobs()
    X = np.round(X * 64) / 64  # so that adding the offset is exact
    options = {"kernel": "linear", "fit_intercept": True}
    far = quietly(make(kind, X + offset, y, **options).solve, tol=1e-12)
    near = quietly(make(kind, X, y, **options).solve, tol=1e-12)
    assert 0 <= far.gap < 1e-5 and far.lower_bound <= near.objective


def test_a_kernel_spoilt_by_an_offset_is_refused():
    X, y = real("wine", 3)
    with pytest.raises(ValueError, match=r"semidefinite|symmetric"):
        make("sc", rbf_kernel(X + 1e8), y, kernel="precomputed")


@pytest.mark.parametrize("solver", [*REFERENCE, "auto", "pg"])
@pytest.mark.parametrize("kind", HINGES)
def test_a_tiny_f_is_still_accurate(kind, solver):
    X, y = real("iris", 3, standardize=False)
    expected = 1e-6 * (1.5 * np.eye(3)[y] - 0.5).T @ X
    solution = make(kind, 1e-6 * X, y, kernel="linear").solve(solver)
    assert np.linalg.norm(solution.coef - expected) < 2e-2 * np.linalg.norm(expected)


def test_an_f_below_rounding_gets_a_warning():
    X, y = real("iris", 3)
    with pytest.warns(sx.ModelWarning, match="does not pin it down"):
        make("sc", 1e-12 * X, y, kernel="linear").solve()


@pytest.mark.parametrize("kind", [*HINGES, "ls", "hinge"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_is_certain_is_never_wrong(kind, kernel):
    X, y = blobs(40, T=4)
    new = 2 * np.random.default_rng(0).normal(size=(3000, 3))
    problem = make(kind, X, y, kernel=kernel, fit_intercept=False)
    best, proven, wrong = problem.solve(tol=1e-10), 0, 0
    for noise in (1e-4, 1e-3, 1e-2, 1e-1):
        rough = best.coef + noise * np.random.default_rng(1).normal(size=best.coef.shape)
        loose = quietly(problem.certify, rough)
        certain, agrees = loose.is_certain(new), loose.predict(new) == best.predict(new)
        assert agrees[certain].all()
        proven, wrong = proven + certain.sum(), wrong + (~agrees).sum()
    assert proven > 100 and wrong > 0


@pytest.mark.parametrize("length", [0.1, 10])
@pytest.mark.parametrize("kind", ["sc", "hinge"])
def test_is_certain_has_exactly_the_radius_that_the_gap_allows(kind, length):
    """Where every loss is linear, the excess is ½‖f − f*‖², so a model can use up the radius."""
    X, y = blobs(T=2, p=2)
    options = {"mu": 2 / 24} if kind == "hinge" else {"C": 1e-4}
    problem = make(kind, np.c_[X, 0 * y], y, kernel="linear", fit_intercept=False, **options)
    best = problem.solve(tol=1e-12)
    # The optimum ignores the third feature. This model lets it favour class 0 over class 1.
    push = 0.1 * np.abs(best.coef).max()
    pushed = quietly(problem.certify, best.coef + np.outer([push, -push], [0, 0, 1]), tol=1e-10)
    favours_0 = (best.coef[0] - best.coef[1]) / np.linalg.norm(best.coef[0] - best.coef[1])
    new = length * (np.array([0, 0, 1]) + np.outer([1e-3, -1e-3], favours_0))
    assert pushed.predict(new).tolist() == [0, 0] and best.predict(new[1:]) != 0
    assert pushed.is_certain(new).tolist() == [True, False]


def test_is_certain_says_what_it_needs():
    X, y = blobs()
    with pytest.raises(ValueError, match="fit_intercept=False"):
        make("sc", X, y, fit_intercept=True).solve().is_certain(X)
    K = rbf_kernel(X)
    solution = make("sc", K, y, kernel="precomputed").solve()
    with pytest.raises(ValueError, match="diagonal"):
        solution.is_certain(K)
    assert solution.is_certain(K, diagonal=np.ones(24)).all()
