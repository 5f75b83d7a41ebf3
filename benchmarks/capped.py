"""Problems that are too large for a cap of 2 GB on memory (Linux). It needs no data.

Each must end with an answer, or with a quick refusal that names what takes the memory.
"""

import resource
import subprocess
import sys

import cvxpy as cp
import numpy as np
from common import header, row, timed

import simplexcvx as sx

CAP = 2_000_000 * 1024  # as `ulimit -v 2000000`


def squared_ww(S, own):
    return cp.sum(cp.multiply(~own, cp.pos(1 - S[own][:, None] + S) ** 2), axis=1)


# Rows, features, classes, and the arguments of the problem and its solve.
CASES = {
    "`ww`, 300 classes": (600, 5, 300, {"loss": "ww"}),
    "`ww`, 150 classes": (300, 5, 150, {"loss": "ww", "C": 0.01}),
    "squared `ww`, 12,000 rows": (12_000, 10, 10, {"loss": squared_ww, "fit_intercept": True}),
    "linear `ww`, 100,000 rows": (
        100_000,
        20,
        30,
        {"loss": "ww", "kernel": "linear", "solver": "interior"},
    ),
}


def attempt(n, p, T, arguments):
    rng, y = np.random.default_rng(0), np.arange(n) % T
    X = rng.normal(size=(T, p))[y] + rng.normal(size=(n, p))
    solver = arguments.pop("solver", "auto")
    try:
        solution = sx.MarginProblem(X, y, **arguments).solve(solver, time_limit=60)
    except ValueError as refusal:
        return str(refusal)
    return f"{solution.status}. {' '.join(solution.notes[:1])}"


def capped(name):
    return subprocess.run(
        [sys.executable, __file__, name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        capture_output=True,
        text=True,
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(print(attempt(*CASES[sys.argv[1]])))
    header("problem", "seconds", "outcome")
    crashes = 0
    for name in CASES:
        seconds, done = timed(capped, name)
        crash = f"crashed with status {done.returncode}: {done.stderr.strip()[-200:]}"
        row(name, f"{seconds:.0f}", crash if done.returncode else done.stdout.strip())
        crashes += done.returncode != 0
    sys.exit(crashes > 0)
