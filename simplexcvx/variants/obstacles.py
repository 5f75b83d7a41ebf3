"""What keeps a program from having bounds: above all, a function that CVXPY would alter."""

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom

from ..basics.checks import dense
from ..basics.rounding import EPS
from ..programs.rewriting import QUAD_FORM
from ..solvers.external import KNOWN

#: CVXPY computes the values of these by another solve, or states them approximately.
INEXACT = ("PartialProblem", "SuppFuncAtom", "quantum_rel_entr", "von_neumann_entr")
#: This atom keeps its function apart from its arguments. Its name depends on the version of CVXPY.
PERSPECTIVE = ("perspective", "PerspectiveAtom")
#: CVXPY can tell exactly whether a point satisfies these.
CHECKABLE = {"Inequality", "NonNeg", "NonPos", "Equality", "Zero", "SOC", "PSD"}


def obstacle(problem: cp.Problem, solver: str) -> str | None:
    """A sentence with the cause and the cure, or None."""
    return next(_obstacles(problem, solver), None)


def is_plain(x: cp.Variable) -> bool:
    """Whether its value is a dense array of real numbers."""
    return not (x.is_complex() or x.attributes["diag"] or x.attributes["sparsity"])


def unevaluable(problem: cp.Problem) -> Iterator[str]:
    """Why we could not tell whether a point is feasible, or what its objective is."""
    if problem.is_mixed_integer() or not all(map(is_plain, problem.variables())):
        yield "The program has an integer, complex, diagonal or sparse variable. Use a plain one."
    for name in {type(each).__name__ for each in problem.constraints} - CHECKABLE:
        yield f"CVXPY checks a {name} constraint only roughly. Write it as an inequality."


def _obstacles(problem: cp.Problem, solver: str) -> Iterator[str]:
    yield from unevaluable(problem)
    if solver not in KNOWN:
        yield f"We cannot read the multipliers of {solver}. Use solver='reference'."
    for constraint in problem.constraints:
        for argument in constraint.args:
            yield from _in_expression(argument, as_matrix=False)
    yield from _in_expression(problem.objective.expr, as_matrix=solver != "ecos")


def _in_expression(node: Any, as_matrix: bool) -> Iterator[str]:
    """`as_matrix`: whether a quad_form here reaches the solver as its own matrix."""
    if isinstance(node, cp.Expression) and node.is_affine():
        return
    name = type(node).__name__
    if name in INEXACT:
        yield f"CVXPY only approximates {name}. Write it with other atoms."
        return
    if _error_of_exponent(node) > 4 * EPS:
        yield (
            "CVXPY rounds an exponent to a fraction, and so solves another problem. Use an "
            "exponent with a small denominator, such as 1.5."
        )
    if type(node) is QUAD_FORM:
        if not as_matrix:
            yield (
                "CVXPY factors the matrix of a quad_form and drops its small pivots, and so solves "
                "another problem. Write it as sum_squares(R @ x)."
            )
        values = np.linalg.eigvalsh(dense(node.args[1].value)) * (1 if node.is_convex() else -1)
        if values[0] < -len(values) * EPS * values[-1]:
            yield "The matrix of a quad_form is not semidefinite. Correct it, or use sum_squares."
    for argument in [node.f] if name in PERSPECTIVE else node.args:
        yield from _in_expression(argument, as_matrix and isinstance(node, AffAtom))


def _error_of_exponent(atom: Any) -> float:
    if hasattr(atom, "p_rational"):  # in CVXPY 1.7, a power's own `approx_error` is always 0
        return abs(float(atom.p_rational or 0) - float(atom.p.value))
    return float(getattr(atom, "approx_error", 0))
