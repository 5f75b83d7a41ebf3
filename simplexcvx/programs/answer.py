"""A solver's raw answer, in one layout for Clarabel, ECOS, OSQP and SCS."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..basics.coding import Array
from ..certificate import Candidate
from .compiled import KNOWN, Interruptible

Values = list[tuple[cp.Variable, Array]]


@dataclass(frozen=True)
class ConicPoint:
    """minimise  ½xᵀPx + qᵀx + offset  subject to  Ax + s = b,  s in the cones.

    The multipliers are z. The cones come in Clarabel's order, and `dims` has their sizes.
    """

    P: Any
    q: Array
    offset: float
    A: Any
    b: Array
    dims: Any
    x: Array
    s: Array
    z: Array
    rows: dict[int, slice]  # of each of CVXPY's equalities and inequalities, by its id

    @classmethod
    def of(cls, problem: Interruptible, solver: str) -> Self:
        """Of the last call that solved this problem."""
        data, offset, factor = problem.given
        A, b, x, s, z = _parts(solver, data, problem.raw)
        b, x, s, z = (np.asarray(each, dtype=float) for each in (b, x, s, z))
        order = _order(solver, data["dims"], len(b))
        P = sparse.csr_array((len(x), len(x)) if data.get("P") is None else data["P"])
        q, A = data["q" if solver == "osqp" else "c"] / factor, sparse.csr_array(A)[order]
        constraints = data["param_prob"].constraints
        ends = np.cumsum([0, *(each.size for each in constraints)])
        rows = {each.id: slice(*span) for each, span in zip(constraints, pairwise(ends))}
        return cls(P, q, offset, A, b[order], data["dims"], x, s[order], z[order] / factor, rows)

    def estimate(self) -> tuple[float, float]:
        """About where the optimum lies. It is no proof.

        The two objectives would enclose it if x and z were feasible. To first order, what each
        lacks in that costs its residual times the other's size.
        """
        x, z, Px = self.x, self.z, self.P @ self.x
        upper = x @ Px / 2 + self.q @ x + np.abs(self.A @ x + self.s - self.b) @ np.abs(z)
        lower = -x @ Px / 2 - self.b @ z - np.abs(Px + self.A.T @ z + self.q) @ np.abs(x)
        return float(self.offset + lower), float(self.offset + upper)


@dataclass(frozen=True, kw_only=True)
class Answer(Candidate):
    """A candidate with all that the solver returned for a primal program."""

    solver: str
    values: Values  # of the variables
    multipliers: Values  # of the constraints
    claimed: float  # the objective, according to the solver
    conic: ConicPoint | None  # None if we do not know the solver's layout

    @classmethod
    def of(cls, problem: Interruptible, solver: str, B: Array, *more: cp.Variable | None) -> Self:
        """Of the last call that solved this problem. `more` are variables that it may lack."""
        variables = (*problem.variables(), *(x for x in more if x is not None))
        duals = (x for each in problem.constraints for x in each.dual_variables)
        return cls(
            B,
            solver=solver,
            values=[(x, x.value) for x in variables],
            multipliers=[(x, x.value) for x in duals],
            claimed=problem.solution.opt_val,
            conic=ConicPoint.of(problem, solver) if solver in KNOWN else None,
        )


def assign(values: Values) -> None:
    """CVXPY evaluates an expression only at the values that its variables hold."""
    for variable, value in values:
        variable.save_value(value)


def _parts(solver: str, data: dict[str, Any], raw: Any) -> tuple[Any, ...]:
    """A, b, x, s and z"""
    if solver == "clarabel":
        return data["A"], data["b"], raw.x, raw.s, raw.z
    if solver == "scs":
        return data["A"], data["b"], raw["x"], raw["s"], raw["y"]
    # The other two keep their equalities apart.
    if solver == "ecos":
        blocks = [(data[A], data[b]) for A, b in (("A", "b"), ("G", "h")) if data[A] is not None]
        x, s, z = raw["x"], raw["s"], np.r_[raw["y"], raw["z"]]
    else:
        blocks = [(data["A"], data["b"]), (data["F"], data["G"])]
        x, s, z = raw.x, np.maximum(data["G"] - data["F"] @ raw.x, 0), raw.y
    A, b = sparse.vstack([A for A, _ in blocks]), np.concatenate([b for _, b in blocks])
    return A, b, x, np.r_[np.zeros(len(b) - len(s)), s], z


def _order(solver: str, dims: Any, length: int) -> Array:
    order, start = np.arange(length), dims.zero + dims.nonneg + sum(dims.soc)
    for n in dims.psd if solver == "scs" else ():  # SCS lists the other triangle
        part = start + np.lexsort(np.triu_indices(n))
        order[start : start + len(part)] = part
        start += len(part)
    if solver == "ecos":  # it swaps two entries of an exponential cone
        order[start:] = order[start:].reshape(-1, 3)[:, [0, 2, 1]].ravel()
    return order
