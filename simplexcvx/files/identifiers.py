"""Columns that only number the rows. A model would learn their order, and fail on new rows."""

import re
import shlex

import numpy as np

from ..basics.coding import Array
from .table import Table

_ID = re.compile(r"(?i:(^|[\W_])(row|uu?|gu)?id($|[\W_]))|[a-z]Id$|ID$")
# These names may belong to a measurement too, such as a refractive index.
_COUNTER = re.compile(
    r"(?i:(^|[\W_])(index|idx|n[or]|num|number|serial|case|(row|sample|obs)(s|names|no|num)?)"
    r"($|[\W_])|^(#|s/n|unnamed: .*|level_0|\.+1)$)|^X$"
)


def require_none(table: Table, features: list[int], X: Array) -> None:
    """Under a name that suggests no ID, a column is a feature, and gets at most a note."""
    for j, values in zip(features, X.T):
        name = table.names[j] if table.names and not table.names[j].isdecimal() else None
        if name is None:
            found = _counts_rows(values)
        elif _ID.search(name):
            found = len(values) > 1 and len(np.unique(values)) == len(values)
        else:
            found = _COUNTER.search(name) is not None and _counts_rows(values, gaps=True)
        ignore = f"--ignore {shlex.quote(name) if name else j + 1}"
        if found:
            rename = "give it another name" if name else "add a header that names it"
            raise ValueError(
                f"{table.title(j)} looks like an ID, since it has another value in every row. Pass "
                f"{ignore} to leave it out. If it is a feature, {rename}."
            )
        if name and (_ID.search(name) or _counts_rows(values)):
            table.notes.append(f"{table.title(j)} is a feature. If it is an ID, pass {ignore}.")


def _counts_rows(values: Array, *, gaps: bool = False) -> bool:
    """From any start, and in any order."""
    if len(values) < 10 or (values[:10] % 1).any() or len(set(values[:10])) < 10:
        return False
    steps = np.diff(np.sort(values))
    return bool(((steps >= 1) if gaps else (steps == 1)).all())
