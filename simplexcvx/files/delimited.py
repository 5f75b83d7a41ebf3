"""CSV and TSV as people save them: find the separator, the header and the first row of data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice

from .header import is_header
from .table import NUMBER, Row, Table, is_missing, is_value, ragged, rows

_SEPARATORS = "\t;|, "  # on a tie the first wins, since a comma may be a decimal mark
# The layout is judged from the first rows only, to save time. These numbers are heuristic.
_HEAD_ROWS = 500  # They show the width, and whether a word of the first row recurs.
_FIRST_ROWS = 200  # They show the separator, and where the data starts.
_USUAL_QUANTILE = 0.75  # Titles and gaps lower a row's count of numbers, so we look above them.
_DATA_SHARE = 0.5  # A row with less than this share of the usual count is mostly text.


def parse(
    text: bytes, header: bool | None, known: Collection[str], features: Sequence[str] | None
) -> Table:
    """`header` is None to detect one. `known` and `features` are names that it may hold."""
    hint = re.match(rb'"?sep=([\t -~])"?\n', text)  # Excel's own first line
    separator = hint[1].decode() if hint else max(_SEPARATORS, key=lambda each: _fit(text, each))
    head = list(islice(rows(text, separator, 2 if hint else 1), _HEAD_ROWS))
    if not head:
        raise ValueError("the file is empty.")
    width = Counter(_used_width(cells) for _, cells in reversed(head)).most_common(1)[0][0]
    start = _first_data_row(head[:_FIRST_ROWS])
    # Titles stand above the header, and fill fewer cells than it.
    full = [i for i in range(start) if _used_width(head[i][1]) >= width]
    top = next((i for i in full if not head[i][1][0].startswith("#")), full[-1] if full else start)
    if header is None:
        header = is_header(head[top:], width, known, features, mostly_text=top < start)
    # Without a header, a line that starts like a row is a row with gaps, and no title.
    while top and not header and _may_be_data(head[top - 1][1], width):
        top -= 1
    for line, cells in head[:top]:
        filled, comment = sum(map(bool, cells)), cells[0].startswith("#")
        if not comment and (not any(cells[:2]) or (width > 3 and filled == width - 1)):
            cure = "If it is the header, column 1 may lack a name, as R writes row names: add one."
            raise ValueError(f"line {line} {ragged(filled, width)} {cure}")
    if len(head) <= top + header:
        raise ValueError("the file has a header and no rows of data.")
    line, first = head[top]
    width = _used_width(first) if header else width
    names = [first[0].removeprefix("# "), *first[1:width]] if header else None  # as savetxt writes
    notes = [f"skipped the title above line {line}."] if top else []
    if header and top == start:
        notes.append(f"took line {line} as the header; --header no reads it as data.")
    table = Table(text, separator, names, width, head[top + header :], notes)
    for line, cells in table.head:
        table.require_width(line, cells)
    return table


def _may_be_data(cells: list[str], width: int) -> bool:
    if _numeric(cells[:1]) or is_missing(cells[0]):
        return True
    return not cells[0].startswith("#") and len(cells) >= width and _numeric(cells) > 0


def _numeric(cells: list[str]) -> int:
    return sum(map(is_value, cells))


def _fit(text: bytes, separator: str) -> float:
    """The share of the first rows' cells that are numbers, if this splits them."""
    head: list[Row] = []
    with suppress(ValueError):  # under a wrong separator, anything may happen
        head.extend(islice(rows(text[:1_000_000], separator), _FIRST_ROWS))
    split = [_numeric(cells) / _used_width(cells) for _, cells in head if len(cells) > 1]
    return (sum(split) + 1e-3 * len(split)) / max(len(head), 1)


def _used_width(cells: list[str]) -> int:
    return next(len(cells) - i for i, cell in enumerate(reversed(cells)) if cell)


def _first_data_row(head: list[Row]) -> int:
    counts = [sum(bool(NUMBER.fullmatch(cell)) for cell in cells) for _, cells in head]
    if not any(counts[1:]):  # truth values count only here, since a column may be named "true"
        counts = [_numeric(cells) for _, cells in head]
    usual = sorted(counts)[int(_USUAL_QUANTILE * len(counts))]
    if not usual:
        raise ValueError(
            f"found no rows of numbers from line {head[0][0]} on. Expected CSV, TSV or LIBSVM, "
            "with numeric features and one label in each row."
        )
    numeric = (i for i, count in enumerate(counts) if count >= _DATA_SHARE * usual)
    return next((i for i in numeric if not head[i][1][0].startswith("#")), 0)
