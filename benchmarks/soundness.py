"""Do the bounds hold on badly scaled problems, and on solves that are cut short?

Each seeded problem is solved, and both bounds are recomputed with 100 digits. Exits with 1 if any
bound is on the wrong side of its exact value, by however little.
"""

import argparse
import sys
import warnings
from collections import Counter, defaultdict
from decimal import Decimal

import cvxpy as cp
import numpy as np
import own_losses
from common import header, problem, row
from exact import MARGIN, NORMS, SCATTER, SMOOTH, Case, exact_bounds, exact_objective
from joblib import Parallel, delayed

import simplexcvx as sx

KINDS = ("sc", "sh-full", "sh-reduced", "sh-relaxed", "sh-soft", "ls", *SCATTER)
OWN = "own"  # the losses of own_losses.py
CONIC = "conic"  # the same, through the certificate of extended programs
USERS = (OWN, CONIC)
SPARSE = "sparse"  # these formulations, each under a sparse penalty:
PENALISED = (*KINDS[:5], *MARGIN, *SMOOTH)
WRONG = {"a wrong bound": 0, "by over 1e-11": 1e-11, "by over 1e-6": 1e-6}


def draw_rows(rng, y):
    """Clusters, orthogonal rows, or a grid on which rows repeat; of any size, and offset."""
    n, p = len(y), rng.integers(1, 7)
    clusters = 1.5 * rng.normal(size=(y.max() + 1, p))[y] + rng.normal(size=(n, p))
    X = [clusters, clusters, np.eye(n), clusters.round()][rng.integers(4)]
    size = 10 ** rng.uniform(-6, 6) if rng.random() < 0.6 else 1.0
    offset = 10 ** rng.uniform(0, 6) if rng.random() < 0.3 else 0.0
    return size * X + offset


def draw_kernel(rng, X):
    gamma = 10 ** rng.uniform(-2, 2) / (X.shape[1] * X.var() or 1)
    degree, coef0 = int(rng.integers(2, 4)), float(rng.integers(2))
    kernels = [
        {"kernel": "linear"},
        {"kernel": "rbf", "gamma": gamma},
        {"kernel": "poly", "gamma": gamma, "degree": degree, "coef0": coef0},
        {"kernel": "precomputed"},
    ]
    return kernels[rng.choice(4, p=[0.35, 0.35, 0.2, 0.1])]


def draw(seed, kinds=KINDS):
    """A problem, and the options of its solve."""
    rng, kind = np.random.default_rng(seed), kinds[seed % len(kinds)]
    T = rng.integers(2, 7)
    y = np.arange(rng.integers(T, 41)) % T
    y = np.sort(y) if rng.random() < 0.5 else y  # sorted rows make the largest partial sums
    X = draw_rows(rng, y)
    weights = 10 ** (rng.uniform(-6, 6, len(y)) * rng.choice([0, 0.1, 1]))
    C = 10 ** rng.uniform(-6, 6)
    if kind in SCATTER:  # μ starts from its least feasible value
        C = 10 ** rng.uniform(0.01, 3) / np.bincount(y, weights).min()
    intercept, nu = bool(rng.integers(2)) and kind not in MARGIN, 10 ** rng.uniform(-1, 1)
    case = Case(kind, X, y, C, weights, intercept, nu, draw_kernel(rng, X))

    others = {"ls": [], "logistic": ["pg"]}.get(kind, ["pg", "active", "interior", "osqp"])
    others = ["admm", *others[1:]] if kind in MARGIN else others
    solver = "newton" if kind in SMOOTH else rng.choice(["auto", "auto", "clarabel", *others])
    max_iter = int(rng.choice([1, 3, 10])) if rng.random() < 0.2 else 500
    return case, {"solver": solver, "tol": rng.choice([1e-2, 1e-6, 1e-9]), "max_iter": max_iter}


def draw_penalised(seed):
    """As `draw`, under the linear kernel. Half of them have more features than a working set."""
    (case, options), rng = draw(seed, PENALISED), np.random.default_rng([seed, 1])
    noise = rng.normal(size=(len(case.y), rng.choice([0, 70]))) * (case.X.std() or 1.0)
    case.X, case.kernel = np.c_[case.X, noise], {"kernel": "linear"}
    case.penalty, case.intercept = str(rng.choice([*NORMS])), bool(rng.integers(2))
    case.l1_ratio = rng.choice([1, 1, 0.5, 1 - 1e-9, 1e-4])
    if rng.random() < 0.7:  # a C near that at which the first feature enters
        case.C = 10 ** rng.uniform(-1, 3) / (case.weights.sum() * (case.X.std(axis=0).max() or 1))
    solver = rng.choice(["auto", "auto", "admm", "clarabel"])
    return case, options | {"solver": solver, "max_iter": rng.choice([None, None, 1, 5, 40])}


def exponential(scores, own):
    return cp.sum(cp.multiply(~own, cp.exp(scores)), axis=1)


