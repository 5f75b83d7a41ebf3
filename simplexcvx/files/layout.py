"""What is known of a file before it is read: from the user, and from a model's training file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..solution import Inputs, Solution


@dataclass(frozen=True)
class Format:
    """What the user says of a file. None means: find out."""

    label: str | None = None
    ignore: Sequence[str] = ()
    header: bool | None = None
    decimal: str | None = None
    index_base: int | None = None
    groups: str | None = None


@dataclass(frozen=True)
class Layout:
    inputs: Inputs
    zero_based: bool | None = None  # how a LIBSVM file counted; None if there was none
    label: str | None = None  # the name of a table's label column
    roles: str | None = None  # of a table's columns: "x" a feature, "y" the label, "-" left out
    ranges: list[list[float]] | None = None  # if any was: each feature's least and greatest value
    label_index: int | None = None  # in older models, for `roles`: the features before the label

    @classmethod
    def of(cls, solution: Solution) -> "Layout":
        return cls(solution._inputs, **solution._attached)

    def attach_to(self, solution: Solution) -> Solution:
        details = {name: value for name, value in vars(self).items() if name != "inputs"}
        return replace(solution, _inputs=self.inputs, _attached=details)
