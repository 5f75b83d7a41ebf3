"""The certificate of extended programs, against proofs, against itself, and at its limits."""

import warnings
from copy import deepcopy
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import soundness
import variants
from helpers import (
    KINDS,
    REFERENCE,
    assert_same_optimum,
    blobs,
    exact,
    make,
    quietly,
    real,
)
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

import simplexcvx as sx
from simplexcvx.conic.repair import Equations, repaired
from simplexcvx.programs.answer import ConicPoint

X, y = blobs(p=5)
SOLVERS = [*REFERENCE, "scs"]


@pytest.mark.parametrize(
    "case", [("iris", "sc", "linear", True), ("wine", "sh-reduced", "rbf", False)]
)
def test_seventeen_kinds_of_extension(case):
    runs = [("auto", None), ("clarabel", 3), ("scs", 100), ("ecos", 8)]
    for title, found in variants.case(None, 21, *case, runs):
        _, lower, upper, _ = zip(*found.values())
        assert max(lower) <= min(upper) and found[runs[0]][0] == "optimal", title


@pytest.mark.parametrize("max_iter", [None, 3, 25])
@pytest.mark.parametrize("solver", SOLVERS)
def test_a_restated_hull_encloses_the_proved_optimum(solver, max_iter):
    options = {"C": 5, "fit_intercept": True}
    program = make("sh-relaxed", X, y, **options).primal()
    hull = program.extend(constraints=[program.scores >= -0.5])
    solution, proof = (
        quietly(hull.solve, solver, max_iter=max_iter),
        make("sh-full", X, y, **options).prove(20),
    )
    assert -np.inf < solution.lower_bound <= proof.lower and proof.upper <= solution.objective
    assert solution.scores.min() >= -0.5 and (solution.status == "optimal" or max_iter)


@pytest.mark.parametrize("extra", [0, 3])
@pytest.mark.parametrize("kernel", [{"metric": "rbf"}, {"metric": "poly", "degree": 2, "coef0": 1}])
def test_coefficients_range_over_all_rows_of_a_singular_kernel(kernel, extra):
    rows, labels, points = np.r_[X, X[:8]][:, :2], np.r_[y, y[:8]], X[:extra, 1:3]
    K = pairwise_kernels(np.r_[rows, points], gamma=0.5, **kernel)
    coef, wrong = cp.Variable((3, len(K))), labels[:, None] != np.arange(3)
    values, vectors = np.linalg.eigh(K)
    half_norm = cp.sum_squares(coef @ (vectors * np.sqrt(values.clip(0)))) / 3
    loss = cp.sum(cp.pos(K[: len(rows)] @ coef.T + 0.5)[wrong])
    box = cp.abs(coef) <= 0.03
    objective = cp.Minimize(half_norm + loss + cp.sum_squares(coef))
    optimum = cp.Problem(objective, [box, cp.sum(coef, axis=0) == 0]).solve("CLARABEL")

    options = {"kernel" if name == "metric" else name: value for name, value in kernel.items()}
    problem = sx.SCProblem(rows, labels, gamma=0.5, **options)
    program = problem.primal(extra=points if extra else None)
    ours = cp.abs(program.coef) <= 0.03
    solution = program.extend(penalty=cp.sum_squares(program.coef), constraints=[ours]).solve()
    assert solution.status == "optimal" and solution.objective == pytest.approx(optimum, rel=2e-6)
    assert_allclose([solution.coef, program.coef.value], [coef.value] * 2, atol=1e-3)
    assert ours.dual_value.sum() == pytest.approx(box.dual_value.sum(), rel=1e-2)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_coefficients_range_over_the_eigenvectors_that_rounding_made_negative(dtype):
    rows, labels = (each[::4] for each in real("iris"))
    K = rows @ rows.T
    program = sx.SCProblem(K.astype(dtype), labels, kernel="precomputed").primal()
    solution = program.extend(constraints=[cp.abs(program.coef) <= 0.02]).solve(tol=1e-5)
    coef = cp.Variable((3, len(K)))
    cost = cp.sum_squares(coef @ rows) / 3 + cp.sum(cp.pos(K @ coef.T + 0.5)[~program.own])
    plain = cp.Problem(cp.Minimize(cost), [cp.sum(coef, axis=0) == 0, cp.abs(coef) <= 0.02])
    assert solution.objective == pytest.approx(plain.solve("CLARABEL"), rel=1e-5)
    assert_allclose(K @ solution.coef.T, solution.scores, atol=1e-5)


