"""How quick are the sparse penalties? Each time includes building the problem."""

import tracemalloc

import numpy as np
from common import header, load, problem, row, run_parts, timed

import simplexcvx as sx

CS = (0.1, 0.3, 1)
LINEAR = {"kernel": "linear", "fit_intercept": True}
KNOWN = {
    ("sc", 0.5, "l1", 0.5): 2.56051,
    ("sc", 0.5, "group", 0.5): 1.62944,
    ("sc", 0.5, "sup", 0.5): 1.06649,
    ("sc", 0.25, "l1", 1): 5.02715,
    ("sc", 0.25, "group", 1): 3.17785,
    ("sc", 0.25, "sup", 1): 2.05093,
    ("cs", 0.25, "group", 1): 2.22646,
    ("logistic", 0.25, "group", 1): 8.25141,
}


def solve(formulation, X, y, C, penalty, l1_ratio, solver="auto"):
    built = problem(formulation, X, y, C, penalty=penalty, l1_ratio=l1_ratio, **LINEAR)
    return built.solve(solver)


def agree(ours, theirs):
    overlap = max(ours.lower_bound, theirs.lower_bound) <= min(ours.objective, theirs.objective)
    return overlap and ours.status == theirs.status == "optimal"


def optima(folder):
    """The known values were found by Clarabel, on the whole problem."""
    X, y = load(folder, "khan", standardize=True)
    header("loss", "C", "penalty", "l1_ratio", "known", "auto", "reference", "agree")
    for (name, *setting), known in KNOWN.items():
        both = [solve(name, X, y, *setting, solver) for solver in ("auto", "reference")]
        row(name, *setting, known, *(f"{each.objective:.5f}" for each in both), agree(*both))


def genes(folder):
    """Each figure is the median over the three values of C."""
    X, y = load(folder, "khan", standardize=True)
    settings = [("group", 1), ("l1", 0.5), ("group", 0.5), ("sup", 0.5)]
    cases = [(name, *each) for name in ("sc", "sh-relaxed", "cs") for each in settings]
    header("loss", "penalty", "l1_ratio", "auto (s)", "reference (s)", "ratio", "agree", "ends in")
    for name, *penalty in [*cases, ("sc", "l1", 1), ("sc", "sup", 1), ("logistic", "group", 1)]:
        ours = [timed(solve, name, X, y, C, *penalty, repeats=3) for C in CS]
        theirs = [timed(solve, name, X, y, C, *penalty, "reference") for C in CS]
        a, b = (np.array([seconds for seconds, _ in each]) for each in (ours, theirs))
        agreeing = sum(agree(x[1], z[1]) for x, z in zip(ours, theirs))
        medians = f"{np.median(a):.2f}", f"{np.median(b):.1f}", f"{np.median(b / a):.0f}"
        solvers = ", ".join(sorted({solution.solver for _, solution in ours}))
        row(name, *penalty, *medians, f"{agreeing} of {len(CS)}", solvers)


def wider(folder):
    X, y = load(folder, "khan", standardize=True)
    wide = np.c_[X, np.random.default_rng(0).normal(size=(len(y), 9 * X.shape[1]))]
    header("penalty", "l1_ratio", "seconds", "with ten times the features", "ratio", "peak over X")
    for penalty in [("group", 1), ("l1", 0.5), ("sup", 0.5), ("l1", 1)]:
        a, b = (
            [timed(solve, "sc", Z, y, C, *penalty, repeats=3)[0] for C in CS] for Z in (X, wide)
        )
        tracemalloc.start()
        assert solve("sc", wide, y, 1, *penalty).status == "optimal"
        peak = tracemalloc.get_traced_memory()[1] / wide.nbytes
        tracemalloc.stop()
        ratio = np.median(np.divide(b, a))
        row(*penalty, f"{np.median(a):.2f}", f"{np.median(b):.2f}", f"{ratio:.1f}", f"{peak:.1f}")


def tall(folder):
    """Where the rows far outnumber the features."""
    header("data", "loss", "penalty", "l1_ratio", "auto (s)", "ends in", "admm", "clarabel")
    for data, n in (("landsat-train", 1000), ("segment", 2000)):
        X, y = load(folder, data, n, standardize=True)
        for name in ("sc", "sh-relaxed", "cs", "logistic"):
            for penalty in [("group", 1), ("l1", 0.5)]:
                runs = [
                    timed(solve, name, X, y, 0.1, *penalty, x) for x in ("auto", "admm", "clarabel")
                ]
                auto, *others = (f"{t:.1f}" + ", short" * (x.status != "optimal") for t, x in runs)
                row(f"{data}, {n:,} rows", name, *penalty, auto, runs[0][1].solver, *others)


def study(folder):
    X, y = load(folder, "khan")
    options = {"kernel": "linear", "penalty": "group", "standardize": True}
    for fit_intercept in (False, True):
        seconds, result = timed(
            sx.study, X, y, formulations=["sc"], fit_intercept=fit_intercept, **options
        )
        print(f"{result}\n{seconds:.0f} s, with {fit_intercept=}\n")


if __name__ == "__main__":
    run_parts(__doc__, optima, genes, wider, tall, study)
