"""Checks of the CVXPY expressions that users write."""

from typing import Any

import cvxpy as cp

from .atoms import name_of, shown


def require_convex(name: str, expression: Any, shape: tuple[int, ...], wanted: str) -> None:
    if not isinstance(expression, cp.Expression) or expression.shape != shape:
        got = (
            f"shape {expression.shape}"
            if isinstance(expression, cp.Expression)
            else type(expression).__name__
        )
        raise ValueError(f"The {name} must be a CVXPY expression, {wanted}; got {got}.")
    if hidden := _hidden_problem(expression):
        raise ValueError(f"The {name} uses {hidden}: pass its constraints to extend instead.")
    if not expression.is_convex():
        raise not_convex(f"The {name}", expression)


def _hidden_problem(node: Any) -> str | None:
    """The name of a part that has constraints of its own."""
    if (name := name_of(node)) in ("indicator", "partial_optimize"):
        return name
    return next(filter(None, map(_hidden_problem, node.args)), None)


def not_convex(subject: str, expression: Any) -> ValueError:
    """The error names the innermost atom whose own arguments still follow the rules."""
    atom = expression
    while broken := [argument for argument in atom.args if not argument.is_dcp()]:
        atom = broken[0]
    name = shown(atom)
    given = " and ".join(dict.fromkeys(each.curvature.lower() for each in atom.args))
    fault = "it is concave" if atom.is_dcp() else f"they fail at its {name} of {given} terms"
    example = ", such as logistic(x) for log(1 + exp(x))" if name == "log" else ""
    return ValueError(
        f"{subject} is not convex by CVXPY's rules (DCP): {fault}. Rewrite it with CVXPY's convex "
        f"atoms{example}."
    )
