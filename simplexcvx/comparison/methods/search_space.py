"""The settings that a method may try, and how a default grid grows within one training fold."""

from collections.abc import Collection, Mapping
from itertools import groupby, product

import numpy as np

from .grids import Grid, Setting, in_order

Place = tuple[int, ...]  # of each parameter's value. The order of the places decides a tie
Window = tuple[range, ...]  # the places of each parameter that a fold has come to

STEPS = {"C": 10.0, "gamma": 4.0}  # the ratios of the default grids
MOST_STEPS = 2  # in each direction


class SearchSpace:
    """A grid, with room on both sides for the parameters in `growing`."""

    def __init__(self, grid: Grid, growing: Collection[str]):
        self.names = in_order(grid)
        room = [MOST_STEPS * (name in growing) for name in self.names]
        self.values = [_widened(grid[name], name, more) for name, more in zip(self.names, room)]
        self.first: Window = tuple(range(k, len(each) - k) for each, k in zip(self.values, room))

    def setting(self, place: Place) -> Setting:
        return {name: values[k] for name, values, k in zip(self.names, self.values, place)}

    def paths(self, places: Collection[Place]) -> list[list[Place]]:
        """These places, in lists that differ only in C."""
        others = slice(-1 if "C" in self.names else None)
        return [list(path) for _, path in groupby(sorted(places), key=lambda place: place[others])]

    def grown(self, window: Window, inner_scores: Mapping[Place, float]) -> Window:
        """One step further at each edge whose inner score is strictly the best."""
        top = np.nanmax(list(inner_scores.values()))
        best = [place for place, score in inner_scores.items() if score == top]
        grown = []
        for k, (span, values) in enumerate(zip(window, self.values)):
            at = {place[k] for place in best}
            start, stop = span.start - (at == {span[0]}), span.stop + (at == {span[-1]})
            grown.append(range(max(start, 0), min(stop, len(values))))
        return tuple(grown)


def places_in(window: Window) -> set[Place]:
    return set(product(*window))


def _widened(values: list[float], name: str, steps: int) -> list[float]:
    factors = [STEPS[name] ** k for k in range(1, steps + 1)]
    return [*(values[0] / x for x in factors[::-1]), *values, *(values[-1] * x for x in factors)]
