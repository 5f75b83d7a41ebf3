"""Pictures of solutions and studies. Each takes Matplotlib axes or makes them, and returns them.

A new figure is 3.3 inches wide, which is one column of a paper. Legends stand below the axes, so
make your own figures with ``layout="constrained"``. A new figure embeds TrueType fonts in a PDF;
for a figure of your own, set ``rcParams["pdf.fonttype"] = 42``.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "simplexcvx.plots needs Matplotlib: `pip install matplotlib`, or install the `plot` extra."
    ) from error

from .features import coefficients
from .solutions import convergence, outside_hull, regions, triangle
from .studies import differences, over_C, over_grid, over_hull_cost

__all__ = [
    "coefficients",
    "convergence",
    "differences",
    "outside_hull",
    "over_C",
    "over_grid",
    "over_hull_cost",
    "regions",
    "triangle",
]
