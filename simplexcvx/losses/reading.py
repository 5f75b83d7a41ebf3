"""A loss of the scores, as it is stated on the rows of one problem.

A user's function is called once, and its arrays are copied. Every route works on that copy.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
import numpy as np

from ..basics import functions
from ..data import row_data
from ..data.data import Data
from ..expressions.convexity import require_convex
from ..expressions.copies import Stated
from ..expressions.owners import require_no_foreign
from . import columns, named
from .columns import LossFunction, require_stable_columns
from .flatten import flatten
from .pieces import reader
from .pieces.table import Pieces
from .smooth import require_smooth
from .tape import Tape, Unreadable


@dataclass(frozen=True)
class MarginLoss:
    function: LossFunction
    is_ours: bool
    stated: Stated

    @classmethod
    def of(cls, loss: str | LossFunction, data: Data) -> Self:
        function, scores = (
            named.MARGIN[loss] if isinstance(loss, str) else loss,
            cp.Variable(data.own.shape),
        )
        if callable(loss):
            require_stable_columns(loss, data, data.all_labels)
        try:
            expression = columns.call(function, scores, data)
            wanted = f"one entry per row (for an array of other rows, {row_data.CURE})"
            require_convex("loss", expression, (data.n,), wanted)
        except ValueError as error:
            if data.absent.size:
                error.add_note(f"The loss gets only the {data.n:,} rows of positive weight.")
            raise
        require_no_foreign("The loss", expression)
        return cls(function, not callable(loss), Stated.of(expression, scores))

    @cached_property
    def description(self) -> dict[str, Any]:
        return functions.described("loss", self.function)

    @cached_property
    def tape(self) -> Tape:
        return flatten(self.stated)

    def why_not_smooth(self) -> str | None:
        try:
            require_smooth(self.tape)
        except Unreadable as why:
            return str(why)
        return None

    def pieces(self, data: Data, constraint: str | None, smooth: bool = False) -> Pieces:
        one_each = np.eye(data.T, dtype=bool)
        hull = named.hull(constraint, one_each)
        if not self.is_ours:
            return reader.read(self.tape, data.y, hull, smooth)
        # Our own losses treat all rows of a class alike, so one row of each is enough.
        scores = cp.Variable(one_each.shape)
        tape = flatten(Stated(self.function(scores, one_each), scores))
        pieces = reader.read(tape, np.arange(data.T), hull)
        return replace(pieces, kind=pieces.kind[data.y])
