"""Accelerated projected gradient on the box dual, in a metric that holds K's top eigenvalues.

Those eigenvalues are what keeps a plain gradient step short. With them in the `Metric`, the step
is set by the small remainder of K, and costs one product with K. The momentum is 1, and is dropped
whenever a step turns against it: the "greedy FISTA" of Liang, Luo and Schönlieb (2022).

Arrays here are T×n, the transpose of those elsewhere, since rows of length n are quicker.
"""

from itertools import count

import numpy as np

from ...basics.coding import Array
from ...certificate import Candidate
from ...duals.box import Box
from ..request import Candidates, Request
from . import fista
from .metric import CHEAP_RANK, Metric, centred
from .projection import Move, Projection

# The iteration at which each rank begins: its multiple of √n, and its least value. The first steps
# move many bounds, which is quickest at a low rank, and an easy problem ends before it has paid for
# a large sketch. Set by trial, on the problems of benchmarks/pg.py.
RANKS = {1: (2, 1), 11: (2, CHEAP_RANK), 61: (6, CHEAP_RANK), 261: (14, CHEAP_RANK)}
OVERSTEP = 1.3  # the metric may understate K by this much: from 4/3 on, a momentum of 1 diverges


def run(request: Request, ill_conditioned: bool = False) -> Candidates:
    """A problem that is known to be `ill_conditioned` gets the largest rank early."""
    # The metric has no place for Scatter's curved losses and fixed mass.
    if request.dual_as(Box).fixed_mass:
        return fista.steps(request, *request.first_point())
    if ill_conditioned:
        request.workspace.factor = None  # the sketch needs its memory
        return _steps(request, {1: RANKS[11], 11: RANKS[max(RANKS)]})
    # A warm start moves few bounds.
    return _steps(request, RANKS | {1: RANKS[11]} if request.start else RANKS)


def _steps(request: Request, ranks: dict[int, tuple[int, int]]) -> Candidates:
    box, data = request.dual_as(Box), request.data

    def times(V: Array) -> Array:
        return box.scale * data.gram.right_multiply(V)

    B, multipliers = request.first_point()
    if request.start is None:  # a constant row is f = 0, where 0 itself may be outside the box
        B = B + box.lower[data.own][:, None]
    B, t = np.clip(B, box.lower, box.upper).T.copy(), box.t.T.copy()
    gradient, intercept = times(centred(B)) - t, box.E @ multipliers
    rank, project = 0, None
    carried: Array | float
    for n_iter in count(1):
        if n_iter in ranks and rank < (wanted := Metric.rank_for(data, *ranks[n_iter])):
            rank, metric, project = wanted, Metric.sketched(request, times, wanted), None
        if project is None:
            project = Projection(box, metric, B)
            # The point ahead, its gradient, and the low-rank image of the momentum that led there.
            Y, gradient_at_Y, carried = B, gradient, 0.0

        move = project(Y, gradient_at_Y + intercept[:, None], B)
        if move is None:  # a shorter step is easier to project
            metric, project = metric.stiffened(10), None
        elif _oversteps(move, (gradient_at_new := times(centred(move.to)) - t) - gradient_at_Y):
            metric, project = metric.stiffened(1.5), None
        else:
            change, carried = move.to - B, carried + move.image
            if np.vdot(move.weighted, change) + np.vdot(move.image, carried) < 0:
                Y, gradient_at_Y, carried = move.to, gradient_at_new, 0.0
            else:
                Y, gradient_at_Y = move.to + change, 2 * gradient_at_new - gradient
            B, gradient, intercept = move.to, gradient_at_new, intercept + move.shift
        if request.due(n_iter, every=10 if n_iter < 40 else 20):
            yield Candidate(B.T, intercept=intercept, n_iter=n_iter)


def _oversteps(move: Move, change_of_gradient: Array) -> bool:
    """Whether K's remainder curves more along this move than the metric's diagonal allows."""
    remainder = float(np.vdot(move.V, change_of_gradient)) - np.vdot(move.image, move.image)
    return bool(remainder > OVERSTEP * np.vdot(move.V, move.weighted))
