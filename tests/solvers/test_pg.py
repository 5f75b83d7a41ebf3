"""The projected gradient, on what a plain one finds hard."""

import numpy as np
import pytest
from helpers import SVMS, assert_same_optimum, blobs, exact, make, real
from scipy import sparse
from scipy.linalg import lapack


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", SVMS)
def test_a_large_C_on_real_data(kind, kernel, fit_intercept):
    X, y = real("iris")
    options = {"kernel": kernel, "fit_intercept": fit_intercept, "sample_weight": 1 + y % 2}
    solution = make(kind, X, y, 1000, **options).solve("pg", max_iter=1000)
    assert (solution.status, solution.solver) == ("optimal", "pg")
    assert_same_optimum(solution, make(kind, X, y, 1000, **options).solve())


@pytest.mark.parametrize("kind", SVMS)
@pytest.mark.parametrize("name", ["wine", "digits"])
def test_real_data(name, kind):
    X, y = real(name)
    solution = make(kind, X, y, fit_intercept=name == "wine").solve("pg")
    assert_same_optimum(solution, exact(kind, X, y, fit_intercept=name == "wine"))


def test_a_step_that_cannot_be_projected_is_shortened():
    solution = make("sc", *real("digits"), 1000, kernel="linear").solve("pg", max_iter=2000)
    assert solution.status == "optimal"


@pytest.mark.parametrize("kind", ["sc", "sh-full"])
def test_sparse_features_take_the_steps_of_dense_ones(kind):
    X, y = blobs(90, p=20)
    X[X < 0.5] = 0
    dense, thin = (
        make(kind, rows, y, kernel="linear").solve("pg") for rows in (X, sparse.csr_array(X))
    )
    assert dense.n_iter == thin.n_iter
    assert_same_optimum(dense, thin)


@pytest.mark.parametrize(("kernel", "p"), [("rbf", 3), ("linear", 200)])
def test_it_factors_nothing_of_the_size_of_K(kernel, p, monkeypatch):
    sizes = []
    for module, name in (
        (np.linalg, "eigh"),
        (np.linalg, "qr"),
        (np.linalg, "inv"),
        (lapack, "dpotrf"),
    ):
        factor = getattr(module, name)
        spy = lambda A, f=factor, **options: sizes.append(min(A.shape)) or f(A, **options)  # noqa: E731
        monkeypatch.setattr(module, name, spy)
    assert make("sh-full", *blobs(100, p=p), 0.1, kernel=kernel).solve("pg").status == "optimal"
    assert max(sizes) == 50


def test_the_rank_is_held_to_the_memory_at_hand(monkeypatch):
    problem, ranks, eigh = make("sc", *blobs(300)), [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda A: ranks.append(len(A)) or eigh(A))
    monkeypatch.setattr("simplexcvx.basics.memory.fits", lambda floats: floats <= 300**2)
    assert problem.solve("pg").status == "optimal" and max(ranks) < 60


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("kind", SVMS)
def test_a_kernel_that_is_zero(kind, fit_intercept):
    problem = make(
        kind, np.zeros((9, 2)), np.arange(9) % 3, kernel="linear", fit_intercept=fit_intercept
    )
    assert problem.solve("pg").objective == pytest.approx(9)
