"""The four forms of SH-SVM ([MPRS] C.4), one class each.

S_iy = ⟨c_y, f(x_i)⟩ and m = 1/(T−1). In each dual f = Σ_i k(·, x_i) a_i, and B is α. Its linear
term is written for the bounds as differences, which stay small when α is near C in every class.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from ..basics.coding import Array, placed
from ..bounds.objectives import DualPoint, Trial, simplex_point
from ..bounds.repair import feasible
from ..certificate import Model
from ..data.data import Data
from ..duals.box import Box, Entries
from ..programs.function import DualFunction, PrimalFunction
from ..programs.statement import Dual, Primal


@dataclass(frozen=True)
class Reduced:
    """The form that the paper derives: no wrong class may score below −m."""

    data: Data

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> Primal:
        """The primal of [MPRS] C.4:

        minimise    ½‖f‖² + C Σ_i w_i ξ_i
        subject to  1 − S_iy_i ≤ ξ_i,   S_iy ≥ −m for y ≠ y_i,   ξ ≥ 0
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        xi = cp.Variable(self.data.n, name="xi", nonneg=True)
        margin = 1 - f.scores[own] <= xi
        hull = f.scores[~own] >= -m
        return Primal(
            loss=xi,
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to={"margin": margin, "hull": hull},
            slack=xi,
            least=[(xi, cp.pos(1 - f.scores[own]))],
            read_B=lambda: placed(own, margin.dual_value) + placed(~own, hull.dual_value),
        )

    def dual(self, C: cp.Parameter) -> Dual:
        """The dual of [MPRS] C.4:

        maximise    Σ_i (α_iy_i − m Σ_{y≠y_i} α_iy) − ½‖f‖²
        subject to  α ≥ 0,   α_iy_i ≤ C w_i
        where       a_i = Σ_y α_iy c_y
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        alpha = cp.Variable(own.shape, name="alpha")
        f = DualFunction(self.data, alpha)
        return Dual(
            maximise=cp.sum(alpha[own]) - m * cp.sum(alpha[~own]) - f.squared_norm / 2,
            subject_to={"lower": alpha >= 0, "upper": alpha[own] <= C * w},
            alpha=alpha,
            f=f,
        )

    def upper(self, f: Trial, cost: Array) -> Model:
        return _with_hinge(self.data, f.inside(~self.data.own, self.data.m), cost)

    def lower(self, B: Array, cost: Array) -> DualPoint:
        return _below(self.data, B, cost, ceiling=np.inf)

    def box(self, cost: Array) -> Box:
        # The other constraints give S ≤ 1, so the hinge is linear and its multiplier is C_i.
        return Box.of(
            self.data, own=Entries(1, cost, cost), others=Entries(-self.data.m, 0, np.inf)
        )


@dataclass(frozen=True)
class Full:
    """f(x_i) is in the hull of the codes. Rows of S sum to 0, so S ≥ −m implies S ≤ 1."""

    data: Data

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> Primal:
        """The primal of [MPRS] C.4, with the whole hull:

        minimise    ½‖f‖² + C Σ_i w_i ξ_i
        subject to  1 − S_iy_i ≤ ξ_i,   S_iy ≥ −m for all y,   ξ ≥ 0
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        every = np.ones_like(own)
        xi = cp.Variable(self.data.n, name="xi", nonneg=True)
        margin = 1 - f.scores[own] <= xi
        hull = f.scores[every] >= -m

        def read_B() -> Array:
            # The dual takes the hinge as linear. At its kink, a constant in the row makes up C_i.
            cost = (C.value * w)[:, None]
            made_up = cost - margin.dual_value[:, None]
            return placed(every, hull.dual_value) + np.where(own, cost, made_up)

        return Primal(
            loss=xi,
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to={"margin": margin, "hull": hull},
            slack=xi,
            least=[(xi, cp.pos(1 - f.scores[own]))],
            read_B=read_B,
        )

    def dual(self, C: cp.Parameter) -> Dual:
        """The dual, which is not in the paper:

        maximise    (1 + m) C Σ_i w_i − m Σ α_iy − ½‖f‖²
        subject to  α ≥ 0,   α_iy_i ≥ C w_i
        where       a_i = Σ_y α_iy c_y
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        alpha = cp.Variable(own.shape, name="alpha")
        f = DualFunction(self.data, alpha)
        # Inside the hull the hinge is linear, so its multiplier is C w_i.
        return Dual(
            maximise=(1 + m) * cp.sum(C * w) - m * cp.sum(alpha) - f.squared_norm / 2,
            subject_to={"lower": alpha[~own] >= 0, "own": alpha[own] >= C * w},
            alpha=alpha,
            f=f,
        )

    def upper(self, f: Trial, cost: Array) -> Model:
        return _with_hinge(self.data, f.inside(np.ones_like(self.data.own), self.data.m), cost)

    def lower(self, B: Array, cost: Array) -> DualPoint:
        box = self.data.own * cost[:, None], np.full(B.shape, np.inf)
        alpha = feasible(self.data, B, *box)
        return simplex_point(self.data, alpha, self.data.m * (cost[:, None] - alpha), box)

    def box(self, cost: Array) -> Box:
        m = self.data.m
        return Box.of(self.data, own=Entries(-m, cost, np.inf), others=Entries(-m, 0, np.inf))


@dataclass(frozen=True)
class Relaxed:
    """No hull at all: as cheap as a binary SVM, and not Fisher consistent."""

    data: Data

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> Primal:
        """The primal of [MPRS] C.4, without the hull:

        minimise    ½‖f‖² + C Σ_i w_i ξ_i
        subject to  1 − S_iy_i ≤ ξ_i,   ξ ≥ 0
        """
        own, w = self.data.own, self.data.weights
        xi = cp.Variable(self.data.n, name="xi", nonneg=True)
        margin = 1 - f.scores[own] <= xi
        return Primal(
            loss=xi,
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to={"margin": margin},
            slack=xi,
            least=[(xi, cp.pos(1 - f.scores[own]))],
            read_B=lambda: placed(own, margin.dual_value),
        )

    def dual(self, C: cp.Parameter) -> Dual:
        """The last dual of [MPRS] C.4, with its signs corrected:

        maximise    Σ_i α_i − ½‖f‖²
        subject to  0 ≤ α_i ≤ C w_i
        where       a_i = α_i c_y_i
        """
        alpha = cp.Variable(self.data.n, name="alpha")
        f = DualFunction(self.data, alpha)
        return Dual(
            maximise=cp.sum(alpha) - f.squared_norm / 2,
            subject_to={"lower": alpha >= 0, "upper": alpha <= C * self.data.weights},
            alpha=alpha,
            f=f,
        )

    def upper(self, f: Trial, cost: Array) -> Model:
        return _with_hinge(self.data, f, cost)

    def lower(self, B: Array, cost: Array) -> DualPoint:
        return _below(self.data, B, cost, ceiling=0.0)

    def box(self, cost: Array) -> Box:
        own, others = Entries(1, 0, cost), Entries(-self.data.m, 0, 0)
        return Box.of(self.data, own=own, others=others, own_only=True)


@dataclass(frozen=True)
class Soft:
    """Not in the paper: the reduced constraint may fail, at ν for each unit."""

    data: Data
    nu: float

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> Primal:
        """The primal, which is not in the paper:

        minimise    ½‖f‖² + C Σ_i w_i (ξ_i + ν Σ_y ζ_iy)
        subject to  1 − S_iy_i ≤ ξ_i,   S_iy ≥ −m − ζ_iy for y ≠ y_i,   ξ ≥ 0,   ζ ≥ 0
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        xi = cp.Variable(self.data.n, name="xi", nonneg=True)
        zeta = cp.Variable((self.data.n, self.data.T - 1), name="zeta", nonneg=True)
        margin = 1 - f.scores[own] <= xi
        hull = f.scores[~own] >= -m - cp.vec(zeta, order="C")
        wrong = cp.reshape(f.scores[~own], zeta.shape, order="C")
        return Primal(
            loss=xi + self.nu * cp.sum(zeta, axis=1),
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to={"margin": margin, "hull": hull},
            slack=xi,
            least=[(xi, cp.pos(1 - f.scores[own])), (zeta, cp.pos(-m - wrong))],
            read_B=lambda: placed(own, margin.dual_value) + placed(~own, hull.dual_value),
        )

    def dual(self, C: cp.Parameter) -> Dual:
        """The dual, which is not in the paper:

        maximise    Σ_i (α_iy_i − m Σ_{y≠y_i} α_iy) − ½‖f‖²
        subject to  α ≥ 0,   α_iy_i ≤ C w_i,   α_iy ≤ ν C w_i for y ≠ y_i
        where       a_i = Σ_y α_iy c_y
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        alpha = cp.Variable(own.shape, name="alpha")
        f = DualFunction(self.data, alpha)
        return Dual(
            maximise=cp.sum(alpha[own]) - m * cp.sum(alpha[~own]) - f.squared_norm / 2,
            subject_to={
                "lower": alpha >= 0,
                "upper": alpha[own] <= C * w,
                "hull": alpha[~own] <= self.nu * C * np.repeat(w, self.data.T - 1),
            },
            alpha=alpha,
            f=f,
        )

    def upper(self, f: Trial, cost: Array) -> Model:
        zeta = f.below(~self.data.own, self.data.m)
        return _with_hinge(self.data, f, cost, more=self.nu * zeta.sum(axis=1))

    def lower(self, B: Array, cost: Array) -> DualPoint:
        return _below(self.data, B, cost, ceiling=self.nu)

    def box(self, cost: Array) -> Box:
        own, others = Entries(1, 0, cost), Entries(-self.data.m, 0, self.nu * cost)
        return Box.of(self.data, own=own, others=others)


def _with_hinge(data: Data, f: Trial, cost: Array, more: Array | float = 0.0) -> Model:
    worst = np.maximum(1 - (f.scores - f.error)[data.own], 0)
    return f.charged(cost * (worst + more), slack=np.maximum(1 - f.scores[data.own], 0))


def _below(data: Data, B: Array, cost: Array, ceiling: float) -> DualPoint:
    """A point of the paper's dual, with α_iy ≤ ceiling·C_i for the wrong classes."""
    box = np.zeros(B.shape), cost[:, None] * np.where(data.own, 1.0, ceiling)
    alpha = feasible(data, B, *box)
    return simplex_point(data, alpha, data.m * (alpha[data.own][:, None] - alpha), box)