def test_large_coefficients_on_a_rounded_kernel_are_refused():
    rows, labels = (each[::5] for each in real("iris"))
    program = sx.SCProblem((rows @ rows.T).round(5), labels, kernel="precomputed").primal()
    with pytest.raises(ValueError, match="has been rounded"):
        program.extend(constraints=[program.coef[0, 0] >= 30]).solve()


def test_a_ridge_in_the_kernel_tells_equal_rows_apart():
    rows, labels = np.r_[X, X[:1]], np.r_[y, y[:1]]

    def ridged(A, B):
        return pairwise_kernels(A, B, metric="rbf") + (np.eye(len(A)) if len(A) == len(B) else 0)

    programs = [
        sx.SCProblem(rows, labels, kernel=ridged).primal(),
        sx.SCProblem(ridged(rows, rows), labels, kernel="precomputed").primal(),
    ]
    assert_same_optimum(*(p.extend(penalty=0.1 * cp.norm1(p.coef)).solve() for p in programs))


@pytest.mark.filterwarnings("ignore:.*(approximat|SOC constraints)")
def test_atoms_that_hold_variables_of_their_own():
    program = sx.SCProblem(X, y, kernel="linear").primal()
    w, x = program.coef[0], cp.Variable(X.shape[1])
    support = quietly(program.extend(penalty=cp.suppfunc(x, [cp.norm(x) <= 1])(w)).solve)
    assert support.objective == pytest.approx(program.extend(penalty=cp.norm(w)).solve().objective)

    x, u = cp.Variable(nonpos=True), cp.Variable(nonneg=True)
    rest = cp.square(u - 1) + cp.square(x + 1 - w[0])
    penalties = cp.perspective(1 - x, u) + rest, u - x + rest
    assert_same_optimum(*(program.extend(penalty=each).solve() for each in penalties))

    rounded = program.extend(penalty=cp.perspective(cp.power(-x, np.pi), u) + rest)
    assert "rounds an exponent" in quietly(rounded.solve).notes[0]


@pytest.mark.parametrize("as_given", [np.asarray, sparse.csr_array])
def test_a_copied_row_that_the_penalty_leaves_out(as_given):
    rows, labels = (each[np.linspace(0, 149, 48).astype(int)] for each in real("iris"))
    program = sx.SCProblem(as_given(rows), labels).primal()
    assert program.extend(penalty=cp.normNuc(program.coef[:, :12])).solve().status == "optimal"


def test_an_extension_leaves_no_coefficients_behind():
    program = sx.SCProblem(np.r_[X, X[:1]], np.r_[y, y[:1]]).primal()
    program.extend(constraints=[program.coef[0, 0] >= 100]).solve()
    plain = program.solve()
    assert np.abs(program.coef.value).max() < 10
    K = pairwise_kernels(np.r_[X, X[:1]], metric="rbf", gamma=plain.parameters["gamma"])
    assert_allclose(K @ program.coef.value.T, plain.scores, atol=1e-3)


def test_a_penalty_on_some_coefficients_of_an_ill_conditioned_kernel():
    program = sx.SCProblem(*real("iris")).primal()
    assert program.extend(penalty=cp.norm1(program.coef[0])).solve().status == "optimal"


def test_the_lower_bound_allows_for_huge_coefficients():
    rows, labels = (each[::5] for each in real("iris"))
    rows, labels = np.r_[rows, rows[12:13] + 1e-6], np.r_[labels, labels[12]]
    program = sx.SCProblem(rows, labels, gamma=0.5).primal()
    others = np.setdiff1d(range(31), [12, 15, 30])
    solution = quietly(program.extend(constraints=[program.coef[:, others] == 0]).solve)
    # Clarabel gives this on an orthonormal basis of the three functions, computed with 600 bits.
    assert 24.5 < solution.lower_bound <= 24.548987 <= solution.objective


