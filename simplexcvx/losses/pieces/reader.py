"""Read the tape of a piecewise linear or quadratic loss into the table of its pieces."""

import numpy as np

from ...basics import memory
from ...basics.coding import Array
from .. import atoms
from ..tape import Tape, Unreadable
from . import terms
from .kinds import Pattern, patterns_of
from .table import Pieces
from .terms import Convex

FLOATS_PER_ENTRY = 10.0  # of a piece, at the peak of reading `ww`
# For a loss that differs from row to row, these limits were set by trial.
LARGE_TABLE = 1e7  # floats. No dual program is that large, and Newton's method needs no table
WIDE = 32  # pieces of one maximum. Beyond that, CVXPY is quicker, since it multiplies nothing out


def read(tape: Tape, y: Array, hull: Array, smooth: bool = False) -> Pieces:
    """The rows have the classes y. `hull` marks, for each class, the scores that must be ≥ −m.

    `smooth` says whether Newton's method could take the loss instead.
    """
    for atom, *_ in tape.operations:
        if not (
            isinstance(atom, atoms.Identity | atoms.Maximum | atoms.HuberOfHinge)
            or atom == atoms.SQUARE
        ):
            raise Unreadable(f"uses the atom {atom.name}, which we cannot read into pieces")
    kind, patterns = patterns_of(tape, y)
    entries, T = sum(pattern.constants.size for pattern in patterns), tape.shape[1]
    by_row = kind.max() >= T
    if by_row and smooth and entries * T > LARGE_TABLE:
        raise Unreadable("has too many pieces that differ from row to row")
    what = f"reading a loss of {entries:,} distinct pieces in {T:,} classes"
    memory.require(FLOATS_PER_ENTRY * entries * T, what, "Use fewer classes, or 'sh-relaxed'.")
    losses = [_Reader(pattern, T).entry(len(pattern.atoms) - 1) for pattern in patterns]
    widest = max((len(pieces) for loss in losses for pieces in loss.maxima), default=0)
    if by_row and widest > max(WIDE, 4 * T):
        raise Unreadable(f"multiplies out to {widest} pieces that differ from row to row")
    return Pieces.of(kind, patterns, losses, hull)


class _Reader:
    def __init__(self, pattern: Pattern, T: int):
        self._pattern, self._T = pattern, T
        self._known: dict[int, Convex] = {}

    def entry(self, e: int) -> Convex:
        pattern, T = self._pattern, self._T
        affine, parts = np.zeros((len(pattern.kinds), T + 1)), []
        affine[:, T] = pattern.constants[:, e]
        for term in range(pattern.bounds[e], pattern.bounds[e + 1]):
            column, weights = pattern.columns[term], pattern.weights[:, term]
            if column < T:
                affine[:, column] = weights
            elif (part := self._atom(column - T)).is_affine or weights.min() > 0:
                parts.append(part.times(weights))
            else:
                raise Unreadable("subtracts a convex function")
        return terms.total(affine, parts)

    def _atom(self, first: int) -> Convex:
        """The one whose inputs start at this entry."""
        if first not in self._known:
            atom, width = self._pattern.atoms[first] or (None, 0)
            inputs = [self.entry(first + k) for k in range(width)]
            if isinstance(atom, atoms.Identity):
                self._known[first] = inputs[0]
            elif isinstance(atom, atoms.Maximum):
                self._known[first] = terms.maximum(inputs)
            else:  # its inputs are x and −x, or just the one of them that can be positive
                M = atom.M if isinstance(atom, atoms.HuberOfHinge) else np.inf
                self._known[first] = terms.huber(
                    terms.maximum(inputs) if width > 1 else inputs[0], M
                )
        return self._known[first]
