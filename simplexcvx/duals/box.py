"""The dual of the papers' formulations, whose variables are the entries of B themselves.

    maximise    ⟨t, B⟩ − ½⟨B, scale·K·centre(B)⟩ − h(B)
    subject to  lower ≤ B ≤ upper,   Eᵀ(column sums of B) = e

The multipliers λ of the equalities give the intercept E λ. Neither the CVXPY builders nor the
bounds use this form, so a wrong box cannot certify itself.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from ..basics.coding import Array
from ..certificate import Candidate, DualBound
from ..data.data import Data
from .box_rows import BoxRows
from .dual import Subproblem


class Entries(NamedTuple):
    """The terms that some entries of B share. Each is a number, or one number per row."""

    t: float
    lower: Array | float
    upper: Array | float


@dataclass
class Box:
    t: Array
    lower: Array
    upper: Array
    scale: float
    E: Array
    e: Array
    #: h is 0, or for a smooth Scatter loss: ½ Σ curvature·B², or the entropy of B/upper.
    curvature: Array
    entropy: bool = False
    own_only: bool = False  # each row moves only its own class's entry, so most rows end at 0

    def __post_init__(self) -> None:
        self.quadratic = not self.entropy
        self.fixed_mass = bool(self.e.any())  # whether the equalities keep B away from 0
        self.hard = bool((np.isinf(self.upper) & (self.curvature == 0)).any())

    @classmethod
    def of(cls, data: Data, *, own: Entries, others: Entries, own_only: bool = False) -> "Box":
        """A dual on the simplex code. With an intercept, its columns have equal sums."""
        t, lower, upper = (
            np.where(data.own, np.reshape(a, (-1, 1)), np.reshape(b, (-1, 1))).astype(float)
            for a, b in zip(own, others)
        )
        E = data.codes if data.fit_intercept else np.empty((data.T, 0))
        e, curvature = np.zeros(E.shape[1]), np.zeros_like(t)
        return cls(t, lower, upper, data.scale, E, e, curvature, own_only=own_only)

    def at(self, rows: Array) -> Self:
        """The same terms for some rows of B, or for the entries that a mask selects."""
        arrays = ("t", "lower", "upper", "curvature")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    def variables(self, point: Candidate | DualBound | None) -> Array:
        return point.B.copy() if point else np.zeros(self.t.shape)

    def B(self, x: Array) -> Array:
        return x

    def candidate(self, x: Array, coef: Array | None, intercept: Array, n_iter: int) -> Candidate:
        return Candidate(x, coef, intercept, n_iter)

    def row_step(self, rho: Array | float, x: Array) -> BoxRows:
        return BoxRows(self.t, self.lower, self.upper, rho, x)

    def gap_estimate(self, x: Array, S: Array) -> float:
        gradient, unbounded = S - self.t, np.isinf(self.upper)
        # A model is shrunk by its worst violation of a hard constraint, which moves every score.
        gradient += unbounded * max(-np.min(gradient, where=unbounded, initial=0), 0)
        best_corner = np.where((gradient > 0) | unbounded, self.lower, self.upper)
        return float(np.vdot(gradient, x - best_corner))

    def shrinking_margin(self, x: Array, S: Array) -> Array:
        gradient = S - self.t
        margins = np.select([x == self.lower, x == self.upper], [gradient, -gradient], 0)
        return np.where(self.lower < self.upper, margins, np.inf).min(axis=1)

    def shifted(self, B: Array, own: Array) -> Array:
        return B + (np.clip(B, self.lower, self.upper) - B)[own][:, None]

    def without_rows(self, x: Array, dropped: Array, own: Array) -> Array:
        # A constant row adds nothing to f.
        return np.where(dropped[:, None], 0.0 if self.own_only else x[own][:, None], x)

    def shortfall(self, x: Array) -> Array:
        return self.e - x.sum(axis=0) @ self.E

    def reduced_gradient(self, x: Array, S: Array) -> tuple[Array, Array]:
        return S - self.t + self.curvature * x, np.zeros(x.shape, dtype=bool)

    def subproblem(self, x: Array, rows: Array, entries: Array) -> Subproblem:
        directions = np.eye(x.shape[1])[entries]
        R = np.sqrt(self.curvature[rows]) * directions
        return Subproblem(directions, R, self.upper[rows, entries])

    def moved(self, x: Array, rows: Array, entries: Array, values: Array) -> Array:
        x = x.copy()
        x[rows, entries] = values
        return x

    def prox(self, V: Array, step: float) -> tuple[Array, Array]:
        """The point of the box that minimises h(B) + ‖B − V‖²/(2·step), and its derivative in V."""
        if self.entropy:
            return _entropy_prox(V, step, self.upper)
        shrink = 1 / (1 + step * self.curvature)
        V = V * shrink
        B = np.minimum(np.maximum(V, self.lower), self.upper)
        return B, shrink * ((self.lower < V) & (V < self.upper))

    def project(self, V: Array, step: float, multipliers: Array) -> tuple[Array, Array]:
        """`prox` on the equalities too, by Newton's method on their multipliers."""
        if not self.e.size:
            return self.prox(V, step)[0], multipliers

        def at(trial: Array) -> tuple[Array, Array, Array]:
            B, slope = self.prox(V - step * (self.E @ trial), step)
            return B, slope, self.E.T @ B.sum(axis=0) - self.e

        B, slope, excess = at(multipliers)
        for _ in range(50):
            rounding = 1e-15 * np.sqrt(len(B)) * (np.abs(B).sum() + np.vdot(slope, np.abs(V)))
            if np.abs(excess).max() <= rounding:
                break
            jacobian = (self.E.T * (step * (slope.sum(axis=0) + 1e-9))) @ self.E
            move = np.linalg.solve(jacobian, excess)
            # Where no entry is free the Jacobian says nothing, and the move would be endless.
            reach = np.abs(V - B - step * (self.E @ multipliers)).max() + 1 + 10 * step
            move /= max(1, step * np.abs(move).max() / reach)
            B, slope, after = at(multipliers + move)
            if after @ move < -1e-3 * (excess @ move):
                move *= first_zero(lambda s, x=multipliers, d=move: -at(x + s * d)[2] @ d)
                B, slope, after = at(multipliers + move)
            if (multipliers + move == multipliers).all():
                break
            multipliers, excess = multipliers + move, after
        return B, multipliers


def first_zero(slope: Callable[..., float]) -> float:
    """The best step in [0, 1] along a line, given the slope of a convex function there."""
    if slope(1.0) <= 0:
        return 1.0
    if slope(0.0) >= 0:
        return 0.0
    return brentq(slope, 0.0, 1.0, xtol=1e-300, rtol=1e-6, maxiter=200, disp=False)


def _entropy_prox(V: Array, step: float, upper: Array) -> tuple[Array, Array]:
    # B = upper·expit(z) with step·z + B = V. From z = 0, Newton's steps never overshoot.
    z = np.zeros_like(V)
    for _ in range(100):
        share = expit(z)
        slope = upper * share * (1 - share)
        change = (V - step * z - upper * share) / (step + slope)
        z += change
        if (np.abs(change) <= 1e-9 * (1 + np.abs(z))).all():
            break
    return upper * expit(z), slope / (step + slope)
