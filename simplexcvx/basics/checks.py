"""Checks of single arguments. Each error names the cause and the cure."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from .coding import Array

Matrix = Any  # a float64 ndarray or a CSR array


def positive(name: str, value: Any, *, or_zero: bool = False) -> float:
    number = isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value))
    if not number or value < 0 or (value == 0 and not or_zero):
        wanted = "non-negative" if or_zero else "positive"
        raise ValueError(f"{name} must be a finite, {wanted} number; got {value!r}.")
    return float(value)


def count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not any(value is c or (isinstance(value, str) and value == c) for c in choices):
        raise ValueError(f"Unknown {name} {value!r}: choose from {', '.join(map(repr, choices))}.")


def grid(name: str, values: Any) -> list[float]:
    values = list(values) if isinstance(values, Iterator) else values
    if np.ndim(values) != 1 or len(values) == 0:
        raise ValueError(f"{name} must be a non-empty list of positive numbers; got {values!r}.")
    return [positive(f"Each of {name}", value) for value in values]


def unambiguous(X: Any) -> Any:
    """X without what later steps would misread: entries stored twice, and masks."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)  # SciPy sums duplicates in place
        X.sum_duplicates()
    elif np.ma.is_masked(X):
        raise ValueError("The data have masked entries: drop those rows, or impute the values.")
    return X


@contextmanager
def numbers_only() -> Iterator[None]:
    """Add the cure to NumPy's complaint about rows that are text, or other objects."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if not re.search(r"convert string|float\(\) argument|inhomogeneous", str(error)):
            raise
        raise type(error)(
            f"{error}. Each row must be as many numbers: encode the features, or for a kernel on "
            "other objects pass its matrix with kernel='precomputed'."
        ) from None


def matrix(X: Any, name: str = "X") -> Matrix:
    """X as finite float64 rows, dense or CSR. It may share memory with the argument."""
    X = unambiguous(X)
    ready = type(X) in (np.ndarray, sparse.csr_array) and X.dtype == float and X.ndim == 2
    if not (ready and all(X.shape)):  # check_array swaps the warning filters, which threads share
        from sklearn.utils import check_array  # slow to import, and seldom needed

        with numbers_only():
            X = check_array(
                X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False, input_name=name
            )
    if not np.isfinite(X.data if sparse.issparse(X) else X).all():
        entries = sparse.coo_array(X)
        first = np.flatnonzero(~np.isfinite(entries.data))[0]
        raise ValueError(
            f"{name} contains NaN or infinity, first at row {entries.row[first]}, column "
            f"{entries.col[first]}. Drop or impute those values (sklearn.impute.SimpleImputer)."
        )
    return sparse.csr_array(X) if sparse.issparse(X) else X


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def stacked(X: Matrix, Z: Matrix) -> Matrix:
    return sparse.vstack([X, Z], format="csr") if sparse.issparse(X) else np.vstack([X, Z])


def column_names(X: Any) -> tuple[str, ...] | None:
    # The columns of a pyarrow table are its data. A pandas frame may have a column of either name.
    names = tuple(X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def same_columns(names: tuple[str, ...] | None, trained: tuple[str, ...] | None) -> None:
    if names and trained and names != trained:
        raise ValueError(
            f"X has the columns {list(names)}, and the model was trained on {list(trained)}. "
            "Select those columns, in that order."
        )


def labels(y: Any, n: int, name: str = "y") -> Array:
    array = np.array(unambiguous(y))
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must hold one label per row; its shape is {array.shape}.")
    if len(array) != n:
        raise ValueError(
            f"X has {n} rows but {name} has length {len(array)}: give one label per row."
        )
    # NumPy would turn a list such as [1, "a"] into text without a word.
    original = array if isinstance(y, np.ndarray) else np.array(y, dtype=object).ravel()
    try:
        np.unique(original)
        missing = (original != original).any()
    except TypeError:
        raise ValueError(
            f"The labels in {name} cannot be sorted: give them one type, and drop rows that "
            "have none."
        ) from None
    if missing or (array.dtype.kind == "f" and np.isinf(array).any()):
        raise ValueError(f"{name} contains NaN or infinity: drop the rows that have no label.")
    return array


def weights(sample_weight: Any, n: int) -> Array:
    if sample_weight is None:
        return np.ones(n)
    w = np.array(unambiguous(sample_weight), dtype=float)
    if w.shape != (n,):
        raise ValueError(f"sample_weight has shape {w.shape}: give one weight per row, length {n}.")
    if not np.isfinite(w).all():
        raise ValueError("sample_weight contains NaN or infinity: use 0 to leave a row out.")
    if (w < 0).any():
        raise ValueError("sample_weight has negative weights: use 0 to leave a row out.")
    if not w.any():
        raise ValueError("All sample weights are zero: give some rows a positive weight.")
    return w


def class_weights(class_weight: Any, y: Array, w: Array, classes: Array) -> Array:
    """The rows' weights w, times those of their classes."""
    index = np.searchsorted(classes, y)
    if class_weight is None:
        return w
    if not isinstance(class_weight, Mapping):
        choice("class_weight", class_weight, ("balanced",))
        totals = np.bincount(index, w)
        return w * w.sum() / (np.count_nonzero(totals) * np.where(totals, totals, 1))[index]

    def key(label: Any) -> Any:
        digits = isinstance(label, str) and re.fullmatch(r"[+-]?\d+", label)
        return int(label) if digits and label not in class_weight else label  # as scikit-learn

    keys = [key(label) for label in classes.tolist()]
    # Once each class has its weight, any others may be for classes that this fold lacks.
    if (unknown := class_weight.keys() - set(keys)) and not class_weight.keys() >= set(keys):
        raise ValueError(
            f"class_weight names {sorted(unknown, key=str)}, and the classes are "
            f"{classes.tolist()}: spell them alike."
        )
    given = np.array([class_weight.get(k, 1.0) for k in keys], dtype=float)
    factors = [positive("Each class_weight", each, or_zero=True) for each in given.tolist()]
    return w * np.array(factors)[index]
