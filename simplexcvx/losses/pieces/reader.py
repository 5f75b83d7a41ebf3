"""Read a CVXPY expression of the scores into a `Convex` for each row.

Every atom that we know is a maximum, or a square or Huber function, of affine expressions. Each
such atom is replaced by a variable. What is left is affine, and CVXPY gives all its coefficients
in one pass.
"""

from decimal import Decimal, localcontext
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from ...basics import memory
from ...basics.checks import dense
from ...basics.coding import Array
from ...basics.rounding import EPS
from ...expressions.atoms import name_of, shown
from . import terms
from .terms import Convex, Unreadable

FLOATS_PER_ENTRY = 10.0  # of a piece, at the peak of reading `ww`


def read(loss: cp.Expression, scores: cp.Variable) -> list[Convex]:
    """Entry i of `loss`, as a function of row i of `scores`."""
    if loss.parameters() or any(each.id != scores.id for each in loss.variables()):
        raise Unreadable("has variables or parameters of its own")
    flat = _Flattened(scores)
    try:
        rows, matrix = flat.rows(loss), flat.coefficients()
    except (Unreadable, memory.TooLarge):
        raise
    except Exception as error:  # CVXPY's atoms take more arguments with every release
        raise Unreadable(f"uses CVXPY in a way that we cannot read ({error})") from error
    return [_Row(flat, matrix, i).affine(row) for i, row in enumerate(rows.tolist())]


class _Atom(NamedTuple):
    """One entry of a replaced atom."""

    rows: list[int]  # of its arguments, among the affine expressions
    M: float | None  # None for their maximum; else the Huber function of the one


class _Flattened:
    def __init__(self, scores: cp.Variable):
        self.shape = scores.shape
        self.atoms: list[_Atom] = []  # one for each entry of the variables after the scores
        self._variables: list[cp.Variable] = [scores]
        self._affine: list[cp.Expression] = []
        self._replaced: dict[int, tuple[cp.Expression, cp.Expression]] = {}

    def rows(self, expression: cp.Expression) -> Array:
        """Note an expression, and return the row of `coefficients` for each of its entries."""
        flat = self._flat(expression)
        first = sum(each.size for each in self._affine)
        self._affine.append(flat)
        return first + np.arange(expression.size).reshape(expression.shape, order="F")

    def coefficients(self) -> sparse.csr_array:
        """Of each affine entry: on the scores, then on the atoms, then the constant."""
        entries, T = sum(each.size for each in self._affine), self.shape[1]
        what = f"reading a loss of {entries // T:,} pieces for each of {T:,} classes"
        memory.require(FLOATS_PER_ENTRY * entries * T, what, "Use fewer classes, or 'sh-relaxed'.")
        vectors = [cp.vec(each, order="F") for each in (*self._variables, *self._affine)]
        program = cp.Problem(cp.Minimize(0), [cp.hstack(vectors) == 0])
        conic = program.get_problem_data(cp.CLARABEL)[0]
        A, size = sparse.csr_array(conic["A"]), conic["A"].shape[1]
        if size != sum(variable.size for variable in self._variables):
            raise Unreadable("uses an affine atom whose coefficients CVXPY does not give")
        # The variables' own rows show where CVXPY has put each, and with which sign.
        constants = -conic["b"][size:, None] * A[:1].sum()
        matrix = sparse.hstack([A[size:] @ A[:size].T, sparse.csr_array(constants)], format="csr")
        matrix.eliminate_zeros()
        masks = (matrix.data == -np.inf) & (matrix.indices == size)  # never the largest piece
        if not (np.isfinite(matrix.data) | masks).all():
            raise Unreadable("has a coefficient that is not finite")
        return matrix

    def _flat(self, expression: cp.Expression) -> cp.Expression:
        if expression.is_constant() or not expression.args:
            return expression
        if id(expression) not in self._replaced:  # keeping the expression keeps its id its own
            self._replaced[id(expression)] = expression, self._replace(expression)
        return self._replaced[id(expression)][1]

    def _replace(self, atom: Any) -> cp.Expression:
        name, x = name_of(atom), atom.args[0]
        power = float(getattr(atom.p, "value", atom.p)) if name == "power" else None
        if (
            name == "maximum"
            and x.shape == atom.shape
            and x.is_nonneg()
            and all(other.is_nonpos() for other in atom.args[1:])
        ):
            return self._flat(x)  # pos of a sum of hinges, which need not be multiplied out
        if name == "maximum":
            rows = np.broadcast_arrays(*map(self.rows, atom.args))
            return self._new(np.stack(rows, axis=-1), atom.shape)
        if name == "max":
            return self._new(_along(self.rows(x), atom.axis), atom.shape)
        if name == "huber":
            return self._new(self.rows(_magnitude(x))[..., None], atom.shape, float(atom.M.value))
        if power == 2 and name_of(x) == "pnorm" and x.p == 2:
            return self._flat(cp.sum(cp.square(x.args[0]), axis=x.axis, keepdims=x.keepdims))
        if power == 2:
            return self._new(self.rows(_magnitude(x))[..., None], atom.shape, np.inf)
        if power == 1:
            return self._flat(x)
        if name == "sum_largest" and atom.k == int(atom.k):
            return self._sum_largest(atom)
        if atom.is_atom_affine() and name != "cumsum":  # CVXPY would give that one a variable
            return atom.copy([self._flat(argument) for argument in atom.args])
        return self._flat(_in_known_atoms(atom, name, power))

    def _sum_largest(self, atom: Any) -> cp.Expression:
        """The largest of the sums of k entries."""
        x = atom.args[0]
        places = _along(np.arange(x.size).reshape(x.shape, order="F"), getattr(atom, "axis", None))
        width, k = places.shape[-1], min(int(atom.k), places.shape[-1])
        if comb(width, k) > terms.MOST_PIECES:
            raise Unreadable(f"uses sum_largest with over {terms.MOST_PIECES} choices of entries")
        chosen, entries = places[..., list(combinations(range(width), k))], cp.vec(x, order="F")
        sums = sum(entries[chosen[..., j].ravel()] for j in range(k))
        return self._new(self.rows(sums).reshape(chosen.shape[:-1]), atom.shape)

    def _new(self, rows: Array, shape: tuple[int, ...], M: float | None = None) -> cp.Variable:
        """A variable for an atom, whose arguments run along the last axis of `rows`."""
        self._variables.append(cp.Variable(shape))
        self.atoms += [
            _Atom(each, M) for each in rows.reshape(-1, rows.shape[-1], order="F").tolist()
        ]
        return self._variables[-1]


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


