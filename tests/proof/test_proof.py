"""Proofs against closed forms and against the certificate, and the checker against bad points."""

import ast
import runpy
from concurrent.futures import ThreadPoolExecutor
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pytest
from flint import ctx, fmpq
from helpers import ROOT, SVMS, blobs, make
from scipy import sparse

import simplexcvx as sx
from simplexcvx.basics import memory
from simplexcvx.kernels import Kernel
from simplexcvx.proof import check, losses, search
from simplexcvx.proof.statement import ExactProblem, rational

X, y = blobs(18, T=4, spread=1.5)
NAMED = ["ww", "cs", "amo", "ats", "atm", "reinforced"]


def encloses(proof, value, digits=30):
    return Fraction(proof.lower) <= value <= Fraction(proof.upper) and proof.digits >= digits


@pytest.mark.parametrize("kind", SVMS)
@pytest.mark.parametrize("s", [3.0, 0.1, 1e5])
def test_orthogonal_rows(kind, s):
    proof = make(kind, s * np.eye(7), np.arange(7) % 3, 1e3, kernel="linear").prove()
    assert encloses(proof, 7 / (2 * Fraction(s) ** 2))


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("kind", SVMS)
def test_at_a_small_C_every_row_has_its_full_weight(kind, kernel):
    C, exact = 1e-5, np.frompyfunc(Fraction, 1, 1)
    K = exact(X) @ exact(X).T
    K = (Fraction(0.3) * K + 1) ** 2 if kernel == "poly" else K
    G = np.where(y[:, None] == y, Fraction(1), Fraction(-1, 3))
    proof = make(kind, X, y, C, kernel=kernel, gamma=0.3, degree=2, coef0=1).prove(60)
    assert encloses(proof, Fraction(C) * 18 - Fraction(C) ** 2 * (K * G).sum() / 2, 60)


def test_two_rows_under_the_rbf_kernel():
    """Their optimum is 1/(1 − k), where k is their kernel."""
    proof = sx.SCProblem([[0], [2]], [0, 1], C=10, gamma=0.25).prove(22)
    value = 1 / (1 - Fraction(Decimal(-1).exp(Context(60))))
    assert encloses(proof, value, 22) and "1.58197670686932642438" in repr(proof)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("kind", [*SVMS, *NAMED])
def test_weights_equal_repeated_rows_and_lie_in_the_certificate(kind, fit_intercept):
    def build(X, y, **options):
        options |= {"gamma": 0.5, "fit_intercept": fit_intercept, "C": 3}
        return (
            sx.MarginProblem(X, y, loss=kind, **options)
            if kind in NAMED
            else make(kind, X, y, **options)
        )

    w = np.arange(18) % 3
    weighted = build(sparse.csr_array(X), y, sample_weight=w)
    one, other = weighted.prove(), build(X.repeat(w, axis=0), y.repeat(w)).prove()
    assert max(one.lower, other.lower) <= min(one.upper, other.upper)
    assert min(one.digits, other.digits) >= 30
    solution = weighted.solve(tol=1e-10)
    assert solution.lower_bound <= one.lower <= one.upper <= solution.objective


def test_a_named_loss_with_a_hull():
    problem = sx.MarginProblem(X, y, loss="cs", constraint="full", C=10)
    proof, solution = problem.prove(), problem.solve()
    assert solution.lower_bound <= proof.lower <= solution.objective and proof.digits >= 30


def test_what_float64_cannot_certify_is_proved():
    counts = np.random.default_rng(0).integers(0, 10_000, size=(12, 2000))
    problem = sx.SHProblem(counts, np.arange(12) % 3, kernel="linear")
    with pytest.warns(sx.ConvergenceWarning, match=r"problem.prove\(\)"):
        solution = problem.solve()
    proof = problem.prove()
    assert proof.digits >= 30 and solution.lower_bound <= proof.lower <= solution.objective


