"""An upper bound: a model that satisfies the user's constraints, and the user's objective there."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import cvxpy as cp
import numpy as np

from ..basics import rounding
from ..basics.coding import Array, centre_fully
from ..certificate import Model
from ..programs.program import PrimalProgram
from ..programs.rewriting import substituted
from ..solvers import external
from ..solvers.request import GaveUp
from .magnitude import magnitude
from .points import EQUALITIES, Points, domain_of
from .settle import settled


class PrimalSide:
    """B holds the slopes of the objective in the scores. They price the scores' rounding."""

    def __init__(self, program: PrimalProgram, scale: float):
        self._program, self._scale, self.points = program, scale, Points(program)

    def best_model(
        self, v: Array, B: Array, good_enough: float, zeros: bool = False
    ) -> Model | None:
        """The best feasible model that was found near v. With `zeros`, its zeros stay."""
        best = None
        for point, tight in self._repairs(v, zeros):
            model = self.model(point, tight, B)
            best = model if best is None or model.objective < best.objective else best
            if best.objective <= good_enough:
                break
        return best

    def model(self, v: Array, tight: bool, B: Array) -> Model:
        """The model at v, whether or not it is feasible."""
        program, data, points = self._program, self._program._data, self.points
        points.assign(v, tight)
        coef, extra = np.split(points.coef_of(v), [data.gram.width])
        S, intercept = program.scores.value, np.array(program.intercept.value)
        value, loss = float(np.sum(points.cost.value)), np.array(points.loss.value, dtype=float)
        slack = np.array(program.slack.value) if "margin" in program._in_use else loss

        _, error, norm, norm_error = data.gram.evaluate(coef)
        error, cost = error + rounding.finished_scores(S, intercept), program.C.value * data.weights
        allowance = cost @ self._rise_of_loss(loss, error) + error @ np.abs(B).sum(axis=1)
        allowance += norm_error + rounding.SUM * magnitude(points.cost)
        # The gap should be small beside f's part of the objective, unless f is exactly 0.
        signal = max(norm / self._scale, np.abs(B * (S - intercept)).sum())
        signal = signal if points.coef_of(v).any() else np.inf
        parts = coef, intercept, S, slack, value + allowance, signal, program._rho()
        return Model(*parts, extra if extra.size else None, point=(v, tight))

    def with_best_variables(self, v: Array) -> Array:
        """v with its other variables chosen anew for its model. They stay if that fails."""
        points, f = self.points, self._program._f
        points.assign(v, tight=True)
        model = [points.coef, *f.intercept.variables(), *(x for x, *_ in f.dependents)]
        fixed = {id(x): cp.Constant(x.value) for x in model}
        cost, *constraints = (substituted(e, fixed) for e in (points.cost, *points.constraints))
        constraints = [each for each in constraints if each.variables()]
        if cost.variables() or constraints:
            with suppress(GaveUp):
                solve_aside(cost, constraints, external.settings_for("clarabel", 1e-10))
                return points.read(points.coef_of(v))
        return points.assign(v, tight=True)

    @cached_property
    def middle(self) -> Array | None:
        """With no objective every feasible point is optimal, so Clarabel ends in their middle."""
        program = self._program
        for x in self.points.others:
            x.save_value(np.zeros(x.shape))  # for those that no constraint mentions
        domain = domain_of(program._cost, program._added or ())
        with suppress(GaveUp):
            solve_aside(cp.Constant(0), [*program.problem.constraints, *domain], {})
            return self.points.solved()
        return None

    def _repairs(self, v: Array, zeros: bool) -> Iterator[tuple[Array, bool]]:
        """Feasible points near v, the cheapest first. f = 0 often serves as the middle."""
        points = self.points
        v, size = points.assign(v, tight=False), points.coef.size
        kept = (points.coef_of(v) != 0) | (not zeros)
        # An extension may want a slack larger than it need be. It is then only raised a little.
        for x, constraint in points.slacks:
            if not isinstance(constraint, EQUALITIES):
                x.save_value(x.value + 2 * np.max(constraint.violation()))
        loose = points.read(points.coef_of(v))
        self._program._f.assign_intercept(np.zeros(kept.shape[1]))
        origin = points.read(np.zeros(kept.shape))
        for start, tight in [(v, True), (loose, False)] if points.slacks else [(v, True)]:
            equations = points.equations(tight, np.r_[kept.ravel("F"), np.ones(len(v) - size)])
            for use_middle in (False, True):
                far = self.middle if use_middle else origin
                if far is not None and zeros:
                    far = np.r_[sparse_centred(points.coef_of(far), kept).ravel("F"), far[size:]]
                found = settled(start, far, equations, partial(points.is_inside, tight=tight))
                if found is not None and points.meets_equalities(found, tight):
                    yield found, tight
                    if found is start:
                        break

    def _rise_of_loss(self, loss: Array, error: Array) -> Array:
        """The most that each row's loss grows if its scores are off by `error`, by convexity."""
        scores, T = self._program.scores, self._program._data.T
        S, rise = scores.value, np.zeros(len(loss))
        for unit in T * np.eye(T):
            sides = [loss]
            for sign in (-1, 1):
                scores.save_value(S + sign * error[:, None] * unit)
                sides.append(self.points.loss.value)
            rise += (np.fmax.reduce(sides) - loss) / T
        scores.save_value(S)
        return rise


def sparse_centred(coef: Array, kept: Array) -> Array:
    """The kept entries of each row, less their mean. The others become 0."""
    if kept.all():
        return centre_fully(coef)
    counts = np.maximum(kept.sum(axis=1, keepdims=True), 1)
    for _ in range(2):
        coef = (coef - (coef * kept).sum(axis=1, keepdims=True) / counts) * kept
    return coef + 0.0


def side_problem(cost: cp.Expression | float, constraints: list[cp.Constraint]) -> cp.Problem:
    """A problem on copies of the constraints, so that solving it keeps the user's multipliers."""
    copies = [each.copy() for each in constraints if each.is_dcp()]
    return external.Interruptible(cp.Minimize(cost), copies)


def solve_aside(
    cost: cp.Expression, constraints: list[cp.Constraint], settings: dict[str, Any]
) -> None:
    external.call(side_problem(cost, constraints), "clarabel", settings, None, np.inf, {})
