"""Whether a table's first row holds names. Columns named 0, 1, 2, ... or by year look like data."""

from collections.abc import Collection
from typing import NoReturn

import numpy as np
import pandas as pd

from ..basics.coding import Array
from .labels import plain
from .table import NUMBER, Row, Table, is_missing, is_value

LABEL_NAMES = ("label", "class", "target")


def is_header(head: list[Row], width: int, names: Collection[str], *, mostly_text: bool) -> bool:
    """`names` are those that the user or the model gave to columns."""
    first, body = head[0][1], [cells for _, cells in head[1:]]
    words = {j: cell for j, cell in enumerate(first) if cell and not NUMBER.fullmatch(cell)}
    if words and all(map(is_missing, words.values())):
        return False
    if any(cells[j : j + 1] == [word] for j, word in words.items() for cells in body):
        return mostly_text and first in body  # a label recurs, and a name only in a second header
    if mostly_text or any(x.lower() in LABEL_NAMES or x in names for x in words.values()):
        return True
    last = words.get(width - 1, "")
    a_name = last.isalpha() and not (is_value(last) or is_missing(last) or last.lower() == "inf")
    if a_name and len(body) >= 10 and all(is_value("".join(x[width - 1 : width])) for x in body):
        return True
    return _numbers_the_columns(head, width, label_has_name=list(words) == [width - 1])


def _numbers_the_columns(head: list[Row], width: int, *, label_has_name: bool) -> bool:
    """pandas writes such a header. It takes ten rows that hold fractions to be sure of it."""
    (line, first), body = head[0], [cells for _, cells in head[1:]]
    counting, end = [str(j) for j in range(width + 1)], width - label_has_name
    if width > 3 and len(body) >= 10:
        if first[:end] not in (counting[:end], counting[1 : end + 1]):
            return False
        if not all(cell.lstrip("-").isdecimal() for cells in body for cell in cells[:end]):
            return True
    elif width < 3 or not body or first != counting[:width]:
        return False
    _ask(line, "a header that numbers the columns")


def require_none(table: Table, y: Array, classes: Array) -> None:
    """Once the labels are read: one that never recurs, while others do, may be a column's name."""
    first = str(plain(y[:1])[0])
    is_label = is_missing(first) or first in plain(classes).tolist()
    if not is_label and np.count_nonzero(y == y[0]) == 1 and len(pd.unique(y)) < len(y):
        _ask(table.head[0][0], f"a header, since its label {first!r} is in no other row")


def _ask(line: int, what: str) -> NoReturn:
    raise ValueError(
        f"line {line} may be {what}. Pass --header yes if it is, and --header no if it is data."
    )
