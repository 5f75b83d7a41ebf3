"""Whether a table's first row is a header.

A name differs from the cells below it, and a row of data does not. But a label may be a word, and
columns may be named 0, 1, 2, ... or by year. So `is_header` asks, in this order:

1. Does the row name all of the model's features? Then it is a header.
2. Are its words all missing values? Then it is data.
3. Does a word recur in its column? Then it is a label, unless the whole header is repeated.
4. Is the row mostly text, does it name the label, or does it number the columns? Then it is a
   header, and otherwise data.

A wrong guess drops a row or invents a class, so on weak evidence we ask the user. The last such
check, `require_recurring_label`, has to wait until the whole label column is read.
"""

from collections.abc import Collection
from typing import NoReturn

import numpy as np
import pandas as pd

from ..basics.coding import Array
from .labels import plain
from .table import NUMBER, Row, Table, is_missing, is_value

LABEL_NAMES = ("label", "class", "target")
# These three are heuristic: their reasons do not fix their values.
_MANY_ROWS = 10  # Fewer rows may all differ from the first by chance.
_SHORT_COUNT = 3  # A row 0, 1 is common in data, but 0, 1, 2 is worth a question.
_LONG_COUNT = 4  # A row of data seldom counts through this many columns.


def is_header(
    head: list[Row],
    width: int,
    known: Collection[str],
    features: Collection[str] | None,
    *,
    mostly_text: bool,
) -> bool:
    """`known` are names that the user or the model gave to columns. `features` are the model's."""
    first, body = head[0][1], [cells for _, cells in head[1:]]
    words = {j: cell for j, cell in enumerate(first) if cell and not NUMBER.fullmatch(cell)}
    if features is not None and set(features) <= set(first):
        return True
    if words and all(map(is_missing, words.values())):
        return False
    if any(cells[j : j + 1] == [word] for j, word in words.items() for cells in body):
        return mostly_text and first in body
    return (
        mostly_text
        or any(word.lower() in LABEL_NAMES or word in known for word in words.values())
        or _is_name_above_values(words.get(width - 1, ""), body, width - 1)
        or _numbers_the_columns(head, width, label_has_name=list(words) == [width - 1])
    )


def _is_name_above_values(word: str, body: list[list[str]], column: int) -> bool:
    is_name = word.isalpha() and not (is_value(word) or is_missing(word) or word.lower() == "inf")
    below = ("".join(cells[column : column + 1]) for cells in body)
    return is_name and len(body) >= _MANY_ROWS and all(map(is_value, below))


def _numbers_the_columns(head: list[Row], width: int, *, label_has_name: bool) -> bool:
    """pandas writes such a header. It is certain only above many rows, and not all of integers."""
    (line, first), body = head[0], [cells for _, cells in head[1:]]
    count, end = [str(j) for j in range(width + 1)], width - label_has_name
    if large := width >= _LONG_COUNT and len(body) >= _MANY_ROWS:
        counts = first[:end] in (count[:end], count[1 : end + 1])
    else:
        counts = width >= _SHORT_COUNT and bool(body) and first == count[:width]
    integers = (cell.lstrip("-").isdecimal() for cells in body for cell in cells[:end])
    if counts and (not large or all(integers)):
        _ask(line, "a header that numbers the columns")
    return counts


def require_recurring_label(table: Table, y: Array, classes: Array) -> None:
    """A first label that never recurs, while others do, may be a column's name."""
    first = str(plain(y[:1])[0])
    is_label = is_missing(first) or first in plain(classes).tolist()
    if not is_label and np.count_nonzero(y == y[0]) == 1 and len(pd.unique(y)) < len(y):
        _ask(table.head[0][0], f"a header, since its label {first!r} is in no other row")


def _ask(line: int, what: str) -> NoReturn:
    raise ValueError(
        f"line {line} may be {what}. Pass --header yes if it is, and --header no if it is data."
    )
