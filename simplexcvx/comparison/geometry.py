"""What fitted models look like: the hull, the support, the distances between them."""

from typing import Any

import numpy as np

from ..checks import Matrix
from ..coding import Array, centre
from ..formulations import NESTED, facts_of
from ..solution import ON_THE_HULL, ScatterSolution, Solution
from .report import Record
from .scores import half_width


def _has_hull(solution: Solution | None) -> bool:
    return solution is not None and not isinstance(solution, ScatterSolution)


def beyond(solution: Solution | None, X: Matrix) -> Array | None:
    return solution.outside_hull(X) if solution and _has_hull(solution) else None


def held_out(folds: list[Any], overlap: float | None = None) -> Record:
    """From each fold's `beyond`. Given `overlap`, the share gets its 95 % interval."""
    names = ["outside_hull", "furthest", "mean_distance"]
    names += [] if overlap is None else ["outside_hull_low", "outside_hull_high"]
    if not folds or folds[0] is None:
        return {f"held_out_{name}": None for name in names}
    distances = np.concatenate(folds)
    outside, shares = distances > ON_THE_HULL, [np.mean(each > ON_THE_HULL) for each in folds]
    share = np.mean(shares)
    half = half_width(np.array(shares) if overlap else outside, overlap or 0)
    mean = distances[outside].mean() if outside.any() else 0.0
    values = share, distances.max(), mean, max(share - half, 0), min(share + half, 1)
    return {f"held_out_{name}": float(value) for name, value in zip(names, values)}


def describe(solution: Solution | None, n: int) -> Record:
    """On the n training rows. Any after those are a variant's extra points."""
    if solution is None:
        return dict.fromkeys(["outside_hull", "furthest", "active", "support"])
    beyond = -1 / (len(solution.classes) - 1) - solution.scores[:n]
    constrained = facts_of(solution.formulation).hull
    support = None
    if solution.status != "uncertified":
        alpha = solution.alpha[:n].reshape(n, -1)
        # A constant row adds nothing to f, but only where alpha has a column per class.
        size = np.abs(centre(alpha) if alpha.shape == beyond.shape else alpha).max(axis=1)
        support = int((size > 1e-6 * size.max()).sum())
    outside, furthest = None, None
    if _has_hull(solution):
        outside = int((beyond.max(axis=1) > ON_THE_HULL).sum())
        furthest = float(max(beyond.max(), 0))
    return {
        "outside_hull": outside,
        "furthest": furthest,
        "active": int((np.abs(beyond) <= ON_THE_HULL).sum()) if constrained else None,
        "support": support,
    }


def contrast(pair: list[Any], n: int) -> Record:
    a, b = pair
    rows = np.flatnonzero(a.scores[:n].argmax(axis=1) != b.scores[:n].argmax(axis=1))
    overlap = max(a.lower_bound, b.lower_bound) <= min(a.objective, b.objective)
    nested = {a.formulation, b.formulation} == set(NESTED)
    return {
        "distance": _distance(a, b) if len(a.scores) == len(b.scores) == n else None,
        "disagree": len(rows),
        "disagreeing_rows": rows.tolist(),
        # One feasible set holds the other, so equal optima mean the same f.
        "coincide": overlap if nested and a.status == b.status == "optimal" else None,
    }


def _distance(a: Solution, b: Solution) -> float | None:
    """‖f_a − f_b‖ in the kernel's norm, if the two have the same kernel and norm."""
    if not (_has_hull(a) and _has_hull(b)):
        return None
    if vars(a._kernel) != vars(b._kernel) or a.coef.shape != b.coef.shape:
        return None
    coef, T = a.coef - b.coef, len(a.classes)
    values = (a.scores - a.intercept) - (b.scores - b.intercept)
    squared = np.vdot(coef, coef if a._kernel.name == "linear" else values.T)
    return float(np.sqrt(max(squared, 0) * (T - 1) / T))
