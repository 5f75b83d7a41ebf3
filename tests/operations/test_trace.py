"""A user's own solver is judged by its own point, and by its own time."""

from itertools import count, repeat

import cvxpy as cp
import numpy as np
import pytest
from helpers import KINDS, assert_same_optimum, blobs, make, quietly, real

import simplexcvx as sx
from simplexcvx.operations import certify, trace

X, y = real("iris", 2)


def towards(best, *keys):
    """It halves its distance from the optimum in each step, and reuses its arrays."""
    point = {key: np.zeros(getattr(best, key).shape) for key in keys}
    while True:
        for key in keys:
            point[key] += (getattr(best, key) - point[key]) / 2
        yield point


@pytest.mark.parametrize("keys", [["coef", "intercept"], ["alpha"], ["coef", "intercept", "alpha"]])
@pytest.mark.parametrize("kind", ["sc", "sh-full", "ls", "hinge", "cs"])
def test_it_stops_at_tol_with_the_gaps_of_certify(kind, keys):
    problem = make(kind, X, y, fit_intercept=True)
    best = problem.solve(tol=1e-10)
    mine = problem.trace(towards(best, *keys), name="mine", tol=1e-5, max_iter=60)
    assert (mine.status, mine.solver, mine.n_iter) == ("optimal", "mine", len(mine.history))
    assert sx.compare(best, mine).agree and 3 < mine.n_iter < 60
    first = quietly(problem.certify, **next(towards(best, *keys)), tol=1e-5)
    assert mine.history[0].gap == pytest.approx(first.gap, rel=1e-4, abs=1e-8)


def test_the_clock_runs_only_inside_the_iterator(monkeypatch):
    now, judge_of = [0.0], certify.judge_of

    def sleep(seconds):
        now[0] += seconds

    def slow_solver():
        for point in towards(problem.solve(), "coef"):
            sleep(0.25)
            yield point

    problem = make("sc", X, y)
    monkeypatch.setattr(trace, "perf_counter", lambda: now[0])
    monkeypatch.setattr(certify, "judge_of", lambda *a: lambda *b: sleep(9) or judge_of(*a)(*b))
    with pytest.warns(sx.ConvergenceWarning, match="time limit of 1 s"):
        mine = problem.trace(slow_solver(), time_limit=1)
    (line,) = sx.plots.convergence(mine).lines
    assert line.get_xdata().tolist() == [0.25, 0.5, 0.75, 1.0] and mine.seconds == 1


def test_it_keeps_the_best_iterate_of_a_solver_that_diverges():
    problem = make("sc", X, y)
    coef = problem.solve().coef
    with pytest.warns(sx.ConvergenceWarning, match="diverged at its iterate 4"):
        mine = problem.trace({"coef": share * coef} for share in (0.1, 0.9, 5, np.nan))
    assert mine.n_iter == 3 and np.allclose(mine.coef, 0.9 * coef)


def test_an_infeasible_iterate_does_not_end_it():
    problem = make("sc", X, y)
    best = problem.solve(tol=1e-10)
    outside = {"coef": best.coef, "alpha": best.alpha + (best.alpha >= 1)}
    stuck = quietly(problem.trace, repeat(outside), max_iter=3)
    assert (stuck.status, stuck.n_iter) == ("infeasible", 3) and stuck.gap < 1e-6
    mine = problem.trace([outside, outside | {"alpha": best.alpha}, outside])
    assert (mine.status, mine.n_iter) == ("optimal", 2)


def test_a_loss_without_a_dual_is_traced_by_its_models():
    def loss(S, own):
        return cp.norm(S - own, 2, axis=1)

    problem = sx.MarginProblem(*blobs(), loss=loss, kernel="linear")
    best = problem.solve()
    assert_same_optimum(best, mine := problem.trace(towards(best, "coef"), max_iter=40))
    assert mine.status == "optimal" and mine.n_iter > 3


@pytest.mark.parametrize(
    ("iterates", "message"),
    [
        ([], "no iterate"),
        (towards, "call your generator"),
        (count(), "must be a dict"),
        ([{"w": 1}], r"got the keys \['w'\]"),
        ([{"coef": np.zeros((3, 75))}, {"alpha": np.zeros((75, 3))}], "the same in each"),
    ],
)
def test_bad_iterates_are_refused(iterates, message):
    with pytest.raises(ValueError, match=message):
        make("sc", X, y).trace(iterates)


def test_kkt_judges_arrays_as_they_are():
    H, P = make("sh-full", X, y), make("sc", X, y)
    h, s = H.solve(tol=1e-10), P.solve(tol=1e-10)
    doubled = H.kkt(coef=2 * h.coef, alpha=h.alpha)
    assert doubled["primal_feasibility"] == pytest.approx(1, 1e-6)
    assert doubled["stationarity"] == pytest.approx(0.5, 1e-4)
    assert P.kkt(coef=s.coef, alpha=-s.alpha)["dual_feasibility"] == pytest.approx(1)
    alone = H.kkt(coef=2 * h.coef)
    assert alone.pop("primal_feasibility") > 0.99 and np.isnan([*alone.values()]).all()
    assert P.kkt(P.certify(s.coef, alpha=s.alpha)) == pytest.approx(P.kkt(s), abs=1e-12)
    for problem, repaired in [
        (H, quietly(H.certify, 2 * h.coef, alpha=h.alpha)),
        (P, quietly(P.certify, s.coef, alpha=-s.alpha)),
        (P, P.certify(alpha=s.alpha)),
    ]:
        with pytest.raises(ValueError, match=r"kkt\(coef="):
            problem.kkt(repaired)


def test_complementarity_is_that_of_the_unrepaired_point():
    P = make("sc", X, y)
    s, others = P.solve(), y[:, None] != np.arange(3)
    alpha, u = 3 * s.alpha, (s.scores + 0.5) * others
    products = (alpha * (np.maximum(u, 0) - u) + (1 - alpha) * np.maximum(u, 0)).sum()
    found = P.kkt(coef=s.coef, alpha=alpha)["complementarity"]
    assert found == pytest.approx(abs(products) / s.objective, 1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_kkt_of_arrays_is_that_of_their_solution(kind):
    problem = make(kind, X, y, fit_intercept=True)
    s = problem.solve()
    assert problem.kkt(coef=s.coef, intercept=s.intercept, alpha=s.alpha) == problem.kkt(s)


def test_a_dual_point_alone_shows_nothing_of_our_model(tmp_path):
    P = make("sc", X, y)
    s = P.solve()
    sx.save(quietly(P.certify, alpha=0 * s.alpha), tmp_path / "zero")
    zero = sx.load(tmp_path / "zero")
    ours, theirs = sx.compare(s, zero, y=y).to_records()
    assert ours["agreement"] == 1 and theirs["lower_bound"] == pytest.approx(0, abs=1e-12)
    assert [theirs[x] for x in ("objective", "agreement", "score_difference", "accuracy")] == [
        None
    ] * 4
    assert sx.compare(zero, s).to_records()[1]["agreement"] is None
    assert "objective" not in repr(zero) and "lower bound" in repr(sx.compare(s, zero))
    with pytest.raises(ValueError, match=r"problem\.trace"):
        sx.plots.convergence(s, zero)
