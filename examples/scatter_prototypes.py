"""Scatter prototypes start at the class means, and move to the borders as mu grows.

Needs the `plot` extra; writes prototypes.png.
"""

from matplotlib import pyplot
from sklearn.datasets import make_blobs

import simplexcvx as sx
from simplexcvx import plots


def main(path="prototypes.png"):
    X, y = make_blobs(150, centers=[[0, 3], [-3, -2], [3, -1]], cluster_std=1.2, random_state=0)
    figure, axes = pyplot.subplots(1, 3, figsize=(11, 3.6), sharey=True, layout="constrained")
    solutions = sx.ScatterProblem(X, y, kernel="linear").path([1 / 50, 0.05, 0.5])
    for ax, solution in zip(axes, solutions):
        plots.regions(solution, X, y, ax=ax)
        ax.scatter(*solution.prototypes.T, marker="*", s=220, color="black")
        ax.set_title(f"μ = {solution.C:g}: {len(solution.support)} support vectors")
        print(f"mu {solution.C:g}, rho {solution.rho:.2f}: {solution.prototypes.round(2).tolist()}")
    for ax in axes[:-1]:
        ax.get_legend().remove()
    figure.savefig(path)
    return X, y, solutions


if __name__ == "__main__":
    main()
