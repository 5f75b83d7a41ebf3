"""Pictures of solutions and studies. Each takes Matplotlib axes or makes them, and returns them."""

from typing import Any

import numpy as np

from . import checks
from .coding import Array, simplex_code
from .comparison.findings import Study
from .comparison.geometry import ON_THE_HULL
from .solution import Solution

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.colors import ListedColormap, to_rgb
except ImportError as error:
    raise ImportError(
        "simplexcvx.plots needs Matplotlib: `pip install matplotlib`, or install the `plot` extra."
    ) from error

__all__ = ["convergence", "over_C", "over_hull_cost", "regions", "triangle"]

_MARKERS = "os^Dv<>PX*"


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _style(k: int) -> dict[str, Any]:
    return {"color": f"C{k}", "marker": _MARKERS[k % len(_MARKERS)]}


def _scatter(ax: Axes, solution: Solution, points: Array, y: Any) -> None:
    y = checks.labels(y, len(points))
    for k, label in enumerate(solution.classes):
        u, v = points[y == label].T
        ax.scatter(u, v, s=16, alpha=0.75, lw=0, label=str(label), **_style(k))


def triangle(solution: Solution, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """f(x) for three classes, with the triangle of codes and the borders between predictions."""
    if len(solution.classes) != 3:
        raise ValueError(f"The triangle needs 3 classes; this model has {len(solution.classes)}.")
    ax, codes, points = _axes(ax), simplex_code(3), solution.embed(X)
    ax.fill(*codes.T, facecolor="0.94", edgecolor="0.35", lw=1, zorder=0)
    for code in codes:
        ax.plot([0, -0.9 * code[0]], [0, -0.9 * code[1]], color="0.6", lw=0.8, ls=":", zorder=0)
    _scatter(ax, solution, points, y)
    outside = int(((points @ codes.T).min(axis=1) < -0.5 - ON_THE_HULL).sum())
    title = f"{solution.formulation}: {outside} of {len(points)} outside the hull"
    ax.set(title=title, xlabel="$f_1(x)$", ylabel="$f_2(x)$", aspect="equal")
    ax.legend(title="class", fontsize="small")
    return ax


def regions(solution: Solution, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The predicted class across the plane, for a model of two features, under the rows of X."""
    X = checks.dense(solution._inputs.check(X))
    if X.shape[1] != 2:
        raise ValueError(f"Regions need a model of 2 features; this one has {X.shape[1]}.")
    ax, T = _axes(ax), len(solution.classes)
    margins = 0.08 * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    u, v = np.meshgrid(*np.linspace(X.min(axis=0) - margins, X.max(axis=0) + margins, 300).T)
    best = solution.decision_function(np.c_[u.ravel(), v.ravel()]).argmax(axis=1)
    colours = ListedColormap([0.82 + 0.18 * np.array(to_rgb(f"C{k}")) for k in range(T)])
    ax.pcolormesh(u, v, best.reshape(u.shape), cmap=colours, clim=(-0.5, T - 0.5), rasterized=True)
    _scatter(ax, solution, X, y)
    names = solution._inputs.names or ("$x_1$", "$x_2$")
    ax.set(title=solution.formulation, xlabel=names[0], ylabel=names[1])
    ax.legend(title="class", fontsize="small")
    return ax


def _fits(study: Study, metric: str) -> tuple[list[dict[str, Any]], str]:
    columns = "accuracy balanced_accuracy objective outside_hull furthest support seconds"
    checks.choice("metric", metric, columns.split())
    label = {
        "outside_hull": "training rows outside the hull",
        "furthest": "furthest distance outside the hull",
        "support": "support vectors",
    }.get(metric, metric.replace("_", " "))
    return study.to_records("fits"), f"held-out {label}" if "accuracy" in metric else label


def over_C(study: Study, metric: str = "accuracy", *, ax: Axes | None = None) -> Axes:
    """A column of the study's ``"fits"`` table against C, with a line per formulation."""
    (fits, label), ax = _fits(study, metric), _axes(ax)
    for k, name in enumerate(dict.fromkeys(row["formulation"] for row in fits)):
        C, values = zip(*((row["C"], row[metric]) for row in fits if row["formulation"] == name))
        # Open markers and dashes keep lines visible where they coincide, as they often do.
        line = ("-", "--", ":", "-.")[k % 4]
        ax.plot(C, values, ls=line, fillstyle="none", ms=7, label=name, **_style(k))
    ax.set(xscale="log", xlabel="C", ylabel=label)
    ax.legend()
    return ax


def over_hull_cost(study: Study, metric: str = "accuracy", *, ax: Axes | None = None) -> Axes:
    """The same against ν, for a study of ``"sh-soft"``, with a line per C."""
    fits, label = _fits(study, metric)
    soft = [row for row in fits if row["hull_cost"] is not None]
    if not soft:
        raise ValueError("This study has no sh-soft: add it to formulations, with hull_costs.")
    ax = _axes(ax)
    for k, C in enumerate(dict.fromkeys(row["C"] for row in soft)):
        points = sorted((row["hull_cost"], row[metric]) for row in soft if row["C"] == C)
        ax.plot(*zip(*points), label=f"C = {C:g}", **_style(k))
    least = min((row["hull_cost"] for row in soft if row["hull_cost"]), default=1)
    ax.set_xscale("symlog", linthresh=least)  # ν = 0 has a place too
    ax.set(xlabel="hull cost ν (0 is relaxed, large is reduced)", ylabel=label)
    ax.legend()
    return ax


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
    ax.legend()
    return ax
