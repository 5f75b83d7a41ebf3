"""The CVXPY builders: primal against dual, and both against a textbook script."""

import cvxpy as cp
import numpy as np
import pytest
from helpers import (
    HINGES,
    KINDS,
    LOSSES,
    REFERENCE,
    SVMS,
    assert_same_optimum,
    blobs,
    make,
    real,
    textbook,
)
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import laplacian_kernel, polynomial_kernel, rbf_kernel

import simplexcvx as sx
from simplexcvx.duals.balance import balanced


@pytest.mark.parametrize("T", [2, 3, 7, 2000])
def test_codes_form_a_regular_simplex(T):
    codes = sx.simplex_code(T)
    assert codes.shape == (T, T - 1)
    assert_allclose(codes @ codes.T, (T * np.eye(T) - 1) / (T - 1), atol=1e-12)


def test_codes_are_those_of_algorithm_1():
    root = np.sqrt(3) / 2
    assert_allclose(sx.simplex_code(3), [[1, 0], [-0.5, root], [-0.5, -root]])


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_builder_is_right_without_the_polish(kind, kernel, fit_intercept, form):
    X, y = blobs(T=4)
    w = np.linspace(0.5, 2, len(y))
    problem = make(kind, X, y, 2, kernel=kernel, fit_intercept=fit_intercept, sample_weight=w)
    best = problem.solve(tol=1e-9)
    assert getattr(problem, form)().problem.solve("CLARABEL") == pytest.approx(best.objective, 1e-6)
    solution = problem.solve("clarabel", form, tol=1e-5, polish=False)
    assert (solution.status, solution.form) == ("optimal", form)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("kind", SVMS)
def test_the_optimum_is_that_of_an_independent_script(kind, fit_intercept):
    X, y = blobs(30, T=4)
    options = {"fit_intercept": fit_intercept, "sample_weight": np.linspace(0.5, 2, 30)}
    value, coef, intercept = textbook(kind, X, y, 3, **options)
    problem = make(kind, X, y, 3, kernel="linear", **options)
    solution = problem.solve("clarabel", tol=1e-9)
    assert solution.objective == pytest.approx(value, 1e-8)
    assert_allclose(solution.coef, coef, atol=1e-4)
    assert problem.certify(coef + 5, intercept if fit_intercept else None).status == "optimal"


@pytest.mark.filterwarnings("ignore:.*our polish went on")
@pytest.mark.parametrize("solver", REFERENCE)
@pytest.mark.parametrize("kind", HINGES)
@pytest.mark.parametrize(
    ("name", "step", "kernel", "C"),
    [
        ("iris", 1, "linear", 1e3),
        ("iris", 3, "rbf", 1e-3),
        ("wine", 1, "linear", 1),
        ("wine", 3, "rbf", 1e3),
    ],
)
def test_a_sample_of_the_grid(name, step, kernel, C, kind, solver):
    problem = make(kind, *real(name, step), C, kernel=kernel)
    primal, dual = (problem.solve(solver, form, tol=1e-8) for form in ("primal", "dual"))
    assert max(primal.gap, dual.gap) <= 1e-8
    assert_same_optimum(primal, dual)


@pytest.mark.parametrize("solver", REFERENCE)
@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize(
    ("options", "function"),
    [
        ({"kernel": "rbf", "gamma": 0.3}, lambda a, b: rbf_kernel(a, b, gamma=0.3)),
        (
            {"kernel": "poly", "gamma": "auto", "degree": 2, "coef0": 1},
            lambda a, b: polynomial_kernel(a, b, degree=2, coef0=1),
        ),
        ({"kernel": laplacian_kernel}, laplacian_kernel),
        ({"kernel": "linear"}, lambda a, b: a @ b.T),
    ],
)
def test_kernels_agree_with_their_precomputed_matrices(options, function, form, solver):
    (X, y), (new, _) = blobs(), blobs(seed=1)
    w = np.arange(24) % 4
    named = make("sh-reduced", X, y, sample_weight=w, **options).solve(solver, form, tol=1e-9)
    given = make("sh-reduced", function(X, X), y, kernel="precomputed", sample_weight=w)
    given = given.solve(solver, form, tol=1e-9)
    assert named.objective == pytest.approx(given.objective, 1e-8)
    assert_allclose(
        named.decision_function(new), given.decision_function(function(new, X)), atol=1e-3
    )
    assert_allclose(given.scores, given.decision_function(function(X, X)), atol=1e-9)


