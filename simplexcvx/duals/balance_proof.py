"""The proof that exactly balanced variables lie near those of a dual of pieces.

Variables in floating point meet an intercept's equality only to rounding. The optimal intercept
prices what is left, and can be of any size, so a lower bound needs this proof.

The equality sees only the total x of each piece's variables in each kind of row. Any totals within
their bounds can be reached by moving those variables by as much. Where there are many kinds, only a
few may move, and the others add a fixed amount to the column sums of B. So the question is small,
whatever n is: how far is x from a solution of  A·x + A0·fixed = 0,  lower ≤ x ≤ upper?
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..basics import rounding
from ..basics.coding import Array, centre
from .piece_dual import PieceDual

WELL_CONDITIONED = 1e8  # the inverse of such a matrix is right to about half its digits


class Repair(NamedTuple):
    """The most that it takes to balance some variables exactly."""

    moved: float  # of B's mass
    lost: float  # of the dual's terms other than −½‖f‖²


def repair(dual: PieceDual, variables: Array) -> Repair | None:
    """None if no exactly balanced point was found."""
    totals = _Totals(dual, variables)
    if (change := totals.by_interior_variables()) is None and (change := totals.exactly()) is None:
        return None
    pieces, moving = dual.pieces, totals.moving
    changes = np.zeros(pieces.t.shape)
    np.add.at(changes, dual.kind, totals.rounding * variables)
    changes[moving] += change[:-1].reshape(len(moving), -1)
    slopes = np.zeros(pieces.t.shape)
    np.maximum.at(slopes, dual.kind, np.abs(dual.gradient(variables, np.zeros(dual.B0.shape))))
    lost = (changes * slopes).sum()
    lost += (changes[:, :, None] * pieces.R).sum() ** 2 / (2 * dual.cost.min())
    return Repair(float((changes[:, :, None] * np.abs(pieces.D)).sum()), float(lost))


def _moving_kinds(dual: PieceDual, variables: Array) -> Array:
    """At most 3T kinds, which between them are likely to have room in every direction."""
    pieces, T = dual.pieces, dual.data.T
    if len(pieces.t) <= 3 * T:
        return np.arange(len(pieces.t))
    # Those whose free variables span the most, and of each class the rows with least and most in B.
    rows, entries = np.nonzero((0 < variables) & (variables < dual.upper))
    directions, _, highest = dual.subproblem(variables, rows, entries)
    room = np.minimum(variables[rows, entries], highest - variables[rows, entries])
    spanning = linalg.qr(centre(directions).T * room, mode="r", pivoting=True)[1][:T]
    order = np.argsort(np.abs(centre(dual.B(variables) - dual.B0)).sum(axis=1) / dual.cost[:, 0])
    extremes = [order[own[order]][[0, -1]] for own in dual.data.own.T]
    return np.unique(dual.kind[np.concatenate([rows[spanning], *extremes])])


class _Totals:
    """The first T equations equate each column sum of B to the last unknown, which is free.

    The others make each group of variables add up. What is fixed is the cost of each moving kind,
    and then the column sums of the other rows.
    """

    def __init__(self, dual: PieceDual, variables: Array):
        self._dual, self._variables, self.moving = dual, variables, _moving_kinds(dual, variables)
        pieces, T, moving = dual.pieces, dual.data.T, self.moving
        self._members = dual.kind == moving[:, None]
        self._others = others = ~self._members.any(axis=0)
        A = linalg.block_diag(*[dual.sums.T] * len(moving))
        A = np.vstack([pieces.D[moving].reshape(-1, T).T, A])
        self.A = np.c_[A, -1.0 * (np.arange(len(A)) < T)]
        A0 = np.vstack([pieces.D0[moving].T, -linalg.block_diag(*pieces.totals[moving]).T])
        self.A0 = np.c_[A0, np.eye(len(A), T) * others.any()]
        costs = rounding.column_sums(self._members.T * dual.cost)[0]
        fixed = np.r_[costs, rounding.column_sums(dual.B(variables)[others])[0]]
        x = np.concatenate([rounding.column_sums(variables[rows])[0] for rows in self._members])
        self.x = np.append(x, A[0] @ x + self.A0[0] @ fixed)
        self.lower = np.append(0 * x, -np.inf)
        self.upper = np.append(costs[:, None] * pieces.upper[moving], np.inf)
        self.residual = self.A @ self.x + self.A0 @ fixed
        #: By equation, the rounding of its terms. That includes reading them from the user's loss.
        sizes = (dual.by_kind(variables, np.abs(pieces.D)) + np.abs(dual.B0))[others].sum(axis=0)
        share = rounding.SUM + rounding.piece(variables.shape[1] + T)
        self.error = share * (
            np.abs(self.A) @ np.abs(self.x) + np.abs(self.A0) @ np.r_[costs, sizes]
        )
        #: By row, the share by which its variables may have to change besides. The other rows'
        #: must come to meet their own bounds and sums exactly.
        self.rounding = np.where(others, share, rounding.SUM)[:, None]

    def by_interior_variables(self) -> Array | None:
        """A bound on each change, if totals with room to move have slopes that span everything."""
        room = np.minimum(self.x - self.lower, (1 - 2 * rounding.SUM) * self.upper - self.x)
        room = np.clip(room - rounding.SUM * np.abs(self.x), 0, np.abs(self.x).sum())
        chosen = linalg.qr(self.A * room, mode="r", pivoting=True)[1][: len(self.A)]
        if len(chosen) < len(self.A) or not np.linalg.cond(self.A[:, chosen]) < WELL_CONDITIONED:
            return None
        change, inverse = np.zeros(len(self.x)), np.linalg.inv(self.A[:, chosen])
        change[chosen] = 2 * np.abs(inverse) @ (np.abs(self.residual) + self.error)
        return change if (change <= room).all() else None

    def exactly(self) -> Array | None:
        """Each change, by the simplex method in rational arithmetic. It suits degenerate points."""
        data, caps = self._dual.data, self._dual.pieces.upper[self.moving]
        # C·w_i is a rounded product, so the costs of the kinds are added up from the weights.
        C = Fraction(self._dual.cost[0, 0]) / Fraction(data.weights[0])
        counted = (np.unique(data.weights[rows], return_counts=True) for rows in self._members)
        costs = C * np.array([_rational(w) @ counts.astype(object) for w, counts in counted])
        upper = np.append(costs[:, None] * _rational(caps), np.inf)
        x = np.where(self.x < (1 - 4 * rounding.SUM) * self.upper, _rational(self.x), upper)
        # What is fixed joins in as variables, so that the equations are homogeneous.
        fixed = np.r_[costs, self._exact_sums_of_others(C)]
        lower, x, upper = (np.r_[each, fixed] for each in (_rational(self.lower), x, upper))
        A = np.c_[self.A, self.A0]
        residual = np.array([_rational(row[row != 0]) @ x[row != 0] for row in A], dtype=object)
        x[len(self.x) - 1] += residual[0]
        residual[: data.T] -= residual[0]
        if (found := _simplex(A, residual, x, lower, upper)) is None:
            return None
        solved, sensitivity = (each[: len(self.x)] for each in found)
        return np.abs(solved - _rational(self.x)).astype(float) + 2 * sensitivity @ self.error

    def _exact_sums_of_others(self, C: Fraction) -> Array:
        """The column sums of their B, once each row meets its bounds and its sums exactly."""
        dual, rows, sums = self._dual, self._others, np.zeros(self._dual.data.T, dtype=object)
        if not rows.any():
            return sums
        pieces, kind, given = dual.pieces, dual.kind[rows], self._variables[rows]
        cost = C * _rational(dual.data.weights[rows, None])
        x, at_cap = _rational(given), given >= (1 - 4 * rounding.EPS) * dual.upper[rows]
        x[at_cap] = np.broadcast_to(cost, x.shape)[at_cap] * _rational(pieces.upper[kind][at_cap])
        groups, largest = dual.groups(x), dual.groups(given).argmax(axis=2)
        lacking = cost * _rational(pieces.totals[kind]) - groups.sum(axis=2)
        groups[*np.indices(largest.shape), largest] += lacking
        # The affine part is one more piece, whose variable is the cost.
        x, D = np.c_[x, cost], np.concatenate([pieces.D, pieces.D0[:, None]], axis=1)[kind]
        i, j, c = np.nonzero(D * (x != 0)[:, :, None])
        np.add.at(sums, c, x[i, j] * _rational(D[i, j, c]))
        return sums


def _rational(values: Array) -> Array:
    """Infinities stay as they are."""
    exact = np.zeros(values.shape, dtype=object)
    exact[values != 0] = [
        Fraction(x) if np.isfinite(x) else x for x in values[values != 0].tolist()
    ]
    return exact


def _simplex(
    A: Array, residual: Array, x: Array, lower: Array, upper: Array
) -> tuple[Array, Array] | None:
    """Move x within its bounds until the residual is 0. Also return |∂x/∂residual|.

    The residuals are further variables, fixed at 0, and form the first basis. In each step, a basic
    variable that is out of its bounds is put on them, and leaves the basis.

    Reading a loss rounds its slopes, so that those of 0.7·r and −0.3·r are no longer parallel. An
    equation whose terms all cancel to within that rounding is therefore taken as met.
    """
    (m, N), zeros = A.shape, 0 * residual
    values, lower, upper = np.r_[x, residual], np.r_[lower, zeros], np.r_[upper, zeros]
    tableau, basic = _rational(np.c_[A, -np.eye(m)]), N + np.arange(m)
    noise = rounding.piece(0) * np.abs(np.c_[A, np.zeros((m, m))])
    for _ in range(2 * (m + N)):  # this pivoting rule could cycle
        needed = np.minimum(np.maximum(values[basic], lower[basic]), upper[basic]) - values[basic]
        if not needed.any():
            sensitivity = np.zeros((N + m, m))
            sensitivity[basic] = np.abs(tableau[:, N:]).astype(float)
            return values[:N], sensitivity[:N]
        i = np.abs(needed).argmax()
        used = np.flatnonzero(tableau[i])
        row, rises = tableau[i, used], tableau[i, used] * needed[i] > 0
        room = np.where(rises, upper[used] - values[used], values[used] - lower[used])
        # Of the variables that can do it alone, take the one that moves least.
        reach = np.minimum(np.abs(row) * room, abs(needed[i])) * (used != basic[i])
        if not reach.any():
            return None
        entering = max(zip(reach, np.abs(row), used))[2]
        step = needed[i] / tableau[i, entering]
        values[basic] += tableau[:, entering] * step
        values[entering] += step
        noise[i] /= abs(float(tableau[i, entering]))
        row = tableau[i, used] = row / -tableau[i, entering]
        basic[i] = entering
        for k in np.setdiff1d(np.flatnonzero(tableau[:, entering]), i):
            noise[k] += abs(float(tableau[k, entering])) * noise[i]
            tableau[k, used] += tableau[k, entering] * row
            if basic[k] >= N and (np.abs(tableau[k, :N].astype(float)) <= noise[k, :N]).all():
                tableau[k, :N], values[basic[k]] = 0, 0
    return None