def test_a_masked_penalty_on_huge_coefficients_has_the_same_allowance():
    program = sx.SCProblem(*(each[::5] for each in real("iris")), gamma=0.003, C=10).primal()
    coef, own = program.coef.T, program.own
    forms = coef + np.where(own, -np.inf, 0), cp.reshape(coef[~own], (-1, 2), order="C")
    masked, selected = (
        quietly(program.extend(penalty=cp.sum(cp.log_sum_exp(each, axis=1))).solve, tol=1e-4)
        for each in forms
    )
    assert masked.gap == pytest.approx(selected.gap, rel=0.2)


def test_a_masked_hinge_has_a_certificate_in_an_extension():
    program = sx.MarginProblem(*real("iris"), loss="ww", kernel="linear").primal()
    assert program.extend(penalty=10 * cp.norm1(program.coef)).solve().status == "optimal"


def test_an_infinity_that_stops_the_solver_is_named():
    program = sx.SCProblem(X, y).primal()
    wrong = program.scores + np.where(program.own, -np.inf, 0)
    with pytest.raises(ValueError, match=r"infinite constant\. Select the entries"):
        program.extend(constraints=[cp.log_sum_exp(wrong, axis=1) <= 0.8]).solve()


def test_a_program_refuses_to_be_copied():
    with pytest.raises(TypeError, match="Build another"):
        deepcopy(sx.SCProblem(X, y).primal())


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_extension_has_the_same_optimum_and_slack(kind):
    options = {"fit_intercept": True, "sample_weight": np.arange(24) % 4}
    solution, best = (
        make(kind, X, y, **options).primal().extend().solve(),
        exact(kind, X, y, **options),
    )
    assert solution.status == "optimal"
    assert_same_optimum(solution, best)
    assert_allclose(solution.slack, best.slack, atol=2e-3)


@pytest.mark.parametrize("max_iter", [None, 4])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_model_meets_constraints_that_exclude_zero(kernel, max_iter):
    program = make("sc", X, y, kernel=kernel, fit_intercept=True).primal()
    S, r = program.scores, cp.Variable(nonneg=True)
    constraints = [S[0, 1] >= 2 + r, S[1, 0] + r == 1.5, program.coef[2, :2] >= 0.3]
    solution = quietly(
        program.extend(constraints=constraints, penalty=-5 * cp.sqrt(r)).solve, max_iter=max_iter
    )
    S = solution.scores
    assert S[0, 1] >= 2 + r.value and solution.coef[2, :2].min() >= 0.3
    assert S[1, 0] + r.value == pytest.approx(1.5, abs=1e-12)
    assert_allclose(solution.decision_function(X), S, atol=1e-12)
    hinges = np.maximum(0.5 + S, 0) * ~program.own
    assert_allclose(solution.slack, hinges, atol=1e-14)
    value = solution.half_squared_norm + hinges.sum() - 5 * np.sqrt(r.value)
    assert value <= solution.objective == pytest.approx(value, 1e-11)
    assert solution.status == ("inaccurate" if max_iter else "optimal")


def test_a_multiplier_is_the_slope_of_the_optimum():
    program = make("sc", X, y).primal()
    limits = [program.scores[0, 1] >= level for level in (1, 1.001)]
    low, high = (program.extend(constraints=[each]).solve(tol=1e-8) for each in limits)
    assert limits[0].dual_value == pytest.approx((high.objective - low.objective) / 1e-3, 1e-2)


