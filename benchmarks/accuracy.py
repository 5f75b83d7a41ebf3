"""Test accuracy on the data sets of [MPRS], without an intercept, beside scikit-learn's SVC.

C and the kernel width are chosen on the training set alone: each candidate is fitted on 1,500 of
its rows and scored on the others. A grid grows for as long as its best value is at an edge. The
winner is refitted on all training rows.
"""

import sys

import numpy as np
from common import header, load, parser, problem, row
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

MODELS = ("ls", "sc", "sh-full", "sh-reduced", "sh-relaxed", "ww", "cs", "SVC")
# The first grids: powers of 10 for C, and powers of 4 times gamma="scale" for the width.
GRIDS = {"linear": ([-3, -2, -1, 0, 1], [0]), "rbf": ([-1, 0, 1, 2], [0, 1, 2])}


def fit(name, X, y, Cs, tol, **options):
    if name == "SVC":
        return [SVC(C=C, **options).fit(X, y) for C in Cs]
    return problem(name, X, y, **options).path(Cs, tol=tol)


def tuned(name, kernel, X, y):
    """The best C and gamma."""
    X_fit, X_held, y_fit, y_held = train_test_split(
        X, y, train_size=1500, stratify=y, random_state=0
    )
    scale, grids, scores = 1 / (X.shape[1] * X.var()), [*map(set, GRIDS[kernel])], {}
    while len(scores) < len(grids[0]) * len(grids[1]):
        for g in sorted(grids[1]):
            if not (powers := sorted(c for c in grids[0] if (c, g) not in scores)):
                continue
            Cs, gamma = [10.0**c for c in powers], 4.0**g * scale
            for c, model in zip(
                powers, fit(name, X_fit, y_fit, Cs, 1e-3, kernel=kernel, gamma=gamma)
            ):
                scores[c, g] = np.mean(model.predict(X_held) == y_held)
        # A tie goes to the setting that was tried first, so a plateau ends the search.
        best = max(scores, key=scores.get)
        for grid, power in zip(grids[: 1 + (kernel == "rbf")], best):
            grid |= {power - 1, power + 1}
    print(f"{name}, {kernel}: C = 1e{best[0]}, gamma = 4**{best[1]} × scale", file=sys.stderr)
    return 10.0 ** best[0], 4.0 ** best[1] * scale


def test_accuracy(name, kernel, X, y, X_test, y_test):
    C, gamma = tuned(name, kernel, X, y)
    (model,) = fit(name, X, y, [C], 1e-6, kernel=kernel, gamma=gamma)
    mark = "" if getattr(model, "status", "optimal") == "optimal" else " (not certified)"
    return f"{100 * np.mean(model.predict(X_test) == y_test):.1f}{mark}"


arguments = parser(__doc__)
arguments.add_argument("--only", nargs="+", default=["landsat", "optdigits", "pendigits", "letter"])
arguments.add_argument("--models", nargs="+", default=MODELS)
args = arguments.parse_args()
header("data", "kernel", *(name if name == "SVC" else f"`{name}`" for name in args.models))
for data in args.only:
    (X, y), (X_test, y_test) = (load(args.folder, f"{data}-{part}") for part in ("train", "test"))
    # The features of each set share a unit, so one scale serves them all.
    centred = StandardScaler(with_std=False).fit(X)
    X, X_test = (centred.transform(rows) / np.sqrt(X.var(axis=0).mean()) for rows in (X, X_test))
    for kernel in GRIDS:
        row(
            data,
            kernel,
            *(test_accuracy(name, kernel, X, y, X_test, y_test) for name in args.models),
        )
