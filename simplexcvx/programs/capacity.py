"""What a solver of CVXPY can take: the cones of a program, and its size in memory.

These solvers end the whole process if they run out of memory, so that is estimated beforehand.
"""

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.problems.problem_form import ProblemForm
from scipy import sparse

from ..basics import memory
from ..data.data import Data

QP_ONLY = ("osqp", "highs", "piqp", "proxqp", "daqp", "qpalm")
CONES = {
    cp.PSD: "semidefinite",
    cp.PowCone3D: "power",
    cp.PowConeND: "power",
    cp.ExpCone: "exponential",
    cp.SOC: "second-order",
}
# The floats that a compiled program still needs, as checked by benchmarks/capped.py: for each
# variable and constraint, each coefficient, and each pair of entries of a semidefinite cone.
PER_LINE, PER_COEFFICIENT, PER_PAIR = 55.0, 22.0, 12.0


def refusal(name: str, problem: cp.Problem) -> str | None:
    """Why this solver cannot take the problem, if we know that it cannot."""
    if not (name == "ecos" or (name in QP_ONLY and not problem.is_qp())):
        return None
    cones = ProblemForm(problem).cones(quad_obj=name != "ecos")
    needed = next((word for cone, word in CONES.items() if cone in cones), "second-order")
    if name != "ecos":
        return f"{name} solves only QPs, and this program needs the {needed} cone. Use 'clarabel'."
    if needed in ("semidefinite", "power"):  # CVXPY would only approximate a power cone for it
        return f"ecos lacks the {needed} cone, which this program needs. Use 'clarabel'."
    return None


def require_cones(name: str, problem: cp.Problem) -> None:
    if why := refusal(name, problem):
        raise ValueError(why)


def prefers_square(data: Data) -> bool:
    """Whether a dual with one variable per row is smaller when stated over its n×n matrix."""
    return data.n**2 <= coefficients(data)


def require_size(data: Data, name: str = "", *, one_per_row: bool = False) -> None:
    """Refuse a program that the solver would not finish."""
    entries = min(data.n**2, coefficients(data)) if one_per_row else coefficients(data)
    if entries > most_coefficients(name):
        raise memory.TooLarge(
            f"Too large for this CVXPY route: {data.n:,} rows and {data.T} classes make a program "
            f"of {entries:,} coefficients, and the limit is {most_coefficients(name):,.0f}. Use "
            "solver='auto', which gives the same certificate for the built-in formulations, or "
            "fewer rows."
        )
    # CVXPY needs much of this to compile it. The compiled program is checked again.
    floats = floats_for(data.n if one_per_row else data.own.size, entries)
    memory.require(floats, "this CVXPY program", "Use solver='auto', or fewer rows.")


def coefficients(data: Data) -> int:
    """Of a program that has the kernel's factor once for each dimension of f."""
    return (data.X.size if data.linear else data.n * data.most_rank) * (data.T - 1)


def most_coefficients(name: str) -> float:
    return 4e6 if name == "ecos" else 1e7  # by trial


def floats_for(lines: int, coefficients: int, semidefinite: Any = ()) -> float:
    """`semidefinite` has the number of entries of each such cone."""
    pairs = sum(float(length) ** 2 for length in semidefinite)
    return PER_LINE * lines + PER_COEFFICIENT * coefficients + PER_PAIR * pairs


def require_memory(name: str, compiled: dict[str, Any]) -> None:
    """For the data that CVXPY has compiled for this solver."""
    matrices = [each for each in compiled.values() if sparse.issparse(each)]
    lines = compiled["param_prob"].constr_size + compiled["param_prob"].x.size
    cones = _semidefinite_entries(compiled) if name == "clarabel" else []
    cure = "Use fewer rows" + ", or put a smaller matrix into the semidefinite cone" * any(cones)
    floats = floats_for(lines, sum(each.nnz for each in matrices), cones)
    memory.require(floats, f"solving this program by {name}", f"{cure}.")


def _semidefinite_entries(compiled: dict[str, Any]) -> list[int]:
    """Those that may be nonzero, since Clarabel splits a sparse matrix into small blocks."""
    dims, A = compiled["dims"], compiled["A"]
    used = (np.bincount(A.tocsc().indices, minlength=A.shape[0]) > 0) | (compiled["b"] != 0)
    first = dims.zero + dims.nonneg + sum(dims.soc)
    ends = first + np.cumsum([0, *(n * (n + 1) // 2 for n in dims.psd)])
    return [int(part.sum()) for part in np.split(used, ends)[1:-1]]