def test_a_slack_that_the_extension_wants_larger():
    program = make("sh-relaxed", X, y).primal()
    solution = program.extend(penalty=10 * cp.sum_squares(program.slack - 3)).solve()
    assert solution.status == "optimal" and solution.slack.min() > 2.9


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_lasso_has_exact_zeros_and_says_what_it_is(kernel):
    program = make("sc", X, y, kernel=kernel).primal()
    solution = program.extend(
        penalty=(6 if kernel == "linear" else 1) * cp.norm1(program.coef)
    ).solve()
    zeros = solution.coef == 0
    assert solution.status == "optimal" and zeros.any() and abs(solution.coef[~zeros]).min() > 1e-4
    assert kernel == "linear" or solution.support.tolist() == np.flatnonzero(~zeros.all(0)).tolist()
    comparison = sx.compare(exact("sc", X, y, kernel=kernel), solution)
    assert [row["formulation"] for row in comparison.to_records()] == ["sc", "sc+extension"]
    assert "an extension of yours" in str(comparison)
    nothing = program.extend(penalty=1e3 * cp.norm1(program.coef)).solve()
    assert nothing.status == "optimal" and not nothing.coef.any()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_slack_and_the_support_of_another_loss(kernel):
    program = make("sc", X, y, 10, kernel=kernel).primal()
    solution = program.extend(loss=lambda S, own: cp.pos(1 - S[own])).solve()
    best = exact("sh-relaxed", X, y, 10, kernel=kernel)
    assert_allclose(solution.slack, np.maximum(1 - solution.scores[program.own], 0), atol=1e-14)
    assert solution.support.tolist() == best.support.tolist() and len(best.support) < 24


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_certify_judges_a_model_for_an_extended_program(kernel):
    program = make("sc", X, y, kernel=kernel, fit_intercept=True).primal(extra=X[:1] + 1)
    S, t = program.scores, cp.Variable()
    extended = program.extend(constraints=[S[0, 1] >= 0.2, S[:, 2] <= t], penalty=3 * t)
    best = extended.solve(tol=1e-8)
    assert extended.certify(best.coef + 1, best.intercept).status == "optimal"
    worse = quietly(extended.certify, 1.5 * best.coef, 1.5 * best.intercept)
    loss = (np.maximum(0.5 + 1.5 * best.scores[:24], 0) * ~program.own).sum()
    value = 2.25 * best.half_squared_norm + loss + 4.5 * best.scores[:24, 2].max()
    assert (worse.status, worse.objective) == ("inaccurate", pytest.approx(value))
    with pytest.warns(sx.ModelWarning, match="breaks a constraint"):
        broken = quietly(extended.certify, 0 * best.coef)
    assert (broken.status, broken.violation) == ("infeasible", pytest.approx(0.2))
    assert broken.scores[0, 1] >= 0.2


def own_matrix(value):
    return cp.Parameter(value.shape, PSD=True, value=value)


@pytest.mark.filterwarnings("ignore:.*(approximat|SOC constraints)")
@pytest.mark.parametrize(
    ("extension", "solver", "why"),
    [
        (lambda S: {"penalty": cp.sum(cp.pos(S) ** np.pi)}, "clarabel", "rounds an exponent"),
        (
            lambda S: {"constraints": [cp.quad_form(S[0], own_matrix(np.eye(3))) <= 1]},
            "scs",
            "small pivots",
        ),
        (
            lambda S: {"penalty": cp.quad_form(S[0], cp.psd_wrap(np.diag([1, 1, -1e-3])))},
            "clarabel",
            "not semidefinite",
        ),
        (
            lambda S: {"constraints": [S[0, 0] <= 0.3, 3 * S[0, 0] >= 0.9 + 1e-14]},
            "clarabel",
            "as equalities",
        ),
    ],
)
def test_where_there_is_no_bound_the_note_says_why(extension, solver, why):
    program = make("sc", X, y).primal()
    with pytest.warns(sx.ModelWarning, match=why):
        solution = program.extend(**extension(program.scores)).solve(solver)
    assert (solution.status, solution.lower_bound, solution.gap) == ("uncertified", -np.inf, np.inf)
    assert solution.estimated_gap < 1e-5 and "estimated gap" in repr(solution)


def test_an_uncertified_solve_that_is_cut_short_warns():
    program = make("sc", X, y).primal()
    extended = program.extend(constraints=[cp.ExpCone(program.scores[0, 0], 1, 2)])
    with pytest.warns(sx.ConvergenceWarning, match="estimated gap"):
        assert extended.solve(max_iter=2).estimated_gap > 1e-3


