"""The speed and memory of solver="auto", beside a peer that is timed in the same run.

Every solve has default options, and includes the kernel and all set-up.
"""

import tracemalloc

import numpy as np
from common import header, load, problem, raced, row, run_parts, timed
from scipy import sparse
from scipy.linalg import eigh
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

import simplexcvx as sx

LARGE = ("optdigits", "landsat", "pendigits")


def solve(formulation, X, y, C=1.0, tol=1e-6, **options):
    return problem(formulation, X, y, C, **options).solve(tol=tol)


def shown(seconds, solution):
    text = f"{seconds:.2f}" if seconds < 1 else f"{seconds:.1f}"
    return text if solution.status == "optimal" else f"{text} (gap {solution.gap:.0e})"


def peak(function, *args, **kwargs):
    """The seconds, the most bytes in use, and the result."""
    tracemalloc.start()
    seconds, result = timed(function, *args, **kwargs)
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, size, result


def product(n, T):
    """The seconds of one product with a kernel matrix, in the faster of its two orders."""
    K, B = np.full((n, n), 0.5), np.ones((n, T))
    return min(timed(np.matmul, *pair, repeats=11)[0] for pair in ((K, B), (B.T.copy(), K)))


def kernel_row(title, formulation, X, y, C, repeats, **options):
    n, T, runs = len(y), len(set(y)), []
    for _ in range(repeats):
        before = product(n, T)
        seconds, size, solution = peak(solve, formulation, X, y, C, **options)
        runs.append((seconds, 2 * seconds / (before + product(n, T))))
    seconds, products = np.median(runs, axis=0)
    options.pop("fit_intercept", None)
    svc = timed(SVC(C=C, **options).fit, X, y, repeats=3)[0]
    memory = f"{size / 1e6:,.0f} ({size / (8 * n * n):.1f})"
    figures = shown(seconds, solution), f"{products:,.0f}", memory, f"{svc:.2f}"
    row(title, f"{n:,}", T, f"`{formulation}`", *figures)


def kernel_header():
    header("data", "n", "T", "formulation", "seconds", "products", "MB (kernel matrices)", "`SVC`")


def dense(folder):
    kernel_header()
    for name, repeats in zip(LARGE, (3, 3, 1)):
        X, y = load(folder, f"{name}-train")
        for formulation in ("sc", "sh-reduced", "sh-full"):
            kernel_row(name, formulation, X, y, 10, repeats)
    kernel_row("letter", "sc", *load(folder, "letter-train"), 10, 1)


def ill_conditioned(folder):
    kernel_header()
    X, y = load(folder, "segment", standardize=True)
    for formulation in ("sh-reduced", "sh-full"):
        kernel_row("segment, standardised", formulation, X, y, 10, 1)
    X, y = load(folder, "landsat-train", 2310)
    kernel_row("landsat, polynomial", "sh-reduced", X, y, 1, 1, kernel="poly", fit_intercept=True)


def few_support_vectors(folder):
    names = ("sh-relaxed", "scatter", "ww", "cs")
    header("data", "n", "T", *(f"`{name}`" for name in names), "`SVC`")
    for name, rows in [*((name, None) for name in LARGE), ("letter", 4000)]:
        X, y = load(folder, f"{name}-train", rows)
        runs = [
            raced(lambda f=f, X=X, y=y: solve(f, X, y, 10), lambda X=X, y=y: SVC(C=10).fit(X, y), 3)
            for f in names
        ]
        svc = np.median([theirs for _, theirs, _ in runs])
        times = (shown(ours, solution) for ours, _, solution in runs)
        row(name, f"{len(y):,}", len(set(y)), *times, f"{svc:.2f}")


def documents(n=20_000, words=30_000, T=20, length=100):
    """Tf-idf rows of Zipf-distributed words. 15 % of each come from its class's own ranking."""
    rng, y = np.random.default_rng(0), np.arange(n) % T
    frequency = 1 / np.arange(1, words + 1)
    common, own = rng.choice(words, size=(2, n, length), p=frequency / frequency.sum())
    rankings = np.array([rng.permutation(words) for _ in range(T)])
    used = np.where(rng.random((n, length)) < 0.15, rankings[y[:, None], own], common)
    places = np.arange(n, dtype=np.int32).repeat(length), used.ravel().astype(np.int32)
    counts = sparse.csr_array((np.ones(used.size), places), shape=(n, words))
    return TfidfTransformer().fit_transform(counts), y


