"""Choosing C and gamma for one model, by cross-validation."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from ..basics.checks import Matrix
from ..basics.coding import Array
from ..solution import Solution
from .progress import progress_bar
from .records import Record
from .splitting.sample import scaled
from .splitting.splits import splits

#: Takes X, y, the rows' weights and gamma, and returns a solution for each C.
Path = Callable[[Matrix, Array, Array, Any], list[Solution]]


def cross_validate(
    path: Path,
    X: Matrix,
    y: Array,
    weights: Array,
    copies: Array,
    *,
    Cs: Sequence[float | None],
    gammas: Sequence[Any],
    standardize: bool,
    folds: int,
    seed: int,
) -> list[Record]:
    """For each gamma and C, the weighted accuracy on held-out rows."""
    right, short = np.zeros((2, len(gammas), len(Cs)))
    jobs = list(product(splits("--folds", folds, X, y, copies, seed), enumerate(gammas)))
    for (train, held), (g, gamma) in progress_bar(items=jobs):
        X_train, X_held = scaled(X[train], X[held]) if standardize else (X[train], X[held])
        for c, solution in enumerate(path(X_train, y[train], weights[train], gamma)):
            right[g, c] += weights[held] @ (solution.predict(X_held) == y[held])
            short[g, c] += solution.status != "optimal"
    return [
        {"C": C, "gamma": gamma, "accuracy": float(mass / weights.sum()), "not_optimal": int(count)}
        for (gamma, C), mass, count in zip(product(gammas, Cs), right.flat, short.flat)
    ]
