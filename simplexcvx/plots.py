"""Pictures of solutions and studies. Each takes Matplotlib axes or makes them, and returns them.

Legends stand to the right of the axes: make your own figures with ``layout="constrained"``.
"""

from typing import Any

import numpy as np

from . import checks
from .coding import Array, simplex_code
from .comparison.findings import Study
from .comparison.report import Record, width
from .comparison.scores import ACCURACIES
from .solution import ON_THE_HULL, Solution

try:
    from matplotlib import colormaps, pyplot
    from matplotlib.axes import Axes
    from matplotlib.colors import ListedColormap
    from matplotlib.lines import Line2D
    from matplotlib.transforms import ScaledTranslation
except ImportError as error:
    raise ImportError(
        "simplexcvx.plots needs Matplotlib: `pip install matplotlib`, or install the `plot` extra."
    ) from error

__all__ = ["convergence", "outside_hull", "over_C", "over_hull_cost", "regions", "triangle"]

# No two of the first 26 classes share a colour, and those of a like hue differ in their marker.
_RAMPS = [colormaps[name](np.arange(20))[:, :3] for name in ("tab20", "tab20b")]
_COLOURS = np.vstack(
    [_RAMPS[0][::2], _RAMPS[1][::4], [[0, 0, 0]], _RAMPS[1][2::4], 0.8 * _RAMPS[0][1:10:2]]
)
_MARKERS = "os^Dv<>PX*phd"
_LINES = ("-", "--", ":", "-.")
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


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _style(k: int) -> dict[str, Any]:
    return {"color": tuple(_COLOURS[k % len(_COLOURS)]), "marker": _MARKERS[k % len(_MARKERS)]}


def _legend(ax: Axes, title: str | None = None) -> Axes:
    columns = 1 + (len(ax.get_legend_handles_labels()[1]) - 1) // 14
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    ax.legend(title=title, ncols=columns, fontsize="small", frameon=False, **place)
    return ax


def _scatter(ax: Axes, solution: Solution, points: Array, y: Any, *, hollow: bool = False) -> None:
    y = checks.labels(y, len(points))
    if not np.isin(y, solution.classes).all():
        raise ValueError(f"y has labels beside the model's {solution.classes.tolist()}: drop them.")
    for k, label in enumerate(solution.classes):
        (u, v), style = points[y == label].T, _style(k)
        if hollow:
            ax.scatter(u, v, s=24, lw=0.8, **style).set_facecolor("none")
        else:
            ax.scatter(u, v, s=16, alpha=0.75, lw=0, label=str(label), **style)


def triangle(
    solution: Solution,
    X: Any,
    y: Any,
    *,
    ax: Axes | None = None,
    held_out: tuple[Any, Any] | None = None,
) -> Axes:
    """f(x) for three classes, with the triangle of codes and the borders between predictions.

    :param held_out: ``(X_test, y_test)``, drawn with open markers.
    """
    if len(solution.classes) != 3:
        raise ValueError(
            f"The triangle needs 3 classes; this model has {len(solution.classes)}. "
            "Use plots.outside_hull."
        )
    ax, codes = _axes(ax), simplex_code(3)
    ax.fill(*codes.T, facecolor="0.94", edgecolor="0.35", lw=1, zorder=0)
    for code, label in zip(codes, solution.classes):
        ax.text(
            1.25 * code[0], 1.25 * code[1], f"$c$({label})", ha="center", va="center", zorder=0.5
        )
    ax.update_datalim(1.45 * codes)  # text does not widen the axes
    counts = []
    for name, rows in (("training", (X, y)), ("held-out", held_out)):
        if rows is not None:
            points = solution.embed(rows[0])
            _scatter(ax, solution, points, rows[1], hollow=name == "held-out")
            outside = ((points @ codes.T).min(axis=1) < -0.5 - ON_THE_HULL).sum()
            counts.append(f"{outside} of {len(points)} {name}")
    if held_out is not None:
        ax.scatter([], [], s=24, lw=0.8, facecolor="none", edgecolor="0.3", label="held out")
    reach = 2 * np.abs(ax.dataLim.get_points()).max()
    for code, label in zip(codes, ("border", None, None)):
        ray: Any = {"color": "0.5", "lw": 0.8, "ls": ":", "zorder": 0, "label": label}
        # Added as an artist, since a plotted line would widen the axes.
        ax.add_artist(Line2D([0, -reach * code[0]], [0, -reach * code[1]], **ray))
    title = f"{solution.formulation}, rows outside the hull:\n{' and '.join(counts)}"
    ax.set_title(title, size="medium")
    ax.set(xlabel="$f_1(x)$", ylabel="$f_2(x)$", aspect="equal")
    return _legend(ax, "class")


def outside_hull(*solutions: Solution, X: Any, ax: Axes | None = None) -> Axes:
    """For any number of classes: the share of the rows of X that are outside by each distance."""
    ax, furthest = _axes(ax), 0.1
    for k, solution in enumerate(solutions):
        distances = np.sort(solution.outside_hull(X))
        outside = np.r_[ON_THE_HULL, distances[distances > ON_THE_HULL]]
        shares = np.arange(len(outside))[::-1] / len(distances)
        style: Any = _style(k) | {"ls": _LINES[k % 4], "markevery": [0], "clip_on": False}
        ax.step(outside, shares, where="post", label=_name(solution, solutions), **style)
        furthest = max(furthest, outside[-1])
    ax.set(xscale="log", xlim=(ON_THE_HULL, 2 * furthest), ylim=(0, 1.02))
    ax.set(
        xlabel="distance beyond a face of the hull, in scores", ylabel="share of rows further out"
    )
    return _legend(ax)


