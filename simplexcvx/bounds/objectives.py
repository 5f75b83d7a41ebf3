"""What the bounds of all formulations share: a model's scores, and ½‖f‖² on either side.

The scores of a dual point B are scale·K·centre(B), and ‖f‖² is Σ_y ‖model y‖² / scale.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..basics import rounding
from ..basics.coding import Array, centre, centre_fully
from ..certificate import Bounds, Candidate, DualBound, Model
from ..data.data import Data


@dataclass(frozen=True)
class Scored:
    """A model before its loss is charged. No exact score is further than `error` from ours."""

    coef: Array
    intercept: Array
    scores: Array
    error: Array  # n×1
    half_norm: float  # ½‖f‖²
    norm_error: float  # of that
    part_of_f: float
    violation: float = 0.0  # as in a Model
    shrunk: float = 1.0
    face_value: bool = False  # whether it is charged as if nothing were rounded
    may_shrink: bool = True  # to meet a hull

    def below(self, hull: Array, m: float) -> Array:
        """How far each of the scores marked in `hull` may be below −m."""
        return np.maximum(-m - (self.scores - self.error), 0) * hull

    def inside(self, hull: Array, m: float) -> "Scored":
        """θ·(f, b) with none below. f = 0 is strictly feasible, so shrinking always gets there."""
        theta = m / (m + self.below(hull, m).max()) if self.may_shrink else 1.0
        violation = -m - self.scores[hull].min(initial=-m)
        return replace(self.times(theta), violation=violation, shrunk=theta)

    def times(self, theta: float) -> "Scored":
        """θ·(f, b). The allowances have room for one such product."""
        linear = ("coef", "intercept", "scores", "error", "part_of_f")
        return replace(
            self,
            half_norm=theta**2 * self.half_norm,
            norm_error=theta**2 * self.norm_error,
            **{name: theta * getattr(self, name) for name in linear},
        )

    def at_face_value(self) -> "Scored":
        return replace(self, error=0 * self.error, norm_error=0.0, face_value=True)

    def charged(self, *terms: Array | float, slack: Array, rho: float = 0.0) -> Model:
        """The model with the objective  ½‖f‖² + Σ terms,  rounded up."""
        objective = rounding.sum_up(self.half_norm + self.norm_error, *terms)
        parts = (self.coef, self.intercept, self.scores, slack, objective, self.part_of_f, rho)
        return Model(*parts, violation=self.violation, shrunk=self.shrunk)


@dataclass(frozen=True)
class DualPoint:
    """B, feasible up to rounding, with the dual value  Σ gains − ½‖f_B‖²."""

    B: Array
    gains: Array
    box: tuple[Array | float, Array | float]  # the lower and upper limits on B's entries
    infeasibility: float  # moving this much of B's mass would make it exactly feasible
    target: float = 1.0  # no gain changes by more for each unit that moves
    variables: Array | None = None  # for a dual of pieces


def simplex_point(data: Data, B: Array, gains: Array, box: tuple[Any, Any]) -> DualPoint:
    """A point of a dual that has a box and, with an intercept, equal column sums."""
    infeasibility = rounding.off_box(B)
    if data.fit_intercept:
        infeasibility = 2 * infeasibility + unequal_sums(B)
    return DualPoint(B, gains, box, infeasibility)


def unequal_sums(B: Array) -> float:
    """The mass that must move for the columns to have exactly equal sums."""
    sums, error = rounding.column_sums(centre(B))  # centred, so that less is added up
    return float(len(sums) * np.ptp(sums) + 2 * error.sum())


@dataclass(frozen=True)
class Objectives:
    """A formulation's two bounds, made from the parts that it states."""

    data: Data
    scale: float
    cost: Array
    upper: Callable[[Scored], Model]
    lower: Callable[[Candidate], DualPoint]

    def bounds(self, candidate: Candidate, tol: float = 0.0, may_resize: bool = True) -> Bounds:
        point = self.lower(candidate)
        coef, intercept = self._coef(candidate, point.B), self._intercept(candidate)
        dual_bound, f = self.dual_bound(point), self.scored(coef, intercept)
        bounds = Bounds(self.upper(f), dual_bound)
        if bounds.optimal(tol):
            return bounds
        # Extended precision has far smaller allowances, and costs hundreds of products.
        # So use it only on a point that nothing else keeps from being certified.
        face_value = self.upper(f.at_face_value()).objective
        excess = face_value - dual_bound.value - dual_bound.allowance
        if not (np.isfinite(excess) and excess <= max(tol, rounding.LEAST_GAP) / 2 * bounds.size):
            allowance = bounds.model.objective - face_value if np.isfinite(face_value) else 0.0
            return Bounds(replace(bounds.model, allowance=allowance), dual_bound)
        if dual_bound.allowance > tol / 4 * bounds.size:
            dual_bound = self.dual_bound(point, np.longdouble)
        f = self.scored(coef, intercept, np.longdouble)
        bounds = bounds.best(Bounds(self.upper(f), dual_bound))
        # On a hard margin, C multiplies every allowance. A slightly larger model clears them all.
        # Where the loss is flat, an intercept can be needlessly huge. A smaller one rounds less.
        for factor in (1 + tol / 8, 1 / 4) if may_resize else ():
            if bounds.optimal(tol):
                break
            resized = self.upper(f.times(factor))
            if resized.shrunk == 1:  # a hull would have rounded it a second time
                bounds = bounds.best(Bounds(resized, dual_bound))
        if (
            may_resize
            and not bounds.optimal(tol)
            and (sharp := self._shrunk_first(coef, intercept))
        ):
            bounds = bounds.best(Bounds(sharp, dual_bound))
        model, dual_bound = bounds
        return Bounds(
            replace(model, limited_by_rounding=bounds.excess - excess > tol * bounds.size),
            dual_bound,
        )

    def _shrunk_first(self, coef: Array, intercept: Array) -> Model | None:
        """The model, shrunk first and evaluated afterwards, so that no rounding is left to come."""
        if self.data.kernel.name in ("precomputed", "callable"):  # their entries are off by more
            return None
        theta = 1.0
        for _ in range(3):
            kept = theta * coef
            f = self.scored(
                centre_fully(kept.astype(np.longdouble)), theta * intercept, np.longdouble
            )
            model = self.upper(replace(f, coef=kept))
            if model.shrunk == 1:
                return replace(model, shrunk=theta)
            theta *= model.shrunk**2  # twice as far, since shrinking rounds the scores anew
        return None

    def zero(self) -> Model:
        """f = 0, which is feasible in every formulation."""
        T = self.data.T
        return self.upper(self.scored(np.zeros((self.data.gram.width, T)), np.zeros(T)))

    def at_zero(self) -> Bounds:
        point = self.lower(Candidate(np.zeros(self.data.own.shape)))
        return Bounds(self.zero(), self.dual_bound(point))

    def _coef(self, candidate: Candidate, B: Array) -> Array:
        """The candidate's own coefficients, or else those of B."""
        if candidate.coef is None:
            return centre_fully(self.data.gram.coef_of(self.scale * centre_fully(B)))
        return centre_fully(candidate.coef)

    def _intercept(self, candidate: Candidate) -> Array:
        if candidate.intercept is None or not self.data.fit_intercept:
            return np.zeros(self.data.T)
        return centre_fully(candidate.intercept)

    def scored(self, coef: Array, intercept: Array, dtype: Any = float) -> Scored:
        values, error, norm, norm_error = self.data.gram.evaluate(coef, dtype)
        scores, half = values + intercept, 1 / (2 * self.scale)
        error = (error + rounding.finished_scores(scores, intercept)).astype(float)[:, None]
        norm, norm_error = float(norm), float(norm_error)
        part_of_f = max(norm / self.scale, self.cost @ np.abs(values).max(axis=1))
        return Scored(coef, intercept, scores, error, half * norm, half * norm_error, part_of_f)

    def dual_bound(self, point: DualPoint, dtype: Any = float) -> DualBound:
        gram, scale = self.data.gram, self.scale
        scores, error, norm, norm_error = gram.evaluate_sum(scale * centre_fully(point.B), dtype)
        slope = point.target + np.abs(scores).max() + error.max()
        repair = rounding.repair(point.infeasibility, slope, curvature=scale * gram.diagonal.max())
        allowance = norm_error / (2 * scale) + repair
        value = rounding.sum_down(point.gains, -norm / (2 * scale), -allowance)
        return DualBound(point.B, value, allowance, variables=point.variables)
