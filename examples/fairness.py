"""A variant: two groups must get nearly the same mean score for class 2. The group is row data."""

import cvxpy as cp
import numpy as np

import simplexcvx as sx


def fair(X, y, group, allowed=0.05, **options):
    program = sx.SCProblem(X, y, **options).primal()
    scores, group = program.scores[:, program.classes == 2], group[program.rows]
    difference = cp.mean(scores[group]) - cp.mean(scores[~group])
    return program.extend(constraints=[cp.abs(difference) <= allowed])


def made_up(n, seed):
    """The first feature tells something of the class, and gives the group away."""
    rng = np.random.default_rng(seed)
    group = rng.random(n) < 0.5
    X = rng.normal(size=(n, 3)) + np.outer(group - 0.5, [3, 0, 0])
    effects = [[-0.2, -0.2, 0.4], [-2, 2, 0], [-1, -1, 2]]
    y = (X @ effects + rng.normal(size=(n, 3))).argmax(axis=1)
    return X, y, group


def main(n=200, **protocol):
    X, y, group = made_up(n, seed=0)
    methods, options = {"fair": fair, "sc": "sc"}, {"kernel": "linear", "fit_intercept": True}
    protocol = {"Cs": [0.1, 1], "repeats": 1} | protocol
    study = sx.study(X, y, formulations=methods, row_data={"group": group}, **options, **protocol)
    print(study)

    X_new, _, group_new = made_up(5000, seed=1)
    models = {
        "fair": sx.SimplexSVC(fair, **options).fit(X, y, group=group),
        "sc": sx.SimplexSVC("sc", **options).fit(X, y),
    }
    differences = {}
    for name, model in models.items():
        chosen = model.predict(X_new) == 2
        one, other = chosen[group_new].mean(), chosen[~group_new].mean()
        print(f"On new rows, {name} gives class 2 to {one:.0%} and {other:.0%} of the two groups.")
        differences[name] = abs(one - other)
    return study, differences


if __name__ == "__main__":
    main()
