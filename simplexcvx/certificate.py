"""Candidates, the bounds that they prove, and the gap rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from .basics.coding import Array

POLISH = "polish"  # the stage at which a method of ours works on a CVXPY solver's point
CERTIFY = "certify"  # in place of a solver's name, for a point that the user has given


@dataclass(frozen=True)
class Candidate:
    """A point that a solver proposes. It is checked from scratch, and need not be feasible."""

    B: Array  # n×T dual point: f = Σ_i k(·, x_i) Σ_y B_iy c_y
    coef: Array | None = None  # the model, one column per class; None means the model of B
    intercept: Array | None = None
    n_iter: int = 0
    stage: str = ""  # shown in the history in place of the solver's name
    rho: float = 0.0  # the margin of a Scatter SVM, for a solver that goes on from here
    #: If known: the variables of pieces, or the scores at which a smooth loss has the slopes −B.
    variables: Array | None = None
    set_up: float = 0.0  # the seconds that it took to build and factor a CVXPY program


@dataclass(frozen=True)
class Model:
    """A feasible model. Its objective bounds the optimum from above."""

    coef: Array
    intercept: Array
    scores: Array
    slack: Array
    objective: float  # rounded up
    part_of_f: float  # about how much of `objective` depends on f
    rho: float = 0.0  # the margin of a Scatter SVM
    extra: Array | None = None  # the coefficients of points that joined the basis
    allowance: float = 0.0  # for rounding, within `objective`; 0 where it did not matter
    limited_by_rounding: bool = False  # whether the allowances alone keep it from being certified
    violation: float = 0.0  # of a hard constraint, by the model as it was offered ...
    shrunk: float = 1.0  # ... and the factor that made it feasible
    #: Of a program without a dual: the values of all its variables.
    point: Array = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class DualBound:
    """A feasible dual point. Its value bounds the optimum from below."""

    B: Array
    value: float  # rounded down
    allowance: float = 0.0  # by about this much
    exists: bool = True  # False where no lower bound could be had
    variables: Array | None = None  # as in a Candidate


class Bounds(NamedTuple):
    model: Model
    dual_bound: DualBound

    @property
    def lower_bound(self) -> float:
        return self.dual_bound.value

    @property
    def excess(self) -> float:
        """The absolute gap: how far the model's objective may be above the optimum."""
        return self.model.objective - self.lower_bound

    @property
    def size(self) -> float:
        return max(abs(self.model.objective), abs(self.lower_bound))

    @property
    def gap(self) -> float:
        """The relative gap. It keeps its sign, so that crossed bounds show."""
        if not np.isfinite(self.excess):
            return np.inf
        return self.excess / self.size if self.size else 1.0  # 0/0 proves nothing

    @property
    def mostly_rounding(self) -> bool:
        """Whether the allowances for rounding make up most of the gap."""
        return self.model.allowance + self.dual_bound.allowance > self.excess / 2

    def optimal(self, tol: float) -> bool:
        return 0 <= self.gap <= tol

    def resolves_f(self, tol: float, leeway: float = 1) -> bool:
        """Whether the gap is small beside f itself, and not only beside the objective."""
        # ‖f − f*‖² ≤ 2·excess, so 1e-4 of its part leaves f right to about a percent.
        return self.excess <= leeway * max(1e-4, 100 * tol) * self.model.part_of_f

    def as_candidate(self) -> Candidate:
        model, dual_bound = self
        return Candidate(dual_bound.B, model.coef, model.intercept, variables=dual_bound.variables)

    def improve_on(self, other: "Bounds") -> bool:
        return self.model.objective < other.model.objective or self.lower_bound > other.lower_bound

    def best(self, other: "Bounds") -> "Bounds":
        """The better model and the better dual bound. On a tie, the later one."""
        return Bounds(
            min(other.model, self.model, key=lambda model: model.objective),
            max(other.dual_bound, self.dual_bound, key=lambda dual_bound: dual_bound.value),
        )


class Step(NamedTuple):
    """One entry of a solution's history: the best bounds so far."""

    stage: str
    n_iter: int
    seconds: float
    objective: float
    lower_bound: float
    gap: float


def was_polished(history: Sequence[Step]) -> bool:
    return any(step.stage == POLISH for step in history)


def gap_before_polish(history: Sequence[Step]) -> float:
    alone = list(takewhile(lambda step: step.stage != POLISH, history))
    return alone[-1].gap if alone else np.inf
