"""Checks of the CVXPY expressions that users write."""

from typing import Any

import cvxpy as cp


def require_convex(name: str, expression: Any, shape: tuple[int, ...], wanted: str) -> None:
    if not isinstance(expression, cp.Expression) or expression.shape != shape:
        got = (
            f"shape {expression.shape}"
            if isinstance(expression, cp.Expression)
            else type(expression).__name__
        )
        raise ValueError(f"The {name} must be a CVXPY expression, {wanted}; got {got}.")
    if _has_indicator(expression):
        raise ValueError(f"The {name} has an indicator: pass its constraints to extend instead.")
    if not expression.is_convex():
        raise not_convex(f"The {name}", expression)


def _has_indicator(node: Any) -> bool:
    return isinstance(node, cp.transforms.indicator) or any(map(_has_indicator, node.args))


def not_convex(subject: str, expression: Any) -> ValueError:
    """The error names the innermost atom whose own arguments still follow the rules."""
    atom = expression
    while broken := [argument for argument in atom.args if not argument.is_dcp()]:
        atom = broken[0]
    name = type(atom).__name__.replace("AddExpression", "sum")
    given = " and ".join(dict.fromkeys(each.curvature.lower() for each in atom.args))
    fault = "it is concave" if atom.is_dcp() else f"they fail at its {name} of {given} terms"
    example = ", such as logistic(x) for log(1 + exp(x))" if name == "log" else ""
    return ValueError(
        f"{subject} is not convex by CVXPY's rules (DCP): {fault}. Rewrite it with CVXPY's convex "
        f"atoms{example}."
    )
