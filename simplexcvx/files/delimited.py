"""CSV and TSV as people save them: find the separator, the header and the decimal mark."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from ..coding import Array

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
LABEL_NAMES = ("label", "class", "target")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SEPARATORS = "\t;|, "  # on a tie the first wins, since a comma may be a decimal mark

Row = tuple[int, list[str]]  # a line number and its cells


@dataclass
class Table:
    """Rows of text cells, all of one width."""

    names: list[str] | None
    rows: list[Row]
    separator: str
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.rows[0][1])

    def title(self, column: int) -> str:
        name = f" ({self.names[column]!r})" if self.names and self.names[column] else ""
        return f"column {column + 1}{name}"

    def numbers(self, columns: list[int], decimal: str | None) -> Array:
        cells = [[row[j].replace("−", "-") for j in columns] for _, row in self.rows]
        decimal = decimal or self._decimal_mark(cells, columns)
        wrong = "." if decimal == "," else ","
        X = np.empty((len(cells), len(columns)))
        for i, row in enumerate(cells):
            X[i] = [
                float(cell.replace(",", "."))
                if NUMBER.fullmatch(cell) and wrong not in cell
                else np.nan
                for cell in row
            ]
        for i, k in np.argwhere(~np.isfinite(X))[:1]:
            cell, cure = cells[i][k], "Correct it, or remove the row."
            if NUMBER.fullmatch(cell) and wrong in cell:
                cure = f"The decimal mark here is {decimal!r}: use one mark throughout."
            elif np.isnan(X[:, k]).all() and cell:
                cure = "If that column is the label, pass --label; to leave it out, --ignore."
            problem = f"{cell[:40]!r} is not a finite number" if cell else "the value is missing"
            raise ValueError(f"line {self.rows[i][0]}, {self.title(columns[k])}: {problem}. {cure}")
        return X

    def _decimal_mark(self, cells: list[list[str]], columns: list[int]) -> str:
        counts = {mark: sum(mark in cell for row in cells for cell in row) for mark in ".,"}
        mark = max(counts, key=counts.__getitem__)
        marked = [(i, k) for i, row in enumerate(cells) for k, c in enumerate(row) if mark in c]
        suspect = mark == "," or self.separator == ";"
        if suspect and marked and all(_THOUSANDS.fullmatch(cells[i][k]) for i, k in marked):
            i, k = marked[0]
            raise ValueError(
                f"line {self.rows[i][0]}, {self.title(columns[k])}: the {mark!r} in {cells[i][k]} "
                f"may mark decimals or thousands. Pass --decimal {mark!r}, or save the numbers "
                "without a thousands separator."
            )
        return mark


def parse(text: str, header: bool | None, label: str | None) -> Table:
    """`header` is None to detect one; `label` is a name that the header may hold."""
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's own first line
        separator, text = hint[1], text[hint.end() - 1 :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text, candidate))
    rows = _rows(text, separator)
    if not rows:
        raise ValueError("the file is empty.")
    width = Counter(_used_width(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    start = _first_data_row(rows)
    # Titles stand above the header, and fill fewer cells than it.
    full = [i for i in range(start) if _used_width(rows[i][1]) >= width]
    top = next((i for i in full if not rows[i][1][0].startswith("#")), full[-1] if full else start)
    if header is None:
        header = _is_header(rows[top:], width, label, mostly_text=top < start)
    for line, cells in rows[:top]:
        filled = sum(map(bool, cells))
        if not cells[0].startswith("#") and (
            not any(cells[:2]) or (width > 3 and filled == width - 1)
        ):
            raise ValueError(_ragged(line, filled, width))
    width = _used_width(rows[top][1]) if header else width
    for line, cells in rows[top:]:
        if len(cells) < width or _used_width(cells) > width:
            raise ValueError(_ragged(line, max(len(cells), 1), width))
        del cells[width:]
    if len(rows) <= top + header:
        raise ValueError("the file has a header and no rows of data.")
    names = rows[top][1] if header else None
    if names:
        names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes it
    notes = [f"skipped the title above line {rows[top][0]}."] if top else []
    if header and top == start:
        notes.append(f"took line {rows[top][0]} as the header; --header no reads it as data.")
    return Table(names, rows[top + header :], separator, notes)


def _rows(text: str, separator: str, limit: int | None = None) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for raw in islice(reader, limit):
            cells = [cell.strip() for cell in raw]
            if any(cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        if limit is None:
            raise ValueError(f"line {line}: {error}. Look for an unclosed quote.") from None
    return rows


def _numeric(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.replace("−", "-"))) for cell in cells)


def _fit(text: str, separator: str) -> float:
    """The share of the first rows' cells that are numbers, if this splits them."""
    rows = [cells for _, cells in _rows(text[:1_000_000], separator, 200)]
    split = [_numeric(cells) / _used_width(cells) for cells in rows if len(cells) > 1]
    return (sum(split) + 1e-3 * len(split)) / max(len(rows), 1)


def _used_width(cells: list[str]) -> int:
    return next(len(cells) - i for i, cell in enumerate(reversed(cells)) if cell)


def _first_data_row(rows: list[Row]) -> int:
    counts = [_numeric(cells) for _, cells in rows[:200]]
    usual = sorted(counts)[len(counts) * 3 // 4]
    if not usual:
        raise ValueError(
            f"found no rows of numbers from line {rows[0][0]} on. Expected CSV, TSV or LIBSVM, "
            "with numeric features and one label in each row."
        )
    comment = [cells[0].startswith("#") for _, cells in rows[:200]]
    return next((i for i, count in enumerate(counts) if 2 * count >= usual and not comment[i]), 0)


def _is_header(rows: list[Row], width: int, label: str | None, *, mostly_text: bool) -> bool:
    """Whether the first row holds names. Columns named 0, 1, 2, ... or by year look like data."""
    first, body = rows[0][1], [cells for _, cells in rows[1:]]
    words = [j for j, cell in enumerate(first) if cell and not _numeric([cell])]
    if any(cells[j : j + 1] == [first[j]] for j in words for cells in body):
        return mostly_text and first in body  # a label recurs, and a name only in a second header
    if mostly_text or any(first[j].lower() in LABEL_NAMES or first[j] == label for j in words):
        return True
    if len(body) < 10:
        return False
    last = first[width - 1] if len(first) >= width else ""
    a_name = last.isalpha() and last.lower() not in ("na", "nan", "inf", "null", "none")
    if a_name and all(_numeric(cells[width - 1 : width]) for cells in body):
        return True
    counting = [[str(j + start) for j in range(width)] for start in (0, 1)]
    named = words == [width - 1]
    return width > 3 and any(first[: width - named] == row[: width - named] for row in counting)


def _ragged(line: int, found: int, width: int) -> str:
    return (
        f"line {line} has {found} columns, and the table has {width} (the first odd one is column "
        f"{min(found, width) + 1}). Complete or remove that line, and quote any field that holds "
        "the separator."
    )
