import cvxpy as cp
import numpy as np
import pytest
from helpers import LOSSES, assert_same_optimum, blobs, exact, needs_ecos, quietly, real
from numpy.testing import assert_allclose
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import NuSVC

import simplexcvx as sx


@pytest.mark.parametrize("solver", ["clarabel", pytest.param("ecos", marks=needs_ecos)])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_primal_equals_dual(loss, bias, solver):
    problem = sx.ScatterProblem(*real("wine", 3), loss=loss, fit_intercept=bias)
    primal, dual = (problem.solve(solver, form, tol=1e-8) for form in ("primal", "dual"))
    assert primal.objective == pytest.approx(dual.objective, 1e-7)


def test_the_primal_as_the_paper_prints_it():
    (X, y), mu = blobs(30), 0.2
    w, b, rho = cp.Variable((3, 3)), cp.Variable(3), cp.Variable()
    spread = w - np.ones((3, 3)) / 3 @ w
    shortfall = rho - cp.sum(cp.multiply(spread[y], X), axis=1) - b[y]
    objective = cp.sum_squares(spread) / 2 - 3 * rho + mu * cp.sum(cp.pos(shortfall))
    value = cp.Problem(cp.Minimize(objective), [cp.sum(b) == 0]).solve("CLARABEL")
    solution = exact("hinge", X, y, mu=mu, kernel="linear")
    assert solution.objective == pytest.approx(value, 1e-6)
    assert_allclose(solution.coef, spread.value, atol=1e-4)
    prototypes = [solution.alpha[y == c] @ X[y == c] for c in range(3)]
    assert_allclose(solution.prototypes, prototypes, atol=1e-12)
    assert_allclose(solution.coef, prototypes - np.mean(prototypes, axis=0), atol=1e-4)


def test_two_classes_give_the_nu_svm():
    X, y = blobs(40, T=2, spread=2)
    solution = exact("hinge", X, y, mu=2 / (0.45 * 40))
    theirs = NuSVC(nu=0.45, tol=1e-9).fit(X, y).decision_function(X)
    assert_allclose(solution.scores[:, 1] / solution.rho, theirs, atol=1e-3)


def test_no_bias_gives_relaxed_sh():
    X, y = blobs(40, T=4)
    scatter = exact("hinge", X, y, mu=0.23, fit_intercept=False)
    relaxed = exact("sh-relaxed", X, y, 0.23 * 3 / (4 * scatter.rho))
    assert_allclose(scatter.scores, scatter.rho * relaxed.scores, atol=1e-5)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_an_infeasible_mu_is_refused_with_the_least_feasible_one(loss):
    with pytest.raises(ValueError, match=r"smallest feasible mu .* 0\.125"):
        sx.ScatterProblem(*blobs(), mu=0.1, loss=loss)


