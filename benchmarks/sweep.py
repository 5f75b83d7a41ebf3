"""Does solver="auto" certify every ordinary problem? A seeded sample of all combinations."""

import json

import numpy as np
from common import header, load, parser, row, timed
from joblib import Parallel, delayed

from simplexcvx import formulations

SETS = ("glass", "segment", "landsat-train", "optdigits-train", "pendigits-train", "letter-train")
CHOICES = {
    "data": SETS,
    "rows": (500, 2000),
    "standardize": (False, True),
    "kernel": ("linear", "poly", "rbf"),
    "width": (0.01, 0.1, 1, 10, 100),  # gamma over its default, for RBF
    "C": (0.01, 0.1, 1, 10, 100, 1000, 10_000),
    "intercept": (False, True),
    "formulation": [name for name in formulations.NAMES if name != "logistic"],  # see smooth.py
    "loss": ("hinge", "squared_hinge", "logistic"),  # for Scatter, which has its default μ
}


def draw(seed):
    rng = np.random.default_rng(seed)
    return {name: values[rng.integers(len(values))] for name, values in CHOICES.items()}


def build(folder, seed):
    cell = draw(seed)
    X, y = load(folder, cell["data"], standardize=cell["standardize"])
    rows = np.random.default_rng(seed).permutation(len(y))[: cell["rows"]]
    X, y, kernel = X[rows], y[rows], cell["kernel"]
    options = {"loss": cell["loss"]} if cell["formulation"] == "scatter" else {"C": cell["C"]}
    options["gamma"] = cell["width"] / (X.shape[1] * X.var()) if kernel == "rbf" else "scale"
    options |= {"kernel": kernel, "fit_intercept": cell["intercept"], "hull_cost": 1.0}
    return formulations.build(cell["formulation"], X, y, **options)


def run(folder, seed, time_limit):
    seconds, solution = timed(lambda: build(folder, seed)._solve(time_limit=time_limit))
    stages = {
        step.stage: [step.n_iter, round(step.seconds, 1), step.gap] for step in solution.history
    }
    result = {"status": solution.status, "gap": solution.gap, "seconds": seconds, "stages": stages}
    return draw(seed) | result | {"seed": seed, "notes": list(map(str, solution.notes))}


def describe(cell):
    kernel = f"rbf × {cell['width']}" if cell["kernel"] == "rbf" else cell["kernel"]
    own = cell["loss"] if cell["formulation"] == "scatter" else f"C = {cell['C']}"
    data = f"{cell['rows']} {'standardised' if cell['standardize'] else 'raw'} {cell['data']}"
    return f"{data}, {kernel}, {cell['formulation']}, {own}{', intercept' * cell['intercept']}"


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--problems", type=int, default=400)
    arguments.add_argument("--first", type=int, default=0, help="the first seed")
    arguments.add_argument("--time-limit", type=float, help="seconds for each (default: none)")
    arguments.add_argument("--jobs", type=int, default=-1)
    arguments.add_argument("--log", help="a file for every result, as lines of JSON")
    args = arguments.parse_args()
    seeds, cells = range(args.first, args.first + args.problems), []
    jobs = (delayed(run)(args.folder, seed, args.time_limit) for seed in seeds)
    header("seed", "missed", "gap", "seconds", "advice")
    for cell in Parallel(args.jobs, return_as="generator_unordered")(jobs):
        cells.append(cell)
        if args.log:
            with open(args.log, "a") as log:
                print(json.dumps(cell), file=log)
        if cell["status"] != "optimal":
            figures = f"{cell['gap']:.0e}", f"{cell['seconds']:.0f}"
            row(cell["seed"], describe(cell), *figures, cell["notes"][0])
    certified, seconds = sum(c["status"] == "optimal" for c in cells), [c["seconds"] for c in cells]
    print(f"\n{certified} of {len(cells)} certified.", end=" ")
    print(
        "Seconds: median {:.1f}, 90 % {:.0f}, most {:.0f}.".format(
            *np.percentile(seconds, [50, 90, 100])
        )
    )
