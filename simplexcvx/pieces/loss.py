"""A user's loss function on the rows of one problem, and the check of how it was read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from ..coding import Array, centre
from . import reader
from .table import Pieces
from .terms import Unreadable

Function = Callable[[cp.Expression, Array], cp.Expression]
AGREE = 1e-12  # as a share of the largest term: some thousands of roundings


@dataclass(frozen=True)
class Loss:
    function: Function
    own: Array

    def values(self, S: Array) -> Array:
        return np.asarray(self.function(cp.Constant(S), self.own.copy()).value, dtype=float)

    def pieces(self, hull: Array, *, thorough: bool) -> Pieces:
        """Read it on one row of each class, and hold that against the function on all rows."""
        T = self.own.shape[1]
        scores = cp.Variable((T, T))
        try:
            expression = self.function(scores, np.eye(T, dtype=bool))
            alike = expression.shape == (T,) and expression.is_convex()
        except Exception:  # it has just worked on our own rows, so it is tied to their number
            alike = False
        if not alike:
            raise Unreadable("depends on the number of rows")
        pieces = Pieces.of(reader.read(expression, scores), hull)
        for S in self._samples(thorough):
            self.check(pieces, centre(S))
        return pieces

    def check(self, pieces: Pieces, S: Array) -> None:
        y = self.own.argmax(axis=1)
        read, shift = pieces.loss(S, y), AGREE * (1 + np.abs(S).max(axis=1, keepdims=True))
        leeway = pieces.loss(S, y, error=shift) - read + AGREE * np.abs(read)
        if not (np.abs(self.values(S) - read) <= leeway).all():
            raise Unreadable("differs between rows of the same class and scores")

    def _samples(self, thorough: bool) -> Iterator[Array]:
        rng, T = np.random.default_rng(0), self.own.shape[1]
        for size in np.geomspace(1e-3, 1e3, 7 if thorough else 3):
            yield size * rng.normal(size=self.own.shape)
        # A piece of a wide maximum is seldom on top by chance, so put each score at each end.
        for end in np.r_[np.eye(T), -np.eye(T)] if thorough else ():
            yield 100 * end + rng.normal(size=self.own.shape)
