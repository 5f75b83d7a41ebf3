"""The relaxed loss is not Fisher consistent: more data does not bring it to the Bayes rule.

x is uniform on [0, 1]. The classes have probabilities 0.55, 0.35 and 0.10 on its left half, and
the first two swap on its right half. The relaxed loss scores both of them 1 everywhere.
"""

import warnings

import numpy as np

import simplexcvx as sx


def probabilities(x):
    return np.where(x < 0.5, [0.55, 0.35, 0.10], [0.35, 0.55, 0.10])


def excess_error(constraint, n, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(n, 1))
    y = (rng.uniform(size=(n, 1)) > probabilities(x).cumsum(axis=1)).sum(axis=1)
    problem = sx.SHProblem(x, y, constraint=constraint, C=30 / np.sqrt(n), gamma=20)
    grid = np.linspace(0, 1, 2000)[:, None]
    with warnings.catch_warnings(action="ignore", category=sx.ModelWarning):
        predicted = problem.solve().predict(grid)  # the rare class is rightly never predicted
    p = probabilities(grid)
    return np.mean(p.max(axis=1) - p[np.arange(len(grid)), predicted])


def main(sizes=(100, 400, 1600), draws=5):
    print("Error rate above Bayes's\n    n  relaxed     full")
    for n in sizes:
        relaxed, full = (
            np.mean([excess_error(constraint, n, seed) for seed in range(draws)])
            for constraint in ("relaxed", "full")
        )
        print(f"{n:>5}  {relaxed:7.3f}  {full:7.3f}")
    return relaxed, full


if __name__ == "__main__":
    main()
