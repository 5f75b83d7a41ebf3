"""A user's loss gets no false bound, and no other problem's answer."""

import cvxpy as cp
import numpy as np
import own_losses
import pytest
from helpers import assert_same_optimum, blobs, quietly, real

import simplexcvx as sx
from simplexcvx.duals import balance_proof
from simplexcvx.losses import named

X, y = real("iris")


@pytest.mark.parametrize("seed", [1, 2, 3, 5, 6, 7, 9, 10, 26, 53, 56, 1938])
def test_no_model_attains_less_than_the_lower_bound(seed):
    case, options = own_losses.draw(seed)
    assert quietly(lambda: own_losses.overreach(case, case.problem().solve(**options))) <= 0


@pytest.mark.parametrize("e", [1e-12, 1e-7, 1e-6])
def test_a_loss_whose_best_intercept_is_huge(e):
    """It is at least 1, and is 1 in every row at an intercept of size 1/e."""

    def loss(S, own):
        d, tiny = S[:, 0] - S[:, 1], e * cp.multiply(~own[:, 0], S[:, 2])
        return 1 + cp.pos(1 + cp.multiply(1 - 2 * own[:, 0], d) - tiny)

    solution = quietly(sx.MarginProblem(X, y, loss=loss, fit_intercept=True).solve)
    assert solution.lower_bound <= 150 <= solution.objective
    assert solution.status == "optimal" or e == 1e-12


@pytest.mark.parametrize(
    "shape",
    [
        lambda r, own: cp.abs(r),
        lambda r, own: cp.maximum(0.7 * r, -0.3 * r),
        lambda r, own: cp.multiply(own @ [1, 0.7, 1.3, 0.1], cp.abs(r)),
        lambda r, own: 0.3 * cp.pos(r) + 0.1 * cp.square(r + 0.5),
    ],
)
def test_a_loss_that_is_blind_to_some_intercepts_is_certified(shape):
    def of_the_mean_rank(S, own):
        return shape(S @ [1, 2, 3, 4.1] - own @ np.arange(4), own)

    problem = sx.MarginProblem(*blobs(T=4), loss=of_the_mean_rank, fit_intercept=True)
    assert_same_optimum(problem.solve(), problem.solve("clarabel", polish=False))


@pytest.mark.parametrize("loss", named.HINGES)
def test_both_proofs_of_balance_agree(loss, monkeypatch):
    problem = sx.MarginProblem(*blobs(31, T=4), loss=loss, fit_intercept=True)
    usual = problem.solve()
    monkeypatch.setattr(balance_proof._Totals, "by_interior_variables", lambda _: None)
    assert problem.solve().lower_bound == pytest.approx(usual.lower_bound, 1e-10)


def test_weights_that_are_off_balance_are_charged_for_it():
    dual = sx.MarginProblem(*blobs(), loss="ww", fit_intercept=True)._statement.structure().pieces
    variables = dual.upper / 2
    assert balance_proof.repair(dual, variables).moved < 1e-10
    variables[0, 0] += 0.25  # its slopes are 1 and −1
    assert balance_proof.repair(dual, variables).moved >= 0.5
    assert balance_proof._Totals(dual, variables).exactly()[:-1].sum() >= 0.25


@pytest.mark.parametrize("k", [1e9, 7e12])
def test_an_ill_conditioned_quad_form(k):
    """The optimum rises with k, to that under the constraint S_0 = S_1."""
    Q, target = np.eye(3) + k * np.outer([1, -1, 0], [1, -1, 0]), np.array([-1, -1, 2])

    def loss(S, own):
        return cp.hstack([cp.quad_form(r, Q) for r in S - np.outer(own[:, 2], target)])

    rows, z = X[::5], y[::5] == 2
    w = np.linalg.solve(6 * rows.T @ rows + 2 * np.eye(4), 6 * rows.T @ z)
    limit = 2 * w @ w + 6 * ((rows @ w - z) ** 2).sum()
    solution = quietly(sx.MarginProblem(rows, y[::5], loss=loss, kernel="linear").solve)
    assert solution.lower_bound <= limit <= solution.objective * (1 + 1e-8) and solution.gap < 1e-3


@pytest.mark.parametrize("seed", range(6))
def test_a_singular_quad_form_is_certified(seed):
    P = np.eye(4) - 1 / 4
    Q = P @ np.diag(10 ** np.random.default_rng(seed).uniform(-1, 1, 4)) @ P

    def loss(S, own):
        return cp.hstack([cp.quad_form(r, Q) for r in S - own])

    assert sx.MarginProblem(*blobs(8, T=4), loss=loss).solve().status == "optimal"


def test_a_steep_kink_that_no_score_reaches():
    def loss(S, own):
        return cp.pos(1 - S[own]) + 1e9 * cp.pos(S[own] - 1e3)

    assert sx.MarginProblem(X, y, loss=loss).solve().objective == pytest.approx(6.468560, 2e-6)


@pytest.mark.parametrize("solver", ["auto", "clarabel", "osqp"])
@pytest.mark.parametrize("P", [np.diag([1.0, 2, 3]), np.array([[2, 1, 1], [1, 2, 0], [1, 0, 2.0]])])
def test_a_quad_form_of_hinges(P, solver):
    def loss(S, own):
        return cp.hstack([cp.quad_form(cp.pos(r), P) for r in cp.multiply(~own, S + 0.5)])

    rows, labels = blobs(12)
    W, xi = cp.Variable((3, 3)), cp.Variable((12, 3), nonneg=True)
    objective = cp.sum_squares(W) / 3 + cp.sum_squares(xi @ np.linalg.cholesky(P))
    constraints = [cp.sum(W, axis=1) == 0, xi >= cp.multiply(1 - np.eye(3)[labels], rows @ W + 0.5)]
    solution = sx.MarginProblem(rows, labels, loss=loss, kernel="linear").solve(solver)
    optimum = cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL")
    assert solution.objective == pytest.approx(optimum, 1e-5)


def test_an_atom_that_cvxpy_has_renamed_is_still_read():
    atom = type(cp.pos(cp.Variable()))
    name, atom.__name__ = atom.__name__, "LargerOf"
    try:
        assert sx.MarginProblem(*blobs(), loss="ww").solve().status == "optimal"
    finally:
        atom.__name__ = name