def linear(folder):
    def report(title, formulations, X, y, tol=1e-6, peer=True):
        theirs = LinearSVC(multi_class="crammer_singer", random_state=0)
        theirs = f"{timed(theirs.fit, X, y)[0]:.1f}" if peer else ""
        for formulation in formulations:
            seconds, size, solution = peak(solve, formulation, X, y, tol=tol, kernel="linear")
            shape = (f"{each:,}" for each in (*X.shape, len(set(y))))
            figures = shown(seconds, solution), f"{size / 1e6:,.0f}", theirs
            row(title, *shape, f"`{formulation}`", *figures)

    header("data", "n", "p", "T", "formulation", "seconds", "MB", "`LinearSVC`")
    for name in LARGE[:2]:
        report(name, ("sc", "sh-reduced", "cs"), *load(folder, f"{name}-train", standardize=True))
    X, y = make_classification(200_000, 30, n_informative=20, n_classes=5, random_state=0)
    for n in (20_000, 200_000):
        report("synthetic", ("sc", "sh-relaxed"), X[:n], y[:n], peer=False)
    report("text-like, to 1e-3", ("sc",), *documents(), tol=1e-3)


def growth(_):
    """Linear `sh-relaxed` on 20 normal features and 4 overlapping classes."""
    header("seed", "12,000 rows: seconds", "steps", "120,000 rows: seconds", "steps", "ratio")
    for seed in range(5):
        rng, y = np.random.default_rng(seed), np.arange(120_000) % 4
        X = rng.normal(size=(len(y), 20)) + 0.3 * rng.normal(size=(4, 20))[y]
        few, many = (
            timed(solve, "sh-relaxed", X[:n], y[:n], kernel="linear", repeats=repeats)
            for n, repeats in ((12_000, 5), (120_000, 1))
        )
        cells = shown(*few), few[1].n_iter, shown(*many), many[1].n_iter
        row(seed, *cells, f"{many[0] / few[0]:.1f}")


def corners(folder):
    header("problem", "seconds")
    X, y = np.random.default_rng(0).integers(0, 10_000, size=(12, 2000)), np.arange(12) % 3
    for C in (1, 1e-5):
        for rows, kernel in ((X, "linear"), (X @ X.T, "precomputed")):
            run = timed(solve, "sh-full", rows, y, C, kernel=kernel, repeats=5)
            row(f"12 × 2,000 integers, `sh-full`, C = {C:g}, {kernel}", shown(*run))
    X, y = load(folder, "wine", standardize=True)
    run = timed(solve, "scatter", X, y, loss="logistic", mu=3 / len(y), fit_intercept=False)
    row("wine, logistic Scatter at the least μ", shown(*run))


def path(folder):
    header("on optdigits", "seconds", "beside", "seconds")
    (X, y), Cs = load(folder, "optdigits-train"), np.geomspace(0.1, 100, 10)
    for formulation in ("sc", "sh-reduced", "sh-relaxed"):
        cold = sum(timed(solve, formulation, X, y, C)[0] for C in Cs)
        warm, solutions = timed(lambda f=formulation: problem(f, X, y).path(Cs))
        worst = max(solutions, key=lambda solution: solution.gap)
        row(f"`{formulation}`, a path of 10", shown(warm, worst), "10 solves", f"{cold:.1f}")
    decomposition, _ = timed(eigh, rbf_kernel(X, gamma=1 / (X.shape[1] * X.var())), driver="evd")
    seconds, _ = timed(lambda: sx.LSProblem(X, y).leave_one_out(np.geomspace(1e-3, 1e3, 100)))
    row("`ls`, leave-one-out at 100", f"{seconds:.1f}", "one `eigh`", f"{decomposition:.1f}")


if __name__ == "__main__":
    run_parts(__doc__, dense, ill_conditioned, few_support_vectors, linear, growth, corners, path)
