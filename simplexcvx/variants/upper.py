"""An upper bound: a model that satisfies the user's constraints, and the user's objective there.

A point v holds the model's coefficients, and then the program's other variables. The scores and the
coordinates of f are computed from the coefficients, so the constraints hold for the very model
that predicts.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..basics import rounding
from ..basics.coding import Array, centre_fully
from ..certificate import Model
from ..programs.program import PrimalProgram
from ..programs.rewriting import masked, substituted
from ..solvers import external
from ..solvers.request import GaveUp
from .obstacles import is_plain
from .settle import Equations, settled

EQUALITIES = (cp.constraints.Zero, cp.constraints.Equality)


class PrimalSide:
    def __init__(self, program: PrimalProgram, scale: float):
        self._program, self._scale = program, scale
        self._f, self._data = f, data = program._f, program._data
        self.shape = (f.dependents[0][1].shape[1], data.T)
        # Under a kernel, `program.coef` is a product with an ill-conditioned matrix.
        self._coef = cp.Variable(self.shape)
        exact = {id(f.coef): self._coef.T} if "coef" in vars(f) and not data.linear else {}
        self._cost, self._loss = (
            substituted(e, exact) for e in (program._cost, masked(program.loss))
        )
        own = [each for name, each in program._in_use.items() if name not in f.constraints]
        added = [substituted(each, exact) for each in program._added or ()]
        # Outside its domain an atom may still give a number, as power(x, 3) does.
        parts = [self._cost, *(argument for each in added for argument in each.args)]
        self._domain = [each for part in parts for each in part.domain]
        self._constraints = [*own, *added, *self._domain]

        used = {x.id: x for each in (self._cost, *own, *added) for x in each.variables()}
        self.uses_coef = self._coef.id in used
        derived = {x.id for x, *_ in f.dependents} | {self._coef.id}
        self._variables = [
            x
            for x in (used | {b.id: b for b in f.intercept.variables()}).values()
            if x.id not in derived and is_plain(x)
        ]
        slacks = {x.id for x in program._slack_variables}
        self._defining = [(x, each) for each in own for x in each.variables() if x.id in slacks]
        self._own_entries = np.concatenate(
            [np.full(x.size, x.id not in slacks) for x in (self._coef, *self._variables)]
        )

    def read(self, coef: Array) -> Array:
        """The point with these coefficients, and the present values of the other variables."""
        values = (coef, *(x.value for x in self._variables))
        return np.concatenate([np.ravel(each, order="F") for each in values])

    def coef_of(self, v: Array) -> Array:
        return v[: self._coef.size].reshape(self.shape, order="F")

    def assign(self, v: Array, tight: bool) -> None:
        """Give every variable its value. `tight` makes each slack as small as the model allows."""
        ends = np.cumsum([self._coef.size, *(x.size for x in self._variables)])
        for x, part in zip([self._coef, *self._variables], np.split(v, ends)):
            x.save_value(x.project(part.reshape(x.shape, order="F")))  # nonneg=True and the like
        self._f.assign(self.coef_of(v))
        for (x, constraint), slopes in zip(self._defining, self._slack_slopes) if tight else ():
            x.save_value(np.zeros(x.shape))
            needed = -slopes @ np.ravel(constraint.expr.value, order="F")
            x.save_value(x.project(needed.reshape(x.shape, order="F")))

    def violation(self, tight: bool) -> float:
        """At the present values."""
        return max([0.0, *(np.nanmax(c.violation(), initial=0) for c in self._checked(tight))])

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
        """B holds the slopes of the objective in the scores, which price their rounding."""
        self.assign(v, tight)
        program, data, coef = self._program, self._data, self.coef_of(v)
        coef, extra = coef[: data.gram.width], coef[data.gram.width :]
        S, intercept = program.scores.value, np.array(program.intercept.value)
        value, loss = float(np.sum(self._cost.value)), np.array(self._loss.value, dtype=float)
        slack = np.array(program.slack.value) if "margin" in program._in_use else loss
        _, error, norm, norm_error = data.gram.evaluate(coef)
        error = error + rounding.finished_scores(S, intercept)
        rise = program.C.value * data.weights @ self._rise_of_loss(loss, error)
        terms = abs(value) + norm + program.C.value * data.weights @ np.abs(loss)
        allowance = rise + error @ np.abs(B).sum(axis=1) + norm_error + rounding.SUM * terms
        # The gap should be small beside f's part of the objective, unless f is exactly 0.
        signal = (
            max(norm / self._scale, np.abs(B * (S - intercept)).sum())
            if self.coef_of(v).any()
            else np.inf
        )
        parts = coef, intercept, S, slack, value + allowance, signal, program._rho()
        return Model(*parts, extra if extra.size else None, point=(v, tight))

    def with_best_variables(self, v: Array) -> Array:
        """v with its other variables chosen anew for its model. They stay if that fails."""
        self.assign(v, tight=True)
        model = [self._coef, *self._f.intercept.variables(), *(x for x, *_ in self._f.dependents)]
        fixed = {id(x): cp.Constant(x.value) for x in model}
        cost, *constraints = (substituted(each, fixed) for each in (self._cost, *self._constraints))
        if any(each.variables() for each in (cost, *constraints)):
            with suppress(GaveUp):
                tight = external.settings_for("clarabel", 1e-10)
                _solve(cost, [each for each in constraints if each.variables()], tight)
                return self.read(self.coef_of(v))
        self.assign(v, tight=True)
        return self.read(self.coef_of(v))

    @cached_property
    def middle(self) -> Array | None:
        """With no objective every feasible point is optimal, so Clarabel ends in their middle."""
        program = self._program
        domain = [
            *program._cost.domain,
            *(c for e in program._added or () for a in e.args for c in a.domain),
        ]
        for x in self._variables:
            x.save_value(np.zeros(x.shape))  # for those that no constraint mentions
        with suppress(GaveUp):
            _solve(cp.Constant(0), [*program.problem.constraints, *domain], {})
            return self.read(self._f.model(extra=True)[0])
        return None

    def _repairs(self, v: Array, zeros: bool) -> Iterator[tuple[Array, bool]]:
        """Feasible points near v, the cheapest first."""
        size, kept = self._coef.size, (self.coef_of(v) != 0) | (not zeros)
        self.assign(v, tight=False)
        v = self.read(self.coef_of(v))
        for x, constraint in self._defining:
            x.save_value(
                x.value
                + 2 * np.max(constraint.violation()) * (not isinstance(constraint, EQUALITIES))
            )
        loose = self.read(self.coef_of(v))
        for x in self._f.intercept.variables():
            x.save_value(np.zeros(x.shape))
        origin = self.read(np.zeros(self.shape))
        for tight in (True, False) if self._defining else (True,):
            start = v if tight else loose
            equations = self._equations(
                start, tight, np.r_[kept.ravel("F"), np.ones(len(v) - size)]
            )
            for use_middle in (False, True):
                far = self.middle if use_middle else origin
                if far is not None and zeros:
                    far = np.r_[sparse_centred(self.coef_of(far), kept).ravel("F"), far[size:]]
                found = settled(start, far, equations, lambda u, t=tight: self._inside(u, t))  # type: ignore[misc]
                if found is not None and self._equalities_hold(found, tight):
                    yield found, tight
                    if found is start:
                        break

    def _checked(self, tight: bool) -> list[cp.Constraint]:
        met = {id(constraint) for _, constraint in self._defining} if tight else set()
        return [each for each in self._constraints if id(each) not in met]

    def _inside(self, v: Array, tight: bool) -> bool:
        if not np.isfinite(v).all():
            return False
        self.assign(v, tight=False)
        if (
            np.abs(self.read(self.coef_of(v)) - v)[self._own_entries].max(initial=0)
            > rounding.EQUATION * np.abs(v).max()
        ):
            return False  # a variable is outside its own bounds
        self.assign(v, tight)
        inequalities = (each for each in self._checked(tight) if not isinstance(each, EQUALITIES))
        return all(np.all(each.violation() <= 0) for each in inequalities) and np.isfinite(
            np.sum(self._cost.value)
        )

    def _equalities_hold(self, v: Array, tight: bool) -> bool:
        """As `assign` leaves them, since it may move a slack or a bounded variable."""
        self.assign(v, tight)
        M, values = self._slopes(tight), self._equality_values(tight)
        terms = abs(M) @ (np.abs(v) + np.abs(self.coef_of(v)).max()) + np.abs(M @ v - values)
        return bool(
            (np.abs(values) <= 8 * rounding.EQUATION * (terms + terms.max(initial=0))).all()
        )

    def _equations(self, v: Array, tight: bool, weights: Array) -> Equations:
        self.assign(v, tight)
        M = self._slopes(tight)
        if not M.shape[0]:
            return Equations(M, np.empty(0), weights)
        self.assign(0 * v, tight=False)  # the constant terms are read here, with no rounding
        h = M @ self.read(np.zeros(self.shape)) - self._equality_values(tight)
        centring = sparse.kron(np.ones((1, self._data.T)), sparse.eye_array(self.shape[0]), "csr")
        centring.resize((self.shape[0], len(v)))
        return Equations(
            sparse.vstack([M, centring], "csr"), np.r_[h, np.zeros(self.shape[0])], weights, floor=1
        )

    def _equality_values(self, tight: bool) -> Array:
        equalities = (each for each in self._checked(tight) if isinstance(each, EQUALITIES))
        return np.concatenate([[], *(np.ravel(each.expr.value, order="F") for each in equalities)])

    def _slopes(self, tight: bool) -> Any:
        """Of the equalities in v, by the chain rule through the variables that depend on it."""
        variables = [self._coef, *self._variables]
        blocks = [sparse.csr_array((0, sum(x.size for x in variables)))]
        for each in self._checked(tight):
            if isinstance(each, EQUALITIES):
                slopes = _jacobian(each.expr)
                row = {
                    x.id: slopes.get(x.id, sparse.csr_array((each.size, x.size))) for x in variables
                }
                for x, left, right in self._f.dependents:
                    if x.id in slopes:
                        row[self._coef.id] += slopes[x.id] @ sparse.kron(right.T, left, "csr")
                if (of_scores := slopes.get(self._f.scores.id)) is not None:
                    spread = sparse.kron(self._data.codes, np.ones((self._data.n, 1)), "csr")
                    for b in self._f.intercept.variables():
                        row[b.id] += of_scores @ spread
                blocks.append(sparse.hstack(list(row.values())))
        return sparse.csr_array(sparse.vstack(blocks))

    @cached_property
    def _slack_slopes(self) -> list[Any]:
        """Each slack enters one entry of its constraint, with the slope −1."""
        for x, _ in self._defining:
            x.save_value(np.zeros(x.shape))
        return [_jacobian(constraint.expr)[x.id].T for x, constraint in self._defining]

    def _rise_of_loss(self, loss: Array, error: Array) -> Array:
        """The most that each row's loss grows if its scores are off by `error`, by convexity."""
        scores, T = self._program.scores, self._data.T
        S, rise = scores.value, np.zeros(len(loss))
        for unit in T * np.eye(T):
            sides = [loss]
            for sign in (-1, 1):
                scores.save_value(S + sign * error[:, None] * unit)
                sides.append(self._loss.value)
            rise += (np.fmax.reduce(sides) - loss) / T
        scores.save_value(S)
        return rise


def sparse_centred(coef: Array, kept: Array) -> Array:
    """The kept entries of each row, less their mean. The others become 0."""
    if kept.all():
        return centre_fully(coef)
    for _ in range(2):
        mean = (coef * kept).sum(axis=1, keepdims=True) / np.maximum(
            kept.sum(axis=1, keepdims=True), 1
        )
        coef = (coef - mean) * kept
    return coef + 0.0


def _jacobian(affine: cp.Expression) -> dict[int, Any]:
    """By the id of each variable."""
    return {
        x.id: sparse.csr_array(np.reshape(g, (x.size, -1)) if not sparse.issparse(g) else g).T
        for x, g in affine.grad.items()
    }


def _solve(cost: cp.Expression, constraints: list[cp.Constraint], settings: dict[str, Any]) -> None:
    """On copies of the constraints, so that the user's multipliers stay."""
    copies = [each.copy() for each in constraints if each.is_dcp()]
    external.call(
        external.Interruptible(cp.Minimize(cost), copies), "clarabel", settings, None, np.inf, {}
    )
