"""Reading a constrained solution: the constraints that bind, and the objective's terms."""

import pickle

import numpy as np
import pytest
from helpers import KINDS, blobs, make
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx

X, y = blobs(30, T=4, p=2, spread=1.2)
NAMES = np.array(["a", "b", "c", "d"])


def multipliers(solution):
    table = np.zeros(solution.scores.shape)
    for each in solution.binding_constraints():
        table[each["row"], solution.classes.tolist().index(each["class"])] = each["multiplier"]
    return table


@pytest.mark.parametrize("kind", ["sh-full", "sh-reduced", "sh-soft"])
def test_every_solver_gives_the_same_constraints(kind):
    problem = make(kind, X, NAMES[y], 3, gamma=2)
    first = problem.solve("active", tol=1e-9)
    assert (multipliers(first) > 1e-3).sum() > 30
    routes = [("admm",), ("pg",), ("interior",), ("clarabel", "primal"), ("osqp", "dual")]
    for other in (problem.solve(*route, tol=1e-9) for route in routes):
        assert len(other.binding_constraints()) == len(first.binding_constraints())
        assert_allclose(multipliers(other), multipliers(first), atol=2e-3)


@pytest.mark.parametrize(
    "problem",
    [
        *(sx.SHProblem(X, y, constraint=name, C=0.5, gamma=0.3) for name in ("full", "reduced")),
        sx.MarginProblem(X, y, loss="ww", constraint="full", C=0.5, gamma=0.3),
    ],
)
def test_the_multipliers_are_those_of_the_primals_constraint(problem):
    program, ours = problem.primal(), multipliers(problem.solve(tol=1e-10))
    scores = program.solve(tol=1e-10).scores
    theirs = np.zeros(scores.shape)
    constrained = program.own | ~program.own if "full" in problem.formulation else ~program.own
    theirs[constrained] = program.constraints["hull"].dual_value
    unique = scores.max(axis=1) < 0.99  # away from the corners
    if problem.formulation == "ww-full":  # and from the kinks of the loss
        unique &= (np.abs(scores - scores[program.own][:, None] + 1) > 1e-3).all(axis=1)
    assert ours[unique].max() > 0.1
    assert_allclose(ours[unique], theirs[unique], atol=1e-3)


def test_they_are_kept_and_skip_rows_of_weight_zero(tmp_path):
    solution = sx.SHProblem(X, y, C=3, sample_weight=np.arange(30) > 9).solve()
    sx.save(solution, tmp_path / "m")
    for copy in (sx.load(tmp_path / "m"), pickle.loads(pickle.dumps(solution))):
        assert copy.binding_constraints() == solution.binding_constraints()
    assert min(each["row"] for each in solution.binding_constraints()) > 9
    with pytest.raises(ValueError, match="constrained problem"):
        sx.SCProblem(X, y).solve().binding_constraints()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_objective_splits_as_the_programs_does(kind, kernel):
    problem = make(kind, *blobs(), 2, kernel=kernel, fit_intercept=True)
    program, solution = problem.primal(), problem.solve(tol=1e-9)
    program.solve(tol=1e-9)
    theirs = solution.C * program.loss.value.sum()
    if program.rho is not None:  # which need not be unique
        theirs += 3 * (solution.rho - program.rho.value)
    assert solution.total_loss == pytest.approx(theirs, 1e-3, 1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
@pytest.mark.parametrize("kind", ["sh-full", "sh-reduced"])
def test_equal_rows_share_their_multipliers_by_weight(kind, kernel):
    def table(rows, w, solver):
        features = rbf_kernel(X, gamma=2)[np.ix_(rows, rows)] if kernel != "rbf" else X[rows]
        problem = make(kind, features, y[rows], 3, kernel=kernel, gamma=2, sample_weight=w)
        return multipliers(problem.solve(solver, tol=1e-9))

    once = table(np.arange(30), np.full(30, 4), "active")
    for solver in ("active", "pg", "interior"):
        twice = table(np.tile(np.arange(30), 2), np.repeat([1, 3], 30), solver)
        assert_allclose(twice, np.r_[once / 4, 3 * once / 4], atol=1e-2)
