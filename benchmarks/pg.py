"""What the projected gradient and `certify` cost, with the RBF kernel, to a gap of 1e-6.

A product is one multiplication of K by an n×T matrix. Every use of K is counted: a check is one
product, and a sketch of rank r is 2r/T.
"""

from functools import partial
from unittest.mock import patch

import numpy as np
from common import HINGES, header, load, problem, raced, row, run_parts, timed

from simplexcvx.data.gram import KernelGram

CASES = [  # name, whether standardised, C
    *(("glass", True, C) for C in (0.1, 1, 10, 1000)),
    ("digits", False, 1),
    ("segment", True, 10),
    ("optdigits-train", False, 10),
]


def counted(T, function, *args, **kwargs):
    """The products that a call takes, and its result."""
    steps = patch.object(KernelGram, "right_multiply", autospec=True)
    checks = patch.object(KernelGram, "_product", autospec=True)
    multiply, product, rows = KernelGram.right_multiply, KernelGram._product, []
    with steps as step, checks as check:
        step.side_effect = lambda gram, V: rows.append(len(V)) or multiply(gram, V)
        check.side_effect = product
        result = function(*args, **kwargs)
    return sum(rows) / T + check.call_count, result


def products(folder):
    header("data", "n", "C", *(f"`{formulation}`" for formulation in HINGES))
    for name, standardize, C in CASES:
        X, y = load(folder, name, standardize=standardize)
        cells = []
        for formulation in HINGES:
            count, solution = counted(len(set(y)), problem(formulation, X, y, C).solve, "pg")
            cells.append(f"{count:,.0f}" + " (not certified)" * (solution.status != "optimal"))
        row(name.removesuffix("-train"), f"{len(y):,}", f"{C:g}", *cells)


def against_cvxpy(folder):
    X, y = load(folder, "glass", standardize=True)

    def solve(formulation, *route):
        return problem(formulation, X, y, 10).solve(*route, polish=False)

    routes = [(s, form) for s in ("ecos", "osqp", "clarabel") for form in ("primal", "dual")]
    header("formulation", "`pg`", "the fastest CVXPY solver alone", "ratio")
    for formulation in HINGES[:3]:
        runs = {route: timed(solve, formulation, *route) for route in routes}
        _, route = min((t, r) for r, (t, slow) in runs.items() if slow.status == "optimal")
        peer = partial(solve, formulation, *route)
        ours, theirs, solution = raced(partial(solve, formulation, "pg"), peer, repeats=7)
        ratio = f"{theirs / ours:.1f}×" if solution.status == "optimal" else "not certified"
        row(f"`{formulation}`", f"{ours:.2f} s", f"{theirs:.2f} s ({', '.join(route)})", ratio)


def certify(folder):
    X, y = load(folder, "optdigits-train")
    task = problem("sc", X, y, 10)
    rough = [task.solve(max_iter=max_iter) for max_iter in range(10, 17)]
    K, B = np.ones((len(y), len(y))), rough[0].coef
    product, _ = timed(np.matmul, B, K, repeats=21)
    first, _ = timed(task.certify, rough[0].coef)
    header("`certify` on optdigits, `sc`", "products", "time, in products")
    row("the first call", "", f"{first / product:.0f}")
    for names in (["coef"], ["alpha"], ["coef", "alpha"]):
        calls = [{name: getattr(each, name) for name in names} for each in rough]
        runs = [timed(counted, len(B), task.certify, **given) for given in calls][1:]
        seconds, counts = zip(*((seconds, count) for seconds, (count, _) in runs))
        row(" and ".join(names), f"{np.mean(counts):.0f}", f"{np.median(seconds) / product:.1f}")


if __name__ == "__main__":
    run_parts(__doc__, products, against_cvxpy, certify)
