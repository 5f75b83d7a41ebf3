"""Columns that only number the rows. A model would learn their order, and fail on new rows."""

import re

import numpy as np

from ..basics.coding import Array
from .table import Table

_ID = re.compile(r"(?i:(^|[\W_])(row|uu?|gu)?id($|[\W_]))|[a-z\d]I[Dd]$")
# These names may belong to a measurement too, such as a refractive index.
_COUNTER = re.compile(
    r"(?i:(^|[\W_])(index|idx|n[or]|num|number|serial|case|(row|sample|obs)(s|names|no|num)?)"
    r"($|[\W_])|^(#|s/n|unnamed: .*|level_0|\.+1)$)|^X$"
)
_MANY = 10  # fewer whole numbers may well be different, or consecutive, by chance


def require_none(table: Table, columns: dict[int, Array], *, by_name_only: bool) -> None:
    for j, values in columns.items():
        if sign := _sign(table.names[j] if table.names else "", values, by_name_only):
            raise ValueError(
                f"{table.title(j)} looks like an ID, since it holds {sign}. Pass --ignore "
                f"{table.argument(j)} to leave it out, or --keep {table.argument(j)} if it is a "
                "feature."
            )


def _sign(name: str, values: Array, by_name_only: bool) -> str | None:
    """What marks the column as an ID, if anything does."""
    if (values != values.round()).any():
        return None
    steps = np.diff(np.sort(values))
    n, different = len(values), np.count_nonzero(steps) + 1
    if _ID.search(name) and different > max(1, min(n / 2, _MANY - 1)):
        return "many different whole numbers under such a name"
    if name.endswith("ID") and n >= _MANY and different > 0.95 * n:  # a LIPID repeats more often
        return "another whole number in nearly every row, under such a name"
    if _COUNTER.search(name) and different == n >= _MANY:
        return "another whole number in every row, under such a name"
    # A row that was repeated or deleted here and there leaves a counter what it is.
    if not by_name_only and n >= _MANY and np.mean(steps == 1) > 0.9:
        return "consecutive whole numbers"
    return None
