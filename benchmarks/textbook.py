"""Our CVXPY encoding against the textbook script, on 300 rows of digits with the RBF kernel.

Both solve SC-SVM, with no polish of ours. Our certificate judges both, at a gap of 1e-6.
"""

import cvxpy as cp
import numpy as np
from common import header, load, row, timed
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx
from simplexcvx.certificate import Candidate

X, y = load(None, "digits", 300)
T, TOL = 10, 1e-6
SETTINGS = {
    "osqp": [{"eps_abs": eps, "eps_rel": eps} for eps in (1e-4, 1e-5, 1e-6, 1e-7, 1e-8)],
    "clarabel": [{"tol_gap_rel": eps, "tol_gap_abs": eps} for eps in (1e-6, 1e-7, 1e-8, 1e-9)],
}


def textbook(solver, settings):
    K, codes = rbf_kernel(X, gamma=1 / (X.shape[1] * X.var())), sx.simplex_code(T)
    alpha, H = cp.Variable(len(y) * T), cp.psd_wrap(np.kron(K, codes @ codes.T))
    objective = cp.Maximize(cp.sum(alpha) / (T - 1) - cp.quad_form(alpha, H) / 2)
    cp.Problem(objective, [alpha >= 0, alpha <= 1 - np.eye(T)[y].ravel()]).solve(
        solver.upper(), **settings
    )
    return -alpha.value.reshape(-1, T)


def compiled(solver, form):
    return getattr(sx.SCProblem(X, y), form)().problem.get_problem_data(solver.upper())


header("solver", "form", "ours", "gap", "build and compile", "textbook", "gap", "speed-up")
for solver, ladder in SETTINGS.items():
    ours, solution = timed(
        lambda s=solver: sx.SCProblem(X, y).solve(s, tol=TOL, polish=False), repeats=3
    )
    building, _ = timed(compiled, solver, solution.form, repeats=3)
    for settings in ladder:  # only the loosest run that reaches the gap is counted
        theirs, B = timed(textbook, solver, settings)
        if (gap := sx.SCProblem(X, y)._statement.objectives.bounds(Candidate(B)).gap) <= TOL:
            break
    times = f"{ours:.2f} s", f"{solution.gap:.0e}", f"{building / ours:.1%}", f"{theirs:.2f} s"
    row(solver, solution.form, *times, f"{gap:.0e}", f"{theirs / ours:.1f}×")
