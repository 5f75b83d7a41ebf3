"""A loss as a sequence of atoms with sparse affine maps between them.

A vector z starts with the scores, class by class. Each operation appends  atom(A z + c)  to it, and
the rows' losses are an affine map of the whole. Gradients and Hessian products then follow by
reverse and forward differentiation.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..basics import rounding
from ..basics.coding import Array
from .atoms import Atom, Entropy, LogSumExp

MASKED = -1e300  # stands for a constant of −∞, which is a usual way to mask a class
MOST_PIECES = 256  # of a maximum that is multiplied out: solvers factor a matrix this wide per row


class Unreadable(ValueError):
    """Why a loss cannot be read in some way. The message follows "The loss" in a sentence."""


@dataclass(frozen=True)
class Affine:
    A: Any
    c: Array

    def __call__(self, z: Array) -> Array:
        return self.times(z) + self.c

    def times(self, z: Array) -> Array:
        return (z[: self.c.size] if self._copies else self.A @ z).reshape(self.c.shape)

    def add_transposed(self, y: Array, to: Array) -> None:
        """Add Aᵀy to a vector."""
        if self._copies:
            to[: y.size] += y.ravel()
        else:
            to += self.A.T @ y.ravel()

    @cached_property
    def _copies(self) -> bool:
        """Whether A only copies the start of z, as for an atom of the scores themselves."""
        return (
            self.A.shape[0] <= self.A.shape[1]
            and (self.A != sparse.eye_array(*self.A.shape)).nnz == 0
        )

    def error(self, z: Array, error: Array) -> Array:
        """The most by which the result is off, if z is off by `error`."""
        terms = self.sizes @ (error + self.share * np.abs(z))
        return terms.reshape(self.c.shape) + self.share * np.abs(self.c)

    @cached_property
    def sizes(self) -> Any:
        return abs(self.A)

    @cached_property
    def share(self) -> float:
        return rounding.piece(int(np.diff(self.A.indptr).max(initial=0)))


class Operation(NamedTuple):
    atom: Atom
    argument: Affine
    places: Array | slice  # of its values in z


@dataclass(frozen=True)
class Tape:
    shape: tuple[int, int]  # of the scores
    operations: list[Operation]
    total: Affine
    row_of: Array  # for each entry of z; −1 for a value that a mask removes

    @property
    def size(self) -> int:
        return len(self.row_of)

    def at(self, S: Array, cost: Array) -> "Expansion":
        return Expansion(self, S, cost)

    @np.errstate(all="ignore")
    def values(self, S: Array, error: Array) -> tuple[Array, Array]:
        """Each row's loss, and the most that it is if the scores are off by `error`."""
        z, off = self.start(S), self.start(np.broadcast_to(error, S.shape))
        for atom, argument, places in self.operations:
            x, reach = argument(z), argument.error(z, off)
            # An atom rises or falls in all its arguments at once, so the corners are the worst.
            z[places], low, high = (atom(x + side * reach)[0] for side in (0, -1, 1))
            off[places] = np.maximum(np.abs(high - z[places]), np.abs(low - z[places]))
            off[places] += rounding.atom(len(x)) * (np.abs(z[places]) + (len(x) > 1))
        losses = np.nan_to_num(self.total(z), nan=np.inf, posinf=np.inf)
        return losses, losses + np.nan_to_num(self.total.error(z, off), nan=np.inf, posinf=np.inf)

    def start(self, S: Array) -> Array:
        z = np.zeros(self.size)
        z[: S.size] = S.ravel("F")
        return z

    def scores_in(self, z: Array) -> Array:
        return z[: self.shape[0] * self.shape[1]].reshape(self.shape, order="F")


class Expansion:
    """The total loss  Σ cost_i·loss_i  at some scores, with its derivatives there."""

    @np.errstate(all="ignore")
    def __init__(self, tape: Tape, S: Array, cost: Array):
        self._tape, self._cost, self._z = tape, cost, tape.start(S)
        self._derivatives = []
        for step in tape.operations:
            self._z[step.places], slopes, curve = step.atom(step.argument(self._z))
            self._derivatives.append((step, slopes, curve))
        self.losses = np.nan_to_num(tape.total(self._z), nan=np.inf, posinf=np.inf)
        self._adjoint = tape.total.A.T @ cost
        for step, slopes, _ in reversed(self._derivatives):
            step.argument.add_transposed(self._adjoint[step.places] * slopes, to=self._adjoint)
        self.gradient = tape.scores_in(self._adjoint)
        self.value = float(cost @ self.losses) if np.isfinite(self.gradient.sum()) else np.inf

    @np.errstate(all="ignore")
    def hessian_times(self, change: Array) -> Array:
        dz, result, curved = self._tape.start(change), np.zeros(self._tape.size), []
        for step, slopes, curve in self._derivatives:
            dx = step.argument.times(dz)
            if step is not self._tape.operations[-1]:
                dz[step.places] = np.einsum("km,km->m", slopes, dx)
            curved.append(self._adjoint[step.places] * curve(dx))
        for step, slopes, _ in reversed(self._derivatives):
            pulled = curved.pop()
            if step is not self._tape.operations[-1]:
                pulled += result[step.places] * slopes
            step.argument.add_transposed(pulled, to=result)
        return self._tape.scores_in(result)

    @np.errstate(all="ignore")
    def tangent(self) -> tuple[Array, Array]:
        """Constants k, and errors e, with  cost_i·loss_i(S) ≥ k_i + ⟨G_i, S_i⟩  for all scores.

        G is within e of `gradient`. Each atom is replaced by its tangent at the argument that was
        computed, so the rounding of that argument does no harm.
        """
        tape, cost = self._tape, self._cost
        constants, terms = np.zeros((2, tape.size))
        sizes, share = tape.total.sizes.T @ cost, tape.total.share
        for (_, argument, places), slopes, _ in self._derivatives:
            x, values = argument(self._z), self._z[places]
            constants[places] = values + (slopes * (argument(constants) - x)).sum(axis=0)
            inputs = (argument.sizes @ terms).reshape(x.shape) + np.abs(argument.c) + np.abs(x)
            terms[places] = np.abs(values) + (np.abs(slopes) * inputs).sum(axis=0) + (len(x) > 1)
            share += argument.share + rounding.atom(len(x))
        for (atom, argument, places), slopes, _ in reversed(self._derivatives):
            cancels = isinstance(atom, LogSumExp | Entropy)  # a small slope has an absolute error
            sizes += (
                argument.sizes.T
                @ (sizes[places] * (np.abs(slopes) + 1 / len(slopes) * cancels)).ravel()
            )
        lost = share * (tape.total.sizes @ terms + np.abs(tape.total.c))
        return cost * (tape.total(constants) - lost), share * tape.scores_in(sizes)
