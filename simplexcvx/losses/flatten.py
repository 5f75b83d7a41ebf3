"""Flatten a CVXPY expression of the scores of all rows into a `Tape`.

Each atom that is not affine is rewritten in the few atoms of `atoms`, and replaced by a new
variable. What is left between them is affine, and CVXPY gives all its coefficients in one pass.
"""

from collections.abc import Sequence
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..basics import memory
from ..basics.coding import Array, centre
from ..expressions.atoms import name_of
from ..expressions.copies import Stated
from . import atoms
from .rewriting import in_known_atoms, sides
from .tape import MASKED, MOST_PIECES, Affine, Operation, Tape, Unreadable

#: By `name_of`: the atoms that apply to their one argument as it stands.
PLAIN: dict[str, atoms.Atom] = {
    "exp": atoms.Exp(),
    "logistic": atoms.Logistic(),
    "log": atoms.Log(),
    "entr": atoms.Entropy(),
    "log_sum_exp": atoms.LogSumExp(),
    "max": atoms.Maximum(),
}
IDENTITY = atoms.Identity()
FLOATS_PER_ENTRY = 60.0  # of an affine expression, at the peak of CVXPY's pass over `ww`
FEWER = "Use fewer rows or classes."
ENTRYWISE = ()  # in place of the axes along which an atom reduces


def flatten(loss: Stated) -> Tape:
    """Entry i of the loss may depend on row i of the scores alone."""
    expression, scores = loss.expression, loss.argument
    if expression.parameters() or any(each.id != scores.id for each in expression.variables()):
        raise Unreadable("has variables or parameters of its own")
    try:
        with np.errstate(all="ignore"):
            tape = _Flattener(scores).tape(expression)
    except (Unreadable, memory.TooLarge):
        raise
    except MemoryError:
        raise memory.TooLarge(f"Too large: reading the loss ran out of memory. {FEWER}") from None
    except Exception as error:  # CVXPY's atoms take more arguments with every release
        raise Unreadable(f"uses CVXPY in a way that we cannot read ({error})") from error
    _require_same_values(tape, loss)
    return tape


def _require_same_values(tape: Tape, loss: Stated) -> None:
    """An atom may have an option that we do not know, which would show in its values."""
    sizes = np.geomspace(1e-2, 30, tape.shape[0])[:, None]
    S = sizes * centre(np.random.default_rng(0).normal(size=tape.shape))
    with np.errstate(all="ignore"):
        ours, worst = tape.values(S, error=1e-12 * (1 + sizes))
        if (np.abs(ours - loss.values(S)) > worst - ours + 1e-12).any():
            raise Unreadable("does not have the values that we read from it")


class _Recorded(NamedTuple):
    atom: atoms.Atom
    entries: (
        Array  # for each value, a column with the places of its inputs among all affine entries
    )


