"""The correction δ to the dual variables, in one round of the search. It solves, in float64,

    maximise    ⟨gradient, δ⟩ − ½‖f_B‖²,  where B_i = Σ δ·d over the pieces of row i,
    subject to  δ ≥ −room,  except for the piece 0 of a hard term,
                Σ δ = 0  over the pieces of each term,
                excess + Σ_i centre(B_i) = 0,  if there is an intercept.

A primal active-set method keeps the bounds. Each term's equality eliminates its largest variable,
which is called *basic*. The last equality enters an augmented Lagrangian, and its multiplier is
the change of the intercept. The constants are heuristic: their reasons do not fix their values.
"""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ..basics import memory
from ..basics.coding import Array, centre
from ..data.data import Data
from .statement import ExactProblem

MOST_STEPS = 400  # The method may cycle, and the next round goes on from an unfinished correction.
RIDGE = 1e-12  # This share of its diagonal is added to the Hessian, which may be singular.
LEAST_DIAGONAL = 1e-12  # A row with k(x, x) = 0 needs a ridge too. This is in units of `unit`.
PENALTY = 100  # In the same units. It outweighs the kernel, so the multiplier converges quickly.
MULTIPLIER_UPDATES = 3  # A few suffice, since the next round corrects the excess that is left.
NEGLIGIBLE = 1e-6  # The residuals have size 1, so a smaller gradient may be the error of a step.
ENTERING_SHARE = 0.5  # Gradients above this share of the largest enter at once, to save steps.


def basic_of(problem: ExactProblem, sizes: Array) -> Array:
    """The place of each term's largest variable. For a hard term it is the piece 0."""
    return np.where(problem.hard, 0, sizes.argmax(axis=2))[..., None]


class Correction:
    """The solver of that QP. It keeps its last Cholesky factor from one round to the next."""

    def __init__(self, problem: ExactProblem, data: Data):
        self._problem, self._data, self._d = problem, data, problem.d[problem.y].astype(float)
        self.unit = float(data.gram.diagonal.mean()) or 1.0  # turns a variable into a score
        self._rho = PENALTY * self.unit * problem.fit_intercept
        self._factored: tuple[bytes, Any] = b"", None

    def __call__(self, gradient: Array, excess: Array, room: Array) -> tuple[Array, Array, Array]:
        """The changes of the variables and of the intercept, and the new basic variables."""
        data, problem = self._data, self._problem
        change, multiplier, free = np.zeros(room.shape), np.zeros(data.T), room > 0
        movable = problem.hard[:, None] | (problem.cost != 0)[..., None]
        stationary, updates = False, MULTIPLIER_UPDATES * problem.fit_intercept
        for _ in range(MOST_STEPS):
            # The reduced gradient is that of the augmented Lagrangian, less the basic variable's.
            basic = basic_of(problem, room + change)
            B = data.scale * centre(np.einsum("igp,igpc->ic", change, self._d))
            penalty = self._rho * (data.scale * excess + B.sum(axis=0))
            S = data.gram.scores(data.gram.coef_of(B)) + multiplier + penalty
            reduced = gradient - np.einsum("igpc,ic->igp", self._d, S)
            reduced -= np.take_along_axis(reduced, basic, 2)
            free = free | (room + change > 0)
            if stationary:  # Pricing frees variables. If it finds none, the multiplier moves.
                least = max(NEGLIGIBLE, ENTERING_SHARE * reduced[~free].max(initial=0))
                entering = movable & ~free & (reduced > least)
                if not (entering.any() or updates):
                    break
                if not entering.any():
                    multiplier, updates, stationary = multiplier + penalty, updates - 1, False
                    continue
                free |= entering
            np.put_along_axis(free, basic, False, 2)
            step = self._newton_step(free, basic, reduced)
            with np.errstate(all="ignore"):  # The ratio test stops the step at the first bound.
                ratios = np.where(step < 0, (room + change) / -step, np.inf)
            ratios[:, problem.hard, 0] = np.inf
            length = min(1.0, ratios.min())
            blocked, stationary = ratios <= length, length == 1
            change, free = np.where(blocked, -room, change + length * step), free & ~blocked
        return change, multiplier + penalty, basic_of(problem, room + change)

    def _newton_step(self, free: Array, basic: Array, reduced: Array) -> Array:
        """The step to the maximum over the free variables. The basic ones make up for it."""
        step, key = np.zeros(free.shape), free.tobytes() + basic.tobytes()
        if not free.any():
            return step
        if key != self._factored[0]:
            self._factored = b"", None  # two factors at once might not fit
            self._factored = key, self._factor(free, basic)
        step[free] = cho_solve(self._factored[1], reduced[free], check_finite=False)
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
        H.flat[:: len(H) + 1] += RIDGE * np.maximum(H.diagonal(), LEAST_DIAGONAL * self.unit)
        return cho_factor(H.T, overwrite_a=True, check_finite=False)
