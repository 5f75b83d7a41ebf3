"""The step of `pg`: minimise ⟨gradient, V⟩ + ½‖V‖² in a `Metric`, with Y + V in the box.

Given the low-rank weights W = centred(V Fᵀ), the answer is clip(Y − (gradient + W F)/d). So there
are only T·rank unknowns, and Newton's method finds them (Becker, Fadili and Ochs, *On Quasi-Newton
Forward-Backward Splitting*, 2019). An intercept is one more weight, of a constant feature, that
costs nothing. Arrays are T×n.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ...basics.coding import Array
from ...duals.box import Box, first_zero
from ..threads import one_thread
from .metric import Metric, centred

ERROR = 0.2  # of the squared length of the step: by trial, a more exact one saves no products
MOST_STEPS = 100  # one or two are usual


class Move(NamedTuple):
    to: Array  # Y + V
    V: Array
    weighted: Array  # d·V
    image: Array  # centred(V Fᵀ)
    shift: Array | float  # of the intercept


class Projection:
    def __init__(self, box: Box, metric: Metric, B: Array):
        self._lower, self._upper = box.lower.T.copy(), box.upper.T.copy()
        self._F, self._d = metric
        self._rank = len(metric.F)
        self._charged = np.ones(self._rank)
        self._constant = 0.0
        if box.e.size:
            self._constant = np.sqrt(np.mean((metric.F**2).sum(axis=0) + metric.d))
            self._F = np.vstack([metric.F, np.full(B.shape[1], self._constant)])
            self._charged = np.append(self._charged, 0.0)
        self._newton = _Newton(self._F / np.sqrt(self._d), self._inside(B))

    def __call__(self, Y: Array, gradient: Array, last: Array) -> Move | None:
        """None if Newton's method does not converge. `last` is the previous answer."""
        F, d, newton = self._F, self._d, self._newton
        U = Y - gradient / d
        # Suppose that the entries at a bound stay there. Mostly they do, and one step ends it.
        guess = np.where(newton.free, U, last)
        W = newton.solve(self._image(guess - Y, guess))
        U -= W @ F / d
        before = None
        for _ in range(MOST_STEPS):
            new = self._clip(U)
            V = new - Y
            image, weighted = self._image(V, new), d * V
            miss = image - self._charged * W
            converged = np.vdot(miss, miss) <= ERROR * np.vdot(V, weighted)
            if not converged:
                sides = np.sign(U - new)
                newton.update(self._inside(U))
                # If no entry changed sides the last step was exact, and what is left is rounding.
                converged = before is not None and (sides == before).all() and not newton.refresh()
            if converged:
                shift = self._constant * W[:, -1] if self._constant else 0.0
                return Move(new, V, weighted, image[:, : self._rank], shift)
            step = newton.solve(miss)
            dU = step @ F / d
            length = self._length(U, new, miss, step, dU)
            W, U, before = W + length * step, U - length * dU, sides
        return None

    def _image(self, V: Array, new: Array) -> Array:
        """What W must come to. For an intercept: the classes' sums, which must come to 0."""
        image = V @ self._F.T
        if self._constant:
            image[:, -1] = self._constant * new.sum(axis=1)
        return centred(image)

    def _length(self, U: Array, new: Array, miss: Array, step: Array, dU: Array) -> float:
        """The best share of a Newton step, along which the objective is piecewise quadratic."""
        descent, curvature, dS = (
            np.vdot(miss, step),
            np.vdot(self._charged * step, step),
            self._d * dU,
        )

        def slope(share: float) -> float:
            return share * curvature - descent - np.vdot(self._clip(U - share * dU) - new, dS)

        return 1.0 if slope(1.0) <= 1e-3 * descent else first_zero(slope)

    def _clip(self, U: Array) -> Array:
        return np.minimum(np.maximum(U, self._lower), self._upper)

    def _inside(self, U: Array) -> Array:
        return (self._lower < U) & (U < self._upper)


class _Newton:
    """Newton's system: I + G Gᵀ over each class's free entries, tied by W being centred."""

    def __init__(self, G: Array, free: Array):
        self._rows, self.free = G.T.copy(), free
        self._inverses = np.empty((len(free), len(G), len(G)))
        self._wear = np.ones(len(free))  # entries that have come or gone since each was built
        self.refresh()

    def solve(self, right: Array) -> Array:
        apart = (self._inverses @ right[:, :, None])[:, :, 0]
        force = lapack.dpotrs(self._tie, np.add.reduce(apart))[0]
        return centred(apart - self._inverses @ force)

    def update(self, free: Array) -> None:
        """Follow a new set of free entries."""
        changed, self.free = free != self.free, free
        if classes := np.flatnonzero(changed.any(axis=1)).tolist():
            with one_thread(True):
                for c in classes:
                    self._follow(c, changed[c])
                self._factor_tie()

    def refresh(self) -> bool:
        """Build anew the inverses that updates have worn. Return whether there were any."""
        worn = np.flatnonzero(self._wear).tolist()
        with one_thread(True):
            for c in worn:
                self._build(c)
            self._factor_tie()
        return bool(worn)

    def _follow(self, c: int, changed: Array) -> None:
        """By Woodbury's identity, unless building anew is cheaper, or is due."""
        rows, inverse = self._rows[changed], self._inverses[c]
        self._wear[c] += len(rows)
        if len(rows) > len(inverse) / 2 or self._wear[c] > 2 * len(inverse):
            self._build(c)
            return
        # Taking `left` for the transpose of `right` would let the rounding explode.
        left, right = inverse @ rows.T, rows @ inverse
        core = right @ rows.T
        core.flat[:: len(core) + 1] += np.where(self.free[c, changed], 1.0, -1.0)
        inverse -= left @ (np.linalg.inv(core) @ right)

    def _build(self, c: int) -> None:
        rows = self._rows[self.free[c]]
        system = rows.T @ rows
        system.flat[:: len(system) + 1] += 1
        root = lapack.dtrtri(lapack.dpotrf(system.T, lower=True)[0], lower=True)[0]
        self._inverses[c], self._wear[c] = root.T @ root, 0

    def _factor_tie(self) -> None:
        self._tie = lapack.dpotrf(np.add.reduce(self._inverses).T)[0]