def build(case):
    X = case.X @ case.X.T if case.kernel["kernel"] == "precomputed" else case.X
    weights = case.weights * np.ones(len(case.y))
    options = case.kernel | {"fit_intercept": case.intercept, "sample_weight": weights}
    if case.penalty:
        options |= {"penalty": case.penalty, "l1_ratio": case.l1_ratio}
    if case.kind in SCATTER:
        return problem("scatter", X, case.y, mu=case.C, loss=case.kind, **options)
    if case.kind in SMOOTH:
        loss = "logistic" if case.kind == "softmax" else exponential
        return sx.MarginProblem(X, case.y, loss=loss, C=case.C, **options)
    if case.kind == "sh-soft":
        options["hull_cost"] = case.nu
    return problem(case.kind, X, case.y, case.C, **options)


def overreach(case, solution):
    """How far the worse bound lies on the wrong side, relative to the objective. It must be ≤ 0."""
    dual, primal = exact_bounds(case, solution)
    if primal.is_infinite():
        return np.inf
    beyond = max(Decimal(solution.lower_bound) - dual, primal - Decimal(solution.objective))
    return float(beyond / (max(abs(primal), abs(dual)) or 1))


def smooth_overreach(case, solution):
    """The lower bound is held against the exact objective of the best model that we can find.

    The upper bound is also tried on this model, scaled until its scores would overflow in `exp`.
    """
    task, size = build(case), np.abs(solution.scores).max() or 1.0
    best = task.solve("newton", tol=1e-14, max_iter=100)
    models = [solution, best]
    for factor in (600 / size, 1e4 / size) if size > 1e-50 else ():
        models.append(task.certify(factor * solution.coef, factor * solution.intercept, tol=0.5))
    exact = [exact_objective(case, each) for each in models]
    lower = Decimal(max(each.lower_bound for each in models))
    finite = [(value, each) for value, each in zip(exact, models) if each.objective < np.inf]
    above = [1 - Decimal(each.objective) / value for value, each in finite]
    return float(max([lower / min(exact) - 1, *above]))


def penalised_overreach(case, solution):
    """Where `exact` has no dual, the lower bound meets the best model that we can find."""
    if case.kind in KINDS:
        return overreach(case, solution)
    models = solution, build(case).solve(tol=1e-12)
    exact = [exact_objective(case, each) for each in models]
    lower = Decimal(max(each.lower_bound for each in models))
    above = (
        1 - Decimal(x.objective) / value
        for value, x in zip(exact, models)
        if x.objective < np.inf and value
    )
    return float(max([(lower - min(exact)) / (min(exact) or 1), *above]))


def judged(seed, kinds):
    """The kind of a seeded problem, its status, and how far a bound overreaches."""
    warnings.simplefilter("ignore")  # again, since this runs in a worker
    if kinds == [SPARSE]:
        case, options = draw_penalised(seed)
        solution = build(case).solve(**options)
        return case.kind, solution.status, penalised_overreach(case, solution)
    if kinds == [CONIC]:
        case, options = own_losses.draw(seed)
        solver = ("clarabel", "clarabel", "clarabel", "scs", "ecos")[seed % 5]
        try:
            solution = case.problem().primal().extend().solve(**options | {"solver": solver})
        except (RuntimeError, ValueError):  # the solver failed, or called it unbounded
            return case.kind, "no point", 0.0
        return case.kind, solution.status, own_losses.overreach(case, solution)
    if kinds == [OWN]:
        case, options = own_losses.draw(seed)
        built = case.problem()
        if built._statement.structure().no_dual:  # the loss failed the checks of its reading
            return judged(seed, [CONIC])
        solution = built.solve(**options)
        return case.kind, solution.status, own_losses.overreach(case, solution)
    case, options = draw(seed, kinds)
    solution = build(case).solve(**options)
    check = smooth_overreach if case.kind in SMOOTH else overreach
    return case.kind, solution.status, check(case, solution)


def table(problems, kinds):
    """Print the counts, and return that of the wrong bounds."""
    counts = defaultdict(Counter)
    found = Parallel(-1, return_as="generator")(
        delayed(judged)(seed, kinds) for seed in range(problems)
    )
    for seed, (kind, status, excess) in enumerate(found):
        if excess > 0:
            print(f"seed {seed}: {kind} has a bound that is wrong by {excess:.1e}", flush=True)
        counts[kind].update([status, *(name for name in WRONG if excess > WRONG[name])])
    counts["all"] = sum(counts.values(), Counter())
    columns = ("optimal", "inaccurate", "uncertified", "no point", *WRONG)
    header("problem", *columns)
    for kind, count in counts.items():
        row(kind, *(count[column] for column in columns))
    print()
    return counts["all"]["a wrong bound"]


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--problems", type=int, default=2000, help="for each table")
    arguments.add_argument(
        "--kinds",
        nargs="+",
        choices=[*KINDS, *MARGIN, *SMOOTH, *USERS, SPARSE],
        default=[*KINDS, *SMOOTH, *USERS, SPARSE],
    )
    args = arguments.parse_args()
    groups = [[kind for kind in args.kinds if kind not in (*SMOOTH, *USERS, SPARSE)]]
    groups += [[kind for kind in args.kinds if kind in SMOOTH]]
    groups += [[kind] for kind in (*USERS, SPARSE) if kind in args.kinds]
    sys.exit(sum(table(args.problems, kinds) for kinds in groups if kinds) > 0)
