"""Smooth losses: against known optima, scikit-learn, Clarabel and exact arithmetic."""

import json
import warnings

import cvxpy as cp
import numpy as np
import pytest
import soundness
from exact import SMOOTH
from helpers import assert_same_optimum, blobs, quietly, real
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx
from simplexcvx import cli
from simplexcvx.solvers.reference import external

X, y = blobs(21, spread=1.5)
SOFT = np.random.default_rng(0).dirichlet(np.ones(3), 21)
OPTIMA = {  # linear and RBF, each without and with an intercept. Conic solvers agree to 12 digits
    ("iris", "logistic"): (52.3336130, 26.8618780, 41.8085863, 41.6498729),
    ("iris", "exp"): (208.073391, 185.021171, 136.426579, 134.988517),
    ("wine", "logistic"): (10.4673247, 9.72450207, 49.0831208, 47.1624470),
    ("wine", "exp"): (72.3440891, 69.2396532, 152.573608, 150.295875),
}


@pytest.mark.parametrize("solver", ["auto", "reference"])
@pytest.mark.parametrize("k", range(4))
@pytest.mark.parametrize(("name", "loss"), OPTIMA)
def test_known_optima(name, loss, k, solver):
    options = {"kernel": ("linear", "rbf")[k // 2], "fit_intercept": bool(k % 2)}
    function = soundness.exponential if loss == "exp" else loss
    solution = sx.MarginProblem(*real(name), loss=function, **options).solve(solver, tol=1e-7)
    assert solution.status == "optimal" and (solution.solver == "newton") == (solver == "auto")
    assert solution.objective == pytest.approx(OPTIMA[name, loss][k], 1.1e-7)


@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("T", "factor"), [(2, 4), (4, 4 / 3)])
def test_linear_logistic_is_logistic_regression(T, factor, rows):
    (features, labels), w = blobs(60, T=T, spread=2), np.arange(60) % 5
    ours = sx.SimplexSVC("logistic", kernel="linear", C=3, fit_intercept=True, tol=1e-10)
    theirs = LogisticRegression(C=3 * factor, solver="newton-cg", tol=1e-12)
    found, expected = (
        each.fit(rows(features), labels, w).predict_proba(features) for each in (ours, theirs)
    )
    assert_allclose(found, expected, atol=1e-5)
    assert not hasattr(sx.SimplexSVC("sc"), "predict_proba")


def random_loss(seed):
    """Nested smooth atoms, with arrays that differ from row to row."""

    def loss(S, own):
        rng = np.random.default_rng(seed)

        def affine():
            mixed = [
                S,
                S - cp.sum(cp.multiply(own, S), axis=1, keepdims=True),
                S @ rng.normal(size=(3, 3)),
            ]
            return (
                cp.multiply(rng.normal(size=own.shape), mixed[rng.integers(3)]) / 2 + rng.normal()
            )

        def convex(depth):
            x = convex(depth - 1) / 2 + affine() if depth else affine()
            return [
                lambda: cp.logistic(x),
                lambda: cp.multiply(~own, cp.exp(x / 3)),
                lambda: cp.square(cp.multiply(~own, cp.pos(x))),
                lambda: cp.huber(cp.maximum(0, x), 0.7),
                lambda: cp.pos(x) ** 3 / 9,
                lambda: cp.log_sum_exp(x, axis=1, keepdims=True) + np.zeros(own.shape),
                lambda: -cp.log(60 - x) + cp.inv_pos(70 - x) - cp.sqrt(50 - x) + 12,
                lambda: cp.abs(affine()) ** 2.5 + cp.square(cp.neg(affine())),
                lambda: cp.kl_div(20 + affine(), 19) + cp.huber(affine()),
            ][rng.integers(9)]()

        return 1 + cp.sum(convex(rng.integers(3)) + cp.logistic(affine()), axis=1)

    return loss


@pytest.mark.parametrize("seed", range(30))
def test_nested_losses_against_clarabel(seed):
    options = {"kernel": ("linear", "rbf")[seed % 2], "fit_intercept": seed % 4 < 2}
    problem = sx.MarginProblem(X, y, loss=random_loss(seed), C=10.0 ** (seed % 3 - 1), **options)
    ours, theirs = problem.solve("newton"), quietly(problem.solve, "clarabel")
    assert ours.status == "optimal" and ours.objective == pytest.approx(theirs.objective, 1e-4)
    for solution in (ours, *(quietly(problem.solve, max_iter=k) for k in (1, 2))):
        assert solution.lower_bound > -np.inf
        assert_same_optimum(solution, theirs)


@pytest.mark.parametrize(
    "loss",
    [
        lambda S, own: cp.log_sum_exp(S, axis=1) - cp.sum(cp.multiply(SOFT, S), axis=1),
        lambda S, own: cp.log_sum_exp(S.T - cp.vstack([S[own]] * 3), axis=0),
        lambda S, own: cp.hstack([cp.log_sum_exp(row) - row[c] for row, c in zip(S, y)]),
        lambda S, own: cp.logistic(cp.log_sum_exp(S - 1e3 * own, axis=1) - S[own]),
        lambda S, own: cp.logistic(cp.log_sum_exp(S - np.where(own, np.inf, 0), 1) - S[own]),
        lambda S, own: cp.log_sum_exp((S.T + np.where(own.T, -np.inf, 1)) / 2, axis=0),
        lambda S, own: cp.sum(cp.exp(S + np.where(own, -np.inf, 0)), axis=1),
        lambda S, own: cp.sum(cp.logistic(S + np.where(own, -np.inf, 0)), axis=1),
        lambda S, own: cp.log_sum_exp(
            S + cp.minimum(np.where(SOFT > 0.5, np.inf, 0), 3) + np.where(own, -np.inf, 0), axis=1
        ),
        lambda S, own: cp.norm(S - SOFT, 2, axis=1) ** 2,
        lambda S, own: cp.norm(cp.vstack([np.ones(len(own)), 1 - S[own]]), axis=0),
        lambda S, own: cp.sum(cp.rel_entr(SOFT, 1 + S) - cp.log1p(S / 2), axis=1),
    ],
)
def test_the_ways_to_write_a_loss(loss):
    problem = sx.MarginProblem(X, y, loss=loss, fit_intercept=True)
    assert sx.compare(problem.solve("reference"), problem.solve("newton")).agree


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "logistic", "constraint": "full"},
        {"loss": lambda S, own: cp.logistic(-S[own]) + cp.pos(1 - S[own])},
        {"loss": lambda S, own: cp.exp(cp.abs(1 - S[own]))},
        {"loss": lambda S, own: cp.logistic(-S[own] - S[0, 0])},
        {"loss": lambda S, own: cp.logistic(S[own]) + (0.1 + S[own]) ** 3},
        {"loss": lambda S, own: -cp.log(S[own])},
        {"loss": lambda S, own: cp.sum(cp.kl_div(1.0 * own, S + 1 / 3), axis=1)},
        {"loss": lambda S, own: cp.norm(S - SOFT, 2, axis=1)},
    ],
)
def test_a_kink_a_hull_or_a_domain_goes_to_the_general_certificate(options):
    with pytest.raises(
        ValueError, match=r"Newton's method cannot take it, since|mixes|may be negative|masks a log"
    ):
        sx.MarginProblem(X, y, **options).solve("newton")
    solution = sx.MarginProblem(X, y, **options).solve()
    assert (solution.status, solution.solver) == ("optimal", "clarabel")


