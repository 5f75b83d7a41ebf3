"""An estimate of the gap of a program that has no lower bound. It is no proof.

The solver has worked on  minimise ½xᵀPx + qᵀx  subject to  Ax + s = b,  s in a cone,  with the
multipliers z. Its two objectives would enclose the optimum if x and z were feasible. To first
order, what each lacks in that costs its residual times the other's size.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..solvers.external import Interruptible


def enclosure(problem: Interruptible, solver: str) -> tuple[float, float]:
    """About where the optimum lies. Infinite for a solver whose raw answer we do not know."""
    if solver not in ("clarabel", "scs", "ecos", "osqp"):
        return -np.inf, np.inf
    data, _, inverse_data = problem.get_problem_data(solver.upper())
    A, b, x, z, s = map(_as_array, _conic_point(solver, data, problem.raw))
    q = data["q" if solver == "osqp" else "c"]
    Px = np.zeros_like(x) if data.get("P") is None else data["P"] @ x
    offset = float(inverse_data[-1]["offset"])
    upper = offset + x @ Px / 2 + q @ x + np.abs(A @ x + s - b) @ np.abs(z)
    lower = offset - x @ Px / 2 - b @ z - np.abs(Px + A.T @ z + q) @ np.abs(x)
    return float(lower), float(upper)


def _conic_point(solver: str, data: dict[str, Any], raw: Any) -> tuple[Any, ...]:
    """A, b, x, z and s"""
    if solver == "clarabel":
        return data["A"], data["b"], raw.x, raw.z, raw.s
    if solver == "scs":
        return data["A"], data["b"], raw["x"], raw["y"], raw["s"]
    # The other two keep their equalities apart.
    if solver == "ecos":
        blocks = [(data[A], data[b]) for A, b in (("A", "b"), ("G", "h")) if data[A] is not None]
        x, z, s = raw["x"], np.r_[raw["y"], raw["z"]], raw["s"]
    else:
        blocks = [(data["A"], data["b"]), (data["F"], data["G"])]
        x, z, s = raw.x, raw.y, np.maximum(data["G"] - data["F"] @ raw.x, 0)
    A, b = sparse.vstack([A for A, _ in blocks]), np.concatenate([b for _, b in blocks])
    return A, b, x, z, np.r_[np.zeros(len(b) - len(s)), s]


def _as_array(value: Any) -> Any:
    return value if sparse.issparse(value) else np.asarray(value, dtype=float)
