"""What a study compares: our formulations, and other classifiers as baselines."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ... import formulations
from ...basics import checks
from ...basics.functions import plain
from ..splitting.sample import Sample
from .baselines import Baseline
from .grids import Options, checked_grid
from .ours import Ours

Method = Ours | Baseline


def by_name(given: Any) -> list[tuple[str, Any]]:
    """The user's `formulations`."""
    if isinstance(given, Mapping):
        return list(given.items())
    alone = isinstance(given, str) or callable(given) or hasattr(given, "fit")
    return [(_name(each), each) for each in ([given] if alone else given)]


def methods(
    named: list[tuple[str, Any]],
    grid: Any,
    hull_costs: Sequence[float],
    options: Options,
    sample: Sample,
) -> list[Method]:
    grid = {} if grid is None else grid
    names = [name for name, _ in named]
    if not isinstance(grid, Mapping) or not grid.keys() <= set(names):
        raise ValueError(
            f"grid must be a dict from methods to their parameters, and the methods are {names}; "
            f"got {grid!r}."
        )
    found: list[Method] = []
    for name, each in named:
        own = checked_grid(name, grid.get(name, {}))
        if hasattr(each, "fit"):
            found.append(Baseline.of(name, each, own, options, sample))
        elif each in formulations.taking("hull_cost") and "hull_cost" not in own:
            for nu in (checks.positive("hull_costs", nu, or_zero=True) for nu in hull_costs):
                at_nu = own | {"hull_cost": [nu]}
                found.append(Ours.of(f"{name}({nu:g})", each, at_nu, options, sample))
        else:
            found.append(Ours.of(name, each, own, options, sample))
    if not found or len({method.name for method in found}) < len(found):
        raise ValueError("Give at least one formulation, and each a name of its own (in a dict).")
    return found


def _name(each: Any) -> str:
    if isinstance(each, partial):
        return str(plain(each))
    return type(each).__name__ if hasattr(each, "fit") else getattr(each, "__name__", str(each))
