"""Quadratic forms, restated so that CVXPY compiles them as they were written.

A solver that takes a quadratic objective gets the matrix of a form there as it is. Anywhere else
CVXPY would factor the matrix without pivoting, and drop its small pivots without a record. So we
factor it ourselves, and keep the error for the certificate.
"""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.atom import Atom

from ..basics import rounding
from ..basics.checks import dense
from ..basics.coding import Array
from ..data.gram import Cholesky
from ..expressions.atoms import name_of
from ..expressions.copies import rewritten, with_arguments


class FactoredForm(NamedTuple):
    """xᵀQx, stated as a variable t with ‖Rx‖² ≤ t."""

    epigraph: cp.Constraint
    x: cp.Expression
    error: Array  # bounds each entry of Q − RᵀR


class Restatement:
    """A convex objective and its constraints. `forms` lists those that were factored."""

    def __init__(self, cost: cp.Expression, constraints: list[cp.Constraint], cones_only: bool):
        self.forms: list[FactoredForm] = []
        self._epigraphs: list[cp.Constraint] = []
        self.cost = self._restated(cost, as_matrix=not cones_only)
        restated = [self._restated(each, as_matrix=False) for each in constraints]
        self.constraints = [*restated, *self._epigraphs]

    def _restated(self, node: Any, as_matrix: bool) -> Any:
        if not isinstance(node, cp.Constraint) and (not isinstance(node, Atom) or node.is_affine()):
            return node
        in_objective = as_matrix and isinstance(node, AffAtom)
        node = with_arguments(node, [self._restated(each, in_objective) for each in node.args])
        if name_of(node) != "quad_form":
            return node
        x, P = node.args
        if not x.is_affine():  # that follows CVXPY's rules, but fails to compile in an objective
            x = self._bounded(x)
        if as_matrix or P.parameters() or not is_semidefinite(Q := dense(P.value)):
            return with_arguments(node, [x, P])
        R = Cholesky(Q, by_row=True).factor.T if Q.any() else Q
        t = self._bounded(cp.sum_squares(R @ x), nonneg=True)
        self.forms.append(FactoredForm(self._epigraphs[-1], x, rounding.factor_error(Q, R)))
        return t

    def _bounded(self, x: cp.Expression, **attributes: bool) -> cp.Variable:
        """A variable in place of x. By CVXPY's rules the program is monotone in x."""
        bound = cp.Variable(x.shape, **attributes)
        self._epigraphs.append(x <= bound if x.is_convex() else bound <= x)
        return bound


def is_semidefinite(Q: Array) -> bool:
    """To within the rounding of its eigenvalues."""
    values = np.linalg.eigvalsh(Q)
    return bool(values[0] >= -len(values) * rounding.EPS * values[-1])


def as_squares(objective: cp.Expression) -> cp.Expression:
    """For a dual program of ours, whose points are certified without it."""

    def factor(form: Any) -> cp.Expression:
        x, P = form.args
        return cp.sum_squares(Cholesky(P.value, by_row=True).factor.T @ x)

    return rewritten(objective, cp.QuadForm, factor)
