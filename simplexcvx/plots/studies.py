"""Pictures of a study."""

from collections import defaultdict
from statistics import mode
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ..basics import checks
from ..comparison.findings import Study
from ..comparison.overview import Overview
from ..comparison.records import Record, cell
from ..comparison.scoring.scores import ACCURACIES
from .style import COLUMN, DPI, LINES, TEXT, PaperFigure, axes, legend, shifted, style, text

_LABELS = {
    "outside_hull": "training rows outside the hull",
    "furthest": "furthest training row outside the hull",
    "held_out_outside_hull": "share of held-out rows outside the hull",
    "held_out_furthest": "furthest held-out row outside the hull",
    "held_out_mean_distance": "mean distance of held-out rows outside the hull",
    "support": "support vectors",
    "objective": "objective",
    "seconds": "seconds",
}
_MOST_PAIRS = 10  # those of five methods; more would not fit on a page
_MOST_NUMBERED = 9  # columns of a heat map, beyond which the numbers do not fit in their cells


def differences(
    study: Study | Overview, metric: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """The paired difference of each two methods, with its interval: the evidence for "beats".

    A marker is filled where the study names a winner. With more than five methods, each is set
    against the best alone. An overview has a row for each study, and a colour for each pair.

    :param metric: by default the study's score. For one study, also ``"accuracy"`` or
        ``"balanced_accuracy"``.
    """
    metric = study.metric if metric is None else metric
    if isinstance(study, Overview):
        checks.choice("metric", metric, [study.metric])
        return _across_studies(study, ax)
    checks.choice("metric", metric, dict.fromkeys([*ACCURACIES, study.metric]))
    if not (rows := _differences(study, metric)):
        raise ValueError("This study has no two methods to compare: add one to formulations.")
    ax, unit = axes(ax, _height_of_differences(rows)), 100 if metric in ACCURACIES else 1
    ax.axvline(0, color="0.5", lw=0.8)
    names = []
    for place, row in enumerate(rows):
        sign = -1 if row["difference"] < 0 else 1  # the leader comes first, as in the conclusions
        leader, other = (text(row[key], 18) for key in ("first", "second")[::sign])
        names.append(f"{leader}\n− {other}")
        _interval(ax, row, place, sign * unit, style(0))
    ax.set_yticks(range(len(rows)), names)
    # The intervals of a stored study without winners were not adjusted for the pairs.
    return _framed(ax, metric, len(rows), joint=len(rows) > 1 and "winner" in rows[0])


def _across_studies(table: Overview, ax: Axes | None) -> Axes:
    rows = [row for row in table.to_records("differences") if row["difference"] is not None]
    if not rows:
        raise ValueError("These studies share no two methods to compare: add one to each.")
    labels = list(dict.fromkeys(row["study"] for row in rows))
    pairs = list(dict.fromkeys((row["first"], row["second"]) for row in rows))
    ax = axes(ax, 1.2 + len(labels) * (0.12 + 0.1 * len(pairs)), 2 * len(pairs))
    ax.axvline(0, color="0.5", lw=0.8)
    unit = 100 if table.metric in ACCURACIES else 1
    for row in rows:
        k = pairs.index((row["first"], row["second"]))
        place = labels.index(row["study"]) + 0.7 * ((k + 0.5) / len(pairs) - 0.5)
        _interval(ax, row, place, unit, style(k))
    for k, (first, second) in enumerate(pairs):
        ax.plot([], [], ms=5, label=text(f"{first} − {second}"), **style(k))
    ax.set_yticks(range(len(labels)), [text(label, 18) for label in labels])
    return legend(_framed(ax, table.metric, len(labels), joint=False))


def _interval(ax: Axes, row: Record, place: float, factor: float, look: dict[str, Any]) -> None:
    if row["low"] is not None:
        ends = sorted(factor * row[end] for end in ("low", "high"))
        ax.hlines(place, *ends, color=look["color"])
    face = "white" if row.get("winner") is None else look["color"]
    ax.plot(factor * row["difference"], place, ls="", mfc=face, ms=5, **look)


def _framed(ax: Axes, metric: str, n_rows: int, *, joint: bool) -> Axes:
    label = "difference, in points" if metric in ACCURACIES else "difference"
    ax.set(ylim=(n_rows - 0.5, -0.5), xlabel=label)
    ax.set_title(f"{_label(metric, 30)},\n{'simultaneous ' * joint}95 % intervals", size=TEXT)
    return ax


def over_grid(study: Study, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each method's score over C and the kernel width, as heat maps on one colour scale.

    A frame marks the setting that the method chose most often. Any further parameter is held at
    its value there. A score in brackets is of only those folds whose grid grew to that setting.

    :param metric: by default the study's score; or another column of the table ``"fits"``.
    """
    metric = study.metric if metric is None else metric
    fits = _fits(study, metric, varying=("C", "gamma"))
    lines, Cs = _grid_lines(fits), sorted({row["C"] for row in fits} - {None}, key=float)
    ax = axes(ax, _height_of_grid(fits))
    scores = np.full((len(lines), max(len(Cs), 1)), np.nan)
    chosen = {row["formulation"]: row for row in study.to_records("tuned")}
    partial = np.zeros(scores.shape, dtype=bool)
    for row in fits:
        line = lines.index((row["formulation"], _width(row)))
        # A method that has no C spans all columns.
        first, count = (0, scores.shape[1]) if row["C"] is None else (Cs.index(row["C"]), 1)
        scores[line, first : first + count] = row[metric]
        folds = chosen.get(row["formulation"], {}).get("folds", 0)
        partial[line, first : first + count] = row.get("folds", folds) < folds
        if all(
            row.get(key) == chosen.get(row["formulation"], {}).get(key) for key in ("C", "gamma")
        ):
            corner = first - 0.5, line - 0.5
            ax.add_patch(Rectangle(corner, count, 1, fill=False, ec="red", lw=1.2, clip_on=False))
    image = ax.imshow(scores, aspect="auto", interpolation="none")
    for line, (method, width) in enumerate(lines):
        if width is None:
            ax.text(-0.5, line + 0.3, text(method, 200), size=TEXT, weight="bold", clip_on=True)
    if scores.shape[1] <= _MOST_NUMBERED:
        size = min(TEXT - 1, 42 / scores.shape[1])
        for line, column in np.argwhere(~np.isnan(scores)):
            value = scores[line, column]
            number = format(
                value, ".3f" if metric in ACCURACIES else ".3g" if value < 999 else ".0f"
            )
            colour = "black" if value > (np.nanmin(scores) + np.nanmax(scores)) / 2 else "white"
            number = f"({number})" if partial[line, column] else number
            ax.text(column, line, number, size=size, ha="center", va="center", color=colour)
    ax.set_xticks(range(len(Cs)), [cell(C) for C in Cs], rotation=90 * (len(Cs) > 6))
    widths = {line: width for line, (_, width) in enumerate(lines) if width}
    ax.set_yticks(list(widths), list(widths.values()))
    ax.set(
        xlabel="C" if Cs else "", ylabel="γ (larger is narrower)" if widths else "", frame_on=False
    )
    bar = ax.figure.colorbar(image, ax=ax, location="top", aspect=30, pad=0.01)
    bar.set_label(_label(metric, 40), size=TEXT + 1)
    bar.ax.tick_params(labelsize=TEXT)
    return ax


def over_C(study: Study, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A line per method against C, at the kernel width that the method chose most often.

    The bars of a held-out score or share are its 95 % intervals.

    :param metric: by default the study's score; or another column of the table ``"fits"``.
    """
    metric = study.metric if metric is None else metric
    lines = defaultdict(list)
    for row in _fits(study, metric, varying=("C",)):
        gamma = f", γ = {_width(row)}" if _width(row) else ""
        lines[f"{row['formulation']}{gamma}"].append(row)
    ax = axes(ax, legend_entries=2 * len(lines))
    ax.set(xscale="log", xlabel="C")
    for k, (name, rows) in enumerate(lines.items()):
        line: Any = style(k) | {"ls": LINES[k % 4], "label": text(name)}
        if rows[0]["C"] is None:
            ax.axhline(rows[0][metric], lw=1, **line | {"marker": ""})
        else:
            _curve(ax, [row["C"] for row in rows], rows, metric, line, _offset(k, len(lines)))
    ax.set_ylabel(_label(metric))
    return legend(ax)


def over_hull_cost(study: Study, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The score against ν, for a study of ``"sh-soft"``, with a line per C.

    All points are at one kernel width, which the soft forms chose most often. Where the study has
    ``"sh-relaxed"`` and ``"sh-reduced"``, they are the filled markers at the two ends.
    """
    metric = study.metric if metric is None else metric
    fits = _fits(study, metric, varying=("C", "gamma", "hull_cost"))
    chosen = [row for row in study.to_records("tuned") if row["hull_cost"] is not None]
    # With a width for each ν, the picture would charge the width's effect to ν.
    width = mode(_width(row) for row in chosen) if chosen else ""
    fits = [row for row in fits if _width(row) == width]
    if not (soft := [row for row in fits if row["hull_cost"] is not None]):
        raise ValueError("This study has no sh-soft: add it to formulations, with hull_costs.")
    costs, Cs = sorted({row["hull_cost"] for row in soft}), sorted({row["C"] for row in soft})
    ends = {"sh-relaxed": 0, "sh-reduced": 10 * (costs[-1] or 1)}
    ticks = {nu: f"{nu:g}" for nu in costs}
    ax = axes(ax, 2.6, len(Cs))
    ax.set_xscale("symlog", linthresh=min(set(costs) - {0}, default=1), linscale=0.8)  # for ν = 0
    for k, C in enumerate(Cs):
        rows = [row for row in soft if row["C"] == C]
        line: Any = style(k) | {"ls": LINES[k % 4], "label": f"C = {C:g}"}
        _curve(ax, [row["hull_cost"] for row in rows], rows, metric, line, _offset(k, len(Cs)))
    for row in fits:
        if (kind := row.get("kind", row["formulation"])) in ends and row["C"] in Cs:
            k = Cs.index(row["C"])
            marker = style(k) | {"ls": "", "fillstyle": "full"}
            _curve(ax, [ends[kind]], [row], metric, marker, _offset(k, len(Cs)))
            ticks[ends[kind]] = "0\nrelaxed" if kind == "sh-relaxed" else "∞\nreduced"
    ax.set_xticks(list(ticks), list(ticks.values()))
    ax.set_xticks([], minor=True)
    ax.margins(x=0.08)
    ax.set(xlabel="hull cost ν" + (f", at γ = {width}" if width else ""), ylabel=_label(metric))
    return legend(ax, drop=42)


def of_command(study: Study) -> Figure:
    """The command's picture: the differences, if there are any, above the scores over the grid."""
    panels: dict[Any, float] = {}
    if rows := _differences(study, study.metric):
        panels[differences] = _height_of_differences(rows)
    panels[over_grid] = _height_of_grid(_fits(study, study.metric, varying=("C", "gamma")))
    heights = list(panels.values())
    figure = PaperFigure((COLUMN, sum(heights)), dpi=DPI, layout="constrained")
    parts = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)
    for draw, part in zip(panels, parts.flat):
        draw(study, ax=part.subplots())
    return figure


def _differences(study: Study, metric: str) -> list[Record]:
    rows = study.to_records("differences")
    rows = [row for row in rows if row["metric"] == metric and row["difference"] is not None]
    if len(rows) <= _MOST_PAIRS or len(rows) < len(study.to_records("tuned")):  # as with `against`
        return rows
    scored = [row for row in study.to_records("tuned") if row[metric] is not None]
    best = max(scored, key=lambda row: row[metric])["formulation"]
    return [row for row in rows if best in (row["first"], row["second"])]


def _fits(study: Study, metric: str, varying: tuple[str, ...]) -> list[Record]:
    """The records that have the metric, with all other parameters at their usual values."""
    checks.choice("metric", metric, dict.fromkeys([*ACCURACIES, study.metric, *_LABELS]))
    usual = {row["formulation"]: row for row in study.to_records("tuned")}
    held = [key for key in ("gamma", *study.parameters) if key not in varying]
    fits = [
        row
        for row in study.to_records("fits")
        if row.get(metric) is not None
        and all(row.get(key) == usual.get(row["formulation"], {}).get(key) for key in held)
    ]
    if not fits:
        raise ValueError(
            f"No fit of this study has a value for {metric}, so there is nothing to draw."
        )
    return fits


def _width(row: Record) -> str:
    return "" if row.get("gamma") is None else cell(row["gamma"])


def _grid_lines(fits: list[Record]) -> list[tuple[str, str | None]]:
    """The method and the width of each line of the heat map. A heading has None for its width."""
    lines = ((row["formulation"], width) for row in fits for width in (None, _width(row)))
    return list(dict.fromkeys(lines))


def _height_of_grid(fits: list[Record]) -> float:
    return 1.1 + 0.19 * len(_grid_lines(fits))


def _height_of_differences(rows: list[Record]) -> float:
    names = (row[key] for row in rows for key in ("first", "second"))
    return 1 + 0.17 * len(rows) * 2 * max(text(name, 18).count("\n") + 1 for name in names)


def _label(metric: str, width: int = 26) -> str:
    return text(_LABELS.get(metric, f"held-out {metric.replace('_', ' ')}"), width)


def _offset(k: int, count: int) -> float:
    """Lines often coincide, so they stand side by side, a few points apart."""
    return (k - (count - 1) / 2) * min(3, 12 / count)


def _curve(
    ax: Axes, x: list[float], rows: list[Record], metric: str, line: dict[str, Any], offset: float
) -> None:
    """A line through the records, with the intervals that the metric has.

    A setting that fewer folds have tried is left out, since its score is not comparable.
    """
    folds = np.array([row.get("folds", 0) for row in rows])
    columns = [[row.get(metric + suffix) for row in rows] for suffix in ("", "_low", "_high")]
    table = np.array([x, *columns], dtype=float)[:, folds == folds.max()]
    at, values, low, high = table[:, np.argsort(table[0])]
    defaults: dict[str, Any] = {"fillstyle": "none", "lw": 1, "ms": 4.5}
    (drawn,) = ax.plot(at, values, **defaults | line)
    bars = ax.vlines(at, low, high, color=drawn.get_color(), lw=0.6)
    for artist in (drawn, bars):
        artist.set_transform(shifted(ax, ax.transData, right=offset))
