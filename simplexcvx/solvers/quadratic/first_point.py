"""Where `active` starts. It needs a point that meets the equalities and has few free variables."""

from dataclasses import replace

import numpy as np

from ...basics.coding import Array, centre
from ...duals.box import Box
from ..request import Request
from ..threads import one_thread
from .subproblem import solve_over

SAMPLE = 400  # rows, over all classes


def first_point(request: Request) -> tuple[Array, Array]:
    """The variables, and the multipliers of the equalities."""
    box, start, (x, multipliers) = request.dual, request.start, request.first_point()
    if not (isinstance(box, Box) and box.own_only):
        return x, multipliers
    if start is None:
        return _from_a_sample(request, box) if box.fixed_mass else (x, multipliers)
    # After C has grown, the variables at its old bound are all free, and would crowd a round.
    S = start.model.scores
    gradient, _ = box.reduced_gradient(x, S - start.model.intercept + box.E @ multipliers)
    stale = (0 < x) & (box.upper < np.inf) & (np.abs(gradient) > 1e-3 * np.abs(S).mean())
    repacked = _packed((x * stale).sum(axis=0), np.where(stale, box.upper, 0), S)
    return np.where(stale, repacked, x), multipliers


def _from_a_sample(request: Request, box: Box) -> tuple[Array, Array]:
    """Solve on a sample of each class, and put α on the rows that this model scores lowest."""
    data, rng = request.data, np.random.default_rng(0)
    sample, zeros = np.zeros(box.t.shape, dtype=bool), np.zeros(box.t.shape)
    for c in range(data.T):
        rows = rng.permutation(np.flatnonzero(data.y == c))
        sample[rows[: max(3, SAMPLE // data.T)], c] = True
    # The sample stands for its class, so its bounds grow. They may not shrink the feasible set.
    growth = (data.weights @ data.own) / (data.weights @ sample)
    coarse = replace(box, upper=box.upper * growth * 1.001, curvature=box.curvature / growth)
    with one_thread(True):
        B, _, multipliers = solve_over(request, coarse, zeros, zeros, *np.nonzero(sample))
    if (B <= box.upper).all():
        return B, multipliers
    S = data.gram.scores(data.gram.coef_of(box.scale * centre(B)))
    return _packed(B.sum(axis=0), np.minimum(box.upper, data.T), S), multipliers


def _packed(mass: Array, room: Array, S: Array) -> Array:
    """Each class's mass, filling the room of its rows from the lowest score up."""
    order, B = np.argsort(S, axis=0), np.empty_like(S)
    room = np.take_along_axis(room, order, axis=0)
    np.put_along_axis(B, order, np.clip(mass - (np.cumsum(room, axis=0) - room), 0, room), axis=0)
    return B
