"""Copies of CVXPY expressions, with some of their parts replaced."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.atom import Atom

from ..data.gram import Cholesky

QUAD_FORM = type(cp.quad_form(cp.Variable(2), np.eye(2)))
Replacements = dict[int, cp.Expression]  # by the `id` of the part that each replaces


def lifted(objective: cp.Expression) -> tuple[cp.Expression, list[cp.Constraint]]:
    """The objective with a variable for each argument that is not affine, and their constraints.

    Such an argument follows CVXPY's rules, but fails to compile in an objective.
    """
    ties: list[cp.Constraint] = []

    def lift(form: Any) -> cp.Expression:
        x, P = form.args
        if x.is_affine():
            return form
        # By those rules the objective is monotone in x, so the tie holds with equality.
        bound = cp.Variable(x.shape)
        ties.append(x <= bound if x.is_convex() else bound <= x)
        return form.copy([bound, P])

    return rewritten(objective, QUAD_FORM, lift), ties


def factored(objective: cp.Expression) -> cp.Expression:
    """With sums of squares, for a solver that takes only cones.

    CVXPY would factor the matrix without pivoting, which is far off if the matrix is singular.
    """

    def factor(form: Any) -> cp.Expression:
        x, P = form.args
        return cp.sum_squares(Cholesky(P.value, by_row=True).factor.T @ x)

    return rewritten(objective, QUAD_FORM, factor)


def substituted(node: Any, replacements: Replacements) -> Any:
    """An expression or a constraint, with some of its parts replaced."""
    if id(node) in replacements:
        return replacements[id(node)]
    arguments = [substituted(each, replacements) for each in node.args] if replacements else []
    changed = any(new is not old for new, old in zip(arguments, node.args))
    return node.copy(arguments) if changed else node


def rewritten(node: Any, kind: Any, rewrite: Callable[[Any], cp.Expression]) -> Any:
    """An expression with each atom of this kind rewritten, unless it is affine."""
    if not isinstance(node, Atom) or node.is_affine():
        return node
    arguments = [rewritten(argument, kind, rewrite) for argument in node.args]
    if any(new is not old for new, old in zip(arguments, node.args)):
        node = node.copy(arguments)
    return rewrite(node) if isinstance(node, kind) else node
