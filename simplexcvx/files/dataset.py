"""A data file as features and labels: for training, or for a model that exists."""

import re
import unicodedata
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import row_norms

from ..checks import Matrix, dense
from ..coding import Array
from ..solution import Inputs
from . import columns, delimited, libsvm, text
from .layout import Format, Layout
from .table import NUMBER, Table

_INTEGER = re.compile(r"([+-]?(?:0|[1-9]\d{0,17}))(?:[.,]0*)?", re.ASCII)
_ID = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[Dd]$")
_ARFF = "this is an ARFF file. Save it as CSV, or remove every line up to and including @data."


@dataclass(frozen=True)
class Dataset:
    X: Matrix
    y: Array | None
    layout: Layout
    notes: list[str]
    groups: Array | None = None


def read(path: str, form: Format, model: Layout | None = None, *, labelled: bool = True) -> Dataset:
    """Read training data or, given a model's layout, new rows in the model's column order."""
    content = b""
    try:
        content, notes = text.read(path)
        # One column is more likely the feature than the label, if the model has only one.
        like_training = bool(model and model.zero_based is not None and model.inputs.n_features > 1)
        if libsvm.recognise(content, by_default=like_training):
            data = _from_libsvm(content, form, model)
        else:
            label = form.label or (model.label if model else None)
            data = _from_table(delimited.parse(content, form.header, label), form, model, labelled)
        if labelled and data.y is None:
            raise ValueError("found no label column. Add one, or name it with --label.")
        if model is None and data.y is not None:
            data.notes.extend(_vet_labels(data.y))
    except UnicodeDecodeError:
        cure = "Copy it again, or save it as CSV in UTF-8."
        raise ValueError(f"{path}: it is cut short, or its encoding is unknown. {cure}") from None
    except ValueError as error:
        arff = re.search(rb"(?im)^@relation\s", content[:100_000])
        raise ValueError(f"{path}: {_ARFF if arff else error}") from None
    except MemoryError:
        raise ValueError(f"{path}: out of memory while reading it. Cut it to fewer rows.") from None
    return replace(data, notes=[f"{path}: {note}" for note in notes + data.notes])


def _from_libsvm(content: bytes, form: Format, model: Layout | None) -> Dataset:
    flags = {"--label": form.label, "--ignore": form.ignore, "--groups": form.groups}
    if given := [flag for flag, value in flags.items() if value]:
        raise ValueError(f"a LIBSVM file has no named columns: drop {' and '.join(given)}.")
    base, notes = form.index_base, []
    if base is None and model and model.zero_based is not None:
        base = int(not model.zero_based)
    X, y, base = libsvm.parse(content, base, model.inputs.n_features if model else None)
    if model and X.shape[1] > (p := model.inputs.n_features):
        # Every kernel sees them only through their length, so one column stands for all.
        X = sparse.hstack([X[:, :p], row_norms(X[:, p:])[:, None]], format="csr")
        notes.append(f"took the features above index {p - 1 + base} as 0 in every training row.")
    X = X.toarray() if 4 * X.nnz > np.prod(X.shape) else X
    ids = dense(X[:, :1]).ravel()
    serial = np.isin(ids, np.arange(1, X.shape[1])).all() and len(np.unique(ids)) == len(ids)
    if serial and base == 0 and not model:
        notes.append(
            "index 0 numbers the rows, as in LIBSVM's precomputed kernels, but the file is fitted "
            "as features. For a kernel, use kernel='precomputed' in Python."
        )
    labels = None if y is None else _labels(y)
    return Dataset(X, labels, Layout(Inputs(X.shape[1]), zero_based=base == 0), notes)


