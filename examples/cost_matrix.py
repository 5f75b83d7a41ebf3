"""A variant: a cost matrix in the SC loss. Costs are keyed by label, not by position."""

import cvxpy as cp
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix

import simplexcvx as sx


def fit(X, y, costs):
    """`costs` maps (true, predicted) to the cost of that mistake; the others cost 1."""

    def loss(scores, own, classes):
        matrix = [[costs.get((a, b), float(a != b)) for b in classes] for a in classes]
        return cp.sum(cp.multiply(own @ matrix, cp.pos(scores + 1 / (len(classes) - 1))), axis=1)

    return sx.MarginProblem(X, y, loss=loss).solve()


def main():
    iris = load_iris()
    X, y = iris.data[:, :2], iris.target_names[iris.target]
    solutions = []
    for costs in ({}, {("virginica", "versicolor"): 2}):
        solutions.append(solution := fit(X, y, costs))
        print(f"Costs {costs}: {solution}\n{confusion_matrix(y, solution.predict(X))}")
    return solutions


if __name__ == "__main__":
    main()
