"""What a builder returns: its objective and named constraints, and how to read the answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cvxpy as cp

from ..basics.coding import Array
from .function import DualFunction


@dataclass(frozen=True, eq=False, kw_only=True)
class PrimalParts:
    loss: cp.Expression  # of each row, in the paper's slack variables
    minimise: Callable[[cp.Expression], cp.Expression]  # of the loss, which a user may replace
    subject_to: dict[str, cp.Constraint]
    slack: cp.Expression
    #: Each slack variable, with the least value that the model allows it.
    least: Sequence[tuple[cp.Variable, cp.Expression]] = ()
    rho: cp.Variable | None = None
    read_B: Callable[[], Array]  # once solved: the dual point, from the multipliers


@dataclass(frozen=True, eq=False, kw_only=True)
class DualParts:
    maximise: cp.Expression
    subject_to: dict[str, cp.Constraint]
    alpha: cp.Expression
    f: DualFunction
    read_margins: Callable[[], Array] | None = None  # once solved: Scatter's ρ − b_c
    read_variables: Callable[[], Array] | None = None  # once solved: those of a dual of pieces
