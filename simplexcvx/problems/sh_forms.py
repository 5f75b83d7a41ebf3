"""The four forms of SH-SVM ([MPRS] C.4), one class each.

S_iy = ⟨c_y, f(x_i)⟩ and m = 1/(T−1). In each dual f = Σ_i k(·, x_i) a_i, and B is α. Its linear
term is written for the bounds as differences, which stay small when α is near C in every class.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import cvxpy as cp
import numpy as np

from ..basics.coding import Array, placed
from ..bounds.objectives import DualPoint, Scored, simplex_point
from ..bounds.repair import feasible, shifted_down
from ..certificate import Candidate, DualBound, Model
from ..duals.box import Box, Entries
from ..programs.formula import Formula
from ..programs.function import DualFunction, PrimalFunction
from ..programs.parts import DualParts, PrimalParts
from ..solvers.request import Structure
from ..statement import Statement


class Halfspace(Statement):
    """What the four forms share."""

    constraint: ClassVar[str]

    @property
    def name(self) -> str:
        return f"sh-{self.constraint}"

    @property
    def arguments(self) -> dict[str, Any]:
        return {"C": self.C, "constraint": self.constraint}

    @property
    def exact_loss(self) -> tuple[str, str | None, float]:
        return "sh", self.constraint, 0.0

    def alpha(self, B: Array) -> Array:
        return shifted_down(B, 0.0)

    def hull_multipliers(self, dual_bound: DualBound) -> Array | None:
        return np.where(self.data.own, np.nan, self._least_multipliers(dual_bound))

    def _least_multipliers(self, dual_bound: DualBound) -> Array:
        """A constant in a row of α changes nothing, and solvers differ in it."""
        B = self.data.pooled(dual_bound.B)
        return B - B.min(axis=1, keepdims=True)

    def _with_hinge(self, f: Scored, more: Array | float = 0.0) -> Model:
        own = self.data.own
        worst = np.maximum(1 - (f.scores - f.error)[own], 0)
        return f.charged(self.cost * (worst + more), slack=np.maximum(1 - f.scores[own], 0))

    def _below(self, B: Array, ceiling: float) -> DualPoint:
        """A point of the paper's dual, with α_iy ≤ ceiling·C_i for the wrong classes."""
        data = self.data
        box = np.zeros(B.shape), self.cost[:, None] * np.where(data.own, 1.0, ceiling)
        alpha = feasible(data, B, *box)
        return simplex_point(data, alpha, data.m * (alpha[data.own][:, None] - alpha), box)


class Reduced(Halfspace):
    """The form that the paper derives: no wrong class may score below −m."""

    constraint = "reduced"

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> PrimalParts:
        """The primal of [MPRS] C.4:

        minimise    ½‖f‖² + C Σ_i w_i ξ_i
        subject to  1 − S_iy_i ≤ ξ_i,   S_iy ≥ −m for y ≠ y_i,   ξ ≥ 0
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        xi = cp.Variable(self.data.n, name="xi", nonneg=True)
        margin = 1 - f.scores[own] <= xi
        hull = f.scores[~own] >= -m
        return PrimalParts(
            loss=xi,
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to={"margin": margin, "hull": hull},
            slack=xi,
            least=[(xi, cp.pos(1 - f.scores[own]))],
            read_B=lambda: placed(own, margin.dual_value) + placed(~own, hull.dual_value),
        )

    def dual(self, C: cp.Parameter) -> DualParts:
        """The dual of [MPRS] C.4:

        maximise    Σ_i (α_iy_i − m Σ_{y≠y_i} α_iy) − ½‖f‖²
        subject to  α ≥ 0,   α_iy_i ≤ C w_i
        where       a_i = Σ_y α_iy c_y
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        alpha = cp.Variable(own.shape, name="alpha")
        f = DualFunction(self.data, alpha)
        return DualParts(
            maximise=cp.sum(alpha[own]) - m * cp.sum(alpha[~own]) - f.squared_norm / 2,
            subject_to={"lower": alpha >= 0, "upper": alpha[own] <= C * w},
            alpha=alpha,
            f=f,
        )

    def upper(self, f: Scored) -> Model:
        return self._with_hinge(f.inside(~self.data.own, self.data.m))

    def lower(self, B: Array) -> DualPoint:
        return self._below(B, ceiling=np.inf)

    def structure(self) -> Structure:
        # The other constraints give S ≤ 1, so the hinge is linear and its multiplier is C_i.
        own, others = Entries(1, self.cost, self.cost), Entries(-self.data.m, 0, np.inf)
        return Structure(self.name, Box.of(self.data, own=own, others=others))


