"""CVXPY's atoms that are others in disguise."""

from decimal import Decimal, localcontext
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import special

from ..basics.checks import dense
from ..basics.coding import Array
from ..basics.rounding import EPS
from ..expressions.atoms import name_of, shown
from .tape import Unreadable


def in_known_atoms(atom: Any) -> cp.Expression:
    """The same function, in the atoms that `flatten` knows."""
    name, x, y = name_of(atom), atom.args[0], atom.args[-1]
    along = {"axis": getattr(atom, "axis", None), "keepdims": getattr(atom, "keepdims", False)}
    if name == "cumsum":
        axis = 0 if atom.axis is None else atom.axis % x.ndim
        x = cp.vec(x, order="C") if atom.axis is None else x
        sums = np.tri(x.shape[axis])
        return x @ sums.T if axis else sums @ x
    if name == "abs":
        return _magnitude(x)
    if name == "minimum":
        return -cp.maximum(*(-argument for argument in atom.args))
    if name == "min":
        return -cp.max(-x, **along)
    if name == "norm1":
        return cp.sum(_magnitude(x), **along)
    if name == "norm_inf":
        return cp.max(_magnitude(x), **along)
    if name == "quad_over_lin" and y.is_constant():
        return cp.sum(cp.square(x), **along) / y
    if name == "quad_form" and y.is_constant():
        pivots, rows = _sum_of_squares(dense(y.value))
        return pivots @ cp.square(rows @ cp.vec(x, order="F"))
    if name == "log1p":
        return cp.log(1 + x)
    if name in ("rel_entr", "kl_div") and (x.is_constant() or y.is_constant()):
        return _relative_entropy(x, y) if name == "rel_entr" else _relative_entropy(x, y) - x + y
    raise Unreadable(f"uses the atom {shown(atom)}")


def sides(x: cp.Expression) -> list[cp.Expression]:
    """Those of x and −x that can be positive. By CVXPY's rules, only an affine x has both."""
    return [x] if x.is_nonneg() else [-x] if x.is_nonpos() else [x, -x]


def _magnitude(x: cp.Expression) -> cp.Expression:
    first, *other = sides(x)
    return cp.maximum(first, *other) if other else first


def _relative_entropy(x: Any, y: Any) -> cp.Expression:
    if x.is_constant():
        return special.xlogy(x.value, x.value) - cp.multiply(x, cp.log(y))
    return -cp.entr(x) - cp.multiply(x, np.log(y.value))


def _sum_of_squares(Q: Array) -> tuple[Array, Array]:
    """d and L with xᵀQx = Σ_k d_k (L_k·x)², by a pivoted LDLᵀ factorisation.

    It runs with 60 digits. In float64 a small pivot would be lost in the rounding of a large one.
    """
    pivots: list[Any] = []
    rows = []
    with localcontext(prec=60):
        rest = np.frompyfunc(Decimal, 1, 1)(Q.astype(float))
        sizes = np.sqrt(np.abs(Q.diagonal()))
        # A singular matrix, such as A Aᵀ, leaves a remainder of this size from its own rounding.
        negligible = 2 * len(Q) * EPS * np.outer(sizes, sizes)
        while (left := np.abs(rest.astype(float)) > negligible).any():
            k = np.abs(rest.diagonal() * left.diagonal().tolist()).argmax()
            if not left[k, k] or (pivots and rest[k, k] * pivots[0] < 0):
                if np.abs(rest).max() <= 2 * negligible.max():  # small entries may have cancelled
                    break
                raise Unreadable("has a quad_form whose matrix is semidefinite only to rounding")
            pivots.append(rest[k, k])
            rows.append(rest[k] / rest[k, k])
            rest = rest - np.outer(rest[k], rows[-1])
    return np.array(pivots or [0.0], dtype=float), np.array(rows or Q[:1], dtype=float)
