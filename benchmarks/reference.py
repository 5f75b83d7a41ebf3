"""The reference route against each named solver, and against a script of the relaxed dual.

Every solve is to a certified gap of 1e-6, with no polish, and includes all set-up.
"""

from functools import partial
from itertools import product

import cvxpy as cp
import numpy as np
from common import HINGES, header, load, problem, raced, row, run_parts, timed
from sklearn.metrics.pairwise import rbf_kernel

import simplexcvx as sx

SETS, CS = ("segment", "landsat-train", "pendigits-train"), (0.1, 10, 1000)
GROUPS = [
    *(("linear", n, standardize) for n in (300, 1000) for standardize in (True, False)),
    ("rbf", 300, True),
]


def seconds_of(build, solver, time_limit=None):
    """Infinity if the solver does not certify the problem."""
    seconds, solution = timed(lambda: build().solve(solver, polish=False, time_limit=time_limit))
    return seconds if solution.status == "optimal" else np.inf


def named(folder):
    header("problems", "missed of 36", "seconds", "the best named solver", "ECOS missed")
    for kernel, n, standardize in GROUPS:
        times = []
        for name, C, formulation in product(SETS, CS, HINGES):
            X, y = load(folder, name, n, standardize)
            build = partial(problem, formulation, X, y, C, kernel=kernel)
            ours = seconds_of(build, "reference")
            # ECOS has no time limit, and under a kernel it is always far slower than Clarabel.
            best = ecos = seconds_of(build, "ecos") if kernel == "linear" else np.inf
            for solver in ("clarabel", "osqp"):  # one that is slower than the best is cut off
                best = min(best, seconds_of(build, solver, min(ours, best, 60)))
            times.append((ours, min(ours, best), ecos))
        ours, best, ecos = np.transpose(times)
        title = f"{kernel}, {n:,} {'standardised' if standardize else 'raw'} rows"
        sums = (f"{each[ours < np.inf].sum():.0f}" for each in (ours, best))
        row(title, np.isinf(ours).sum(), *sums, np.isinf(ecos).sum() if kernel == "linear" else "")


def script(X, y, C, eps):
    y = np.unique(y, return_inverse=True)[1]
    codes, alpha = sx.simplex_code(y.max() + 1)[y], cp.Variable(len(y))
    H = rbf_kernel(X, gamma=1 / (X.shape[1] * X.var())) * (codes @ codes.T)
    dual = cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(H)) / 2)
    cp.Problem(dual, [alpha >= 0, alpha <= C]).solve("OSQP", eps_abs=eps, eps_rel=eps)
    return alpha.value


def relaxed(folder):
    header("data", "n", "C", "ours", "the script", "ratio")
    for n, cases in ((600, product(SETS, CS)), (2000, zip(SETS, CS))):
        for name, C in cases:
            X, y = load(folder, name, n, standardize=True)
            build = partial(problem, "sh-relaxed", X, y, C)
            for eps in 10.0 ** -np.arange(4, 10):  # the loosest run that reaches the gap counts
                theirs, alpha = timed(script, X, y, C, eps)
                own = np.unique(y)[None] == y[:, None]
                coef = (own * alpha[:, None]).T * own.shape[1] / (own.shape[1] - 1)
                if build().certify(coef, alpha=alpha).gap <= 1e-6:
                    break
            ours = seconds_of(build, "osqp")
            if n < 1000:
                pair = partial(seconds_of, build, "osqp"), partial(script, X, y, C, eps)
                ours, theirs, _ = raced(*pair, repeats=3) if ours < np.inf else (ours, theirs, 0)
            row(name, f"{n:,}", C, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    run_parts(__doc__, named, relaxed)
