"""ADMM, in the Douglas-Rachford form, for duals in which many variables are between their bounds.

It splits the dual into a part that couples the rows and a part that does not:

    minimise    ½⟨X, scale·K X⟩ − gain(x)
    subject to  X = centre(B(x)),   and the constraints on each row of x.

From the iterate V, one iteration is

    1. the linear step:  X = argmin ½⟨X, scale·K X⟩ + ρ/2·‖X − V‖²
    2. the row step:     x = argmin ρ/2·‖centre(B(x)) − (2X − V)‖² − gain(x)
    3. the update:       V ← V + 1.9·(centre(B(x)) − X),  with Anderson acceleration.

Step 1 takes one Cholesky factor, which all classes share, and also meets an intercept's equality.
X is the better model and x the better dual point, so a candidate carries both. The `Schedule`
decides when to offer a candidate, when to change ρ, and which rows to leave out.

The splitting is that of Lions and Mercier (1979), over-relaxed as by Eckstein and Bertsekas (1992).
"""

import numpy as np

from ...basics.coding import centre
from ..request import Candidates, Request
from .resolvent import Resolvent
from .schedule import Iterate, Schedule

RELAXATION = 1.9  # any value below 2 converges


def run(request: Request) -> Candidates:
    point, schedule = _first_iterate(request), Schedule(request)
    while True:
        yield from _iterate(request, point, schedule)


def _iterate(request: Request, point: Iterate, schedule: Schedule) -> Candidates:
    """Iterate on the working set, and update `point`, until ρ or the working set changes."""
    rho = schedule.penalty.rho
    linear_step = Resolvent(request, rho, schedule.shrinking.working)
    rows = linear_step.rows
    dual = request.dual.at(rows)
    row_step = dual.row_step(rho, point.x[rows])
    V = point.X[rows] + point.S[rows] / rho
    linear_step.refine(V, point.X, point.intercept)
    schedule.anderson.resume(V.size)
    while True:
        X, point.intercept = linear_step(V)
        x = row_step(2 * X - V)
        if schedule.advance(dual, x, S := rho * (V - X)):
            if schedule.converged and dual.hard:  # a hull would magnify even the factor's error
                point.X[rows] = X
                linear_step.refine(V, point.X, point.intercept)
                X, point.intercept = linear_step(V)
                S = rho * (V - X)
            point.X[rows], point.x[rows] = X, x
            if schedule.wants_candidate():
                yield schedule.offer(point, linear_step)
            point.S = linear_step.refine(V, point.X, point.intercept)
            point.S[rows] = S
            residuals = schedule.residuals(point)
            if schedule.wants_candidate(residuals):
                yield schedule.offer(point, linear_step)
            if schedule.adapt(point, residuals):
                return
        V = schedule.anderson.mix(V, RELAXATION * (centre(dual.B(x)) - X))


def _first_iterate(request: Request) -> Iterate:
    dual, start, T = request.dual, request.start, request.data.T
    x, zeros = dual.variables(start and start.dual_bound), np.zeros(request.data.own.shape)
    if start is None:
        return Iterate(x, zeros, zeros.copy(), np.zeros(T))
    return Iterate(x, centre(dual.B(x)), start.model.scores.copy(), np.zeros(T))
