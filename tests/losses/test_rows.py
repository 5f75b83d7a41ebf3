"""A loss with a margin, a cost or a linear term for each row is read like any other."""

import cvxpy as cp
import numpy as np
import pytest
from helpers import assert_same_optimum, blobs, quietly

import simplexcvx as sx
from simplexcvx.duals import balance_proof
from simplexcvx.losses.pieces import reader
from simplexcvx.solvers.registry import FAST

X, y = blobs(40, T=4, spread=2)
OWN, rng = np.eye(4, dtype=bool)[y], np.random.default_rng(0)
R, M, ALLOWED = rng.uniform(0.5, 2, 40), rng.uniform(0.2, 2, (40, 4)), rng.random((40, 4)) < 0.7


def hinges(S, own, margin=1 / 3):
    return cp.multiply(~own, cp.pos(S + margin))


LOSSES = {
    "margin": lambda S, own: cp.sum(hinges(S, own, R[:, None]), axis=1),
    "margins in a maximum": lambda S, own: cp.max(S + M * ~own, axis=1) - S[own],
    "costs": lambda S, own: cp.sum(cp.multiply(M, hinges(S, own)), axis=1),
    "costs in a maximum": lambda S, own: cp.max(cp.multiply(M, hinges(S, own)), axis=1),
    "costs of 0": lambda S, own: cp.sum(cp.multiply(M * ALLOWED, hinges(S, own)), axis=1),
    "linear term": lambda S, own: cp.sum(hinges(S, own) + cp.multiply(M / 20, S), axis=1),
    "slopes": lambda S, own: cp.pos(1 - cp.multiply(R, S[own])) + cp.abs(S @ np.arange(4) - R) / 9,
    "masks": lambda S, own: cp.max(S + np.where(own | ALLOWED, 1 - own, -np.inf), 1) - S[own],
    "squares": lambda S, own: cp.sum(cp.multiply(M, cp.square(hinges(S, own, M))), axis=1),
    "huber": lambda S, own: cp.multiply(R, cp.huber(cp.pos(R - S[own]), 0.3)),
}


def by_clarabel(loss, intercept, C):
    """The linear primal, with nothing of the library's."""
    V, b = cp.Variable((3, 4)), cp.Variable((1, 4))
    constraints = [cp.sum(V, axis=1) == 0, cp.sum(b) == 0 if intercept else b == 0]
    total = 3 / 8 * cp.sum_squares(V) + C * cp.sum(loss(X @ V + np.ones((40, 1)) @ b, OWN))
    return cp.Problem(cp.Minimize(total), constraints).solve("CLARABEL")


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("name", LOSSES)
def test_every_fast_method_agrees_with_clarabel_on_the_plain_expression(name, intercept):
    options = {"kernel": "linear", "fit_intercept": intercept, "C": 0.3}
    problem, optimum = (
        sx.MarginProblem(X, y, loss=LOSSES[name], **options),
        by_clarabel(LOSSES[name], intercept, 0.3),
    )
    for solver in ("auto", "admm", "active", "interior"):
        solution = problem.solve(solver)
        assert solution.solver in FAST and solution.objective == pytest.approx(optimum, 2e-6)
        assert quietly(problem.solve, solver, max_iter=2).lower_bound <= optimum * (1 + 1e-8)


@pytest.mark.parametrize("name", ["margins in a maximum", "costs", "linear term", "squares"])
def test_it_has_a_dual_program_a_dual_certificate_and_an_export(name, tmp_path):
    problem = sx.MarginProblem(X, y, loss=LOSSES[name], fit_intercept=True)
    best = problem.solve(tol=1e-9)
    assert_same_optimum(best, problem.dual().solve("clarabel", polish=False))
    assert problem.certify(alpha=best.alpha).status == "optimal"
    problem.export(tmp_path / "qp.npz")
    qp = np.load(tmp_path / "qp.npz")
    value = qp["x"] @ qp["P"] @ qp["x"] / 2 + qp["q"] @ qp["x"] + qp["r"]
    assert -value == pytest.approx(best.objective, 1e-7)


@pytest.mark.parametrize("C", [1e-3, 1])
@pytest.mark.parametrize("name", ["margin", "margins in a maximum", "costs", "linear term"])
def test_the_rational_proof_of_balance_holds_with_most_rows_fixed(name, C, monkeypatch):
    problem = sx.MarginProblem(X, y, loss=LOSSES[name], C=C, fit_intercept=True)
    usual = problem.solve()
    monkeypatch.setattr(balance_proof._Totals, "by_interior_variables", lambda _: None)
    assert problem.solve().lower_bound == pytest.approx(usual.lower_bound, 1e-10)


def test_an_imbalance_in_any_row_is_charged_for():
    problem = sx.MarginProblem(X, y, loss=LOSSES["margin"], fit_intercept=True)
    dual = problem._statement.structure().pieces
    for row in range(0, 40, 3):
        variables = dual.upper / 2
        variables[row, 0] += 0.01
        totals = balance_proof._Totals(dual, variables)
        assert len(totals.moving) <= 12
        assert (
            min(x[:-1].sum() for x in (totals.exactly(), totals.by_interior_variables())) > 0.0099
        )


def test_the_function_is_called_once_on_the_rows():
    shapes = []

    def loss(S, own, classes):
        shapes.append(S.shape)
        return LOSSES["margin"](S, own)

    problem = sx.MarginProblem(X, y, loss=loss)
    problem.path([1, 2]), problem.solve("reference"), problem.dual().solve()
    assert shapes == [(40, 4)]


def test_newton_takes_pieces_that_meet_without_a_kink():
    problem = sx.MarginProblem(X, y, loss=LOSSES["squares"], fit_intercept=True)
    assert sx.compare(problem.solve("newton"), problem.solve("admm")).agree


def test_row_data_with_too_many_pieces_takes_the_route_that_needs_no_table(monkeypatch):
    rows, labels = blobs(40, T=8)

    def nested(S, own):
        return cp.pos(cp.sum(hinges(S, own), axis=1) - R)

    assert sx.MarginProblem(rows, labels, loss=nested, kernel="linear").solve().solver == "clarabel"
    monkeypatch.setattr(reader, "LARGE_TABLE", 100)
    with pytest.raises(ValueError, match="too many pieces that differ"):
        sx.MarginProblem(X, y, loss=LOSSES["squares"]).dual()
    assert sx.MarginProblem(X, y, loss=LOSSES["squares"]).solve().status == "optimal"


def test_a_mean_of_the_scores_is_not_repeated_for_each_class():
    def loss(S, own):
        return cp.sum(hinges(S - cp.mean(S, axis=1, keepdims=True), own), axis=1)

    problem = sx.MarginProblem(*blobs(40, T=20), loss=loss, kernel="linear")
    assert sum(x.argument.A.nnz for x in problem._statement.loss.tape.operations) < 4 * 40 * 20
    assert_same_optimum(problem.solve(), problem.solve("clarabel", form="primal"))
