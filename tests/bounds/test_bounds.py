"""No bound is ever on the wrong side: not by a wrong formula, and not by rounding."""

from dataclasses import replace

import numpy as np
import pytest
import soundness
from exact import MARGIN, Case
from helpers import KINDS, LOSSES, SVMS, blobs, make, quietly, real
from scipy import sparse

import simplexcvx as sx
from simplexcvx.certificate import Candidate


@pytest.mark.parametrize("seed", range(165))
def test_bounds_hold_in_exact_arithmetic(seed):
    case, options = soundness.draw(seed, soundness.KINDS if seed < 135 else MARGIN)
    assert soundness.overreach(case, quietly(soundness.build(case).solve, **options)) <= 0


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_no_neighbours_optimum_crosses_a_bound(kernel, fit_intercept):
    """Random points are too far off to cross a wrong bound. Optima of like problems are not."""
    X, y = blobs(60, T=5, p=2, spread=1.5)
    problems = {
        (kind, C, intercept): make(
            kind, X, y, C, kernel=kernel, fit_intercept=intercept, **scatter_mu(kind, C)
        )
        for kind in KINDS
        for C in (10, 30)
        for intercept in (False, True)
    }
    optima = {key: quietly(problem.solve, tol=1e-9) for key, problem in problems.items()}
    points = [as_candidate(solution, y) for solution in optima.values()]
    for kind in KINDS:
        best = optima[kind, 10, fit_intercept]
        assert best.gap < 1e-6
        for point in points:
            bounds = problems[kind, 10, fit_intercept]._statement.objectives.bounds(point)
            assert bounds.lower_bound <= best.objective, kind
            assert bounds.model.objective >= best.lower_bound, kind


@pytest.mark.parametrize("kind", KINDS)
def test_a_dual_point_is_moved_onto_its_equalities(kind):
    X, y = blobs(60, T=5, p=2, spread=1.5)
    without = quietly(make(kind, X, y, fit_intercept=False).solve)
    point = as_candidate(without, y)
    B = make(kind, X, y, fit_intercept=True)._statement.objectives.bounds(point).dual_bound.B
    assert np.ptp(B.sum(axis=0)) < 1e-12 and np.ptp(point.B.sum(axis=0)) > 1e-2


def scatter_mu(kind, C):
    return {"mu": 0.01 * C} if kind in LOSSES else {}


def as_candidate(solution, y):
    B = -solution.alpha if solution.formulation == "sc" else solution.alpha
    if solution.formulation == "ls":
        B = B @ sx.simplex_code(5).T * 0.8
    B = np.eye(5)[y] * B[:, None] if B.ndim == 1 else B
    return Candidate(B, solution.coef.T, solution.intercept)


@pytest.mark.parametrize("constraint", ["full", "reduced", "relaxed", "soft"])
@pytest.mark.parametrize(("size", "n", "T", "C"), [(1e3, 8, 4, 1e5), (1e4, 30, 6, 1e6)])
@pytest.mark.parametrize("solver", ["auto", "active", "clarabel"])
def test_orthogonal_rows_have_their_known_optimum(constraint, size, n, T, C, solver):
    X, y = size * np.eye(n), np.arange(n) % T
    solution = quietly(
        sx.SHProblem(X, y, kernel="linear", constraint=constraint, C=C).solve, solver
    )
    assert solution.lower_bound <= n / (2 * size**2) <= solution.objective


@pytest.mark.parametrize("seed", range(4))
def test_weights_of_every_size(seed):
    X, y = blobs(30, T=4, seed=seed)
    weights = 10 ** np.random.default_rng(seed).uniform(-6, 6, 30)
    case = Case("sh-reduced", X, y, 1e4, weights, kernel={"kernel": "rbf", "gamma": 0.1})
    for solver in ("auto", "active"):
        assert soundness.overreach(case, quietly(soundness.build(case).solve, solver)) <= 0


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("kernel", ["poly", "linear", "precomputed"])
def test_least_squares_on_offset_features(kernel, intercept):
    X, y = blobs()
    case = Case("ls", X + 1e6, y, 1.0, intercept=intercept, kernel={"kernel": kernel})
    if kernel == "poly":
        case.kernel |= {"degree": 2, "gamma": 1e-6}
    assert soundness.overreach(case, quietly(soundness.build(case).solve, tol=1e-2)) <= 0


@pytest.mark.parametrize("kind", SVMS)
@pytest.mark.parametrize("kernel", [{"kernel": "linear"}, {"kernel": "rbf", "gamma": 1e-3}])
def test_equal_rows_round_alike(kind, kernel):
    """Their errors add up in full, and here the classes cancel what is left."""
    X, y = np.repeat([[0.1], [0.7]], 60, axis=0), np.arange(120) // 20 % 3
    case = Case(kind, X, y, 1e3 / 3, kernel=kernel)
    assert soundness.overreach(case, quietly(soundness.build(case).solve, max_iter=50)) <= 0


@pytest.mark.parametrize("kernel", [{"kernel": "linear"}, {"kernel": "rbf", "gamma": 0.01}])
def test_sparse_rows(kernel):
    X, y = blobs(30, p=6)
    case = Case("sh-full", np.where(X > 0, 1e3 + X, 0) / 100, y, 1e4, kernel=kernel)
    problem = soundness.build(replace(case, X=sparse.csr_array(case.X)))
    assert soundness.overreach(case, quietly(problem.solve, tol=1e-9)) <= 0


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="no extended precision here")
@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_array])
def test_a_good_solve_is_not_lost_to_the_allowance(rows):
    X, y = real("digits")
    case = Case("sh-full", X, y, 1e5, kernel={"kernel": "rbf", "gamma": 1 / 64})
    solution = soundness.build(replace(case, X=rows(X))).solve(tol=2e-7)
    assert solution.status == "optimal" and soundness.overreach(case, solution) <= 0


@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("kind", "C", "tol"), [("sc", 1, 1e-12), ("ls", 1, 1e-12), ("sh-full", 1e6, 1e-9)]
)
def test_far_rows_in_extended_precision(kind, C, tol, rows):
    X, y = blobs(12)
    X[:, 2] = np.r_[1e13, -1e13, np.zeros(10)]
    case = Case(kind, X, y, C, kernel={"kernel": "rbf", "gamma": 0.3})
    solution = quietly(soundness.build(replace(case, X=rows(X))).solve, tol=tol)
    assert soundness.overreach(case, solution) <= 0 and solution.gap < 1e-5


def test_a_solve_that_only_rounding_holds_back_ends_and_says_so():
    problem = sx.SHProblem(1000 * np.eye(8), np.arange(8) % 4, kernel="linear", C=1e5)
    with pytest.warns(sx.ConvergenceWarning, match="as near as rounding.*lower C"):
        assert problem.solve("active", tol=1e-5).n_iter < 500


def test_a_model_that_is_shrunk_first_needs_less_allowance():
    case = Case("sh-reduced", *blobs(30), 3e7, kernel={"kernel": "rbf", "gamma": 0.1})
    solution = soundness.build(case).solve(tol=8e-7)
    assert solution.status == "optimal" and soundness.overreach(case, solution) <= 0
