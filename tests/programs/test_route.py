"""solver="reference", and what each solver is given."""

import cvxpy as cp
import numpy as np
import pytest
from helpers import KINDS, assert_same_optimum, blobs, exact, make, needs_ecos, quietly, real

import simplexcvx as sx
from simplexcvx.operations.solve import solvers
from simplexcvx.solvers.reference import route

X, y = blobs()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", [*KINDS, "cs"])
def test_the_reference_is_a_cvxpy_solver_alone(kind, kernel):
    problem = make(kind, X, y, kernel=kernel)
    solution = problem.solve("reference")
    assert solution.solver in ("osqp", "ecos", "clarabel")
    assert {step.stage for step in solution.history} <= {"osqp", "ecos", "clarabel"}
    assert sx.compare(solution, problem.solve()).agree


def test_the_reference_goes_on_to_the_next_solver_and_its_form(monkeypatch):
    monkeypatch.setattr(route, "OSQP_BUDGET", 2)
    solution = make("sh-full", X, y).solve("reference")
    assert solution.history[0].stage == "osqp" and not solution.polished
    assert (solution.status, solution.solver, solution.form) == ("optimal", "clarabel", "primal")
    assert make("sh-full", X, y).solve("reference", "dual").form == "dual"


def test_advice_after_a_cvxpy_solver_points_to_the_reference():
    with pytest.warns(sx.ConvergenceWarning, match="try solver='reference'"):
        make("sc", X, y).solve("osqp", max_iter=2)
    with pytest.raises(ValueError, match="needs a named solver"):
        make("sc", X, y).solve("reference", solver_options={"max_iter": 3})


@needs_ecos
@pytest.mark.parametrize("kind", ["sc", "sh-full", "sh-reduced", "sh-relaxed"])
def test_ecos_at_a_large_C(kind):
    features, labels = blobs(150, T=5, p=8, spread=2)
    problem = make(kind, 100 + 10 * features, labels, 1e4, kernel="linear")
    assert problem.solve("ecos", polish=False).status == "optimal"


@needs_ecos
@pytest.mark.parametrize("kind", ["sh-relaxed", "hinge"])
def test_ecos_on_a_singular_square_matrix(kind):
    features, labels = real("iris")
    problem = make(kind, features[:, :2], labels, 10)
    assert problem.solve("ecos", "dual", tol=1e-5, polish=False).status == "optimal"


@pytest.mark.parametrize("kind", ["sh-relaxed", "hinge"])
def test_the_size_limit_goes_by_what_is_built(kind):
    features, labels = blobs(1100, T=10)
    problem = make(kind, features, labels)
    assert sum(each.size for each in problem.dual().problem.variables()) <= 2200
    assert (
        solvers(problem._statement, "ecos" if "ECOS" in cp.installed_solvers() else "osqp")[0].form
        == "dual"
    )
    with pytest.raises(ValueError, match="Too large"):
        problem.primal()
    make(kind, features, labels, kernel="poly", degree=2).primal()
    with pytest.raises(ValueError, match=r"Too large.*10,240,000"):
        make(kind, *blobs(3200)).dual()


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("kind", ["sh-relaxed", "hinge"])
def test_wide_linear_features_take_the_square_matrix_too(kind, fit_intercept):
    data, options = blobs(p=30), {"kernel": "linear", "fit_intercept": fit_intercept}
    program = make(kind, *data, **options).dual()
    assert "shared" not in [each.name() for each in program.problem.variables()]
    assert_same_optimum(program.solve("osqp", polish=False), exact(kind, *data, **options))


def test_a_time_limit_that_went_into_building_says_so(monkeypatch):
    clock = iter(np.arange(0, 1e4, 100))
    monkeypatch.setattr(route, "perf_counter", lambda: next(clock))
    solution = quietly(make("sc", X, y).solve, "osqp", time_limit=1e-4)
    assert "Building and factoring the program took 100 s" in solution.notes[0]
