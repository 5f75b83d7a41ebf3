"""The three kinds of loss that a `MarginProblem` can have: conic, smooth and piecewise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..basics import rounding
from ..basics.coding import Array, centre
from ..bounds import tangents
from ..bounds.objectives import DualPoint, Scored
from ..certificate import Bounds, Candidate, DualBound, Model
from ..data.data import Data
from ..driver.ending import Ending, Stop
from ..duals import balance_proof
from ..duals.balance import balanced
from ..duals.piece_dual import PieceDual
from ..losses import named
from ..losses.pieces.table import Pieces
from ..losses.reading import MarginLoss
from ..losses.tape import Unreadable
from ..programs.formula import Formula
from ..programs.function import DualFunction, PrimalFunction
from ..programs.parts import DualParts, PrimalParts
from ..solution import LogisticSolution, Solution
from ..solvers.request import Structure
from ..statement import Statement


def statement_for(data: Data, C: float, loss: MarginLoss, constraint: str | None) -> Statement:
    """The first kind that the loss can be read as. It never changes afterwards."""
    if loss.function in named.HINGES.values():
        return Piecewise(data, C, loss, constraint, loss.pieces(data, constraint), smooth=False)
    kink = "has a hull" if constraint else loss.why_not_smooth()
    try:
        pieces = loss.pieces(data, constraint, smooth=not kink)
        return Piecewise(data, C, loss, constraint, pieces, smooth=not kink)
    except Unreadable as error:
        why = str(error)
    no_dual = f"The loss {why}, so we cannot derive its dual."
    if not kink:
        return Smooth(data, C, loss, None, no_dual)
    no_newton = f" Newton's method cannot take it, since it {kink}."
    return Conic(data, C, loss, constraint, no_dual + no_newton * (kink != why))


@dataclass(frozen=True, eq=False)
class Margin(Statement):
    """What the three kinds share."""

    loss: MarginLoss
    constraint: str | None

    @property
    def name(self) -> str:
        return "-".join(
            filter(
                None,
                [self.loss.function.__name__ if self.loss.is_ours else "margin", self.constraint],
            )
        )

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> PrimalParts:
        """The primal for a loss of the scores:

        minimise    ½‖f‖² + C Σ_i w_i loss_i
        """
        w, loss = self.data.weights, self.loss.stated(f.scores)
        hull = {"hull": f.scores[self._hull] >= -self.data.m} if self.constraint else {}
        return PrimalParts(
            loss=loss,
            minimise=lambda loss: f.squared_norm / 2 + C * (w @ loss),
            subject_to=hull,
            slack=loss,
            read_B=f.slopes,
        )

    def alpha(self, B: Array) -> Array:
        return centre(B)

    def solution(self, model: Model, **fields: Any) -> Solution:
        return (LogisticSolution if self.name == "logistic" else Solution)(**fields)

    def formula(self, form: str) -> Formula:
        formula = super().formula(form)
        if self.constraint and form == "primal":
            classes = "all y" if self.constraint == "full" else "y ≠ y_i"
            formula = formula.adding("subject to", f"S_iy ≥ −m for {classes}")
        if not self.loss.is_ours:
            return formula.adding("where", "loss_i is your function of the scores")
        return formula.adding("where", "".join(Formula.of(self.loss.function).lines))

    @property
    def arguments(self) -> dict[str, Any]:
        return {"C": self.C, **self.loss.description, "constraint": self.constraint}

    @property
    def users_losses(self) -> tuple[Callable[..., Any], ...]:
        return () if self.loss.is_ours else (self.loss.function,)

    @property
    def users_expressions(self) -> tuple[cp.Expression, ...]:
        return () if self.loss.is_ours else (self.loss.stated.expression,)

    @property
    def _hull(self) -> Array:
        return named.hull(self.constraint, self.data.own)


@dataclass(frozen=True, eq=False)
class Conic(Margin):
    """Any convex loss. CVXPY solves its primal, and the conic certificate gives both bounds."""

    no_dual: str  # why not

    def dual(self, C: cp.Parameter) -> NoReturn:
        raise ValueError(f"{self.no_dual} Solve its primal.")

    def upper(self, f: Scored) -> Model:
        raise ValueError(self.no_dual)

    def lower(self, B: Array) -> DualPoint:
        raise ValueError(self.no_dual)

    def structure(self) -> Structure:
        return Structure(self.name, quadratic=None, no_dual=self.no_dual)


@dataclass(frozen=True, eq=False)
class Smooth(Conic):
    """A differentiable loss. It has no dual program either, but its tangents give a lower bound."""

    def upper(self, f: Scored) -> Model:
        loss, worst = self.loss.tape.values(f.scores, f.error)
        return f.charged(self.cost * (loss if f.face_value else worst), slack=loss)

    def lower(self, B: Array) -> DualPoint:
        return self.dual_point(Candidate(B))

    def dual_point(self, candidate: Candidate) -> DualPoint:
        S = candidate.variables
        S = tangents.scores_of(self.loss.tape, self.cost, candidate.B) if S is None else S
        return tangents.dual_point(self.loss.tape, self.data, self.cost, S)

    def structure(self) -> Structure:
        return Structure(self.name, quadratic=None, no_dual=self.no_dual, smooth=self.loss.tape)


@dataclass(frozen=True, eq=False)
class Piecewise(Margin):
    """A piecewise linear or quadratic loss, whose pieces make its dual a QP."""

    pieces: Pieces
    smooth: bool  # whether they meet without a kink, so that Newton's method takes them too

    def dual(self, C: cp.Parameter) -> DualParts:
        """The dual over the pieces that were read from the loss:

        maximise    C Σ_i w_i (t_0 + Σ_j u_ij t_j − ½‖Σ_j u_ij q_j‖²) − ½‖f‖²
        subject to  0 ≤ u_ij ≤ cap_j,   each group of pieces has a fixed Σ_j u_ij
        where       a_i = C w_i Σ_y (D_y + Σ_j u_ij D_jy) c_y
        where       piece j is t_j − Σ_y D_jy S_iy,   the affine part is t_0 − Σ_y D_y S_iy
        where       cap_j is the weight of piece j in the loss,   q_j is its curvature

        These are the `Pieces` of each row's kind, and q is their `R`.
        """
        dual, kind, w = self._piece_dual, self.pieces.kind, self.data.weights
        pieces, u = dual.pieces, cp.Variable(dual.t.shape, name="u")
        B = C * cp.multiply(w[:, None], pieces.D0[kind] + _row_by_row(u, pieces.D[kind]))
        f = DualFunction(self.data, B)
        gain = w @ pieces.t0[kind] + cp.sum(cp.multiply(w[:, None] * dual.t, u))
        if pieces.R.size:
            gain -= cp.sum_squares(_row_by_row(u, np.sqrt(w)[:, None, None] * pieces.R[kind])) / 2
        constraints = {"lower": u >= 0}
        if (capped := pieces.upper[kind] < np.inf).any():
            constraints["upper"] = u[capped] <= pieces.upper[kind][capped]
        if dual.totals.size:
            constraints["groups"] = u @ dual.sums == pieces.totals[kind]
        return DualParts(
            maximise=C * gain - f.squared_norm / 2,
            subject_to=constraints,
            alpha=B @ centre(np.eye(self.data.T)),
            f=f,
            read_variables=lambda: C.value * w[:, None] * u.value,
        )

    def upper(self, f: Scored) -> Model:
        """The user's own expression, raised by what the pieces say that rounding can add."""
        f = f.inside(self._hull, self.data.m)
        by_kind, loss = self._piece_dual.by_kind, self.loss.stated.values(f.scores)
        worst = (
            loss if f.face_value else np.maximum(loss, self.pieces.loss(f.scores, by_kind, f.error))
        )
        return f.charged(self.cost * worst, slack=loss)

    def lower(self, B: Array) -> DualPoint:
        return self.dual_point(Candidate(B))

    def dual_point(self, candidate: Candidate) -> DualPoint:
        dual, data = self._piece_dual, self.data
        pieces, variables = dual.pieces, dual.inside(dual.variables(candidate))
        moved, lost = 0.0, 0.0
        if data.fit_intercept:
            moved, lost = 0.0, np.inf
            if (near := balanced(dual, variables)) is not None:
                variables = near
                moved, lost = balance_proof.repair(dual, variables) or (moved, lost)
        curved = dual.by_kind(variables, pieces.R) ** 2 / (2 * dual.cost)
        gains = np.hstack([dual.t * variables, dual.cost * pieces.t0[dual.kind, None], -curved])
        B, infeasibility = (
            dual.B(variables),
            rounding.piece(variables.shape[1]) * dual.mass(variables) + moved,
        )
        # The gains' own rounding goes by their size, and the allowance of their sum covers it.
        return DualPoint(
            B, np.append(gains, -lost), (B, B), infeasibility, target=0.0, variables=variables
        )

    def structure(self) -> Structure:
        dual, tape = self._piece_dual, self.loss.tape if self.smooth else None
        return Structure(self.name, dual.box or dual, quadratic=None, pieces=dual, smooth=tape)

    def unattainable(self, bounds: Bounds) -> Ending | None:
        dual = self._piece_dual
        if bounds.lower_bound > -np.inf or not self.data.fit_intercept:
            return None
        if balanced(dual, dual.variables(None)) is not None:
            return None
        return Ending(
            Stop.UNATTAINABLE,
            "We found no dual point, so an intercept can lower this loss without end, or until it "
            "is huge. Bound the loss below, scale its slopes alike, or pass fit_intercept=False.",
        )

    def hull_multipliers(self, dual_bound: DualBound) -> Array | None:
        if not self.constraint or dual_bound.variables is None:
            return None
        dual = self._piece_dual
        of_hull = dual.pieces.D * dual.hard_pieces[:, :, None]
        multipliers = self.data.pooled(dual.by_kind(dual_bound.variables, of_hull))
        return np.where(self._hull, multipliers, np.nan)

    @property
    def exact_loss(self) -> tuple[str, str | None, float] | None:
        return (self.loss.function.__name__, self.constraint, 0.0) if self.loss.is_ours else None

    @cached_property
    def _piece_dual(self) -> PieceDual:
        return PieceDual(self.pieces, self.data, self.cost)


def _row_by_row(a: cp.Expression, matrices: Array) -> cp.Expression:
    """Row i of `a` times matrices[i]."""
    whole = sparse.block_diag([sparse.coo_array(matrix.T) for matrix in matrices], format="csr")
    whole.eliminate_zeros()
    return cp.reshape(whole @ cp.vec(a, order="C"), (len(matrices), matrices.shape[2]), order="C")
