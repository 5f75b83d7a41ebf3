"""`certify` judges other people's points."""

import pickle

import numpy as np
import pytest
from helpers import KINDS, LOSSES, assert_same_optimum, blobs, make, quietly

import simplexcvx as sx
from simplexcvx.data.gram import KernelGram
from simplexcvx.problems.base import Problem

X, y = blobs(30, T=4)


def forbid_solving(monkeypatch):
    monkeypatch.setattr("simplexcvx.driver.driver._try", lambda *_: pytest.fail("it solved"))


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", KINDS)
def test_an_optimum_from_elsewhere_is_optimal(kind, kernel, fit_intercept, monkeypatch):
    weights = np.arange(30) % 5
    problem = make(kind, X, y, kernel=kernel, fit_intercept=fit_intercept, sample_weight=weights)
    theirs = problem.solve("clarabel", tol=1e-8)
    verdicts = [problem.certify(alpha=theirs.alpha), problem.certify(theirs.coef, theirs.intercept)]
    forbid_solving(monkeypatch)
    fresh = make(kind, X, y, kernel=kernel, fit_intercept=fit_intercept, sample_weight=weights)
    both = fresh.certify(theirs.coef, theirs.intercept, alpha=theirs.alpha)
    for verdict in (*verdicts, both):
        assert verdict.status == "optimal" and verdict.violation < 1e-12
    assert both.objective == pytest.approx(theirs.objective, 1e-10)
    assert both.lower_bound == pytest.approx(theirs.lower_bound, 1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_alpha_alone_is_judged_by_its_own_dual_value(kind):
    problem = make(kind, X, y, fit_intercept=False)
    best = problem.solve(tol=1e-9)
    other = {"mu": 0.6 * best.C} if kind in LOSSES else {"C": 2 if kind == "sh-full" else 0.5}
    feasible = make(kind, X, y, fit_intercept=False, **other).solve().alpha
    if kind == "sh-full":
        feasible = feasible - (feasible - np.eye(4)[y]).min(axis=1, keepdims=True)
    with pytest.warns(sx.ConvergenceWarning, match="better dual point"):
        verdict = problem.certify(alpha=feasible)
    assert (verdict.status, verdict.objective) == ("inaccurate", pytest.approx(best.objective))
    assert verdict.gap > 1e-5 and np.allclose(verdict.alpha, feasible)


@pytest.mark.parametrize("kind", ["sh-full", "sh-reduced"])
def test_a_model_outside_the_hull_is_infeasible_whatever_its_gap(kind):
    problem = make(kind, X, y)
    best = problem.solve(tol=1e-9)
    with pytest.warns(sx.ModelWarning, match="broke the hull"):
        verdict = problem.certify(100 * best.coef)
    assert (verdict.status, verdict.violation) == ("infeasible", pytest.approx(99 / 3))
    assert verdict.gap < 1e-6 and verdict.objective == pytest.approx(best.objective)
    assert problem.certify(best.coef + 7).violation == 0  # centring is none


@pytest.mark.parametrize("kind", ["sc", "sh-reduced", "sh-relaxed", "sh-soft", "hinge"])
def test_alpha_outside_its_box_is_infeasible(kind):
    problem = make(kind, X, y, 0.1)
    best = problem.solve(tol=1e-9)
    alpha = best.alpha.copy()
    alpha.flat[np.argmin(alpha)] = -0.01 * alpha.max()
    with pytest.warns(sx.ModelWarning, match="outside its box"):
        verdict = quietly(problem.certify, alpha=alpha)
    assert (verdict.status, verdict.violation) == ("infeasible", pytest.approx(0.01, 1e-4))
    assert_same_optimum(verdict, best)
    assert quietly(problem.certify, alpha=-best.alpha).violation >= 1


@pytest.mark.parametrize("kind", KINDS)
def test_alpha_off_its_equalities_is_infeasible(kind):
    alpha = make(kind, X, y, fit_intercept=False).solve().alpha
    verdict = quietly(make(kind, X, y, fit_intercept=True).certify, alpha=alpha)
    assert verdict.status == "infeasible" and verdict.violation > 1e-3


@pytest.mark.parametrize("given", ["coef", "alpha"])
def test_a_later_call_takes_one_product(given, monkeypatch):
    problem = make("sc", X, y)
    point = getattr(problem.solve(), given)
    problem.certify(**{given: point})
    forbid_solving(monkeypatch)
    calls, product = [], KernelGram._product
    monkeypatch.setattr(KernelGram, "_product", lambda *a: calls.append(1) or product(*a))
    for share in (0.9, 0.8, 0.7):
        assert quietly(problem.certify, **{given: share * point}).gap > 1e-3
    assert len(calls) == 3


def test_the_kept_optimum_serves_neither_another_C_nor_a_tighter_tol():
    problem = make("sc", *blobs(90), 10)
    small = problem.path([0.1], tol=1e-11)[0]
    best = problem.solve(tol=1e-11)
    problem.certify(best.coef, tol=0.5)
    assert problem.certify(best.coef, tol=1e-9).status == "optimal"
    assert Problem(problem._statement.with_C(0.1)).certify(small.coef, tol=1e-9).status == "optimal"


def test_a_verdict_is_kept_whole(tmp_path):
    problem = make("sh-full", X, y)
    verdict = problem.certify(2 * problem.solve(tol=1e-9).coef)
    sx.save(verdict, tmp_path / "m")
    for copy in (sx.load(tmp_path / "m"), pickle.loads(pickle.dumps(verdict))):
        assert (copy.status, copy.violation) == ("infeasible", verdict.violation)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Pass coef"),
        ({"intercept": np.zeros(4), "alpha": np.zeros((30, 4))}, "Pass coef"),
        ({"alpha": np.zeros((4, 30))}, r"shape \(30, 4\)"),
        ({"alpha": np.full((30, 4), np.nan)}, "NaN"),
        ({"alpha": np.ones((30, 4))}, "weight 0"),
        ({"coef": np.full((4, 30), 1e200)}, "diverged"),
    ],
)
def test_bad_points(given, message):
    with pytest.raises(ValueError, match=message):
        make("sc", X, y, sample_weight=np.arange(30)).certify(**given)
