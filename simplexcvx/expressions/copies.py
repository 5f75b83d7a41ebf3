"""Copies of CVXPY expressions and constraints, with some of their parts replaced.

A copy shares the variables and the parameters of the original. The copy of a constraint also shares
its multipliers, so that the original's `dual_value` is set when the copy is solved.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.index import special_index
from cvxpy.atoms.atom import Atom
from cvxpy.lin_ops.lin_utils import get_id

from ..basics.coding import Array
from .atoms import name_of

Replacements = dict[int, cp.Expression]  # by the `id` of the part that each replaces


def frozen(node: Any, replacements: Replacements | None = None) -> Any:
    """A copy that no later change to the user's arrays can reach. `node` must be DCP."""
    return _copied(node, replacements or {}, _with_own_arrays)


def substituted(node: Any, replacements: Replacements) -> Any:
    return _copied(node, replacements, lambda part: part) if replacements else node


def rewritten(node: Any, kind: Any, rewrite: Callable[[Any], cp.Expression]) -> Any:
    """An expression with each atom of this kind rewritten, unless it is affine."""
    if not isinstance(node, Atom) or node.is_affine():
        return node
    node = with_arguments(node, [rewritten(argument, kind, rewrite) for argument in node.args])
    return rewrite(node) if isinstance(node, kind) else node


def with_arguments(node: Any, arguments: list[Any]) -> Any:
    """The same atom or constraint, applied to these arguments."""
    if all(new is old for new, old in zip(arguments, node.args)):
        return node
    if name_of(node) == "suppfunc":  # CVXPY 1.9 cannot copy it
        return node._parent(*arguments)
    new = node.copy(arguments)
    if isinstance(node, cp.Constraint):
        new.dual_variables = node.dual_variables
    elif new.shape != node.shape:  # CVXPY 1.9 copies some norms without their `keepdims`
        new = cp.reshape(new, node.shape, order="F")
    return new


@dataclass(frozen=True)
class Stated:
    """A user's function of one argument, as the expression that its one call returned."""

    expression: cp.Expression
    argument: cp.Variable

    @classmethod
    def of(cls, expression: cp.Expression, argument: cp.Variable) -> Self:
        return cls(frozen(expression), argument)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """CVXPY tells variables apart by their numbers, and another process has used the same."""
        vars(self).update(state)
        for leaf in (*self.expression.variables(), *self.expression.parameters()):
            leaf.id = get_id()
            vars(leaf).pop("_lazy_canonical_form", None)  # CVXPY 1.9 has kept the old number there

    def __call__(self, argument: cp.Expression) -> cp.Expression:
        return substituted(self.expression, {id(self.argument): argument})

    def values(self, argument: Array) -> Array:
        return np.asarray(self(cp.Constant(argument)).value, dtype=float)


def _copied(root: Any, replacements: Replacements, finish: Callable[[Any], Any]) -> Any:
    """`finish` is applied to each part that is not replaced, after its arguments."""
    known = dict(replacements)

    def visit(node: Any) -> Any:
        if id(node) not in known:
            new = node
            if name_of(node) == "perspective":  # its arguments are only the variables of its f
                recession = None if node.f_recession is None else visit(node.f_recession)
                new = cp.perspective(visit(node.f), node.args[0], recession)
            elif isinstance(node, Atom | cp.Constraint):
                new = with_arguments(node, [visit(argument) for argument in node.args])
            known[id(node)] = finish(new)
        return known[id(node)]

    return visit(root)


def _with_own_arrays(node: Any) -> Any:
    if isinstance(node, cp.Constant):
        return cp.Constant(node.value)  # it copies an array, which may be the view of a table
    if isinstance(node, special_index):
        return special_index(node.args[0], deepcopy(node.key))
    if name_of(node) == "quad_form":
        return _symmetric(node)
    return node


def _symmetric(form: Any) -> cp.Expression:
    """A convex or concave form, as plus or minus that of a symmetric semidefinite matrix.

    `psd_wrap` lets any matrix through, and a solver would read only one triangle of it.
    """
    x, P = form.args
    convex = form.is_atom_convex()
    P = (P + P.H) / (2 if convex else -2)
    form = form.copy([x, cp.psd_wrap(P if P.parameters() else cp.Constant(P.value))])
    return form if convex else -form
