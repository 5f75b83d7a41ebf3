"""The body of a CSV or TSV file. pandas reads it; if it cannot, we look for the row at fault."""

import csv
import io
import re
import shlex
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from math import isfinite, nan

import numpy as np
import pandas as pd

NUMBER = re.compile(r"[+−-]?(\d+[.,]?\d*|[.,]\d+)([eE][+−-]?\d+)?", re.ASCII)
MINUS = "−".encode()  # as Nordic locales write it
#: What programs write for a missing value, in lower case. The second line holds failed formulas.
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", ".", "\\n"}
_MISSING |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_TRUTH = {"true": "1", "false": "0"}  # in any case
_AMBIGUOUS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+−-]?[1-9]\d{0,2}([.,'’\s]\d{3})+([.,]\d+)?")
# Before 3.1, pandas rounds a last digit correctly only on request, and may cut a long row.
_BEFORE_3_1 = not re.match(r"3\.[1-9]|[4-9]", pd.__version__)

Row = tuple[int, list[str]]  # a line number and its cells


def _from_line(text: bytes, line: int) -> io.BytesIO:
    file = io.BytesIO(text)
    file.seek(sum(map(len, islice(file, line - 1))))
    return file


def _records(text: bytes, separator: str, first_line: int = 1) -> Iterator[Row]:
    lines = map(bytes.decode, _from_line(text, first_line))
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}. Look for an unclosed quote.") from None


def rows(text: bytes, separator: str, first_line: int = 1) -> Iterator[Row]:
    """Those that are not empty, without their padding."""
    for line, padded in _records(text, separator, first_line):
        if any(cells := list(map(str.strip, padded))):
            yield line, cells


def number(cell: str) -> float:
    """With either decimal mark; NaN if the cell holds none."""
    return float(cell.replace("−", "-").replace(",", ".")) if NUMBER.fullmatch(cell) else nan


def is_value(cell: str) -> bool:
    """Whether the cell could belong to a feature."""
    return bool(NUMBER.fullmatch(cell)) or cell.lower() in _TRUTH


def is_missing(cell: str, *, among_words: bool = False) -> bool:
    """Among words, three spellings are classes and not gaps: no symptom, sodium, a full stop."""
    is_word = among_words and (cell.lower() == "none" or cell in ("Na", "."))
    return cell.lower() in _MISSING and not is_word


def is_number(cell: str, mark: str) -> bool:
    return ("." if mark == "," else ",") not in cell and isfinite(number(cell))


def ragged(found: int, width: int) -> str:
    cure = "Complete or remove that line, and quote any field that holds the separator."
    return f"has {found} columns, and the table has {width}. {cure}"


def _all_finite(column: np.ndarray) -> bool:
    return column.dtype.kind in "bfiu" and bool(np.isfinite(column).all())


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

    def argument(self, column: int) -> str:
        """How a flag names the column."""
        names = self.names or []
        name = names[column] if names else ""
        usable = names.count(name) == 1 and name[:1] not in ("", "-")
        return shlex.quote(name) if usable else str(column + 1)

    def holds_values(self, column: int) -> bool:
        """Whether it could be a feature, to judge by the first rows."""
        return all(is_value(cells[column]) for _, cells in self.head)

    def body(self) -> Iterator[Row]:
        return rows(self.text, self.separator, self.head[0][0])

    def read(self, features: list[int], mark: str | None) -> pd.DataFrame:
        """The features as finite numbers or truth values, and the other columns as text."""
        mark = mark or self._decimal_mark(features)
        kinds = dict.fromkeys(set(range(self.width)) - set(features), "object")
        refused = features
        with suppress(pd.errors.ParserError):
            frame = self._parse(mark, kinds)  # as floats, a stray True would pass for 1
            if not (refused := [j for j in features if not _all_finite(frame[j].to_numpy())]):
                self._require_even(frame)
                return frame
            del frame
        # If no row is at fault, it is the layout, such as padding, and pandas gets a plain one.
        with io.TextIOWrapper(text := io.BytesIO(), "utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=self.separator, quoting=csv.QUOTE_ALL)
            writer.writerows(self._checked_rows(refused, mark))
            file.flush()
            plain = replace(self, text=text.getvalue(), head=[(1, self.head[0][1][: self.width])])
        return plain._parse(mark, kinds | dict.fromkeys(features, "float"))

    def _parse(self, mark: str, kinds: dict[int, str]) -> pd.DataFrame:
        text, line = self.text, self.head[0][0]
        read_csv = partial(
            pd.read_csv,
            sep=self.separator,
            decimal=mark,
            skipinitialspace=b" " in text,  # it slows the parser down
            names=range(max(len(cells) for _, cells in self.head)),
            dtype=kinds,
            na_values=[""],
            keep_default_na=False,
            **({"float_precision": "round_trip"} if _BEFORE_3_1 else {}),
        )
        typographic = MINUS[0] in text and MINUS in text
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = read_csv(_from_line(text.replace(MINUS, b"-") if typographic else text, line))
        if typographic and (words := [j for j in sorted(kinds) if kinds[j] == "object"]):
            frame[words] = read_csv(_from_line(text, line), usecols=words)  # labels keep theirs
        return frame.dropna(how="all") if frame[0].hasnans else frame

    def _require_even(self, frame: pd.DataFrame) -> None:
        """pandas pads a short row, so a gap in the last column calls for a look at every row."""
        in_last, *beyond = frame.iloc[:, self.width - 1 :].count()
        body = _from_line(self.text, self.head[0][0])
        separators = self.text.count(self.separator.encode(), body.tell()) if _BEFORE_3_1 else 0
        if in_last < len(frame) or any(beyond) or separators > len(frame) * (self.width - 1):
            for line, cells in self.body():
                self.require_width(line, cells)

    def _checked_rows(self, columns: list[int], mark: str) -> Iterator[list[str]]:
        truths = {j for j in columns if self.head[0][1][j].lower() in _TRUTH}
        for line, cells in self.body():
            self.require_width(line, cells)
            for j in columns:
                if j in truths:
                    if cells[j].lower() not in _TRUTH:
                        problem = f"{cells[j][:40]!r} is not TRUE or FALSE, as the first row is."
                        self.refuse(line, cells, j, f"{problem} Correct or remove one of the rows.")
                    cells[j] = _TRUTH[cells[j].lower()]
                elif not is_number(cells[j], mark):
                    self.refuse(line, cells, j, self._why_no_number(cells[j], j, mark))
            yield cells[: self.width]

    def require_no_swallowed_rows(self, words: pd.DataFrame) -> None:
        """A remark may span lines. With a row's worth of separators, it is an open quote."""
        in_body = b'"' in self.text and "\n" in "".join(words.to_numpy(object, na_value="").flat)
        records = islice(_records(self.text, self.separator), None if in_body else self.head[0][0])
        for line, cells in records:
            for cell in (cell.rstrip("\n") for cell in cells):
                if "\n" in cell and cell.count(self.separator) >= self.width - 1:
                    raise ValueError(
                        f"a cell on line {line} spans lines that look like rows of the table. "
                        "Close its quote, or take the line breaks out of it."
                    )

    def require_width(self, line: int, cells: list[str]) -> None:
        if len(cells) < self.width or any(cells[self.width :]):
            self.refuse(line, cells, None, ragged(len(cells), self.width))

    def refuse_row(self, index: int, column: int, problem: str) -> None:
        self.refuse(*next(islice(self.body(), index, None)), column, problem)

    def refuse(self, line: int, cells: list[str], column: int | None, problem: str) -> None:
        wordy = not any(is_value(cell) or _GROUPED.fullmatch(cell) for cell in cells)
        if self.names and line == self.head[0][0] and wordy:
            problem += " If this row under the header holds units, remove it."
        elif self.separator == "\t" and "" in cells[1:-1]:
            problem += " This line has a doubled tab, which makes an empty column: leave one tab."
        place = "" if column is None else f", {self.title(column)}:"
        raise ValueError(f"line {line}{place} {problem}")

    def _why_no_number(self, cell: str, column: int, mark: str) -> str:
        cure = "Correct or remove the row."
        in_column = (each for _, cells in self.body() for each in cells[column : column + 1])
        if _GROUPED.fullmatch(cell):
            cure = f"Save it without a thousands separator; the decimal mark here is {mark!r}."
        elif isfinite(number(cell)):
            cure = f"The decimal mark here is {mark!r}: use one mark throughout."
        elif cell and not any(map(NUMBER.fullmatch, in_column)):
            cure = "If that column is the label, pass --label. If it is a feature, encode it as "
            cure += "numbers, or leave it out with --ignore."
            cure += " R's row names need a name in the header." * (column == 0 and not self.names)
        problem = f"{cell[:40]!r} is not a finite number" if cell else "the value is missing"
        return f"{problem}. {cure}"

    def _decimal_mark(self, features: list[int]) -> str:
        """That of the first number that is not ambiguous between decimals and thousands."""
        # Among commas, only a quoted cell can hold one.
        if self.separator != ";" and (b'"' if self.separator == "," else b",") not in self.text:
            return "."
        ambiguity = ""
        for line, cells in (row for row in self.body() if re.search("[.,]", "".join(row[1]))):
            for j, cell in ((j, cells[j]) for j in features if j < len(cells)):
                mark = "," if "," in cell else "."
                if mark not in cell or not NUMBER.fullmatch(cell):
                    continue
                if not _AMBIGUOUS.fullmatch(cell) or (mark == "." and self.separator != ";"):
                    return mark
                ambiguity = ambiguity or (
                    f"line {line}, {self.title(j)}: the {mark!r} in {cell} may mark decimals or "
                    f"thousands. Pass --decimal {mark!r}, or remove the thousands separators."
                )
        if ambiguity:
            raise ValueError(ambiguity)
        return "."
