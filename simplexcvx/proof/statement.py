"""A problem in exact numbers: the user's floats as rationals, and the kernel in balls.

A ball is a midpoint and a radius. Every operation on balls encloses its exact result, so no
rounding is ever lost. The arrays here hold such objects: `fmpq` is a rational, and `arb` a ball.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb, arb_mat, fmpq

from ..basics.coding import Array
from ..kernels import Kernel
from .losses import MaxTerm

BLOCK = 50  # rows of the kernel matrix at a time, so that Ctrl-C is prompt
rational = np.frompyfunc(lambda number: fmpq(*number.as_integer_ratio()), 1, 1)
ball: Callable[[Array], Array] = np.frompyfunc(arb, 1, 1)


def matrix(entries: Array) -> arb_mat:
    return arb_mat(entries.tolist())


def array(M: arb_mat) -> Array:
    return np.array(M.entries(), dtype=object).reshape(M.nrows(), M.ncols())


@dataclass(frozen=True)
class ExactProblem:
    """Minimise  ½‖f‖² + Σ_i C·w_i·loss_i,  subject to the hard constraints.

    Arrays over the pieces are indexed by row or class, term and piece.
    """

    X: Array
    y: Array
    C: float
    weights: Array
    kernel: Kernel
    fit_intercept: bool
    terms: list[list[MaxTerm]]  # of each class; all classes have the same weights and sizes

    @property
    def T(self) -> int:
        return len(self.terms)

    @cached_property
    def hard(self) -> Array:
        return np.array([term.weight is None for term in self.terms[0]])

    @cached_property
    def cost(self) -> Array:
        """C·w_i times the weight of each term, and 0 for a hard one."""
        weights = np.array([term.weight or 0 for term in self.terms[0]], dtype=object)
        return rational(self.C) * np.outer(rational(self.weights), rational(weights))

    @cached_property
    def t(self) -> Array:
        return rational(self._padded(0, 0))[self.y]

    @cached_property
    def d(self) -> Array:
        """For each class, with the T slopes in the last axis."""
        return self._padded(1, np.zeros(self.T, dtype=int)).astype(int)

    def _padded(self, part: int, zero: Array | int) -> Array:
        """Every term starts with the piece 0, and is filled up with it to the longest."""
        width = max(len(term.pieces) for term in self.terms[0])
        padded = [
            [
                [
                    zero,
                    *(piece[part] for piece in term.pieces),
                    *[zero] * (width - len(term.pieces)),
                ]
                for term in terms
            ]
            for terms in self.terms
        ]
        return np.array(padded, dtype=object)

    def slopes_times(self, S: Array) -> Array:
        """⟨d, S_i⟩ for every piece of every row."""
        products = np.zeros(self.t.shape, dtype=S.dtype)
        for c, term, piece, k in np.argwhere(self.d).tolist():
            rows = self.y == c
            products[rows, term, piece] += int(self.d[c, term, piece, k]) * S[rows, k]
        return products

    def B(self, u: Array) -> Array:
        """Σ u·d over the pieces of each row, for dual variables u."""
        B = np.zeros((len(u), self.T), dtype=u.dtype) + 0 * u[0, 0, 0]
        for c, term, piece, k in np.argwhere(self.d).tolist():
            rows = self.y == c
            B[rows, k] += int(self.d[c, term, piece, k]) * u[rows, term, piece]
        return B

    def model_of(self, B: Array) -> Array:
        """The coefficients of f = Σ_i k(·, x_i) Σ_y B_iy c_y, with one column per class."""
        A = (self.T * B - B.sum(axis=1, keepdims=True)) * fmpq(1, self.T - 1)
        return array(self._X.transpose() * matrix(A)) if self.kernel.name == "linear" else ball(A)

    def evaluate(self, coef: Array) -> tuple[Array, arb]:
        """The scores and ½‖f‖² of the model that these coefficients give, once centred."""
        coef = coef - coef.sum(axis=1, keepdims=True) / self.T
        M, share = matrix(coef), fmpq(self.T - 1, 2 * self.T)
        if self.kernel.name == "linear":
            return array(self._X * M), (coef * coef).sum() * share
        scores = np.vstack([array(block * M) for block in self._kernel_blocks])
        return scores, (coef * scores).sum() * share

    @cached_property
    def _X(self) -> arb_mat:
        return matrix(self.X)

    @cached_property
    def _kernel_blocks(self) -> list[arb_mat]:
        gamma, X, transposed = arb(self.kernel.gamma), ball(self.X), self._X.transpose()
        lengths, blocks = gamma * (X * X).sum(axis=1), []
        for start in range(0, len(X), BLOCK):
            rows = slice(start, start + BLOCK)
            if self.kernel.name == "rbf":
                twice = array(matrix(2 * gamma * X[rows]) * transposed)
                entries = np.exp(twice - lengths[rows, None] - lengths)
            else:
                base = array(matrix(gamma * X[rows]) * transposed) + arb(self.kernel.coef0)
                entries = np.prod([base] * self.kernel.degree, axis=0)
            blocks.append(matrix(entries))
        return blocks