class Full(Halfspace):
    """f(x_i) is in the hull of the codes. Rows of S sum to 0, so S ≥ −m implies S ≤ 1."""

    constraint = "full"

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> PrimalParts:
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

        return PrimalParts(
            loss=xi,
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to={"margin": margin, "hull": hull},
            slack=xi,
            least=[(xi, cp.pos(1 - f.scores[own]))],
            read_B=read_B,
        )

    def dual(self, C: cp.Parameter) -> DualParts:
        """The dual, which is not in the paper:

        maximise    (1 + m) C Σ_i w_i − m Σ α_iy − ½‖f‖²
        subject to  α ≥ 0,   α_iy_i ≥ C w_i
        where       a_i = Σ_y α_iy c_y
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        alpha = cp.Variable(own.shape, name="alpha")
        f = DualFunction(self.data, alpha)
        # Inside the hull the hinge is linear, so its multiplier is C w_i.
        return DualParts(
            maximise=(1 + m) * cp.sum(C * w) - m * cp.sum(alpha) - f.squared_norm / 2,
            subject_to={"lower": alpha[~own] >= 0, "own": alpha[own] >= C * w},
            alpha=alpha,
            f=f,
        )

    def upper(self, f: Scored) -> Model:
        return self._with_hinge(f.inside(np.ones_like(self.data.own), self.data.m))

    def lower(self, B: Array) -> DualPoint:
        box = self._floor, np.full(B.shape, np.inf)
        alpha = feasible(self.data, B, *box)
        return simplex_point(self.data, alpha, self.data.m * (self.cost[:, None] - alpha), box)

    def structure(self) -> Structure:
        own, others = Entries(-self.data.m, self.cost, np.inf), Entries(-self.data.m, 0, np.inf)
        return Structure(self.name, Box.of(self.data, own=own, others=others))

    def alpha(self, B: Array) -> Array:
        return shifted_down(B, self._floor)

    def dual_point(self, candidate: Candidate) -> DualPoint:
        """In this form, shifting a row down raises the dual value."""
        return self.lower(self.alpha(np.maximum(candidate.B, self._floor)))

    def hull_multipliers(self, dual_bound: DualBound) -> Array:
        return np.maximum(self._least_multipliers(dual_bound) - self._floor, 0)

    @property
    def _floor(self) -> Array:
        return self.data.own * self.cost[:, None]


class Relaxed(Halfspace):
    """No hull at all: as cheap as a binary SVM, and not Fisher consistent."""

    constraint = "relaxed"

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> PrimalParts:
        """The primal of [MPRS] C.4, without the hull:

        minimise    ½‖f‖² + C Σ_i w_i ξ_i
        subject to  1 − S_iy_i ≤ ξ_i,   ξ ≥ 0
        """
        own, w = self.data.own, self.data.weights
        xi = cp.Variable(self.data.n, name="xi", nonneg=True)
        margin = 1 - f.scores[own] <= xi
        return PrimalParts(
            loss=xi,
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to={"margin": margin},
            slack=xi,
            least=[(xi, cp.pos(1 - f.scores[own]))],
            read_B=lambda: placed(own, margin.dual_value),
        )

    def dual(self, C: cp.Parameter) -> DualParts:
        """The last dual of [MPRS] C.4, with its signs corrected:

        maximise    Σ_i α_i − ½‖f‖²
        subject to  0 ≤ α_i ≤ C w_i
        where       a_i = α_i c_y_i
        """
        alpha = cp.Variable(self.data.n, name="alpha")
        f = DualFunction(self.data, alpha)
        return DualParts(
            maximise=cp.sum(alpha) - f.squared_norm / 2,
            subject_to={"lower": alpha >= 0, "upper": alpha <= C * self.data.weights},
            alpha=alpha,
            f=f,
        )

    def upper(self, f: Scored) -> Model:
        return self._with_hinge(f)

    def lower(self, B: Array) -> DualPoint:
        return self._below(B, ceiling=0.0)

    def structure(self) -> Structure:
        own, others = Entries(1, 0, self.cost), Entries(-self.data.m, 0, 0)
        box = Box.of(self.data, own=own, others=others, own_only=True)
        return Structure(self.name, box, one_per_row=True, pegasos_loss=self.name)

    def alpha(self, B: Array) -> Array:
        return B[self.data.own]

    def B(self, alpha: Array) -> Array:
        return placed(self.data.own, alpha)

    def hull_multipliers(self, dual_bound: DualBound) -> None:
        return None

    @property
    def exact_loss(self) -> tuple[str, str | None, float]:
        return "sh", None, 0.0


@dataclass(frozen=True, eq=False)
class Soft(Halfspace):
    """Not in the paper: the reduced constraint may fail, at ν for each unit."""

    nu: float

    constraint = "soft"

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> PrimalParts:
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
        return PrimalParts(
            loss=xi + self.nu * cp.sum(zeta, axis=1),
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to={"margin": margin, "hull": hull},
            slack=xi,
            least=[(xi, cp.pos(1 - f.scores[own])), (zeta, cp.pos(-m - wrong))],
            read_B=lambda: placed(own, margin.dual_value) + placed(~own, hull.dual_value),
        )

    def dual(self, C: cp.Parameter) -> DualParts:
        """The dual, which is not in the paper:

        maximise    Σ_i (α_iy_i − m Σ_{y≠y_i} α_iy) − ½‖f‖²
        subject to  α ≥ 0,   α_iy_i ≤ C w_i,   α_iy ≤ ν C w_i for y ≠ y_i
        where       a_i = Σ_y α_iy c_y
        """
        own, m, w = self.data.own, self.data.m, self.data.weights
        alpha = cp.Variable(own.shape, name="alpha")
        f = DualFunction(self.data, alpha)
        return DualParts(
            maximise=cp.sum(alpha[own]) - m * cp.sum(alpha[~own]) - f.squared_norm / 2,
            subject_to={
                "lower": alpha >= 0,
                "upper": alpha[own] <= C * w,
                "hull": alpha[~own] <= self.nu * C * np.repeat(w, self.data.T - 1),
            },
            alpha=alpha,
            f=f,
        )

    def upper(self, f: Scored) -> Model:
        zeta = f.below(~self.data.own, self.data.m)
        return self._with_hinge(f, more=self.nu * zeta.sum(axis=1))

    def lower(self, B: Array) -> DualPoint:
        return self._below(B, ceiling=self.nu)

    def structure(self) -> Structure:
        own, others = Entries(1, 0, self.cost), Entries(-self.data.m, 0, self.nu * self.cost)
        return Structure(self.name, Box.of(self.data, own=own, others=others))

    def formula(self, form: str) -> Formula:
        return super().formula(form).adding("where", f"ν = {self.nu:g} is the hull cost")

    @property
    def arguments(self) -> dict[str, Any]:
        return super().arguments | {"hull_cost": self.nu}

    @property
    def exact_loss(self) -> tuple[str, str | None, float]:
        return "sh", "soft", self.nu
