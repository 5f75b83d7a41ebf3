"""How fast does your own solver near the optimum? Here: coordinate ascent for relaxed SH-SVM."""

import numpy as np
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx


def my_solver(K, y, C):
    """Yields α and its model after each sweep over the rows."""
    codes = sx.simplex_code(y.max() + 1)
    H, alpha = K * (codes[y] @ codes[y].T), np.zeros(len(y))
    while True:
        for i in range(len(y)):
            alpha[i] = np.clip(alpha[i] + (1 - H[i] @ alpha) / H[i, i], 0, C)
        yield {"alpha": alpha, "coef": codes @ codes[y].T * alpha}


def main():
    X, y = load_iris(return_X_y=True)
    K = rbf_kernel(X, gamma=0.5)
    problem = sx.SHProblem(K, y, constraint="relaxed", C=1.0, kernel="precomputed")
    ours, mine = problem.solve("pg"), problem.trace(my_solver(K, y, 1.0), name="mine", max_iter=500)
    print(sx.compare(ours, mine))
    sx.plots.convergence(ours, mine).figure.savefig("check_your_solver.png")
    print("The curves are in check_your_solver.png.")
    return ours, mine


if __name__ == "__main__":
    main()
