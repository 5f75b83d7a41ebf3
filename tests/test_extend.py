import cvxpy as cp
import numpy as np
import pytest
from helpers import KINDS, REFERENCE, blobs, exact, make
from numpy.testing import assert_allclose

import simplexcvx as sx

X, y = blobs()
NEW = blobs(5, seed=1)[0]


@pytest.mark.parametrize("solver", REFERENCE)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("way", ["penalty", "loss", "function"])
def test_soft_written_by_a_user_equals_the_built_in_one(way, kernel, solver):
    program = make("sh-relaxed", X, y, 2, kernel=kernel).primal()

    def outside(scores, own):
        return 0.3 * cp.sum(cp.multiply(~own, cp.pos(-0.5 - scores)), axis=1)

    extension = {
        "penalty": {"penalty": program.C * cp.sum(outside(program.scores, program.own))},
        "loss": {"loss": program.slack + outside(program.scores, program.own)},
        "function": {"loss": lambda S, own: cp.pos(1 - S[own]) + outside(S, own)},
    }[way]
    solution, best = (
        program.extend(**extension).solve(solver),
        exact("sh-soft", X, y, 2, kernel=kernel),
    )
    assert (solution.status, solution.lower_bound, solution.gap) == ("uncertified", -np.inf, np.inf)
    assert solution.objective == pytest.approx(best.objective, 1e-6)
    assert_allclose(solution.decision_function(NEW), best.decision_function(NEW), atol=1e-3)
    assert not solution.is_certain(NEW).any()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_named_expressions_are_those_of_the_solution(kind, kernel):
    program = make(kind, X, y, kernel=kernel, fit_intercept=True).primal()
    at_new = program.scores_at(NEW)
    solution = program.extend(constraints=[at_new[0, 1] == 0.25]).solve()
    assert solution.decision_function(NEW)[0, 1] == pytest.approx(0.25, abs=1e-6)
    assert_allclose(at_new.value, solution.decision_function(NEW), atol=1e-6)
    assert_allclose(program.scores.value, solution.scores, atol=1e-6)
    assert_allclose(program.coef.value, solution.coef, atol=1e-6)
    assert_allclose(program.intercept.value, solution.intercept, atol=1e-9)


def test_extending_leaves_the_original_and_keeps_the_hull():
    program = sx.SHProblem(X, y).primal()
    extended = program.extend(loss=-3 * program.scores[program.own]).extend(
        penalty=cp.norm1(program.coef) / 100
    )
    assert "hull" in extended.constraints and extended.solve().scores.min() >= -0.5 - 1e-6
    assert program.solve().status == "optimal"


@pytest.mark.parametrize(
    ("extension", "message"),
    [
        (lambda p: {"penalty": -cp.norm1(p.coef)}, "penalty is not convex"),
        (lambda p: {"loss": cp.sqrt(p.scores[:, 0])}, "loss is not convex"),
        (lambda p: {"constraints": [cp.square(p.scores) >= 1]}, "Constraint 0 is not convex"),
        (lambda p: {"constraints": [True]}, "Constraint 0 is True"),
        (lambda p: {"loss": cp.sum(p.scores)}, "one entry per row"),
        (lambda p: {"penalty": p.scores}, "a scalar"),
        (lambda p: {"constraints": [p.scores[0] >= 1]}, "infeasible"),
        (lambda p: {"penalty": cp.Variable()}, "unbounded"),
    ],
)
def test_a_bad_extension_says_what_is_wrong(extension, message):
    program = sx.SCProblem(X, y).primal()
    with pytest.raises(ValueError, match=message):
        program.extend(**extension(program)).solve()


def test_only_a_primal_extends_and_only_cvxpy_solves_it():
    with pytest.raises(ValueError, match="Only a primal"):
        sx.SCProblem(X, y).dual().extend(constraints=[])
    with pytest.raises(ValueError, match="CVXPY solver"):
        sx.SCProblem(X, y).primal().extend().solve("pg")


def test_a_qp_solver_is_refused_a_cone():
    program = sx.SCProblem(X, y).primal()
    with pytest.raises(ValueError, match="only QPs"):
        program.extend(penalty=cp.norm(program.scores[0])).solve("osqp")


def test_an_extension_cut_short_warns():
    with pytest.warns(sx.ConvergenceWarning, match="user_limit"):
        sx.SHProblem(X, y).primal().extend().solve("osqp", max_iter=2)
