"""Records, and how their values are written in a table."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..basics.display import Column, as_text

Record = dict[str, Any]
Tables = dict[str, list[Record]]

_FORMATS = {
    "objective": ".8g",
    "gap": ".1e",
    "score_difference": ".1e",
    "seconds": ".2f",
    "C": "g",
    "gamma": ".3g",
}


def tabulate(records: Sequence[Record], names: Sequence[str]) -> str:
    return as_text(columns(records, names))


def columns(records: Sequence[Record], names: Sequence[str]) -> list[Column]:
    """Those of the named columns that any record fills."""
    records = [_with_polish(record) for record in records]
    found = []
    for name in names:
        values = [record.get(name) for record in records]
        if any(value is not None for value in values):
            cells = [cell(value, _FORMATS.get(name, ".3f")) for value in values]
            numeric = not any(isinstance(value, str) for value in values)
            found.append(Column(name.replace("_", " "), cells, numeric))
    return found


def cell(value: Any, float_format: str = ".3g") -> str:
    if isinstance(value, float):
        return format(value, float_format)
    return "-" if value is None else str(value)


def listed(names: Iterable[Any]) -> str:
    *most, last = map(str, names)
    return f"{', '.join(most)} and {last}" if most else last


def _with_polish(record: Record) -> Record:
    """The column shows only if some result was polished, and then says from which gap."""
    polished = f"from {record['solver_gap']:.1e}" if record.get("polished") else None
    return record | {"polished": polished}
