"""A model or a dual point from somebody else's solver: checked, and told how feasible it is."""

from typing import Any

import numpy as np

from ..basics.coding import Array, centre, centre_fully
from ..bounds.repair import shifted_down
from ..certificate import Model
from ..data.data import Data
from ..notices import Note
from ..statement import Statement


class Diverged(ValueError):
    """A point is not finite."""


def require_some(coef: Any, intercept: Any, alpha: Any) -> None:
    if coef is None and (alpha is None or intercept is not None):
        raise ValueError("Pass coef (with its intercept, if any), or alpha=, or both.")


def parts_of_candidate(
    statement: Statement, coef: Any, intercept: Any, alpha: Any
) -> dict[str, Any]:
    """The fields of a `Candidate` that the user has given."""
    require_some(coef, intercept, alpha)
    given: dict[str, Any] = {}
    if coef is not None:
        given["coef"], given["intercept"] = model(statement.data, coef, intercept)
    if alpha is not None:
        given["B"], given["variables"] = _with_best_shift(statement, alpha), None
    return given


def model(data: Data, coef: Any, intercept: Any, *, extra: bool = False) -> tuple[Array, Array]:
    """Checked, centred coefficients and intercept. `extra` keeps those of the extra points."""
    coef = np.array(coef, dtype=float)
    intercept = np.zeros(data.T) if intercept is None else np.array(intercept, dtype=float)
    shape = (data.T, data.gram.width if data.linear else data.n_given)
    if coef.shape != shape or intercept.shape != (data.T,):
        raise ValueError(
            f"coef must have shape {shape} (classes by {'features' if data.linear else 'rows'}) "
            f"and intercept ({data.T},); got {coef.shape} and {intercept.shape}."
        )
    _require_finite("coef or intercept", np.append(coef, intercept))
    if not data.fit_intercept and np.ptp(intercept):
        raise ValueError("This problem has no intercept: build it with fit_intercept=True.")
    coef, intercept = centre_fully(coef.T), centre_fully(intercept)
    if data.linear:
        return coef, intercept
    n_extra = data.X_extra.shape[0] if extra and data.X_extra is not None else 0
    absent, added = np.split(data.absent, [len(data.absent) - n_extra])
    if coef[absent].any():
        raise ValueError("coef uses rows of weight 0, which are absent: set those columns to 0.")
    return np.r_[data.gram.coef_of(coef[data.rows]), coef[added]], intercept


def dual_matrix(statement: Statement, alpha: Any) -> Array:
    """B, on the rows of positive weight, from checked dual variables."""
    data, given = statement.data, np.array(alpha, dtype=float)
    shape = (data.n_given, *statement.alpha(1.0 * data.own).shape[1:])
    if given.shape != shape:
        raise ValueError(
            f"alpha must have shape {shape}, like this problem's Solution.alpha; got {given.shape}."
        )
    _require_finite("alpha", given)
    if given[data.absent].any():
        raise ValueError("alpha uses rows of weight 0, which are absent: set those rows to 0.")
    return statement.B(given[data.rows])


def _with_best_shift(statement: Statement, alpha: Any) -> Array:
    """B, with its rows shifted if that repairs it better than clipping does."""
    B = dual_matrix(statement, alpha)
    if np.ndim(alpha) == 1 or np.shape(alpha)[1] < statement.data.T:
        return B
    point = statement.lower(B)
    lowest = shifted_down(B, point.box[0])
    if point.variables is not None or np.array_equal(lowest, B):
        return B
    return max(B, lowest, key=lambda B: statement.objectives.dual_bound(statement.lower(B)).value)


def _require_finite(name: str, values: Array) -> None:
    if not np.abs(values).max() < 1e100:  # beyond that, its objective could overflow
        raise Diverged(f"{name} contains NaN or infinity, or has diverged: pass a finite point.")


def dual_violation(statement: Statement, B: Array) -> float:
    """How far B is outside its box or off its equalities, relative to its size."""
    repaired = statement.lower(B)
    if repaired.variables is not None:  # those are ours, so only the B that they give can differ
        given, kept = centre(B), centre(repaired.B)
        return float(np.abs(given - kept).max() / (np.abs([given, kept]).max() or 1.0))
    inside, sizes = np.clip(B, *repaired.box), np.maximum(np.abs(B), np.abs(repaired.B))
    if not sizes.any():
        return 0.0
    outside = np.abs(B - inside).max() / sizes.max()
    off = np.abs((repaired.B - inside).sum(axis=0)).max() / sizes.sum(axis=0).mean()
    return float(max(outside, off))


def notes(kept: Model, dual_violation: float, tol: float) -> list[Note]:
    """What was done to make the given points feasible."""
    said = []
    if kept.shrunk < 1 - tol or kept.violation > tol:
        said.append(
            f"The model broke the hull constraint, so {kept.shrunk:.9g} times it is certified."
        )
    if dual_violation > tol:
        said.append(
            f"alpha is outside its box or off its equalities, by {dual_violation:.1e} of its size, "
            "so a feasible point near it is certified. Check its sign and its scale against "
            "problem.dual()."
        )
    return [*map(Note, said)]
