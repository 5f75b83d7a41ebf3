"""The interface between a dual and the methods that solve it.

Every dual has variables x, with one row for each training row. They determine an n×T matrix B,
and B determines the model, whose scores are scale·K·centre(B). The dual is

    maximise    gain(x) − ½⟨B, scale·K·centre(B)⟩
    subject to  constraints on each row of x,  and equalities on the column sums of B.

The gain is concave, and is a sum over the rows. The equalities come from an intercept.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

from ..basics.coding import Array
from ..certificate import Candidate, DualBound


class Dual(Protocol):
    """All that `admm`, warm starts and pruning need."""

    scale: float
    E: Array  # the equalities fix Eᵀ(column sums of B); their multipliers λ add E·λ to the scores
    quadratic: bool  # whether this is a `QuadraticDual`
    hard: bool  # whether the primal has hard constraints, whose multipliers have no upper bound
    own_only: bool  # whether only the entry of a row's own class can be nonzero in B

    def variables(self, point: Candidate | DualBound | None) -> Array:
        """A new array with the x of this point. Without a point, x is 0."""

    def B(self, x: Array) -> Array:
        """The matrix B of these variables."""

    def candidate(self, x: Array, coef: Array | None, intercept: Array, n_iter: int) -> Candidate:
        """The point x with a model, as the driver takes it."""

    def at(self, rows: Array) -> Self:
        """The gain and the constraints of these rows alone."""

    def row_step(self, rho: Array | float, x: Array) -> Callable[[Array], Array]:
        """The map from U to the x that minimises ρ/2·‖centre(B) − U‖² − gain(x), row by row.

        ρ is a number, or n×1. The given x is a guess of its first answer.
        """

    def gap_estimate(self, x: Array, S: Array) -> float:
        """By how much x and the scores S violate complementarity, in units of the objective."""

    def shrinking_margin(self, x: Array, S: Array) -> Array:
        """For each row, how far a score must move before a variable would leave its bound.

        It is not positive for a row that has to stay in the working set.
        """

    def shifted(self, B: Array, own: Array) -> Array:
        """B with a constant added to each row, which leaves f alone, to be nearer to feasible."""

    def without_rows(self, x: Array, dropped: Array, own: Array) -> Array:
        """x, changed so that the rows marked in `dropped` add nothing to f."""


class Subproblem(NamedTuple):
    """Some variables that may move while the others stay. Each array has a row for each."""

    directions: Array  # the change in its row of B, for a unit change of the variable
    R: Array  # within a row, the gain's Hessian is −R Rᵀ
    highest: Array  # the value up to which the variable may go


class QuadraticDual(Dual, Protocol):
    """What `active` needs besides: a quadratic gain, and variables between bounds.

    Some variables may form groups with a fixed sum. One variable of each group is then *basic*: it
    makes up for the changes of the others, as in the simplex method.
    """

    lower: Array
    upper: Array
    t: Array  # the linear term of the gain

    def shortfall(self, x: Array) -> Array:
        """What x lacks in each of the equalities."""

    def reduced_gradient(self, x: Array, S: Array) -> tuple[Array, Array]:
        """The gradient of the negated dual at the scores S, and a mask of the basic variables."""

    def subproblem(self, x: Array, rows: Array, entries: Array) -> Subproblem:
        """Of the variables x[rows, entries], none of which is basic."""

    def moved(self, x: Array, rows: Array, entries: Array, values: Array) -> Array:
        """A copy of x with those variables set to `values`."""
