"""What is known of a file before it is read: from the user, and from a model's training file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from ..basics.coding import Array
from ..solution import Inputs, Solution, with_internal

_STORED = ("zero_based", "label", "roles", "label_index", "counters_allowed")  # in a model file


@dataclass(frozen=True)
class Format:
    """What the user says of a file. None means: find out."""

    label: str | None = None
    ignore: Sequence[str] = ()
    header: bool | None = None
    decimal: str | None = None
    index_base: int | None = None
    groups: str | None = None
    keep: Sequence[str] = ()  # columns about which nothing is guessed


@dataclass(frozen=True)
class Layout:
    inputs: Inputs
    zero_based: bool | None = None  # how a LIBSVM file counted; None if there was none
    label: str | None = None  # the name of a table's label column
    roles: str | None = None  # of a table's columns: "x" a feature, "y" the label, "-" left out
    label_index: int | None = None  # in older models, for `roles`: the features before the label
    counters_allowed: bool | None = None  # whether a counter in new rows is surely a feature
    classes: Array = field(default_factory=lambda: np.empty(0))  # the model's

    @classmethod
    def of(cls, solution: Solution) -> "Layout":
        stored = {name: solution.internal.attached.get(name) for name in _STORED}
        return cls(solution.internal.inputs, classes=solution.classes, **stored)

    def attach_to(self, solution: Solution) -> Solution:
        stored = {name: getattr(self, name) for name in _STORED}
        return with_internal(solution, inputs=self.inputs, attached=stored)


def widened(solution: Solution, n_features: int) -> Solution:
    """The same model, had its training rows had more features, all 0, as a LIBSVM file may."""
    kernel, basis, inputs = (
        solution.internal.kernel,
        solution.internal.basis,
        solution.internal.inputs,
    )
    if (more := n_features - inputs.n_features) <= 0 or kernel.name == "precomputed":
        return solution
    inputs, padding = replace(inputs, n_features=n_features, names=None), [(0, 0), (0, more)]
    if inputs.mean is not None and inputs.scale is not None:
        mean, scale = np.r_[inputs.mean, np.zeros(more)], np.r_[inputs.scale, np.ones(more)]
        inputs = replace(inputs, mean=mean, scale=scale)
    if kernel.name == "linear":
        solution = replace(solution, coef=np.pad(solution.coef, padding))
    elif sparse.issparse(basis):
        basis = sparse.hstack([basis, sparse.csr_array((len(solution.support), more))], "csr")
    else:
        basis = np.pad(basis, padding)
    return with_internal(solution, inputs=inputs, basis=basis)
