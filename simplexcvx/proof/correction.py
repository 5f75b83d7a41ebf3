"""The correction of one round of the search: a QP in float64, by a primal active-set method."""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ..basics import memory
from ..basics.coding import Array, centre
from ..data.data import Data
from .statement import ExactProblem

MOST_STEPS = 400
RIDGE = 1e-12  # of the Hessian's diagonal. The Hessian is singular wherever α is not unique
PENALTY = 100  # on unequal column sums, in units of the kernel's diagonal
NEGLIGIBLE = 1e-6  # beside a gradient of size 1. Below that, a slope may be the error of a step


def basic_of(problem: ExactProblem, sizes: Array) -> Array:
    """The place of each term's largest variable. For a hard term it is the piece 0."""
    return np.where(problem.hard, 0, sizes.argmax(axis=2))[..., None]


class Correction:
    """An intercept's equalities are met by the method of multipliers."""

    def __init__(self, problem: ExactProblem, data: Data):
        self._problem, self._data, self._d = problem, data, problem.d[problem.y].astype(float)
        self.unit = float(data.gram.diagonal.mean()) or 1.0
        self._rho = PENALTY * self.unit * problem.fit_intercept
        self._factored: tuple[bytes, Any] = b"", None

    def __call__(self, gradient: Array, excess: Array, room: Array) -> tuple[Array, Array, Array]:
        """The changes of the variables and of the intercept, and the new basic variables.

        Each variable may fall by its `room`.
        """
        data, problem = self._data, self._problem
        change, shift, free = np.zeros(room.shape), np.zeros(data.T), room > 0
        movable = problem.hard[:, None] | (problem.cost != 0)[..., None]
        settled, updates = False, 3 * problem.fit_intercept
        for _ in range(MOST_STEPS):
            basic = basic_of(problem, room + change)
            B = data.scale * centre(np.einsum("igp,igpc->ic", change, self._d))
            pull = self._rho * (data.scale * excess + B.sum(axis=0))
            S = data.gram.scores(data.gram.coef_of(B)) + shift + pull
            slopes = gradient - np.einsum("igpc,ic->igp", self._d, S)
            slopes -= np.take_along_axis(slopes, basic, 2)
            free = free | (room + change > 0)
            if settled:
                entering = (
                    movable & ~free & (slopes > max(NEGLIGIBLE, slopes[~free].max(initial=0) / 2))
                )
                if not (entering.any() or updates):
                    break
                if not entering.any():
                    shift, updates, settled = shift + pull, updates - 1, False
                    continue
                free |= entering
            np.put_along_axis(free, basic, False, 2)
            step = self._newton_step(free, basic, slopes)
            with np.errstate(all="ignore"):
                reach = np.where(step < 0, (room + change) / -step, np.inf)
            reach[:, problem.hard, 0] = np.inf
            length = min(1.0, reach.min())
            blocked, settled = reach <= length, length == 1
            change, free = np.where(blocked, -room, change + length * step), free & ~blocked
        return change, shift + pull, basic_of(problem, room + change)

    def _newton_step(self, free: Array, basic: Array, slopes: Array) -> Array:
        step, key = np.zeros(free.shape), free.tobytes() + basic.tobytes()
        if not free.any():
            return step
        if key != self._factored[0]:
            self._factored = b"", None  # two factors at once might not fit
            self._factored = key, self._factor(free, basic)
        step[free] = cho_solve(self._factored[1], slopes[free], check_finite=False)
        np.put_along_axis(step, basic, -step.sum(axis=2, keepdims=True), 2)
        return step

    def _factor(self, free: Array, basic: Array) -> Any:
        rows, terms, pieces = np.nonzero(free)
        what = f"the Hessian of {len(rows):,} free dual variables"
        memory.require(3.0 * len(rows) ** 2, what, "Prove a problem with fewer rows.")
        d = centre(self._d[rows, terms, pieces] - self._d[rows, terms, basic[rows, terms, 0]])
        distinct, place = np.unique(rows, return_inverse=True)
        H = (self._data.gram.block(distinct) + self._rho)[place][:, place]
        H *= self._data.scale * d @ d.T
        H.flat[:: len(H) + 1] += RIDGE * np.maximum(H.diagonal(), 1e-12 * self.unit)
        return cho_factor(H.T, overwrite_a=True, check_finite=False)
