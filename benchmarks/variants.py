"""The certificate of extended programs: are its bounds consistent, and what does it cost?

Each of 17 kinds of extension is solved by every solver that applies, to the end and cut short.
Exits with 1 if a lower bound lies above an upper bound of the same program.
"""

import sys
import warnings
from collections import Counter
from contextlib import suppress
from itertools import product
from unittest.mock import patch

import cvxpy as cp
import numpy as np
from common import header, load, parser, problem, row, timed
from joblib import Parallel, delayed

from simplexcvx.conic.certifier import Certifier

RUNS = [("auto", None), ("ecos", None), ("osqp", 4000), ("scs", 2000)]
RUNS += [("clarabel", 2), ("clarabel", 6), ("ecos", 6), ("osqp", 50), ("scs", 50)]


def extensions(task, X):
    """The arguments of `extend` for each kind, with the program that they belong to."""
    p = task.primal()
    S, own, (n, T) = p.scores, p.own, p.own.shape
    m, first, group, r = 1 / (T - 1), own[:, 0], X[:, 0] > np.median(X[:, 0]), cp.Variable()
    hinges, logistic = cp.multiply(~own, cp.pos(S + m)), cp.log_sum_exp(S, axis=1) - S[own]
    lasso, near = cp.sum(cp.abs(p.coef)), np.exp(-((X[:, None] - X) ** 2).sum(axis=2))
    laplacian = cp.psd_wrap(np.diag(near.sum(axis=1)) - near)
    least = cp.Problem(cp.Minimize(cp.mean(p.loss[first])), p.problem.constraints).solve("CLARABEL")
    usual = task.solve().slack[first].sum() / first.sum()
    bias = (group / group.sum() - ~group / (~group).sum()) @ S[:, 0]
    free_margin = cp.sum(cp.multiply(~own, cp.pos(S + r)), axis=1)
    return p, {
        "L1": {"penalty": lasso},
        "group lasso": {"penalty": cp.sum(cp.norm(p.coef, 2, axis=0))},
        "nuclear norm": {"penalty": cp.normNuc(p.coef[:, :12] if n == p.coef.shape[1] else p.coef)},
        "L1, with a ridge of 1e-6": {"penalty": 1e6 * lasso, "loss": 1e6 * p.loss},
        "logistic": {"loss": logistic},
        "exponential": {"loss": cp.sum(cp.multiply(~own, cp.exp(S)), axis=1)},
        "hinge^1.5": {"loss": cp.sum(cp.power(hinges, 1.5), axis=1)},
        "hinge^3": {"loss": cp.sum(cp.power(hinges, 3), axis=1)},
        "norm of hinges": {"loss": cp.norm(hinges, 2, axis=1)},
        "Neyman-Pearson": {"constraints": [cp.mean(p.loss[first]) <= (least + usual) / 2 + 1e-3]},
        "fairness": {"constraints": [cp.abs(bias) <= 0.01]},
        "equality": {"constraints": [bias == 0]},
        "coef[0] >= 0": {"constraints": [p.coef[0] >= 0]},
        "Laplacian": {"penalty": sum(cp.quad_form(S[:, c], laplacian) for c in range(T)) / 10},
        "CVaR": {"loss": np.ones(n) * cp.sum_largest(p.loss, n // 5) / (n // 5)},
        "own variable": {"loss": free_margin, "penalty": -0.8 * n / m * r},
        "hull, logistic": {"loss": logistic, "constraints": [S >= -m]},
    }


def solved(program, solver, max_iter):
    """The solution, and the certificate's time as a multiple of the rest."""
    spent = []

    def clocked(name):
        method = getattr(Certifier, name)

        def run(*arguments):
            seconds, result = timed(method, *arguments)
            spent.append(seconds)
            return result

        return patch.object(Certifier, name, run)

    with clocked("_bounds"), clocked("_pruned"):
        seconds, solution = timed(program.solve, solver, max_iter=max_iter)
    return solution, sum(spent) / (seconds - sum(spent))


def case(folder, rows, name, formulation, kernel, intercept, runs=RUNS):
    warnings.simplefilter("ignore")  # again, since this runs in a worker
    X, y = load(folder, name, standardize=True)
    kept = np.linspace(0, len(y) - 1, rows).astype(int)
    task = problem(formulation, X[kept], y[kept], kernel=kernel, fit_intercept=intercept)
    primal, kinds = extensions(task, X[kept])
    results = []
    for kind, extension in kinds.items():
        program, found = primal.extend(**extension), {}
        for run in runs:
            with suppress(ValueError, RuntimeError):  # it does not apply, or returned no point
                solution, cost = solved(program, *run)
                certified = solution.status != "uncertified"
                upper = solution.objective if certified else np.inf
                found[run] = solution.status, solution.lower_bound, upper, cost
        results.append((f"{name}, {formulation}, {kernel}, {intercept=}, {kind}", found))
    return results


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--rows", type=int, default=60)
    arguments.add_argument("--sets", nargs="+", default=["iris", "glass"])
    args = arguments.parse_args()
    cases = product(args.sets, ("sc", "sh-reduced"), ("linear", "rbf"), (False, True))
    counts, costs, crossed = {run: Counter() for run in RUNS}, [], 0
    for results in Parallel(-1)(delayed(case)(args.folder, args.rows, *each) for each in cases):
        for title, found in results:
            for run, (status, *_) in found.items():
                counts[run][status] += 1
            _, lower, upper, _ = zip(*found.values()) if found else (0, [0], [0], 0)
            crossed += max(lower) > min(upper)
            status, *_, cost = found.get(RUNS[0], ("refused", np.nan))
            costs.append(cost)
            if max(lower) > min(upper) or status != "optimal":
                print(title, status, "FALSE BOUND" * (max(lower) > min(upper)))
    statuses = ("optimal", "inaccurate", "uncertified")
    header("solver", "`max_iter`", *statuses)
    for (solver, max_iter), count in counts.items():
        row(f"`{solver}`", max_iter or "", *(count[status] for status in statuses))
    print(f"\nPrograms with crossed bounds: {crossed} of {len(costs)}.")
    median, worst = np.nanpercentile(costs, [50, 100])
    print(f"The certificate takes {median:.2f} times the solve, and {worst:.1f} at worst.")
    sys.exit(crossed > 0)
