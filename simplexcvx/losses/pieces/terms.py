"""Convex functions of one row's scores, as sums of maxima of affine pieces.

A piece is an array of T + 1 numbers: the coefficient of each score, and then a constant.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...basics.coding import Array

MOST_PIECES = 256  # of a maximum that is multiplied out: solvers factor a matrix this wide per row


class Unreadable(ValueError):
    """Why a loss cannot be read in this way. The message follows "The loss" in a sentence."""


class Term(NamedTuple):
    """The largest  a·u − curvature·a²/2  over 0 ≤ a ≤ cap, where u is the largest of the pieces.

    A hinge has no curvature, a squared hinge no cap, and a Huber loss both. With neither, it is the
    hard constraint u ≤ 0.
    """

    pieces: Array
    cap: float
    curvature: float = 0.0


@dataclass(frozen=True)
class Convex:
    """affine + Σ max(pieces) + Σ curved terms"""

    affine: Array
    maxima: tuple[Array, ...] = ()
    curved: tuple[Term, ...] = ()

    def times(self, weight: float) -> "Convex":
        if weight == 1:
            return self
        curved = (Term(pieces, cap * weight, q / weight) for pieces, cap, q in self.curved)
        return Convex(weight * self.affine, tuple(weight * m for m in self.maxima), tuple(curved))

    def pieces(self) -> Array:
        """As a single maximum. A sum of maxima is the maximum over every choice of pieces."""
        if self.curved:
            raise Unreadable("takes a maximum or a square over a sum that has a square in it")
        pieces = self.affine[None]
        for maximum in self.maxima:
            pieces = _distinct((pieces[:, None] + maximum).reshape(-1, len(self.affine)))
        return pieces

    def terms(self, at: Array) -> tuple[Array, list[Term]]:
        """As an affine part and terms, such that no maximum adds to it at the scores `at`."""
        affine, terms = self.affine, list(self.curved)
        for pieces in self.maxima:
            top = int((pieces @ at).argmax())
            others = np.concatenate([pieces[:top], pieces[top + 1 :]])
            affine = affine + pieces[top]
            terms.append(Term(others - pieces[top], cap=1.0))
        return affine, terms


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
    pieces = _distinct(np.concatenate([part.pieces() for part in parts]))
    return Convex(zero, maxima=(pieces,)) if len(pieces) > 1 else Convex(pieces[0])


def huber(part: Convex, M: float) -> Convex:
    """x² up to M and linear beyond, of an x that is never negative. M = ∞ gives the square."""
    pieces = part.pieces()
    pieces = pieces[pieces[:, :-1].any(axis=1) | (pieces[:, -1] > 0)]
    terms = (Term(pieces, cap=2 * M, curvature=0.5),) if len(pieces) and M else ()
    return Convex(np.zeros_like(part.affine), curved=terms)


def _maximum_of_squares(parts: list[Convex]) -> Term:
    """It is the square of the maximum."""
    pieces = []
    for part in parts:
        if not (part.curved or part.maxima or part.affine[:-1].any()) and part.affine[-1] <= 0:
            continue
        if part.maxima or part.affine.any() or [term.cap for term in part.curved] != [np.inf]:
            raise Unreadable("takes the maximum of a square and something that is no square")
        pieces.append(part.curved[0].pieces / np.sqrt(2 * part.curved[0].curvature))
    return Term(_distinct(np.concatenate(pieces)), cap=np.inf, curvature=0.5)


def _distinct(pieces: Array) -> Array:
    """Of parallel pieces, only the highest."""
    highest: dict[bytes, Array] = {}
    for piece in pieces + 0.0:  # −0.0 has other bytes than 0.0
        if piece[-1] == -np.inf and len(pieces) > 1:
            continue
        slope = piece[:-1].tobytes()
        if slope not in highest or piece[-1] > highest[slope][-1]:
            highest[slope] = piece
    if len(highest) > max(MOST_PIECES, 2 * pieces.shape[1]):
        raise Unreadable(
            f"has a maximum or a square that multiplies out to over {MOST_PIECES} pieces"
        )
    return np.array([*highest.values()] or pieces[:1])
