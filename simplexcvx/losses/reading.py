"""A loss of the scores, as it is stated on the rows of one problem."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..data.data import Data
from ..expressions.copies import Stated
from . import named
from .columns import LossFunction, require_stable_columns, with_classes
from .pieces.loss import Loss
from .pieces.table import Pieces
from .pieces.terms import Unreadable as Unreadable
from .smooth import reader
from .smooth.tape import Tape


@dataclass(frozen=True)
class MarginLoss:
    name: str
    function: LossFunction
    is_ours: bool
    stated: Stated

    @classmethod
    def of(cls, loss: str | LossFunction, data: Data) -> Self:
        function = named.MARGIN[loss] if isinstance(loss, str) else loss
        if callable(loss):
            require_stable_columns(function, data, data.all_labels)
        try:
            stated = Loss.of(with_classes(function, data.classes), data.own).stated
        except ValueError as error:
            if data.absent.size:
                error.add_note(f"The loss gets only the {data.n:,} rows of positive weight.")
            raise
        return cls(getattr(function, "__name__", "custom"), function, not callable(loss), stated)

    def pieces(self, data: Data, constraint: str | None) -> Pieces:
        eye, function = np.eye(data.T, dtype=bool), with_classes(self.function, data.classes)
        checked = Loss.of(function, eye) if self.is_ours else Loss(self.stated, data.own)
        return checked.pieces(function, named.hull(constraint, eye))

    def smooth_tape(self) -> Tape:
        return reader.read(self.stated.expression, self.stated.argument)