@pytest.mark.parametrize("hull", [None, "reduced"])
def test_the_checker_gives_true_bounds_for_bad_points(hull):
    """Three unit vectors with an intercept, at C = 1/2, have the optimum 9/8."""
    terms = [losses.terms("sh", hull, 0, c, 3) for c in range(3)]
    problem = ExactProblem(np.eye(3), np.arange(3), 0.5, np.ones(3), Kernel("linear"), True, terms)
    optimum, u = fmpq(9, 8), rational(np.zeros(problem.t.shape))
    with ctx.workprec(200):
        for own, feasible in [
            ([1, 1, 1], True),
            ([2, 2, 2], False),
            ([1, 1, 0], False),
            ([-1] * 3, False),
        ]:
            u[:, 0, 1] = [fmpq(each, 2) for each in own]
            bound = check.lower_bound(problem, u)
            assert abs(bound - optimum) < 1e-50 if feasible else not bound.is_finite()
        rng = np.random.default_rng(0)
        for _ in range(50):
            coef = rng.choice([0.75, 3]) * np.eye(3) + rng.normal() + 0.01 * rng.normal(size=(3, 3))
            assert check.upper_bound(problem, coef, rng.normal() * np.ones(3)) >= optimum
        if hull:  # the model is shrunk to the codes themselves
            assert abs(check.upper_bound(problem, 9 * np.eye(3), np.zeros(3)) - 1.5) < 1e-50


def test_a_search_that_falls_short_returns_what_it_proved(monkeypatch, capsys):
    problem, points = make("sc", X, y, 10), search.points
    best = problem.prove()
    monkeypatch.setattr(search, "points", lambda *given: [next(points(*given))] * 20)
    with pytest.warns(sx.ConvergenceWarning, match=r"Only \d+ of 30 digits"):
        rough = problem.prove(verbose=True)
    assert rough.lower < best.lower and best.upper < rough.upper
    assert capsys.readouterr().err.count("round") == 11


@pytest.mark.parametrize(
    ("problem", "digits", "message"),
    [
        (lambda: make("ls", X, y), 30, "six named hinge"),
        (lambda: make("hinge", X, y), 30, "six named hinge"),
        (lambda: sx.MarginProblem(X, y, loss=lambda S, own: -S[own]), 30, "six named hinge"),
        (lambda: make("sc", X @ X.T, y, kernel="precomputed"), 30, "computes the kernel itself"),
        (lambda: make("sc", X, y, kernel="poly", degree=1, coef0=-1e-30), 30, "coef0 >= 0"),
        (lambda: make("sc", *blobs(3000)), 30, "Too large: a proof on 3,000 rows"),
        (lambda: make("sc", X, y), 0, "digits"),
        (lambda: make("sc", X, y), 1000, "the limit is 250"),
    ],
)
def test_refusals_come_before_any_solve(problem, digits, message, monkeypatch):
    monkeypatch.setattr("simplexcvx.driver.driver._try", lambda *_: pytest.fail("it solved"))
    monkeypatch.setattr(memory, "available", lambda: 5e8)
    with pytest.raises(ValueError, match=message):
        problem().prove(digits)


def test_proofs_in_threads_do_not_disturb_each_other():
    before, digits = ctx.prec, [30, 5, 60, 10] * 2
    with ThreadPoolExecutor(4) as pool:
        proofs = list(pool.map(lambda each: make("sc", X, y).prove(each), digits))
    assert all(proof.digits >= wanted for proof, wanted in zip(proofs, digits))
    assert ctx.prec == before


def test_the_checker_imports_neither_the_search_nor_the_certificate():
    for name in ("losses", "statement", "check"):
        tree = ast.parse((ROOT / "simplexcvx" / "proof" / f"{name}.py").read_text("utf-8"))
        ours = {each.module for each in ast.walk(tree) if getattr(each, "level", 0)}
        assert ours and ours <= {"basics.coding", "kernels", "losses", "statement"}


def test_the_page_of_reference_values():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference_values.py"))
    assert script["page"]() == script["PAGE"].read_text("utf-8")
