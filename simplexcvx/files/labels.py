"""A file's labels: their one spelling, and the checks that they are labels at all."""

import re
import unicodedata
from itertools import islice

import numpy as np
import pandas as pd

from ..basics.coding import Array
from .layout import Layout
from .table import MISSING, NUMBER, Table

_INTEGER = re.compile(r"([+-]?(?:0|[1-9]\d{0,17}))(?:[.,]0*)?", re.ASCII)
_SCIENTIFIC = re.compile(r"[+-]?\d\.\d+[eE][+-]\d+", re.ASCII)  # as numpy.savetxt writes
_NO_LABEL = {"", "?", "nan", "NaN", "#N/A", "<NA>", "\\N"}
# Among words, these may be classes, such as North America.
_SELDOM_A_LABEL = {"NA", "N/A", "n/a", "None", "NULL", "null", "."}


def parsed(cells: Array) -> Array:
    """Integers if every label is plainly one, otherwise text."""
    index, distinct = pd.factorize(cells)
    texts = [_spelt(cell) for cell in distinct.tolist()]
    integers = [_integer(text) for text in texts]
    return np.array(texts if None in integers else integers)[index]


def plain(labels: Array) -> Array:
    """Each label as text, with 1 for 1.0 and +1, so that those of two files can be compared."""
    index, distinct = pd.factorize(labels)
    texts = (_spelt(label) for label in distinct.tolist())
    return np.array([text if (k := _integer(text)) is None else str(k) for text in texts])[index]


def _spelt(cell: object) -> str:
    """Systems differ in how they compose an accent, and locales in their minus sign."""
    text = unicodedata.normalize("NFC", str(cell).strip())
    return text.replace("−", "-") if NUMBER.fullmatch(text) else text


def _integer(text: str) -> int | None:
    match = _INTEGER.fullmatch(str(float(text)) if _SCIENTIFIC.fullmatch(text) else text)
    return int(match[1]) if match else None


def require_filled(table: Table, column: int, values: Array, what: str) -> None:
    if values.dtype.kind != "U":
        return
    distinct = pd.unique(values).tolist()
    missing = _NO_LABEL | (_SELDOM_A_LABEL if _shows_gaps(table, distinct) else set())
    if wrong := [value for value in distinct if value in missing or "\n" in value]:
        i = int(np.isin(values, wrong).argmax())
        problem = "spans lines: close its quote" if "\n" in values[i] else "is missing: fill it in"
        table.refuse(*next(islice(table.body(), i, None)), column, f"the {what} {problem}.")


def _shows_gaps(table: Table, labels: list[str]) -> bool:
    """Whether the true labels are numbers or truth values, or have quotes that NA lacks."""
    others = set(labels) - _NO_LABEL - _SELDOM_A_LABEL
    if len(others) in (0, len(labels)):
        return False
    if all(NUMBER.fullmatch(label) or label in ("TRUE", "FALSE") for label in others):
        return True
    return {label for label in labels if f'"{label}"'.encode() in table.text} == others


def require_not_garbled(y: Array) -> None:
    """For a file that was read as Windows-1252, where an accented letter of UTF-8 starts with Ã."""
    if garbled := [x for x in pd.unique(y).tolist() if re.search("Ã[\xa0-\xbf]", str(x))]:
        raise ValueError(
            f"the label {garbled[0]!r} is garbled, so the file is UTF-8 that is cut short or mixed "
            "with another encoding. Save it again in UTF-8."
        )


def require_no_header(table: Table, y: Array, model: Layout | None) -> None:
    """A first row whose label never recurs, while others do, may be a header of numbers."""
    first = plain(y[:1])[0]
    if first.lower() in MISSING or (model and first in plain(model.classes)):
        return
    if np.count_nonzero(y == y[0]) == 1 and len(pd.unique(y)) < len(y):
        raise ValueError(
            f"line {table.head[0][0]} may be a header, since its label {str(first)!r} is in no "
            "other row. Pass --header yes if it is, and --header no if it is data."
        )


def require_classes(table: Table, column: int, y: Array, model: Layout) -> None:
    """For a label that was found by its place. A number there that is no class may be a feature."""
    texts = plain(y)
    if strange := [x for x in np.setdiff1d(texts, plain(model.classes)) if NUMBER.fullmatch(x)]:
        i = int(np.isin(texts, strange).argmax())
        problem = (
            f"{str(texts[i])!r} is none of the model's classes. If this column is the label, pass "
            f"--label {column + 1}. If it is a feature, pass --ignore for the column that is not."
        )
        table.refuse(*next(islice(table.body(), i, None)), column, problem)


def vetted(y: Array) -> list[str]:
    """Refuse training labels that are hardly classes, and return notes on the others."""
    classes = np.unique(y).astype(str).tolist()
    measured = y.dtype.kind == "U" and all(NUMBER.fullmatch(label) for label in classes)
    measured &= any("." in label or "," in label for label in classes)
    if len(classes) > max(5, min(len(y) / 2, 10 if measured else np.inf)):
        cause = "a continuous value" if measured else "an ID or a continuous value"
        raise ValueError(
            f"the label has {len(classes)} different values in {len(y)} rows, so it is likely "
            f"{cause}. Name the column of classes with --label."
        )
    folded = [label.casefold().replace("−", "-") for label in classes]
    alike = [label for label, key in zip(classes, folded) if folded.count(key) > 1]
    note = f"the labels {alike[:6]} differ only in case or in a dash, and are different classes."
    return [note] if alike else []
