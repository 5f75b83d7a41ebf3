"""How near is your own solver to the optimum? Here: coordinate ascent for relaxed SH-SVM."""

import warnings

import numpy as np
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx


def my_solver(K, y, C, sweeps):
    """Returns one row of coefficients per class, as `certify` takes them."""
    codes = sx.simplex_code(y.max() + 1)
    H = K * (codes[y] @ codes[y].T)
    alpha = np.zeros(len(y))
    for i in np.tile(np.arange(len(y)), sweeps):
        alpha[i] = np.clip(alpha[i] + (1 - H[i] @ alpha) / H[i, i], 0, C)
    return codes @ codes[y].T * alpha


def main():
    X, y = load_iris(return_X_y=True)
    K = rbf_kernel(X, gamma=0.5)
    problem = sx.SHProblem(K, y, constraint="relaxed", C=1.0, kernel="precomputed")
    verdicts = []
    for sweeps in (1, 10, 100, 1000):
        with warnings.catch_warnings(action="ignore", category=sx.ConvergenceWarning):
            verdict = problem.certify(my_solver(K, y, 1.0, sweeps))
        print(f"{sweeps:>4} sweeps: gap {verdict.gap:.1e}, {verdict.status}")
        verdicts.append(verdict)
    return verdicts


if __name__ == "__main__":
    main()
