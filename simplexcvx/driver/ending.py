"""Why a solver has stopped."""

from enum import Enum, auto
from typing import NamedTuple


class Stop(Enum):
    # These end the solve.
    OPTIMAL = auto()
    CROSSED_BOUNDS = auto()
    UNATTAINABLE = auto()  # no solver could close the gap
    COLLAPSED = auto()  # the optimum is f = 0 with the objective 0, which has no relative gap
    OUT_OF_TIME = auto()
    # After these, the next solver takes over.
    OUT_OF_ITERATIONS = auto()
    OUT_OF_MEMORY = auto()
    AT_ROUNDING = auto()
    FELL_SHORT = auto()


_FINAL = Stop.OPTIMAL, Stop.CROSSED_BOUNDS, Stop.UNATTAINABLE, Stop.COLLAPSED, Stop.OUT_OF_TIME


class Ending(NamedTuple):
    stop: Stop
    reason: str = ""  # for the user: why the gap is still open, and what to try

    @classmethod
    def out_of_time(cls, limit: float | None, cause: str = "") -> "Ending":
        return cls(
            Stop.OUT_OF_TIME, f"The time limit of {limit:g} s ran out.{cause} Raise time_limit."
        )

    @property
    def ends_the_solve(self) -> bool:
        return self.stop in _FINAL
