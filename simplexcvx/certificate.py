"""Candidates, the bounds that they prove, and the gap rule."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .coding import Array

ROUNDING = 1e-13  # bounds that cross by a relative amount below this have merely met


@dataclass(frozen=True)
class Candidate:
    """A solver's proposal. Nothing in it is believed, and it need not be feasible."""

    B: Array  # n×T dual point: f = Σ_i k(·, x_i) Σ_y B_iy c_y
    coef: Array | None = None  # the model, one column per class; None means the model of B
    intercept: Array | None = None
    n_iter: int = 0
    stage: str = ""  # shown in the history in place of the solver's name


@dataclass(frozen=True)
class Model:
    """A feasible model. Its objective bounds the optimum from above."""

    coef: Array
    intercept: Array
    scores: Array
    slack: Array
    objective: float
    rounding: float  # an estimate of the floating-point error in `objective`
    signal: float  # how much f counts for in `objective`
    rho: float = 0.0  # the margin of a Scatter SVM

    def scaled(self, theta: float) -> "Model":
        """θ·(f, b), for a model whose objective is still ½‖f‖² alone."""
        parts = {name: theta * getattr(self, name) for name in ("coef", "intercept", "scores")}
        return replace(
            self, **parts, objective=theta**2 * self.objective, signal=theta * self.signal
        )


@dataclass(frozen=True)
class Witness:
    """A feasible dual point. Its value, less rounding, bounds the optimum from below."""

    B: Array
    value: float


class Bounds(NamedTuple):
    model: Model
    witness: Witness

    @property
    def lower_bound(self) -> float:
        return self.witness.value - self.model.rounding

    @property
    def excess(self) -> float:
        """The absolute gap: how far the model's objective may be above the optimum."""
        return self.model.objective - self.lower_bound

    @property
    def gap(self) -> float:
        """The relative gap. It keeps its sign, so that crossed bounds show."""
        if not np.isfinite(self.excess):
            return np.inf
        size = max(abs(self.model.objective), abs(self.lower_bound))
        return self.excess / size if size else 1.0  # 0/0 proves nothing

    def optimal(self, tol: float) -> bool:
        return -ROUNDING <= self.gap <= tol

    def resolves_f(self, tol: float, leeway: float = 1) -> bool:
        """Whether the gap is small beside f itself, and not only beside the objective."""
        return self.excess <= leeway * max(1e-4, 100 * tol) * self.model.signal

    def best(self, other: "Bounds") -> "Bounds":
        """The better model and the better witness. On a tie, the later one."""
        return Bounds(
            min(other.model, self.model, key=lambda model: model.objective + model.rounding),
            max(other.witness, self.witness, key=lambda witness: witness.value),
        )


class Step(NamedTuple):
    """One entry of a solution's history: the best bounds so far."""

    stage: str
    n_iter: int
    seconds: float
    objective: float
    lower_bound: float
    gap: float
