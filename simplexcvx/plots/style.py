"""What all pictures share: their size, colours and legends."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps, pyplot, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

COLUMN = 3.3  # inches
DPI = 200
TEXT = 8  # points, for all text but the axes' labels and the title
LINES = ("-", "--", ":", "-.")

# No two of the first 26 classes share a colour, and those of a like hue differ in their marker.
_RAMPS = [colormaps[name](np.arange(20))[:, :3] for name in ("tab20", "tab20b")]
_COLOURS = np.vstack(
    [_RAMPS[0][::2], _RAMPS[1][::4], [[0, 0, 0]], _RAMPS[1][2::4], 0.8 * _RAMPS[0][1:10:2]]
)
_MARKERS = "os^Dv<>PX*phd"


class PaperFigure(Figure):
    """It embeds TrueType fonts, since conferences refuse Matplotlib's usual Type 3."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)


def axes(ax: Axes | None, height: float = 2.5, legend_entries: int = 0) -> Axes:
    """The user's axes, or new ones in a figure that has room for the legend too."""
    if ax is None:
        size = COLUMN, height + 0.09 * legend_entries
        ax = pyplot.subplots(figsize=size, dpi=DPI, layout="constrained", FigureClass=PaperFigure)[
            1
        ]
    ax.tick_params(which="both", labelsize=TEXT)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(TEXT + 1)
    return ax


def style(k: int) -> dict[str, Any]:
    return {"color": tuple(_COLOURS[k % len(_COLOURS)]), "marker": _MARKERS[k % len(_MARKERS)]}


def text(name: Any, width: int = 38) -> str:
    """A user's text, wrapped to fit a column, and kept from being read as mathematics."""
    escaped = fill(str(name), width, break_on_hyphens=False).replace("$", r"\$")
    # Matplotlib leaves a label out of the legend if it starts with an underscore.
    return f" {escaped}" if escaped.startswith("_") else escaped


def shifted(ax: Axes, transform: Any, right: float = 0, up: float = 0) -> Any:
    """The transform, followed by a shift that is given in points."""
    return transform + ScaledTranslation(right / 72, up / 72, ax.figure.dpi_scale_trans)


def legend(ax: Axes, title: str | None = None, *, drop: float = 33) -> Axes:
    """Put the legend `drop` points below the axes, in as many columns as fit under them."""
    options: dict[str, Any] = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "bbox_transform": shifted(ax, ax.transAxes, up=-drop),
        "fontsize": TEXT,
        "title_fontsize": TEXT,
        "frameon": False,
        "borderaxespad": 0,
        "borderpad": 0,
        "columnspacing": 1,
        "handlelength": 1.8,
        "handletextpad": 0.4,
        "labelspacing": 0.3,
    }
    for columns in range(min(len(ax.get_legend_handles_labels()[1]), 7), 0, -1):
        drawn = ax.legend(title=title, ncols=columns, **options)
        if drawn.get_window_extent().width <= 0.8 * COLUMN * ax.figure.dpi:
            break
    return ax
