"""The user's arrays with an entry for each row. They go to the functions that name them."""

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from traceback import walk_tb
from typing import Any

import numpy as np
from scipy import sparse

from ..basics import checks, functions
from ..basics.coding import Array
from ..basics.functions import Function

RowData = dict[str, Any]  # of arrays, dense or sparse

#: The library passes these to a loss or a builder itself.
TAKEN = [
    "classes",
    "C",
    "kernel",
    "gamma",
    "degree",
    "coef0",
    "fit_intercept",
    "sample_weight",
    "penalty",
    "l1_ratio",
]
CURE = "pass that array in row_data, or to the estimator's fit, and name it among the arguments"


def checked(given: Any, n: int, takers: Iterable[Any]) -> RowData:
    """Copies of the arrays. `takers` are the formulations, of which one must name each array."""
    if not isinstance(given, Mapping | None):
        raise ValueError(
            f"row_data must be a dict from names to arrays; got {type(given).__name__}."
        )
    takers, arrays = [each for each in takers if callable(each)], {}
    for name, values in (given or {}).items():
        if name in TAKEN:
            raise ValueError(f"row_data has {name!r}, which the library sets itself: rename it.")
        if not (naming := [each for each in takers if name in functions.keywords(each)]):
            raise ValueError(
                f"row_data has {name!r}, which no loss or builder here names. Add it to the "
                f"function's arguments, as in loss(scores, own, {name}), or drop it."
            )
        if any(name in functions.bound(each) for each in naming):
            raise ValueError(f"{name} is in row_data, and is bound to the function too: drop one.")
        values = checks.unambiguous(values)
        arrays[name] = array = values if sparse.issparse(values) else np.array(values)
        if array.shape[:1] != (n,):
            raise ValueError(
                f"row_data[{name!r}] has shape {array.shape}, and there are {n:,} training rows. "
                "Give it one entry for each, along its first axis."
            )
    return arrays


def at(row_data: RowData, rows: Array) -> RowData:
    return {name: values[rows] for name, values in row_data.items()}


def named_by(function: Function, row_data: RowData) -> RowData:
    """Copies, since the function may write to them."""
    return {x: row_data[x].copy() for x in functions.keywords(function) if x in row_data}


def require_supplied(subject: str, function: Function, supplied: Container[str]) -> None:
    if name := functions.first_missing(function, supplied):
        raise ValueError(
            f"{subject} needs the argument {name!r}. If that has an entry for each row, pass "
            "it in row_data, or to the estimator's fit. If not, give it a default."
        )


@contextmanager
def suggested(subject: str, n: int, more: str = "") -> Iterator[None]:
    """In a fold, an array of all rows makes NumPy or CVXPY complain of its shape. Add the cure."""
    try:
        yield
    except (ValueError, IndexError) as error:
        *_, (frame, _) = walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("simplexcvx."):
            raise  # our own errors have their cure
        raise ValueError(
            f"{subject} failed on the {n:,} rows that it was given ({type(error).__name__}: "
            f"{error}). If it uses an array with an entry for each row of all your data, {CURE}."
            f"{more}"
        ) from error
