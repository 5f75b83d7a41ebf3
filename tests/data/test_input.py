"""Bad input gets a clear error, and doubtful input a warning."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import KINDS, blobs, make, real
from scipy import sparse
from sklearn.metrics.pairwise import sigmoid_kernel

import simplexcvx as sx

X, y = blobs()
K = X @ X.T


def spoilt(array, value):
    array = np.array(array, dtype=float)
    array.flat[4] = value
    return array


@pytest.mark.parametrize("kind", ["sc", "sh-full", "ls", "hinge"])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": spoilt(X, np.nan)}, "NaN or infinity, first at row 1, column 1"),
        ({"X": sparse.csr_array(spoilt(X, np.inf))}, "NaN or infinity"),
        ({"X": X[:, 0]}, "2D array"),
        ({"y": spoilt(y, np.nan)}, "no label"),
        ({"y": [1, "a"] * 12}, "one type"),
        ({"y": [None, "a"] * 12}, "one type"),
        ({"y": 0 * y}, "only one class"),
        ({"y": y[1:]}, "24 rows but y has length 23"),
        ({"sample_weight": y[1:]}, "one weight per row"),
        ({"sample_weight": y - 1}, "negative"),
        ({"sample_weight": 0 * y}, "zero"),
        ({"sample_weight": y == 1}, "only one class"),
        ({"sample_weight": spoilt(y, np.nan)}, "NaN"),
        ({"X": 1e200 * X}, "overflows"),
        ({"kernel": "sigmoid"}, "choose from"),
        ({"gamma": -1}, "gamma must be"),
        ({"fit_intercept": "no"}, "True or False"),
        ({"kernel": "poly", "degree": 2.5}, "degree must be"),
        ({"kernel": "poly", "coef0": -3}, "not positive semidefinite.*coef0"),
        ({"kernel": "poly", "gamma": 1e200}, "overflows"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": "precomputed", "X": np.triu(K)}, "not symmetric"),
        ({"kernel": "precomputed", "X": K - np.eye(24)}, "not positive semidefinite"),
        ({"kernel": sigmoid_kernel}, "not positive semidefinite"),
        ({"kernel": lambda a, b: a}, "square"),
        ({"kernel": lambda a, b: np.nan * (a @ b.T)}, "NaN"),
    ],
)
def test_bad_data(kind, changes, message):
    with pytest.raises(ValueError, match=message):
        make(kind, **{"X": X, "y": y} | changes)


@pytest.mark.parametrize("C", [0, -1, np.nan, np.inf, "1", None])
def test_bad_C(C):
    with pytest.raises(ValueError, match="C must be a finite, positive number"):
        sx.SHProblem(X, y, C=C)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "magic"}, "unknown or not installed.*'clarabel'"),
        ({"solver": "direct"}, "does not take sc"),
        ({"solver": "pegasos"}, "kernel='linear'"),
        ({"form": "both"}, "choose from"),
        ({"tol": 0}, "tol must be"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"time_limit": -1}, "time_limit must be"),
        ({"solver_options": {"max_iter": 5}}, "named solver"),
        ({"warm_start": X}, "must be a Solution"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        sx.SCProblem(X, y).solve(**options)


def test_a_missing_solver_names_its_cure(monkeypatch):
    monkeypatch.setattr("cvxpy.installed_solvers", lambda: ["CLARABEL"])
    with pytest.raises(ValueError, match="pip install ecos"):
        sx.SCProblem(X, y).solve("ecos")


def test_mismatched_arguments():
    problem = sx.SCProblem(X, y)
    with pytest.raises(ValueError, match="Leave warm_start out"):
        problem.solve(warm_start=sx.SCProblem(X[:9], y[:9]).solve())
    with pytest.raises(ValueError, match=r"shape \(3, 24\)"):
        problem.certify(np.zeros((24, 3)))
    with pytest.raises(ValueError, match="no intercept"):
        problem.certify(np.zeros((3, 24)), [1, 0, 0])
    with pytest.raises(ValueError, match="has 2 columns"):
        problem.solve().predict(X[:, :2])
    with pytest.raises(ValueError, match="'soft' alone"):
        sx.SHProblem(X, y, hull_cost=1)
    with pytest.raises(ValueError, match="at least 2"):
        sx.simplex_code(1)


def test_reordered_columns_are_refused():
    frame = pd.DataFrame(X, columns=list("abc"))
    with pytest.raises(ValueError, match="in that order"):
        sx.SCProblem(frame, y).solve().predict(frame[list("cab")])


def test_too_large_for_cvxpy():
    with pytest.raises(ValueError, match=r"5,000 rows.*solver='auto'"):
        sx.SCProblem(*blobs(5000)).solve("osqp")


@pytest.mark.parametrize("kind", KINDS)
def test_too_large_for_memory(kind, monkeypatch):
    monkeypatch.setattr("simplexcvx.basics.memory.available", lambda: 10**9)
    with pytest.raises(ValueError, match=r"50,000 x 50,000.*GB.*Nystroem"):
        make(kind, *blobs(50_000)).solve()


def test_a_nearly_constant_kernel_gets_a_warning():
    with pytest.warns(sx.ModelWarning, match="nearly constant.*Standardise"):
        sx.SCProblem(X + np.array([0, 70, 10]), y).solve()


def test_a_class_that_is_never_predicted_gets_a_warning():
    with pytest.warns(sx.ModelWarning, match=r"\[1\] are never predicted.*Raise C"):
        sx.SCProblem(X, y, C=0.01, sample_weight=np.where(y == 1, 1e-3, 1), gamma=0.05).solve()


@pytest.mark.filterwarnings("error")
def test_ordinary_data_gets_no_warning():
    assert sx.SHProblem(*real("wine")).solve().notes == ()


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_callers_arrays_are_neither_changed_nor_kept(kind, kernel):
    given = [K.copy() if kernel == "precomputed" else X.copy(), y.copy(), np.ones(24)]
    before = [array.copy() for array in given]
    problem = make(kind, *given[:2], kernel=kernel, sample_weight=given[2])
    first = problem.solve()
    for array, copy in zip(given, before):
        assert np.array_equal(array, copy)
        array[:] = 0
    assert problem.solve().objective == pytest.approx(first.objective, 1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_problem_pickles(kind):
    problem = make(kind, X, y)
    copy = pickle.loads(pickle.dumps(problem))
    assert copy.solve().objective == pytest.approx(problem.solve().objective, 1e-6)


def test_a_solution_is_frozen_and_pickles():
    solution = sx.SCProblem(X, y).solve()
    copy = pickle.loads(pickle.dumps(solution))
    assert np.array_equal(copy.decision_function(X), solution.decision_function(X))
    assert b"cvxpy" not in pickle.dumps(solution)
    with pytest.raises(ValueError, match="read-only"):
        copy.coef[0, 0] = 1
    with pytest.raises(AttributeError):
        solution.status = "optimal"
