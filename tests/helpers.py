"""Data, and optima found without the library's builders, bounds or solvers."""

import warnings
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from sklearn import datasets
from sklearn.preprocessing import StandardScaler

import simplexcvx as sx

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"

HINGES = ["sc", "sh-full", "sh-reduced", "sh-relaxed"]
SVMS = [*HINGES, "sh-soft"]
LOSSES = ["hinge", "squared_hinge", "logistic"]
KINDS = [*SVMS, "ls", *LOSSES]
HAS_ECOS = "ECOS" in cp.installed_solvers()
needs_ecos = pytest.mark.skipif(not HAS_ECOS, reason="ECOS has no wheel here")
REFERENCE = ["clarabel", "osqp", pytest.param("ecos", marks=needs_ecos)]


def make(kind, X, y, C=1.0, **options):
    """A problem by name; a Scatter loss names the Scatter SVM."""
    if kind in LOSSES:
        return sx.ScatterProblem(X, y, loss=kind, **options)
    if kind in ("ww", "cs"):
        return sx.MarginProblem(X, y, loss=kind, C=C, **options)
    if kind == "sh-soft":
        options.setdefault("hull_cost", 0.3)
    if kind.startswith("sh-"):
        return sx.SHProblem(X, y, constraint=kind[3:], C=C, **options)
    return {"sc": sx.SCProblem, "ls": sx.LSProblem}[kind](X, y, C=C, **options)


def exact(kind, X, y, C=1.0, **options):
    solution = make(kind, X, y, C, **options).solve(tol=1e-10)
    assert solution.status == "optimal"
    return solution


def blobs(n=24, T=3, p=3, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % T
    return 1.5 * rng.normal(size=(T, p))[y] + spread * rng.normal(size=(n, p)), y


def real(name, step=1, standardize=True):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X, y = (X[:100], y[:100]) if name == "digits" else (X, y)
    return (StandardScaler().fit_transform(X) if standardize else X)[::step], y[::step]


def quietly(function, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sx.ConvergenceWarning)
        warnings.filterwarnings("ignore", ".*our polish went on")
        return function(*args, **kwargs)


def assert_same_optimum(a, b):
    """The two certificates overlap, so neither excludes the other's model."""
    assert a.lower_bound <= b.objective and b.lower_bound <= a.objective


def textbook(kind, X, y, C=1.0, fit_intercept=False, sample_weight=None):
    """The linear primal in per-class weights: (optimum, coef, intercept)."""
    (n, p), T = X.shape, y.max() + 1
    m, own = 1 / (T - 1), np.eye(T)[y]
    W, b = cp.Variable((T, p)), cp.Variable((1, T))
    S = X @ W.T + np.ones((n, 1)) @ b
    constraints = [cp.sum(W, axis=0) == 0, cp.sum(b) == 0 if fit_intercept else b == 0]
    loss = cp.pos(1 - cp.sum(cp.multiply(own, S), axis=1))
    if kind == "sc":
        loss = cp.sum(cp.multiply(1 - own, cp.pos(m + S)), axis=1)
    elif kind == "sh-soft":
        loss += 0.3 * cp.sum(cp.multiply(1 - own, cp.pos(-m - S)), axis=1)
    elif kind == "sh-full":
        constraints += [-m <= S, S <= 1]
    elif kind == "sh-reduced":
        constraints += [cp.multiply(1 - own, S) >= -m]
    w = np.ones(n) if sample_weight is None else sample_weight
    objective = (T - 1) / T * cp.sum_squares(W) / 2 + C * w @ loss
    tight = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
    value = cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL", **tight)
    return value, W.value, b.value[0]
