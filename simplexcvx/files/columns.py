"""Which columns of a table are the features, and which is the label."""

from collections import Counter

from ..basics.coding import Array
from ..basics.display import abridged
from .header import LABEL_NAMES
from .labels import are_classes
from .layout import Format, Layout
from .table import NUMBER, Table, is_value

Choice = tuple[list[int], int | None]


def choose(
    table: Table, form: Format, kept: set[int], model: Layout | None, labelled: bool
) -> Choice:
    names = table.names
    skipped = {find(table, name, "--ignore") for name in form.ignore}
    if both := skipped & kept:
        raise ValueError(f"--keep and --ignore both name {table.title(min(both))}: drop one.")
    if form.groups is not None:
        skipped.add(find(table, form.groups, "--groups"))
    label = None if form.label is None else find(table, form.label, "--label")
    if names and label is None and model and model.label in names:
        label = names.index(model.label)
    in_use = 0 in (*kept, label) or (names and model and names[0] in (model.inputs.names or ()))
    if names and names[0] in ("", "Unnamed: 0") and not in_use:  # as pandas and R write row names
        skipped.add(0)
        table.notes.append("left out the unnamed first column; --keep first takes it.")
    columns = [j for j in range(table.width) if j not in skipped]
    if model is None:
        label = _default_label(table, columns, kept) if label is None else label
        features = [j for j in columns if j != label]
    elif names and model.inputs.names:
        if missing := [name for name in model.inputs.names if name not in names]:
            raise ValueError(f"the header lacks the model's columns {missing[:10]}. Add them.")
        features = [names.index(name) for name in model.inputs.names]
        rest = {j for j in columns if labelled or names[j].lower() in LABEL_NAMES} - set(features)
        label = rest.pop() if label is None and len(rest) == 1 else label
    else:
        features, label = _by_place(table, columns, label, model, labelled)
    if not features:
        raise ValueError("found no feature column. Part the columns by commas, semicolons or tabs.")
    uses = Counter(names or ())
    if names and (twice := [j for j in features if uses[names[j]] > 1 or (j and not names[j])]):
        raise ValueError(f"{table.title(twice[-1])} has no name of its own: give it one.")
    return features, label


def find(table: Table, name: str, flag: str) -> int:
    if table.names and name in table.names:
        return table.names.index(name)
    place = {"first": 1, "last": table.width}.get(name, int(name) if name.isdecimal() else 0)
    if not 1 <= place <= table.width:
        known = f", or one of {', '.join(table.names[:20])}" if table.names else ""
        raise ValueError(
            f"{flag} {name} is no column. Give first, last, a number up to {table.width}{known}."
        )
    return place - 1


def could_hide_an_id(table: Table, features: list[int], label: int, classes: Array) -> bool:
    """An ID in new rows moves a feature into the label's place, unnoticed if it holds classes."""
    moved = features[0] if label < features[0] else features[-1]
    return bool(are_classes([cells[moved] for _, cells in table.head], classes).mean() > 0.5)


def _default_label(table: Table, columns: list[int], kept: set[int]) -> int:
    names = {j: table.names[j].lower() for j in columns} if table.names else {}
    named = [j for j, name in names.items() if name in LABEL_NAMES]
    # Anywhere else, or before a column of words, y is more likely a coordinate.
    if names and names[columns[0]] == "y" and table.holds_values(columns[-1]):
        named.append(columns[0])
    if (rivals := [j for j in named if j not in kept]) and columns[-1] not in named:
        name = table.argument(rivals[0])
        raise ValueError(
            f"the label is the last column by default, but {table.title(rivals[0])} looks like it. "
            f"Pass --label {name} if it is the label, or --keep {name} if it is a feature."
        )
    return columns[-1] if columns else 0


def _by_place(
    table: Table, columns: list[int], label: int | None, model: Layout, labelled: bool
) -> Choice:
    """The training file's columns, with or without the label, and those that were left out."""
    p, columns = model.inputs.n_features, [j for j in columns if j != label]
    before = p if model.label_index is None else model.label_index
    whole = model.roles or "x" * before + "y" + "x" * (p - before)
    readings = [whole.replace("-", ""), whole] if label is None else []
    readings += ["x" * p, whole.replace("y", "")]
    if not (fitting := [each for each in dict.fromkeys(readings) if len(each) == len(columns)]):
        raise ValueError(
            f"line {table.head[0][0]} has {len(columns) + (label is not None)} columns. The model "
            f"needs its {p} features, with or without the label."
        )

    def having(role: str, roles: str) -> list[int]:
        return [j for j, each in zip(columns, roles) if each == role]

    def is_possible(roles: str) -> bool:
        """Whether the first rows' features are numbers, and their labels could be labels.

        Those are text, or some are classes, or all are one placeholder.
        """
        features, labels = (
            [row[j] for _, row in table.head for j in having(x, roles)] for x in "xy"
        )
        measured = len(set(labels)) > 1 and all(map(NUMBER.fullmatch, labels))
        strange = measured and not are_classes(labels, model.classes).any()
        return all(map(is_value, features)) and not strange

    # One column too many may be the label, or the one that was left out in training.
    if len(fitting) > 1 and len(columns) == table.width and not labelled:
        fitting = [roles for roles in fitting if is_possible(roles)] or fitting[:1]
        if len({tuple(having("x", roles)) for roles in fitting}) > 1:
            raise ValueError(
                f"line {table.head[0][0]} has more columns than the model's {p} features, and they "
                "could be the label or a column that was left out. Pass --label or --ignore."
            )
    roles = fitting[0]
    if "-" in roles and "y" not in roles and label is None:
        taken = abridged([j + 1 for j in having("x", roles)])
        table.notes.append(f"took columns {taken} as the features, as in training.")
    return having("x", roles), having("y", roles)[0] if "y" in roles else label
