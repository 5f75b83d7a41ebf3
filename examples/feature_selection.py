"""Selecting features: a study tunes the group penalty, and a path shows the order of entry.

Of 500 made-up features, only the first 4 tell the classes apart.
"""

import numpy as np

import simplexcvx as sx

MEANS = np.array([[2, 0, -1, 1], [-1, 2, 0, -2], [-1, -2, 1, 1]])


def made_up(n=120, p=500):
    rng, y = np.random.default_rng(0), np.arange(n) % 3
    X = rng.normal(size=(n, p))
    X[:, :4] += MEANS[y]
    return X, y


def main(picture="feature_selection.png", **protocol):
    X, y = made_up()
    linear = {"kernel": "linear", "fit_intercept": True}
    study = sx.study(
        X,
        y,
        formulations={"group": "sc", "ridge": "sc"},
        grid={"group": {"penalty": ["group"], "C": [0.01, 0.03, 0.1, 0.3]}},
        **linear | {"repeats": 1} | protocol,
    )
    print(study)
    path = sx.SCProblem(X, y, penalty="group", **linear).path(np.geomspace(0.02, 0.2, 12))
    print("\nAt the smallest C, the model uses the features", path[0].features.tolist())
    sx.plots.coefficients(path).figure.savefig(picture)
    print("The path is drawn in", picture)
    return study, path


if __name__ == "__main__":
    main()
