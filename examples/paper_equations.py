"""Check equations (23) and (24) of Mroueh et al. (2012) by hand, with H = K ⊗ G."""

import numpy as np
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

import simplexcvx as sx


def main(C0=10.0, gamma=0.5):
    X, y = load_iris(return_X_y=True)
    X, y, T = scale(X)[::3], y[::3], 3
    problem = sx.SCProblem(X, y, C=C0, gamma=gamma)
    solution = problem.solve("reference", tol=1e-9)
    print(problem.dual())

    codes, alpha = sx.simplex_code(T), solution.alpha
    H = np.kron(rbf_kernel(X, gamma=gamma), codes @ codes.T)
    dual_value = -alpha.ravel() @ H @ alpha.ravel() / 2 + alpha.sum() / (T - 1)
    ceiling = C0 * (1 - np.eye(T)[y])
    errors = {
        "(23) a_i = −Σ_y α_i^y c_y": np.abs(solution.a + alpha @ codes).max(),
        "(24) 0 ≤ α_i^y ≤ C₀(1 − δ)": np.abs(alpha - np.clip(alpha, 0, ceiling)).max(),
        "(24) its value is the primal's": abs(dual_value / solution.objective - 1),
    }
    for equation, error in errors.items():
        print(f"{equation:32} holds to {error:.0e}")
    print(problem.kkt(solution))
    return solution, errors


if __name__ == "__main__":
    main()