@pytest.mark.parametrize("solver", ["clarabel", "auto", "pg"])
@pytest.mark.parametrize("kind", HINGES)
def test_a_solution_holds_what_it_says(kind, solver):
    X, y = blobs(30)
    s = make(kind, X, y, 2, gamma=0.5, fit_intercept=True).solve(solver)
    K, own, m = rbf_kernel(X, gamma=0.5), np.eye(3, dtype=bool)[y], 0.5
    assert_allclose(s.scores, K @ s.coef.T + s.intercept, atol=1e-10)
    assert_allclose(s.embed(X) @ sx.simplex_code(3).T, s.scores, atol=1e-10)
    assert s.support.tolist() == np.flatnonzero(s.coef.any(axis=0)).tolist()
    slack = np.maximum(m + s.scores, 0) * ~own if kind == "sc" else np.maximum(1 - s.scores[own], 0)
    assert_allclose(s.slack, slack, atol=1e-12)
    assert s.objective == pytest.approx(
        np.trace(s.coef @ K @ s.coef.T) / 3 + 2 * slack.sum(), 1e-12
    )

    B = {"sc": -s.alpha, "sh-relaxed": own * s.alpha.reshape(30, -1)}.get(kind, s.alpha)
    gain = 1.5 * 60 - m * B.sum() if kind == "sh-full" else B[own].sum() - m * B[~own].sum()
    A = B @ sx.simplex_code(3)
    assert s.lower_bound == pytest.approx(gain - np.trace(A.T @ K @ A) / 2, 1e-11)
    assert s.alpha.min() >= 0 and np.ptp(B.sum(axis=0)) < 1e-11
    assert s.history[-1].gap == s.gap == (s.objective - s.lower_bound) / s.objective


@pytest.mark.parametrize("solver", ["clarabel", "auto"])
def test_rows_beyond_the_margin_are_no_support(solver):
    X, y = real("iris")
    solution = make("sh-relaxed", X, y, 10).solve(solver)
    beyond = np.flatnonzero(solution.scores[np.arange(150), y] > 1.01)
    assert len(beyond) > 50 and not np.isin(beyond, solution.support).any()


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("kind", KINDS)
def test_C_is_the_only_parameter_and_a_sweep_compiles_once(kind, form):
    X, y = blobs()
    program = getattr(make(kind, X, y), form)()
    assert [p.id for p in program.problem.parameters()] == [program.C.id]
    assert program.problem.is_dpp()
    for C in (0.3, 0.6):
        program.C.value = C
        fresh = make(kind, X, y, C, **({"mu": C} if kind in LOSSES else {}))
        assert program.solve().objective == pytest.approx(fresh.solve().objective, 1e-5)


def test_any_installed_solver_is_certified():
    assert "SCS" in cp.installed_solvers()
    assert make("sc", *blobs()).solve("SCS", tol=1e-8).gap <= 1e-8


def test_scipy_is_given_only_sparse_blocks(monkeypatch):
    """SciPy 1.18 deprecates `block_diag` of dense ones."""
    given, block_diag = [], sparse.block_diag

    def recording(blocks, *args, **kwargs):
        given.extend(blocks)
        return block_diag(blocks, *args, **kwargs)

    monkeypatch.setattr(sparse, "block_diag", recording)
    problem = sx.MarginProblem(*blobs(41, T=6), loss="ww", fit_intercept=True)
    problem.dual()
    problem.primal()
    balanced(problem._statement.structure().pieces, problem._statement.structure().pieces.upper)
    assert given and all(map(sparse.issparse, given))
