"""The terms of every kind of row, laid out as arrays of one shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...basics import memory, rounding
from ...basics.coding import Array, centre
from .kinds import ByKind, Pattern
from .terms import Convex, Term

#: The leads of the own class at which we look for a loss to be flat, the largest first.
LEADS = 2.0 ** np.arange(20, -11, -1)


@dataclass(frozen=True, eq=False)
class Pieces:
    """For a row of kind k and cost 1, the loss is the maximum over the variables a ≥ 0 of

        t0[k] − D0[k]·S + Σ_j a_j (t[k, j] − D[k, j]·S) − ½‖a·R[k]‖².

    Each variable is at most upper[k, j]. The last variables come in groups of `width`, which add
    up to totals[k]. The first of each group has no piece, and takes what the others leave.
    """

    kind: Array  # of each row
    own: Array  # the class of each kind
    D: Array  # kinds × J × T
    t: Array
    D0: Array
    t0: Array
    R: Array  # kinds × J × curved terms
    upper: Array
    totals: Array  # kinds × groups
    width: int
    # Each is kinds × terms: where a term starts among the J variables, its cap and its curvature.
    starts: Array
    caps: Array
    curvatures: Array

    @classmethod
    def of(
        cls, kind: Array, patterns: list[Pattern], losses: list[Convex], hull: Array
    ) -> "Pieces":
        """There is a loss for each pattern, and a row of `hull` for each class."""
        K, T = kind.max() + 1, len(hull)
        own, affine, singles, groups = np.empty(K, dtype=int), np.empty((K, T + 1)), [], []
        for pattern, loss in zip(patterns, losses):
            at = _flattest_point(loss, centre(np.eye(T)[pattern.own]))
            own[pattern.kinds], affine[pattern.kinds] = pattern.own, loss.linear_part(at)
            faces = np.c_[-np.eye(T), np.full(T, -1 / (T - 1))][hull[pattern.own]]
            terms = [*map(_scaled, loss.terms(at)), *(Term(x[None, None], np.inf) for x in faces)]
            singles.append([term for term in terms if not _is_group(term)])
            groups.append([term for term in terms if _is_group(term)])
        first = max(1, *(sum(len(term.pieces) for term in terms) for terms in singles))
        width = 1 + max((len(term.pieces) for terms in groups for term in terms), default=0)
        G, most_terms = (
            max(map(len, groups)),
            max(1, *(len(a + b) for a, b in zip(singles, groups))),
        )
        J, Q = first + G * width, max(len(loss.curved) for loss in losses)
        what = f"the table of {J:,} pieces for each of {K:,} kinds of row"
        memory.require(3.0 * K * J * (T + Q + J), what, "Use fewer rows, or a simpler loss.")

        pieces, upper, R = np.zeros((K, J, T + 1)), np.zeros((K, J)), np.zeros((K, J, Q))
        upper[:, first::width], totals = np.inf, np.ones((K, G))
        starts, (caps, curvatures) = np.full((K, most_terms), J), np.zeros((2, K, most_terms))
        for (kinds, *_), single, grouped in zip(patterns, singles, groups):
            places = np.cumsum([0, *(len(term.pieces) for term in single)])[:-1].tolist()
            places += [first + 1 + g * width for g in range(len(grouped))]
            curved = 0
            for k, (start, term) in enumerate(zip(places, single + grouped)):
                entries = kinds, slice(start, start + len(term.pieces))
                starts[kinds, k], caps[kinds, k], curvatures[kinds, k] = start, *term[1:]
                pieces[entries] = term.pieces.swapaxes(0, 1)
                upper[entries] = np.inf if _is_group(term) else caps[kinds, k, None]
                if np.any(term.curvature):
                    R[*entries, curved], curved = np.sqrt(curvatures[kinds, k, None]), curved + 1
            totals[kinds, : len(grouped)] = caps[kinds, len(single) : len(places)]
        coefficients = 0.0 - pieces[..., :-1], pieces[..., -1], 0.0 - affine[:, :-1], affine[:, -1]
        return cls(kind, own, *coefficients, R, upper, totals, width, starts, caps, curvatures)

    @cached_property
    def sums(self) -> Array:
        """J×(groups), so that a @ sums has the sum of each group of the variables a."""
        J, G = self.t.shape[1], self.totals.shape[1]
        return np.eye(J)[:, J - G * self.width :].reshape(J, G, self.width).sum(axis=2)

    @cached_property
    def H(self) -> Array:
        """For each kind, the Hessian of ½‖a·R‖²."""
        return self.R @ self.R.transpose(0, 2, 1)

    @cached_property
    def sparse(self) -> bool:
        """Whether a row that its own class wins by enough drops out of f."""
        wrong = self.own[:, None, None] != np.arange(self.D.shape[2])
        return bool((centre(self.D) * wrong <= 1e-12).all() and np.allclose(centre(self.D0), 0))

    def loss(self, S: Array, by_kind: ByKind, error: Array | None = None) -> Array:
        """Of each row, without its hard constraints. With `error`, the most that it may be."""
        kind, (D, t), blur = by_kind.kind, self._with_affine_part, rounding.piece(S.shape[1])
        u = t[kind] - by_kind(S, D)
        if error is not None:
            error = error + blur * np.abs(S).max(axis=1, keepdims=True)
            u += error * np.abs(D).sum(axis=1)[kind] + blur * np.abs(t[kind])
        affine, u[:, -1] = u[:, -1].copy(), 0  # the terms that a kind lacks start there
        starts = self.starts[kind] + u.shape[1] * np.arange(len(u))[:, None]
        u = np.maximum(np.maximum.reduceat(u.ravel(), starts.ravel()), 0).reshape(starts.shape)
        caps, curvatures = self.caps[kind], self.curvatures[kind]
        straight = np.where(caps < np.inf, caps, 0)
        a = np.where(curvatures > 0, np.minimum(u / np.maximum(curvatures, 1e-150), caps), straight)
        return affine + (a * (u - curvatures * a / 2)).sum(axis=1)

    @cached_property
    def _with_affine_part(self) -> tuple[Array, Array]:
        """Dᵀ and t, with the affine part as one more piece."""
        D = np.concatenate([self.D, self.D0[:, None]], axis=1)
        return D.transpose(0, 2, 1), np.c_[self.t, self.t0]


def _flattest_point(loss: Convex, direction: Array) -> Array:
    """For each kind: the scores along this direction at which the loss is flattest, and then 1.

    The dual's variables are 0 there. From a steep base piece, they would have to cancel that slope,
    and lose digits.
    """
    best, least = np.empty(loss.affine.shape), np.full(len(loss.affine), np.inf)
    for lead in LEADS:
        at = np.broadcast_to(np.r_[lead * direction, 1], best.shape)
        slope = np.abs(centre(loss.linear_part(at)[:, :-1])).sum(axis=1)
        best[slope < least], least = at[0], np.minimum(least, slope)
        if not least.any():
            break
    return best


def _is_group(term: Term) -> bool:
    return len(term.pieces) > 1 and bool(np.max(term.cap) < np.inf)


def _scaled(term: Term) -> Term:
    """The same term with slopes near 1, so that its variables are of the size of B."""
    size = np.abs(term.pieces[..., :-1]).max(axis=(0, 2))
    if (size == 1).all():
        return term
    size = 2.0 ** np.round(np.log2(np.where(size, size, 1)))  # a power of 2 adds no rounding
    return Term(term.pieces / size[:, None], term.cap * size, term.curvature / size**2)
