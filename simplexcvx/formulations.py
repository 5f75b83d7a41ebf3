"""Problems by name, for the estimators, the study and the command line."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from . import checks
from .problems import solving
from .problems.base import Problem
from .problems.ls import LSProblem
from .problems.program import Program
from .problems.sc import SCProblem
from .problems.scatter import ScatterProblem
from .problems.sh import SHProblem
from .solution import Solution

SVMS = ("sc", "sh-full", "sh-reduced", "sh-relaxed", "sh-soft")
NAMES = (*SVMS, "ls", "scatter")
Formulation = str | Callable[..., Problem | Program]


def build(
    formulation: Formulation, X: Any, y: Any, *, hull_cost: float | None = None, **arguments: Any
) -> Problem | Program:
    """`hull_cost` is for "sh-soft" alone. A function gets those arguments that it names."""
    if callable(formulation):
        built = formulation(X, y, **_accepted(formulation, arguments))
        if not isinstance(built, Problem | Program):
            raise ValueError(
                f"The formulation returned {type(built).__name__}: return a problem or a program."
            )
        return built
    checks.choice("formulation", formulation, NAMES)
    if formulation.startswith("sh-"):
        soft = hull_cost if formulation == "sh-soft" else None
        return SHProblem(X, y, constraint=formulation[3:], hull_cost=soft, **arguments)
    kind: Any = {"sc": SCProblem, "ls": LSProblem, "scatter": ScatterProblem}[formulation]
    return kind(X, y, **arguments)


def solve(built: Problem | Program, solver: str = "auto", **options: Any) -> Solution:
    """Solve either, with the warnings about the result left in its notes."""
    if isinstance(built, Program):
        return built._solve(solver, **options)
    return solving.solve(built, solver, **options)


def _accepted(function: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return arguments
    # Dropping a setting that the user has made would change the answer in silence.
    defaults = inspect.signature(SCProblem).parameters
    for name, value in arguments.items():
        default = defaults[name].default
        if name not in parameters and not (np.ndim(value) == 0 and value == default):
            raise ValueError(
                f"{name} is set, and the formulation does not take it. "
                "Define it as f(X, y, **options), and pass the options on to its problem."
            )
    return {name: value for name, value in arguments.items() if name in parameters}
