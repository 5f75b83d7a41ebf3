"""The logistic loss, beside `sc` and beside scikit-learn's `newton-cg`.

Every time includes reading the loss and all set-up, to a certified gap of 1e-6.
"""

from functools import partial

import cvxpy as cp
import numpy as np
from common import header, load, problem, raced, row, run_parts, timed
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from speed import documents, shown

import simplexcvx as sx


def softmax(scores, own):
    return cp.log_sum_exp(scores, axis=1) - cp.sum(cp.multiply(own, scores), axis=1)


def solve(X, y, loss="logistic", **options):
    return sx.MarginProblem(X, y, loss=loss, **options).solve()


def kernel(folder):
    header("data", "n", '`"logistic"`', "as a function", "`sc`")
    for name in ("optdigits", "landsat", "pendigits"):
        X, y = load(folder, f"{name}-train")
        pair = (partial(solve, X, y, loss, C=10) for loss in ("logistic", softmax))
        named, own, solution = raced(*pair, repeats=3)
        sc = timed(lambda X=X, y=y: problem("sc", X, y, 10).solve())
        row(name, f"{len(y):,}", shown(named, solution), shown(own, solution), shown(*sc))


def linear(folder):
    header("data", "n", "p", "C", "seconds", "`newton-cg`", "ratio")
    sets = {name: load(folder, f"{name}-train") for name in ("optdigits", "letter")}
    sets = {name: (scale(X), y) for name, (X, y) in sets.items()}
    for name, (X, y) in (sets | {"text-like": documents(words=50_000, T=10)}).items():
        for C in (1, 100):
            options, T = {"C": C, "kernel": "linear", "fit_intercept": True}, len(set(y))
            judge = sx.MarginProblem(X, y, loss="logistic", **options)
            for tol in 10.0 ** -np.arange(4, 12):  # the loosest run that reaches the gap counts
                peer = LogisticRegression(C=C * T / (T - 1), solver="newton-cg", tol=tol)
                if judge.certify(peer.fit(X, y).coef_, peer.intercept_).gap <= 1e-6:
                    break
            ours, theirs, solution = raced(
                partial(solve, X, y, **options), partial(peer.fit, X, y), 3
            )
            figures = shown(ours, solution), f"{theirs:.2f}", f"{ours / theirs:.1f}"
            row(name, *(f"{each:,}" for each in X.shape), C, *figures)


if __name__ == "__main__":
    run_parts(__doc__, kernel, linear)