def test_the_reference_says_that_a_masked_log_of_zero_has_no_value():
    def loss(S, own):
        return -cp.sum(cp.multiply(own, cp.log(cp.multiply(own, 1 + S))), axis=1)

    with pytest.warns(sx.ModelWarning, match=r"no finite value .* Select the entries"):
        assert sx.MarginProblem(X, y, loss=loss).solve("reference").status == "uncertified"


@pytest.mark.parametrize("protocol", [{}, {"test": (X, y)}])
def test_a_study_refuses_a_loss_with_an_entry_per_row(protocol):
    methods = {"soft": lambda S, own: cp.sum(cp.square(S - SOFT), axis=1)}
    with pytest.raises(ValueError, match="soft is tied to the number of rows"):
        sx.study(X, y, formulations=methods, **protocol)


def test_where_newton_stalls_a_conic_solver_goes_on(capsys):
    problem = sx.MarginProblem(
        *real("iris"),
        loss=lambda S, own: -cp.sum(cp.entr(1 + S), axis=1) - 3 * S[own],
        kernel="linear",
        C=100,
    )
    assert quietly(problem.solve, "newton").status == "inaccurate"
    assert problem.solve(verbose=True).status == "optimal"
    assert "so CVXPY takes over" in capsys.readouterr().err


def test_where_rounding_is_the_limit_no_conic_solver_goes_on(monkeypatch):
    monkeypatch.setattr(external, "call", lambda *_: pytest.fail("CVXPY ran"))
    rows, labels = (each[:300] for each in load_digits(return_X_y=True))
    options = {"kernel": "linear", "fit_intercept": True, "C": 1e4}
    solution = quietly(sx.MarginProblem(rows, labels, loss="logistic", **options).solve)
    assert solution.objective == pytest.approx(10.67835, abs=1e-5) and solution.gap < 1e-4


@pytest.mark.parametrize("seed", range(24))
def test_bounds_hold_in_exact_arithmetic(seed):
    with warnings.catch_warnings():
        assert soundness.judged(seed, SMOOTH)[2] <= 0


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_path_certify_and_kkt(fit_intercept):
    problem = sx.MarginProblem(
        rbf_kernel(X), y, loss="logistic", kernel="precomputed", fit_intercept=fit_intercept
    )
    best, other = problem.path([1, 1.1], tol=1e-9)
    assert other.history[0].stage == "start" and other.status == "optimal"
    assert problem.certify(best.coef, best.intercept).status == "optimal"
    assert problem.certify(alpha=best.alpha).status == "optimal"
    assert quietly(problem.certify, other.coef, other.intercept).gap > 1e-4
    assert quietly(problem.certify, alpha=-best.alpha).status == "infeasible"
    assert max(problem.kkt(best).values()) < 1e-4
    assert quietly(problem.solve, time_limit=1e-6).notes[0].endswith("Raise time_limit.")


def test_probabilities_in_a_study_a_file_and_the_command(tmp_path, capsys):
    study = sx.study(
        X,
        y,
        formulations=["logistic", "ls"],
        Cs=[1],
        gamma="scale",
        folds=2,
        repeats=1,
        scoring="neg_log_loss",
    )
    assert all(-2 < row["neg_log_loss"] < 0 for row in study.to_records("tuned"))
    data, model = str(tmp_path / "d.csv"), str(tmp_path / "m")
    np.savetxt(data, np.c_[X, y], "%.17g", delimiter=",")
    assert cli.main(["fit", data, "-o", model, "--formulation", "logistic"]) == 0
    capsys.readouterr()
    assert cli.main(["predict", model, data, "--scores", "--json"]) == 0
    shown = [row["probability_2"] for row in json.loads(capsys.readouterr().out)]
    assert_allclose(shown, sx.load(model).predict_proba(X)[:, 2])
    assert sx.load(model).is_certain(X).all()
