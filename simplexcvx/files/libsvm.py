"""LIBSVM files, read by scikit-learn, with errors that name the line."""

import io
import re
from itertools import islice

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from ..checks import Matrix
from ..coding import Array

MAX_INDEX = 5_000_000
_TOO_HIGH = f"is above the limit of {MAX_INDEX:,}. Number the features consecutively."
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
    text = text.replace("\xa0".encode(), b" ")
    if (bare := _NO_LABEL.search(text)) and width is None:
        line = text.count(b"\n", 0, bare.start()) + 1
        raise ValueError(f"line {line}, column 1: the label is missing. Training rows need one.")
    text = _NO_LABEL.sub(b"0 ", text) if bare else text
    lines = (line.split(b"#")[0].split() for line in io.BytesIO(text))
    rows = ((number, fields) for number, fields in enumerate(lines, 1) if fields)  # for errors
    try:
        X, y = _load(text)
    except (ValueError, OverflowError):
        for number, fields in rows:
            _explain(number, fields)
        raise

    def refuse(wrong: Array, problem: str) -> None:
        if wrong.any():
            entry = wrong.argmax()
            row = np.searchsorted(X.indptr, entry, side="right") - 1
            line, column = next(islice(rows, int(row), None))[0], entry - X.indptr[row] + 2
            raise ValueError(f"line {line}, column {column}: index {X.indices[entry]} {problem}")

    refuse(X.indices > MAX_INDEX, _TOO_HIGH)
    refuse(~np.isfinite(X.data), "has a value that is not finite. Correct it, or remove the row.")
    if not np.isfinite(y).all():
        line = next(islice(rows, int(np.isfinite(y).argmin()), None))[0]
        raise ValueError(f"line {line}, column 1: the label is not finite.")
    base = _first_index(X.indices, width) if base is None else base
    refuse(X.indices < base, "is below 1, where the training file's indices start. Renumber them.")
    width = max(int(X.indices.max(initial=0)) + 1 - base, width or 1)
    X = sparse.csr_array((X.data, X.indices - base, X.indptr), shape=(len(y), width))
    return X, None if bare else y, base


def _load(text: bytes) -> tuple[Matrix, Array]:
    return load_svmlight_file(io.BytesIO(text), zero_based=True)


def _first_index(indices: Array, width: int | None) -> int:
    if (indices == 0).any():
        return 0
    if width is None or (indices == width).any():
        return 1
    raise ValueError(
        "the model was not trained on a LIBSVM file, so it cannot tell whether these indices "
        "start at 0 or 1. Pass --index-base."
    )


def _explain(number: int, fields: list[bytes]) -> None:
    """Raise an error with the column, if this is a line that the reader refuses."""
    if _refusal(fields) is None:
        return
    for column, field in enumerate(map(bytes.decode, fields), 1):
        error = _refusal([fields[0], *fields[max(column - 2, 1) : column]])
        if isinstance(error, OverflowError):
            problem = f"index {field.split(':')[0]} {_TOO_HIGH}"
        elif column == 1:
            problem = f"{field[:40]!r} is not LIBSVM's numeric label. A row takes one label."
        elif field.endswith(":"):
            problem = f"{field[:40]!r} has no value. Remove any space after the colon."
        else:
            problem = f"{field[:40]!r} is not LIBSVM's index:value, in rising order of index."
        if error:
            raise ValueError(f"line {number}, column {column}: {problem}")


def _refusal(fields: list[bytes]) -> Exception | None:
    try:
        _load(b" ".join(fields))
    except (ValueError, OverflowError) as error:
        return error
    return None
