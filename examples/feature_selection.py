"""A variant: a group penalty drops a feature from all classes at once."""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import simplexcvx as sx


def select(X, y, strength=15):
    program = sx.SCProblem(X, y, kernel="linear", fit_intercept=True).primal()
    groups = cp.sum(cp.norm(program.coef, 2, axis=0))
    return program.extend(penalty=strength * groups).solve()


def main():
    wine = load_wine()
    solution = select(scale(wine.data), wine.target)
    print(f"{solution.status}, with a gap of {solution.gap:.1e}")
    print("Kept:", *np.array(wine.feature_names)[solution.coef.any(axis=0)], sep="\n  ")
    return solution


if __name__ == "__main__":
    main()
