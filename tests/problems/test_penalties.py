"""The sparse penalties, against a plain CVXPY statement that shares no code with the library."""

import pickle
import tracemalloc
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import soundness
from helpers import assert_same_optimum, blobs, quietly
from numpy.testing import assert_allclose
from scipy import sparse

import simplexcvx as sx
from simplexcvx import formulations
from simplexcvx.basics import memory
from simplexcvx.bounds.penalised import correlations
from simplexcvx.data.data import Data
from simplexcvx.penalties import PENALTIES, Regulariser
from simplexcvx.solvers.sparse import working_set

X, y = blobs(24, T=4)
X = np.c_[X, np.random.default_rng(1).normal(size=(24, 57))]  # more than one working set
OWN, M = np.eye(4, dtype=bool)[y], 1 / 3
NORMS = {"l1": 1, "group": 2, "sup": np.inf}
LINEAR = {"kernel": "linear", "fit_intercept": True}
LOSSES = {
    "sc": lambda S, own: cp.sum(cp.multiply(~own, cp.pos(M + S)), axis=1),
    "sh-relaxed": lambda S, own: cp.pos(1 - S[own]),
    "cs": lambda S, own: cp.max(S + ~own, axis=1) - S[own],
    "logistic": lambda S, own: cp.log_sum_exp(S, axis=1) - S[own],
    "squares": lambda S, own: cp.sum(cp.square(cp.pos(S - own)), axis=1) + cp.pos(1 - S[own]),
    "negative": lambda S, own: cp.max(S + ~own, axis=1) - S[own] - 0.25,
    "no floor": lambda S, own: cp.pos(1 - S[own]) - S[own] / 100,
    "cone": lambda S, own: cp.norm(S - own, 2, axis=1),
}
LOSSES["sh-full"] = LOSSES["sh-reduced"] = LOSSES["sh-relaxed"]


def make(name, penalty="group", r=1.0, C=0.5, X=X, y=y, **options):
    name = name if name in formulations.NAMES else LOSSES[name]
    return formulations.build(name, X, y, C=C, penalty=penalty, l1_ratio=r, **LINEAR | options)


def plain(name, penalty, r, intercept=True, C=0.5, more=lambda W: []):
    W, b = cp.Variable((X.shape[1], 4)), cp.Variable((1, 4))
    S = X @ W + np.ones((24, 1)) @ b
    hull = {"sh-full": [S >= -M], "sh-reduced": [S[~OWN] >= -M]}.get(name, [])
    constraints = [cp.sum(W, axis=1) == 0, cp.sum(b) == 0 if intercept else b == 0, *hull, *more(W)]
    total = (1 - r) * 3 / 8 * cp.sum_squares(W) + r * cp.sum(cp.norm(W, NORMS[penalty], axis=1))
    objective = cp.Minimize(total + C * cp.sum(LOSSES[name](S, OWN)))
    return cp.Problem(objective, constraints).solve("CLARABEL", static_regularization_constant=1e-7)


@pytest.fixture(autouse=True)
def small_working_sets(monkeypatch):
    """So that the first set lacks features of the optimum."""
    monkeypatch.setattr(working_set, "SPARE", 5)


@pytest.mark.parametrize("name", PENALTIES)
def test_a_penalty_states_the_same_norm_four_times(name):
    psi, V = PENALTIES[name], np.random.default_rng(0).normal(size=(6, 5))
    assert_allclose(psi.expression(cp.Constant(V)).value, psi.norm(V))
    W = cp.Variable(V.shape)
    cp.Problem(cp.Minimize(cp.sum_squares(W - V) / 2 + 1.3 * cp.sum(psi.expression(W)))).solve(
        "CLARABEL"
    )
    assert_allclose(psi.prox(V, 1.3), W.value, atol=1e-4)
    ball = [psi.expression(W) <= 1, cp.sum(W, axis=1) == 0]
    cp.Problem(cp.Maximize(cp.sum(cp.multiply(V, W))), ball).solve("CLARABEL")
    assert_allclose(psi.dual_norm(V), (V * W.value).sum(axis=1), rtol=1e-6)
    shifted = Regulariser(psi, 0.3, 1.0).best_shift(V)
    assert_allclose(psi.prox(shifted, 0.3).sum(axis=1), 0, atol=1e-9)


CASES = [(name, penalty, r) for name in LOSSES for penalty in NORMS for r in (1.0, 0.5)]
LOSSES["softmax"] = LOSSES["logistic"]  # as a user's function, whose sign CVXPY does not know
LOSSES["tilted"] = lambda S, own: cp.pos(1 - S[own]) - S[own] / 10


