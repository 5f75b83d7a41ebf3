"""What the user asks of one solve."""

import sys
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from ..basics import checks


@dataclass
class Limits:
    """The solve's clock starts when these are made."""

    tol: float = 1e-6
    max_iter: int | None = None
    time_limit: float | None = None
    verbose: bool = False
    started: float = field(default_factory=perf_counter)

    def __post_init__(self) -> None:
        self.tol = checks.positive("tol", self.tol)
        if self.max_iter is not None:
            self.max_iter = checks.count("max_iter", self.max_iter)
        if self.time_limit is not None:
            self.time_limit = checks.positive("time_limit", self.time_limit)

    def say(self, text: str, end: str = "\n") -> None:
        """Show a line of progress, if the user has asked for that."""
        if self.verbose:
            print(text, end=end, file=sys.stderr, flush=True)

    @property
    def seconds(self) -> float:
        return perf_counter() - self.started

    @property
    def deadline(self) -> float:
        return self.started + (np.inf if self.time_limit is None else self.time_limit)
