"""LIBSVM files, read by scikit-learn, with errors that name the line."""

import io
import re

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from ..checks import Matrix
from ..coding import Array

MAX_INDEX = 5_000_000
_LINE = re.compile(r"\s*([^\s:;#]+\s+)?(qid:\d+\s+)?(\d+:[^\s:;]+(\s+|$))+(#.*)?")


def recognise(text: str) -> bool:
    return any(_LINE.fullmatch(line) for line in text[:1_000_000].split("\n")[:50])


def parse(text: str, base: int | None, width: int | None) -> tuple[Matrix, Array | None, int]:
    """X, the labels if the rows have them, and the first index. `width` is a model's."""
    lines = [(i, line.split("#")[0].strip()) for i, line in enumerate(text.split("\n"), 1)]
    lines = [(i, line) for i, line in lines if line]
    bare = [i for i, line in lines if ":" in line.split(None, 1)[0]]
    if bare and width is None:
        raise ValueError(f"line {bare[0]}, column 1: the label is missing. Training rows need one.")
    rows = [f"0 {line}" if ":" in line.split(None, 1)[0] else line for _, line in lines]
    try:
        X, y = _load(rows)
    except (ValueError, OverflowError):
        for (number, _), row in zip(lines, rows):
            _explain(number, row)
        raise

    def refuse(wrong: Array, problem: str) -> None:
        if wrong.any():
            entry = wrong.argmax()
            row = np.searchsorted(X.indptr, entry, side="right") - 1
            column = entry - X.indptr[row] + 2
            raise ValueError(
                f"line {lines[row][0]}, column {column}: index {X.indices[entry]} {problem}"
            )

    refuse(X.indices > MAX_INDEX, _TOO_HIGH)
    refuse(~np.isfinite(X.data), "has a value that is not finite. Correct it, or remove the row.")
    if not np.isfinite(y).all():
        raise ValueError(
            f"line {lines[np.isfinite(y).argmin()][0]}, column 1: the label is not finite."
        )
    if base is None:
        base = _first_index(X.indices, width)
    width = width or max(int(X.indices.max(initial=0)) + 1 - base, 1)
    refuse(
        X.indices < base, "is below 1, where the training file's indices start. Renumber the file."
    )
    refuse(X.indices >= width + base, f"is beyond the {width} features of training. Remove it.")
    X = sparse.csr_array((X.data, X.indices - base, X.indptr), shape=(len(y), width))
    return (X.toarray() if 4 * X.nnz > len(y) * width else X), None if bare else y, base


_TOO_HIGH = f"is above the limit of {MAX_INDEX:,}. Number the features consecutively."


def _load(rows: list[str]) -> tuple[Matrix, Array]:
    return load_svmlight_file(io.BytesIO("\n".join(rows).encode()), zero_based=True)


def _first_index(indices: Array, width: int | None) -> int:
    if (indices == 0).any():
        return 0
    if width is None or (indices == width).any():
        return 1
    raise ValueError(
        "the model was not trained on a LIBSVM file, so it cannot tell whether these indices "
        "start at 0 or 1. Pass --index-base."
    )


def _explain(number: int, row: str) -> None:
    """Raise an error with the column, if this is a line that the reader refuses."""
    fields = row.split()
    for column in range(1, len(fields) + 1):
        field = fields[column - 1]
        try:
            _load([" ".join([fields[0], *fields[max(column - 2, 1) : column]])])
        except OverflowError:
            problem = f"index {field.split(':')[0]} {_TOO_HIGH}"
        except ValueError:
            wanted = "a numeric label" if column == 1 else "index:value, in rising order of index"
            problem = f"{field[:40]!r} is not LIBSVM's {wanted}."
        else:
            continue
        raise ValueError(f"line {number}, column {column}: {problem}")
