"""A model or a dual point from somebody else's solver: checked, and told how feasible it is."""

from typing import Any, NamedTuple

import numpy as np

from ..basics.coding import Array, centre_fully
from ..bounds.objectives import DualPoint
from ..certificate import Candidate, Model
from ..data.data import Data
from ..notices import Note
from .driver import Run

SHARPER = 100  # our own optimum is this much nearer than `tol`, so that the gap is the user's


class OwnOptimum(NamedTuple):
    """What supplies the other bound. It is kept as a point, since a bound would go stale."""

    point: Candidate
    C: float
    tol: float
    gap: float
    reason: str  # why its solve fell short, if it did

    @classmethod
    def of(cls, run: Run, C: float) -> "OwnOptimum":
        return cls(run.bounds.as_candidate(), C, run.limits.tol, run.bounds.gap, run.reason)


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


def alpha(data: Data, given: Any, like: Array) -> Array:
    """Checked dual variables of the rows of positive weight, which have the shape of `like`."""
    given, shape = np.array(given, dtype=float), (data.n_given, *like.shape[1:])
    if given.shape != shape:
        raise ValueError(
            f"alpha must have shape {shape}, like this problem's Solution.alpha; got {given.shape}."
        )
    _require_finite("alpha", given)
    if given[data.absent].any():
        raise ValueError("alpha uses rows of weight 0, which are absent: set those rows to 0.")
    return given[data.rows]


def _require_finite(name: str, values: Array) -> None:
    if not np.abs(values).max() < 1e100:  # beyond that, its objective could overflow
        raise ValueError(f"{name} contains NaN or infinity, or has diverged: pass a finite point.")


def dual_violation(B: Array, repaired: DualPoint) -> float:
    """How far B is outside its box or off its equalities, relative to its size."""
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