class _Flattener:
    def __init__(self, scores: cp.Variable):
        self._variables = [scores]  # and then one for each recorded atom
        self._recorded: list[_Recorded] = []
        self._affine: list[cp.Expression] = []
        self._n_entries = 0  # of those
        self._flat: dict[int, tuple[cp.Expression, cp.Expression]] = {}

    def tape(self, loss: cp.Expression) -> Tape:
        """Working backwards, it drops the values that a mask removes, and finds each one's row."""
        of_total, (n, T) = self._entries(loss), self._variables[0].shape
        A, c = self._coefficients()
        ends = np.cumsum([each.size for each in self._variables])
        row_of = np.full(ends[-1], -1)
        row_of[: n * T] = np.tile(np.arange(n), T)

        def claimed(entries: Array, rows: Array) -> Affine:
            affine = Affine(A[entries.ravel()], c[entries])
            used = affine.A.indices
            rows = np.repeat(np.broadcast_to(rows, entries.shape), np.diff(affine.A.indptr))
            row_of[used] = np.where(row_of[used] < 0, rows, row_of[used])
            if (row_of[used] != rows).any():
                raise Unreadable("mixes the scores of different rows")
            if not (np.isfinite(affine.A.data).all() and np.isfinite(affine.c).all()):
                raise Unreadable("has a coefficient that is not finite")
            return affine

        total, operations = claimed(of_total, np.arange(n)), []
        for (atom, entries), start, end in reversed([*zip(self._recorded, ends, ends[1:])]):
            live = np.flatnonzero(row_of[start:end] >= 0)
            # CVXPY keeps the domain of a value that a mask removes, and that is a constraint.
            has_domain = isinstance(atom, atoms.Log | atoms.Root | atoms.Entropy)
            if has_domain and A[np.delete(entries, live, axis=1).ravel()].nnz:
                raise Unreadable(
                    "masks a logarithm or a root, whose domain remains as a constraint"
                )
            if live.size:
                places = start + live if len(live) < end - start else slice(start, end)
                operations.append(
                    Operation(atom, claimed(entries[:, live], row_of[places]), places)
                )
        return Tape((n, T), operations[::-1], total, row_of)

    def _coefficients(self) -> tuple[sparse.csr_array, Array]:
        """A and c, such that the affine entries are A z + c, where z has all the variables."""
        what = f"reading a loss with {self._n_entries:,} affine terms"
        memory.require(FLOATS_PER_ENTRY * self._n_entries, what, FEWER)
        # The first equation shows with which sign CVXPY states them all.
        vectors = [self._variables[0][0, 0], *(cp.vec(each, order="F") for each in self._affine)]
        program = cp.Problem(cp.Minimize(0), [each == 0 for each in vectors])
        # The default backend takes quadratic time and memory where an array is broadcast.
        conic = program.get_problem_data(cp.CLARABEL, canon_backend=cp.SCIPY_CANON_BACKEND)[0]
        A, starts = sparse.csr_array(conic["A"]), conic["param_prob"].var_id_to_col
        if starts.keys() - {each.id for each in self._variables}:
            raise Unreadable("uses an affine atom whose coefficients CVXPY does not give")
        columns = np.concatenate([starts[x.id] + np.arange(x.size) for x in self._variables])
        sign = A[:1].sum()
        matrix, constants = sign * A[1:][:, columns], -sign * conic["b"][1:]
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return matrix, np.maximum(constants, MASKED) + 0.0

    def _entries(self, expression: cp.Expression) -> Array:
        """Flatten and note an expression, and return the place of each of its entries."""
        return self._noted(self._flatten(expression))

    def _noted(self, expression: cp.Expression) -> Array:
        self._affine.append(expression)
        self._n_entries += expression.size
        return self._n_entries - expression.size + _places(expression)

    def _flatten(self, e: Any) -> Any:
        if e.is_constant() or not e.args:
            return e
        if id(e) not in self._flat:
            self._flat[id(e)] = e, self._replace(e)  # `e` is kept, so that its id is not reused
        return self._flat[id(e)][1]

    def _replace(self, e: Any) -> cp.Expression:
        name, x = name_of(e), e.args[0]
        # Under a mask a sum has few terms, and they should cancel exactly against the scores.
        if (
            name == "sum"
            and e.is_affine()
            and e.axis is not None
            and not isinstance(x, cp.multiply)
        ):
            return self._new(IDENTITY, self._noted(e).reshape(1, -1, order="F"), e.shape)
        if e.is_atom_affine() and name != "cumsum":  # CVXPY would give that one a variable
            return e.copy([self._flatten(each) for each in e.args])
        if name in PLAIN:
            return self._record(PLAIN[name], [x], e.shape, getattr(e, "axis", ENTRYWISE))
        if name == "maximum":
            if x.shape == e.shape and x.is_nonneg() and all(y.is_nonpos() for y in e.args[1:]):
                return self._flatten(x)  # pos of a sum of hinges, which need not be multiplied out
            return self._record(atoms.Maximum(), e.args, e.shape)
        if name == "power":
            return self._power(x, float(getattr(e.p, "value", e.p)))
        if name == "huber":
            return self._record(atoms.HuberOfHinge(float(e.M.value)), sides(x), e.shape)
        if name == "pnorm" and e.p == 2:
            return self._record(atoms.NormOfHinges(), sides(x), e.shape, e.axis)
        if name == "sum_largest" and e.k == int(e.k):
            return self._sum_largest(e)
        return self._flatten(in_known_atoms(e))

    def _power(self, x: Any, p: float) -> cp.Expression:
        if p == 1:
            return self._flatten(x)
        if p < 1:
            return self._record(atoms.Root(p), [x], x.shape)
        if p == 2 and name_of(x) == "pnorm" and x.p == 2:
            return self._flatten(cp.sum(cp.square(x.args[0]), axis=x.axis, keepdims=x.keepdims))
        # CVXPY takes any other power of a negative number to be infinite, which is a constraint.
        if not (x.is_nonneg() or np.log2(p) % 1 == 0):
            raise Unreadable(f"has a power {p:g} of what may be negative")
        return self._record(atoms.PowerOfHinge(p), sides(x), x.shape)

    def _sum_largest(self, atom: Any) -> cp.Expression:
        """The largest of the sums of k entries."""
        places = _reduced_first(_places(atom.args[0]), getattr(atom, "axis", None))
        k = min(int(atom.k), len(places))
        if comb(len(places), k) > MOST_PIECES:
            raise Unreadable(f"uses sum_largest with over {MOST_PIECES} choices of entries")
        chosen, x = places[[*combinations(range(len(places)), k)]], cp.vec(atom.args[0], order="F")
        sums = sum(x[chosen[:, j].ravel()] for j in range(k))
        return self._new(atoms.Maximum(), self._entries(sums).reshape(len(chosen), -1), atom.shape)

    def _record(
        self, atom: atoms.Atom, arguments: Sequence[Any], shape: Any, axis: Any = ENTRYWISE
    ) -> cp.Variable:
        """An atom reduces along `axis`, and over its arguments."""
        places = [self._entries(each) for each in arguments]
        places = [np.broadcast_to(each, shape) for each in places] if axis == ENTRYWISE else places
        return self._new(atom, np.vstack([_reduced_first(each, axis) for each in places]), shape)

    def _new(self, atom: atoms.Atom, entries: Array, shape: Any) -> cp.Variable:
        self._recorded.append(_Recorded(atom, entries))
        self._variables.append(cp.Variable(shape))
        return self._variables[-1]


def _places(expression: cp.Expression) -> Array:
    return np.arange(expression.size).reshape(expression.shape, order="F")


def _reduced_first(places: Array, axis: Any) -> Array:
    """A matrix with one column for each group of entries that are reduced together."""
    axes = range(places.ndim) if axis is None else np.atleast_1d(axis).astype(int).tolist()
    moved = np.moveaxis(places, axes, range(len(axes)))
    return moved.reshape(int(np.prod(moved.shape[: len(axes)])), -1, order="F")