@pytest.mark.parametrize("k", range(len(CASES)), ids=lambda k: "-".join(map(str, CASES[k])))
def test_auto_encloses_the_plain_optimum_even_when_cut_short(k):
    (name, penalty, r), intercept = CASES[k], k % 3 != 1
    problem, optimum = make(*CASES[k], fit_intercept=intercept), plain(*CASES[k], intercept)
    solution = problem.solve()
    assert solution.status == "optimal" and solution.objective == pytest.approx(optimum, 3e-6)
    assert 0 < len(solution.features) < 60
    assert np.abs(solution.coef[solution.coef != 0]).min() > 1e-8
    W, S = solution.coef, cp.Constant(solution.decision_function(X))
    value = (1 - r) * 3 / 8 * np.sum(W**2) + r * np.linalg.norm(W, NORMS[penalty], axis=0).sum()
    assert solution.objective == pytest.approx(value + LOSSES[name](S, OWN).value.sum() / 2, 1e-9)
    for max_iter in (3, 25):
        assert quietly(problem.solve, max_iter=max_iter).lower_bound <= optimum + 1e-7 * abs(
            optimum
        )


@pytest.mark.parametrize("name", ["sc", "sh-soft", "ww", "logistic", "negative"])
@pytest.mark.parametrize(("penalty", "r"), [("group", 1), ("l1", 0.5), ("sup", 0.5)])
def test_the_reference_confirms_admm_and_has_the_same_zeros(name, penalty, r):
    problem = make(name, penalty, r)
    fast, reference = problem.solve("admm", tol=1e-7), problem.solve("reference")
    assert sx.compare(fast, reference).agree and reference.solver == "clarabel"
    assert len(np.setxor1d(fast.features, reference.features)) <= 1 and not reference.polished


def test_clarabel_finishes_a_linear_program_on_a_working_set(monkeypatch):
    sizes, restrict = [], sx.data.data.Data.with_features
    monkeypatch.setattr(
        sx.data.data.Data, "with_features", lambda *x: sizes.append(len(x[1])) or restrict(*x)
    )
    solution = make("cs", "l1").solve(tol=1e-8)
    assert (solution.status, solution.solver) == ("optimal", "clarabel") and max(sizes) < 60
    sizes.clear()
    assert make("cone", C=0.3).solve().status == "optimal" and 1 < len(sizes) and max(sizes) < 60


@pytest.mark.parametrize("name", ["softmax", "tilted"])
def test_a_loss_without_a_known_floor_grows_its_working_set(name):
    solution = make(name).solve()
    assert (solution.status, solution.solver) == ("optimal", "clarabel")
    assert solution.objective == pytest.approx(plain(name, "group", 1), 3e-6)


@pytest.mark.parametrize("solver", ["auto", "reference"])
@pytest.mark.parametrize(("name", "penalty"), [("sc", "l1"), ("cs", "sup"), ("sh-reduced", "l1")])
def test_a_hard_margin_has_the_same_zeros_at_any_C(name, penalty, solver):
    moderate, large = make(name, penalty, C=10).solve(), make(name, penalty, C=1e4).solve(solver)
    assert_same_optimum(moderate, large)
    assert ((moderate.coef == 0) == (large.coef == 0)).all() and len(large.features) < 60


@pytest.mark.parametrize("solver", ["auto", "reference"])
def test_the_conic_certificate_keeps_the_zeros_under_a_hull(solver):
    loss, units = LOSSES["softmax"], 10 * X + np.linspace(0, 500, 60)
    options = LINEAR | {"penalty": "l1", "l1_ratio": 0.5, "constraint": "reduced", "C": 1}
    solution = quietly(sx.MarginProblem(units, y, loss=loss, **options).solve, solver)
    assert solution.status == "optimal" and np.abs(solution.coef[solution.coef != 0]).min() > 1e-7


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 9, 10, 13, 19, 21, 235, 271, 686, 868])
def test_the_bounds_hold_in_exact_arithmetic(seed):
    case, options = soundness.draw_penalised(seed)
    solution = quietly(
        soundness.build(case).solve, **options | {"max_iter": options["max_iter"] or 40}
    )
    assert soundness.overreach(case, solution) <= 0


@pytest.mark.parametrize("r", [1, 0.5])
def test_the_lower_bound_allows_for_the_rounding_of_large_means(r):
    case = soundness.Case("sc", X[:, :5] + 1e9, y, 0.5, intercept=True, penalty="l1", l1_ratio=r)
    ours = make("sc", "l1", r, X=X[:, :5]).solve(tol=1e-12, max_iter=2000)
    solution = quietly(soundness.build(case).certify, ours.coef, ours.intercept, alpha=ours.alpha)
    assert 0 < solution.lower_bound <= soundness.exact_bounds(case, solution)[0]


