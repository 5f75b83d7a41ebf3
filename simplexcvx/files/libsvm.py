"""LIBSVM files. scikit-learn reads them; our own pass over the lines explains an error."""

import io
import re
from contextlib import suppress
from itertools import islice

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from ..checks import Matrix
from ..coding import Array
from .table import is_number

MAX_INDEX = 5_000_000
_ROW = rb"([^\s:;#]+\s+)?(qid:\d+\s+)?(\d+:[^\s:;]+(\s+|$))+"
_MISTYPED = rb"(\d+, *)*[-+\d.]+\s+(\d+: *[-+\d.eE]+(\s+|$))+"  # several labels; "2: 0.5"
_LINE = re.compile(rb"\s*(%s|%s)(#.*)?\s*" % (_ROW, _MISTYPED))
_LABEL_ALONE = re.compile(rb"\s*[-+\d.eE]*\s*(#.*\s*)?")  # or an empty line
_INDEX = re.compile(r"\+?[0-9]+:")
_NO_LABEL = re.compile(rb"^(?=[ \t]*[^\s#:]*:)", re.MULTILINE)


def recognise(text: bytes, *, by_default: bool) -> bool:
    """Rows of a label alone could as well be a table of one column: `by_default` decides."""
    lines = (line for line in io.BytesIO(text) if not _LABEL_ALONE.fullmatch(line))
    starts = [b" ".join(line.split(None, 99)[:99]) for line in islice(lines, 50)]
    return any(map(_LINE.fullmatch, starts)) if starts else by_default and bool(text.strip())


def parse(text: bytes, base: int | None, width: int | None) -> tuple[Matrix, Array | None, int]:
    """X, the labels if the rows have them, and the first index. X is no narrower than `width`."""
    text = text.replace("\xa0".encode(), b" ").replace("−".encode(), b"-")
    text, unlabelled = _NO_LABEL.subn(b"0 ", text) if width else (text, 0)
    X, y = _load(text, lowest=base or 0)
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


def _load(text: bytes, lowest: int) -> tuple[Matrix, Array]:
    with suppress(ValueError, OverflowError):
        X, y = load_svmlight_file(io.BytesIO(text), zero_based=True)
        in_range = (X.indices >= lowest) & (X.indices <= MAX_INDEX)
        if in_range.all() and np.isfinite(X.data).all() and np.isfinite(y).all():
            return X, y
    for line, content in enumerate(io.BytesIO(text), 1):
        fields = [field.decode() for field in content.split(b"#")[0].split()]
        for k, field in enumerate(fields):
            if fault := _fault(field, fields[k - 1] if k else None, lowest):
                raise ValueError(f"line {line}, column {k + 1}: {fault}")
    raise ValueError("a row is not LIBSVM's label, then index:value in rising order of index.")


def _fault(field: str, before: str | None, lowest: int) -> str | None:
    (index, colon, value), shown = field.partition(":"), repr(field[:40])
    if before is None and colon:
        return "the label is missing. Training rows need one."
    if before is None and not is_number(field, "."):
        return f"{shown} is not LIBSVM's numeric label. A row takes one label."
    if before is None or (index == "qid" and ":" not in before):
        return None
    if colon and not value:
        return f"{shown} has no value. Remove any space after the colon."
    previous = int(before.split(":")[0]) if _INDEX.match(before) else -1
    if not _INDEX.match(field) or int(index) <= previous:
        return f"{shown} is not LIBSVM's index:value, in rising order of index."
    if int(index) > MAX_INDEX:
        return f"index {index} is above the limit of {MAX_INDEX:,}. Renumber the features."
    if int(index) < lowest:
        return f"index {index} is below 1, where the training file's indices start. Renumber them."
    return None if is_number(value, ".") else f"{shown} has a value that is not finite. Correct it."