def _name(solution: Solution, among: tuple[Solution, ...]) -> str:
    """The formulation, and those parameters in which others of that formulation differ."""
    alike = [each.parameters for each in among if each.formulation == solution.formulation]
    differing = [
        f"{name} = {value if isinstance(value, str | bool | None) else format(value, '.3g')}"
        for name, value in solution.parameters.items()
        if any(other.get(name) != value for other in alike)
    ]
    return ", ".join([solution.formulation, *differing])


def regions(solution: Solution, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The predicted class across the plane, for a model of two features, under the rows of X."""
    X = checks.dense(solution._inputs.check(X))
    if X.shape[1] != 2:
        raise ValueError(f"Regions need a model of 2 features; this one has {X.shape[1]}.")
    ax, T = _axes(ax), len(solution.classes)
    margins = 0.08 * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    u, v = np.meshgrid(*np.linspace(X.min(axis=0) - margins, X.max(axis=0) + margins, 300).T)
    best = solution.decision_function(np.c_[u.ravel(), v.ravel()]).argmax(axis=1)
    colours = ListedColormap([0.75 + 0.25 * np.array(_style(k)["color"]) for k in range(T)])
    ax.pcolormesh(u, v, best.reshape(u.shape), cmap=colours, clim=(-0.5, T - 0.5), rasterized=True)
    _scatter(ax, solution, X, y)
    names = solution._inputs.names or ("$x_1$", "$x_2$")
    ax.set(title=solution.formulation, xlabel=names[0], ylabel=names[1])
    return _legend(ax, "class")


def _curves(ax: Axes, lines: dict[str, list[Record]], x: str, metric: str) -> None:
    """A line through each list of records, with the intervals that the metric has."""
    for k, (name, rows) in enumerate(lines.items()):
        columns = (x, metric, f"{metric}_low", f"{metric}_high")
        table = np.array([[row.get(column) for column in columns] for row in rows], dtype=float)
        at, values, low, high = table[np.argsort(table[:, 0])].T
        # Open markers and dashes keep lines visible where they coincide, as they often do.
        style: Any = _style(k) | {"ls": _LINES[k % 4], "label": name}
        if np.isnan(at[0]):  # a baseline without this parameter
            ax.axhline(values[0], **style | {"marker": ""})
            continue
        (line,) = ax.plot(at, values, fillstyle="none", ms=7, **style)
        bars = ax.vlines(at, low, high, color=line.get_color(), lw=1, alpha=0.7)
        # The methods stand side by side, a few points apart.
        inches = (k - (len(lines) - 1) / 2) * 3 / 72
        for artist in (line, bars):
            artist.set_transform(
                ax.transData + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
            )
    ax.set_ylabel(_LABELS.get(metric, f"held-out {metric.replace('_', ' ')}"))


def _fits(study: Study, metric: str) -> list[Record]:
    """The records that have the metric, at the kernel width that each method mostly chose."""
    checks.choice("metric", metric, dict.fromkeys([*ACCURACIES, study._metric, *_LABELS]))
    chosen = {row["formulation"]: row.get("gamma") for row in study.to_records("tuned")}
    return [
        row
        for row in study.to_records("fits")
        if row.get(metric) is not None and row.get("gamma") == chosen.get(row["formulation"])
    ]


def over_C(study: Study, metric: str = "accuracy", *, ax: Axes | None = None) -> Axes:
    """A column of the study's ``"fits"`` table against C, with a line per method.

    Each is drawn at the kernel width that it mostly chose. Held-out scores and shares have bars:
    their 95 % intervals.
    """
    lines: dict[str, list[Record]] = {}
    for row in _fits(study, metric):
        gamma = "" if row.get("gamma") is None else f", γ = {width(row['gamma'])}"
        lines.setdefault(row["formulation"] + gamma, []).append(row)
    ax = _axes(ax)
    ax.set(xscale="log", xlabel="C")
    _curves(ax, lines, "C", metric)
    return _legend(ax)


def over_hull_cost(study: Study, metric: str = "accuracy", *, ax: Axes | None = None) -> Axes:
    """The same against ν, for a study of ``"sh-soft"``, with a line per C."""
    lines: dict[str, list[Record]] = {}
    for row in _fits(study, metric):
        if row["hull_cost"] is not None:
            lines.setdefault(f"C = {row['C']:g}", []).append(row)
    if not lines:
        raise ValueError("This study has no sh-soft: add it to formulations, with hull_costs.")
    costs, ax = {row["hull_cost"] for rows in lines.values() for row in rows}, _axes(ax)
    ax.set_xscale("symlog", linthresh=min(costs - {0}, default=1))  # ν = 0 has a place too
    _curves(ax, lines, "hull_cost", metric)
    ax.set_xticks(sorted(costs), [f"{nu:g}" for nu in sorted(costs)])
    ax.set(xlabel="hull cost ν (0 is relaxed, large is reduced)")
    return _legend(ax)


def convergence(*solutions: Solution, ax: Axes | None = None) -> Axes:
    """The certified gap against time, with a line per solution."""
    ax = _axes(ax)
    mixed = len({solution.formulation for solution in solutions}) > 1
    for k, solution in enumerate(solutions):
        seconds, gaps = np.array([(step.seconds, step.gap) for step in solution.history]).T
        name = f"{solution.formulation}, {solution.solver}" if mixed else solution.solver
        name += f", polished from {solution.solver_gap:.0e}" if solution.polished else ""
        ax.plot(seconds, np.maximum(gaps, 1e-16), markevery=[-1], label=name, **_style(k))
    ax.set(xscale="log", yscale="log", xlabel="seconds", ylabel="certified relative gap")
    return _legend(ax)
