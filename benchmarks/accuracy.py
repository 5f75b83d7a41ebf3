"""Test accuracy on the data sets of [MPRS], beside scikit-learn's SVC.

C and the kernel width are chosen on the training set alone: each candidate is fitted on 1,500 of
its rows and scored on the others. The winner is refitted on all of them.
"""

import numpy as np
from common import header, load, parser, problem, row
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

MODELS = ("ls", "sc", "sh-full", "sh-reduced", "sh-relaxed", "ww", "cs", "SVC")
CS = {"linear": (0.01, 0.1, 1, 10), "rbf": (1, 10, 100)}
WIDTHS = {"linear": (1,), "rbf": (1, 4, 16)}  # multiples of gamma="scale"


def fit(name, X, y, Cs, tol, **options):
    if name == "SVC":
        return [SVC(C=C, **options).fit(X, y) for C in Cs]
    return problem(name, X, y, fit_intercept=True, **options).path(Cs, tol=tol)


def test_accuracy(name, kernel, X, y, X_test, y_test):
    X_fit, X_held, y_fit, y_held = train_test_split(
        X, y, train_size=1500, stratify=y, random_state=0
    )
    scores = {}
    for gamma in np.array(WIDTHS[kernel]) / (X.shape[1] * X.var()):
        models = fit(name, X_fit, y_fit, CS[kernel], 1e-3, kernel=kernel, gamma=gamma)
        for C, model in zip(CS[kernel], models):
            scores[C, gamma] = np.mean(model.predict(X_held) == y_held)
    C, gamma = max(scores, key=scores.get)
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
    for kernel in CS:
        row(
            data,
            kernel,
            *(test_accuracy(name, kernel, X, y, X_test, y_test) for name in args.models),
        )
