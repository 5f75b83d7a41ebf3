"""Each allowance of the conic certificate, on a program whose bound would be false without it.

Those for the kernel's factor are in test_as_written.py and test_general.py, with the finite
differences and the huge coefficients. That for a cancelling objective is in test_general.py too.
"""

from dataclasses import replace
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from exact import Case, exact_objective
from helpers import blobs, quietly

import simplexcvx as sx
from simplexcvx.conic.cones import cones_of
from simplexcvx.conic.lower import DualSide
from simplexcvx.conic.representer import Representer
from simplexcvx.conic.upper import PrimalSide
from simplexcvx.programs import quadratic_forms
from simplexcvx.programs.answer import ConicPoint
from simplexcvx.solvers.reference import external

X, y = blobs(12)


def evaluated(program, coef, intercept):
    """The objective that the certificate gives this model, at the last solve's multipliers."""
    side = PrimalSide(program._built, Representer(program._built, scale=1.5))
    program._built.f.assign_intercept(intercept)
    return side.model(side.points.read(coef.T)).objective


def assert_above_the_exact_objective(case, coef, intercept):
    options = case.kernel | {"C": case.C, "fit_intercept": True}
    program = sx.SCProblem(case.X, case.y, **options).primal().extend()
    exact = exact_objective(case, SimpleNamespace(coef=coef, intercept=intercept))
    assert exact <= evaluated(program, coef, intercept)


@pytest.mark.parametrize("seed", range(6))
def test_the_rounding_of_the_scores(seed):
    """Features near 1e9 cancel against the intercept."""
    coef = np.array([[1.0], [1], [-2]]) * np.random.default_rng(seed).random(3)
    coef[:, 2] = -coef[:, :2].sum(axis=1)  # and against each other, so the intercept is 0
    assert_above_the_exact_objective(Case("sc", X + 1e9, y, 1.0, intercept=True), coef, np.zeros(3))


@pytest.mark.parametrize("seed", range(6))
def test_the_rounding_of_the_norm(seed):
    """Two rows that nearly coincide have coefficients of ±1e7."""
    rows = np.r_[X[:-1], X[:1] + 1e-7 * np.random.default_rng(seed).normal(size=3)]
    coef = np.zeros((3, 12))
    coef[:, [0, -1]] = 1e7 * np.outer([1, 1, -2], [1, -1])
    case = Case("sc", rows, y, 1e-6, intercept=True, kernel={"kernel": "rbf", "gamma": 0.5})
    assert_above_the_exact_objective(case, coef, np.zeros(3))


def optimum_with(level, constraint):
    p = sx.SCProblem(X, y, kernel="linear").primal()
    program = p.extend(constraints=[constraint(p.scores[0, 1], level)])
    return program, quietly(program.solve, "clarabel", tol=1e-9)


def test_the_rounding_of_a_constraint():
    """Beside 1e10, a score that is 8e-7 too low is rounded up to its limit."""
    _, best = optimum_with(0.5, lambda s, level: s >= level)
    _, short = optimum_with(0.5 - 8e-7, lambda s, level: s >= level)
    program, _ = optimum_with(0.5, lambda s, level: (s + 1e10) - 1e10 >= level)
    assert short.objective < best.lower_bound <= evaluated(program, short.coef, short.intercept)


def test_the_residual_of_an_equality():
    program, best = optimum_with(0.5, lambda s, level: s == level)
    _, short = optimum_with(0.5 - 1e-6, lambda s, level: s == level)
    assert short.objective < best.lower_bound <= evaluated(program, short.coef, short.intercept)


@pytest.mark.parametrize("level", [0.3, 0.4, 0.6, 0.7])
def test_the_rounding_of_the_constants_that_cvxpy_collects(level):
    _, best = optimum_with(level, lambda s, level: s >= level)
    _, folded = optimum_with(level, lambda s, level: s - level + 1e10 - 1e10 >= 0)
    assert best.objective - 1e-2 < folded.lower_bound <= best.objective


def test_the_error_of_the_factor_of_a_quadratic_form(monkeypatch):
    """Rounding makes a factor wrong by 1 % only where no solver can follow, so we do it by hand."""

    def solved():
        p = sx.SCProblem(X, y, kernel="linear").primal()
        limit = cp.quad_form(p.coef[0], np.eye(3) + 1) <= 0.01
        return quietly(p.extend(constraints=[limit]).solve, "clarabel")

    def too_large(Q, by_row):
        return SimpleNamespace(factor=1.01 * np.linalg.cholesky(Q))

    best = solved()
    monkeypatch.setattr(quadratic_forms, "Cholesky", too_large)
    assert best.objective - 0.1 < solved().lower_bound <= best.objective


def test_the_residual_of_an_equation_of_the_dual():
    """The multipliers 1 and 0 miss an equation by 2e-15, and the optimal x is 1e12."""
    x = cp.Variable(2)
    slope = 1 + 2.0**-49
    problem = external.Interruptible(
        cp.Minimize(x[0] - slope * x[1]), [x[0] - x[1] >= 0, x[1] <= 1e12]
    )
    external.call(problem, "clarabel", {}, None, np.inf, {})
    point = replace(ConicPoint.of(problem, "clarabel"), x=np.full(2, 1e12), z=np.array([1.0, 0]))
    assert DualSide(point).bound(point)[0] <= (1 - slope) * 1e12


@pytest.mark.parametrize(
    ("cone", "outside", "inside"),
    [
        ({"soc": [3]}, [1, -1, 1e-9], [1, -0.9, 1e-9]),
        ({"psd": [2]}, [1, 1e-200, 0], [1, 1e-200, 1e-9]),
        ({"exp": 1}, [-1e-6, 1, 0], [-1e-6, 1, 1e-300]),
    ],
)
def test_a_point_that_only_rounding_puts_into_a_cone(cone, outside, inside):
    dims = SimpleNamespace(
        **{"nonneg": 0, "soc": [], "psd": [], "exp": 0, "p3d": [], "pnd": []} | cone
    )
    (cones,) = cones_of(dims, 0)
    with np.errstate(all="ignore"):
        assert cones.in_dual(np.array([outside, inside])).tolist() == [False, True]
