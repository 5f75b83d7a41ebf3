"""The paper's own quantities: a, α, the KKT conditions, and the printed programs."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from helpers import KINDS, blobs, exact, make, quietly
from matplotlib.mathtext import MathTextParser
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx

X, y = blobs(30, T=4, spread=1.5)
K, CODES, OWN = rbf_kernel(X, gamma=0.5), sx.simplex_code(4), np.eye(4, dtype=bool)[y]
HULLS = ["sh-full", "sh-reduced", "sh-soft"]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_gives_the_scores(kind, kernel):
    solution = make(kind, X, y, kernel=kernel, gamma=0.5, fit_intercept=True).solve()
    scores = (X if kernel == "linear" else K) @ solution.a @ CODES.T + solution.intercept
    assert_allclose(scores, solution.scores, atol=1e-10)


@pytest.mark.parametrize("kind", HULLS)
def test_solvers_agree_on_alpha(kind):
    problem = make(kind, X, y, 10, gamma=0.5)
    routes = [("osqp", "dual"), ("clarabel", "primal"), ("clarabel", "dual"), ("pg",), ("admm",)]
    first, *others = (problem.solve(*route, tol=1e-10).alpha for route in routes)
    for alpha in others:
        assert_allclose(alpha, first, atol=2e-3)
    assert not (first - 10 * OWN * (kind == "sh-full")).min(axis=1).any()


@pytest.mark.parametrize("kind", ["sc", *HULLS])
def test_certify_takes_any_shift_of_the_rows(kind):
    problem = make(kind, X, y, 10, gamma=0.5)
    shifted = problem.solve(tol=1e-9).alpha + 20 * np.random.default_rng(0).normal(size=(30, 1))
    assert problem.certify(alpha=shifted).status == "optimal"


def test_certify_takes_the_multipliers_of_the_primal():
    problem = make("sh-full", X, y, 10, gamma=0.5)
    program = problem.primal()
    program.solve(tol=1e-9, polish=False)
    hull, margin = (program.constraints[name].dual_value for name in ("hull", "margin"))
    assert (margin < 9).any()
    assert problem.certify(alpha=hull.reshape(30, 4) + OWN * margin[:, None]).status == "optimal"


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("kind", [*KINDS, "ww", "cs"])
def test_the_kkt_conditions_hold_at_the_optimum(kind, fit_intercept):
    options = {"fit_intercept": fit_intercept, "sample_weight": np.arange(30) % 7}
    residuals = make(kind, X, y, **options).kkt(exact(kind, X, y, **options))
    assert residuals.pop("stationarity") < 1e-4 and max(residuals.values()) < 1e-7
    assert list(residuals) == ["primal_feasibility", "dual_feasibility", "complementarity"]


def test_the_residuals_are_those_of_their_formulas():
    problem = make("sc", X, y, 3, gamma=0.5)
    rough = quietly(problem.solve, "admm", max_iter=3)
    a, alpha, xi = rough.a, rough.alpha, rough.slack
    norms = [np.trace(A.T @ K @ A) ** 0.5 for A in (a + alpha @ CODES, a, alpha @ CODES)]
    products = (alpha * (xi - 1 / 3 - rough.scores) + (3 - alpha) * xi).sum()
    residuals = problem.kkt(rough)
    assert residuals["stationarity"] == pytest.approx(norms[0] / max(norms[1:]))
    assert residuals["complementarity"] == pytest.approx(products / rough.objective)
    assert min(residuals["stationarity"], residuals["complementarity"]) > 1e-4


def test_infeasible_points_have_residuals():
    problem, best = make("sh-reduced", X, y), exact("sh-reduced", X, y)
    residuals = problem.kkt(replace(best, coef=2 * best.coef, alpha=2 * best.alpha))
    assert residuals["primal_feasibility"] == pytest.approx(1)
    assert residuals["dual_feasibility"] == pytest.approx(
        (2 * best.alpha[OWN].max() - 1) / (2 * best.alpha.max())
    )
    with pytest.raises(ValueError, match="must have shape"):
        problem.kkt(exact("sh-relaxed", X, y))


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("kind", [*KINDS, "ww", "cs"])
def test_every_program_prints_and_typesets_its_formula(kind, form):
    program = getattr(make(kind, X, y, fit_intercept=True), form)()
    assert ("minimise    ½" if form == "primal" else "maximise    ") in repr(program)
    for line in program._repr_latex_().splitlines()[1:-1]:
        assert line.isascii()
        MathTextParser("path").parse(f"${line.replace('&', '').removesuffix(chr(92) * 2)}$")


def test_the_dual_of_sc_prints_as_equation_24():
    program = make("sc", X, y, fit_intercept=True).dual()
    assert repr(program).splitlines()[1:6] == [
        "  The dual of [MPRS] (24), with f from (23):",
        "  maximise    m Σ α_iy − ½‖f‖²",
        "  subject to  α_iy_i = 0,   0 ≤ α_iy ≤ C w_i",
        "              Σ_i a_i = 0",
        "  where       a_i = −Σ_y α_iy c_y",
    ]
    assert r"\alpha _{iy_i} = 0" in program._repr_latex_()


def squared(scores, own, margin=1):
    return cp.square(cp.pos(margin - scores[own]))


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (lambda: sx.MarginProblem(X, y, loss=lambda S, own: squared(S, own), C=10), "C."),
        (lambda: sx.MarginProblem(X, (y + 1) % 4, loss=lambda S, own: squared(S, own)), "the data"),
        (lambda: sx.MarginProblem(X, y, loss=lambda S, own: squared(S, own, 1 + 1e-8)), "a loss"),
    ],
)
def test_solutions_of_different_problems_do_not_agree(other, difference):
    first = sx.MarginProblem(X, y, loss=lambda S, own: squared(S, own)).solve()
    comparison = sx.compare(first, other().solve())
    assert not comparison.agree
    assert f"different problems, which differ in: {difference}" in str(comparison).splitlines()[-1]
    assert ("  C  " in str(comparison)) == (difference == "C.")


def test_the_verdict_of_a_comparison(tmp_path):
    best = make("sc", X, y).solve()
    sx.save(make("sc", sparse.csr_array(X), y).solve("pg", tol=1e-7), tmp_path / "m")
    assert sx.compare(best, sx.load(tmp_path / "m")).agree
    assert not sx.compare(make("sc", X[::-1], y).solve(), sx.load(tmp_path / "m")).agree
    stamped = np.c_[X, np.full(30, 1.7e12)]
    pair = (make("sc", rows, y, gamma=1).solve() for rows in (stamped, stamped * [1, 1, 0, 1]))
    assert "differ in: the data" in str(sx.compare(*pair))
    loose = make("sc", X, y).solve("pg", tol=0.1)
    lower, upper = map(float, str(sx.compare(loose)).split("[")[-1][:-2].split(","))
    assert lower <= best.lower_bound <= best.objective <= upper
    rough = quietly(make("sc", X, y).solve, "pg", max_iter=1)
    assert "pg is inaccurate" in sx.compare(best, rough)._repr_html_()
    wrong = replace(best, lower_bound=1.1 * best.objective)
    assert "exclude each other" in str(sx.compare(best, wrong))
