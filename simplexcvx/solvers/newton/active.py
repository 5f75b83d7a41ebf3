"""A working-set method on the box dual: the fast path for sparse duals, and the polish.

Each round takes the free entries of B and the worst violators, and solves the dual over those
alone. Only their kernel rows are ever computed. This is the decomposition of Osuna, Freund and
Girosi (1997), with the working set chosen by steepest descent as by Joachims (1999).
"""

from dataclasses import replace
from itertools import count

import numpy as np

from ...basics import memory
from ...basics.coding import Array, centre
from ...certificate import Candidate
from ...duals.box import Box
from ..request import Candidates, GaveUp, Request
from ..threads import one_thread
from .small_qp import SmallQP

MATRICES = 4.0  # of the working set's size, at the peak of a round
MAX_ENTRIES = 6000  # of a working set: its dense Hessian then takes 0.3 GB
NEWCOMERS = 200  # per round, at least. It and the counts below were set by trial on the benchmarks


def run(request: Request) -> Candidates:
    box, start = request.dual_as(Box), request.start
    if start is None and box.fixed_mass:
        return _rounds(request, *_sampled_start(request))
    B, multipliers = request.first_point()
    if start and box.own_only:
        # After C has grown, the entries at its old bound are all free, and would crowd a round.
        S = start.model.scores
        gradient = box.gradient(B, S - start.model.intercept, multipliers)
        stale = (0 < B) & (box.upper < np.inf) & (np.abs(gradient) > 1e-3 * np.abs(S).mean())
        B = np.where(stale, _packed((B * stale).sum(axis=0), np.where(stale, box.upper, 0), S), B)
    return _rounds(request, B, multipliers)


def polish(request: Request, B: Array, multipliers: Array) -> Candidates:
    """Rounds from another solver's point, with the entries fixed that a gradient step would fix."""
    box, gram = request.dual_as(Box), request.data.gram
    B = np.clip(B, box.lower, box.upper)
    S = gram.scores(gram.coef_of(box.expansion(B)))
    stepped = B - box.gradient(B, S, multipliers) / (box.scale * gram.diagonal.mean() or 1.0)
    B = np.where(stepped <= box.lower, box.lower, np.where(stepped >= box.upper, box.upper, B))
    return _rounds(request, B, multipliers)


def _rounds(request: Request, B: Array, multipliers: Array) -> Candidates:
    box, gram = request.dual_as(Box), request.data.gram
    B = np.clip(B, box.lower, box.upper)
    # The model is updated by increments, which is iterative refinement: its scores become more
    # exact than any that B could give. Features and hard constraints need that.
    refine = request.data.linear or box.hard
    coef = centre(gram.coef_of(box.expansion(B)))
    S = gram.scores(coef)
    for n_iter in count(1):
        gradient = box.gradient(B, S, multipliers)
        chosen = _working_set(box, B, gradient)
        require_size(size := chosen.sum())
        with one_thread(size < 1500):
            moved, B, shift = _solve_over(request, box, chosen, B, gradient)
        multipliers = multipliers + shift
        change = gram.coef_of(box.expansion(moved))
        coef = centre(coef + change)
        S = gram.scores(coef) if refine else S + gram.scores(change)
        # A check costs more than a round, so wait until the next round could be the last.
        if _violated(box, B, box.gradient(B, S, multipliers)).sum() < 5 or request.due(n_iter, 8):
            yield Candidate(B, coef if refine else None, box.E @ multipliers, n_iter)


def require_size(size: int, most: float = MAX_ENTRIES) -> None:
    if size > min(most, MAX_ENTRIES):
        raise GaveUp(f"met {size:,} free dual variables, more than it can factor")
    if not memory.fits(MATRICES * size**2):
        raise GaveUp(f"met {size:,} free dual variables, more than the memory holds")


def _violated(box: Box, B: Array, gradient: Array) -> Array:
    """The entries that the gradient would pull off their bound."""
    at_lower, at_upper = B == box.lower, B == box.upper
    return np.where(gradient < 0, at_lower, at_upper & (gradient > 0)) & (box.lower < box.upper)


def _working_set(box: Box, B: Array, gradient: Array) -> Array:
    free = (box.lower < B) & (B < box.upper)
    chosen, T = free.copy(), B.shape[1]
    quota = -(-max(NEWCOMERS, free.sum()) // T)
    violated = _violated(box, B, gradient)
    # Each class sends the entries at either bound that are most eager to leave it. Those that
    # are not eager yet come too, in small numbers: under an equality, entries move in pairs.
    for bound, eagerness in ((box.lower, -gradient), (box.upper, gradient)):
        waiting = (B == bound) & (box.lower < box.upper)
        for c in range(T):
            rows = np.flatnonzero(waiting[:, c])
            wanted = min(quota, violated[:, c].sum() + 3)
            chosen[rows[np.argsort(-eagerness[rows, c])[:wanted]], c] = True
    return chosen


def _solve_over(
    request: Request, whole: Box, chosen: Array, B: Array, gradient: Array
) -> tuple[Array, Array, Array]:
    """Optimise the chosen entries. Return their exact change, the new B, and the change of λ."""
    rows, classes = np.nonzero(chosen)
    box, x = whole.at(chosen), B[chosen]
    Q = request.data.gram.block(rows)
    Q *= box.scale * ((classes[:, None] == classes) - 1 / B.shape[1])
    Q.flat[:: len(Q) + 1] += box.curvature
    miss = box.e - box.E.T @ B.sum(axis=0)
    qp = SmallQP(Q, gradient[chosen], box.lower - x, box.upper - x, box.E[classes], miss)
    usual = request.C * request.data.weights.mean()
    w, shift = qp.by_pivoting() or qp.by_barrier(x, usual, np.abs(box.t).max(), request.deadline)
    moved, new = np.zeros_like(B), B.copy()
    moved[chosen] = w
    new[chosen] = np.select([w <= qp.lower, w >= qp.upper], [box.lower, box.upper], x + w)
    return moved, np.clip(new, whole.lower, whole.upper), shift


def _sampled_start(request: Request) -> tuple[Array, Array]:
    """Solve on a sample of each class, and put α on the rows that this model scores lowest."""
    box, data = request.dual_as(Box), request.data
    rng = np.random.default_rng(0)
    sample = np.zeros(box.t.shape, dtype=bool)
    for c in range(data.T):
        rows = rng.permutation(np.flatnonzero(data.y == c))
        sample[rows[: max(3, 2 * NEWCOMERS // data.T)], c] = True
    # The sample stands for its class, so its bounds grow. They may not shrink the feasible set.
    growth = (data.weights @ data.own) / (data.weights @ sample)
    coarse = replace(box, upper=box.upper * growth * 1.001, curvature=box.curvature / growth)
    zeros = np.zeros(box.t.shape)
    with one_thread(True):
        _, B, multipliers = _solve_over(request, coarse, sample, zeros, zeros)
    if (B <= box.upper).all():
        return B, multipliers
    S = data.gram.scores(data.gram.coef_of(box.expansion(B)))
    return _packed(B.sum(axis=0), np.minimum(box.upper, data.T), S), multipliers


def _packed(mass: Array, room: Array, S: Array) -> Array:
    """Each class's mass, filling the room of its rows from the lowest score up."""
    order, B = np.argsort(S, axis=0), np.empty_like(S)
    room = np.take_along_axis(room, order, axis=0)
    np.put_along_axis(B, order, np.clip(mass - (np.cumsum(room, axis=0) - room), 0, room), axis=0)
    return B
