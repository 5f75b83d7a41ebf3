"""The search for a point that is optimal to many digits. The proof does not rely on it.

A solve in float64 gains a limited number of digits, however small its residuals are. So each round
computes the residuals in balls, scales them up to size 1, solves for the `correction` in float64,
and adds it in rationals. This is the iterative refinement of Weber, Sager and Gleixner, *Solving
quadratic programs to high precision using scaled iterative refinement* (2019).

Every term has a variable for its piece 0 too, so its variables add up to its cost. The largest of
them is *basic*: it makes up for the changes of the others. A poor constant can cost rounds or
digits, but never makes a bound false. All but the first are heuristic.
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

LEAST_SCALE = 1e-300  # We divide by the residuals' size, which may be 0. Floats end near 1e-308.
SAFE_TO_FALL = 1e3  # A variable this many times the excess is unlikely to turn negative.
ZERO_ROW = 1e-3  # A row of B that is 0 has no scale, and takes this share of B's largest entry.
SLACK_WEIGHT = 1e-3  # In the first fit, complementarity counts for less than giving B.
MOST_COST = 1e3  # In units of the row of B. A far larger cost would drown B in that fit.
NNLS_STEPS = 50  # Per entry of the fit's matrix. It is generous, since running out is an error.
NOISE = 1e-7  # A first variable below this share of the largest is taken as the solver's error.
INACTIVE = 1e-3  # So is one that moves its piece by less than this share of the piece's slack.


class Point(NamedTuple):
    u: Array
    coef: Array
    intercept: Array
    gap: float  # an estimate of the absolute gap


def points(problem: ExactProblem, data: Data, B: Array, S: Array, b: Array) -> Iterator[Point]:
    """Better and better points, from the dual point, scores and intercept of a solve in float64."""
    correction, intercept = Correction(problem, data), rational(b)
    sizes = _first_variables(problem, data, B, S)
    u = _fill_basic(problem, rational(sizes), basic_of(problem, sizes))
    while True:
        # The residuals are the dual's reduced gradient, and the excess of B's column sums.
        sizes, B = u.astype(float), problem.B(u)
        basic, coef = basic_of(problem, sizes), problem.model_of(B)
        values = problem.t - problem.slopes_times(problem.evaluate(coef)[0] + intercept)
        gradient = (values - np.take_along_axis(values, basic, 2)).astype(float)
        excess = _excess(problem, B).astype(float)

        # The gap comes from complementarity, from pieces above their basic one, from shrinking
        # the model until the hard constraints hold, and from removing the excess.
        above, gap = np.maximum(gradient, 0), np.vdot(sizes, np.abs(gradient))
        gap += np.vdot(problem.cost.astype(float), above.max(axis=2))
        gap += above[:, problem.hard].max(initial=0) * sizes[:, :, 1:].sum() * problem.T
        yield Point(u, coef, intercept, gap + np.abs(excess).sum() * (1 + np.abs(S).max()))

        # The correction is solved at size 1, and scaled back. A variable at its bound becomes 0.
        violation = np.where(sizes > 0, np.abs(gradient), above).max()
        scale = max(violation, correction.unit * np.abs(excess).max(), LEAST_SCALE)
        with np.errstate(over="ignore"):
            room = sizes / scale
        change, shift, basic = correction(gradient / scale, excess / scale, room)
        u = np.where(change <= -room, 0 * u, u + rational(change * scale))
        u, intercept = _fill_basic(problem, u, basic), intercept + rational(centre(shift) * scale)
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
    for least in (0.0, SAFE_TO_FALL * float(np.abs(excess).max())):
        # Any variable may rise, and a free one may fall. We choose a basis in floats.
        free = order[sizes.flat[order] > least]
        columns = np.vstack([moves[order], -moves[free]]).T
        needed = np.r_[order, free][nnls(columns, -target)[0] > 0]
        chosen: list[int] = []
        for k in np.r_[free, needed]:
            if np.linalg.matrix_rank(moves[[*chosen, k]]) > len(chosen):
                chosen.append(k)
        A, changed = fmpq_mat(moves[chosen].tolist()), u.copy()
        if chosen:  # The normal equations give its change in rationals.
            right = A * fmpq_mat(problem.T, 1, (-problem.T * excess).tolist())
            changed.flat[chosen] += np.array((A * A.transpose()).solve(right).entries())
        if ((changed := _fill_basic(problem, changed, basic)) >= 0).all():
            break
    return changed


def _excess(problem: ExactProblem, B: Array) -> Array:
    """Each column's sum above their mean. Only an intercept needs it to be 0."""
    sums = B.sum(axis=0)
    return (sums - sums.sum() / problem.T) * int(problem.fit_intercept)


def _fill_basic(problem: ExactProblem, u: Array, basic: Array) -> Array:
    """u with the basic variables that make each term add up. A hard term's stays 0."""
    u = u.copy()
    np.put_along_axis(u, basic, 0 * u[0, 0, 0], 2)
    rest = (problem.cost - u.sum(axis=2)) * (~problem.hard).astype(int).astype(object)
    np.put_along_axis(u, basic, rest[..., None], 2)
    return u


def _first_variables(problem: ExactProblem, data: Data, B: Array, S: Array) -> Array:
    """Row by row, a fit of u ≥ 0 to  Σ u·d = B_i,  Σ u = cost in each term,  and Σ u·slack = 0."""
    values, cost = problem.t.astype(float) - problem.slopes_times(S), problem.cost.astype(float)
    slack, soft = np.maximum(values.max(axis=2, keepdims=True) - values, 0), ~problem.hard
    sums = np.kron(np.eye(len(soft)), np.ones(values.shape[2]))[soft]
    u, B = np.zeros(values.shape), centre(B)
    for i, c in enumerate(problem.y):
        size = np.abs(B[i]).max() or ZERO_ROW * np.abs(B).max() or 1.0
        slopes = centre(problem.d[c].reshape(-1, problem.T)).T
        A = np.vstack([slopes, sums, SLACK_WEIGHT * slack[i].ravel()])
        right = np.r_[B[i] / size, np.minimum(cost[i, soft] / size, MOST_COST), 0]
        u[i].flat = size * nnls(A, right, maxiter=NNLS_STEPS * A.size)[0]
    u[:, :, 0] = np.maximum(cost - u[:, :, 1:].sum(axis=2), 0)
    # A term with a small cost is judged by its own largest variable. A hard term has no cost.
    largest, in_term = u[:, :, 1:].max(), u.max(axis=2, keepdims=True)
    noise = u < NOISE * np.where(problem.hard[:, None], largest, np.minimum(largest, in_term))
    return u * ~(noise | (u * data.gram.diagonal[:, None, None] < INACTIVE * slack))
