"""Studies over C, the kernel width and ν, held-out rows and the hull, and a race of solvers.

    python examples/study_pictures.py [FOLDER]

It uses FOLDER/glass.csv.gz, or the wine data without a folder, and writes study.png.
It needs the `plot` extra.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import simplexcvx as sx
from simplexcvx import plots


def main(X, y, path="study.png", **options):
    figure, axes = pyplot.subplots(2, 3, figsize=(10, 7), dpi=150, layout="constrained")
    options |= {"standardize": True, "repeats": 1}
    study = sx.study(X, y, **options)
    for draw, ax in zip((plots.differences, plots.over_grid, plots.over_C), axes[0]):
        draw(study, ax=ax)
    dial = {
        "formulations": ["sh-relaxed", "sh-soft", "sh-reduced"],
        "hull_costs": [0.03, 0.3, 3],
        "Cs": [1, 10],
    }
    plots.over_hull_cost(sx.study(X, y, **options | dial), ax=axes[1, 0])

    X = scale(X)
    forms = [
        sx.SHProblem(X[::2], y[::2], constraint=c, C=10) for c in ("relaxed", "reduced", "full")
    ]
    plots.outside_hull(*(problem.solve() for problem in forms), X=X[1::2], ax=axes[1, 1])
    problem = sx.SHProblem(X, y)
    race = [problem.solve(solver) for solver in ("admm", "active", "interior", "pg", "osqp")]
    plots.convergence(*race, ax=axes[1, 2])
    figure.savefig(path)
    return axes


if __name__ == "__main__":
    if len(sys.argv) > 1:
        table = np.loadtxt(Path(sys.argv[1]) / "glass.csv.gz", delimiter=",", skiprows=1)
        main(table[:, :-1], table[:, -1].astype(int))
    else:
        main(*load_wine(return_X_y=True))
