"""A loss of the scores, as it is stated on the rows of one problem.

A user's function is called once, and its arrays are copied. Every route works on that copy.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cvxpy as cp
import numpy as np

from ..basics.coding import Array
from ..data.data import Data
from ..expressions.convexity import require_convex
from ..expressions.copies import Stated
from ..expressions.owners import require_no_foreign
from . import named
from .columns import LossFunction, require_stable_columns, with_classes
from .flatten import flatten
from .pieces import reader
from .pieces.table import Pieces
from .tape import Tape


@dataclass(frozen=True)
class MarginLoss:
    name: str
    function: LossFunction
    is_ours: bool
    stated: Stated

    @classmethod
    def of(cls, loss: str | LossFunction, data: Data) -> Self:
        if isinstance(loss, str):
            return cls(loss, named.MARGIN[loss], True, _stated(named.MARGIN[loss], data.own))
        require_stable_columns(loss, data, data.all_labels)
        try:
            stated = _stated(with_classes(loss, data.classes), data.own)
        except ValueError as error:
            if data.absent.size:
                error.add_note(f"The loss gets only the {data.n:,} rows of positive weight.")
            raise
        return cls(getattr(loss, "__name__", "custom"), loss, False, stated)

    @cached_property
    def tape(self) -> Tape:
        return flatten(self.stated)

    def pieces(self, data: Data, constraint: str | None) -> Pieces:
        one_each = np.eye(data.T, dtype=bool)
        hull = named.hull(constraint, one_each)
        if not self.is_ours:
            return reader.read(self.tape, data.y, hull)
        # Our own losses treat all rows of a class alike, so one row of each is enough.
        pieces = reader.read(flatten(_stated(self.function, one_each)), np.arange(data.T), hull)
        return replace(pieces, kind=pieces.kind[data.y])


def _stated(function: LossFunction, own: Array) -> Stated:
    scores = cp.Variable(own.shape)
    expression = function(scores, own.copy())
    require_convex("loss", expression, (len(own),), "one entry per row")
    require_no_foreign("The loss", expression)
    return Stated.of(expression, scores)
