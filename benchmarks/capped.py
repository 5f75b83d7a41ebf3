"""Problems that are too large for a cap on memory (Linux). It needs no data.

Each must end with an answer, or with a quick refusal that names what takes the memory.
The second table sets the estimate of a CVXPY solve's memory beside what it really takes.
"""

import resource
import subprocess
import sys
from functools import partial
from unittest.mock import patch

import cvxpy as cp
import numpy as np
import psutil
from common import header, row, timed

import simplexcvx as sx
from simplexcvx.basics import memory

GB = 1_000_000 * 1024  # as in `ulimit -v 1000000`


def squared_ww(S, own):
    return cp.sum(cp.multiply(~own, cp.pos(1 - S[own][:, None] + S) ** 2), axis=1)


def rows(n, p, T):
    rng, y = np.random.default_rng(0), np.arange(n) % T
    return rng.normal(size=(T, p))[y] + rng.normal(size=(n, p)), y


def margin(shape, solver="auto", **arguments):
    return sx.MarginProblem(*rows(*shape), **arguments).solve(solver, time_limit=60)


def lasso(shape):
    program = sx.SCProblem(*rows(*shape), kernel="linear").primal()
    return program.extend(penalty=cp.norm1(program.coef)).solve()


def nuclear(shape):
    program = sx.SCProblem(*rows(*shape)).primal()
    return program.extend(penalty=cp.normNuc(program.scores)).solve()


# The cap in GB, and the solve. A shape holds the rows, the features and the classes.
CASES = {
    "`ww`, 300 classes": (2, partial(margin, (600, 5, 300), loss="ww")),
    "`ww`, 150 classes": (2, partial(margin, (300, 5, 150), loss="ww", C=0.01)),
    "squared `ww`, 12,000 rows": (
        2,
        partial(margin, (12_000, 10, 10), loss=squared_ww, fit_intercept=True),
    ),
    "linear `ww`, 100,000 rows": (
        2,
        partial(margin, (100_000, 20, 30), "interior", loss="ww", kernel="linear"),
    ),
    "a lasso, 200,000 rows": (2, partial(lasso, (200_000, 4, 3))),
    "a lasso, 120,000 rows": (2, partial(lasso, (120_000, 4, 3))),
    "a lasso, 100,000 rows": (2, partial(lasso, (100_000, 4, 3))),
    "a nuclear norm of the scores, 150 rows": (3.9, partial(nuclear, (150, 4, 3))),
}
MEASURED = {
    "a lasso, 40,000 × 4": partial(lasso, (40_000, 4, 3)),
    "a lasso, 10,000 × 40": partial(lasso, (10_000, 40, 3)),
    "a nuclear norm of the scores, 60 rows": partial(nuclear, (60, 4, 3)),
}


def attempt(solve):
    try:
        solution = solve()
    except ValueError as refusal:
        return str(refusal)
    return f"{solution.status}. {' '.join(solution.notes[:1])}"


def estimate_over_peak(solve):
    before = psutil.Process().memory_info().rss
    with patch.object(memory, "require", wraps=memory.require) as require:
        solve()
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return f"{peak / 1e9:.2f} | {8 * max(call.args[0] for call in require.mock_calls) / peak:.2f}"


def in_a_process(name, cap=None):
    limit = resource.RLIM_INFINITY if cap is None else int(cap * GB)
    return subprocess.run(
        [sys.executable, __file__, name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)),
        capture_output=True,
        text=True,
    )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        shown = attempt(CASES[name][1]) if name in CASES else estimate_over_peak(MEASURED[name])
        sys.exit(print(shown))
    header("problem", "cap in GB", "seconds", "outcome")
    crashes = 0
    for name, (cap, _) in CASES.items():
        seconds, done = timed(in_a_process, name, cap)
        crash = f"crashed with status {done.returncode}: {done.stderr.strip()[-200:]}"
        row(name, cap, f"{seconds:.0f}", crash if done.returncode else done.stdout.strip())
        crashes += done.returncode != 0
    print()
    header("program", "peak in GB", "the estimate, as a share of that")
    for name in MEASURED:
        row(name, in_a_process(name).stdout.strip())
    sys.exit(crashes > 0)
