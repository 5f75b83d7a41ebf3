"""Points that no solver made: an earlier solution, a foreign model, a pruned optimum."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..certificate import Bounds, Candidate
from ..coding import Array, centre, centre_fully
from ..driver import Driver
from ..solution import Solution
from ..solvers import table
from ..solvers.box import Box

if TYPE_CHECKING:
    from .base import Problem


def warm_start(problem: Problem, box: Box, old: Solution) -> Bounds:
    """An earlier solution, as a point of this problem."""
    data = problem._data
    if len(old.scores) != data.n_given or old.classes.tolist() != data.classes.tolist():
        raise ValueError(
            f"warm_start has {len(old.scores)} rows and the classes {old.classes.tolist()}; this "
            f"problem has {data.n_given} and {data.classes.tolist()}. Leave warm_start out."
        )
    alpha = np.nan_to_num(old.alpha[data.rows])  # an extended program has none
    if old.formulation == "ls":
        B = alpha @ data.codes.T / (data.T * data.m)
    elif alpha.ndim == 1:
        B = data.own * alpha[:, None]
    else:
        B = -alpha if old.formulation == "sc" else alpha

    def fitted(B: Array) -> Array:
        """A constant added to a row leaves f alone, and can bring its own entry into the box."""
        shift = (np.clip(B, box.lower, box.upper) - B)[data.own]
        return B + shift[:, None] * (alpha.ndim == 2)

    # Where most of B is at a bound it grows with C; where the margin is hard it stays.
    scaled = (fitted(ratio * B) for ratio in {1.0, problem._C / old.C})
    witnesses = (problem.bounds(Candidate(B)).witness for B in scaled)
    witness = max(witnesses, key=lambda witness: witness.value)
    coef = None
    if not data.linear and old._kernel.name != "linear":
        coef = data.gram.coef_of(old.coef.T[data.rows])
    elif data.linear and old._kernel.name == "linear" and old.coef.shape[1] == data.gram.width:
        coef = old.coef.T
    return problem.bounds(Candidate(witness.B, coef, old.intercept))


def foreign_model(problem: Problem, coef: Any, intercept: Any) -> tuple[Array, Array]:
    """Checked, centred coefficients and intercept."""
    data = problem._data
    coef = np.array(coef, dtype=float)
    intercept = np.zeros(data.T) if intercept is None else np.array(intercept, dtype=float)
    shape = (data.T, data.gram.width if data.linear else data.n_given)
    if coef.shape != shape or intercept.shape != (data.T,):
        raise ValueError(
            f"coef must have shape {shape} (classes by {'features' if data.linear else 'rows'}) "
            f"and intercept ({data.T},); got {coef.shape} and {intercept.shape}."
        )
    if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
        raise ValueError("coef or intercept contains NaN or infinity: pass a finite model.")
    if not data.fit_intercept and np.ptp(intercept):
        raise ValueError("This problem has no intercept: build it with fit_intercept=True.")
    coef, intercept = centre_fully(coef.T), centre_fully(intercept)
    if data.linear:
        return coef, intercept
    if coef[data.absent].any():
        raise ValueError("coef uses rows of weight 0, which are absent: set those columns to 0.")
    return data.gram.coef_of(coef[data.rows]), intercept


def prune(problem: Problem, driver: Driver) -> None:
    """Drop the rows whose dual variables are all but zero, if the certificate survives that."""
    (model, witness), data = driver.bounds, problem._data
    if not driver.bounds.optimal(driver.tol):
        return
    size = np.abs(centre(witness.B)).max(axis=1)
    in_use = size > 0 if data.linear else (size > 0) | model.coef.any(axis=1)
    # A row of B adds nothing to f if it is constant.
    idle = witness.B[data.own][:, None] if problem._kind in table.DENSE else 0.0
    for threshold in (1e-4, 1e-7):
        keep = size > threshold * size.max()
        if not (in_use & ~keep).any():
            return
        B = np.where(keep[:, None], witness.B, idle)
        pruned = model.coef if data.linear else data.gram.coef_of(model.coef * keep[:, None])
        for coef in (pruned, None):
            bounds = problem.bounds(Candidate(B, coef, model.intercept), driver.tol)
            if bounds.optimal(driver.tol) and bounds.resolves_f(driver.tol):
                driver.keep(bounds, "prune")
                return
