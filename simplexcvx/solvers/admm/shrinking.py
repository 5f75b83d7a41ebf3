"""Shrinking: a row whose variables stay at their bounds leaves the working set.

A smaller working set needs a new factor, so rows leave in batches. A factor takes more rows at
little cost, so a row whose KKT conditions fail comes back at once.
"""

import numpy as np

from ...basics.coding import Array
from .penalty import Residuals

# These were set by trial, on the sets of the benchmarks.
LEAST_MARGIN = 0.03  # a row may leave if its margin exceeds this share of the scores' latest move
WORTH_A_FACTOR = 0.8  # shrink once no more than this share of the working set would stay
NEAR_THE_END = 30  # below this residual, any positive margin will do
UNRELIABLE = 1e4  # above this residual, the margins under a hard constraint say little


class Shrinking:
    def __init__(self, n: int, hard: bool):
        self.working, self._hard = np.ones(n, dtype=bool), hard
        self._unshrunk = ~self.working  # these stay, or a row could leave and return for ever
        self._least_margin = np.inf

    def observe(self, scores_move: Array) -> None:
        self._least_margin = LEAST_MARGIN * np.abs(scores_move).max(axis=1).mean()

    def shrink(self, margins: Array, residuals: Residuals, unused: Array, *, anyway: bool) -> bool:
        """Choose the working set anew, if that is worth a factor or one is due `anyway`.

        Return whether a factor is due. It is worth one to be rid of any of the `unused` rows.
        """
        reliable = not (self._hard and max(residuals) > UNRELIABLE)
        ending = reliable and residuals.primal <= NEAR_THE_END
        self._unshrunk |= ~self.working & (margins < 0)
        needed = (margins <= (0 if ending else self._least_margin)) | self._unshrunk
        few = reliable and needed.sum() < WORTH_A_FACTOR * self.working.sum()
        if needed.any() and (anyway or few or (ending and (unused & self.working & ~needed).any())):
            self.working = needed
            return True
        return anyway

    def unshrink(self, margins: Array) -> bool:
        """Take back the rows that violate their KKT conditions. Return whether there were any."""
        if not (margins[~self.working] < 0).any():
            return False
        self.working = self.working | (margins <= self._least_margin / 2)
        return True
