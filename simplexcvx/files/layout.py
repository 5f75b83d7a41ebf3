"""How a model's training file was laid out, so that new files can be read alike."""

from dataclasses import dataclass, replace
from typing import Any

from ..solution import Inputs, Solution


@dataclass(frozen=True)
class Layout:
    inputs: Inputs
    zero_based: bool | None = None  # how a LIBSVM file counted; None if there was none
    label: str | None = None  # a table's label column: its name ...
    label_index: int | None = None  # ... and its place among the features
    roles: str | None = None  # of a table's columns: "x" a feature, "y" the label, "-" left out
    ranges: list[list[float]] | None = None  # if any was: each feature's least and greatest value

    @classmethod
    def of(cls, solution: Solution) -> "Layout":
        return cls(solution._inputs, **solution._attached)

    @property
    def details(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "inputs"}

    def attach_to(self, solution: Solution) -> Solution:
        return replace(solution, _inputs=self.inputs, _attached=self.details)
