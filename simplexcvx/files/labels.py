"""A file's labels: their one spelling, and the checks that they are labels at all."""

import re
from collections import Counter
from math import isfinite
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..basics.coding import Array
from .table import NUMBER, Table, is_missing, is_value, number

_INTEGER = re.compile(r"([+-]?(?:0|[1-9]\d{0,17}))(?:[.,]0*)?", re.ASCII)
_SCIENTIFIC = re.compile(r"[+-]?\d\.\d+[eE][+-]\d+", re.ASCII)  # as numpy.savetxt writes


def parsed(cells: Array, classes: Array, *, keep: bool = False) -> Array:
    """Integers if every label is plainly one, otherwise text.

    Equal numbers get one spelling, which is that of a model's `classes` if there are any. With
    `keep`, a label takes only a class's spelling, and only if it stays apart from the others.
    """
    index, distinct = pd.factorize(cells)
    texts = plain(distinct).tolist()
    if len(classes) or all(map(NUMBER.fullmatch, texts)):
        known = plain(classes).tolist()
        alike = dict(zip(texts, _spelt_alike(texts, known)))
        if keep:
            uses = Counter(alike.values())
            alike = {text: new for text, new in alike.items() if new in known and uses[new] == 1}
        texts = [alike.get(text, text) for text in texts]
    integers = [_integer(text) for text in texts]
    whole = None not in integers and list(map(str, integers)) == texts
    return np.array(integers if whole else texts)[index]


def plain(labels: Array) -> Array:
    """As text. Systems differ in how they compose an accent, and locales in their minus sign."""
    index, distinct = pd.factorize(labels)
    texts = (normalize("NFC", str(label).strip()) for label in distinct.tolist())
    return np.array([x.replace("−", "-") if NUMBER.fullmatch(x) else x for x in texts], str)[index]


def are_classes(cells: list[str], classes: Array) -> Array:
    return np.isin(plain(parsed(np.array(cells), classes)), plain(classes))


def _spelt_alike(texts: list[str], classes: list[str]) -> list[str]:
    integers = [_integer(text) for text in texts]
    own = sorted(sorted(texts), key=len) if None in integers else map(str, integers)
    first = {_value(text): text for text in reversed([*classes, *own])}
    exact = set(classes)  # a model may tell 1.1 from 1.10
    return [text if text in exact else first[_value(text)] for text in texts]


def _value(text: str) -> float | str:
    """A whole number stays exact, since a float would merge long codes."""
    if not isfinite(number(text)):
        return text
    return int(text) if text.lstrip("+-").isdecimal() else _integer(text) or number(text)


def _integer(text: str) -> int | None:
    match = _INTEGER.fullmatch(str(float(text)) if _SCIENTIFIC.fullmatch(text) else text)
    return int(match[1]) if match else None


def require_filled(table: Table, column: int, values: Array, what: str, *, keep: bool) -> None:
    distinct = plain(pd.unique(values)).tolist()
    among_words = not all(is_value(x) or is_missing(x) for x in distinct)
    for value in distinct:
        if "\n" in value:
            problem = "spans lines: close its quote"
        elif not value:
            problem = "is missing: fill it in"
        elif is_missing(value, among_words=among_words) and not keep:
            problem = f"is missing: fill it in. If {value!r} is a {what} like the others, pass "
            problem += f"--keep {table.argument(column)}"
        else:
            continue
        table.refuse_row(int(np.argmax(values == value)), column, f"the {what} {problem}.")


def require_known(table: Table, column: int, y: Array, classes: Array) -> None:
    """For a label that was found by its place. A value there that is no class may be a feature."""
    texts, name = plain(y), table.argument(column)
    if strange := [x for x in np.setdiff1d(texts, plain(classes)) if is_value(x)]:
        i = int(np.isin(texts, strange).argmax())
        problem = (
            f"{str(texts[i])!r} is none of the model's classes. If this column is the label, pass "
            f"--label {name} or --keep {name}. If it is a feature, pass --ignore for the column "
            "that is not."
        )
        table.refuse_row(i, column, problem)


def require_few(y: Array, argument: str, *, named: bool) -> None:
    """Refuse an ID or a measurement. A label that the user `named` may have five more classes."""
    classes = plain(pd.unique(y)).tolist()
    measured = all(map(NUMBER.fullmatch, classes)) and re.search("[.,]", "".join(classes))
    most = min(len(y) - 1, len(y) / 2 + 5 * named)
    if len(classes) > max(5, min(most, 10 if measured else np.inf)):
        cause = "a continuous value" if measured else "an ID or a continuous value"
        raise ValueError(
            f"the label has {len(classes)} different values in {len(y)} rows, so it is likely "
            f"{cause}. If they are classes, pass --keep {argument}."
            + " If another column holds the classes, name it with --label."
            * (not named)
        )


def require_one_spelling(y: Array, classes: Array, argument: str, *, cp1252: bool) -> None:
    """Refuse a class that comes of a slip in typing or in the encoding."""
    labels = np.union1d(plain(pd.unique(y)), plain(classes)).tolist()
    # Read as Windows-1252, an accented letter of UTF-8 starts with Ã.
    if cp1252 and (garbled := [x for x in labels if re.search("Ã[\xa0-\xbf]", x)]):
        raise ValueError(
            f"the label {garbled[0]!r} is garbled, so the file is UTF-8 that is cut short or mixed "
            f"with another encoding. Save it again in UTF-8, or pass --keep {argument}."
        )
    folded = {x: normalize("NFKC", x).casefold().replace("−", "-").rstrip(".") for x in labels}
    uses = Counter(folded.values())
    if alike := [label for label in labels if uses[folded[label]] > 1]:
        raise ValueError(
            f"the labels {sorted(alike, key=folded.__getitem__)[:6]} differ only in case, in a "
            "final full stop or in the form of a character. Spell each class one way or, if they "
            f"are different, pass --keep {argument}."
        )
