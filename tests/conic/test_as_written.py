"""The program that is certified is the one that the user wrote."""

import pickle
from dataclasses import replace

import cvxpy as cp
import extensions
import numpy as np
import pandas as pd
import pytest
from helpers import KINDS, REFERENCE, assert_same_optimum, blobs, make, needs_ecos, quietly, real
from numpy.testing import assert_allclose

import simplexcvx as sx
from simplexcvx.programs.answer import ConicPoint

X, y = real("iris")


@pytest.fixture
def p():
    return sx.SCProblem(X, y, kernel="linear").primal()


@pytest.mark.parametrize("batch", range(4))
def test_random_extensions_judged_from_the_returned_model(batch):
    statuses, faults = zip(*map(extensions.judged, range(batch, 60, 4)))
    assert not any(faults) and statuses.count("optimal") >= 10


def test_a_constraint_on_the_loss_cannot_be_met_by_inflating_slacks():
    p = sx.SHProblem(X, y, kernel="linear").primal()
    fair = cp.abs(cp.mean(p.loss[y == 0]) - cp.mean(p.loss[y == 1])) <= 0.01
    with pytest.raises(ValueError, match="Constraint 0 is not convex"):
        p.extend(constraints=[fair])

    apart = cp.mean(p.slack[y == 0]) - cp.mean(p.slack[y == 1])
    solution = p.extend(constraints=[cp.abs(apart) <= 0.01]).solve()
    slack, hinges = solution.slack, np.maximum(1 - solution.scores[p.own], 0)
    assert solution.status == "optimal" and abs(slack[y == 0].mean() - slack[y == 1].mean()) <= 0.01
    assert (slack >= hinges).all() and slack.sum() > hinges.sum() + 1
    assert solution.total_loss == pytest.approx(slack.sum())
    assert_allclose(p.loss.value, hinges, atol=1e-14)


@pytest.mark.parametrize("kind", KINDS)
def test_the_loss_is_that_of_the_scores(kind):
    program = make(kind, *blobs(), fit_intercept=True).primal()
    assert {x.name() for x in program.loss.variables()} <= {"scores", "rho"}
    stated, restated = program.solve(), program.extend(loss=program.loss).solve()
    assert restated.status == "optimal"
    assert_same_optimum(stated, restated)
    assert restated.total_loss == pytest.approx(restated.C * restated.slack.sum())


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", ["coef", "scores", "intercept", "slack", "loss", "scores_at"])
def test_the_variables_of_another_program_are_refused(name, kernel):
    problem = sx.SCProblem(*blobs(), kernel=kernel, fit_intercept=True)
    old, new = problem.primal(), problem.primal()
    stale = cp.sum(old.scores_at(blobs()[0]) if name == "scores_at" else getattr(old, name))
    for extension in (
        {"constraints": [stale <= 0]},
        {"penalty": stale},
        {"loss": new.loss + stale},
    ):
        with pytest.raises(ValueError, match="variables of another program"):
            new.extend(**extension)
    with pytest.raises(ValueError, match="variables of another program"):
        sx.MarginProblem(*blobs(), loss=lambda S, own: cp.pos(stale - S[own]))
    with pytest.raises(ValueError, match="variables of another program"):
        new.extend(constraints=[problem.dual().alpha <= 1])


def test_an_extension_has_the_variables_of_the_program_that_it_extends(p):
    solution = p.extend().extend(constraints=[p.extend().coef[:, 2] == 0]).solve()
    assert solution.objective == pytest.approx(72.5735, abs=1e-4)


def differences(h, order):
    """On every third row of iris, the score of class 0 rises or bends at ten points."""
    Z, step = X[::15], np.array([0, h, 0, 0])
    extra = Z + step if order == 1 else np.r_[Z + step, Z - step]
    p = sx.SCProblem(X[::3], y[::3], gamma=0.25).primal(extra=extra)
    change = p.scores_at(Z + step) - p.scores_at(Z)
    change = change if order == 1 else change + p.scores_at(Z - step) - p.scores_at(Z)
    return quietly(p.extend(constraints=[change[:, 0] >= h**order]).solve)


@pytest.mark.parametrize("h", [1e-5, 1e-6])
def test_a_finite_difference_gets_no_false_bound(h):
    solution = differences(h, 1)
    assert 25 < solution.lower_bound <= 26.88884 <= solution.objective


def test_a_finite_difference_that_float64_resolves_is_optimal():
    solution = differences(1e-3, 1)
    assert solution.status == "optimal" and solution.objective == pytest.approx(26.889476, 1e-6)


def test_a_second_difference_gets_no_false_bound():
    wide, wider, narrow = (differences(h, 2) for h in (0.03, 0.1, 1e-3))
    limit = wide.lower_bound - (wider.lower_bound - wide.lower_bound) * 0.03**2 / (0.1**2 - 0.03**2)
    assert wider.status == "optimal"  # and the optimum differs from its limit like h²
    assert narrow.lower_bound <= limit + 1e-4 <= narrow.objective