@pytest.mark.parametrize("factor", [1.01, 3, -1])
def test_wrong_multipliers_give_no_false_bound(factor, monkeypatch):
    best, read = exact("sc", X, y), ConicPoint.of
    monkeypatch.setattr(
        ConicPoint, "of", lambda *given: replace(point := read(*given), z=factor * point.z)
    )
    solution = quietly(make("sc", X, y).primal().extend().solve)
    assert solution.status != "optimal" and solution.lower_bound <= best.objective


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 6, 9, 14, 26, 53, 56])
def test_badly_scaled_losses_against_exact_arithmetic(seed):
    with warnings.catch_warnings():
        assert soundness.judged(seed, [soundness.CONIC])[2] <= 0


@pytest.mark.parametrize("seed", [1027, 1487])
def test_the_objective_allows_for_a_quad_form_that_cancels(seed):
    assert soundness.judged(seed, [soundness.CONIC])[2] <= 0


@pytest.mark.parametrize("shift", [1e9, 1e11, 1e13])
def test_the_objective_allows_for_constants_that_cancel(shift):
    program = sx.SCProblem(X, y).primal()

    def loss(S, own):
        return cp.square((1 + shift - S[own]) - shift)

    solution = quietly(program.extend(loss=loss).solve)
    attained = np.sum((1 - solution.scores[program.own]) ** 2) + solution.half_squared_norm
    assert attained <= solution.objective <= attained * (1 + 1e-12 * shift)


def own(*shape, **attributes):
    return cp.Variable(shape, **attributes)


@pytest.mark.parametrize(
    "extension",
    [
        lambda p: {"constraints": [cp.SOC(cp.Constant(0.3), p.coef[0])]},
        lambda p: {"constraints": [p.coef[0, 0] == 0]},
        lambda p: {"constraints": [p.coef[:, 1] == 0]},
        lambda p: {"constraints": [p.coef[:, 0] >= 0]},
        lambda p: {"constraints": [p.coef[0] == own(5, bounds=[0, 0.2])]},
        lambda p: {"penalty": cp.sum_squares(own(3, 3, PSD=True) - p.coef[:, :3])},
        lambda p: {"penalty": cp.sum_squares(p.slack - 2)},
    ],
)
def test_an_extension_is_certified_and_so_is_its_own_model(extension):
    program = make("sc", X, y, kernel="linear").primal()
    extended = program.extend(**extension(program))
    solution = extended.solve()
    assert solution.status == "optimal"
    assert extended.certify(solution.coef, tol=1e-5).status == "optimal"


@pytest.mark.parametrize(
    "extension",
    [
        lambda p: {"constraints": [cp.ExpCone(p.coef[0, 0], 1, 2)]},
        lambda p: {"penalty": cp.sum_squares(own(3, 3, diag=True) - p.coef[:, :3])},
    ],
)
def test_what_we_cannot_evaluate_is_still_solved(extension):
    program = make("sc", X, y, kernel="linear").primal()
    solution = program.extend(**extension(program)).solve()
    assert solution.status == "uncertified" and solution.estimated_gap < 1e-5


def test_a_point_next_to_a_training_row_is_outside_the_span():
    with pytest.raises(ValueError, match="outside the span"):
        make("sc", X, y, gamma=0.25).primal().scores_at(X[:1] + np.array([1e-4, 0, 0, 0, 0]))


def test_only_a_feasible_point_counts_as_repaired():
    def repair(rows, h, interior):
        equations = Equations(sparse.csr_array(rows), np.array(h), np.ones(2))
        return repaired(np.array([1.2, -0.1]), interior, equations, lambda v: (v >= 0).all())

    found = repair([[1.0, 1]], [1.0], np.array([0.5, 0.5]))
    assert found.min() >= 0 and found.sum() == pytest.approx(1, abs=1e-14)
    assert repair([[1.0, 1]], [1.0], None) is None  # no interior point to blend with
    assert repair([[1.0, 1], [1, 1]], [2.0, 3.0], np.ones(2)) is None  # no solution
