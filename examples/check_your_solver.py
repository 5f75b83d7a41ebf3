"""How fast does your own solver near the optimum? Here: coordinate ascent for relaxed SH-SVM."""

import warnings
from itertools import islice

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx


def my_solver(K, y, C):
    """Yields α after each sweep over the rows."""
    codes = sx.simplex_code(y.max() + 1)
    H = K * (codes[y] @ codes[y].T)
    alpha = np.zeros(len(y))
    while True:
        for i in range(len(y)):
            alpha[i] = np.clip(alpha[i] + (1 - H[i] @ alpha) / H[i, i], 0, C)
        yield alpha


def main(sweeps=300):
    X, y = load_iris(return_X_y=True)
    K, codes = rbf_kernel(X, gamma=0.5), sx.simplex_code(3)
    problem = sx.SHProblem(K, y, constraint="relaxed", C=1.0, kernel="precomputed")

    duals, pairs = [], []
    with warnings.catch_warnings(action="ignore", category=sx.ConvergenceWarning):
        for alpha in islice(my_solver(K, y, 1.0), sweeps):
            duals.append(problem.certify(alpha=alpha))  # against our optimum, which is found once
            coef = codes @ codes[y].T * alpha  # the model of α, one row per class
            pairs.append(problem.certify(coef, alpha=alpha))  # against each other: no solve
    print(f"after 1 sweep: {pairs[0]}\nafter {sweeps}: {pairs[-1]}")

    _, ax = pyplot.subplots(layout="constrained")
    for verdicts, label in ((pairs, "its model against its α"), (duals, "its α alone")):
        ax.semilogy(range(1, sweeps + 1), [verdict.gap for verdict in verdicts], label=label)
    ax.set(xlabel="sweeps of coordinate ascent", ylabel="certified relative gap")
    ax.legend()
    ax.figure.savefig("check_your_solver.png")
    print("The curve is in check_your_solver.png.")
    return duals, pairs


if __name__ == "__main__":
    main()
