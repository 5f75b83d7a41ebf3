"""A failure names its true cause, and only cures that apply."""

import cvxpy as cp
import numpy as np
import pytest
from helpers import blobs, quietly, real

import simplexcvx as sx
from simplexcvx.basics import memory
from simplexcvx.solvers.quadratic import active

X, y = real("iris")
UNSET = cp.Parameter(nonneg=True, name="margin")


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda S, own: cp.pos(1e12 - S[own]) ** 1.5 + cp.abs(S[own]), "badly scaled loss"),
        (lambda S, own: 2 * cp.pos(cp.log(1 + cp.exp(-S[own]))), "fail at its log"),
        (lambda S, own: cp.pos(UNSET - S[own]), "margin has no value: set its value"),
    ],
)
def test_a_loss_that_cannot_be_solved(loss, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        sx.MarginProblem(X, y, loss=loss, kernel="linear").solve()


@pytest.mark.parametrize("standardize", [False, True])
def test_standardising_is_advised_only_where_it_is_still_to_do(standardize):
    problem = sx.SCProblem(*real("wine", 4, standardize), kernel="linear")
    note = quietly(problem.solve, "interior", tol=1e-17).notes[0]
    assert ("tandardise" in note) != standardize and "ower C" in note


def test_scatter_speaks_of_mu_and_the_bias():
    rows, labels = blobs(48, T=5, p=1, spread=2)
    problem = sx.ScatterProblem(rows, labels, loss="logistic", kernel="linear")
    (note,) = problem.solve().notes
    assert "aise mu" in note and "bias" in note and " C" not in note
    assert "mu = " in repr(problem.primal()) and "C = " not in repr(problem.dual())


def test_an_objective_on_the_edge_of_its_domain_is_a_number():
    program = sx.SCProblem(*real("wine"), kernel="linear").primal()
    solution = program.extend(penalty=cp.sum(program.coef[0] ** 1.5)).solve()
    assert solution.objective == pytest.approx(25.115, abs=5e-4) and solution.status == "optimal"


def test_a_loss_of_too_many_classes_is_refused_before_it_is_read(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 10**9)
    with pytest.raises(ValueError, match=r"Too large: reading a loss.* 300 classes"):
        sx.MarginProblem(np.eye(300), np.arange(300), loss="ww")


def test_the_refusal_names_what_takes_the_memory(monkeypatch):
    problem = sx.MarginProblem(*blobs(3000, T=30), loss="ww", kernel="linear")
    monkeypatch.setattr(memory, "available", lambda: 5 * 10**7)
    with pytest.raises(ValueError, match="29 unknowns for each of 3,000 rows"):
        problem.solve("interior")


def test_running_out_of_memory_keeps_the_best_point(monkeypatch):
    rounds = active._rounds

    def fails_after_one_point(*arguments):
        yield next(rounds(*arguments))
        raise MemoryError

    monkeypatch.setattr(active, "_rounds", fails_after_one_point)
    with pytest.warns(sx.ConvergenceWarning, match="ran out of memory"):
        solution = sx.SCProblem(*blobs(600, spread=2)).solve("active", tol=1e-12)
    assert 0 < solution.lower_bound < solution.objective < np.inf
