"""The proof that exactly balanced variables lie near those of a dual of pieces.

Variables in floating point meet an intercept's equality only to rounding. The optimal intercept
prices what is left, and can be of any size, so a lower bound needs this proof.

The equality sees only the total x of each piece's variables in each class. Any totals within their
bounds can be reached by moving those variables by as much. So the question is small,
whatever n is: how far is x from a solution of  A·x + A0·costs = 0,  lower ≤ x ≤ upper?
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..basics import rounding
from ..basics.coding import Array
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
    pieces, own = dual.pieces, dual.data.own
    change = (change + rounding.SUM * totals.x)[:-1].reshape(pieces.t.shape)
    slopes = np.abs(dual.gradient(variables, np.zeros(own.shape)))
    lost = (change * [slopes[rows].max(axis=0) for rows in own.T]).sum()
    lost += (change[:, :, None] * pieces.bend).sum() ** 2 / (2 * dual.cost.min())
    return Repair(float((change[:, :, None] * np.abs(pieces.D)).sum()), float(lost))


class _Totals:
    """The first T equations equate each column sum of B to the last unknown, which is free.

    The others make each group of variables add up.
    """

    def __init__(self, dual: PieceDual, variables: Array):
        self._dual, pieces, own = dual, dual.pieces, dual.data.own
        T, costs = dual.data.T, rounding.column_sums(own * dual.cost)[0]
        A = np.vstack([pieces.D.reshape(-1, T).T, linalg.block_diag(*[dual.sums.T] * T)])
        self.A = np.c_[A, -1.0 * (np.arange(len(A)) < T)]
        self.A0 = np.vstack([pieces.D0.T, -linalg.block_diag(*pieces.totals).T])
        x = np.concatenate([rounding.column_sums(variables[rows])[0] for rows in own.T])
        self.x = np.append(x, A[0] @ x + self.A0[0] @ costs)
        self.lower = np.append(0 * x, -np.inf)
        self.upper = np.append(costs[:, None] * pieces.upper, np.inf)
        self.residual = self.A @ self.x + self.A0 @ costs
        #: By equation, the rounding of its terms. That includes reading them from the user's loss.
        self.error = np.abs(self.A) @ np.abs(self.x) + np.abs(self.A0) @ costs
        self.error *= rounding.SUM + rounding.piece(variables.shape[1] + T)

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
        data, caps = self._dual.data, self._dual.pieces.upper
        # C·w_i is a rounded product, so the costs of the classes are added up from the weights.
        C = Fraction(self._dual.cost[0, 0]) / Fraction(data.weights[0])
        counted = (np.unique(data.weights[rows], return_counts=True) for rows in data.own.T)
        costs = C * np.array([_rational(w) @ counts.astype(object) for w, counts in counted])
        upper = np.append(costs[:, None] * _rational(caps), np.inf)
        x = np.where(self.x < (1 - 4 * rounding.SUM) * self.upper, _rational(self.x), upper)
        # The costs join in as fixed variables, so that the equations are homogeneous.
        lower, x, upper = (np.r_[each, costs] for each in (_rational(self.lower), x, upper))
        A = np.c_[self.A, self.A0]
        residual = np.array([_rational(row[row != 0]) @ x[row != 0] for row in A], dtype=object)
        x[len(self.x) - 1] += residual[0]
        residual[: data.T] -= residual[0]
        if (found := _simplex(A, residual, x, lower, upper)) is None:
            return None
        solved, sensitivity = (each[: len(self.x)] for each in found)
        return np.abs(solved - _rational(self.x)).astype(float) + 2 * sensitivity @ self.error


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
