"""A loss written in CVXPY gets all that the built-in ones have."""

import pickle
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from helpers import REFERENCE, SVMS, assert_same_optimum, blobs, exact, quietly, real
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

import simplexcvx as sx
from simplexcvx import formulations
from simplexcvx.certificate import Candidate
from simplexcvx.losses import named

X, y = blobs(30, T=4)
IRIS = {  # from Shark 4.0.1: linear and RBF
    "ww": (55.0304684, 17.9501244),
    "cs": (52.4543152, 17.7766093),
    "amo": (64.4003597, 21.6260218),
    "ats": (167.2651445, 66.0608624),
    "atm": (130.6556254, 57.8061112),
    "reinforced": (52.4919444, 21.7324420),
}


def squared_ww(S, own):
    return cp.sum(cp.multiply(~own, cp.square(cp.pos(1 - S[own][:, None] + S))), axis=1)


def huber_cs(S, own):
    return cp.huber(cp.pos(cp.max(S + ~own, axis=1) - S[own]), 0.3)


def logistic(S, own):
    return cp.log_sum_exp(S, axis=1) - S[own]


SHAPES = ["ww", "cs", "amo", "ats", squared_ww, huber_cs]


def test_each_named_loss_is_a_formulation():
    assert set(IRIS) == set(named.HINGES) < set(named.MARGIN) <= set(formulations.SVMS)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("loss", IRIS)
def test_the_known_optima(loss, kernel, solver):
    problem = sx.MarginProblem(*real("iris"), loss=loss, kernel=kernel)
    solution = problem.solve(solver, tol=1e-8, polish=False)
    assert solution.formulation == loss
    assert solution.objective == pytest.approx(IRIS[loss][kernel == "rbf"], 3e-8)


def test_cs_is_liblinears():
    rows, labels = real("wine")
    peer = LinearSVC(C=0.15, multi_class="crammer_singer", fit_intercept=False, tol=1e-10)
    peer.set_params(max_iter=10**6)
    ours = sx.MarginProblem(rows, labels, loss="cs", C=0.1, kernel="linear").solve(tol=1e-10)
    assert_allclose(ours.coef, peer.fit(rows, labels).coef_, atol=1e-5)


