"""A variant: a cost matrix in the SC loss. Costs are keyed by label, not by position."""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix

import simplexcvx as sx


def fit(X, y, costs):
    """`costs` maps (true, predicted) to the cost of that mistake; the others cost 1."""
    classes = np.unique(y)  # the columns of `scores` and `own`
    matrix = [
        [costs.get((true, said), float(true != said)) for said in classes] for true in classes
    ]

    def loss(scores, own):
        return cp.sum(cp.multiply(own @ matrix, cp.pos(scores + 1 / (len(classes) - 1))), axis=1)

    return sx.MarginProblem(X, y, loss=loss).solve()


if __name__ == "__main__":
    iris = load_iris()
    X, y = iris.data[:, :2], iris.target_names[iris.target]
    for costs in ({}, {("virginica", "versicolor"): 2}):
        solution = fit(X, y, costs)
        print(f"Costs {costs}: {solution}\n{confusion_matrix(y, solution.predict(X))}")
