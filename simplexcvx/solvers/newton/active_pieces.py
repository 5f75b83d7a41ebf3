"""The working-set method of `active`, on a dual of pieces.

In each group the largest weight, its key, pays for the changes of the others. So a round is a box
QP again. The keys are chosen anew for each round.
"""

from itertools import count

import numpy as np

from ...basics.coding import Array, centre
from ...certificate import Candidate
from ...duals.piece_dual import PieceDual
from ..request import Candidates, Request
from ..threads import one_thread
from .active import NEWCOMERS, require_size
from .small_qp import SmallQP

NONE = -1  # the key of a weight that is in no group


def run(request: Request) -> Candidates:
    dual, start = request.dual_as(PieceDual), request.start
    if start is None:
        return _rounds(request, dual.idle(), np.zeros(dual.data.T))
    assert start.witness.weights is not None
    return _rounds(request, start.witness.weights, start.model.intercept)


def polish(request: Request, weights: Array, intercept: Array) -> Candidates:
    """Rounds from another solver's point, with weights all but at a bound put there."""
    dual = request.dual_as(PieceDual)
    near = 1e-7 * np.minimum(dual.cost, weights.max())
    weights = np.where(weights > dual.upper - near, dual.upper, weights * (weights > near))
    return _rounds(request, dual.inside(weights), intercept)


def _rounds(request: Request, weights: Array, intercept: Array) -> Candidates:
    dual, gram = request.dual_as(PieceDual), request.data.gram
    # As in `active`, a model that is updated by increments has the more exact scores.
    refine = request.data.linear or dual.hard
    coef = centre(gram.coef_of(dual.scale * centre(dual.B(weights))))
    S, ties = gram.scores(coef), 1e-12 * np.random.default_rng(0).random(weights.shape)
    # With more weights than this, a round takes as long as hundreds of another method's steps.
    rival = min(0.6 * gram.n, gram.width * dual.data.T)
    most = max(1500, rival) if request.can_hand_over else np.inf
    for n_iter in count():
        keys = _keys(dual, weights)
        gradient = dual.gradient(weights, S + intercept)
        gradient -= np.take_along_axis(gradient, keys, axis=1) * (keys != NONE)
        eagerness = np.where(weights == 0, -gradient, gradient) + ties
        free = (0 < weights) & (weights < dual.upper)
        eagerness[free | (dual.upper == 0)] = -np.inf
        # A check costs more than a round, so wait until the next round could be the last.
        if n_iter and ((eagerness > 1e-9).sum() < 5 or request.due(n_iter, 8)):
            model = coef if refine else None
            yield Candidate(dual.B(weights), model, intercept, n_iter, weights=weights)

        free &= keys != np.arange(weights.shape[1])
        rows, entries = np.nonzero(free | _newcomers(dual, weights, eagerness, free.sum()))
        require_size(len(rows), most)
        if not len(rows):
            continue
        with one_thread(len(rows) < 1500):
            weights, moved, shift = _solve_over(request, weights, gradient, rows, entries, keys)
        change = gram.coef_of(dual.scale * moved)
        coef, intercept = centre(coef + change), intercept + dual.E @ shift
        S = gram.scores(coef) if refine else S + gram.scores(change)


def _keys(dual: PieceDual, weights: Array) -> Array:
    keys, width = np.full(weights.shape, NONE), dual.pieces.width
    firsts = dual.first_grouped + width * np.arange(dual.totals.shape[1])
    dual.groups(keys)[:] = (firsts + dual.groups(weights).argmax(axis=2))[:, :, None]
    return keys


def _newcomers(dual: PieceDual, weights: Array, eagerness: Array, free: int) -> Array:
    """The rows with the most eager weights send one each."""
    chosen, best = np.zeros(weights.shape, dtype=bool), eagerness.argmax(axis=1)
    most = eagerness[np.arange(len(best)), best]
    wanted = min(max(NEWCOMERS, free // 2), (most > 1e-9).sum() + 3 * dual.data.T)
    rows = np.argsort(-most)[:wanted]
    chosen[rows, best[rows]] = True
    # Under the equality, weights move in cycles through the classes. So each piece of each class
    # sends its most eager weight from either bound, even if that one is content.
    for c in range(dual.data.T) if dual.E.size else ():
        rows = np.flatnonzero(dual.data.y == c)
        for waiting in (weights[rows] == 0, weights[rows] > 0):
            top = np.where(waiting, eagerness[rows], -np.inf).argmax(axis=0)
            chosen[rows[top], np.arange(len(top))] = True
    return chosen & (eagerness > -np.inf)


def _solve_over(
    request: Request, weights: Array, gradient: Array, rows: Array, entries: Array, keys: Array
) -> tuple[Array, Array, Array]:
    """Optimise these weights. Return all weights, the change of B, and that of the multipliers."""
    dual, keys, x = request.dual_as(PieceDual), keys[rows, entries], weights[rows, entries]
    y, grouped = dual.data.y[rows], keys != NONE

    def less_key(table: Array) -> Array:
        return table[y, entries] - grouped[:, None] * table[y, keys]

    d = centre(less_key(dual.pieces.D))
    distinct, place = np.unique(rows, return_inverse=True)
    Q = dual.data.gram.block(distinct)[place][:, place]
    Q *= dual.scale * d @ d.T
    if dual.pieces.bend.size:
        bend = less_key(dual.pieces.bend) / np.sqrt(dual.cost[rows])
        i, j = np.nonzero(rows[:, None] == rows)
        Q[i, j] += np.einsum("ik,ik->i", bend[i], bend[j])
    # Each weight may take an equal share of its key.
    _, group, members = np.unique(rows * (weights.shape[1] + 1) + keys + 1, False, True, True)
    room = np.where(grouped, weights[rows, keys] / members[group], dual.upper[rows, entries] - x)

    qp = SmallQP(
        Q, gradient[rows, entries], -x, room, d @ dual.E, -dual.imbalance(weights) @ dual.E
    )
    usual, target = dual.cost.mean(), np.abs(dual.pieces.t).max()
    w, shift = qp.by_pivoting() or qp.by_barrier(x, usual, target, request.deadline)

    weights, moved = weights.copy(), np.zeros(dual.B0.shape)
    weights[rows, entries] = np.where((w >= room) & ~grouped, dual.upper[rows, entries], x + w)
    paying = rows[grouped], keys[grouped]
    before = weights[paying]
    np.subtract.at(weights, paying, w[grouped])
    weights[paying] *= weights[paying] > 1e-14 * before  # a key that has paid all it had
    np.add.at(moved, rows, w[:, None] * d)
    return np.clip(weights, 0, dual.upper), moved, shift
