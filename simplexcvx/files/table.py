"""The body of a CSV or TSV file. pandas reads it; our own pass over the rows explains an error."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from ..coding import Array

NUMBER = re.compile(r"[+−-]?(\d+[.,]?\d*|[.,]\d+)([eE][+−-]?\d+)?", re.ASCII)
CHUNK = 2**21  # cells at a time
_AMBIGUOUS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+−-]?[1-9]\d{0,2}([.,'’\s]\d{3})+([.,]\d+)?")
# Before 3.1, pandas rounds the last digit of a number correctly only on request.
_EXACT = {} if re.match(r"3\.[1-9]|[4-9]", pd.__version__) else {"float_precision": "round_trip"}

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
        X, labels, n, uneven = np.empty((self.text.count(b"\n") + 1, len(features))), [], 0, False
        try:
            for chunk in self._chunks(features, mark):
                filled = chunk.notna().to_numpy()
                uneven |= filled[:, self.width :].any() or not filled[:, self.width - 1].all()
                X[n : n + len(chunk)] = _numbers(chunk.iloc[:, features], mark)
                labels.append(chunk.iloc[:, label or 0].to_numpy(object, na_value=""))
                n += len(chunk)
        except pd.errors.ParserError as error:
            self.require_width(self._rows())
            raise ValueError(f"{error}. Look for an unclosed quote.") from None
        if uneven:
            self.require_width(self._rows())
        if not (finite := np.isfinite(X[:n])).all():
            i, k = np.unravel_index(finite.argmin(), finite.shape)
            self._explain(int(i), features[k], mark, bool(finite[:, k].any()))
        return X[:n], None if label is None else np.concatenate(labels)

    def _chunks(self, features: list[int], mark: str) -> Iterator[pd.DataFrame]:
        # One column more than is needed shows a row that is too long.
        columns = [str(j) for j in range(max(len(cells) for _, cells in self.head) + 1)]
        body, padding = io.BytesIO(), f"{self.separator} \t\n".encode()
        lines = islice(io.BytesIO(self.text), self.head[0][0] - 1, None)
        for line in chain([self.separator.join(columns).encode()], lines):
            line = line.lstrip(b" ").rstrip(padding)
            while line.endswith(b'""') and line[-3:-2] in padding:  # empty cells, in quotes
                line = line[:-2].rstrip(padding)
            body.write(line + b"\n")
        body.seek(0)
        reader = pd.read_csv(
            body,
            sep=self.separator,
            decimal=mark,
            skipinitialspace=True,
            dtype=dict.fromkeys(set(columns) - set(map(str, features)), object),
            index_col=False,
            na_values=["", "\xa0"],
            keep_default_na=False,
            chunksize=max(CHUNK // len(columns), 100),
            low_memory=False,
            **_EXACT,
        )
        return (chunk.dropna(how="all") for chunk in reader)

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


def _numbers(frame: pd.DataFrame, mark: str) -> Array:
    """pandas leaves a column as text for one typographic minus or space. NaN marks the rest."""

    def number(cell: Any) -> float:
        cell = str(cell).strip()
        valid = NUMBER.fullmatch(cell) and _other(mark) not in cell
        return float(cell.replace("−", "-").replace(",", ".")) if valid else np.nan

    text = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "fiu"]
    return frame.assign(**{name: [*map(number, frame[name])] for name in text}).to_numpy(float)


def ragged(line: int, found: int, width: int) -> str:
    return (
        f"line {line} has {found} columns, and the table has {width}. Complete or remove that "
        "line, and quote any field that holds the separator."
    )
