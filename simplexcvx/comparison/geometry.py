"""What fitted models look like on their training rows: the hull, the support, the distances."""

import numpy as np

from ..coding import centre
from ..formulations import NESTED, facts_of
from ..solution import Solution
from .report import Record

ON_THE_HULL = 1e-4  # in units of a score


def describe(solution: Solution, n: int) -> Record:
    """The codes have unit norm, so −m − S is how far f(x) lies beyond a face of the hull.

    Any rows after the first n are a variant's extra points.
    """
    beyond = -1 / (len(solution.classes) - 1) - solution.scores[:n]
    constrained = facts_of(solution.formulation).hull
    support = None
    if solution.status != "uncertified":
        alpha = solution.alpha[:n].reshape(n, -1)
        # A constant row adds nothing to f, but only where alpha has a column per class.
        size = np.abs(centre(alpha) if alpha.shape == beyond.shape else alpha).max(axis=1)
        support = int((size > 1e-6 * size.max()).sum())
    return {
        "outside_hull": int((beyond.max(axis=1) > ON_THE_HULL).sum()),
        "furthest": float(max(beyond.max(), 0)),
        "active": int((np.abs(beyond) <= ON_THE_HULL).sum()) if constrained else None,
        "support": support,
    }


def contrast(a: Solution, b: Solution, n: int) -> Record:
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
    """‖f_a − f_b‖ in the kernel's norm, if the two have the same kernel."""
    if vars(a._kernel) != vars(b._kernel) or a.coef.shape != b.coef.shape:
        return None
    coef, T = a.coef - b.coef, len(a.classes)
    values = (a.scores - a.intercept) - (b.scores - b.intercept)
    squared = np.vdot(coef, coef if a._kernel.name == "linear" else values.T)
    return float(np.sqrt(max(squared, 0) * (T - 1) / T))
