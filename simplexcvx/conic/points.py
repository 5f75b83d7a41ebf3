"""A primal program's variables as one vector, and the user's expressions at such a point.

A point v holds the model's coefficients, and then the variables that they leave open: the
intercept, Scatter's margin and the user's own. All else is computed from those, so what holds at v
holds for the very model that predicts. The slack variables are part of v only if the extension
mentions one. Otherwise the objective has the loss of the scores.
"""

from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality, Zero
from scipy import sparse

from ..basics import rounding
from ..basics.coding import Array
from ..expressions.copies import substituted
from ..expressions.masks import masked
from ..expressions.owners import ids_in
from ..programs.built import BuiltPrimal
from .magnitude import error_of
from .obstacles import is_plain
from .repair import Equations
from .representer import Representer

EQUALITIES = (Zero, Equality)
#: CVXPY adds up an equality's terms in another order than the projection does, and so rounds
#: differently. Its residual may be this many times the projection's allowance. The factor is a
#: heuristic, and the upper bound is charged for the residual that is left.
LEEWAY = 4


class Points:
    """The user's `cost`, `loss` and `constraints`, restated in the variables that v determines."""

    def __init__(self, program: BuiltPrimal, representer: Representer):
        self._f, self._representer, self.coef = program.f, representer, representer.coef
        exact = representer.replacements
        slacks = {x.id for x, _ in program.parts.least}
        self._least, has_slacks = program.parts.least, bool(slacks & program.mentioned)

        cost = program.cost if has_slacks else program.objective(program.loss)
        self.cost, self.loss = substituted(cost, exact), substituted(masked(program.loss), exact)
        stated = [each for name, each in program.in_use.items() if name not in self._f.constraints]
        stated = [each for each in stated if has_slacks or slacks.isdisjoint(ids_in(each))]
        added = [substituted(each, exact) for each in program.added]
        self.constraints = [*stated, *added, *domain_of(self.cost, added)]

        # v holds every variable in use that does not follow from the coefficients.
        parts = self.cost, *stated, *added, self._f.intercept
        used = {x.id: x for each in parts for x in each.variables()}
        self.uses_coef = self.coef.id in used and not program.data.linear
        self.constrains_coef = self.coef.id in ids_in(*added)
        derived = {x.id for x in representer.variables}
        self.others = [x for x in used.values() if x.id not in derived and is_plain(x)]
        self._variables = [self.coef, *self.others]

        symmetry = [x == cp.swapaxes(x, -1, -2) for x in self.others if _is_symmetric(x)]
        self._equalities = [each for each in self.constraints if isinstance(each, EQUALITIES)]
        self._equalities += symmetry
        # A slack variable in v is raised to its least value, unless an equality ties it to others.
        self._slacks_in_v = slacks & set(used)
        tied = ids_in(*(each for each in stated if isinstance(each, EQUALITIES)))
        self._raised = self._slacks_in_v - tied
        # `assign` meets the inequalities that define the slack variables.
        met = {id(each) for each in stated if ids_in(each) & slacks}
        self._inequalities = [
            each
            for each in self.constraints
            if not isinstance(each, EQUALITIES) and id(each) not in met
        ]

    def read(self, coef: Array) -> Array:
        """The point with these coefficients, and the present values of the other variables."""
        return _flat([coef, *(x.value for x in self.others)])

    def solved(self) -> Array:
        """The point that a solver has left in the program's variables."""
        return self.read(self._f.solved_coef(chosen=self.uses_coef))

    def coef_of(self, v: Array) -> Array:
        return v[: self.coef.size].reshape(self.coef.shape, order="F")

    def assign(self, v: Array) -> Array:
        """Give every variable its value, within its own bounds. Return the point that results."""
        _, *parts = np.split(v, np.cumsum([x.size for x in self._variables]))
        for x, part in zip(self.others, parts):
            value = part.reshape(x.shape, order="F")
            value = (value + np.swapaxes(value, -1, -2)) / 2 if _is_symmetric(x) else value
            x.save_value(np.clip(value, *x.get_bounds()))
        self._representer.assign(self.coef_of(v))
        for x, least in self._least:
            if x.id not in self._slacks_in_v:
                x.save_value(least.value)
            elif x.id in self._raised:
                x.save_value(np.maximum(x.value, least.value))
        return self.read(self.coef_of(v))

    def violation(self) -> float:
        """The largest violation of any constraint, at the present values."""
        return max([0.0, *(np.nanmax(each.violation(), initial=0) for each in self.constraints)])

    def relative_violation(self) -> float:
        """The same, with each equality and inequality judged by its own size."""
        scalar = (each for each in self.constraints if isinstance(each, (*EQUALITIES, Inequality)))
        shares = (each.violation() / self._sizes(each.expr) for each in scalar)
        return max([0.0, *(np.max(np.nan_to_num(each), initial=0) for each in shares)])

    def has_unresolved_equality(self) -> bool:
        """Whether an equality compares points so near that every model meets it to rounding."""
        return any(self._representer.is_unresolved(_slopes(x.expr)) for x in self._equalities)

    def is_feasible(self, v: Array, equations: Equations) -> bool:
        """Whether v meets the constraints as CVXPY evaluates them, and has a finite objective."""
        if not np.isfinite(v).all():
            return False
        allowed = equations.allowed(self.assign(v))
        if not all(np.all(each.violation() <= 0) for each in self._inequalities):
            return False
        residuals = np.abs(self._residuals())
        holds = (residuals <= LEEWAY * allowed[: len(residuals)]).all()
        return bool(holds and np.isfinite(np.sum(self.cost.value)))

    def equations(self, v: Array, weights: Array) -> Equations:
        """The equalities, for a repair of v. With any, the coefficients must also stay centred.

        Each is judged by its own size at v.
        """
        v, (width, T) = self.assign(v), self.coef.shape
        if not self._equalities:
            return Equations(sparse.csr_array((0, len(v))), np.zeros(0), weights)
        sizes = _flat([self._sizes(each.expr) for each in self._equalities])
        centring = sparse.kron(np.ones((1, T)), sparse.eye_array(width), "csr")
        centring.resize((width, len(v)))
        M = sparse.csr_array(sparse.vstack([self._jacobian, centring]))
        h = np.r_[self._jacobian @ v - self._residuals(), np.zeros(width)]
        return Equations(M, h, weights, np.r_[sizes, np.full(width, np.abs(self.coef.value).max())])

    def _sizes(self, expression: cp.Expression) -> Array:
        """The size of the terms of each entry, at the present values.

        Each entry of a variable counts as its largest, or x[0] == 0 would have no size.
        """
        largest = {x.id: rounding.SUM * np.abs(x.value).max() for x in self._variables}
        return error_of(expression, largest | self._representer.errors()) / rounding.SUM

    def _residuals(self) -> Array:
        return _flat([each.expr.value for each in self._equalities])

    @cached_property
    def _jacobian(self) -> Any:
        """The Jacobian of the equalities in v. They are affine, so it is computed once."""
        blocks = []
        for each in self._equalities:
            slopes = _slopes(each.expr)
            row = {
                x.id: slopes.get(x.id, sparse.csr_array((each.size, x.size)))
                for x in self._variables
            }
            for key, term in self._representer.chain_rule(slopes):
                row[key] = row[key] + term
            blocks.append(sparse.hstack(list(row.values())))
        return sparse.csr_array(sparse.vstack(blocks))


def domain_of(cost: cp.Expression, constraints: Any) -> list[cp.Constraint]:
    """The atoms' domains. Outside its domain an atom may give a number, as power(x, 3) does."""
    parts = [cost, *(argument for each in constraints for argument in each.args)]
    return [each for part in parts for each in part.domain]


def _is_symmetric(x: cp.Variable) -> bool:
    return any(x.attributes[name] for name in ("symmetric", "PSD", "NSD"))


def _flat(values: list[Any]) -> Array:
    return np.concatenate([[], *(np.ravel(each, order="F") for each in values)])


def _slopes(affine: cp.Expression) -> dict[int, Any]:
    """The Jacobian in each variable, by its id."""
    return {
        x.id: sparse.csr_array(
            slopes if sparse.issparse(slopes) else np.reshape(slopes, (x.size, -1))
        ).T
        for x, slopes in affine.grad.items()
    }
