"""A study's main table: each method's score, beside what that method costs."""

from collections.abc import Sequence
from typing import Any

from ...basics.display import Column
from ..records import Record, cell


def main_table(
    tuned: list[Record], metrics: Sequence[str], parameters: Sequence[str], gamma: str
) -> list[Column]:
    """A column that no method fills is left out. A stored study may lack some of these keys.

    `gamma` is what the kernel width is called.
    """

    def of(key: str) -> list[Any]:
        return [row.get(key) for row in tuned]

    # The relaxed form has no hull, and shows its distances only beside a form that has one.
    has_hull = [row.get("has_hull", True) for row in tuned]
    shown = [x or (any(has_hull) and kind == "sh-relaxed") for x, kind in zip(has_hull, of("kind"))]

    def of_hull(key: str) -> list[Any]:
        return [value if is_shown else None for value, is_shown in zip(of(key), shown)]

    table = [
        _column("method", of("formulation"), numeric=False),
        _column("setting", [_setting(row, parameters, gamma) for row in tuned], numeric=False),
    ]
    for metric in metrics:
        ends = zip(of(f"{metric}_low"), of(f"{metric}_high"))
        intervals = [None if low is None else f"{low:.3f} to {high:.3f}" for low, high in ends]
        table += (
            _column(metric.replace("_", " "), of(metric), ".3f"),
            _column("95 % interval", intervals),
        )
    outside = [None if x is None else f"{100 * x:.1f} %" for x in of_hull("held_out_outside_hull")]
    table += [
        _column("support vectors", of("support")),
        _column("features", of("features")),
        _column("fit (s)", of("seconds"), ".3f"),
        _column("outside hull", outside),
        _column("furthest", of_hull("held_out_furthest"), ".2f"),
        _column("solves", [_mark(row) for row in tuned], numeric=False),
    ]
    return [column for column in table if column]


def _setting(row: Record, parameters: Sequence[str], gamma: str) -> str | None:
    formats = {"C": "g", "gamma": ".3g"} | dict.fromkeys(parameters, "g")
    given = {key: cell(row[key], formats[key]) for key in formats if row.get(key) is not None}
    return ", ".join(f"{gamma if key == 'gamma' else key}={given[key]}" for key in given) or None


def _column(
    title: str, values: list[Any], float_format: str = ".3g", *, numeric: bool = True
) -> Column | None:
    if all(value is None for value in values):
        return None
    return Column(title, [cell(value, float_format) for value in values], numeric)


def _mark(row: Record) -> str | None:
    if row.get("not_optimal"):
        return f"{row['not_optimal']} fell short"
    if row.get("failed_folds"):
        return f"{row['failed_folds']} failed"
    return "uncertified" if row.get("uncertified") else None
