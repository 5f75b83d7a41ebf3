"""What every kind of dual offers.

Each kind maximises a concave gain, less ½⟨B, scale·K·centre(B)⟩, over an n×T matrix B whose rows
have constraints of their own. An intercept adds equalities on the column sums of B. This interface
is all that `admm`, warm starts and pruning use, so a new kind of dual gets those at once.
"""

from typing import Protocol

from ..basics.coding import Array


class RowStep(Protocol):
    """The exact step in each of some rows. It starts from its last answer."""

    @property
    def weights(self) -> Array | None:
        """The dual variables behind the last answer, unless those are B itself."""

    def __call__(self, U: Array) -> Array:
        """The feasible rows of B that minimise ρ/2·‖centre(B) − U‖², less their gain."""

    def gap_estimate(self, B: Array, S: Array) -> float:
        """As `Dual.gap_estimate`, over these rows."""


class Dual(Protocol):
    @property
    def scale(self) -> float:
        """The scores of B are scale·K·centre(B)."""

    @property
    def hard(self) -> bool:
        """Whether the primal has hard constraints, whose multipliers have no upper bound."""

    @property
    def own_only(self) -> bool:
        """Whether each row moves only the entry of its own class, so that most rows end at 0."""

    @property
    def estimates_gap(self) -> bool:
        """Whether `gap_estimate` is finite."""

    def row_step(self, rows: Array, rho: float, B: Array, weights: Array | None) -> RowStep:
        """For these rows. B and `weights` have all rows, and are a guess of the first answer."""

    def gap_estimate(self, B: Array, S: Array) -> float:
        """About the absolute gap between a model with the scores S and the dual point B."""

    def shrinking_margin(self, B: Array, S: Array) -> Array:
        """Per row, how far a score must move to pull a variable off its bound.

        It is not positive for a row that has to stay in the working set.
        """

    def shifted(self, B: Array, own: Array) -> Array:
        """B with a constant added to each row, which leaves f alone, to be nearer to feasible."""

    def without_rows(
        self, B: Array, weights: Array | None, dropped: Array, own: Array
    ) -> tuple[Array, Array | None]:
        """The point, changed so that the rows marked in `dropped` add nothing to f."""
