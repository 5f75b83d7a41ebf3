"""The size of the terms that an expression's value is made of.

Under cancellation, the rounding error is proportional to this size, and not to the value itself.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from cvxpy.atoms.atom import Atom
from scipy import sparse

from ..basics.checks import dense
from ..basics.coding import Array
from ..basics.rounding import SUM
from ..programs.rewriting import QUAD_FORM
from .obstacles import PERSPECTIVE

#: These hold variables of their own, and so cannot be evaluated at arguments of our choice.
OPAQUE = ("SuppFuncAtom", *PERSPECTIVE)


def magnitude(expression: Any) -> float:
    """The total size of the expression's terms, at the present values of its variables."""
    return float(np.sum(_value_and_size(expression)[1]))


def _value_and_size(node: Any) -> tuple[Any, Any]:
    opaque = not isinstance(node, Atom) or type(node).__name__ in OPAQUE
    if opaque or node.is_constant() or not node.size:
        value = node.value
        if sparse.issparse(value) and node.is_constant():
            return value, abs(value)
        return dense(value), np.nan_to_num(np.abs(dense(value)), posinf=0)  # a mask is exact
    values, sizes = map(list, zip(*map(_value_and_size, node.args)))
    value = dense(node.numeric(values))
    if node.is_atom_affine():
        return value, np.abs(dense(node.numeric(sizes)))
    if isinstance(node, QUAD_FORM):
        x, size = np.ravel(values[0]), np.ravel(sizes[0])
        return value, np.abs(x) @ (sizes[1] @ np.abs(x)) + 2 * np.abs(values[1] @ x) @ size
    return value, np.abs(value) + _carried(node, value, values, sizes)


def _carried(atom: Any, value: Array, values: list[Any], sizes: list[Any]) -> Array:
    """How far its arguments' rounding can move an atom, in units of SUM.

    The arguments are moved all up, all down, and all away from 0.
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
