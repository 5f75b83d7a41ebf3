"""What the hull constraint does to f(x). Needs the `plot` extra; writes hull.png."""

from matplotlib import pyplot
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import simplexcvx as sx
from simplexcvx import plots


def main(path="hull.png"):
    X, y = load_wine(return_X_y=True)
    X = scale(X[:, [0, 6]])  # alcohol and flavanoids, on which the classes overlap
    relaxed, full = (sx.SHProblem(X, y, constraint=c, C=1).solve() for c in ("relaxed", "full"))
    print(sx.compare(relaxed, full, y=y))

    figure, axes = pyplot.subplots(
        1, 2, figsize=(8, 3.5), sharex=True, sharey=True, layout="constrained"
    )
    for ax, solution in zip(axes, (relaxed, full)):
        plots.triangle(solution, X, y, ax=ax)
    figure.savefig(path)
    return relaxed, full


if __name__ == "__main__":
    main()
