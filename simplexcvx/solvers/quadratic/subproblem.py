"""A dual, solved exactly over a working set while its other variables stay."""

import numpy as np

from ...basics.coding import Array, centre
from ...duals.dual import QuadraticDual
from ..request import Request
from .small_qp import SmallQP


def solve_over(
    request: Request, dual: QuadraticDual, x: Array, gradient: Array, rows: Array, entries: Array
) -> tuple[Array, Array, Array]:
    """Optimise x[rows, entries]. Return the new x, and the changes of B and of the multipliers."""
    now = x[rows, entries]
    directions, R, highest = dual.subproblem(x, rows, entries)
    lowest, centred = dual.lower[rows, entries], centre(directions)
    distinct, place = np.unique(rows, return_inverse=True)
    Q = request.data.gram.block(distinct)
    Q = Q if len(distinct) == len(rows) else Q[place][:, place]
    Q *= dual.scale * centred @ centred.T
    if R.any():
        i, j = np.nonzero(rows[:, None] == rows)
        Q[i, j] += np.einsum("ik,ik->i", R[i], R[j])

    equalities = directions @ dual.E, dual.shortfall(x)
    qp = SmallQP(Q, gradient[rows, entries], lowest - now, highest - now, *equalities)
    usual, target = request.C * request.data.weights.mean(), np.abs(dual.t).max()
    w, shift = qp.by_pivoting() or qp.by_barrier(now, usual, target, request.deadline)

    values = np.select([w <= qp.lower, w >= qp.upper], [lowest, highest], now + w)
    change_of_B = np.zeros(request.data.own.shape)
    np.add.at(change_of_B, rows, w[:, None] * centred)
    return dual.moved(x, rows, entries, np.clip(values, lowest, highest)), change_of_B, shift
