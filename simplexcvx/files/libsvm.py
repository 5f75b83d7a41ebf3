"""LIBSVM files. scikit-learn reads them, and we find the first field that it refuses."""

import io
import re
from bisect import bisect_left
from contextlib import suppress
from itertools import islice

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from ..basics.checks import Matrix
from ..basics.coding import Array
from .table import MINUS, is_number, number

MAX_INDEX = 5_000_000
_ROW = rb"([^\s:;#]+\s+)?(qid:\d+\s+)?(\d+:[^\s:;]+(\s+|$))+"
_MISTYPED = rb"(\d+, *)*[-+\d.]+\s+(\d+: *[-+\d.eE]+(\s+|$))+"  # several labels; "2: 0.5"
_LINE = re.compile(rb"\s*(%s|%s)(#.*)?\s*" % (_ROW, _MISTYPED))
_LABEL_ALONE = re.compile(rb"\s*[-+\d.eE]*\s*(#.*\s*)?")  # or an empty line
_NO_LABEL = re.compile(rb"^(?=[ \t]*[^\s#:]*:)", re.MULTILINE)


def recognise(text: bytes, *, by_default: bool) -> bool:
    """Rows of a label alone could as well be a table of one column: `by_default` decides."""
    lines = (line for line in io.BytesIO(text) if not _LABEL_ALONE.fullmatch(line))
    starts = [b" ".join(line.split(None, 99)[:99]) for line in islice(lines, 50)]
    return any(map(_LINE.fullmatch, starts)) if starts else by_default and bool(text.strip())


def parse(text: bytes, base: int | None, width: int | None) -> tuple[Matrix, Array | None, int]:
    """X, the labels if the rows have them, and the first index. X is no narrower than `width`."""
    text = text.replace("\xa0".encode(), b" ").replace(MINUS, b"-")
    text, unlabelled = _NO_LABEL.subn(b"0 ", text) if width else (text, 0)
    if not (loaded := _load(text, lowest=base or 0)):
        raise ValueError(_explain(text, lowest=base or 0))
    X, y = loaded
    if base is None:
        base = int(0 not in X.indices)
        if base and width and width not in X.indices:
            raise ValueError(
                "the model was not trained on a LIBSVM file, so it cannot tell whether these "
                "indices start at 0 or 1. Pass --index-base."
            )
    width = max(int(X.indices.max(initial=0)) + 1 - base, width or 1)
    X = sparse.csr_array((X.data, X.indices - base, X.indptr), shape=(len(y), width))
    return X, None if unlabelled else y, base


def _load(text: bytes, lowest: int) -> tuple[Matrix, Array] | None:
    """None if a field is at fault."""
    with suppress(ValueError, OverflowError):
        X, y = load_svmlight_file(io.BytesIO(text), zero_based=True)
        in_range = (X.indices >= lowest) & (X.indices <= MAX_INDEX)
        if in_range.all() and np.isfinite(X.data).all() and np.isfinite(y).all():
            return X, y
    return None


def _explain(text: bytes, lowest: int) -> str:
    def first_at_fault(parts: list[bytes], between: bytes) -> int:
        ends = range(1, len(parts) + 1)
        return bisect_left(ends, True, key=lambda end: not _load(between.join(parts[:end]), lowest))

    lines = text.split(b"\n")
    i = first_at_fault(lines, b"\n")
    k = first_at_fault(lines[i].split(), b" ")
    return f"line {i + 1}, column {k + 1}: {_fault(lines[i].split()[k].decode(), k == 0, lowest)}"


def _fault(field: str, is_label: bool, lowest: int) -> str:
    (index, colon, value), shown = field.partition(":"), repr(field[:40])
    if is_label and colon:
        return "the label is missing. Training rows need one."
    if is_label:
        return f"{shown} is not LIBSVM's numeric label. A row takes one label."
    if colon and not value:
        return f"{shown} has no value. Remove any space after the colon."
    if colon and not is_number(value, "."):
        return f"{shown} has a value that is not finite, or no number with a decimal point."
    if colon and number(index) > MAX_INDEX:
        return f"index {index[:40]} is above the limit of {MAX_INDEX:,}. Renumber the features."
    if colon and 0 <= number(index) < lowest:
        return f"index {index} is below 1, where the training file's indices start. Renumber them."
    return f"{shown} is not LIBSVM's index:value, in rising order of index."
