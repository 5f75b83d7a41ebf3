"""An ordinary variant gets a certificate, or else advice that can help."""

import cvxpy as cp
import numpy as np
import pytest
from helpers import assert_same_optimum, blobs, needs_ecos, real
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import cross_val_score

import simplexcvx as sx
from simplexcvx.basics import memory
from simplexcvx.solvers.reference import external

X, y = real("iris")


@pytest.fixture
def p():
    return sx.SCProblem(X, y, kernel="linear").primal()


@pytest.mark.parametrize("solver", ["reference", "scs", pytest.param("ecos", marks=needs_ecos)])
@pytest.mark.parametrize("rows", [150, 3])  # three rows have a singular covariance
def test_a_quadratic_form_in_a_constraint(p, rows, solver):
    limit = cp.quad_form(p.coef[0], cp.psd_wrap(np.cov(X[:: 150 // rows].T))) <= 0.1
    R = (X[:: 150 // rows] - X[:: 150 // rows].mean(axis=0)) / np.sqrt(rows - 1)
    same = cp.sum_squares(R @ p.coef[0]) <= 0.1
    solution = p.extend(constraints=[limit]).solve(solver)
    assert solution.status == "optimal"
    assert_same_optimum(solution, p.extend(constraints=[same]).solve())
    assert limit.dual_value == pytest.approx(same.dual_value, 1e-2)


def test_a_nuclear_norm_that_is_written_with_a_semidefinite_variable(p):
    M = cp.Variable((7, 7), PSD=True)
    solution = p.extend(constraints=[M[:3, 3:] == p.coef], penalty=cp.trace(M)).solve()
    assert solution.status == "optimal"
    assert_allclose(M.value[3:, :3], solution.coef.T, atol=1e-12)
    assert_same_optimum(solution, p.extend(penalty=2 * cp.normNuc(p.coef)).solve())


@pytest.mark.parametrize("through", ["scores", "coef"])
def test_an_equality_that_holds_already_to_rounding(p, through):
    scores = p.scores if through == "scores" else X @ p.coef.T
    solution = p.extend(constraints=[cp.sum(scores, axis=0) == 0]).solve()
    assert solution.status == "optimal" and solution.objective == pytest.approx(70.6623311)


@pytest.mark.parametrize("solver", ["clarabel", "osqp"])
def test_a_variable_that_an_equation_holds_at_zero(solver):
    p, w = sx.SCProblem(X[::3], y[::3], fit_intercept=True).primal(), cp.Variable(3)
    solution = p.extend(constraints=[w == 0, p.scores[0] == w]).solve(solver)
    assert solution.status == "optimal" and not w.value.any()
    assert_same_optimum(solution, p.extend(constraints=[p.scores[0] == 0]).solve())


def test_a_variable_with_two_attributes(p):
    V = cp.Variable((3, 3), symmetric=True, nonneg=True)
    extended = p.extend(penalty=cp.sum_squares(V - p.coef[:, :3]))
    solution = extended.solve()
    assert solution.status == "optimal" and (V.value == V.value.T).all() and V.value.min() >= 0
    assert solution.objective == pytest.approx(extended.problem.solve("CLARABEL"))


def test_a_program_is_refused_before_it_would_run_out_of_memory(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 2e8)
    p = sx.SCProblem(X, y).primal()
    # Clarabel splits the matrix of the largest singular value, which is sparse.
    sparse = p.extend(penalty=cp.sigma_max(p.scores)).solve("clarabel", tol=1e-2)
    assert sparse.estimated_gap < 1e-2

    monkeypatch.setattr(external.Interruptible, "unpack_results", lambda *_: pytest.fail("it ran"))
    with pytest.raises(ValueError, match=r"Too large.*smaller matrix into the semidefinite cone"):
        p.extend(penalty=cp.normNuc(p.scores)).solve()
    for rows in (20_000, 200_000):  # once it is compiled, and before that
        with pytest.raises(ValueError, match="Too large"):
            p = sx.SCProblem(*blobs(rows, p=4), kernel="linear").primal()
            p.extend(penalty=cp.norm1(p.coef)).solve()


def test_a_constraint_on_a_large_pool_of_points(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 2e8)
    p, pool = sx.SCProblem(X[::3], y[::3], kernel="linear").primal(), blobs(200_000, p=4)[0]
    solution = p.extend(constraints=[cp.mean(p.scores_at(pool)[:, 1]) >= 0.1]).solve()
    assert solution.status == "optimal" and solution.decision_function(pool)[:, 1].mean() >= 0.1


@pytest.mark.parametrize("seed", range(4))
def test_new_points_under_a_kernel_in_single_precision(seed):
    Z = np.random.default_rng(seed).normal(size=(3, 4))
    solutions = []
    for kernel in (lambda A, B: (A @ B.T).astype(np.float32), "linear"):
        p = sx.SCProblem(X[::2], y[::2], kernel=kernel).primal(extra=Z)
        solutions.append(p.extend(constraints=[p.scores_at(Z)[:, 1] >= 0.5]).solve())
    assert solutions[0].status == "optimal"
    assert solutions[0].objective == pytest.approx(solutions[1].objective, 1e-4)


def test_a_constraint_without_a_variable():
    p = sx.SCProblem(*blobs()).primal()
    assert p.extend(constraints=[p.intercept[0] >= 0]).solve().status == "optimal"


def test_a_program_goes_on_to_the_next_solver():
    p = sx.SCProblem(X[::3], y[::3], gamma=1e-3, C=1000).primal()
    solution = p.extend(constraints=[p.coef[:, 1::2] == 0]).solve()
    assert solution.status == "optimal" and solution.objective == pytest.approx(16069.33, abs=0.02)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_sign_for_every_class_is_explained(kernel):
    p = sx.SCProblem(X[::3], y[::3], kernel=kernel).primal()
    (note,) = p.extend(constraints=[p.coef >= 0]).solve().notes
    assert "Each column of coef sums to 0" in note
    with pytest.raises(ValueError, match=r"infeasible.*Each column of coef sums to 0"):
        p.extend(constraints=[p.coef >= 0.1]).solve()
    heavy = p.extend(constraints=[p.coef[0] >= 0], penalty=1e3 * cp.norm1(p.coef)).solve()
    assert not heavy.coef.any() and "Raise C" in " ".join(heavy.notes)


@pytest.mark.parametrize(
    ("penalty", "solver", "cone"),
    [
        (cp.normNuc, "osqp", "semidefinite"),
        (cp.log_sum_exp, "osqp", "exponential"),
        pytest.param(cp.normNuc, "ecos", "semidefinite", marks=needs_ecos),
        pytest.param(lambda W: cp.pnorm(W, 2.7, approx=False), "ecos", "power", marks=needs_ecos),
    ],
)
def test_a_missing_cone_is_named(p, penalty, solver, cone):
    with pytest.raises(ValueError, match=rf"the {cone} cone.*Use 'clarabel'\.$"):
        p.extend(penalty=penalty(p.coef)).solve(solver)


def test_what_cvxpy_cannot_compile_has_its_own_error(p, monkeypatch):
    def broken(*_, **__):
        raise IndexError("its own words")

    monkeypatch.setattr(cp.Problem, "get_problem_data", broken)
    for program in (p, p.extend(penalty=cp.sum(cp.kl_div(1 + p.scores, np.ones(3))))):
        with pytest.raises(ValueError, match=r"CVXPY cannot compile.*its own words") as caught:
            program.solve()
        assert "ower C" not in str(caught.value)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_parameter_in_a_loss_is_live_and_gives_no_warning():
    margin = cp.Parameter(value=0.5)
    problem = sx.MarginProblem(X[::3], y[::3], loss=lambda S, own: cp.pos(margin - S[own]))
    assert problem.solve().status == "optimal"
    margin.value = 1
    assert_same_optimum(problem.solve(), sx.SHProblem(X[::3], y[::3], constraint="relaxed").solve())
    p, target = sx.SCProblem(X, y, kernel="linear").primal(), cp.Parameter(4, value=np.ones(4))
    assert p.extend(penalty=cp.quad_form(p.coef[0] - target, np.eye(4))).solve().status == "optimal"
    least = sx.theory.minimize_inner_risk(lambda S, own: cp.pos(margin - S[own]), [0.7, 0.3])
    assert least.risk == pytest.approx(0.6)


def test_an_estimator_has_the_probabilities_of_its_solution():
    def lasso(X, y, loss="logistic", **options):
        program = sx.MarginProblem(X, y, loss=loss, **options).primal()
        return program.extend(penalty=cp.norm1(program.coef))

    rows, labels, model = X[::3], y[::3], sx.SimplexSVC(lasso, kernel="linear")
    assert (cross_val_score(model, rows, labels, cv=2, scoring="neg_log_loss") > -1).all()
    model.fit(rows, labels)
    assert_allclose(model.predict_proba(X), softmax(model.decision_function(X), axis=1))
    hinge = sx.SimplexSVC(lambda X, y, **options: lasso(X, y, "ww", **options), kernel="linear")
    assert not hasattr(hinge.fit(rows, labels), "predict_proba")
    assert StackingClassifier([("a", clone(hinge))], cv=2).fit(rows, labels).score(X, y) > 0.8


def test_a_side_constraint_at_a_new_point_of_raw_iris():
    point = [[6.0, 2.8, 4.6, 1.5]]
    program = sx.SHProblem(*real("iris", standardize=False), constraint="reduced").primal(
        extra=point
    )
    scores = program.scores_at(point)[0]
    solution = program.extend(constraints=[scores[2] >= scores[:2] + 0.1]).solve()
    assert solution.status == "optimal" and solution.predict(point) == 2