def flat(h, weights):
    """A finite difference of the score of class 0 vanishes at five points."""
    points = [X[::30] + np.array([0, k * h, 0, 0]) for k in range(len(weights))]
    p = sx.SCProblem(X[::3], y[::3], gamma=0.25).primal(extra=np.vstack(points))
    difference = sum(w * p.scores_at(Z)[:, 0] for w, Z in zip(weights, points))
    solution = quietly(p.extend(constraints=[difference == 0]).solve)
    left = sum(w * solution.decision_function(Z)[:, 0] for w, Z in zip(weights, points))
    return solution, np.abs(left).max() / h ** (len(weights) - 1)


@pytest.mark.parametrize(
    ("h", "weights", "optimum"), [(1e-4, [-1, 1], 10.351), (1e-2, [1, -2, 1], 10.4805)]
)
def test_a_later_solver_that_overlooks_an_equality_is_not_believed(h, weights, optimum):
    solution, derivative = flat(h, weights)
    assert (
        optimum - 0.01 < solution.lower_bound <= solution.objective < np.inf and derivative < 1e-3
    )


@pytest.mark.parametrize(("h", "weights"), [(5e-5, [-1, 3, -3, 1]), (1e-7, [1, -2, 1])])
def test_an_equality_that_rounding_hides_has_no_certificate(h, weights):
    solution, _ = flat(h, weights)
    assert (
        solution.status == "uncertified" and "Move the points further apart" in solution.notes[-1]
    )


def test_an_equality_between_a_point_and_itself_holds():
    p = sx.SCProblem(X[::3], y[::3]).primal(extra=X[1:2])
    same = p.scores_at(X[[0, 1]]) == p.scores_at(X[[0, 3]])
    assert p.extend(constraints=[same]).solve().status == "optimal"


def with_a_variable(S, own):
    v = cp.Variable(len(own))
    return cp.abs(v) + cp.square(cp.Parameter(value=1.0) - S[own] - v)


def test_a_pickled_loss_keeps_its_variables_apart_from_those_of_a_new_process():
    problem = sx.MarginProblem(X[::3], y[::3], loss=with_a_variable, kernel="linear")
    best, loaded = problem.solve(), pickle.loads(pickle.dumps(problem))
    ids = [
        {leaf.id for leaf in (*loss.variables(), *loss.parameters())}
        for loss in (problem.primal().loss, loaded.primal().loss)
    ]
    assert ids[0].isdisjoint(ids[1]) and loaded.solve().status == "optimal"
    assert_same_optimum(loaded.solve(), best)


def test_points_in_the_span_need_not_be_extra():
    problem, Z = sx.SCProblem(X[::3], y[::3], kernel="poly", degree=2), X[1:4] + 0.3
    solutions = [
        p.extend(constraints=[p.scores_at(Z)[:, 2] >= 0.5]).solve()
        for p in (problem.primal(), problem.primal(extra=Z))
    ]
    assert_same_optimum(*solutions)
    assert all(each.decision_function(Z)[:, 2].min() > 0.5 - 1e-12 for each in solutions)


SKEW = 50 * np.eye(4) + np.triu(np.full((4, 4), -10), 1)


@pytest.mark.parametrize("solver", REFERENCE)
@pytest.mark.parametrize(
    "form",
    [
        lambda w: cp.quad_form(w, cp.psd_wrap(SKEW)),
        lambda w: cp.quad_form(w, SKEW.T, assume_PSD=True),
        lambda w: -cp.quad_form(w, -cp.psd_wrap(SKEW)),
    ],
)
def test_a_quadratic_form_is_that_of_its_symmetric_part(p, form, solver):
    solution = p.extend(penalty=sum(map(form, p.coef))).solve(solver)
    assert solution.status == "optimal" and solution.lower_bound == pytest.approx(99.2266, abs=1e-4)


def test_the_same_holds_for_a_parameter_and_in_a_loss(p):
    Q = cp.Parameter((4, 4), value=SKEW)
    solution = p.extend(penalty=sum(cp.quad_form(w, cp.psd_wrap(Q)) for w in p.coef)).solve()
    assert solution.status == "optimal" and solution.lower_bound == pytest.approx(99.2266, abs=1e-4)

    def loss(S, own):
        return cp.hstack([cp.quad_form(r, cp.psd_wrap(SKEW)) for r in S - own])

    problem = sx.MarginProblem(*blobs(12, T=4), loss=loss)
    assert_same_optimum(problem.solve(), problem.solve("clarabel", polish=False))


@pytest.mark.parametrize("table", [np.array, pd.DataFrame])
@pytest.mark.parametrize("shape", [cp.logistic, cp.pos, lambda t: cp.logistic(t) + cp.pos(t)])
def test_a_loss_keeps_the_arrays_that_it_was_built_with(shape, table):
    def build():
        cap, counted = table(np.full((50, 3), 9.0)), np.arange(3) < 2

        def loss(S, own):
            over = cp.pos(S - cp.Constant(cap[: len(own)])) ** 2
            return shape(1 - S[own]) + cp.sum(over, axis=1) + cp.square(S[:, counted] @ [1, 2])

        return sx.MarginProblem(X[::3], y[::3], loss=loss), cap, counted

    expected, (problem, cap, counted) = build()[0].solve(), build()
    cap[:], counted[:] = 0.5, [False, True, True]
    for solution in (problem.solve(), problem.solve("clarabel"), problem.primal().extend().solve()):
        assert solution.status == "optimal"
        assert_same_optimum(solution, expected)


