"""f at every point that a program mentions, computed from the kernel itself.

A solver sees f through a rounded factor of the kernel matrix, so its program is not quite the
user's. Each bound makes up for that:

- For the upper bound, `assign` computes a model's scores from its coefficients, as in prediction.
  `errors` and `norm_error` bound the rounding of that.
- The lower bound is charged for what the factor has lost: `lost_by_dual` and `lost_by_coef`.
"""

from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..basics import rounding
from ..basics.checks import stacked
from ..basics.coding import Array, centre
from ..expressions.copies import Replacements
from ..programs.built import BuiltPrimal
from ..programs.function import PROBE

#: An error below this share of ‖f‖² is far below the usual `tol`, so it is charged as it is. A
#: larger one is worth computing again in extended precision.
HARMLESS = 1e-9
#: An equality is unresolved if its coefficients cancel to this share of their terms. The number is
#: a heuristic: the rounding that the equality is allowed then leaves it fewer than five digits.
RESOLVED = 1e-10


class Block(NamedTuple):
    """The scores of some of the points."""

    scores: cp.Variable
    equation: cp.Constraint
    factor: float  # turns the multiplier of that equation into their rows of B
    rows: Array  # among all points


class Representer:
    """The points are the training rows, the extra points, and then any others of `scores_at`."""

    def __init__(self, program: BuiltPrimal, scale: float):
        self._f, self._data, self._scale = f, data, _ = program.f, program.data, scale
        self._elsewhere, self._gram = program.scores_elsewhere, data.basis_gram
        self._blocks = [Block(f.scores, f.constraints["representer"], 1.0, np.arange(data.n))]
        points = data.X_basis
        for at in self._elsewhere:
            new = np.flatnonzero(at.places < 0)
            rows = at.places.copy()
            rows[new] = points.shape[0] + np.arange(len(new))
            points = stacked(points, at.X[new]) if new.size else points
            self._blocks.append(Block(cp.Variable(at.offered.shape), at.equation, 1 / PROBE, rows))
        if points is not data.X_basis:
            self._gram = data.gram_of(points)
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

    def is_unresolved(self, slopes: dict[int, Any]) -> bool:
        """Whether equations with this Jacobian compare points too near to tell apart."""
        if not any(block.scores.id in slopes for block in self._blocks[1:]):
            return False
        used = [block for block in self._blocks if block.scores.id in slopes]
        by_point: Any = sum(slopes[x.id] @ self._selecting(rows) for x, *_, rows in used)
        K = sparse.kron(sparse.eye_array(self._data.T), self._features, "csr")
        left, terms = (abs(each).sum(axis=1) for each in (by_point @ K, abs(by_point) @ abs(K)))
        return bool((left < RESOLVED * terms).any())

    def dual_point(self, multipliers: dict[int, Array]) -> Array:
        """B, with a row for each point, from the multipliers of each constraint by its id."""
        B = np.zeros((self._gram.n, self._data.T))
        for scores, equation, factor, rows in self._blocks:
            np.add.at(B, rows, factor * multipliers[equation.id].reshape(scores.shape, order="F"))
        return centre(B)

    def lost_by_dual(self, B: Array) -> float:
        """The most by which the factor understates ½‖f_B‖², which the lower bound subtracts.

        A difference of the scores at two near points has huge multipliers, and then this counts.
        """
        if self._data.linear:
            return 0.0
        _, _, norm, error = self._gram.evaluate_sum(B)
        if error > HARMLESS * norm:  # extended precision costs hundreds of products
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

    def _selecting(self, rows: Array) -> Any:
        """The matrix that takes the scores of these rows from those of all points."""
        chosen = sparse.eye_array(self._gram.n, format="csr")[rows]
        return sparse.kron(sparse.eye_array(self._data.T), chosen, "csr")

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
        parts = (
            self._data.basis_gram.factor,
            *(at.coordinates[at.places < 0] for at in self._elsewhere),
        )
        return np.vstack(parts)
