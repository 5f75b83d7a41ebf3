"""The dual of each cone that CVXPY produces, as a test on the rows of a matrix.

Weak duality needs the multipliers to lie in these dual cones. The nonnegative, second-order and
semidefinite cones are their own duals. The tests of the others state their formulas.
"""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import clarabel
import numpy as np

from ..basics.coding import Array
from ..basics.rounding import EQUATION

#: A point must lie this far inside a second-order or semidefinite cone, as a share of its size.
#: Otherwise the rounding that its equations are allowed could carry it across the boundary, and
#: give an unbounded program a bound. The factor over that rounding is a heuristic.
MARGIN = 4 * EQUATION


class Cones(NamedTuple):
    """A run of equal cones."""

    kind: Any  # Clarabel's description of one
    rows: Array  # one row for each cone, with the places of its entries
    in_dual: Callable[[Array], Array]


def cones_of(dims: Any, start: int) -> list[Cones]:
    """In Clarabel's order. The first entry after the equalities has the place `start`."""
    runs = []
    for count, kind, size, test in _runs(dims):
        if count:
            runs.append(Cones(kind, start + np.arange(count * size).reshape(count, size), test))
            start += count * size
    return runs


def _runs(dims: Any) -> Iterator[tuple[int, Any, int, Callable[[Array], Array]]]:
    """For each run: the number of cones, their kind, the size of one, and its test."""

    def counted(values: Any) -> Iterator[tuple[int, Any]]:
        return ((len(list(same)), value) for value, same in groupby(values))

    # A second-order cone with one entry is the half-line.
    yield dims.nonneg, clarabel.NonnegativeConeT(1), 1, _second_order
    for count, n in counted(dims.soc):
        yield count, clarabel.SecondOrderConeT(n), n, _second_order
    for count, n in counted(dims.psd):
        yield count, clarabel.PSDTriangleConeT(n), n * (n + 1) // 2, _semidefinite
    yield dims.exp, clarabel.ExponentialConeT(), 3, _exponential
    for count, a in counted(dims.p3d):
        yield count, clarabel.PowerConeT(a), 3, _power(np.array([a, 1 - a]))
    for count, a in counted(map(list, dims.pnd)):
        yield count, clarabel.GenPowerConeT(a, 1), len(a) + 1, _power(np.array(a))


def _second_order(Z: Array) -> Array:
    """‖z‖ ≤ t, for a row (t, z)."""
    return np.linalg.norm(Z[:, 1:], axis=1) <= (1 - MARGIN) * Z[:, 0]


def _semidefinite(Z: Array) -> Array:
    """A row holds one triangle of a matrix, with √2 times each entry off the diagonal."""
    n = int(np.sqrt(2 * Z.shape[1]))
    matrices, (i, j) = np.zeros((len(Z), n, n)), np.tril_indices(n)
    matrices[:, i, j] = Z / np.where(i == j, 1, np.sqrt(2))
    values = np.linalg.eigvalsh(matrices)
    return values[:, 0] >= MARGIN * values[:, -1]


def _exponential(Z: Array) -> Array:
    """−u·exp(v/u − 1) ≤ w with u < 0, or a limit of such points at u = 0.

    The test is in logarithms, since an exponential that underflows would let w be 0.
    """
    u, v, w = Z.T
    return np.where(u < 0, np.log(-u) + v / u - 1 <= np.log(w), (u == 0) & (v >= 0) & (w >= 0))


def _power(a: Array) -> Callable[[Array], Array]:
    """|w| ≤ Π (u_i/a_i)^a_i, for a row (u, w). A negative u_i gives NaN, which fails the test."""
    return lambda Z: np.abs(Z[:, -1]) <= ((Z[:, :-1] / a) ** a).prod(axis=1)
