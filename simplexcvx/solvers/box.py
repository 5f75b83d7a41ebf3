"""The dual that the fast solvers share.

    maximise    ⟨t, B⟩ − ½⟨B, scale·K·centre(B)⟩ − h(B)
    subject to  lower ≤ B ≤ upper,   Eᵀ(column sums of B) = e

The multipliers λ of the equalities give the intercept E λ. Neither the CVXPY builders nor the
bounds use this form, so a wrong box cannot certify itself.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from ..coding import Array, centre
from ..data import Data


@dataclass(frozen=True)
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

    def at(self, entries: Any) -> "Box":
        """The same terms for some entries of B."""
        arrays = ("t", "lower", "upper", "curvature")
        return replace(self, **{name: getattr(self, name)[entries] for name in arrays})

    def expansion(self, B: Array) -> Array:
        """A, such that the scores of B are K A."""
        return self.scale * centre(B)

    def gradient(self, B: Array, S: Array, multipliers: Array) -> Array:
        """Of the negated dual's Lagrangian, given the scores S of B. The entropy is left out."""
        return S + self.E @ multipliers - self.t + self.curvature * B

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

    def multipliers_of(self, intercept: Array, rho: float) -> Array:
        return np.linalg.lstsq(self.E, intercept - rho)[0]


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


def simplex_box(formulation: str, data: Data, C: float, hull_cost: float = 0.0) -> Box:
    """The dual of SC-SVM or of an SH-SVM."""
    cost, m, free = C * data.weights[:, None], data.m, np.inf
    table: dict[str, Any] = {  # (t, lower, upper) for the own class, and for the others
        "sc": ((-m, 0, 0), (-m, -cost, 0)),
        "sh-full": ((-m, cost, free), (-m, 0, free)),
        # The other constraints give S ≤ 1, so the hinge is linear and its multiplier is C_i.
        "sh-reduced": ((1, cost, cost), (-m, 0, free)),
        "sh-relaxed": ((1, 0, cost), (-m, 0, 0)),
        "sh-soft": ((1, 0, cost), (-m, 0, hull_cost * cost)),
    }
    own, others = table[formulation]
    t, lower, upper = (np.where(data.own, a, b).astype(float) for a, b in zip(own, others))
    E = data.codes if data.fit_intercept else np.empty((data.T, 0))
    return Box(t, lower, upper, data.T * m, E, np.zeros(E.shape[1]), np.zeros_like(t))


def scatter_box(loss: str, data: Data, mu: float) -> Box:
    """The dual of a Scatter SVM: α is the own-class entry of B."""
    cost, zeros = mu * data.weights[:, None], np.zeros(data.own.shape)
    squared = loss == "squared_hinge"
    upper = np.where(data.own, np.inf if squared else cost, 0.0)
    curvature = data.own / (2 * cost) if squared else zeros
    E = np.eye(data.T) if data.fit_intercept else np.ones((data.T, 1))
    return Box(zeros, zeros, upper, 1.0, E, E.sum(axis=0), curvature, loss == "logistic")
