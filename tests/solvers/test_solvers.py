"""The fast methods, against the CVXPY reference."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    KINDS,
    LOSSES,
    SVMS,
    assert_same_optimum,
    blobs,
    exact,
    make,
    needs_ecos,
    quietly,
    real,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits

import simplexcvx as sx
from simplexcvx.basics.memory import TooLarge
from simplexcvx.solvers.registry import FAST

PAIRS = [
    (name, kind)
    for name, solver in FAST.items()
    for kind in KINDS
    if name != "pegasos" and solver.takes(make(kind, *blobs())._statement.structure())
]


def test_each_method_takes_what_the_manual_says():
    hinges = {*SVMS, "hinge", "squared_hinge"}
    taken = {solver: {kind for name, kind in PAIRS if name == solver} for solver, _ in PAIRS}
    assert taken == {
        "pg": hinges | {"logistic"},
        "admm": set(SVMS) - {"sh-relaxed"},
        "active": hinges,
        "interior": hinges,
        "direct": {"ls"},
    }


def degenerate(case):
    X, y = blobs(18)
    return {
        "duplicates": (np.r_[X, X[:6]], np.r_[y, y[:6]]),
        "clashing duplicates": (np.r_[X, X[:6]], np.r_[y, y[1:7]]),
        "constant column": (np.c_[X, np.full(18, 3.0)], y),
        "zero row": (np.r_[X, np.zeros((1, 3))], np.r_[y, 0]),
        "class of one": (np.r_[X, [[4, 4, 4]]], np.r_[y, 3]),
        "wide": blobs(12, p=150),
        "rank one": (np.outer(X[:, 0], [1, 2, 3]), y),
        "two rows": (X[:2], y[:2]),
    }[case]


CASES = [
    "duplicates",
    "clashing duplicates",
    "constant column",
    "zero row",
    "class of one",
    "wide",
    "rank one",
    "two rows",
]


@pytest.mark.parametrize(("solver", "kind"), PAIRS)
@settings(max_examples=6)
@given(st.integers(0, 999), st.integers(2, 5), st.floats(-2, 1), st.booleans(), st.booleans())
def test_every_method_agrees_with_the_reference(solver, kind, seed, T, log_C, linear, intercept):
    X, y = blobs(20, T, seed=seed)
    w = np.random.default_rng(seed).uniform(0.5, 2, 20)
    options = {"kernel": "linear" if linear else "rbf", "fit_intercept": intercept}
    problem = make(kind, X, y, 10**log_C, sample_weight=w, **options)
    fast, slow = quietly(problem.solve, solver), quietly(problem.solve, "clarabel", tol=1e-9)
    assert_same_optimum(fast, slow)
    if "collapsed" in "".join(slow.notes):
        assert "collapsed" in "".join(fast.notes)
        return
    assert fast.gap <= (
        1e-3 if linear and (solver == "admm" or (solver == "pg" and kind in LOSSES)) else 1e-6
    )
    reach = sum(np.sqrt(2 * (s.objective - s.lower_bound)) for s in (fast, slow))
    length = np.linalg.norm(X, axis=1, keepdims=True) if linear else 1
    apart = (fast.scores - fast.intercept) - (slow.scores - slow.intercept)
    assert (np.abs(apart) <= reach * length + 1e-12).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", CASES)
def test_degenerate_problems_are_solved_tightly(case, kind):
    X, y = degenerate(case)
    for kernel, fit_intercept in [
        ("linear", False),
        ("linear", True),
        ("rbf", False),
        ("rbf", True),
    ]:
        problem = make(kind, X, y, kernel=kernel, fit_intercept=fit_intercept)
        auto, slow = quietly(problem.solve, tol=1e-9), quietly(problem.solve, "clarabel")
        assert auto.gap <= 1e-9 or "collapsed" in auto.notes[0]
        assert slow.gap <= 1e-6 or "collapsed" in slow.notes[0]
        assert_same_optimum(auto, slow)
        for solver in [name for name, taken in PAIRS if taken == kind]:
            named = quietly(problem.solve, solver, max_iter=1000)
            assert named.gap <= 1e-6 or "collapsed" in named.notes[0], solver
            assert_same_optimum(auto, named)


@pytest.mark.parametrize("size", [1e-6, 1e6])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", SVMS)
def test_extreme_features_are_solved_or_get_advice(kind, kernel, size):
    X, y = blobs()
    problem = make(kind, size * X, y, kernel=kernel)
    solutions = [quietly(problem.solve, solver) for solver in ("auto", "clarabel", "osqp")]
    assert solutions[0].status == "optimal"
    for solution in solutions:
        assert solution.status == "optimal" or "Standardise" in solution.notes[0]
        assert_same_optimum(solution, solutions[0])


@pytest.mark.parametrize("kind", ["sh-relaxed", *LOSSES])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_working_sets_on_more_rows_than_they_hold(kind, fit_intercept):
    X, y = load_digits(return_X_y=True)
    problem = make(
        kind, X[:900], y[:900], fit_intercept=fit_intercept, sample_weight=1 + y[:900] % 3
    )
    assert_same_optimum(problem.solve(tol=1e-9), problem.solve("pg", tol=1e-4))


@pytest.mark.parametrize("solver", ["pg", "admm", "active"])
def test_a_warm_start_is_used(solver):
    X, y = real("wine")
    problem = make("sh-reduced", X, y)
    cold = problem.solve(solver)
    assert problem.solve(solver, warm_start=exact("sh-reduced", X, y)).n_iter == 0
    warm = problem.solve(solver, warm_start=exact("sh-reduced", X, y, 1.01))
    assert 0 < warm.n_iter < cold.n_iter


@pytest.mark.parametrize("old", ["sc", "sh-relaxed", "ls", "hinge"])
def test_a_warm_start_may_come_from_another_problem(old):
    X, y = blobs()
    solution = make("sh-full", X, y).solve(warm_start=exact(old, X, y, kernel="linear"))
    assert_same_optimum(solution, exact("sh-full", X, y))


@pytest.mark.parametrize(("kind", "Cs"), [("sh-relaxed", [0.02, 0.2]), ("hinge", [0.008, 0.05])])
def test_a_larger_C_does_not_crowd_the_working_set(kind, Cs, monkeypatch):
    monkeypatch.setattr("simplexcvx.solvers.quadratic.active.LARGEST", 800)
    first, second = make(kind, *load_digits(return_X_y=True)).path(Cs, "active")
    assert len(first.support) > 1200 and second.status == "optimal"


def test_a_warm_start_may_come_from_an_extended_program():
    problem = make("sc", *blobs())
    assert problem.solve(warm_start=problem.primal().extend().solve()).gap <= 1e-6


@pytest.mark.parametrize("kind", ["sc", "sh-full", "sh-relaxed", "hinge"])
@pytest.mark.parametrize("n", [150, 2500])
def test_many_sparse_features(kind, n):
    y = np.arange(n) % 3
    X = sparse.random_array((n, 2100), density=0.005, random_state=0, format="csr")
    X = sparse.hstack([X, np.eye(3)[y] * (np.arange(n) % 5 > 0)[:, None] / 5], format="csr")
    solution = make(kind, X, y, 0.1, kernel="linear").solve()
    assert solution.status == "optimal" and solution.solver != "interior"
    assert_allclose(X @ solution.coef.T + solution.intercept, solution.scores, atol=1e-12)


@pytest.mark.parametrize(
    ("solver", "options", "message"),
    [
        ("pg", {"form": "primal"}, "Drop form"),
        ("pg", {"solver_options": {"step": 1}}, "cannot use the options"),
        ("osqp", {"solver_options": {"max_iters": 50}}, "cannot use solver_options"),
        ("clarabel", {"solver_options": {"max_iters": 50}}, "cannot use solver_options"),
        pytest.param("ecos", {"solver_options": {"max_iter": 50}}, "cannot use", marks=needs_ecos),
    ],
)
def test_an_option_that_the_solver_cannot_use_is_refused(solver, options, message):
    with pytest.raises(ValueError, match=message):
        make("sc", *blobs()).solve(solver, **options)


@pytest.mark.parametrize("solver", ["clarabel", "interior"])
def test_a_warm_start_that_cannot_be_used_gets_a_warning(solver):
    problem = make("sc", *blobs())
    with pytest.warns(UserWarning, match="cannot use a warm start") as caught:
        problem.solve(solver, warm_start=problem.solve())
    assert caught[0].filename == __file__


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", ["sc", "sh-full", "sh-relaxed", "ls", "hinge"])
def test_a_path_equals_cold_solves(kind, kernel):
    X, y = blobs(45)
    Cs = [0.2, 0.1, 0.15] if kind == "hinge" else [1, 0.01, 100, 1, *np.geomspace(0.02, 50, 5)]
    for C, solution in zip(Cs, make(kind, X, y, kernel=kernel).path(Cs), strict=True):
        assert (solution.C, solution.status) == (C, "optimal")
        cold = make(kind, X, y, C, kernel=kernel, **({"mu": C} if kind == "hinge" else {}))
        assert_same_optimum(solution, cold.solve())


@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["sc", "sh-relaxed", "ls", "hinge"])
def test_the_linear_path_forms_no_kernel_matrix(kind, rows):
    X, y = blobs(4000)
    problem = make(kind, rows(X), y, kernel="linear", fit_intercept=True)
    tracemalloc.start()
    problem.solve()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2  # an eighth of that matrix


@pytest.mark.parametrize("kind", ["sc", "sh-full"])
def test_a_kernel_of_low_rank_goes_to_the_interior_method(kind):
    X, y = blobs(400, p=1)
    solution = make(kind, X, y, 100).solve()
    assert (solution.history[0].stage, solution.status) == ("interior", "optimal")
    assert_allclose(solution.decision_function(X), solution.scores, atol=1e-8)


def test_prediction_in_blocks_equals_prediction_at_once():
    X, y = blobs(90)
    solution, new = make("sc", X, y).solve(), blobs(30_000, seed=1)[0]
    assert_allclose(
        solution.decision_function(new)[::997], solution.decision_function(new[::997]), atol=1e-12
    )


def test_a_later_method_that_does_not_fit_loses_nothing(monkeypatch):
    def refuse(_):
        raise TooLarge("Too large: blocks.")
        yield

    monkeypatch.setitem(FAST, "interior", replace(FAST["interior"], run=refuse))
    monkeypatch.setitem(FAST, "admm", replace(FAST["admm"], max_iter=1))
    monkeypatch.setitem(FAST, "pg", replace(FAST["pg"], max_iter=1))
    assert make("sc", *blobs(90)).solve().solver == "active"
    with pytest.raises(ValueError, match="Too large"):
        make("sc", *blobs(90)).solve("interior")


def test_verbose_shows_the_gap(capsys):
    solution = make("sc", *blobs()).solve(verbose=True)
    out, err = capsys.readouterr()
    assert not out and f"gap {solution.gap:8.1e}" in err.splitlines()[-1]


def test_ctrl_c_is_not_taken_for_a_failure(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("cvxpy.Problem.solve", interrupt)
    with pytest.raises(KeyboardInterrupt):
        make("sc", *blobs()).solve("osqp")


@pytest.mark.parametrize("kind", ["sc", "sh-relaxed", "ls"])
def test_pegasos_comes_within_one_percent(kind):
    X, y = real("wine")
    best = exact(kind, X, y, kernel="linear")
    solution = quietly(make(kind, X, y, kernel="linear").solve, "pegasos", tol=9e-3)
    assert solution.objective < 1.01 * best.objective and solution.status == "optimal"
    assert_same_optimum(solution, best)


def test_pegasos_error_falls_like_one_over_the_steps():
    X, y = real("wine")
    problem, epochs = make("sc", X, y, kernel="linear"), [10, 160, 640, 2560]
    best = problem.solve(tol=1e-10).objective
    errors = [quietly(problem.solve, "pegasos", max_iter=k).objective - best for k in epochs]
    assert errors[0] < 0.1 * best  # while the steps are still damped
    assert -1.5 < np.polyfit(np.log(epochs[1:]), np.log(errors[1:]), 1)[0] < -0.75


def test_pegasos_is_seeded_and_takes_sparse_rows_and_weights():
    (X, y), w = blobs(40), np.arange(40) % 3

    def run(rows, **options):
        problem = make("sc", rows, y, kernel="linear", sample_weight=w)
        with pytest.warns(sx.ConvergenceWarning):
            return problem.solve(
                "pegasos", max_iter=300, solver_options={"batch_size": 8} | options
            )

    first = run(X, seed=1)
    assert_allclose(run(sparse.csr_array(X), seed=1).coef, first.coef, atol=1e-9)
    assert (run(X, seed=2).coef != first.coef).any()
    assert (run(X, seed=1, average=False).coef != first.coef).any()
    assert first.objective < 1.01 * exact("sc", X, y, kernel="linear", sample_weight=w).objective
