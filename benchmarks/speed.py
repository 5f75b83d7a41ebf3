"""The speed and memory of solver="auto", each as a ratio within this run.

Every solve has default options, includes the kernel and all set-up, and must be certified.
"""

import tracemalloc

import numpy as np
from common import header, load, parser, problem, row, timed
from scipy.linalg import eigh
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

import simplexcvx as sx

LARGE = ("optdigits", "landsat", "pendigits")


def solve(formulation, X, y, C=1.0, **options):
    return problem(formulation, X, y, C, **options).solve()


def report(work, ratio, unit, target, *solutions, at_least=False):
    met = ratio >= target if at_least else ratio <= target
    certified = all(solution.status == "optimal" for solution in solutions)
    verdict = "NOT CERTIFIED" if not certified else "met" if met else "MISSED"
    figure = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.2f}"
    row(work, f"{figure}{unit}", f"{'≥' if at_least else '≤'} {target:,}", verdict)


def peak(function, *args, **kwargs):
    tracemalloc.start()
    result = function(*args, **kwargs)
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size, result


def dense(folder):
    for name in LARGE:
        X, y = load(folder, f"{name}-train")
        K, B = rbf_kernel(X, gamma=1 / (X.shape[1] * X.var())), np.ones((len(y), len(set(y))))
        product, _ = timed(np.matmul, K, B, repeats=21)
        del K
        for formulation, target in (("sc", 1000), ("sh-full", 2000), ("sh-reduced", 2000)):
            seconds, plain = timed(solve, formulation, X, y, 10)
            work = f"{name}, `{formulation}`"
            report(f"{work} ({seconds:.1f} s)", seconds / product, " products", target, plain)
            more, fitted = timed(solve, formulation, X, y, 10, fit_intercept=True)
            report(f"{work}, intercept", more / seconds, "× without", 2, fitted)


def sparse(folder):
    for name in LARGE:
        X, y = load(folder, f"{name}-train")
        svc, _ = timed(SVC(C=10).fit, X, y, repeats=5)
        seconds, relaxed = timed(solve, "sh-relaxed", X, y, 10, repeats=5)
        report(f"{name}, `sh-relaxed` ({seconds:.2f} s)", seconds / svc, "× SVC", 3, relaxed)
        more, fitted = timed(solve, "sh-relaxed", X, y, 10, fit_intercept=True, repeats=5)
        report(f"{name}, `sh-relaxed`, intercept", more / seconds, "× without", 2, fitted)
        matching = 10 * len(relaxed.classes) / relaxed.alpha.sum()  # the same model, rescaled
        for label, mu in (("μ matching C", matching), ("default μ", None)):
            seconds, scatter = timed(solve, "scatter", X, y, mu=mu, repeats=5)
            report(f"{name}, Scatter, {label}", seconds / svc, "× SVC", 3, scatter)


def letter(folder):
    X, y = load(folder, "letter-train")
    for formulation in ("sc", "sh-full", "sh-reduced", "sh-soft", "sh-relaxed", "scatter", "ls"):
        size, solution = peak(solve, formulation, X, y, 10)
        work = f"letter, `{formulation}` ({solution.seconds:.0f} s)"
        report(work, size / (8 * len(y) ** 2), " kernel matrices", 2.5, solution)


def reference(folder):
    X, y = load(folder, "digits", 600)
    for formulation in ("sc", "sh-reduced"):
        fast, solution = timed(solve, formulation, X, y, repeats=5)
        routes = [(solver, form) for solver in ("osqp", "clarabel") for form in ("primal", "dual")]
        runs = [timed(problem(formulation, X, y).solve, *route, polish=False) for route in routes]
        best = min(seconds for seconds, slow in runs if slow.status == "optimal")
        work = f"600 digits, `{formulation}` ({fast:.2f} s)"
        report(work, best / fast, "× faster than CVXPY", 50, solution, at_least=True)


def linear(folder):
    for name in LARGE[:2]:
        X, y = load(folder, f"{name}-train", standardize=True)
        theirs, _ = timed(LinearSVC(multi_class="crammer_singer", random_state=0).fit, X, y)
        for formulation in ("sc", "sh-full", "sh-reduced", "sh-relaxed"):
            ours, solution = timed(solve, formulation, X, y, kernel="linear")
            report(f"linear {name}, `{formulation}`", ours / theirs, "× LinearSVC", 5, solution)
    X, y = make_classification(100_000, 30, n_informative=20, n_classes=5, random_state=0)
    for formulation in ("sc", "sh-reduced"):
        tasks = [(solve, formulation, X[:n], y[:n]) for n in (10_000, 100_000)]
        (small, one), (large, two) = (timed(*task, kernel="linear", repeats=3) for task in tasks)
        work = f"linear, 10× the rows, `{formulation}`"
        report(work, large / small, "× the time", 15, one, two)
        (small, _), (large, _) = (peak(*task, kernel="linear") for task in tasks)
        report(work, large / small, "× the memory", 12, one, two)


def path(folder):
    X, y = load(folder, "optdigits-train")
    Cs = np.geomspace(0.1, 100, 10)
    for formulation in ("sc", "sh-reduced", "sh-relaxed"):
        cold = sum(timed(solve, formulation, X, y, C)[0] for C in Cs)
        warm, solutions = timed(lambda f=formulation: problem(f, X, y).path(Cs))
        work = f"optdigits, `{formulation}`, 10 values of C"
        report(work, warm / cold, "× cold solves", 0.5, *solutions)
    K = rbf_kernel(X, gamma=1 / (X.shape[1] * X.var()))
    decomposition, _ = timed(eigh, K, driver="evd")
    seconds, _ = timed(lambda: sx.LSProblem(X, y).leave_one_out(np.geomspace(1e-3, 1e3, 100)))
    work = "optdigits, S-LS, leave-one-out at 100 values of C"
    report(work, seconds / decomposition, "× one decomposition", 1.5)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (dense, sparse, letter, reference, linear, path)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = arguments.parse_args()
    header("work", "measured", "target", "")
    for name in args.only:
        parts[name](args.folder)
