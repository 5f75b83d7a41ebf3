"""What keeps a program from having bounds, whatever point a solver returns.

The upper bound needs CVXPY to evaluate the user's program exactly, up to rounding: see
`unevaluable`. The lower bound also needs the solver's multipliers, and a conic program that is
equivalent to the user's. So each expression is searched for an atom that CVXPY would alter.
"""

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.constraints import PSD, SOC, Equality, Inequality, NonNeg, NonPos, Zero

from ..basics.checks import dense
from ..basics.rounding import EPS
from ..expressions.atoms import name_of
from ..programs.compiled import KNOWN
from ..programs.quadratic_forms import is_semidefinite

#: CVXPY computes the values of these by another solve, or states them approximately.
INEXACT = ("partial_optimize", "suppfunc", "quantum_rel_entr", "von_neumann_entr")
#: CVXPY can tell exactly whether a point satisfies these.
CHECKABLE = {Inequality, NonNeg, NonPos, Equality, Zero, SOC, PSD}
#: CVXPY turns each exponent into a fraction. A change of a few roundings, as from the float 1/3 to
#: the fraction, is taken as no change.
EXPONENT_ROUNDING = 4 * EPS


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
    for kind in set(map(type, problem.constraints)) - CHECKABLE:
        yield f"CVXPY checks a {kind.__name__} constraint only roughly. Write it as an inequality."


def _obstacles(problem: cp.Problem, solver: str) -> Iterator[str]:
    yield from unevaluable(problem)
    if solver not in KNOWN:
        yield f"We cannot read the multipliers of {solver}. Use solver='reference'."
    for constraint in problem.constraints:
        for argument in constraint.args:
            yield from _in_expression(argument, as_matrix=False)
    # ECOS takes no quadratic objective, so it gets every quad_form as a cone.
    yield from _in_expression(problem.objective.expr, as_matrix=solver != "ecos")


def _in_expression(node: Any, as_matrix: bool) -> Iterator[str]:
    """`as_matrix`: whether a quad_form here reaches the solver as its own matrix."""
    if isinstance(node, cp.Expression) and node.is_affine():
        return
    name = name_of(node)
    if name in INEXACT:
        yield f"CVXPY only approximates {name}. Write it with other atoms."
        return
    if getattr(node, "approx_error", 0) > EXPONENT_ROUNDING:
        yield (
            "CVXPY rounds an exponent to a fraction, and so solves another problem. Use an "
            "exponent with a small denominator, such as 1.5."
        )
    if name == "quad_form" and not is_semidefinite(dense(node.args[1].value)):
        yield "The matrix of a quad_form is not semidefinite. Correct it, or use sum_squares."
    # We factor the other forms ourselves. This one has a parameter, or is in a perspective.
    if name == "quad_form" and not as_matrix:
        yield (
            "CVXPY factors the matrix of this quad_form and drops its small pivots, and so solves "
            "another problem. Write it as sum_squares(R @ x)."
        )
    for argument in [node.f] if name == "perspective" else node.args:
        yield from _in_expression(argument, as_matrix and isinstance(node, AffAtom))
