"""The picture of a path under a sparse penalty."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from ..solution import Solution
from .style import axes, legend, style, text

NAMED = 10  # features, each in a colour of its own


def coefficients(path: Sequence[Solution], *, ax: Axes | None = None) -> Axes:
    """The 2-norm of each feature's coefficients against C, for the result of `Problem.path`.

    The ten features that enter first are named, by their columns' names if X had any. The others in
    use are grey.
    """
    path = [path] if isinstance(path, Solution) else list(path)
    is_linear = (isinstance(x, Solution) and x.internal.kernel.name == "linear" for x in path)
    if not (path and all(is_linear) and len({each.coef.shape for each in path}) == 1):
        raise ValueError(
            "coefficients takes the solutions of one problem under the linear kernel, as from "
            "problem.path(Cs)."
        )
    path.sort(key=lambda each: each.C)
    Cs, norms = [x.C for x in path], np.array([np.linalg.norm(x.coef, axis=0) for x in path])
    used, entries = np.flatnonzero(norms.any(axis=0)), (norms > 0).argmax(axis=0)
    order = sorted(used, key=lambda j: (entries[j], -norms[entries[j], j]))
    ax, names = axes(ax, legend_entries=min(len(order), NAMED)), path[0].internal.inputs.names
    ax.plot(Cs, norms[:, order[NAMED:]] if order[NAMED:] else np.zeros(len(Cs)), "0.75", lw=0.5)
    for k, j in enumerate(order[:NAMED]):
        ax.plot(Cs, norms[:, j], lw=1, ms=2.5, label=text(names[j] if names else j), **style(k))
    ax.set(xscale="log", xlabel="C", ylabel="norm of the coefficients")
    if Cs[-1] < 100 * Cs[0]:  # Matplotlib's own labels between the powers of 10 would overlap
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    return legend(ax, "features, as they enter") if order else ax
