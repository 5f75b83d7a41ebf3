"""What the hull constraint does to f(x). Needs the `plot` extra; writes hull.png."""

from matplotlib import pyplot
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

import simplexcvx as sx
from simplexcvx import plots


def main(path="hull.png"):
    X, y = load_wine(return_X_y=True)
    X = scale(X[:, [0, 6]])  # alcohol and flavanoids, on which the classes overlap
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    relaxed, full = (sx.SHProblem(X, y, constraint=c, C=1).solve() for c in ("relaxed", "full"))
    print(sx.compare(relaxed, full, X=X_test, y=y_test))
    print(f"{len(full.binding_constraints())} constraints bind in sh-full")

    figure, axes = pyplot.subplots(
        1, 2, figsize=(6.6, 3.8), dpi=130, sharex=True, sharey=True, layout="constrained"
    )
    for ax, solution in zip(axes, (relaxed, full)):
        plots.triangle(solution, X, y, ax=ax, held_out=(X_test, y_test))
    figure.savefig(path)
    return relaxed, full


if __name__ == "__main__":
    main()