def test_an_extension_keeps_its_arrays_and_shares_its_parameters(p):
    levels, chosen, shift = pd.Series([0.2, 0.2]), np.arange(4) < 2, cp.Parameter(value=0.0)
    limit = p.coef[0, chosen] >= cp.Constant(levels) + shift
    extended = p.extend(constraints=[limit])
    levels[:], chosen[:], shift.value = 9.0, ~chosen, 0.1
    assert extended.solve().coef[0, 0] == pytest.approx(0.3) and limit.dual_value[0] > 1


def test_a_scatter_loss_keeps_its_constants():
    slope = np.array(1.0)
    problem = sx.ScatterProblem(
        *blobs(), loss=lambda t: cp.pos(slope * t), conjugate=lambda s: 0 * s
    )
    slope[()] = 0.3
    for form in ("primal", "dual"):
        assert_same_optimum(problem.solve("clarabel", form), sx.ScatterProblem(*blobs()).solve())
    with pytest.raises(ValueError, match=r"cvxpy\.Parameter"):
        k = cp.Parameter(nonneg=True, value=1)
        sx.ScatterProblem(*blobs(), loss=lambda t: k * cp.pos(t), conjugate=lambda s: 0 * s)


@pytest.mark.parametrize("relation", ["__eq__", "__ge__"])
def test_a_constraint_is_judged_by_its_own_size(p, relation):
    tiny = getattr(1e-15 * p.coef[0, 2], relation)(0)
    solution = quietly(p.extend(constraints=[p.coef[0, 0] == 0.1, tiny]).solve)
    assert solution.lower_bound <= 72.9611 <= solution.objective + 1e-4
    assert solution.coef[0, 2] > -1e-12 and solution.coef[0, 0] == pytest.approx(0.1)


@pytest.mark.parametrize("solver", ["reference", "scs", pytest.param("ecos", marks=needs_ecos)])
@pytest.mark.parametrize(("weight", "atom"), [(1e-6, cp.log), (1e-9, cp.sqrt)])
def test_an_unbounded_program_has_no_lower_bound(weight, atom, solver):
    p = sx.SCProblem(X[::5], y[::5], kernel="linear").primal()
    try:
        lower = quietly(p.extend(penalty=-weight * atom(cp.Variable())).solve, solver).lower_bound
    except RuntimeError:
        lower = -np.inf
    assert lower == -np.inf


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (lambda W: cp.sum(cp.norm(W, 2, axis=-1)), lambda W: sum(map(cp.norm, W))),
        (lambda W: cp.trace(np.eye(4, 3, -1) @ W), lambda W: W[0, 1] + W[1, 2] + W[2, 3]),
        (lambda W: cp.concatenate([W, W], axis=None)[1], lambda W: W[0, 1]),
        (lambda W: cp.max(cp.norm1(W - 1, 1, keepdims=True) - W), lambda W: None),
    ],
)
def test_atoms_with_axes_are_compiled_and_copied_as_written(p, written, plain):
    solution = p.extend(penalty=5 * written(p.coef)).solve()
    value = written(cp.Constant(solution.coef)).value
    hinges = np.maximum(0.5 + solution.scores, 0)[~p.own].sum()
    assert solution.status == "optimal"
    assert solution.total_loss == pytest.approx(hinges + 5 * value)
    if (other := plain(p.coef)) is not None:
        assert_same_optimum(solution, p.extend(penalty=5 * other).solve())


def test_a_cone_that_we_do_not_know_gives_no_bound(p, monkeypatch):
    read = ConicPoint.of

    def without_its_last_cone(*given):
        point = read(*given)
        dims = type("Dims", (), vars(point.dims) | {"soc": point.dims.soc[:-1]})
        return replace(point, dims=dims)

    monkeypatch.setattr(ConicPoint, "of", without_its_last_cone)
    assert quietly(p.extend(penalty=cp.norm(p.coef[0])).solve, "clarabel").status == "uncertified"


@pytest.mark.filterwarnings("ignore:.*(approximat|SOC constraints)")
def test_an_atom_that_cvxpy_has_renamed_is_still_known(p):
    x, u = cp.Variable(nonneg=True), cp.Variable(nonneg=True)
    rounded = cp.perspective(cp.power(x, np.pi), u)
    names = {kind: kind.__name__ for kind in (type(rounded), type(cp.log_sum_exp(x)))}
    try:
        for kind in names:
            kind.__name__ = "Renamed"
        penalty = rounded + cp.square(u - 1) + cp.square(x - 1)
        assert "rounds an exponent" in p.extend(penalty=penalty).solve().notes[0]
        assert sx.MarginProblem(*blobs(), loss="logistic").solve().solver == "newton"
    finally:
        for kind, name in names.items():
            kind.__name__ = name
