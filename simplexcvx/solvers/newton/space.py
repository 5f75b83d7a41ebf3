"""The space in which `newton` moves: functions f with values in ℝ^(T−1), and their intercepts.

A point is one matrix. It stacks the coefficients of f, the intercept, and the values of f on the
training rows. Since it carries those values, an inner product needs no product with K.
"""

import numpy as np

from ...basics.coding import Array
from ...certificate import Bounds
from ...losses.tape import Expansion
from ..request import Request


class Space:
    def __init__(self, request: Request):
        assert request.structure.smooth, "the registry admits only smooth losses"
        self.data, self._tape = request.data, request.structure.smooth
        self._cost, self.width = request.C * request.data.weights, request.data.gram.width

    def point(self, a: Array, b: Array) -> Array:
        gram = self.data.gram
        values = gram.scores(a) if self.data.linear else gram.right_multiply(a.T).T
        return np.vstack([a, b * self.data.fit_intercept, values])

    def first_point(self, start: Bounds | None) -> Array:
        if start is None or start.model.objective == np.inf:
            return np.zeros((self.width + 1 + self.data.n, self.data.T - 1))
        inverse = self.data.codes / self.data.scale
        return self.point(start.model.coef @ inverse, start.model.intercept @ inverse)

    def refreshed(self, v: Array) -> Array:
        """Without the rounding that its values have gathered over the steps."""
        return self.point(v[: self.width], v[self.width])

    def model(self, v: Array) -> tuple[Array, Array]:
        coef, intercept = v[: self.width] @ self.data.codes.T, self.data.codes @ v[self.width]
        return coef if self.data.linear else self.data.gram.coef_of(coef), intercept

    def values(self, v: Array) -> Array:
        """f + b on the training rows."""
        return v[self.width + 1 :] + v[self.width]

    def scores(self, v: Array) -> Array:
        return (self.data.codes @ self.values(v).T).T  # class by class, as a tape has them

    def loss_at(self, v: Array) -> Expansion:
        return self._tape.at(self.scores(v), self._cost)

    def partner(self, v: Array) -> Array:
        """What the coefficients of another point are multiplied by, in an inner product with v."""
        return v[: self.width] if self.data.linear else v[self.width + 1 :]

    def inner(self, u: Array, v: Array, intercept: bool = True) -> float:
        return float(
            np.vdot(u[: self.width], self.partner(v)) + intercept * u[self.width] @ v[self.width]
        )

    def gradient(self, v: Array, G: Array) -> Array:
        """That of  ½‖f‖² + ⟨G, scores⟩  at v."""
        G = G @ self.data.codes
        return self.point(
            v[: self.width] + (self.data.gram.coef_of(G) if self.data.linear else G), G.sum(axis=0)
        )