@pytest.mark.parametrize("solver", ["auto", "pg", "active", "interior", "clarabel"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_least_mu_gives_the_class_means(solver, kernel):
    solution = sx.ScatterProblem(*blobs(), mu=0.125, kernel=kernel).solve(solver)
    assert_allclose(solution.alpha, 0.125)


@pytest.mark.parametrize("solver", ["auto", "pg", "active", "clarabel", "osqp"])
def test_a_collapse_stops_and_names_the_cure(solver):
    problem = sx.ScatterProblem(*blobs(90, spread=9), mu=5, kernel="linear")
    with pytest.warns(sx.ConvergenceWarning, match="collapsed.*smaller mu"):
        solution = problem.solve(solver)
    assert solution.status == "inaccurate" and not solution.coef.any() and solution.n_iter < 2000


def test_osqp_is_refused_the_logistic_loss():
    with pytest.raises(ValueError, match=r"does not take.*'pg', 'reference', 'clarabel'"):
        sx.ScatterProblem(*blobs(), loss="logistic").solve("osqp")


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize(
    ("name", "loss", "conjugate"),
    [
        ("hinge", cp.pos, lambda s: 0 * s),
        ("squared_hinge", lambda t: cp.square(cp.pos(t)), lambda s: cp.square(s) / 4),
        ("logistic", cp.logistic, lambda s: -cp.entr(s) - cp.entr(1 - s)),
    ],
)
def test_a_users_loss_with_its_conjugate_is_certified(name, loss, conjugate, form):
    X, y = blobs()
    solution = sx.ScatterProblem(X, y, loss=loss, conjugate=conjugate).solve("clarabel", form)
    assert solution.status == "optimal"
    assert_same_optimum(solution, exact(name, X, y))


def test_a_users_loss_alone_is_certified():
    X, y = blobs()
    alone = sx.ScatterProblem(X, y, loss=cp.exp).solve()
    both = sx.ScatterProblem(X, y, loss=cp.exp, conjugate=lambda s: -cp.entr(s) - s).solve()
    assert alone.status == "optimal"
    assert_same_optimum(alone, both)
    assert alone.rho == pytest.approx(both.rho, abs=1e-3)
    assert_allclose(alone.prototypes, both.prototypes, atol=1e-3)
    with pytest.raises(ValueError, match="conjugate"):
        sx.ScatterProblem(X, y, loss=cp.exp).solve(form="dual")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": cp.sqrt}, "not convex"),
        ({"loss": cp.square}, "non-decreasing"),
        ({"loss": cp.sum}, "one entry per"),
        ({"loss": cp.pos, "conjugate": lambda s: cp.square(s) - 1}, "not the conjugate"),
        ({"conjugate": cp.square}, "drop it"),
    ],
)
def test_a_bad_loss_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sx.ScatterProblem(*blobs(), **options)


# Three points, each with 14 rows of its own class and 3 of each other.
POINTS = np.repeat(np.eye(3), 20, axis=0)
MIXED = (np.arange(3)[:, None] + np.repeat([0, 1, 2], [14, 3, 3])).ravel() % 3


def test_the_default_mu_is_lowered_until_there_is_a_model():
    model = sx.ScatterSVC().fit(POINTS, MIXED)
    assert model.score(POINTS, MIXED) == 0.7 and model.solution_.status == "optimal"
    again = sx.ScatterProblem(POINTS, MIXED, mu=model.solution_.parameters["mu"]).solve()
    assert_same_optimum(again, model.solution_)


@pytest.mark.parametrize("first", ["primal", "dual", "certify", "kkt", "cut short"])
def test_the_default_mu_does_not_depend_on_what_is_called_first(first):
    rows = np.repeat([[0.0], [1], [2]], 20, axis=0)
    best, problem = sx.ScatterProblem(rows, MIXED).solve(), sx.ScatterProblem(rows, MIXED)
    if first == "cut short":
        quietly(problem.solve, "pg", max_iter=1)
    elif first == "kkt":
        assert max(problem.kkt(best).values()) < 1e-3
    if first == "certify":
        solution = problem.certify(best.coef, best.intercept, alpha=best.alpha)
    else:
        solution = (problem.dual() if first == "dual" else problem.primal()).solve()
    assert (solution.status, solution.C) == ("optimal", best.C)
    assert_same_optimum(solution, best)


def test_a_collapse_at_a_given_mu_is_refused_or_marked():
    with pytest.raises(ValueError, match=r"collapsed.*smaller mu"):
        sx.ScatterSVC(mu=0.2).fit(POINTS, MIXED)
    with pytest.warns(sx.ConvergenceWarning, match="collapsed"):
        path = sx.ScatterProblem(POINTS, MIXED).path([0.2, 0.06])
    assert [each.status for each in path] == ["inaccurate", "optimal"]


def test_a_study_marks_a_collapse_and_goes_on():
    def scatter(X, y, mu, **options):
        return sx.ScatterProblem(X, y, mu=mu)

    found = sx.study(
        POINTS,
        MIXED,
        formulations=[scatter],
        grid={"scatter": {"mu": [0.3, 0.5]}},
        Cs=[1],
        gamma=1,
        folds=StratifiedKFold(2),
        repeats=1,
    )
    assert [row["collapsed"] for row in found.to_records("fits")][-1]
    assert "collapsed" in str(found) and not found.to_records("failures")
