"""The named losses, written as a user would write one: in CVXPY, with one entry per row.

S holds the scores, and `own` marks each row's class. A loss with hard constraints returns them too.
"""

import cvxpy as cp

from ..basics.coding import Array, simplex_code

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


def ww(S: cp.Expression, own: Array) -> cp.Expression:
    """Weston and Watkins:

    loss_i = Σ_{y≠y_i} max(0, 1 − S_iy_i + S_iy)
    """
    return cp.sum(cp.multiply(~own, cp.pos(1 - _own(S, own) + S)), axis=1)


def cs(S: cp.Expression, own: Array) -> cp.Expression:
    """Crammer and Singer:

    loss_i = max_{y≠y_i} max(0, 1 − S_iy_i + S_iy)
    """
    return cp.max(S + ~own, axis=1) - S[own]


def amo(S: cp.Expression, own: Array) -> cp.Expression:
    """Absolute margins, the maximum over the other classes:

    loss_i = max_{y≠y_i} max(0, m + S_iy)
    """
    return cp.max(cp.multiply(~own, _m(own) + S), axis=1)


def ats(S: cp.Expression, own: Array) -> cp.Expression:
    """Absolute margins, the total sum:

    loss_i = max(0, 1 − S_iy_i) + Σ_{y≠y_i} max(0, 1 + S_iy)
    """
    return cp.sum(cp.pos(1 + cp.multiply(1 - 2 * own, S)), axis=1)


def atm(S: cp.Expression, own: Array) -> cp.Expression:
    """Absolute margins, the total maximum:

    loss_i = max(0, 1 − S_iy_i, max_{y≠y_i} (1 + S_iy))
    """
    return cp.max(cp.pos(1 + cp.multiply(1 - 2 * own, S)), axis=1)


def reinforced(S: cp.Expression, own: Array) -> cp.Expression:
    """Halfway between SC and relaxed SH:

    loss_i = ½ max(0, 1 − S_iy_i) + ½ Σ_{y≠y_i} max(0, m + S_iy)
    """
    return (sh_relaxed(S, own) + sc(S, own)) / 2


def logistic(S: cp.Expression, own: Array) -> cp.Expression:
    """The multinomial logistic loss:

    loss_i = log Σ_y exp S_iy − S_iy_i
    """
    return cp.log_sum_exp(S, axis=1) - S[own]


#: These hinge losses are the family of Doğan, Glasmachers and Igel,
#: *A Unified View on Multi-class Support Vector Classification* (2016), as Shark defines it.
HINGES = {loss.__name__: loss for loss in (ww, cs, amo, ats, atm, reinforced)}
MARGIN = HINGES | {"logistic": logistic}  # those that `MarginProblem` takes by name
CONSTRAINTS = (None, "full", "reduced")


def hull(constraint: str | None, own: Array) -> Array:
    """The scores that a constraint keeps at −m or above."""
    return {None: own & ~own, "full": own | ~own, "reduced": ~own}[constraint]


def _own(S: cp.Expression, own: Array) -> cp.Expression:
    return cp.sum(cp.multiply(own, S), axis=1, keepdims=True)


def _m(own: Array) -> float:
    return 1 / (own.shape[1] - 1)
