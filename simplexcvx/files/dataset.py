"""A data file as features and labels: for training, or for a model that exists."""

import re
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from ..basics.checks import Matrix, dense
from ..basics.coding import Array
from ..kernels import squared_norms
from ..solution import Inputs
from . import columns, delimited, header, identifiers, labels, libsvm, text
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
            known = {form.label or (model and model.label) or "", *form.keep}
            features = model.inputs.names if model else None
            table = delimited.parse(content, form.header, known, features)
            data = _from_table(table, form, model, labelled, cp1252=bool(notes))
        if labelled and data.y is None:
            raise ValueError("found no label column. Add one, or name it with --label.")
        if model is None and data.y is not None:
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
    if set(form.keep) - {"1", "first"}:
        raise ValueError("in a LIBSVM file, --keep takes only the label: pass --keep 1.")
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
    y = None if y is None else labels.parsed(y, model.classes if model else np.empty(0))
    if y is not None and not model and not form.keep:
        labels.require_few(y, "1", named=True)
    return Dataset(X, y, Layout(Inputs(X.shape[1]), zero_based=base == 0), notes)


def _numbers_its_rows(X: Matrix) -> bool:
    """Whether the first column holds mostly different numbers, each that of a column."""
    first = dense(X[:, :1]).ravel()
    is_column = np.isin(first, range(1, X.shape[1]))
    return len(np.unique(first)) > max(1, len(first) / 2) and bool(is_column.all())


def _from_table(
    table: Table, form: Format, model: Layout | None, labelled: bool, *, cp1252: bool
) -> Dataset:
    kept = set()
    for name in form.keep:
        # The training file had this column. A test file may lack it, or have no header.
        with suppress(ValueError) if model and labelled else nullcontext():
            kept.add(columns.find(table, name, "--keep"))
    features, label = columns.choose(table, form, kept, model, labelled)
    frame, names = table.read(features, form.decimal), table.names
    table.require_no_swallowed_rows(frame.drop(columns=features))
    X, y = frame[features].to_numpy(float), None
    by_name = bool(model and names and model.inputs.names)
    label_unsure = False  # then the rows may as well hold an ID and no label
    if label is not None:
        classes = model.classes if model else np.empty(0)
        keep = label in kept or bool(model and model.label in form.keep)
        y = labels.parsed(frame[label].to_numpy(object, na_value=""), classes, keep=keep)
        if form.header is None and not names:
            header.require_recurring_label(table, y, classes)
        if labelled:
            labels.require_filled(table, label, y, "label", keep=keep)
        if not model and not keep:
            labels.require_few(y, table.argument(label), named=form.label is not None)
        if labelled and not keep:
            labels.require_one_spelling(y, classes, table.argument(label), cp1252=cp1252)
        if model and not by_name and form.label is None and not keep:
            labels.require_known(table, label, y, classes)
            label_unsure = not (names or model.counters_allowed) and table.holds_values(label)
    if not by_name:
        suspects = {j: values for j, values in zip(features, X.T) if j not in kept}
        identifiers.require_none(table, suspects, by_name_only=bool(model) and not label_unsure)
    layout = _layout(table, features, label)
    if not model and label is not None:
        risky = columns.could_hide_an_id(table, features, label, pd.unique(y))
        layout = replace(layout, counters_allowed=not risky or not kept.isdisjoint(features))
    groups = None if form.groups is None else _groups(table, frame, form.groups, label, kept)
    return Dataset(X, y, layout, table.notes, groups)


def _groups(
    table: Table, frame: pd.DataFrame, name: str, label: int | None, kept: set[int]
) -> Array:
    if (column := columns.find(table, name, "--groups")) == label:
        raise ValueError("--groups and --label name the same column. Name another for one.")
    cells, keep = frame[column].to_numpy(object, na_value=""), column in kept
    groups = labels.parsed(cells, np.empty(0), keep=keep)
    labels.require_filled(table, column, groups, "group", keep=keep)
    return groups


def _layout(table: Table, features: list[int], label: int | None) -> Layout:
    names, roles = table.names, np.full(table.width, "-")
    roles[features] = "x"
    if label is not None:
        roles[label] = "y"
    return Layout(
        Inputs(len(features), tuple(names[j] for j in features) if names else None),
        label=names[label] if names and label is not None else None,
        roles="".join(roles),
    )
