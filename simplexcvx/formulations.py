"""The one list of formulations by name, for the estimators, the study and the command line.

Nothing heavy is imported until a problem is built, so that `--help` stays quick.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .problems.base import Problem
    from .programs.program import Program

Formulation = str | Callable[..., "Problem | Program"]


class NotTaken(ValueError):
    """A user's function lacks an argument that has been set."""


@dataclass(frozen=True)
class Facts:
    """What the rest of the library knows of a formulation."""

    problem: str  # its module and class, in problems/
    fixed: dict[str, str] = field(default_factory=dict)  # the arguments that its name implies
    takes: tuple[str, ...] = ("C",)  # the arguments that are its own
    solution: str = "Solution"  # the class of its solutions
    svm: bool = True  # whether SimplexSVC offers it
    hull: bool = False  # whether it keeps f in the hull, or charges for leaving
    loss: str | None = None  # its function in `losses`, if it is a loss of a row's scores
    #: The excess error is at most "linear" in the excess risk, or its "root"; "binary" is linear
    #: for two classes alone ([MPRS] Theorems 2, 4 and 5). None: the paper proves nothing.
    inequality: str | None = None


def _sh(constraint: str, **facts: Any) -> Facts:
    return Facts("sh.SHProblem", {"constraint": constraint}, loss=f"sh_{constraint}", **facts)


def _margin(loss: str) -> Facts:
    return Facts("margin.MarginProblem", {"loss": loss}, loss=loss)


FACTS = {
    "sc": Facts("sc.SCProblem", loss="sc", inequality="linear"),
    "sh-full": _sh("full", hull=True, inequality="linear"),
    "sh-reduced": _sh("reduced", hull=True, inequality="linear"),
    "sh-relaxed": _sh("relaxed", inequality="binary"),
    "sh-soft": _sh("soft", hull=True, takes=("C", "hull_cost")),
    "ls": Facts("ls.LSProblem", solution="LSSolution", svm=False, loss="ls", inequality="root"),
    "scatter": Facts(
        "scatter.ScatterProblem", takes=("mu", "loss"), solution="ScatterSolution", svm=False
    ),
    **{loss: _margin(loss) for loss in ("ww", "cs", "amo", "ats", "atm", "reinforced")},
}
NAMES = tuple(FACTS)
SVMS = tuple(name for name in NAMES if FACTS[name].svm)
COMPARED = ("sc", "sh-full", "sh-reduced", "sh-relaxed")  # by default: the paper's SVMs
STUDIED = ("sh-relaxed", "sh-reduced", "sh-full")  # by default
NESTED = ("sh-reduced", "sh-full")  # the same objective; the first feasible set holds the second


def facts_of(formulation: str) -> Facts:
    """For `Solution.formulation`, which may also be a user's loss, or a loss with a constraint."""
    return FACTS.get(formulation) or Facts("margin.MarginProblem", hull="-" in formulation)


def taking(argument: str) -> tuple[str, ...]:
    return tuple(name for name in NAMES if argument in FACTS[name].takes)


def build(
    formulation: Formulation, X: Any, y: Any, *, hull_cost: float | None = None, **arguments: Any
) -> "Problem | Program":
    """`hull_cost` goes only where it applies. A function gets those arguments that it names."""
    from . import checks

    if callable(formulation):
        return _call(formulation, X, y, arguments)
    checks.choice("formulation", formulation, NAMES)
    facts = FACTS[formulation]
    if "hull_cost" in facts.takes:
        arguments["hull_cost"] = hull_cost
    module, name = facts.problem.split(".")
    kind = getattr(import_module(f".problems.{module}", __package__), name)
    return kind(X, y, **facts.fixed, **arguments)


def _call(function: Callable[..., Any], X: Any, y: Any, arguments: dict[str, Any]) -> Any:
    from .problems.base import Problem
    from .programs.program import Program

    built = function(X, y, **_accepted(function, arguments))
    if not isinstance(built, Problem | Program):
        raise ValueError(
            f"The formulation returned {type(built).__name__}: return a problem or a program."
        )
    return built


def _accepted(function: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    import numpy as np

    from .problems.sc import SCProblem

    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return arguments
    # Dropping a setting that the user has made would change the answer in silence.
    defaults = inspect.signature(SCProblem).parameters
    for name, value in arguments.items():
        default = defaults[name].default
        if name not in parameters and not (np.ndim(value) == 0 and value == default):
            raise NotTaken(
                f"{name} is set, and the formulation does not take it. "
                "Define it as f(X, y, **options), and pass the options on to its problem."
            )
    return {name: value for name, value in arguments.items() if name in parameters}
