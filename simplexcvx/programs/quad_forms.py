"""A quad_form of a convex argument follows CVXPY's rules, but fails to compile in an objective."""

from typing import Any

import cvxpy as cp
import numpy as np


def lifted(objective: cp.Expression) -> tuple[cp.Expression, list[cp.Constraint]]:
    """The objective with a variable for each such argument, and the constraints that tie them."""
    ties: list[cp.Constraint] = []
    quad_form = type(cp.quad_form(cp.Variable(2), np.eye(2)))

    def lift(node: Any) -> Any:
        if not node.args or node.is_affine():
            return node
        arguments = [lift(argument) for argument in node.args]
        if type(node) is quad_form and not (x := arguments[0]).is_affine():
            # By those rules the objective is monotone in x, so the tie holds with equality.
            arguments[0] = bound = cp.Variable(x.shape)
            ties.append(x <= bound if x.is_convex() else bound <= x)
        unchanged = all(new is old for new, old in zip(arguments, node.args))
        return node if unchanged else node.copy(arguments)

    return lift(objective), ties