@pytest.mark.parametrize("dtype", [float, np.longdouble])
def test_the_correlations_are_within_their_allowance_of_the_exact_ones(dtype):
    features, B = X[:, :5] + 1e9, np.random.default_rng(0).normal(size=(24, 4))
    B -= B.mean(axis=0)  # as with an intercept, so that the large means cancel
    data = Data(features, y, "linear", "scale", 3, 0.0, True, None)
    exactly, moved = np.vectorize(Fraction), 2.0**-30
    shift = np.zeros(B.shape)
    shift[0, 0] = moved
    for change, mass in ((0 * shift, 0.0), (shift / 2, moved)):
        G, error = correlations(data, B, mass, dtype)
        A = exactly(B) + exactly(change)
        exact = exactly(features).T @ (A - A.sum(axis=1, keepdims=True) / 4)
        off = np.abs(exactly(G) - exact).sum(axis=1).astype(float)
        assert (0 < off).all() and (off <= error).all() and error.max() < 1e-3 + 2e9 * mass


def test_weights_are_repeated_rows_and_sparse_features_are_dense_ones():
    weights = np.arange(24) % 3
    rows = np.repeat(np.arange(24), weights)
    repeated = make("sc", X=X[rows], y=y[rows]).solve()
    weighted = make("sc", X=sparse.csr_array(X), sample_weight=weights).solve()
    assert_same_optimum(repeated, weighted)
    assert repeated.features.tolist() == weighted.features.tolist()


def test_units_and_constant_features_do_not_slow_admm():
    units = np.c_[1e3 * X + 50, np.ones(24), np.zeros(24)]
    one, other = make("sc").solve("admm"), make("sc", C=0.5e-3, X=units).solve("admm")
    assert other.objective == pytest.approx(one.objective / 1e3, 3e-6)
    assert other.n_iter <= 2 * one.n_iter <= 2000 and other.features.max() < 60


def test_a_note_does_not_advise_a_kernel_that_the_penalty_refuses():
    with pytest.warns(sx.ModelWarning, match="or drop the penalty and use another kernel"):
        make("sc", X=X + 1000).solve()


def test_a_path_starts_with_no_feature_and_says_so():
    with pytest.warns(sx.ModelWarning, match="C is too small for any feature"):
        path = make("logistic").path([1e-3, 0.1, 1])
    assert [each.status for each in path] == ["optimal"] * 3 and not path[0].coef.any()
    assert 0 < len(path[1].features) < len(path[2].features) and len(path[0].notes) == 1
    assert path[0].objective == pytest.approx(24e-3 * np.log(4))
    assert_same_optimum(path[2], make("logistic", C=1).solve())
    assert make("logistic", C=1).solve(warm_start=path[2]).n_iter == 0


def test_the_note_of_a_small_C_needs_a_solved_problem_and_no_relative_gap():
    zero = sx.MarginProblem(
        X, y, loss=lambda S, own: cp.maximum(-S[own], -1), C=1e-3, penalty="group", kernel="linear"
    )
    solution = quietly(zero.solve)
    assert abs(solution.objective) < 1e-14 and "C is too small" in solution.notes[-1]
    unsolved = quietly(make("sc").certify, np.zeros((4, 60)), np.zeros(4))
    assert unsolved.gap > 0.1 and "C is too small" not in "".join(unsolved.notes)


@pytest.mark.parametrize("r", [1, 0.5])
def test_certify_judges_a_model_or_a_dual_point(r):
    problem = make("sc", "l1", r)
    ours = problem.solve(tol=1e-7)
    same = problem.certify(ours.coef, ours.intercept)
    assert same.status == problem.certify(alpha=ours.alpha).status == "optimal"
    assert ((same.coef == 0) == (ours.coef == 0)).all()
    assert quietly(problem.certify, 1.1 * ours.coef, ours.intercept).gap > 1e-3
    assert quietly(problem.certify, alpha=0.9 * ours.alpha).gap > 1e-3


@pytest.mark.parametrize("r", [1, 0.5])
def test_an_extension_adds_to_the_penalty(r):
    program = make("sc", "group", r).primal()
    solution = program.extend(constraints=[cp.abs(program.coef) <= 0.05]).solve()
    optimum = plain("sc", "group", r, more=lambda W: [cp.abs(W) <= 0.05])
    assert solution.status == "optimal" and solution.objective == pytest.approx(optimum, 3e-6)
    assert optimum > 1.01 * plain("sc", "group", r) and "r Σ_j ψ(v_j)" in repr(program)
    assert "sc+group+extension" in repr(solution)


