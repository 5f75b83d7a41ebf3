"""An objective without the entries that its masks remove.

Under a factor of 0, an atom's entry costs nothing. A solver's variable for it then grows until it
overflows or spoils the scaling, and the dual has no interior. A mask of −∞ is a number that no
conic solver takes.
"""

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise.elementwise import Elementwise
from scipy import sparse

from ..basics.checks import dense
from ..basics.coding import Array
from .copies import Replacements, rewritten, substituted


def masked(expression: cp.Expression) -> cp.Expression:
    """The same function, stated with only the entries that count."""
    exponentials = cp.exp, cp.logistic, cp.log_sum_exp
    expression = rewritten(expression, exponentials, _without_minus_infinity)
    return rewritten(expression, cp.multiply, _without_zeros)


def has_infinity(part: Any) -> bool:
    return any(np.isinf(dense(each.value)).any() for each in part.constants())


def _without_zeros(product: Any) -> cp.Expression:
    for factor, atom in (product.args, product.args[::-1]):
        if not (_is_fixed(factor) and isinstance(atom, Elementwise) and factor.shape == atom.shape):
            continue
        # An atom's domain constrains its masked entries too.
        has_domain = len(atom.domain) > sum(len(each.domain) for each in atom.args)
        broadcast = any(each.shape not in ((), atom.shape) for each in atom.args)
        weights = np.ravel(dense(factor.value))
        kept = np.flatnonzero(weights)
        if has_domain or broadcast or len(kept) in (0, atom.size):
            continue
        entries = atom.copy([cp.vec(x, order="C")[kept] if x.shape else x for x in atom.args])
        spread = sparse.eye_array(atom.size, format="csc")[:, kept]
        return cp.reshape(spread @ cp.multiply(weights[kept], entries), atom.shape, order="C")
    return product


def _without_minus_infinity(atom: Any) -> cp.Expression:
    if (found := _finite_part(atom.args[0])) is None:
        return atom
    x, kept = found
    if isinstance(atom, Elementwise):
        return cp.multiply(1.0 * kept, atom.copy([x]))
    if atom.axis is None or x.ndim < 2:
        groups = [(x, kept)]
    else:
        groups = [*zip(x, kept)] if atom.axis in (1, -1) else [*zip(x.T, kept.T)]
    if len(groups) != atom.size or not all(chosen.any() for _, chosen in groups):
        return atom
    sums = [cp.log_sum_exp(group[chosen]) for group, chosen in groups]
    return cp.reshape(cp.hstack(sums), atom.shape, order="C")


def _finite_part(x: cp.Expression) -> tuple[cp.Expression, Array] | None:
    """If some entries of an affine x are −∞: a finite x that has the others, and their mask."""
    if not x.is_affine() or x.parameters() or x.ndim > 2:
        return None
    zeros: Replacements = {id(each): cp.Constant(np.zeros(each.shape)) for each in x.variables()}
    with np.errstate(all="ignore"):
        at_zero = dense(substituted(x, zeros).value)
        if (kept := at_zero != -np.inf).all():
            return None
        finite = substituted(x, _zero_for_infinity(x))
        same = dense(substituted(finite, zeros).value) == at_zero
    return (finite, kept) if same[kept].all() else None


def _zero_for_infinity(x: Any) -> Replacements:
    """Each constant part is evaluated first, since minimum(∞, 3) has no infinity to remove."""
    if not x.is_constant():
        return {key: new for each in x.args for key, new in _zero_for_infinity(each).items()}
    infinite = np.isinf(value := dense(x.value))
    return {id(x): cp.Constant(np.where(infinite, 0.0, value))} if infinite.any() else {}


def _is_fixed(expression: cp.Expression) -> bool:
    return expression.is_constant() and not expression.parameters()
