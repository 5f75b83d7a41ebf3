"""A method of several solves: the truncated hinge (Wu and Liu, 2007), on labels with noise.

Let u be the lead of a row's own class over its best rival. The loss max(0, 1 − u) − max(0, s − u)
stops growing below u = s, so a wrong label pulls less. It is a difference of convex functions, and
each step replaces the second by its tangent at the last model.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import make_blobs

import simplexcvx as sx


def hinge_less_tangent(scores, own, slopes):
    hinge = cp.max(scores + ~own, axis=1) - scores[own]
    return hinge - cp.sum(cp.multiply(slopes, scores), axis=1)


def tangent(solution, y, s):
    """The slopes of max(0, s − u) in each row's scores."""
    own = y[:, None] == solution.classes
    rivals = np.where(own, -np.inf, solution.scores)
    beyond = solution.scores[own] - rivals.max(axis=1) < s
    return beyond[:, None] * (np.eye(own.shape[1])[rivals.argmax(axis=1)] - own)


def truncated(X, y, s=-0.5, steps=5, **options):
    slopes, solution = np.zeros((len(y), len(np.unique(y)))), None
    for _ in range(steps):
        row_data = {"slopes": slopes}
        problem = sx.MarginProblem(X, y, loss=hinge_less_tangent, row_data=row_data, **options)
        solution = problem.solve(warm_start=solution)
        if np.array_equal(slopes, slopes := tangent(solution, y, s)):
            break
    return solution


def main(n=1000, **protocol):
    X, y = make_blobs(2 * n, centers=[[0, 0], [4, 0], [2, 3.5]], random_state=0)
    # Of the training rows far to the right, half are labelled as the class on the left.
    noisy = np.where((X[:n, 0] > 4) & (np.random.default_rng(0).random(n) < 0.5), 0, y[:n])
    study = sx.study(
        X[:n],
        noisy,
        test=(X[n:], y[n:]),  # with clean labels
        formulations={"truncated": truncated, "cs": "cs", "sc": "sc"},
        grid={"truncated": {"s": [-1, 0]}},
        kernel="linear",
        fit_intercept=True,
        **{"Cs": [1], "train_size": 150, "repeats": 8} | protocol,
    )
    print(study)
    return study


if __name__ == "__main__":
    main()
