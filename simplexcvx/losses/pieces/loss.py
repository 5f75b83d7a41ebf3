"""A loss on the rows of one problem, and the checks of how it was read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise.elementwise import Elementwise

from ...basics.checks import dense
from ...basics.coding import Array, centre
from ...expressions.convexity import require_convex
from ...expressions.copies import Stated
from ...expressions.owners import require_no_foreign
from . import reader
from .table import Pieces
from .terms import Unreadable

Function = Callable[[cp.Expression, Array], cp.Expression]
AGREE = 1e-12  # as a share of the terms of a loss: some thousands of roundings


@dataclass(frozen=True)
class Loss:
    """The function is called on these rows once, and every solver gets a copy of that result."""

    stated: Stated
    own: Array

    @classmethod
    def of(cls, function: Function, own: Array) -> Self:
        scores = cp.Variable(own.shape)
        expression = function(scores, own.copy())
        require_convex("loss", expression, (len(own),), "one entry per row")
        require_no_foreign("The loss", expression)
        return cls(Stated.of(expression, scores), own)

    def pieces(self, function: Function, hull: Array) -> Pieces:
        """Read its function on one row of each class, and hold that against all rows."""
        T, rng = self.own.shape[1], np.random.default_rng(0)
        try:
            per_class = Loss.of(function, np.eye(T, dtype=bool)).stated
        except Exception:  # it has just worked on our own rows, so it is tied to their number
            raise Unreadable("depends on the number of rows") from None
        pieces = Pieces.of(reader.read(per_class.expression, per_class.argument), hull)
        self._require_alike(per_class.expression, rng)
        for size in (1e-3, 1, 30, 1e3):
            self.check(pieces, centre(size * rng.normal(size=self.own.shape)))
        return pieces

    def check(self, pieces: Pieces, S: Array) -> None:
        """The pieces give the function's values at these scores."""
        y, T = self.own.argmax(axis=1), S.shape[1]
        read, shift = pieces.loss(S, y), AGREE * (1 + np.abs(S).max(axis=1, keepdims=True))
        # Terms that cancel to 0 in the pieces may leave their rounding in the function.
        usual = np.abs(pieces.loss(centre(-np.eye(T)), np.arange(T))).max()
        leeway = pieces.loss(S, y, error=shift) - read + usual * shift[:, 0] + AGREE * np.abs(read)
        if not (np.abs(self.stated.values(S) - read) <= leeway).all():
            raise Unreadable("does not have the values of the pieces that we read from it")

    def _require_alike(self, per_class: Any, rng: np.random.Generator) -> None:
        """Every row has the expression of its class.

        Values cannot show that, since a piece may be on top only where no sample falls. So each
        atom is replaced by a smooth function, in which every piece counts everywhere.
        """
        y, T = self.own.argmax(axis=1), self.own.shape[1]
        probes = rng.normal(size=(8, T, T))
        expected = np.array([_smoothed(per_class, probe, {}) for probe in probes])
        for _ in range(3):  # rows of one class get different probes, so that mixing them shows
            drawn = rng.integers(len(probes), size=len(y))
            found = _smoothed(self.stated.expression, probes[drawn, y], {})
            if not np.abs(found - expected[drawn, y]).max() <= AGREE * np.abs(expected).max():
                raise Unreadable("differs between rows of the same class and scores")


def _smoothed(expression: Any, S: Array, known: dict[int, Any]) -> Any:
    if expression.is_constant():
        return np.nan_to_num(dense(expression.value), neginf=-1e30)
    if not expression.args:  # a variable of the user's own has no value, and so matches nothing
        return S if expression.shape == S.shape else np.full(expression.shape, np.nan)
    if id(expression) not in known:
        values = [_smoothed(argument, S, known) for argument in expression.args]
        if expression.is_atom_affine():
            value = expression.numeric(values)
        elif isinstance(expression, Elementwise):
            value = sum(_bent(each) for each in values)
        else:
            value = _bent(values[0]).sum(axis=getattr(expression, "axis", None))
            value = value + sum(_bent(each).sum() for each in values[1:])
        known[id(expression)] = np.reshape(value, expression.shape)
    return known[id(expression)]


def _bent(x: Array) -> Array:
    """It rises everywhere, has no symmetry, and notices a relative change at any size."""
    x = np.arcsinh(x)
    return x + np.hypot(x, 1) / 2 - 0.5
