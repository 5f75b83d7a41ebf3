"""What a formulation states. Every job on a problem works from this interface alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import cvxpy as cp

from .basics import checks
from .basics.coding import Array
from .bounds.objectives import DualPoint, Objectives, Scored
from .certificate import Bounds, Candidate, DualBound, Model
from .data.data import Data
from .driver.advice import Advice
from .driver.ending import Ending
from .programs.formula import Formula
from .programs.function import PrimalFunction
from .programs.parts import DualParts, PrimalParts
from .proof import proof
from .solution import Solution
from .solvers.request import Structure
from .solvers.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Statement(ABC):
    """One formulation, on checked data, at one C.

    It is stated three times: for CVXPY, for the certificate, and for the fast solvers. The three
    share no formula, so each checks the other two. `docs/code.md` says how to add a formulation.
    """

    data: Data
    C: float
    workspace: Workspace = field(default_factory=Workspace, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "C", checks.positive("C", self.C))

    # Every formulation states these.

    @property
    @abstractmethod
    def name(self) -> str:
        """As in `Solution.formulation`."""

    @abstractmethod
    def primal(self, f: PrimalFunction, C: cp.Parameter) -> PrimalParts:
        """For CVXPY, as the paper has it."""

    @abstractmethod
    def dual(self, C: cp.Parameter) -> DualParts:
        """For CVXPY, as the paper has it."""

    @abstractmethod
    def upper(self, f: Scored) -> Model:
        """For the certificate: the model, made feasible, and charged for its worst scores."""

    @abstractmethod
    def lower(self, B: Array) -> DualPoint:
        """For the certificate: the dual point, made feasible, with its gains."""

    @abstractmethod
    def structure(self) -> Structure:
        """For the fast solvers."""

    # A formulation overrides these only where it differs.

    def alpha(self, B: Array) -> Array:
        """The paper's dual variables, from the matrix B."""
        return B

    def B(self, alpha: Array) -> Array:
        """The matrix B, from the paper's dual variables."""
        return alpha

    def dual_point(self, candidate: Candidate) -> DualPoint:
        """`lower`, for a formulation that can make more of a solver's candidate."""
        return self.lower(candidate.B)

    def hull_multipliers(self, dual_bound: DualBound) -> Array | None:
        """If there is a hull: its n×T multipliers, with NaN for a score that it leaves free."""
        return None

    def unattainable(self, bounds: Bounds) -> Ending | None:
        """Why the relative gap can never close, if these bounds show that."""
        return None

    def solution(self, model: Model, **fields: Any) -> Solution:
        return Solution(**fields)

    def formula(self, form: str) -> Formula:
        """What the program of this form prints: its builder's docstring, and the definitions."""
        formula, intercept = Formula.of(getattr(self, form)), self.data.fit_intercept
        if form == "dual":
            f = "f = Σ_i k(·, x_i) a_i"
            formula = formula.adding("subject to", "Σ_i a_i = 0") if intercept else formula
        else:
            f = "S_iy = ⟨c_y, f(x_i) + b⟩" if intercept else "S_iy = ⟨c_y, f(x_i)⟩"
        return formula.adding("where", f"{f},   m = 1/(T − 1),   w_i is the weight of row i")

    @property
    def arguments(self) -> dict[str, Any]:
        """The formulation's own, for `Solution.parameters`."""
        return {"C": self.C}

    @property
    def scale(self) -> float:
        """The scores of B are scale·K·centre(B)."""
        return self.data.scale

    @property
    def advice(self) -> Advice:
        return Advice(self.data, provable=bool(self.exact_loss) and proof.takes(self.data))

    @property
    def exact_loss(self) -> tuple[str, str | None, float] | None:
        """If `prove` takes it: its loss, its hull and ν, as `proof.losses` names them."""
        return None

    @property
    def users_losses(self) -> tuple[Callable[..., Any], ...]:
        """The user's functions of (scores, own), whose columns must be the classes they mean."""
        return ()

    @property
    def users_expressions(self) -> tuple[cp.Expression, ...]:
        """What the user has written in CVXPY, by which `compare` tells two problems apart."""
        return ()

    # These follow from the above.

    def with_C(self, C: Any) -> Self:
        """It shares the data and the workspace."""
        return replace(self, C=C)

    @property
    def cost(self) -> Array:
        """C_i = C·w_i"""
        return self.C * self.data.weights

    @property
    def objectives(self) -> Objectives:
        return Objectives(self.data, self.scale, self.cost, self.upper, self.dual_point)
