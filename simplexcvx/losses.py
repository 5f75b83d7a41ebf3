"""The named losses, written as a user would write one: in CVXPY, with one entry per row.

S holds the scores, and `own` marks each row's class. A loss with hard constraints returns them too.
"""

import cvxpy as cp

from .coding import Array, simplex_code

Constrained = tuple[cp.Expression, list[cp.Constraint]]


def sc(S: cp.Expression, own: Array) -> cp.Expression:
    return cp.sum(cp.multiply(~own, cp.pos(_m(own) + S)), axis=1)


def sh_relaxed(S: cp.Expression, own: Array) -> cp.Expression:
    return cp.pos(1 - S[own])


def sh_full(S: cp.Expression, own: Array) -> Constrained:
    return sh_relaxed(S, own), [S >= -_m(own)]


def sh_reduced(S: cp.Expression, own: Array) -> Constrained:
    return sh_relaxed(S, own), [S[~own] >= -_m(own)]


def sh_soft(S: cp.Expression, own: Array, hull_cost: float = 1.0) -> cp.Expression:
    outside = cp.sum(cp.multiply(~own, cp.pos(-_m(own) - S)), axis=1)
    return sh_relaxed(S, own) + hull_cost * outside


def ls(S: cp.Expression, own: Array) -> cp.Expression:
    T = own.shape[1]
    codes = simplex_code(T)
    return cp.sum(cp.square(own @ codes - S @ codes / (T * _m(own))), axis=1)


def _m(own: Array) -> float:
    return 1 / (own.shape[1] - 1)
