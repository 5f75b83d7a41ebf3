"""A variant: each row has its own cost for each mistake. The costs are row data."""

import cvxpy as cp
import numpy as np
from sklearn.datasets import make_blobs

import simplexcvx as sx


def costly(scores, own, costs):
    """The SC loss, with each wrong class weighted by what predicting it would cost."""
    return cp.sum(cp.multiply(costs, cp.pos(scores + 1 / (own.shape[1] - 1))), axis=1)


def costs_of(X, y):
    """n×3. Where the last feature is positive, it costs 8 times as much to predict 0 wrongly."""
    wrong = y[:, None] != np.arange(3)
    return wrong * np.where(X[:, -1:] > 0, [8, 1, 1], 1)


def mean_cost(model, X, y):
    return costs_of(X, y)[np.arange(len(y)), model.predict(X)].mean()


def main(n=300, **protocol):
    X, y = make_blobs(n, centers=[[0, 0, 0], [1.5, 0, 0], [0, 1.5, 0]], random_state=0)
    study = sx.study(
        X,
        y,
        formulations={"costly": costly, "sc": "sc"},
        row_data={"costs": costs_of(X, y)},
        scoring=lambda *held_out: -mean_cost(*held_out),
        **{"Cs": [0.1, 1, 10], "gamma": 0.1, "repeats": 1} | protocol,
    )
    print(study)
    return study


if __name__ == "__main__":
    main()
