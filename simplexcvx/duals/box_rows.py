"""The exact step in each row of a box."""

import numpy as np

from ..basics.coding import Array


class BoxRows:
    """U ↦ the B in the box that minimises ρ/2·‖centre(B) − U‖² − ⟨t, B⟩."""

    def __init__(self, t: Array, lower: Array, upper: Array, rho: Array | float, B: Array):
        """B is a guess of the first answer."""
        self._lower, self._upper = lower, upper
        self._pull, self._means = t / rho, B.mean(axis=1, keepdims=True)

    def __call__(self, U: Array) -> Array:
        lower, upper = self._lower, self._upper
        means, target, T = self._means, U + self._pull, U.shape[1]
        B, ones = np.empty_like(U), np.ones((T, 1))  # products add up short rows faster than sum
        rows: slice | Array = slice(None)
        # The mean solves a piecewise linear equation in each row. Few rows need a second step.
        for _ in range(2 * T + 2):
            trial = target[rows] + means[rows]
            B[rows] = clipped = np.minimum(np.maximum(trial, lower[rows]), upper[rows])
            miss = clipped @ ones - T * means[rows]
            unsolved = np.abs(miss[:, 0]) > 1e-14 * (np.abs(trial) @ ones)[:, 0]
            if not unsolved.any():
                break
            rows = np.arange(len(U))[rows][unsolved]
            at_bound = ((clipped != trial) @ ones)[unsolved]
            means[rows] += miss[unsolved] / np.maximum(at_bound, 1)
            if not at_bound.all():  # the equation is flat there, down to the first bound
                flat = rows[(at_bound[:, 0] == 0) & (miss[unsolved, 0] < 0)]
                means[flat] -= (B[flat] - lower[flat]).min(axis=1, keepdims=True)
        return B
