"""How often, and how quickly, `prove` reaches 30 digits."""

import resource
from decimal import Decimal

import numpy as np
from common import header, load, problem, row, run_parts, timed

from simplexcvx import formulations

SETS = ("iris", "wine", "glass", "segment", "landsat-train", "pendigits-train")
NAMES = ["sc", "sh-full", "sh-reduced", "sh-relaxed", "sh-soft"]
NAMES += ["ww", "cs", "amo", "ats", "atm", "reinforced"]


def draw(folder, seed):
    rng = np.random.default_rng(seed)
    name, standardize = str(rng.choice(SETS)), bool(rng.integers(2))
    X, y = load(folder, name, standardize=standardize)
    rows, formulation = rng.permutation(len(y))[: rng.integers(20, 101)], str(rng.choice(NAMES))
    kernel, C = str(rng.choice(["linear", "rbf", "poly"])), 10.0 ** rng.integers(-2, 5)
    options = {"kernel": kernel, "C": C, "fit_intercept": bool(seed % 2), "hull_cost": 0.3}
    title = (
        f"{len(rows)} {'standardised' if standardize else 'raw'} {name}, {kernel}, {formulation}"
    )
    title += f", C = {C:g}" + ", intercept" * (seed % 2)
    return title, formulations.build(formulation, X[rows], y[rows], **options)


def small(folder, seeds=range(200)):
    header("seed", "missed", "digits")
    times, missed, outside = [], 0, 0
    for seed in seeds:
        title, task = draw(folder, seed)
        seconds, proof = timed(task.prove)
        solution = task.solve()
        times.append(seconds)
        inside = Decimal(solution.lower_bound) <= proof.lower <= proof.upper
        outside += not (inside and proof.upper <= Decimal(solution.objective))
        if proof.digits < 30:
            missed += 1
            row(seed, title, proof.digits)
    print(f"\n{len(times) - missed} of {len(times)} proved; {outside} outside the certificate.")
    print(f"Seconds: median {np.median(times):.2f}, most {max(times):.1f}.")


def large(folder):
    header("problem", "digits", "seconds", "peak MB of the process so far")

    def report(title, task):
        seconds, proof = timed(task.prove)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        row(title, proof.digits, f"{seconds:.1f}", f"{peak:.0f}")

    X, y = np.random.default_rng(0).integers(0, 10_000, size=(12, 2000)), np.arange(12) % 3
    report("12 × 2,000 counts, linear `sh-full`", problem("sh-full", X, y, kernel="linear"))
    for name in ("landsat-train", "segment", "pendigits-train"):
        X, y = load(folder, name, standardize=True)
        rows = np.random.default_rng(0).permutation(len(y))[:1000]
        for formulation in ("sc", "sh-reduced"):
            report(f"{name}, RBF `{formulation}`", problem(formulation, X[rows], y[rows]))


if __name__ == "__main__":
    run_parts(__doc__, large, small)
