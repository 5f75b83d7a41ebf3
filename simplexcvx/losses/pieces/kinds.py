"""Rows of one class whose losses have the same coefficients are of one *kind*.

A loss that depends on the class alone has one kind for each class. With a margin for each row, it
may have one for each row. Kinds that differ only in their numbers share a `Pattern`, and are read
together, so that no step loops over the kinds.
"""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...basics.coding import Array
from ..atoms import Atom
from ..tape import MASKED, Tape

ENTRIES_PER_CALL = 2500  # a call of NumPy takes about as long as gathering this many numbers


class Pattern(NamedTuple):
    """The affine entries that make up the loss of a row. The last is the loss itself.

    Entry e has the terms bounds[e]:bounds[e + 1]. A term in column c < T multiplies that score.
    Otherwise it multiplies the atom whose inputs start at entry c − T.
    """

    kinds: Array
    own: int  # their class
    atoms: list[tuple[Atom, int] | None]  # for each entry: the atom that it feeds, with its width
    bounds: Array
    columns: Array
    weights: Array  # kinds × terms
    constants: Array  # kinds × entries


def patterns_of(tape: Tape, y: Array) -> tuple[Array, list[Pattern]]:
    """The kind of each row, and the patterns of all kinds."""
    A, c, atom_of, atoms, starts = _entries_by_row(tape)
    layout, spans = np.c_[np.diff(A.indptr), atom_of, c == -np.inf], A.indptr[starts]
    kinds: dict[tuple[object, ...], int] = {}
    kind, firsts = np.empty(len(y), dtype=int), defaultdict(list)
    for i, ((e0, e1), (t0, t1)) in enumerate(zip(pairwise(starts), pairwise(spans))):
        pattern = y[i], layout[e0:e1].tobytes(), A.indices[t0:t1].tobytes()
        if (key := (pattern, A.data[t0:t1].tobytes(), c[e0:e1].tobytes())) not in kinds:
            kinds[key] = len(kinds)
            firsts[pattern].append(i)
        kind[i] = kinds[key]

    def pattern_at(rows: Array) -> Pattern:
        (e0, e1), (t0, t1) = starts[rows[0] : rows[0] + 2], spans[rows[0] : rows[0] + 2]
        weights = A.data[spans[rows, None] + np.arange(t1 - t0)]
        constants = c[starts[rows, None] + np.arange(e1 - e0)]
        structure = [atoms[k] for k in atom_of[e0:e1]], A.indptr[e0 : e1 + 1] - t0, A.indices[t0:t1]
        return Pattern(kind[rows], int(y[rows[0]]), *structure, weights, constants)

    return kind, [pattern_at(np.array(rows)) for rows in firsts.values()]


def _entries_by_row(
    tape: Tape,
) -> tuple[sparse.csr_array, Array, Array, list[tuple[Atom, int] | None], Array]:
    """All affine entries, sorted by row, with their columns numbered within the row.

    Return their terms, their constants, the index of each one's atom in a list, that list, and the
    first entry of each row.
    """
    (n, T), z = tape.shape, np.arange(tape.size)
    atoms: dict[tuple[Atom, int] | None, int] = {None: 0}
    parts, first_input, count = [], np.zeros(tape.size, dtype=int), 0
    for atom, argument, places in tape.operations:
        k, m = argument.c.shape
        by_value = np.arange(k * m).reshape(k, m).T.ravel()
        index, rows = atoms.setdefault((atom, k), len(atoms)), np.repeat(tape.row_of[places], k)
        parts.append((argument.A[by_value], argument.c.T.ravel(), np.full(k * m, index), rows))
        first_input[places], count = count + k * np.arange(m), count + k * m
    parts.append((tape.total.A, tape.total.c, np.zeros(n, dtype=int), np.arange(n)))
    c, atom_of, row = (np.concatenate([part[j] for part in parts]) for j in (1, 2, 3))
    order = np.argsort(row, kind="stable")
    starts = np.searchsorted(row[order], np.arange(n + 1))
    place_in_row = np.argsort(order) - starts[row]
    A = sparse.csr_array(sparse.vstack([part[0] for part in parts]))[order]
    A.indices = np.where(z < n * T, z // n, T + place_in_row[first_input])[A.indices]
    return A, np.where(c > MASKED, c, -np.inf)[order], atom_of[order], [*atoms], starts


class ByKind:
    """Multiplies each row of an array by the matrix of that row's kind."""

    def __init__(self, kind: Array):
        self.kind, self._kinds = kind, np.unique(kind)

    def __call__(self, A: Array, matrices: Array) -> Array:
        if ENTRIES_PER_CALL * len(self._kinds) > len(A) * matrices[0].size:
            return np.einsum("ij,ijk->ik", A, matrices[self.kind])
        result = np.empty((len(A), matrices.shape[2]))
        for kind, rows in zip(self._kinds, self._members):
            result[rows] = A[rows] @ matrices[kind]
        return result

    @cached_property
    def _members(self) -> list[Array]:
        order = np.argsort(self.kind, kind="stable")
        return np.split(order, np.searchsorted(self.kind[order], self._kinds[1:]))
