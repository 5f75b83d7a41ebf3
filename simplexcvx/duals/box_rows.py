"""What the splitting method asks of a box, row by row."""

import numpy as np

from ..basics.coding import Array
from .box import Box


class BoxRows:
    """U ↦ the B in the box that minimises ρ/2·‖centre(B) − U‖² − ⟨t, B⟩."""

    weights = None

    def __init__(self, box: Box, rho: float, B: Array):
        """B is a guess of the first answer."""
        self._box, self._pull, self._means = box, box.t / rho, B.mean(axis=1, keepdims=True)

    def __call__(self, U: Array) -> Array:
        box, means, target, T = self._box, self._means, U + self._pull, U.shape[1]
        B, ones = np.empty_like(U), np.ones((T, 1))  # products add up short rows faster than sum
        rows: slice | Array = slice(None)
        # The mean solves a piecewise linear equation in each row. Few rows need a second step.
        for _ in range(2 * T + 2):
            trial = target[rows] + means[rows]
            B[rows] = clipped = np.minimum(np.maximum(trial, box.lower[rows]), box.upper[rows])
            miss = clipped @ ones - T * means[rows]
            unsettled = np.abs(miss[:, 0]) > 1e-14 * (np.abs(trial) @ ones)[:, 0]
            if not unsettled.any():
                break
            rows = np.arange(len(U))[rows][unsettled]
            at_bound = ((clipped != trial) @ ones)[unsettled]
            means[rows] += miss[unsettled] / np.maximum(at_bound, 1)
            if not at_bound.all():  # the equation is flat there, down to the first bound
                flat = rows[(at_bound[:, 0] == 0) & (miss[unsettled, 0] < 0)]
                means[flat] -= (B[flat] - box.lower[flat]).min(axis=1, keepdims=True)
        return B


def held(box: Box, B: Array, S: Array) -> Array:
    """Per row, how far a score must move to pull an entry off its bound. Not positive if one is."""
    gradient = S - box.t
    room = np.select([B == box.lower, B == box.upper], [gradient, -gradient], 0)
    return np.where(box.lower < box.upper, room, np.inf).min(axis=1)


def mismatch(box: Box, B: Array, S: Array) -> float:
    """About the absolute gap between a model with the scores S and the dual point B."""
    gradient, endless = S - box.t, np.isinf(box.upper)
    # A model is shrunk by its worst violation of a hard constraint, which moves every score.
    gradient += endless * max(-np.min(gradient, where=endless, initial=0), 0)
    best = np.where((gradient > 0) | endless, box.lower, box.upper)
    return float(np.vdot(gradient, B - best))
