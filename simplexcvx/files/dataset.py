"""A data file as features and labels: for training, or for a model that exists."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Matrix
from ..coding import Array
from ..solution import Inputs
from . import delimited, libsvm, text
from .delimited import LABEL_NAMES, NUMBER, Table
from .layout import Layout

_INTEGER = re.compile(r"([+-]?(?:0|[1-9]\d{0,17}))(?:[.,]0*)?", re.ASCII)


@dataclass(frozen=True)
class Format:
    """What the user says of a file. None means: find out."""

    label: str | None = None
    ignore: Sequence[str] = ()
    header: bool | None = None
    decimal: str | None = None
    index_base: int | None = None


@dataclass(frozen=True)
class Dataset:
    X: Matrix
    y: Array | None
    layout: Layout
    notes: list[str]


def read(path: str, form: Format, model: Layout | None = None, *, labelled: bool = True) -> Dataset:
    """Read training data or, given a model's layout, new rows in the model's column order."""
    try:
        content = text.read(path)
        if libsvm.recognise(content):
            data = _from_libsvm(content, form, model)
        else:
            label = form.label or (model.label if model else None)
            table = delimited.parse(content, form.header, label)
            data = _from_table(table, form, model, labelled)
        if labelled and data.y is None:
            raise ValueError("found no label column. Add one, or name it with --label.")
        if model is None and data.y is not None:
            data.notes.extend(_vet_labels(data.y))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return Dataset(data.X, data.y, data.layout, [f"{path}: {note}" for note in data.notes])


def _from_libsvm(content: str, form: Format, model: Layout | None) -> Dataset:
    if form.label or form.ignore:
        raise ValueError("a LIBSVM file has no named columns: drop --label and --ignore.")
    base = form.index_base
    if base is None and model and model.zero_based is not None:
        base = int(not model.zero_based)
    X, y, base = libsvm.parse(content, base, model.inputs.n_features if model else None)
    labels = None if y is None else _labels([str(label) for label in y.tolist()])
    return Dataset(X, labels, Layout(Inputs(X.shape[1]), zero_based=base == 0), [])


def _from_table(table: Table, form: Format, model: Layout | None, labelled: bool) -> Dataset:
    names = table.names
    skipped = {_column(table, name, "--ignore") for name in form.ignore}
    if names and names[0] in ("", "Unnamed: 0"):  # pandas and R write their row names there
        skipped.add(0)
        table.notes.append("left out the unnamed first column, as row names.")
    columns = [j for j in range(table.width) if j not in skipped]
    label = None if form.label is None else _column(table, form.label, "--label")
    if model is None:
        label = _default_label(table, columns) if label is None else label
        features = [j for j in columns if j != label]
    else:
        features, label = _match(table, columns, label, model)
    if not features:
        raise ValueError(
            "found no feature column. Separate the columns by commas, semicolons or tabs."
        )
    kept = tuple(names[j] for j in features) if names else None
    if names and (twice := [j for j in features if names.count(names[j]) > 1 or not names[j]]):
        raise ValueError(
            f"{table.title(twice[-1])} has no name of its own: give it one in the header."
        )
    X = table.numbers(features, form.decimal)
    for k in np.flatnonzero((np.diff(X, axis=0) == 1).all(axis=0) & (len(X) > 9)):
        table.notes.append(f"{table.title(features[k])} counts the rows; --ignore leaves it out.")
    inputs = Inputs(len(features), kept)
    if label is None or not labelled:
        return Dataset(X, None, Layout(inputs), table.notes)
    for line, cells in table.rows:
        if not cells[label] or "\n" in cells[label]:
            problem = "spans lines: close its quote" if cells[label] else "is missing: fill it in"
            raise ValueError(f"line {line}, {table.title(label)}: the label {problem}.")
    place = sum(j < label for j in features)
    layout = Layout(inputs, label=names[label] if names else None, label_index=place)
    return Dataset(X, _labels([cells[label] for _, cells in table.rows]), layout, table.notes)


def _column(table: Table, name: str, flag: str) -> int:
    if table.names and name in table.names:
        return table.names.index(name)
    place = {"first": 1, "last": table.width}.get(name, int(name) if name.isdecimal() else 0)
    if not 1 <= place <= table.width:
        known = f", or one of {', '.join(table.names[:20])}" if table.names else ""
        raise ValueError(
            f"{flag} {name} is no column. Give first, last, a number up to {table.width}{known}."
        )
    return place - 1


def _default_label(table: Table, columns: list[int]) -> int:
    named = [j for j in columns if table.names and table.names[j].lower() in LABEL_NAMES]
    if named and columns[-1] not in named:
        raise ValueError(
            f"the label is the last column by default, but {table.title(named[0])} looks like it. "
            "Say which with --label."
        )
    return columns[-1] if columns else 0


def _match(
    table: Table, columns: list[int], label: int | None, model: Layout
) -> tuple[list[int], int | None]:
    """The model's features in this table, and its label column if it has one."""
    names = table.names
    if names and label is None and model.label in names:
        label = names.index(model.label)
    if names and model.inputs.names:
        if missing := [name for name in model.inputs.names if name not in names]:
            raise ValueError(f"the header lacks the model's columns {missing[:10]}. Add them.")
        features = [names.index(name) for name in model.inputs.names]
        rest = [j for j in columns if j not in features]
        return features, rest[0] if label is None and len(rest) == 1 else label
    if label is None and len(columns) == model.inputs.n_features + 1:
        label = columns[-1 if model.label_index is None else model.label_index]
    features = [j for j in columns if j != label]
    if len(features) != model.inputs.n_features:
        raise ValueError(
            f"line {table.rows[0][0]} has {len(columns)} columns. The model needs its "
            f"{model.inputs.n_features} features, with or without the label."
        )
    return features, label


def _labels(cells: list[str]) -> Array:
    """Integers if every label is plainly one, otherwise the text as it stands."""
    integers = [match[1] for cell in cells if (match := _INTEGER.fullmatch(cell))]
    return np.array([*map(int, integers)] if len(integers) == len(cells) else cells)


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
    folded = [label.casefold() for label in classes]
    alike = [label for label, key in zip(classes, folded) if folded.count(key) > 1]
    return [f"the labels {alike[:6]} differ only in case, and count as different classes."] * bool(
        alike
    )