@pytest.mark.parametrize("loss", ["ww", "cs"])
def test_two_classes_give_the_binary_svm(loss):
    rows, labels = blobs(40, T=2, spread=2)
    ours = sx.MarginProblem(rows, labels, loss=loss, fit_intercept=True).solve(tol=1e-10)
    theirs = SVC(C=4, tol=1e-9).fit(rows, labels).decision_function(rows)
    assert_allclose(2 * ours.scores[:, 1], theirs, atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("kind", [*SVMS, "ls"])
def test_a_built_in_loss_written_by_a_user(kind, fit_intercept, kernel):
    loss = {"sc": named.sc, "ls": named.ls, "sh-soft": partial(named.sh_soft, hull_cost=0.3)}
    constraint = {"sh-full": "full", "sh-reduced": "reduced"}.get(kind)
    options = {"kernel": kernel, "fit_intercept": fit_intercept, "sample_weight": np.arange(30) % 5}
    loss = loss.get(kind, named.sh_relaxed)
    ours = sx.MarginProblem(X, y, loss=loss, constraint=constraint, C=3, **options).solve(tol=1e-9)
    built_in = exact(kind, X, y, 3, **options)
    assert ours.formulation == "margin" + f"-{constraint}" * bool(constraint)
    assert_same_optimum(ours, built_in)
    assert_allclose(ours.scores - ours.intercept, built_in.scores - built_in.intercept, atol=1e-3)


@pytest.mark.parametrize("solver", REFERENCE)
@pytest.mark.parametrize("constraint", [None, "full"])
@pytest.mark.parametrize("loss", SHAPES)
def test_primal_dual_and_the_fast_methods_agree(loss, constraint, solver):
    options = {"fit_intercept": True, "sample_weight": np.linspace(0.5, 2, 30), "C": 2}
    problem = sx.MarginProblem(X, y, loss=loss, constraint=constraint, **options)
    forms = [None] if (solver, loss) == ("osqp", huber_cs) else ["primal", "dual"]  # no QP
    slow = [problem.solve(solver, form, tol=1e-5, polish=False) for form in forms]
    fast = [
        problem.solve(method) for method in ("active", "admm", "interior") if solver == "clarabel"
    ]
    for solution in slow + fast:
        assert_same_optimum(solution, slow[0])
    assert problem.dual().problem.solve("CLARABEL") == pytest.approx(slow[0].objective, 2e-5)


@pytest.mark.parametrize("loss", SHAPES)
def test_a_solution_holds_what_it_says(loss, tmp_path):
    problem = sx.MarginProblem(X, y, loss=loss, gamma=0.5, C=2)
    s, K = pickle.loads(pickle.dumps(problem)).solve(tol=1e-10), rbf_kernel(X, gamma=0.5)
    each = named.MARGIN.get(loss, loss)(cp.Constant(s.scores), np.eye(4, dtype=bool)[y]).value
    assert_allclose(s.slack, each, atol=1e-12)
    assert s.objective == pytest.approx(np.trace(s.coef @ K @ s.coef.T) * 3 / 8 + 2 * each.sum())
    assert_allclose(s.alpha.sum(axis=1), 0, atol=1e-12)
    assert_allclose(K @ s.alpha @ sx.simplex_code(4), s.embed(X), atol=1e-3)
    assert s.is_certain(X).mean() > 0.9
    sx.save(s, tmp_path / "m")
    loaded = sx.load(tmp_path / "m")
    assert loaded.parameters["loss"] == getattr(loss, "__name__", loss)
    assert (loaded.predict(X) == s.predict(X)).all() and loaded.estimated_gap == s.gap


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("constraint", [None, "reduced"])
@pytest.mark.parametrize("loss", SHAPES)
def test_certify(loss, constraint, fit_intercept):
    problem = sx.MarginProblem(X, y, loss=loss, constraint=constraint, fit_intercept=fit_intercept)
    best = problem.solve(tol=1e-9)
    assert problem.certify(best.coef, best.intercept, alpha=best.alpha).status == "optimal"
    assert problem.certify(best.coef, best.intercept).status == "optimal"
    assert problem.certify(alpha=best.alpha + 3).status == "optimal"  # centring is no violation
    for alpha in (0.5 * best.alpha, 50 * best.alpha, -best.alpha):
        verdict = quietly(problem.certify, alpha=alpha)
        assert verdict.status != "optimal" and verdict.lower_bound <= best.objective
    assert constraint or verdict.status == "infeasible"


@pytest.mark.parametrize("loss", ["ww", "cs", "atm", huber_cs])
def test_the_weights_of_a_larger_C_are_brought_back(loss):
    small, large = (sx.MarginProblem(X, y, loss=loss, C=C) for C in (0.1, 0.15))
    theirs = large._statement.objectives.bounds(Candidate(large.solve().alpha)).dual_bound
    bounds = small._statement.objectives.bounds(Candidate(theirs.B, variables=theirs.variables))
    assert bounds.lower_bound <= small.solve().objective < theirs.value


@pytest.mark.parametrize("loss", SHAPES)
def test_a_path_equals_cold_solves(loss):
    rows, labels = blobs(90)
    for solution in sx.MarginProblem(rows, labels, loss=loss).path([10, 0.1, 1]):
        cold = sx.MarginProblem(rows, labels, loss=loss, C=solution.C).solve()
        assert_same_optimum(solution, cold)


@pytest.mark.parametrize("C", [1e-4, 1e-2, 1e3])
@pytest.mark.parametrize("loss", ["ww", "cs", "atm"])
def test_an_intercept_when_hardly_any_weight_is_free(loss, C):
    rows, labels = blobs(100, T=4, spread=2)
    options = {"loss": loss, "C": C, "sample_weight": 1 + labels}
    problem = sx.MarginProblem(rows, labels, fit_intercept=True, **options)
    best = problem.solve()
    without = sx.MarginProblem(rows, labels, **options).solve()
    repaired = quietly(problem.certify, alpha=without.alpha)
    assert -np.inf < repaired.lower_bound <= best.objective
    assert np.abs(repaired.alpha.sum(axis=0)).max() < 1e-10 * np.abs(repaired.alpha).sum()


@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", ["amo", "atm", squared_ww])
def test_a_dense_dual_on_few_features_goes_to_the_interior_method(loss, rows):
    features, labels = blobs(900, T=5, spread=2)
    solution = sx.MarginProblem(rows(features), labels, loss=loss, kernel="linear").solve()
    assert (solution.solver, solution.status) == ("interior", "optimal")


def test_an_unbounded_problem_gets_no_lower_bound():
    problem = sx.MarginProblem(X, y, loss=lambda S, own: -S[own], fit_intercept=True)
    with pytest.warns(sx.ConvergenceWarning, match="without end"):
        assert problem.solve().lower_bound == -np.inf


def test_every_kernel():
    named = sx.MarginProblem(sparse.csr_array(X), y, loss="cs", gamma=0.5).solve()
    given = sx.MarginProblem(rbf_kernel(X, gamma=0.5), y, loss="cs", kernel="precomputed").solve()
    called = sx.MarginProblem(X, y, loss="cs", kernel=partial(rbf_kernel, gamma=0.5)).solve()
    assert_same_optimum(named, given)
    assert_same_optimum(named, called)


def test_a_loss_that_cannot_be_read_goes_to_cvxpy():
    problem = sx.MarginProblem(X, y, loss=lambda S, own: logistic(S, own) + cp.pos(-S[own]))
    solution = problem.solve()
    assert (solution.status, solution.solver) == ("optimal", "clarabel")
    assert problem.certify(solution.coef).status == "optimal"
    for call in (
        problem.dual,
        lambda: problem.solve("active"),
        lambda: problem.certify(alpha=solution.alpha),
    ):
        with pytest.raises(ValueError, match="log_sum_exp"):
            call()


def test_the_named_losses_work_wherever_a_formulation_is_named():
    assert sx.SimplexSVC("ww").fit(X, y).solution_.formulation == "ww"
    mine = partial(sx.MarginProblem, loss=squared_ww, constraint="full")
    assert sx.SimplexSVC(mine, C=3).fit(X, y).solution_.parameters["C"] == 3
    study = sx.study(
        X, y, formulations={"cs": "cs", "mine": mine}, Cs=[1, 3], gamma="scale", folds=2, repeats=1
    )
    assert [row["status"] for row in study.to_records()] == ["optimal"] * 4
    assert [row["active"] is None for row in study.to_records()] == [True, True, False, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hinge"}, "choose from 'ww'"),
        ({"loss": "ww", "constraint": "soft"}, "choose from None, 'full'"),
        ({"loss": lambda S, own: -cp.pos(S[own])}, "not convex"),
        ({"loss": lambda S, own: cp.pos(S)}, "one entry per row"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        sx.MarginProblem(X, y, **options)
