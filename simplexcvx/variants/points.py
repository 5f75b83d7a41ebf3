"""A primal program's variables as one vector, and the user's expressions at such a point.

A point v holds the model's coefficients, and then the program's other variables. The scores and the
coordinates of f are computed from the coefficients, so what holds at v holds for the very model
that predicts. A point is *tight* if each slack is then made as small as the model allows.
"""

from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..basics import rounding
from ..basics.coding import Array
from ..programs.masks import masked
from ..programs.program import PrimalProgram
from ..programs.rewriting import substituted
from .obstacles import is_plain
from .settle import Equations

EQUALITIES = (cp.constraints.Zero, cp.constraints.Equality)


class Points:
    def __init__(self, program: PrimalProgram):
        self._f, self._data = f, data = program._f, program._data
        self.coef = cp.Variable((f.dependents[0][1].shape[1], data.T))
        # Under a kernel, `program.coef` is a product with an ill-conditioned matrix.
        exact = {id(f.coef): self.coef.T} if "coef" in vars(f) and not data.linear else {}
        self.cost = substituted(program._cost, exact)
        self.loss = substituted(masked(program.loss), exact)
        own = [each for name, each in program._in_use.items() if name not in f.constraints]
        added = [substituted(each, exact) for each in program._added or ()]
        self.constraints = [*own, *added, *domain_of(self.cost, added)]

        used = {
            x.id: x for each in (self.cost, *own, *added, f.intercept) for x in each.variables()
        }
        self.uses_coef = self.coef.id in used
        derived = {self.coef.id, *(x.id for x, *_ in f.dependents)}
        self.others = [x for x in used.values() if x.id not in derived and is_plain(x)]
        slacks = {x.id for x in program._slack_variables}
        #: Each slack variable, with the constraint that defines it.
        self.slacks = [(x, each) for each in own for x in each.variables() if x.id in slacks]
        variables = [self.coef, *self.others]
        self._is_slack = np.concatenate([np.full(x.size, x.id in slacks) for x in variables])

    def read(self, coef: Array) -> Array:
        """The point with these coefficients, and the present values of the other variables."""
        values = (coef, *(x.value for x in self.others))
        return np.concatenate([np.ravel(each, order="F") for each in values])

    def solved(self) -> Array:
        """The point that a solver has left in the program's variables."""
        return self.read(self._f.solved_coef(chosen=self.uses_coef))

    def coef_of(self, v: Array) -> Array:
        return v[: self.coef.size].reshape(self.coef.shape, order="F")

    def assign(self, v: Array, tight: bool) -> Array:
        """Give every variable its value, within its own bounds. Return the point that results."""
        variables = [self.coef, *self.others]
        for x, part in zip(variables, np.split(v, np.cumsum([x.size for x in variables]))):
            x.save_value(x.project(part.reshape(x.shape, order="F")))
        self._f.assign(self.coef_of(v))
        for (x, constraint), slopes in zip(self.slacks, self._slack_slopes) if tight else ():
            x.save_value(np.zeros(x.shape))
            needed = -slopes @ np.ravel(constraint.expr.value, order="F")
            x.save_value(x.project(needed.reshape(x.shape, order="F")))
        return self.read(self.coef_of(v))

    def violation(self) -> float:
        """Of any constraint, at the present values."""
        return max([0.0, *(np.nanmax(each.violation(), initial=0) for each in self.constraints)])

    def is_inside(self, v: Array, tight: bool) -> bool:
        """Whether the inequalities hold at v, and the objective is finite."""
        if not np.isfinite(v).all():
            return False
        moved = np.abs(self.assign(v, tight) - v)[~self._is_slack]
        if moved.max() > rounding.EQUATION * np.abs(v).max():
            return False  # a variable is outside its own bounds
        inequalities = self._to_check(tight, equalities=False)
        feasible = all(np.all(each.violation() <= 0) for each in inequalities)
        return feasible and bool(np.isfinite(np.sum(self.cost.value)))

    def meets_equalities(self, v: Array, tight: bool) -> bool:
        """By the user's own expressions, to rounding."""
        self.assign(v, tight)
        M, values = self._equality_slopes(tight), self._equality_values(tight)
        terms = abs(M) @ (np.abs(v) + np.abs(self.coef_of(v)).max()) + np.abs(M @ v - values)
        return bool((np.abs(values) <= 16 * rounding.EQUATION * terms.max(initial=0)).all())

    def equations(self, tight: bool, weights: Array) -> Equations:
        """The user's equalities. If there are any, the coefficients must also stay centred."""
        origin = self.assign(np.zeros(len(weights)), tight=False)
        M, (width, T) = self._equality_slopes(tight), self.coef.shape
        h = M @ origin - self._equality_values(tight)
        if h.size:
            centring = sparse.kron(np.ones((1, T)), sparse.eye_array(width), "csr")
            centring.resize((width, len(weights)))
            M, h = sparse.csr_array(sparse.vstack([M, centring])), np.r_[h, np.zeros(width)]
        return Equations(M, h, weights, floor=1)

    def _to_check(self, tight: bool, *, equalities: bool) -> list[cp.Constraint]:
        met = {id(constraint) for _, constraint in self.slacks} if tight else set()
        unmet = (each for each in self.constraints if id(each) not in met)
        return [each for each in unmet if isinstance(each, EQUALITIES) == equalities]

    def _equality_values(self, tight: bool) -> Array:
        values = (each.expr.value for each in self._to_check(tight, equalities=True))
        return np.concatenate([[], *(np.ravel(each, order="F") for each in values)])

    def _equality_slopes(self, tight: bool) -> Any:
        """In v, by the chain rule through the variables that depend on it."""
        variables, data = [self.coef, *self.others], self._data
        blocks = [sparse.csr_array((0, len(self._is_slack)))]
        for each in self._to_check(tight, equalities=True):
            slopes = _jacobian(each.expr)
            row = {x.id: slopes.get(x.id, sparse.csr_array((each.size, x.size))) for x in variables}
            for x, left, right in self._f.dependents:
                if x.id in slopes:
                    row[self.coef.id] += slopes[x.id] @ sparse.kron(right.T, left, "csr")
            for b in self._f.intercept.variables() if self._f.scores.id in slopes else ():
                spread = sparse.kron(data.codes, np.ones((data.n, 1)), "csr")
                row[b.id] += slopes[self._f.scores.id] @ spread
            blocks.append(sparse.hstack(list(row.values())))
        return sparse.csr_array(sparse.vstack(blocks))

    @cached_property
    def _slack_slopes(self) -> list[Any]:
        """Each slack enters one entry of its constraint, with the slope −1."""
        return [_jacobian(constraint.expr)[x.id].T for x, constraint in self.slacks]


def domain_of(cost: cp.Expression, constraints: Any) -> list[cp.Constraint]:
    """Outside its domain an atom may still give a number, as power(x, 3) does."""
    parts = [cost, *(argument for each in constraints for argument in each.args)]
    return [each for part in parts for each in part.domain]


def _jacobian(affine: cp.Expression) -> dict[int, Any]:
    """By the id of each variable."""
    return {
        x.id: sparse.csr_array(
            slopes if sparse.issparse(slopes) else np.reshape(slopes, (x.size, -1))
        ).T
        for x, slopes in affine.grad.items()
    }
