"""The settings that a method is tuned over."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ... import kernels
from ...basics import checks
from ..splitting.sample import Training

Setting = dict[str, Any]  # a value for each parameter
Grid = dict[str, list[Any]]  # the values of each parameter

CS = (0.01, 0.1, 1.0, 10.0, 100.0)
# Multiples of gamma="scale". The relaxed form often needs a narrower kernel than the others.
WIDTHS = (0.25, 1.0, 4.0, 16.0)


@dataclass(frozen=True)
class Options:
    """What all methods share."""

    Cs: list[float] | None  # None if the user gave none
    gammas: list[Any] | None  # None if the user gave no width
    arguments: dict[str, Any]  # of a problem, without C and gamma
    solver: str
    tol: float

    @property
    def defaults(self) -> set[str]:
        """The parameters for which the user gave no grid."""
        return {name for name, given in (("C", self.Cs), ("gamma", self.gammas)) if given is None}


def default_widths(training: Training) -> list[float]:
    X = checks.matrix(training.X)
    weights = checks.weights(training.weights, X.shape[0])
    scale = kernels.resolve("rbf", "scale", None, None, X, weights).gamma
    return [multiple * scale for multiple in WIDTHS]


def in_order(grid: Grid) -> list[str]:
    """The parameters, from the one that varies slowest."""
    return sorted(grid, key=lambda name: {"gamma": 1, "C": 2}.get(name, 0))


def paths(grid: Grid) -> list[list[Setting]]:
    """All settings, in lists that differ only in C."""
    names = in_order(grid)
    settings = [dict(zip(names, values)) for values in product(*(grid[name] for name in names))]
    length = len(grid["C"]) if "C" in grid else 1
    return [settings[start : start + length] for start in range(0, len(settings), length)]


def checked_Cs(Cs: Any) -> list[float]:
    return sorted(set(checks.grid("Cs", Cs)))


def checked_widths(gammas: Any) -> list[Any]:
    if isinstance(gammas, str) or np.ndim(gammas) != 1 or not len(gammas):
        raise ValueError(f"gammas must be a non-empty list of kernel widths; got {gammas!r}.")
    names = [each for each in gammas if isinstance(each, str)]
    for name in names:
        checks.choice("gamma", name, ("scale", "auto"))
    numbers = {checks.positive("Each of gammas", each) for each in gammas if each not in names}
    return [*dict.fromkeys(names), *sorted(numbers)]


def checked_grid(method: str, given: Any) -> Grid:
    """One method's entry in the `grid` of a study."""
    if not isinstance(given, Mapping):
        raise ValueError(
            f"grid[{method!r}] must be a dict from parameters to lists of values; got {given!r}."
        )
    grid = {}
    for name, values in given.items():
        if not (isinstance(values, list | tuple | range | np.ndarray) and len(values)):
            raise ValueError(
                f"grid[{method!r}][{name!r}] must be a non-empty list; got {values!r}."
            )
        grid[name] = {"C": checked_Cs, "gamma": checked_widths}.get(name, list)(values)
    return grid
