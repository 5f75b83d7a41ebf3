"""The rounding error of a user's expression.

Under cancellation, that error is proportional to the size of the terms that the value is made of,
and not to the value itself. So each node of the expression gets a size, and the error is SUM times
the size of the root. This is a first-order estimate, by these rules:

- A variable or a constant has its absolute value. A variable also has any error that it came with.
- An affine atom is applied to the sizes of its arguments, so that terms add up and do not cancel.
- xᵀQx has the size of its terms, and that of x times the gradient 2Qx.
- Any other atom has its absolute value, and what the errors of its arguments can change in it.
"""

from contextlib import suppress
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.atom import Atom
from scipy import sparse

from ..basics.checks import dense
from ..basics.coding import Array
from ..basics.rounding import SUM
from ..expressions.atoms import name_of
from .obstacles import INEXACT


def error_of(expression: cp.Expression, errors: dict[int, Any]) -> Array:
    """How far each entry may be off, at the present values of the variables.

    `errors` says how far those values may be off themselves, by the id of each variable.
    """
    return SUM * dense(_value_and_size(expression, errors)[1])


def _value_and_size(node: Any, errors: dict[int, Any]) -> tuple[Any, Any]:
    if isinstance(node, cp.Variable):
        value = dense(node.value)
        return value, np.abs(value) + errors.get(node.id, 0) / SUM
    if (
        not isinstance(node, Atom)
        or name_of(node) in INEXACT
        or node.is_constant()
        or not node.size
    ):
        value = node.value
        if sparse.issparse(value) and node.is_constant():
            return value, abs(value)
        return dense(value), np.nan_to_num(np.abs(dense(value)), posinf=0)  # a mask is exact
    values, sizes = map(list, zip(*(_value_and_size(each, errors) for each in node.args)))
    value = dense(node.numeric([*values]))
    if isinstance(node, AffAtom):
        return value, np.abs(dense(node.numeric(sizes)))
    if name_of(node) == "quad_form":
        x, size = np.ravel(values[0]), np.ravel(sizes[0])
        return value, np.abs(x) @ (sizes[1] @ np.abs(x)) + 2 * np.abs(values[1] @ x) @ size
    return value, np.abs(value) + _carried(node, value, values, sizes)


def _carried(atom: Any, value: Array, values: list[Any], sizes: list[Any]) -> Array:
    """How far its arguments' rounding can move an atom, in units of SUM.

    The arguments are moved all up, all down, and all away from 0. That is a heuristic, which suits
    an atom that is monotone in its arguments or in their absolute values.
    """
    change = np.zeros(np.shape(value))
    for direction in (np.ones_like, lambda x: -np.ones_like(x), np.sign):
        moved = [
            x if argument.is_constant() else x + SUM * size * direction(x)
            for argument, x, size in zip(atom.args, values, sizes)
        ]
        with suppress(np.linalg.LinAlgError):  # a step out of the domain tells nothing
            difference = np.abs(atom.numeric(moved) - value)
            change = np.where(np.isfinite(difference), np.fmax(change, difference), change)
    return change / SUM
