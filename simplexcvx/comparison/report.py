"""Records that print as a table."""

from collections.abc import Sequence
from typing import Any

Record = dict[str, Any]

_FORMATS = {
    "objective": ".8g",
    "gap": ".1e",
    "score_difference": ".1e",
    "seconds": ".2f",
    "C": "g",
    "gamma": ".3g",
}


def tabulate(records: Sequence[Record], columns: Sequence[str]) -> str:
    """Those of the columns that any record fills: text to the left, numbers to the right."""
    records = [_with_polish(record) for record in records]
    filled = [name for name in columns if any(record.get(name) is not None for record in records)]
    aligned = []
    for name in filled:
        values = [record.get(name) for record in records]
        cells = [name.replace("_", " "), *(_cell(name, value) for value in values)]
        pad = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
        aligned.append([pad(cell, max(map(len, cells))) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*aligned))


def width(gamma: float | str) -> str:
    return gamma if isinstance(gamma, str) else f"{gamma:.3g}"


def _with_polish(record: Record) -> Record:
    """The column shows only if some result was polished, and then says from which gap."""
    polished = f"from {record['solver_gap']:.1e}" if record.get("polished") else None
    return record | {"polished": polished}


def _cell(name: str, value: Any) -> str:
    if isinstance(value, float):
        return format(value, _FORMATS.get(name, ".3f"))
    return "-" if value is None else str(value)
