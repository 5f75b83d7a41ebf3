"""How much slower is solver="auto" than the best of "admm", "active" and "interior"?

The ratio of their times is its regret. Every time includes all set-up, to a certified gap of 1e-6.
"""

from functools import partial

import numpy as np
from common import header, load, parser, problem, raced, row, timed

SETS = ("glass", "segment", "landsat-train", "optdigits-train", "pendigits-train", "letter-train")
OTHERS = ("sc", "sh-full", "sh-reduced", "sh-relaxed", "sh-soft", "scatter")
RIVALS = ("admm", "active", "interior")


def binary_features(rng, n):
    """Each class switches each feature on with a probability of its own."""
    p, T = rng.choice([200, 500, 1000]), rng.choice([3, 5, 10])
    chances, y = 0.2 * np.exp(0.25 * rng.normal(size=(T, p))), np.arange(n) % T
    return 1.0 * (rng.random((n, p)) < chances[y]), y


def draw(folder, seed):
    """A description, and a function that builds the problem. Every other one is `ww` or `cs`."""
    rng = np.random.default_rng(seed)
    name, n = rng.choice([*SETS, "binary", "binary"]), rng.choice([500, 1000, 2000])
    X, y = binary_features(rng, n) if name == "binary" else load(folder, name, standardize=True)
    rows = rng.permutation(len(y))[:n]
    X, y = X[rows], y[rows]
    formulation = str(rng.choice(OTHERS if seed % 2 else ["ww", "cs"]))
    width, C = rng.choice([0, 0.1, 1, 10]), rng.choice([0.1, 1, 10, 100])
    options = {"gamma": width / (X.shape[1] * X.var())} if width else {"kernel": "linear"}
    options["fit_intercept"] = intercept = bool(rng.integers(2))
    kernel = f"RBF × {width:g}" if width else "linear"
    title = f"{name} {X.shape}, {len(set(y))} classes, {kernel}, {formulation}, C = {C:g}"
    return title + ", intercept" * intercept, lambda: problem(formulation, X, y, C, **options)


def seconds_of(build, solver, time_limit=None):
    """Infinity if the solver refuses the problem or does not certify it."""
    try:
        seconds, solution = timed(lambda: build().solve(solver, time_limit=time_limit))
    except ValueError:
        return np.inf
    return seconds if solution.status == "optimal" else np.inf


def best_rival(build, limit):
    """A rival that is slower than `limit` is cut off there, since the regret is then below 1."""
    times, data = {}, build()._statement.data
    for name in RIVALS:
        # One step on this many unknowns outlasts a whole solve, and cannot be cut off.
        huge = build().formulation in ("ww", "cs") and data.most_rank * (data.T - 1) > 6000
        if not (name == "interior" and huge):
            times[name] = seconds_of(build, name, min([limit, *times.values()]))
    return min(times.items(), key=lambda item: item[1])


def race(build):
    """The seconds of "auto", and the name and the seconds of its best rival."""
    ours = seconds_of(build, "auto")
    rival, theirs = best_rival(build, min(ours, 60))
    if 1.5 * theirs < ours < np.inf:  # single timings of the same method can differ by that much
        ours, theirs, _ = raced(*(partial(seconds_of, build, name) for name in ("auto", rival)), 5)
    return ours, rival, theirs


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--problems", type=int, default=100)
    arguments.add_argument("--first", type=int, default=2000, help="the first seed")
    args = arguments.parse_args()
    seconds_of(draw(args.folder, 0)[1], "auto", 1)  # the first solve pays for imports
    header("seed", "problem", "`auto`", "the best rival", "regret")
    regrets = []
    for seed in range(args.first, args.first + args.problems):
        title, build = draw(args.folder, seed)
        ours, rival, theirs = race(build)
        regrets.append(max(ours / theirs, 1) if theirs < np.inf else 1)
        if regrets[-1] > 1.5 or ours == np.inf:
            row(seed, title, f"{ours:.2f} s", f"{rival}, {theirs:.2f} s", f"{regrets[-1]:.1f}")
    within = np.count_nonzero(np.array(regrets) <= 2)
    print(f"\nThe regret is at most 2 on {within} of {len(regrets)}.", end=" ")
    print(f"Its median is {np.median(regrets):.2f}, and its maximum {max(regrets):.1f}.")
