"""What fitted models look like: the hull, the support, the distances between them."""

from typing import Any

import numpy as np

from ...basics.coding import Array, centre
from ...formulations import NESTED, facts_of
from ...solution import ON_THE_HULL, ScatterSolution, Solution, share_of_ridge
from ..records import Record
from .predictions import Predictions


def on_the_simplex(solution: Solution | None) -> bool:
    """Whether the model has simplex codes, so that a row can be inside or outside their hull."""
    return solution is not None and not isinstance(solution, ScatterSolution)


def has_hull(solution: Solution | None) -> bool:
    """Whether the formulation imposes the hull, or charges for leaving it."""
    return solution is not None and facts_of(solution.formulation).hull


def distances_outside(held_out: Predictions | None) -> Record:
    """The greatest distance beyond the hull, and the mean among the rows that are outside."""
    furthest, mean = None, None
    if held_out is not None and "outside_hull" in held_out.outputs:
        distances = held_out.outputs["outside_hull"]
        weights = held_out.weights * (distances > ON_THE_HULL)
        furthest = float(distances.max())
        mean = float(np.average(distances, weights=weights)) if weights.any() else 0.0
    return {"held_out_furthest": furthest, "held_out_mean_distance": mean}


def support(solution: Solution, n: int) -> int:
    """The number of support vectors among the n training rows."""
    if np.isnan(solution.alpha).any():  # an extended program has no alpha
        return int((solution.support < n).sum())
    alpha = solution.alpha.reshape(len(solution.alpha), -1)[:n]
    # A constant row adds nothing to f, but only where alpha has a column per class.
    size = np.abs(centre(alpha) if alpha.shape[1] == len(solution.classes) else alpha).max(axis=1)
    return int((size > 1e-6 * size.max()).sum())


def features(solution: Solution | None) -> int | None:
    """Under a sparse penalty, the number of features in use."""
    return len(solution.features) if solution and "penalty" in solution.parameters else None


def describe(solution: Solution | None, n: int) -> Record:
    """On the n training rows. Any after those are a variant's extra points."""
    if solution is None or not on_the_simplex(solution):
        return dict.fromkeys(["outside_hull", "furthest", "active"])
    beyond = -1 / (len(solution.classes) - 1) - solution.scores[:n]
    constrained = facts_of(solution.formulation).hull
    return {
        "outside_hull": int((beyond.max(axis=1) > ON_THE_HULL).sum()),
        "furthest": float(max(beyond.max(), 0)),
        "active": int((np.abs(beyond) <= ON_THE_HULL).sum()) if constrained else None,
    }


def contrast(a: Any, b: Any, rows: Array) -> Record:
    """Two solutions that were fitted on these rows of the sample."""
    n = len(rows)
    if min(len(a.scores), len(b.scores)) < n:  # a user's builder has fitted only some of the rows
        return dict.fromkeys(["distance", "disagree", "disagreeing_rows", "coincide"])
    rows = rows[a.scores[:n].argmax(axis=1) != b.scores[:n].argmax(axis=1)]
    overlap = max(a.lower_bound, b.lower_bound) <= min(a.objective, b.objective)
    nested = {a.formulation, b.formulation} == set(NESTED) and a.status == b.status == "optimal"
    alike = a.parameters | {"constraint": None} == b.parameters | {"constraint": None}
    return {
        "distance": _distance(a, b) if len(a.scores) == len(b.scores) == n else None,
        "disagree": len(rows),
        "disagreeing_rows": rows.tolist(),
        # One feasible set holds the other, so with a ridge, equal optima mean the same f.
        "coincide": overlap if nested and alike and share_of_ridge(a) else None,
    }


def _distance(a: Solution, b: Solution) -> float | None:
    """‖f_a − f_b‖ in the kernel's norm, if the two have the same kernel and norm."""
    if not (on_the_simplex(a) and on_the_simplex(b)):
        return None
    if vars(a.internal.kernel) != vars(b.internal.kernel) or a.coef.shape != b.coef.shape:
        return None
    coef, T = a.coef - b.coef, len(a.classes)
    values = (a.scores - a.intercept) - (b.scores - b.intercept)
    squared = np.vdot(coef, coef if a.internal.kernel.name == "linear" else values.T)
    return float(np.sqrt(max(squared, 0) * (T - 1) / T))
