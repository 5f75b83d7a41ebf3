"""Pictures of solutions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D

from ..basics import checks, display
from ..basics.coding import Array, simplex_code
from ..certificate import CERTIFY
from ..solution import ON_THE_HULL, Solution
from .style import TEXT, axes, legend, shifted, style, text


def triangle(
    solution: Solution,
    X: Any,
    y: Any,
    *,
    ax: Axes | None = None,
    held_out: tuple[Any, Any] | None = None,
) -> Axes:
    """f(x) for three classes, with the triangle of codes and the borders between predictions.

    :param held_out: ``(X_test, y_test)``, drawn with open markers behind the training rows.
    """
    if len(solution.classes) != 3:
        raise ValueError(
            f"The triangle needs 3 classes; this model has {len(solution.classes)}. "
            "Use plots.outside_hull."
        )
    ax, codes = axes(ax, 3.4, 5), simplex_code(3)
    ax.fill(*codes.T, facecolor="0.94", edgecolor="0.35", lw=1, zorder=0)
    counts, drawn = [], [codes]
    for name, rows in (("training", (X, y)), ("held-out", held_out)):
        if rows is not None:
            drawn.append(points := solution.embed(rows[0]))
            _scatter(ax, solution, points, rows[1], hollow=name == "held-out")
            outside = ((points @ codes.T).min(axis=1) < -0.5 - ON_THE_HULL).sum()
            counts.append(f"{outside} of {len(points)} {name}")
    if held_out is not None:
        ax.scatter([], [], s=16, lw=0.7, facecolor="none", edgecolor="0.3", label="held out")
    _name_corners(ax, solution, codes, np.vstack(drawn))
    reach = 2 * np.abs(ax.dataLim.get_points()).max()
    for code, label in zip(codes, ("border", None, None)):
        ray: Any = {"color": "0.5", "lw": 0.8, "ls": ":", "zorder": 0, "label": label}
        # Added as an artist, since a plotted line would widen the axes.
        ax.add_artist(Line2D([0, -reach * code[0]], [0, -reach * code[1]], **ray))
    title = f"{solution.formulation}, rows outside the hull:\n{' and '.join(counts)}"
    ax.set_title(title, size=TEXT)
    ax.set(xlabel="$f_1(x)$", ylabel="$f_2(x)$", aspect="equal")
    return legend(ax)


def _name_corners(ax: Axes, solution: Solution, codes: Array, points: Array) -> None:
    """Each name stands in the margin beyond all points, with a line to its corner."""
    low, high = points.min(axis=0), points.max(axis=0)
    gap, margin = np.array([0.03, 0.11]) * (high - low).max()
    for code, label in zip(codes, solution.classes):
        place: dict[str, Any]
        if code[0] > 0:
            at, place = (high[0] + gap, code[1]), {"ha": "left", "va": "center", "rotation": 90}
        elif code[1] > 0:
            at, place = (code[0], high[1] + gap), {"ha": "left", "va": "bottom"}
        else:
            at, place = (code[0], low[1] - gap), {"ha": "left", "va": "top"}
        outwards = np.sign(at - code)
        place["transform"] = shifted(ax, ax.transData, *(3 * outwards))  # clears the markers too
        name, _, more = text(label, 18).partition("\n")
        ax.text(*at, f"$c$({name}{'...' if more else ''})", size=TEXT, **place)
        ax.add_artist(Line2D(*np.c_[code, at], color="0.6", lw=0.5, zorder=0))
    ax.update_datalim([low - margin, high + margin])  # text does not widen the axes


def outside_hull(*solutions: Solution, X: Any, ax: Axes | None = None) -> Axes:
    """For any number of classes: the share of the rows of X that are outside by each distance."""
    ax, furthest = axes(ax, legend_entries=len(solutions)), 0.1
    for k, solution in enumerate(solutions):
        distances = np.sort(solution.outside_hull(X))
        outside = np.r_[ON_THE_HULL, distances[distances > ON_THE_HULL]]
        shares = np.arange(len(outside))[::-1] / len(distances)
        # Curves often coincide. Each has longer gaps than the one below it, so that their colours
        # alternate in dashes that are too long to blend.
        dashes = (0, (4 * (len(solutions) - k), 4 * k)) if k else "-"
        line: Any = style(k) | {"ls": dashes, "lw": 1.5, "ms": 5, "markevery": [0]}
        label = text(_name(solution, solutions))
        ax.step(outside, shares, where="post", label=label, clip_on=False, **line)
        furthest = max(furthest, outside[-1])
    ax.set(xscale="log", xlim=(ON_THE_HULL, 2 * furthest), ylim=(0, 1.02))
    ax.set(xlabel="distance beyond the hull, in scores", ylabel="share of rows further out")
    return legend(ax)


def regions(solution: Solution, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The predicted class across the plane, for a model of two features, under the rows of X."""
    X, T = checks.dense(solution.internal.inputs.check(X)), len(solution.classes)
    if X.shape[1] != 2:
        raise ValueError(f"Regions need a model of 2 features; this one has {X.shape[1]}.")
    ax = axes(ax, 3, T // 2)
    margins = 0.08 * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    u, v = np.meshgrid(*np.linspace(X.min(axis=0) - margins, X.max(axis=0) + margins, 300).T)
    best = solution.decision_function(np.c_[u.ravel(), v.ravel()]).argmax(axis=1)
    colours = ListedColormap([0.75 + 0.25 * np.array(style(k)["color"]) for k in range(T)])
    ax.pcolormesh(u, v, best.reshape(u.shape), cmap=colours, clim=(-0.5, T - 0.5), rasterized=True)
    _scatter(ax, solution, X, y)
    names = [*map(text, solution.internal.inputs.names or ())] or ["$x_1$", "$x_2$"]
    ax.set_title(solution.formulation, size=TEXT + 1)
    ax.set(xlabel=names[0], ylabel=names[1])
    return legend(ax, "class")


def convergence(*solutions: Solution, ax: Axes | None = None) -> Axes:
    """The certified gap against time, with a line per solution. Each marker is a measured gap."""
    if any(solution.solver == CERTIFY for solution in solutions):
        raise ValueError(
            "A result of certify does not know how long your solver took. Pass its iterates to "
            "problem.trace, and plot that solution."
        )
    ax = axes(ax, legend_entries=len(solutions))
    mixed = len({solution.formulation for solution in solutions}) > 1
    for k, solution in enumerate(solutions):
        seconds, gaps = np.array([(step.seconds, step.gap) for step in solution.history]).T
        name = f"{solution.formulation}, {solution.solver}" if mixed else solution.solver
        name += f", polished from {solution.solver_gap:.0e}" if solution.polished else ""
        ax.plot(seconds, np.maximum(gaps, 1e-16), lw=0.8, ms=3.5, label=text(name), **style(k))
    ax.set(xscale="log", yscale="log", xlabel="seconds", ylabel="certified relative gap")
    ax.tick_params(which="minor", labelbottom=np.ptp(np.log10(ax.get_xlim())) < 0.5)
    return legend(ax)


def _scatter(ax: Axes, solution: Solution, points: Array, y: Any, *, hollow: bool = False) -> None:
    y = checks.labels(y, len(points))
    if not np.isin(y, solution.classes).all():
        raise ValueError(f"y has labels beside the model's {solution.classes.tolist()}: drop them.")
    for k, label in enumerate(solution.classes):
        u, v = points[y == label].T
        if hollow:  # behind the training rows, and fainter as they grow in number
            alpha = float(np.clip(np.sqrt(50 / len(points)), 0.2, 1))
            ax.scatter(u, v, s=14, lw=0.7, alpha=alpha, zorder=0.5, **style(k)).set_facecolor(
                "none"
            )
        else:
            ax.scatter(u, v, s=16, lw=0.2, edgecolor="white", label=text(label), **style(k))


def _name(solution: Solution, among: tuple[Solution, ...]) -> str:
    """The formulation, and those parameters in which others of that formulation differ."""
    alike = [each.parameters for each in among if each.formulation == solution.formulation]
    differing = [
        f"{name} = {display.brief(value, '.3g')}"
        for name, value in solution.parameters.items()
        if any(other.get(name) != value for other in alike)
    ]
    return ", ".join([solution.formulation, *differing])
