"""Losses that are read from CVXPY, beside the tools that one would otherwise use.

Every time includes reading the loss, the kernel and all set-up, to a certified gap of 1e-6.
The part `rehline` needs `pip install rehline`.
"""

import sys
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import cvxpy as cp
import numpy as np
from common import header, load, parser, row, timed
from sklearn.datasets import make_classification
from sklearn.svm import SVC

import simplexcvx as sx


def solve(X, y, loss, C=10, **options):
    return sx.MarginProblem(X, y, loss=loss, C=C, **options).solve()


def report(work, peer, theirs, ours, solution):
    ratio = f"{ours / theirs:.2f}" if solution.status == "optimal" else "not certified"
    n, T = solution.scores.shape
    row(work, f"{n:,}", T, f"{ours:.2f}", peer, f"{theirs:.2f}", ratio)


def letter(folder):
    X, y = load(folder, "letter-train")
    theirs, _ = timed(SVC(C=10).fit, X, y)
    for loss in ("ww", "cs"):
        report(f"letter, `{loss}`", "`SVC`", theirs, *timed(solve, X, y, loss))


def cost_matrix(scores, own):
    classes = np.arange(own.shape[1])
    costs = np.sqrt(np.abs(classes[:, None] - classes))
    return cp.sum(cp.multiply(own @ costs, cp.pos(scores + 1 / classes[-1])), axis=1)


def squared(scores, own):
    return cp.sum(cp.multiply(~own, cp.square(cp.pos(scores + 1 / (own.shape[1] - 1)))), axis=1)


def amo(scores, own):
    return cp.max(cp.multiply(~own, cp.pos(scores + 1 / (own.shape[1] - 1))), axis=1)


def functions(folder):
    X, y = load(folder, "optdigits-train")
    theirs, _ = timed(lambda: sx.SCProblem(X, y, C=10).solve(), repeats=3)
    for loss in (cost_matrix, squared, amo):
        work = f"optdigits, function `{loss.__name__}`"
        report(work, "`sc`", theirs, *timed(solve, X, y, loss, repeats=3))


def row_losses(n, T):
    """Pairs of losses: one with data for each row, and its version without."""
    rng = np.random.default_rng(0)
    by_row = rng.uniform(0.5, 1.5, (n, 1)), rng.uniform(0.5, 1.5, (n, T)), rng.normal(size=(n, T))

    def sc(margin, cost, slope, S, own):
        hinges = cp.multiply(cost * ~own, cp.pos(S + margin / (T - 1)))
        return cp.sum(hinges + cp.multiply(slope / 100, S), axis=1)

    def cs(margin, cost, slope, S, own):
        worst = cp.max(cp.multiply(cost, S - S[own][:, None] + margin * ~own), axis=1)
        return worst + cp.sum(cp.multiply(slope / 100, S), axis=1)

    plain = [1, 1, 0]
    for loss, (k, name) in product((sc, cs), enumerate(["a margin", "costs", "a linear term"])):
        varied = [*plain[:k], by_row[k], *plain[k + 1 :]]
        yield f"`{loss.__name__}` with {name}", partial(loss, *varied), partial(loss, *plain)


def rows(folder):
    X, y = load(folder, "landsat-train", 1000, standardize=True)
    for (name, varied, plain), intercept in product(row_losses(len(y), len(set(y))), (False, True)):
        theirs, _ = timed(solve, X, y, plain, fit_intercept=intercept, repeats=5)
        ours = timed(solve, X, y, varied, fit_intercept=intercept, repeats=5)
        report(f"landsat, {name}{', intercept' * intercept}", "without", theirs, *ours)


def truncated(folder):
    sys.path.append(str(Path(__file__).parent.parent / "examples"))
    from truncated_hinge import hinge_less_tangent, tangent, truncated

    def five_steps(X, y, C):  # the example stops as soon as the tangents repeat
        solution, slopes = None, np.zeros((len(y), len(np.unique(y))))
        for _ in range(5):
            row_data = {"slopes": slopes}
            problem = sx.MarginProblem(X, y, loss=hinge_less_tangent, row_data=row_data, C=C)
            solution = problem.solve(warm_start=solution)
            slopes = tangent(solution, y, -0.5)
        return solution

    for name in ("landsat-train", "pendigits-train"):
        X, y = load(folder, name, 1000, standardize=True)
        rng = np.random.default_rng(0)
        y = np.where(rng.random(len(y)) < 0.15, rng.permutation(y), y)
        for C in (1, 10):
            theirs, _ = timed(truncated, X, y, steps=1, C=C, repeats=3)
            ours = timed(five_steps, X, y, C, repeats=3)
            report(f"{name}, five truncated steps, C = {C}", "one solve", theirs, *ours)


def rehline(_):
    from rehline import ReHLine

    X, y = load(None, "digits")
    rows, wrong = np.nonzero(y[:, None] != np.arange(10))

    def peer(tol):
        """One hinge for each row and wrong class, on the T weight vectors side by side."""
        directions = np.eye(10)[wrong] - np.eye(10)[y[rows]]
        design = (directions[:, :, None] * X[rows, None]).reshape(len(rows), -1)
        hinges = np.full((1, len(rows)), 10 / 9)
        model = ReHLine(U=hinges, V=hinges, tol=tol, max_iter=10**6)
        with warnings.catch_warnings(action="ignore"):
            model.fit(design)
        return model.coef_.reshape(10, -1)

    judge = sx.MarginProblem(X, y, loss="ww", kernel="linear")
    for tol in 10.0 ** -np.arange(2, 9):  # only the loosest run that reaches the gap is counted
        coef = peer(tol)
        if (gap := judge.certify(coef).gap) <= 1e-6:
            break
    ours = timed(solve, X, y, "ww", 1, kernel="linear", repeats=5)
    report("digits, linear `ww`", f"ReHLine, gap {gap:.0e}", timed(peer, tol, repeats=3)[0], *ours)


def reading(_):
    X, y = make_classification(
        2000, 30, n_informative=20, n_classes=50, n_clusters_per_class=1, random_state=0
    )
    whole, solution = timed(solve, X, y, "ww")
    built, _ = timed(sx.MarginProblem, X, y, loss="ww", repeats=3)
    report("reading `ww` alone", "the whole solve", whole, built, solution)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (letter, functions, rows, truncated, rehline, reading)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = arguments.parse_args()
    header("work", "n", "T", "seconds", "beside", "seconds", "ratio")
    for name in args.only:
        parts[name](args.folder)
