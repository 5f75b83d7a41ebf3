"""The terms of every class, laid out as arrays of one shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...basics import rounding
from ...basics.coding import Array, centre
from .terms import Convex, Term

#: The leads of the own class at which we look for a loss to be flat, the largest first.
LEADS = 2.0 ** np.arange(20, -11, -1)


@dataclass(frozen=True, eq=False)
class Pieces:
    """For a row of class y and cost 1, the loss is the maximum over the variables a ≥ 0 of

        t0[y] − D0[y]·S + Σ_j a_j (t[y, j] − D[y, j]·S) − ½‖a·bend[y]‖².

    Each variable is at most upper[y, j]. The last variables come in groups of `width`, which add
    up to totals[y]. The first of each group has no piece, and takes what the others leave.
    """

    D: Array  # T×J×T
    t: Array
    upper: Array
    bend: Array  # T×J×(curved terms)
    totals: Array  # T×(groups)
    width: int
    D0: Array
    t0: Array
    #: For each class: where each term starts among the J variables, its cap and its curvature.
    terms: list[tuple[Array, Array, Array]]

    @classmethod
    def of(cls, losses: list[Convex], hull: Array) -> "Pieces":
        """`hull` marks, for each class, the scores that must be at least −m."""
        T = len(losses)
        affine, singles, groups = np.empty((T, T + 1)), [], []
        for y, loss in enumerate(losses):
            affine[y], terms = _from_flattest_point(loss, centre(np.eye(T)[y]))
            faces = np.c_[-np.eye(T), np.full(T, -1 / (T - 1))][hull[y]]
            terms = [*map(_scaled, terms), *(Term(face[None], np.inf) for face in faces)]
            singles.append([term for term in terms if not _is_group(term)])
            groups.append([term for term in terms if _is_group(term)])
        first = max(1, *(sum(len(term.pieces) for term in terms) for terms in singles))
        width = 1 + max((len(term.pieces) for terms in groups for term in terms), default=0)
        G = max(map(len, groups))
        J, Q = first + G * width, max(len(loss.curved) for loss in losses)

        pieces, upper, bend = np.zeros((T, J, T + 1)), np.zeros((T, J)), np.zeros((T, J, Q))
        upper[:, first::width], totals, layouts = np.inf, np.ones((T, G)), []
        for y in range(T):
            starts = np.cumsum([0, *(len(term.pieces) for term in singles[y])])[:-1].tolist()
            starts += [first + 1 + g * width for g in range(len(groups[y]))]
            terms, curved = singles[y] + groups[y], 0
            for start, term in zip(starts, terms):
                entries = slice(start, start + len(term.pieces))
                pieces[y, entries] = term.pieces
                upper[y, entries] = np.inf if _is_group(term) else term.cap
                if term.curvature:
                    bend[y, entries, curved], curved = np.sqrt(term.curvature), curved + 1
            totals[y, : len(groups[y])] = [term.cap for term in groups[y]]
            caps, curvatures = (np.array([term[k] for term in terms]) for k in (1, 2))
            layouts.append((np.array(starts), caps, curvatures))
        D, t = 0.0 - pieces[..., :-1], pieces[..., -1]
        return cls(D, t, upper, bend, totals, width, 0.0 - affine[:, :-1], affine[:, -1], layouts)

    @cached_property
    def sums(self) -> Array:
        """J×(groups), so that a @ sums has the sum of each group of the variables a."""
        J, G = self.t.shape[1], self.totals.shape[1]
        return np.eye(J)[:, J - G * self.width :].reshape(J, G, self.width).sum(axis=2)

    @cached_property
    def H(self) -> Array:
        """For each class, the Hessian of ½‖a·bend‖²."""
        return self.bend @ self.bend.transpose(0, 2, 1)

    @property
    def sparse(self) -> bool:
        """Whether a row that its own class wins by enough drops out of f."""
        wrong = ~np.eye(len(self.D), dtype=bool)[:, None]
        return bool((centre(self.D) * wrong <= 1e-12).all() and np.allclose(centre(self.D0), 0))

    def loss(self, S: Array, y: Array, error: Array | None = None) -> Array:
        """Of each row, without its hard constraints. With `error`, the most that it may be."""
        losses, blur = np.empty(len(S)), rounding.piece(S.shape[1])
        if error is not None:
            error = error + blur * np.abs(S).max(axis=1, keepdims=True)
        for c, (starts, caps, curvatures) in enumerate(self.terms):
            rows = np.flatnonzero(y == c)
            D, t = np.vstack([self.D[c], self.D0[c]]), np.append(self.t[c], self.t0[c])
            u = t - S[rows] @ D.T
            if error is not None:
                u += error[rows] * np.abs(D).sum(axis=1) + blur * np.abs(t)
            losses[rows] = u[:, -1]
            if starts.size:
                u = np.maximum(np.maximum.reduceat(u[:, :-1], starts, axis=1), 0)
                straight = np.where(caps < np.inf, caps, 0)
                a = np.where(
                    curvatures > 0, np.minimum(u / np.maximum(curvatures, 1e-150), caps), straight
                )
                losses[rows] += (a * (u - curvatures * a / 2)).sum(axis=1)
        return losses


def _from_flattest_point(loss: Convex, direction: Array) -> tuple[Array, list[Term]]:
    """The loss as an affine part and terms that are 0 where it is flattest.

    From a steep base piece, the dual's variables would have to cancel that slope, and lose digits.
    """
    best, least = None, np.inf
    for lead in LEADS:
        affine, terms = loss.terms(at=np.r_[lead * direction, 1])
        if (slope := np.abs(centre(affine[:-1])).sum()) < least or best is None:
            best, least = (affine, terms), slope
        if least == 0:
            break
    assert best is not None
    return best


def _is_group(term: Term) -> bool:
    return len(term.pieces) > 1 and term.cap < np.inf


def _scaled(term: Term) -> Term:
    """The same term with slopes near 1, so that its variables are of the size of B."""
    size = float(np.abs(term.pieces[:, :-1]).max()) or 1.0
    if size == 1:
        return term
    size = 2.0 ** round(np.log2(size))  # a power of 2 adds no rounding
    return Term(term.pieces / size, term.cap * size, term.curvature / size**2)
