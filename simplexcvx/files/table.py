"""The body of a CSV or TSV file. pandas reads it; our own pass over the rows explains an error."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..coding import Array

NUMBER = re.compile(r"[+−-]?(\d+[.,]?\d*|[.,]\d+)([eE][+−-]?\d+)?", re.ASCII)
CHUNK = 2**19  # cells parsed at a time, which bounds the memory
_AMBIGUOUS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+−-]?[1-9]\d{0,2}([.,'’\s]\d{3})+([.,]\d+)?")
# Before 3.1, pandas rounds a last digit correctly only on request, and cuts a chunk's first row.
_BEFORE_3_1 = not re.match(r"3\.[1-9]|[4-9]", pd.__version__)

Row = tuple[int, list[str]]  # a line number and its cells


def rows(text: bytes, separator: str, first_line: int = 1) -> Iterator[Row]:
    """Those that are not empty."""
    lines = (line.decode() for line in islice(io.BytesIO(text), first_line - 1, None))
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), first_line
    try:
        for raw in reader:
            if any(cells := [cell.strip() for cell in raw]):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}. Look for an unclosed quote.") from None


@dataclass
class Table:
    text: bytes
    separator: str
    names: list[str] | None
    width: int
    head: list[Row]  # the first rows of data
    notes: list[str]

    def title(self, column: int) -> str:
        name = f" ({self.names[column]!r})" if self.names and self.names[column] else ""
        return f"column {column + 1}{name}"

    def read(self, features: list[int], label: int | None, mark: str | None) -> tuple[Array, Any]:
        """The features as numbers, and the label's cells as text."""
        mark = mark or self._decimal_mark(features)
        try:
            X, labels = self._parse(self.text, self.head[0][0], features, label, mark)
        except pd.errors.ParserError:
            # If every row is whole, one ended in many empty cells, or the last quote is open.
            self.require_width(self._rows())
            tidy, whole = io.StringIO(), (cells[: self.width] for _, cells in self._rows())
            csv.writer(tidy, delimiter=self.separator).writerows(whole)
            X, labels = self._parse(tidy.getvalue().encode(), 1, features, label, mark)
        if not (finite := np.isfinite(X)).all():
            i, k = np.unravel_index(finite.argmin(), finite.shape)
            self._explain(int(i), features[k], mark, bool(finite[:, k].any()))
        return X, labels

    def _parse(
        self, text: bytes, first_line: int, features: list[int], label: int | None, mark: str
    ) -> tuple[Array, Any]:
        body = io.BytesIO(text)
        start = body.seek(sum(map(len, islice(body, first_line - 1))))
        widest = max(len(cells) for _, cells in self.head)
        frames = pd.read_csv(
            body,
            sep=self.separator,
            decimal=mark,
            skipinitialspace=b" " in text,  # it slows the parser down
            names=range(widest + 1),  # the last shows a row that is too long
            dtype=dict.fromkeys(set(range(self.width)) - set(features), object),
            na_values=[""],
            keep_default_na=False,
            chunksize=CHUNK // widest + 1,
            low_memory=False,
            **({"float_precision": "round_trip"} if _BEFORE_3_1 else {}),
        )
        X = np.empty((text.count(b"\n") + 1, len(features)))
        labels, n, uneven = [], 0, False
        for frame in frames:
            numbers = _numbers(frame[features], mark)
            if (blank := np.isnan(numbers[:, 0])).any():
                rest = frame[blank].astype(object).to_numpy(na_value="")
                blank[blank] = [not "".join(map(str, cells)).strip() for cells in rest]
                frame, numbers = frame[~blank], numbers[~blank]
            in_last, *beyond = frame.iloc[:, self.width - 1 :].count()
            uneven |= in_last < len(frame) or any(beyond)
            X[n : n + len(frame)] = numbers
            n += len(frame)
            if label is not None:
                labels.append(frame[label].to_numpy(object, na_value=""))
        if _BEFORE_3_1 and n * widest > CHUNK:
            uneven |= text.count(self.separator.encode(), start) > n * (self.width - 1)
        if uneven:
            self.require_width(self._rows())
        return X[:n], np.concatenate(labels) if labels else None

    def _rows(self) -> Iterator[Row]:
        return rows(self.text, self.separator, self.head[0][0])

    def refuse(self, row: int, column: int, problem: str) -> None:
        line, cells = next(islice(self._rows(), row, None))
        raise ValueError(f"line {line}, {self.title(column)}: {problem}{self._hint(line, cells)}")

    def require_width(self, some: Iterable[Row]) -> None:
        for line, cells in some:
            if len(cells) < self.width or any(cells[self.width :]):
                raise ValueError(ragged(line, len(cells), self.width) + self._hint(line, cells))

    def _hint(self, line: int, cells: list[str]) -> str:
        if self.names and line == self.head[0][0] and not any(map(NUMBER.fullmatch, cells)):
            return " If this row under the header holds units, remove it."
        if self.separator == "\t" and "" in cells[1:-1]:
            return " This line has a doubled tab, which makes an empty column: leave one tab."
        return ""

    def _explain(self, row: int, column: int, mark: str, in_column: bool) -> None:
        cell, cure = next(islice(self._rows(), row, None))[1][column], "Correct or remove the row."
        if _GROUPED.fullmatch(cell):
            cure = f"Save it without a thousands separator; the decimal mark here is {mark!r}."
        elif NUMBER.fullmatch(cell) and _other(mark) in cell:
            cure = f"The decimal mark here is {mark!r}: use one mark throughout."
        elif cell and not in_column:
            cure = "If that column is the label, pass --label; to leave it out, --ignore."
            cure += " R's row names need a name in the header." * (column == 0 and not self.names)
        problem = f"{cell[:40]!r} is not a finite number" if cell else "the value is missing"
        self.refuse(row, column, f"{problem}. {cure}")

    def _decimal_mark(self, features: list[int]) -> str:
        """That of the first number that leaves no doubt."""
        # Among commas, only a quoted cell can hold one.
        if self.separator != ";" and (b'"' if self.separator == "," else b",") not in self.text:
            return "."
        doubt = ""
        for line, cells in (row for row in self._rows() if re.search("[.,]", "".join(row[1]))):
            for j, cell in ((j, cells[j]) for j in features if j < len(cells)):
                mark = "," if "," in cell else "."
                if mark not in cell or not NUMBER.fullmatch(cell):
                    continue
                if not _AMBIGUOUS.fullmatch(cell) or (mark == "." and self.separator != ";"):
                    return mark
                doubt = doubt or (
                    f"line {line}, {self.title(j)}: the {mark!r} in {cell} may mark decimals or "
                    f"thousands. Pass --decimal {mark!r}, or remove the thousands separators."
                )
        if doubt:
            raise ValueError(doubt)
        return "."


def _other(mark: str) -> str:
    return "." if mark == "," else ","


def number(cell: Any, mark: str) -> float:
    cell = str(cell).strip()
    valid = NUMBER.fullmatch(cell) and _other(mark) not in cell
    return float(cell.replace("−", "-").replace(",", ".")) if valid else np.nan


def _numbers(frame: pd.DataFrame, mark: str) -> Array:
    """pandas leaves a column as text for one typographic minus or space. NaN marks the rest."""
    text = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "fiu"]
    if text:
        frame = frame.copy()
        frame[text] = frame[text].map(number, mark=mark)
    return frame.to_numpy(float)


def ragged(line: int, found: int, width: int) -> str:
    return (
        f"line {line} has {found} columns, and the table has {width}. Complete or remove that "
        "line, and quote any field that holds the separator."
    )
