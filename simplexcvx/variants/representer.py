"""f at every point that a program mentions, computed from the kernel itself.

A solver sees f through a rounded factor of the kernel matrix. Here a model's coefficients give its
scores as they do in prediction, and the lower bound is charged for what the factor has lost.
"""

from functools import cached_property, reduce
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..basics import rounding
from ..basics.checks import dense, stacked
from ..basics.coding import Array, centre
from ..expressions.copies import Replacements
from ..programs.function import PROBE
from ..programs.program import PrimalProgram


class Block(NamedTuple):
    """The scores of some of the points."""

    scores: cp.Variable
    equation: cp.Constraint
    factor: float  # turns the multiplier of that equation into their rows of B
    rows: slice  # among all points


class Representer:
    """The points are the training rows, the extra points, and then those of each `scores_at`."""

    def __init__(self, program: PrimalProgram, scale: float):
        self._f, self._data, self._scale = f, data, _ = program._f, program._data, scale
        self._elsewhere = elsewhere = program._scores_at
        self._gram = data.basis_gram
        if elsewhere:
            self._gram = data.gram_of(reduce(stacked, (at.X for at in elsewhere), data.X_basis))
        ends = np.cumsum([data.basis_gram.n, *(at.X.shape[0] for at in elsewhere)])
        self._blocks = [Block(f.scores, f.constraints["representer"], 1.0, slice(data.n))]
        for at, start, end in zip(elsewhere, ends, ends[1:]):
            scores = cp.Variable(at.offered.shape)
            self._blocks.append(Block(scores, at.equation, 1 / PROBE, slice(start, end)))
        #: The model, with one column for each class.
        self.coef = f.W if data.linear else cp.Variable((data.basis_gram.n, data.T))

    @property
    def replacements(self) -> Replacements:
        """These variables, in place of what a solver computes from the factor."""
        scores = {
            id(at.probed): block.scores for at, block in zip(self._elsewhere, self._blocks[1:])
        }
        return scores | {id(coef): self.coef.T for coef in self._f.offered_coef}

    @property
    def variables(self) -> list[cp.Variable]:
        """Those that the coefficients and the intercept determine."""
        others = (self._f.W, self._f.spare, self.coef)
        return [block.scores for block in self._blocks] + [x for x in others if x is not None]

    def assign(self, coef: Array) -> None:
        """Give these variables the values of this model, at the present intercept."""
        f, data = self._f, self._data
        self.coef.save_value(coef)
        values = self._gram.evaluate(self._padded(coef)).scores + f.intercept.value
        for block in self._blocks:
            block.scores.save_value(values[block.rows])
        if not data.linear:
            f.W.save_value(f.basis.of_points.T @ coef)
        if f.spare is not None:
            f.spare.save_value(coef[f.basis.redundant] @ data.codes / data.scale)

    def errors(self) -> dict[int, Array]:
        """By the id of each variable of scores: the most by which its present value is off."""
        values, error, *_ = self._gram.evaluate(self._padded(self.coef.value))
        intercept = self._f.intercept.value
        error = error + rounding.finished_scores(values + intercept, intercept)
        return {block.scores.id: error[block.rows, None] for block in self._blocks}

    def norm_error(self) -> float:
        """The most by which the present model's ½‖f‖² exceeds that of its coordinates."""
        _, _, norm, error = self._gram.evaluate(self._padded(self.coef.value))
        return (max(norm - np.sum(self._f.W.value**2), 0) + error) / (2 * self._scale)

    def chain_rule(self, slopes: dict[int, Any]) -> list[tuple[int, Any]]:
        """What a Jacobian in the scores adds to those in the coefficients and the intercept."""
        data, terms = self._data, []
        for scores, *_, rows in self._blocks:
            if scores.id in slopes:
                by_coef = sparse.kron(sparse.eye_array(data.T), self._features[rows], "csr")
                by_b = sparse.kron(data.codes, np.ones((scores.shape[0], 1)), "csr")
                terms.append((self.coef.id, slopes[scores.id] @ by_coef))
                terms += [(b.id, slopes[scores.id] @ by_b) for b in self._f.intercept.variables()]
        return terms

    def dual_point(self, multipliers: dict[int, Array]) -> Array:
        """B, with a row for each point, from the multipliers of each constraint by its id."""
        B = np.zeros((self._gram.n, self._data.T))
        for scores, equation, factor, rows in self._blocks:
            B[rows] = factor * multipliers[equation.id].reshape(scores.shape, order="F")
        return centre(B)

    def lost_by_dual(self, B: Array) -> float:
        """The most by which the factor understates ½‖f_B‖², which the lower bound subtracts.

        A difference of the scores at two near points has huge multipliers, and then this counts.
        """
        if self._data.linear:
            return 0.0
        _, _, norm, error = self._gram.evaluate_sum(B.astype(np.longdouble), np.longdouble)
        return self._scale / 2 * float(max(norm - np.sum((self._factor.T @ B) ** 2), 0) + error)

    def lost_by_coef(self, coef: Array, B: Array) -> float:
        """How far the factor's rounding can raise the optimum of a program on the coefficients.

        Such a program may force large ones. The estimate is to first order, at the solver's.
        """
        coef = self._padded(coef)
        scores, error, norm, norm_error = self._gram.evaluate(coef)
        W = self._factor.T @ coef
        off = np.abs(scores - self._factor @ W) + error[:, None]
        return (abs(norm - np.sum(W**2)) + norm_error) / self._scale + np.sum(off * np.abs(B))

    def _padded(self, coef: Array) -> Array:
        """The points of `scores_at` have no coefficients."""
        return np.pad(coef, [(0, self._gram.width - len(coef)), (0, 0)])

    @cached_property
    def _features(self) -> Any:
        """What multiplies the coefficients to give the scores."""
        gram = self._gram
        return gram.factor if self._data.linear else gram.matrix[:, : self.coef.shape[0]]

    @cached_property
    def _factor(self) -> Array:
        """The coordinates that the solver has for each point."""
        parts = self._data.basis_gram.factor, *(at.coordinates for at in self._elsewhere)
        return np.vstack([*map(dense, parts)])
