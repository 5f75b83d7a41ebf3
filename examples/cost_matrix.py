"""A variant: a cost matrix in the SC loss. Costs are keyed by label, not by position."""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix

import simplexcvx as sx


def fit(X, y, costs):
    """`costs` maps (true, predicted) to the cost of that mistake; the others cost 1."""
    program = sx.SCProblem(X, y).primal()
    cost = np.array(
        [[costs.get((true, said), 1.0) for said in program.classes] for true in program.classes]
    )
    loss = cp.sum(cp.multiply(program.own @ cost, program.slack), axis=1)
    return program.extend(loss=loss).solve()


if __name__ == "__main__":
    iris = load_iris()
    X, y = iris.data[:, :2], iris.target_names[iris.target]
    for costs in ({}, {("virginica", "versicolor"): 2}):
        print(f"Costs {costs}:\n{confusion_matrix(y, fit(X, y, costs).predict(X))}")
