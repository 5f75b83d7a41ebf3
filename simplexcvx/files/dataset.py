"""A data file as features and labels: for training, or for a model that exists."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from ..basics.checks import Matrix, dense
from ..basics.coding import Array
from ..kernels import squared_norms
from ..solution import Inputs
from . import columns, delimited, identifiers, labels, libsvm, text
from .layout import Format, Layout
from .table import Table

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
            features = model.inputs.names if model else None
            table = delimited.parse(content, form.header, label, features)
            data = _from_table(table, form, model, labelled)
        if labelled and data.y is None:
            raise ValueError("found no label column. Add one, or name it with --label.")
        if model is None and data.y is not None:
            if notes:  # the encoding was a guess
                labels.require_not_garbled(data.y)
            data.notes.extend(labels.vetted(data.y))
            # A test file is read against this layout, as new rows are against a model's.
            data = replace(data, layout=replace(data.layout, classes=pd.unique(data.y)))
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
        X = sparse.hstack([X[:, :p], np.sqrt(squared_norms(X[:, p:]))[:, None]], format="csr")
        notes.append(f"took the features above index {p - 1 + base} as 0 in every training row.")
    X = X.toarray() if 4 * X.nnz > np.prod(X.shape) else X
    if base == 0 and form.index_base is None and not model and _numbers_its_rows(X):
        raise ValueError(
            "index 0 numbers the rows, as in LIBSVM's precomputed kernels, which the command does "
            "not take. Use kernel='precomputed' in Python. If it is a feature, pass --index-base 0."
        )
    y = None if y is None else labels.parsed(y)
    return Dataset(X, y, Layout(Inputs(X.shape[1]), zero_based=base == 0), notes)


def _numbers_its_rows(X: Matrix) -> bool:
    """Whether the first column holds mostly different numbers, each that of a column."""
    first = dense(X[:, :1]).ravel()
    is_column = np.isin(first, range(1, X.shape[1]))
    return len(np.unique(first)) > max(1, len(first) / 2) and bool(is_column.all())


def _from_table(table: Table, form: Format, model: Layout | None, labelled: bool) -> Dataset:
    features, label = columns.choose(table, form, model, labelled)
    frame, names = table.read(features, form.decimal), table.names
    table.require_no_swallowed_rows(frame.drop(columns=features))
    X, y, groups = frame[features].to_numpy(float), None, None
    if label is not None:
        y = labels.parsed(frame[label].to_numpy(object, na_value=""))
        if form.header is None and not names:
            labels.require_no_header(table, y, model)
        if labelled:
            labels.require_filled(table, label, y, "label")
        if model and form.label is None and not (names and model.inputs.names):
            labels.require_classes(table, label, y, model)
    if form.groups is not None:
        if (column := columns.find(table, form.groups, "--groups")) == label:
            raise ValueError("--groups and --label name the same column. Name another for one.")
        groups = labels.parsed(frame[column].to_numpy(object, na_value=""))
        labels.require_filled(table, column, groups, "group")
    if model is None or not (names and model.inputs.names):
        identifiers.require_none(table, features, X)
    roles = np.full(table.width, "-")
    roles[features] = "x"
    if label is not None:
        roles[label] = "y"
    layout = Layout(
        Inputs(len(features), tuple(names[j] for j in features) if names else None),
        label=names[label] if names and label is not None else None,
        roles="".join(roles),
    )
    return Dataset(X, y, layout, table.notes, groups)