def _from_table(table: Table, form: Format, model: Layout | None, labelled: bool) -> Dataset:
    features, label = columns.choose(table, form, model, labelled)
    frame, names = table.read(features, form.decimal), table.names
    X = frame[features].to_numpy(float)
    y = None if label is None else _labels(frame[label].to_numpy(object, na_value=""))
    if labelled and label is not None and y is not None:
        _require_filled(table, label, y, "label")
    groups = None
    if form.groups is not None:
        if (column := columns.find(table, form.groups, "--groups")) == label:
            raise ValueError("--groups and --label name the same column. Name another for one.")
        groups = _labels(frame[column].to_numpy(object, na_value=""))
        _require_filled(table, column, groups, "group")
    if line := table.first_to_span_lines(frame.drop(columns=features)):
        table.notes.append(f"a cell on line {line} spans lines. If they are rows, close its quote.")
    if model is None and (ids := _identifiers(table, features, X)):
        table.notes.append(f"used {ids} as a feature, and it looks like an ID. See --ignore.")
    roles = np.full(table.width, "-")
    roles[features] = "x"
    if label is not None:
        roles[label] = "y"
    layout = Layout(
        Inputs(len(features), tuple(names[j] for j in features) if names else None),
        label=names[label] if names and label is not None else None,
        roles="".join(roles),
        ranges=[X.min(axis=0).tolist(), X.max(axis=0).tolist()] if "-" in roles else None,
    )
    return Dataset(X, y, layout, table.notes, groups)


def _require_filled(table: Table, column: int, values: Array, what: str) -> None:
    if (
        values.dtype.kind == "U"
        and (wrong := (values == "") | (np.strings.find(values, "\n") >= 0)).any()
    ):
        i = int(wrong.argmax())
        problem = "spans lines: close its quote" if values[i] else "is missing: fill it in"
        table.refuse(*next(islice(table.body(), i, None)), column, f"the {what} {problem}.")


def _identifiers(table: Table, features: list[int], X: Array) -> str:
    """Columns that are named like an ID, or that have another whole number in every row."""
    ranked = np.sort(X[:1000], axis=0)
    serial = (ranked % 1 == 0).all(axis=0) & np.diff(ranked, axis=0).all(axis=0) & (len(X) > 9)
    if serial.sum() > 2:  # so many are measurements, unless they count
        serial &= ranked[-1] - ranked[0] < len(ranked)
    named = [bool(table.names and _ID.search(table.names[j])) for j in features]
    return " and ".join(table.title(features[k]) for k in np.flatnonzero(serial | named)[:3])


def plain(labels: Array) -> Array:
    """Each label as text, with 1 for 1.0 and +1, and -1 for −1."""
    index, texts = pd.factorize(labels)
    matches = ((each, _INTEGER.fullmatch(str(each).replace("−", "-"))) for each in texts.tolist())
    return np.array([str(int(match[1]) if match else each) for each, match in matches])[index]


def _labels(cells: Array) -> Array:
    """Integers if every label is plainly one, otherwise the text as it stands."""
    index, distinct = pd.factorize(cells)
    texts = np.array([str(cell).strip() for cell in distinct.tolist()])
    return (plain(texts).astype(int) if all(map(_INTEGER.fullmatch, texts)) else texts)[index]


def _vet_labels(y: Array) -> list[str]:
    classes = np.unique(y).astype(str).tolist()
    measured = y.dtype.kind == "U" and all(NUMBER.fullmatch(label) for label in classes)
    measured &= any("." in label or "," in label for label in classes)
    if len(classes) > max(5, min(len(y) / 2, 10 if measured else np.inf)):
        cause = "a continuous value" if measured else "an ID or a continuous value"
        raise ValueError(
            f"the label has {len(classes)} different values in {len(y)} rows, so it is likely "
            f"{cause}. Name the column of classes with --label."
        )
    folded = [unicodedata.normalize("NFC", each).casefold().replace("−", "-") for each in classes]
    alike = [label for label, key in zip(classes, folded) if folded.count(key) > 1]
    note = f"the labels {alike[:6]} differ only in case or encoding, and are different classes."
    return [note] if alike else []
