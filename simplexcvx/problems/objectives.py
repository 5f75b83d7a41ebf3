"""What the bounds of all formulations share: a model's scores, and ½‖f‖² on either side.

The scores of a dual point B are scale·K·centre(B), and ‖f‖² is Σ_y ‖model y‖² / scale.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import rounding
from ..certificate import Model, Witness
from ..coding import Array, centre, centre_fully
from ..data import Data


@dataclass(frozen=True)
class Trial:
    """A model before its loss is charged. No exact score is further than `error` from ours."""

    coef: Array
    intercept: Array
    scores: Array
    error: Array  # n×1
    half_norm: float  # ½‖f‖²
    norm_error: float  # of that
    signal: float

    def scaled(self, theta: float) -> "Trial":
        """θ·(f, b)"""
        linear = ("coef", "intercept", "scores", "error", "signal")
        return replace(
            self,
            half_norm=theta**2 * self.half_norm,
            norm_error=theta**2 * self.norm_error,
            **{name: theta * getattr(self, name) for name in linear},
        )

    def at_face_value(self) -> "Trial":
        return replace(self, error=0 * self.error, norm_error=0.0)

    def charged(self, *terms: Array | float, slack: Array, rho: float = 0.0) -> Model:
        """The model with the objective  ½‖f‖² + Σ terms,  rounded up."""
        objective = rounding.sum_up(self.half_norm + self.norm_error, *terms)
        return Model(self.coef, self.intercept, self.scores, slack, objective, self.signal, rho)


@dataclass(frozen=True)
class DualPoint:
    """B, feasible up to rounding, with the dual value  Σ gains − ½‖f_B‖²."""

    B: Array
    gains: Array
    stray: float  # moving this much of B's mass would make it exactly feasible
    target: float = 1.0  # no gain changes by more for each unit that moves


def trial(
    data: Data, scale: float, cost: Array, coef: Array, intercept: Array, dtype: Any = float
) -> Trial:
    values, error, norm, norm_error = data.gram.evaluate(coef, dtype)
    scores = values + intercept
    error = error + rounding.finished_scores(scores, intercept)
    signal = max(norm / scale, cost @ np.abs(values).max(axis=1))
    half = 1 / (2 * scale)
    return Trial(coef, intercept, scores, error[:, None], half * norm, half * norm_error, signal)


def model_of(data: Data, scale: float, B: Array) -> Array:
    return centre_fully(data.gram.coef_of(scale * centre_fully(B)))


def witness(data: Data, scale: float, point: DualPoint, dtype: Any = float) -> Witness:
    scores, error, norm, norm_error = data.gram.evaluate_sum(scale * centre_fully(point.B), dtype)
    slope = point.target + np.abs(scores).max() + error.max()
    repair = rounding.repair(point.stray, slope, curvature=scale * data.gram.diagonal.max())
    allowance = norm_error / (2 * scale) + repair
    value = rounding.sum_down(point.gains, -norm / (2 * scale), -allowance)
    return Witness(point.B, value, allowance)


def stray_mass(data: Data, B: Array) -> float:
    """What must move for B to be exactly in its box and, with an intercept, have equal sums."""
    mass = rounding.off_box(B)
    if data.fit_intercept:
        sums, error = rounding.column_sums(centre(B))  # centred, so that less is added up
        mass = 2 * mass + data.T * np.ptp(sums) + 2 * error.sum()
    return mass
