from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import simplexcvx as sx
from simplexcvx import theory


@pytest.mark.parametrize("T", [2, 3, 5])
def test_the_table_of_inner_risks(T):
    p, codes = np.random.default_rng(T).dirichlet(np.ones(T)), sx.simplex_code(T)
    relaxed = np.where(p == p.min(), 1 - T, 1) @ codes * (T - 1) / T
    vertex = codes[p.argmax()], T / (T - 1) * (1 - p.max())
    expected = {
        "ls": (p @ codes, 1 - np.sum((p @ codes) ** 2)),
        "sh-relaxed": (relaxed, T * p.min()),
    }
    for loss in ("ls", "sc", "sh-full", "sh-reduced", "sh-relaxed"):
        u, risk = expected.get(loss, vertex)
        found = theory.minimize_inner_risk(loss, p)
        assert found.risk == pytest.approx(risk, abs=1e-6)
        assert theory.inner_risk(loss, p, u) == pytest.approx(risk, abs=1e-6)
        assert_allclose(found.u, u, atol=1e-4)


def test_a_point_outside_the_hull_has_infinite_risk():
    assert theory.inner_risk("sh-full", [0.5, 0.3, 0.2], [2, 0]) == np.inf


def test_the_relaxed_loss_is_inconsistent_from_three_classes_on():
    assert theory.find_counterexample("sh-relaxed", 2, trials=40) is None
    found = theory.find_counterexample("sh-relaxed", 3)
    assert found.p[found.predicted] < found.p.max() - 0.005
    assert found.scores[found.predicted] >= found.scores.max() - 1e-6
    assert found.p @ np.maximum(1 - found.scores, 0) == pytest.approx(3 * found.p.min(), abs=1e-6)


@pytest.mark.parametrize("T", [3, 4])
@pytest.mark.parametrize("loss", ["sc", "sh-full", "sh-reduced", "ls"])
def test_the_consistent_losses_have_no_counterexample(loss, T):
    assert theory.find_counterexample(loss, T, trials=60) is None


@pytest.mark.parametrize("T", [3, 4, 5])
def test_soft_is_consistent_from_one_half_on(T):
    assert theory.find_counterexample("sh-soft", T, hull_cost=0.45) is not None
    assert theory.find_counterexample("sh-soft", T, hull_cost=0.5) is None


def test_a_users_loss():
    def crammer_singer(scores, own):
        return cp.max(scores + ~own, axis=1) - scores[own]

    def logistic(scores, own):
        return cp.log_sum_exp(scores, axis=1) - scores[own]

    assert theory.find_counterexample(crammer_singer, 3).p.max() < 0.5
    assert theory.find_counterexample(logistic, 3, trials=30) is None
    p = np.array([0.5, 0.3, 0.2])
    assert theory.minimize_inner_risk(logistic, p).risk == pytest.approx(-p @ np.log(p))


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(2, 5))
@pytest.mark.parametrize("loss", ["ls", "sc", "sh-full", "sh-reduced"])
def test_the_comparison_inequalities_hold(loss, seed, T):
    rng = np.random.default_rng(seed)
    P = rng.dirichlet(np.ones(T), 4)  # a uniform distribution on four points
    U = (0.5 * P + 0.5 * rng.dirichlet(np.ones(T), 4)) @ sx.simplex_code(T)
    chosen = (U @ sx.simplex_code(T).T).argmax(axis=1)
    error = np.mean(P.max(axis=1) - P[range(4), chosen])
    excess = np.mean(
        [
            theory.inner_risk(loss, p, u) - theory.minimize_inner_risk(loss, p).risk
            for p, u in zip(P, U)
        ]
    )
    assert error <= theory.excess_error_bound(loss, T, excess)
    if loss == "ls":
        leads = np.sort(np.diff(np.sort(P)[:, -2:]).ravel())
        for q in (0.5, 1, 3):
            B_q = np.max(np.arange(1, 5) / 4 / leads**q)
            assert error <= theory.noise_bound(T, excess, q, B_q)


def test_the_bounds_have_the_papers_constants():
    assert theory.excess_error_bound("sc", 4, 0.1) == pytest.approx(0.3)
    assert theory.excess_error_bound("ls", 4, 0.06) == pytest.approx(0.3)
    assert theory.noise_bound(4, 0.06, 2, 3) == pytest.approx(8 * 0.09**0.75)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.excess_error_bound("sh-relaxed", 3, 0.1), "no comparison inequality"),
        (lambda: theory.minimize_inner_risk("sc", [0.5, 0.6]), "sum to 1"),
        (lambda: theory.minimize_inner_risk(lambda S, own: -S[own], [0.7, 0.3]), "unbounded"),
        (
            lambda: theory.minimize_inner_risk(lambda S, own: cp.sqrt(S[own]), [0.7, 0.3]),
            "not convex",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("loss", ["ww", "cs", "amo", "ats", "atm", "reinforced"])
def test_the_other_machines_get_none_of_the_papers_bounds(loss):
    with pytest.raises(ValueError, match="no comparison inequality"):
        theory.excess_error_bound(loss, 2, 0.1)
    p = [0.8, 0.15, 0.05]
    assert theory.minimize_inner_risk(loss, p).scores.argmax() == 0


def test_the_hull_makes_a_users_hinge_consistent():
    def hinge(scores, own):
        return cp.pos(1 - scores[own])

    assert theory.find_counterexample(hinge, 3) is not None
    for constraint in ("full", "reduced"):
        assert theory.find_counterexample(hinge, 3, trials=30, constraint=constraint) is None
    assert theory.find_counterexample("cs", 3).p.max() < 0.5


def test_a_loss_that_needs_row_data_is_refused_with_a_cure_that_works():
    def loss(scores, own, margin):
        return cp.pos(margin - scores[own])

    with pytest.raises(ValueError, match="'margin', and an inner risk has no row data"):
        theory.find_counterexample(loss, 3)
    bound = partial(loss, margin=np.array([1, 2, 3]))
    assert theory.inner_risk(bound, [0.5, 0.3, 0.2], [0, 0]) == pytest.approx(1.7)
