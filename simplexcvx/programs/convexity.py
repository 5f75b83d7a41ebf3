"""Checks of the CVXPY expressions that users write."""

from typing import Any

import cvxpy as cp

BY_THE_RULES = "by CVXPY's rules (DCP). Rewrite it with CVXPY's convex atoms."


def require_convex(name: str, expression: Any, shape: tuple[int, ...], wanted: str) -> None:
    if not isinstance(expression, cp.Expression) or expression.shape != shape:
        got = (
            f"shape {expression.shape}"
            if isinstance(expression, cp.Expression)
            else type(expression).__name__
        )
        raise ValueError(f"The {name} must be a CVXPY expression, {wanted}; got {got}.")
    if not expression.is_convex():
        raise ValueError(f"The {name} is not convex {BY_THE_RULES}")