def _along(rows: Array, axis: Any) -> Array:
    """With the entries that are reduced together along the last axis."""
    axes = np.arange(rows.ndim) if axis is None else np.atleast_1d(axis)
    moved = np.moveaxis(rows, axes.tolist(), range(-len(axes), 0))
    return moved.reshape(*moved.shape[: rows.ndim - len(axes)], -1)


def _magnitude(x: cp.Expression) -> cp.Expression:
    """|x|. By CVXPY's rules, an x that is not affine has a known sign."""
    return x if x.is_nonneg() else -x if x.is_nonpos() else cp.maximum(x, -x)


def _in_known_atoms(atom: Any, name: str | None, power: float | None) -> cp.Expression:
    x = atom.args[0]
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
    if name == "quad_over_lin" and atom.args[1].is_constant():
        return cp.sum(cp.square(x), **along) / atom.args[1]
    if name == "quad_form" and atom.args[1].is_constant():
        pivots, rows = _sum_of_squares(dense(atom.args[1].value))
        return pivots @ cp.square(rows @ cp.vec(x, order="F"))
    atom = shown(atom) if power is None else f"power with p = {power:g}"
    raise Unreadable(f"uses the atom {atom}, which we cannot read into pieces")


class _Row:
    """The entries that make up the loss of one row."""

    def __init__(self, flat: _Flattened, matrix: sparse.csr_array, i: int):
        self._flat, self._matrix, self._i = flat, matrix, i
        self._known: dict[int, Convex] = {}

    def affine(self, row: int) -> Convex:
        (n, T), matrix = self._flat.shape, self._matrix
        piece, parts = np.zeros(T + 1), []
        entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
        for column, weight in zip(matrix.indices[entries].tolist(), matrix.data[entries].tolist()):
            if column == matrix.shape[1] - 1:
                piece[T] = weight
            elif column >= n * T and weight > 0:
                parts.append(self._atom(column - n * T).times(weight))
            elif column >= n * T:
                raise Unreadable("subtracts a convex function")
            elif column % n == self._i:
                piece[column // n] = weight
            else:
                raise Unreadable("mixes the scores of different rows")
        return terms.total(piece, parts) if parts else Convex(piece)

    def _atom(self, index: int) -> Convex:
        if index not in self._known:
            rows, M = self._flat.atoms[index]
            parts = [self.affine(row) for row in rows]
            self._known[index] = terms.maximum(parts) if M is None else terms.huber(parts[0], M)
        return self._known[index]
