"""Accelerated projected gradient in the plain metric: what `pg` runs on the Scatter dual.

FISTA (Beck and Teboulle, 2009), with the restarts of O'Donoghue and Candès (2015). The rate at
which the step grows was set by trial.
"""

from itertools import count

import numpy as np

from ...basics.coding import Array, centre
from ...certificate import Candidate
from ...duals.box import Box
from ..request import Candidates, Request


def steps(request: Request, B: Array, multipliers: Array) -> Candidates:
    box, gram = request.dual_as(Box), request.data.gram

    def scores(B: Array) -> Array:
        return gram.scores(gram.coef_of(box.scale * centre(B)))

    B = np.clip(B, box.lower, box.upper)
    # The curvature is raised when a step proves it too low, and relaxes in between.
    curvature = box.scale * gram.diagonal.max() or 1.0
    floor = 1e-6 * curvature
    S = scores(B)
    ahead, S_ahead, momentum = B, S, 1.0
    for n_iter in count(1):
        while True:
            target = ahead + (box.t - S_ahead) / curvature
            new, multipliers = box.project(target, 1 / curvature, multipliers)
            move = new - ahead
            S_move = scores(move)
            if not np.vdot(move, S_move) > curvature * np.vdot(move, move):
                break
            curvature *= 2
        S_new = S_ahead + S_move
        if request.due(n_iter, every=25):
            yield Candidate(new, intercept=box.E @ multipliers, n_iter=n_iter)
            drift = scores(new) - S_new  # from adding up the moves
            S, S_new = S + drift, S_new + drift
        if np.vdot(move, new - B) < 0:
            momentum = 1.0
        following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        weight = (momentum - 1) / following
        ahead, S_ahead = new + weight * (new - B), S_new + weight * (S_new - S)
        B, S, momentum = new, S_new, following
        curvature = max(0.97 * curvature, floor)