def test_a_model_keeps_its_penalty_and_its_zeros(tmp_path):
    solution = make("logistic", "l1", 0.5).solve()
    sx.save(solution, tmp_path / "model.sx")
    for copy in (sx.load(tmp_path / "model.sx"), pickle.loads(pickle.dumps(solution))):
        assert copy.parameters == solution.parameters and copy.parameters["l1_ratio"] == 0.5
        assert (copy.coef == solution.coef).all() and copy.predict_proba(X).shape == (24, 4)
    assert solution.total_loss + solution.half_squared_norm / 2 == pytest.approx(solution.objective)


def test_compare_tells_a_penalty_from_none():
    without, other = sx.SCProblem(X, y, C=0.5, **LINEAR).solve(), make("sc").solve()
    for pair in ((without, other), (other, without)):
        assert "differ in: penalty" in repr(sx.compare(*pair))
    assert sx.compare(without, make("sc", r=0).solve()).agree


def test_the_radius_of_is_certain_grows_as_the_ridge_shrinks():
    solution = quietly(make("sc", r=0.9, fit_intercept=False).solve, max_iter=60)
    new = np.random.default_rng(2).normal(size=(400, 60))
    lead = np.diff(np.sort(solution.decision_function(new))[:, -2:])[:, 0]
    squared = 2 * (solution.objective - solution.lower_bound) * (new**2).sum(axis=1) * 8 / 3
    certain = solution.is_certain(new)
    assert (certain == (lead**2 > squared / 0.1)).all() and 0 < certain.sum() < sum(
        lead**2 > squared
    )
    exact = make("sc", r=0.9, fit_intercept=False).solve()
    assert (exact.predict(new) == solution.predict(new))[certain].all()


def test_wide_data_needs_no_square_matrix():
    wide = sparse.hstack([X, sparse.random_array((24, 50_000), density=0.01, rng=0) / 10], "csr")
    tracemalloc.start()
    solution = make("sc", X=wide).solve()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same_optimum(solution, make("sc").solve())
    assert peak < 100 * 8 * wide.shape[1]


@pytest.mark.parametrize("name", ["sc", "cone"])
def test_the_time_limit_leaves_true_bounds(name):
    with pytest.warns(sx.ConvergenceWarning, match="time limit"):
        solution = make(name).solve(time_limit=1e-9)
    assert solution.lower_bound <= plain(name, "group", 1) <= solution.objective


def test_a_working_set_that_does_not_fit_is_refused(monkeypatch):
    problem = make("sc")
    monkeypatch.setattr(memory, "fits", lambda floats: False)
    with pytest.raises(ValueError, match="a working set of 5 features"):
        problem.solve()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make("sc", kernel="rbf"), "only the linear kernel"),
        (lambda: make("sc", "l2"), "Unknown penalty 'l2'"),
        (lambda: make("sc", r=1.5), "between 0 and 1"),
        (lambda: make("sc", r=np.nan), "l1_ratio must be"),
        (lambda: make("sc", None, 0.5), "pass penalty too"),
        (lambda: make("ls"), "ls takes no penalty"),
        (lambda: make("sc").prove(), "without a penalty"),
        (lambda: make("sc").dual(), "no dual program"),
        (lambda: make("sc").solve("clarabel", "dual"), "no dual program"),
        (lambda: make("sc").kkt(coef=np.zeros((4, 60))), "Use certify"),
        (lambda: make("sc").export("dual.npz"), "with a penalty"),
        (lambda: make("sc").solve("pg"), "does not take penalised problems.*'admm'"),
        (lambda: make("sc").solve("osqp"), "'osqp' does not take"),
        (lambda: make("cone").solve("admm"), "cannot derive its dual"),
        (lambda: make("sc", fit_intercept=False).solve().is_certain(X), "Without a ridge"),
    ],
)
def test_what_does_not_apply_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("solver", ["auto", "reference"])
def test_a_smooth_loss_under_a_hull_lists_no_feature_with_negligible_coefficients(solver):
    rng, labels = np.random.default_rng(1), np.arange(30) % 4
    features = rng.normal(size=(30, 120))
    features[:, :4] += 2 * np.eye(4)[labels]
    options = LINEAR | {"loss": "logistic", "constraint": "reduced", "penalty": "group", "C": 1e4}
    solution = sx.MarginProblem(features, labels, **options).solve(solver)
    sizes = np.abs(solution.coef).max(axis=0)[solution.features]
    assert solution.status == "optimal" and sizes.min() > 1e-5 * sizes.max()
    assert_allclose(solution.decision_function(features), solution.scores, atol=1e-12)
