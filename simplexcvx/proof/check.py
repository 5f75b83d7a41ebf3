"""The two bounds of a proof. They are true for any point, however it was found.

Each term of a loss is at least Σ u·(its pieces), if the u are not negative and add up to no more
than its cost. A hard constraint's u has no such limit. With B_i = Σ u·d, every feasible model has

    objective  ≥  ½‖f‖² + Σ u·t − ⟨B, S⟩  ≥  Σ u·t − ½‖f_B‖².

The intercept drops out of ⟨B, S⟩ if the columns of B have equal sums.
"""

from functools import reduce

import numpy as np
from flint import arb

from ..basics.coding import Array
from .statement import ExactProblem, ball


def lower_bound(problem: ExactProblem, u: Array) -> arb:
    """The dual value of the rationals u, rounded down. It is −∞ if they are not feasible."""
    B, soft = problem.B(u), ~problem.hard
    sums = B.sum(axis=0)
    feasible = (u >= 0).all() and (u.sum(axis=2)[:, soft] <= problem.cost[:, soft]).all()
    if not feasible or (problem.fit_intercept and (sums != sums[0]).any()):
        return arb("-inf")
    _, half_norm = problem.evaluate(problem.model_of(B))
    return ((u * problem.t).sum() - half_norm).lower()


def upper_bound(problem: ExactProblem, coef: Array, intercept: Array) -> arb:
    """The objective of a model, rounded up. It is first shrunk until it is feasible."""
    scores, half_norm = problem.evaluate(ball(coef))
    if problem.fit_intercept:
        scores = scores + (ball(intercept) - ball(intercept).sum() / problem.T)
    products, t = problem.slopes_times(scores), problem.t

    # A hard constraint is  t ≤ ⟨d, S⟩  with t < 0. So it holds for θ·S if 1/θ ≥ ⟨d, S⟩/t.
    hard = problem.hard[:, None] & (t != 0)
    theta = (1 / max([arb(1), *(ratio.upper() for ratio in products[hard] / t[hard])])).lower()

    pieces = np.moveaxis(t - theta * products, 2, 0)
    terms = reduce(np.frompyfunc(arb.max, 2, 1), pieces)
    return (theta**2 * half_norm + (problem.cost * terms).sum()).upper()
