"""The search for a point that is optimal to many digits. The proof does not rely on it.

Each round computes the dual's gradient in balls, scales it up to size 1, and solves for the
correction in float64. This is the iterative refinement of Weber, Sager and Gleixner, *Solving
quadratic programs to high precision using scaled iterative refinement* (2019).

Every term has a variable for its piece 0 too, so its variables add up to its cost. The largest of
them is *basic*: it makes up for the changes of the others.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from flint import fmpq_mat
from scipy.optimize import nnls

from ..basics.coding import Array, centre
from ..data.data import Data
from .correction import Correction, basic_of
from .statement import ExactProblem, rational


class Point(NamedTuple):
    u: Array
    coef: Array
    intercept: Array
    gap: float  # an estimate of the absolute gap


def points(problem: ExactProblem, data: Data, B: Array, S: Array, b: Array) -> Iterator[Point]:
    """Better and better points, from the dual point, scores and intercept of a solve in float64."""
    correction, intercept = Correction(problem, data), rational(b)
    sizes = _first_variables(problem, data, B, S)
    u = _settled(problem, rational(sizes), basic_of(problem, sizes))
    while True:
        sizes, B = u.astype(float), problem.B(u)
        basic, coef = basic_of(problem, sizes), problem.model_of(B)
        values = problem.t - problem.slopes_times(problem.evaluate(coef)[0] + intercept)
        gradient = (values - np.take_along_axis(values, basic, 2)).astype(float)
        excess = _excess(problem, B).astype(float)
        worst, slack = np.maximum(gradient, 0), np.vdot(sizes, np.abs(gradient))
        gap = slack + np.vdot(problem.cost.astype(float), worst.max(axis=2))
        gap += worst[:, problem.hard].max(initial=0) * sizes[:, :, 1:].sum() * problem.T
        yield Point(u, coef, intercept, gap + np.abs(excess).sum() * (1 + np.abs(S).max()))

        violation = np.where(sizes > 0, np.abs(gradient), worst).max()
        size = max(violation, correction.unit * np.abs(excess).max(), 1e-300)
        with np.errstate(over="ignore"):
            room = sizes / size
        change, shift, basic = correction(gradient / size, excess / size, room)
        u = np.where(change <= -room, 0 * u, u + rational(change * size))
        u, intercept = _settled(problem, u, basic), intercept + rational(centre(shift) * size)
        intercept = intercept - intercept.sum() / problem.T


def balanced(problem: ExactProblem, u: Array) -> Array:
    """u, changed in a few variables so that the columns of B have exactly equal sums."""
    excess = _excess(problem, problem.B(u))
    if not (excess != 0).any():
        return u
    sizes = u.astype(float)
    basic, d = basic_of(problem, sizes), problem.d[problem.y]
    moves = d - np.take_along_axis(d, basic[..., None], 2)
    moves = (problem.T * moves - moves.sum(axis=3, keepdims=True)).reshape(-1, problem.T)
    target = (excess / np.abs(excess).max()).astype(float)
    # Of the variables with one direction, the largest has the most room to fall.
    order = np.argsort(-sizes.ravel(), kind="stable")
    order = order[np.sort(np.unique(moves[order], axis=0, return_index=True)[1])]
    for least in (0.0, 1e3 * float(np.abs(excess).max())):
        free = order[sizes.flat[order] > least]
        columns = np.vstack([moves[order], -moves[free]]).T
        needed = np.r_[order, free][nnls(columns, -target)[0] > 0]
        chosen: list[int] = []
        for k in np.r_[free, needed]:
            if np.linalg.matrix_rank(moves[[*chosen, k]]) > len(chosen):
                chosen.append(k)
        A, changed = fmpq_mat(moves[chosen].tolist()), u.copy()
        if chosen:
            right = A * fmpq_mat(problem.T, 1, (-problem.T * excess).tolist())
            changed.flat[chosen] += np.array((A * A.transpose()).solve(right).entries())
        if ((changed := _settled(problem, changed, basic)) >= 0).all():
            break
    return changed


def _excess(problem: ExactProblem, B: Array) -> Array:
    sums = B.sum(axis=0)
    return (sums - sums.sum() / problem.T) * int(problem.fit_intercept)


def _settled(problem: ExactProblem, u: Array, basic: Array) -> Array:
    """u with the basic variables that make each term add up. A hard term's stays 0."""
    u = u.copy()
    np.put_along_axis(u, basic, 0 * u[0, 0, 0], 2)
    rest = (problem.cost - u.sum(axis=2)) * (~problem.hard).astype(int).astype(object)
    np.put_along_axis(u, basic, rest[..., None], 2)
    return u


def _first_variables(problem: ExactProblem, data: Data, B: Array, S: Array) -> Array:
    """Row by row, the variables that give B and rest on the pieces that are largest at S."""
    values, cost = problem.t.astype(float) - problem.slopes_times(S), problem.cost.astype(float)
    below, soft = np.maximum(values.max(axis=2, keepdims=True) - values, 0), ~problem.hard
    sums = np.kron(np.eye(len(soft)), np.ones(values.shape[2]))[soft]
    u, B = np.zeros(values.shape), centre(B)
    for i, c in enumerate(problem.y):
        size = np.abs(B[i]).max() or 1e-3 * np.abs(B).max() or 1.0
        A = np.vstack(
            [centre(problem.d[c].reshape(-1, problem.T)).T, sums, 1e-3 * below[i].ravel()]
        )
        totals = np.minimum(cost[i, soft] / size, 1e3)  # a far larger one would drown B
        u[i] = size * nnls(A, np.r_[B[i] / size, totals, 0], maxiter=50 * A.size)[0].reshape(
            u[i].shape
        )
    u[:, :, 0] = np.maximum(cost - u[:, :, 1:].sum(axis=2), 0)
    tiny = u < 1e-7 * np.minimum(
        u[:, :, 1:].max(), u.max(axis=2, keepdims=True) + 1e300 * problem.hard[:, None]
    )
    return u * ~(tiny | (u * data.gram.diagonal[:, None, None] < 1e-3 * below))
