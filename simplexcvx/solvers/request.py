"""What a solver is given, and how it gives up."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from ..basics.coding import Array
from ..certificate import Bounds, Candidate
from ..data.data import Data
from ..duals.dual import Dual
from ..duals.piece_dual import PieceDual
from ..losses.tape import Tape
from ..penalties import Regulariser
from ..programs.built import Built
from .workspace import Workspace

Candidates = Generator[Candidate, None, None]
Kind = TypeVar("Kind", bound=Dual)


class GaveUp(Exception):
    """A solver has no more points to offer. The message follows its name in a sentence."""


class OutOfIterations(GaveUp):
    """The limit on iterations is reached."""


@dataclass(frozen=True)
class Structure:
    """All that the solvers, and the choice among them, know of a formulation."""

    title: str  # for messages alone
    dual: Dual | None = None  # where the iterative methods can work on it
    quadratic: bool | None = True  # whether its programs are QPs; None: ask the built program
    no_dual: str | None = None  # why only the primal can be solved
    one_per_row: bool = False  # whether its dual program has one variable for each row
    smooth: Tape | None = None  # if the loss is differentiable
    ridge: bool = False  # whether it is least squares, with a closed form
    pegasos_loss: str | None = None  # one of Pegasos.LOSSES
    pieces: PieceDual | None = None  # of a loss that was read into pieces; `dual` may be its box
    penalised: "PenalisedStructure | None" = None  # if it has a sparse penalty

    @property
    def by_tangents(self) -> bool:
        """Whether its lower bound comes from the tangents of a smooth loss, and not from a dual."""
        return self.smooth is not None and self.dual is None

    @property
    def no_dual_bound(self) -> str | None:
        """Why a dual point alone gives no bound, if it does not."""
        return None if self.smooth else self.no_dual


@dataclass(frozen=True)
class PenalisedStructure:
    loss: Structure  # of the formulation without the penalty
    regulariser: Regulariser
    program_on: Callable[[Array], Built]  # builds the primal on these features alone


@dataclass(frozen=True)
class Request:
    structure: Structure
    data: Data
    C: float
    workspace: Workspace
    program: Callable[[str], Built]  # builds the CVXPY program of this form
    tol: float  # from which a CVXPY solver's own tolerances are set
    options: dict[str, Any] = field(default_factory=dict)
    polish: bool = True  # whether a method of ours may finish for a CVXPY solver
    once: bool = False  # whether a CVXPY solver gets one run, since no gap can ask for another
    claims: dict[str, str] = field(default_factory=dict)  # by solver: infeasible, or unbounded
    start: Bounds | None = None
    max_iter: int | None = None
    deadline: float = np.inf
    wanted_gap: Callable[[], float] = lambda: 0.0  # the absolute gap that the driver would accept

    @property
    def dual(self) -> Dual:
        assert self.structure.dual is not None, "the registry admits only problems with a dual"
        return self.structure.dual

    @property
    def penalised(self) -> PenalisedStructure:
        assert self.structure.penalised is not None, "the registry admits only those problems"
        return self.structure.penalised

    def dual_as(self, kind: type[Kind]) -> Kind:
        """For a method that is written for one kind of dual."""
        dual = self.dual
        assert isinstance(dual, kind), "the registry admits no other kind"
        return dual

    def first_point(self) -> tuple[Array, Array]:
        """The dual variables and the multipliers of the equalities, from the warm start or 0."""
        if self.start is None:
            return self.dual.variables(None), np.zeros(self.dual.E.shape[1])
        model, dual_bound = self.start
        return self.dual.variables(dual_bound), self.multipliers(model.intercept, model.rho)

    def multipliers(self, intercept: Array, rho: float) -> Array:
        """Those of the dual's equalities, given a model's intercept and Scatter's margin."""
        return np.linalg.lstsq(self.dual.E, intercept - rho)[0]

    def seconds_left(self) -> float:
        return self.deadline - perf_counter()

    def due(self, n_iter: int, every: int) -> bool:
        """Whether the driver wants a candidate now."""
        return n_iter % every == 0 or self.at_limit(n_iter)

    def at_limit(self, n_iter: int) -> bool:
        return n_iter == self.max_iter or self.seconds_left() <= 0
