"""What relaxing SH-SVM costs and buys: an overview of six data sets, and a learning curve.

It prints the findings of docs/guide-relaxing.md, and writes pictures into the current folder.
"""

import numpy as np
from common import header, load, row, run_parts, timed

import simplexcvx as sx

OPTIONS = {"formulations": ["sh-reduced", "sh-relaxed"], "standardize": True, "n_jobs": -1}


def sampled(folder, name, train_size):
    if name == "segment":  # it has no test set
        return sx.study(*load(folder, name), train_size=train_size, **OPTIONS)
    test = load(folder, f"{name}-test")
    return sx.study(*load(folder, f"{name}-train"), test=test, train_size=train_size, **OPTIONS)


def show(studies, picture):
    table = sx.overview(studies)
    print(table, end="\n\n")
    sx.plots.differences(table).figure.savefig(picture)
    keys = {
        "C": "g",
        "gamma": ".3g",
        "support": "d",
        "seconds": ".2g",
        "held_out_outside_hull": ".0%",
        "not_optimal": "d",
    }
    header("study", *keys)
    for label, study in studies.items():
        both = study.to_records("tuned")
        row(label, *(", ".join(format(each[key], keys[key]) for each in both) for key in keys))


def overview(folder):
    studies = {"glass": sx.study(*load(folder, "glass"), **OPTIONS)}
    for name in ("segment", "landsat", "optdigits", "pendigits", "letter"):
        studies[name] = sampled(folder, name, 200)
    show(studies, "relaxing.png")


def curve(folder):
    show({f"{n} rows": sampled(folder, "letter", n) for n in (100, 200, 400)}, "curve.png")


def time(folder):
    """The default study of glass in one process, with a fixed grid and with the growing one."""
    X, y = load(folder, "glass")
    fixed = {"Cs": 10.0 ** np.arange(-2, 3), "gammas": 4.0 ** np.arange(-1, 3) / X.shape[1]}
    header("grid", "seconds")
    for name, grid in {"fixed": fixed, "growing": {}}.items():
        row(name, f"{timed(sx.study, X, y, standardize=True, **grid)[0]:.0f}")


if __name__ == "__main__":
    run_parts(__doc__, overview, curve, time)
