"""A first exact solution: the primal and the dual of SC-SVM meet, and so does the fast path."""

from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import simplexcvx as sx


def main():
    X, y = load_wine(return_X_y=True)
    X = scale(X)
    problem = sx.SCProblem(X, y, C=1.0)
    primal = problem.solve("clarabel", form="primal", tol=1e-8)
    dual = problem.solve("osqp", form="dual", tol=1e-8)
    fast = problem.solve()
    print(sx.compare(primal, dual, fast, y=y))
    print(f"The gap proves {fast.is_certain(X).sum()} of the fast path's {len(y)} predictions.")
    return primal, dual, fast


if __name__ == "__main__":
    main()
