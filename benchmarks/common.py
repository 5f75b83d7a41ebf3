"""Data sets and timing, shared by the benchmarks."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import StandardScaler

import simplexcvx as sx

HINGES = ("sc", "sh-full", "sh-reduced", "sh-relaxed")

# Each benchmark reports the status of its solutions itself.
warnings.simplefilter("ignore", sx.ConvergenceWarning)
warnings.simplefilter("ignore", sx.ModelWarning)
warnings.filterwarnings("ignore", ".*our polish went on")


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds glass.csv.gz, landsat-train.csv.gz, ...")
    return parser


def load(folder, name, rows=None, standardize=False):
    """A set of scikit-learn's (digits is divided by 16), or NAME.csv.gz with the label last."""
    if name in ("iris", "wine", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        X = X / 16 if name == "digits" else X
    else:
        table = np.loadtxt(folder / f"{name}.csv.gz", delimiter=",", skiprows=1, dtype=str)
        X, y = table[:, :-1].astype(float), table[:, -1]
    X, y = X[:rows], y[:rows]
    return (StandardScaler().fit_transform(X) if standardize else X), y


def problem(formulation, X, y, C=1.0, **options):
    if formulation == "scatter":
        return sx.ScatterProblem(X, y, **options)
    if formulation in ("ww", "cs", "logistic"):
        return sx.MarginProblem(X, y, loss=formulation, C=C, **options)
    if formulation.startswith("sh-"):
        return sx.SHProblem(X, y, constraint=formulation[3:], C=C, **options)
    return {"sc": sx.SCProblem, "ls": sx.LSProblem}[formulation](X, y, C=C, **options)


def timed(function, *args, repeats=1, **kwargs):
    """The median time of some calls, and the result of the last."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*args, **kwargs)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def raced(ours, theirs, repeats):
    """The median time of each, and our last result. They take turns, so both meet the same load."""
    rounds = [(timed(ours), timed(theirs)[0]) for _ in range(repeats)]
    mine, other = np.median([(seconds, peer) for (seconds, _), peer in rounds], axis=0)
    return float(mine), float(other), rounds[-1][0][1]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def run_parts(description, *parts):
    """The command line of a benchmark whose parts each take the data folder."""
    by_name, arguments = {part.__name__: part for part in parts}, parser(description)
    arguments.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    args = arguments.parse_args()
    for name in args.only:
        by_name[name](args.folder)
        print()
