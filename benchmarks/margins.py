"""Losses that are read from CVXPY, beside the tools that one would otherwise use.

Every time includes reading the loss, the kernel and all set-up, to a certified gap of 1e-6.
The part `rehline` needs `pip install rehline`.
"""

import warnings
from functools import partial

import cvxpy as cp
import numpy as np
from common import header, load, parser, raced, row, timed
from sklearn.datasets import make_classification
from sklearn.svm import SVC, LinearSVC

import simplexcvx as sx


def solve(X, y, loss, C=10, **options):
    return sx.MarginProblem(X, y, loss=loss, C=C, **options).solve()


def report(work, peer, theirs, ours, solution):
    ratio = f"{ours / theirs:.2f}" if solution.status == "optimal" else "not certified"
    n, T = solution.scores.shape
    row(work, f"{n:,}", T, f"{ours:.2f}", peer, f"{theirs:.2f}", ratio)


def kernel(folder, names=("optdigits", "pendigits", "landsat"), repeats=7):
    for name in names:
        X, y = load(folder, f"{name}-train")
        for loss in ("ww", "cs"):
            peer = partial(SVC(C=10).fit, X, y)
            ours, theirs, solution = raced(partial(solve, X, y, loss), peer, repeats)
            report(f"{name}, `{loss}`", "`SVC`", theirs, ours, solution)


def letter(folder):
    kernel(folder, ["letter"], repeats=1)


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


def linear(folder):
    for name in ("optdigits", "landsat"):
        X, y = load(folder, f"{name}-train", standardize=True)
        T = len(set(y))
        peer = LinearSVC(C=T / (T - 1), multi_class="crammer_singer", fit_intercept=False)
        theirs, _ = timed(peer.set_params(random_state=0).fit, X, y, repeats=3)
        ours = timed(solve, X, y, "cs", 1, kernel="linear", repeats=3)
        report(f"{name}, linear `cs`", "`LinearSVC`", theirs, *ours)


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
    whole, solution = timed(solve, X, y, "ww", repeats=3)
    built, _ = timed(sx.MarginProblem, X, y, loss="ww", repeats=3)
    report("reading `ww` alone", "the whole solve", whole, built, solution)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kernel, letter, functions, linear, rehline, reading)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = arguments.parse_args()
    header("work", "n", "T", "seconds", "beside", "seconds", "ratio")
    for name in args.only:
        parts[name](args.folder)
