"""Convex functions of one row's scores, as sums of maxima of affine pieces.

A piece has T + 1 numbers: the coefficient of each score, and then a constant. Each object here
stands for all the kinds of one pattern at once, so a piece is an array of kinds × (T + 1).
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...basics.coding import Array
from ..tape import MOST_PIECES, Unreadable


class Term(NamedTuple):
    """The largest  a·u − curvature·a²/2  over 0 ≤ a ≤ cap, where u is the largest of the pieces.

    A hinge has no curvature, a squared hinge no cap, and a Huber loss both. With neither, it is the
    hard constraint u ≤ 0.
    """

    pieces: Array
    cap: Array | float  # for each kind, or for all
    curvature: Array | float = 0.0


@dataclass(frozen=True)
class Convex:
    """affine + Σ max(pieces) + Σ curved terms"""

    affine: Array
    maxima: tuple[Array, ...] = ()
    curved: tuple[Term, ...] = ()

    @property
    def is_affine(self) -> bool:
        return not (self.maxima or self.curved)

    def times(self, weights: Array) -> "Convex":
        if (weights == 1).all():
            return self
        curved = (Term(pieces, cap * weights, q / weights) for pieces, cap, q in self.curved)
        maxima = (weights[:, None] * pieces for pieces in self.maxima)
        return Convex(weights[:, None] * self.affine, tuple(maxima), tuple(curved))

    def pieces(self) -> Array:
        """As a single maximum. A sum of maxima is the maximum over every choice of pieces."""
        if self.curved:
            raise Unreadable("takes a maximum or a square over a sum that has a square in it")
        pieces = self.affine[None]
        for maximum in self.maxima:
            pieces = _distinct(one + other for one in pieces for other in maximum)
        return pieces

    def linear_part(self, at: Array) -> Array:
        """The affine part, with the piece of each maximum that is on top at the scores `at`."""
        tops = (pieces[_top(pieces, at), np.arange(len(at))] for pieces in self.maxima)
        return sum(tops, self.affine)

    def terms(self, at: Array) -> list[Term]:
        """What is left besides `linear_part`. None of its maxima adds anything at `at`."""
        terms, kinds = list(self.curved), np.arange(len(at))
        for pieces in self.maxima:
            top, others = _top(pieces, at), np.arange(len(pieces) - 1)[:, None]
            terms.append(
                Term(pieces[others + (others >= top), kinds] - pieces[top, kinds], cap=1.0)
            )
        return terms


def total(affine: Array, parts: list[Convex]) -> Convex:
    return Convex(
        sum((part.affine for part in parts), affine),
        tuple(maximum for part in parts for maximum in part.maxima),
        tuple(term for part in parts for term in part.curved),
    )


def maximum(parts: list[Convex]) -> Convex:
    zero = np.zeros_like(parts[0].affine)
    if any(part.curved for part in parts):
        return Convex(zero, curved=(_maximum_of_squares(parts),))
    pieces = _distinct(piece for part in parts for piece in part.pieces())
    return Convex(zero, maxima=(pieces,)) if len(pieces) > 1 else Convex(pieces[0])


def huber(part: Convex, M: float) -> Convex:
    """x² up to M and linear beyond, of an x that is never negative. M = ∞ gives the square."""
    pieces = part.pieces()
    pieces = pieces[pieces[..., :-1].any(axis=(1, 2)) | (pieces[..., -1] > 0).any(axis=1)]
    terms = (Term(pieces, cap=2 * M, curvature=0.5),) if len(pieces) and M else ()
    return Convex(np.zeros_like(part.affine), curved=terms)


def _top(pieces: Array, at: Array) -> Array:
    return np.einsum("jkc,kc->jk", pieces, at).argmax(axis=0)


def _maximum_of_squares(parts: list[Convex]) -> Term:
    """It is the square of the maximum."""
    pieces: list[Array] = []
    for part in parts:
        is_constant = part.is_affine and not part.affine[:, :-1].any()
        if is_constant and part.affine[:, -1].max() <= 0:
            continue
        if part.maxima or part.affine.any() or [np.min(x.cap) for x in part.curved] != [np.inf]:
            raise Unreadable("takes the maximum of a square and something that is no square")
        square = part.curved[0]
        pieces.extend(square.pieces / np.sqrt(2 * np.reshape(square.curvature, (-1, 1))))
    return Term(_distinct(pieces), cap=np.inf, curvature=0.5)


def _distinct(pieces: Iterable[Array]) -> Array:
    """Of parallel pieces, only the highest. A piece that −∞ masks goes, unless all are masked."""
    highest: dict[bytes, Array] = {}
    for piece in pieces:
        if piece[0, -1] > -np.inf:
            slope = (piece[:, :-1] + 0.0).tobytes()  # −0.0 has other bytes than 0.0
            highest[slope] = np.maximum(highest.get(slope, piece), piece) + 0.0
        if len(highest) > max(MOST_PIECES, 2 * piece.shape[1]):
            raise Unreadable(
                f"has a maximum or a square that multiplies out to over {MOST_PIECES} pieces"
            )
    return np.array([*highest.values()] or [piece])
