"""Choosing C and gamma for one model, by cross-validation."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from ..checks import Matrix, dense
from ..coding import Array
from ..solution import Solution
from .folds import splits
from .report import Record

#: Takes X, y, the rows' weights and gamma, and returns a solution for each C.
Path = Callable[[Matrix, Array, Array, Any], list[Solution]]


def cross_validate(
    path: Path,
    X: Matrix,
    y: Array,
    weights: Array,
    *,
    Cs: Sequence[float | None],
    gammas: Sequence[Any],
    standardize: bool,
    folds: int,
    seed: int,
) -> list[Record]:
    """For each gamma and C, the weighted accuracy on held-out rows."""
    largest = np.unique(y, return_counts=True)[1].max()
    if largest < folds:
        raise ValueError(f"The largest class has only {largest} rows: use fewer folds.")
    right, short = np.zeros((2, len(gammas), len(Cs)))
    for train, held in splits(y, folds, 1, seed):
        X_train, X_held = X[train], X[held]
        if standardize:
            scaler = StandardScaler().fit(dense(X_train))
            X_train, X_held = scaler.transform(dense(X_train)), scaler.transform(dense(X_held))
        for g, gamma in enumerate(gammas):
            for c, solution in enumerate(path(X_train, y[train], weights[train], gamma)):
                right[g, c] += weights[held] @ (solution.predict(X_held) == y[held])
                short[g, c] += solution.status != "optimal"
    return [
        {"C": C, "gamma": gamma, "accuracy": float(mass / weights.sum()), "not_optimal": int(count)}
        for (gamma, C), mass, count in zip(product(gammas, Cs), right.flat, short.flat)
    ]
