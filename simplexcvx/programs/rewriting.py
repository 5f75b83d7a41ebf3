"""Copies of CVXPY expressions, with some of their parts replaced."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.atom import Atom

from ..basics.checks import dense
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

    return _rewritten(objective, QUAD_FORM, lift), ties


def factored(objective: cp.Expression) -> cp.Expression:
    """With sums of squares, for a solver that takes only cones.

    CVXPY would factor the matrix without pivoting, which is far off if the matrix is singular.
    """

    def factor(form: Any) -> cp.Expression:
        x, P = form.args
        return cp.sum_squares(Cholesky(P.value, by_row=True).factor.T @ x)

    return _rewritten(objective, QUAD_FORM, factor)


def masked(expression: cp.Expression) -> cp.Expression:
    """The same function, without the arguments of exponentials that a mask removes.

    Under a factor of 0 they cost nothing, so they grow until they overflow or spoil the solver's
    scaling. An added −∞ is a number that no conic solver takes.
    """

    def mask(product: Any) -> cp.Expression:
        for factor, atom in (product.args, product.args[::-1]):
            fixed = factor.is_constant() and not factor.parameters()
            if fixed and isinstance(atom, cp.exp) and factor.shape == atom.shape:
                kept = 1.0 * (dense(factor.value) != 0)
                return cp.multiply(factor, cp.exp(cp.multiply(kept, atom.args[0])))
        return product

    for kind in (cp.exp, cp.log_sum_exp):
        expression = _rewritten(expression, kind, _without_minus_infinity)
    return _rewritten(expression, cp.multiply, mask)


def _without_minus_infinity(atom: Any) -> cp.Expression:
    (x,) = atom.args
    infinite = [each for each in x.constants() if np.isinf(dense(each.value)).any()]
    if not infinite or not x.is_affine() or x.parameters():
        return atom
    zeros: Replacements = {id(each): cp.Constant(np.zeros(each.shape)) for each in x.variables()}
    at_zero = substituted(x, zeros).value
    kept = np.isfinite(at_zero)
    if kept.all() or not (at_zero[~kept] == -np.inf).all():
        return atom
    finite = (np.nan_to_num(dense(each.value), posinf=0, neginf=0) for each in infinite)
    x = substituted(x, dict(zip(map(id, infinite), map(cp.Constant, finite))))
    if isinstance(atom, cp.exp):
        return cp.multiply(1.0 * kept, cp.exp(x))
    if atom.axis is None or x.ndim < 2:
        groups = [(x, kept)]
    else:
        groups = [*zip(x.T, kept.T)] if atom.axis == 0 else [*zip(x, kept)]
    if not all(chosen.any() for _, chosen in groups):
        return atom
    sums = [cp.log_sum_exp(group[chosen]) for group, chosen in groups]
    return cp.reshape(cp.hstack(sums), atom.shape, order="C")


def substituted(node: Any, replacements: Replacements) -> Any:
    """An expression or a constraint, with some of its parts replaced."""
    if id(node) in replacements:
        return replacements[id(node)]
    arguments = [substituted(each, replacements) for each in node.args] if replacements else []
    changed = any(new is not old for new, old in zip(arguments, node.args))
    return node.copy(arguments) if changed else node


def _rewritten(node: Any, kind: type, rewrite: Callable[[Any], cp.Expression]) -> Any:
    if not isinstance(node, Atom) or node.is_affine():
        return node
    arguments = [_rewritten(argument, kind, rewrite) for argument in node.args]
    if any(new is not old for new, old in zip(arguments, node.args)):
        node = node.copy(arguments)
    return rewrite(node) if type(node) is kind else node
