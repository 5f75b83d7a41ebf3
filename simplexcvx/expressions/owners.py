"""Which program a variable belongs to.

In any other program it would be a free variable, so a constraint on it would constrain nothing.
"""

from collections.abc import Iterable
from typing import Any

import cvxpy as cp

_MARK = "_simplexcvx_owner"


def ids_in(*parts: Any) -> set[int]:
    """Of the variables in these expressions or constraints."""
    return {x.id for part in parts for x in part.variables()}


def claim(variables: Iterable[cp.Variable], owner: object) -> None:
    for variable in variables:
        setattr(variable, _MARK, owner)


def require_no_foreign(subject: str, node: Any, owner: object = None) -> None:
    """Each variable must be the user's own, or else belong to `owner`."""
    if any(getattr(each, _MARK, owner) is not owner for each in node.variables()):
        raise ValueError(
            f"{subject} uses the variables of another program. Each call of primal() has "
            "variables of its own, so write it again with those of the program that it is for."
        )
