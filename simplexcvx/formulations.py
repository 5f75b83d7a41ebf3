"""The one list of formulations by name, for the estimators, the study and the command line.

Nothing heavy is imported until a problem is built, so that `--help` stays quick.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .data.data import AllLabels
    from .problems.base import Problem
    from .problems.programs import Program
    from .solution import Solution

#: A name; a loss of (scores, own); or a function of (X, y) that returns a problem, a program
#: or a solution.
Formulation = str | Callable[..., Any]


@dataclass(frozen=True)
class Facts:
    """What the rest of the library knows of a formulation."""

    problem: str  # its module and class, in problems/
    fixed: dict[str, Any] = field(default_factory=dict)  # the arguments that its name implies
    takes: tuple[str, ...] = ("C",)  # those of its own arguments that the commands have flags for
    solution: str = "Solution"  # the class of its solutions
    svm: bool = True  # whether SimplexSVC offers it; its problem then takes a `penalty`
    hull: bool = False  # whether it keeps f in the hull, or charges for leaving
    loss: str | None = None  # its function in `losses/named.py`, for `theory`
    #: The excess error is at most "linear" in the excess risk, or its "root"; "binary" is linear
    #: for two classes alone ([MPRS] Theorems 2, 4 and 5). None: the paper proves nothing.
    inequality: str | None = None

    @property
    def probabilities(self) -> bool:
        """Whether its solutions have `predict_proba`."""
        return self.solution in ("LSSolution", "LogisticSolution")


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
    "logistic": replace(_margin("logistic"), solution="LogisticSolution"),
}
_USERS_LOSS = Facts("margin.MarginProblem")
NAMES = tuple(FACTS)
SVMS = tuple(name for name in NAMES if FACTS[name].svm)
COMPARED = ("sc", "sh-full", "sh-reduced", "sh-relaxed")  # by default: the paper's SVMs
STUDIED = ("sh-relaxed", "sh-reduced", "sh-full")  # by default
PENALTY = ("penalty", "l1_ratio")  # the arguments that only the problems in SVMS take
NESTED = ("sh-reduced", "sh-full")  # the same objective; the first feasible set holds the second


def facts_of(formulation: str) -> Facts:
    """For `Solution.formulation`, which may also be a user's loss, or a loss with a constraint."""
    return FACTS.get(formulation) or replace(_USERS_LOSS, hull="-" in formulation)


def taking(argument: str) -> tuple[str, ...]:
    return tuple(name for name in NAMES if argument in FACTS[name].takes)


def penalty_arguments(penalty: Any, l1_ratio: Any) -> dict[str, Any]:
    """Those that the user has set, since a user's builder may have a `penalty` of its own."""
    given = zip(PENALTY, (penalty, l1_ratio), (None, 1.0))
    return {name: value for name, value, default in given if value != default}


def build(
    formulation: Formulation,
    X: Any,
    y: Any,
    *,
    hull_cost: float | None = None,
    row_data: dict[str, Any] | None = None,
    **arguments: Any,
) -> "Problem":
    """The problem of a name or of a user's loss. `hull_cost` goes only where it applies."""
    from .basics import checks

    if callable(formulation):
        facts = replace(_USERS_LOSS, fixed={"loss": formulation, "row_data": row_data})
    else:
        checks.choice("formulation", formulation, NAMES)
        facts = FACTS[formulation]
    if not facts.svm and arguments.keys() & set(PENALTY):
        raise ValueError(
            f"{formulation} takes no penalty. Leave it out, or extend the primal of its problem."
        )
    if "hull_cost" in facts.takes:
        arguments["hull_cost"] = hull_cost
    module, name = facts.problem.split(".")
    kind = getattr(import_module(f".problems.{module}", __package__), name)
    return kind(X, y, **facts.fixed, **arguments)


def is_loss(function: Callable[..., Any], y: Any, row_data: dict[str, Any]) -> bool:
    """Whether a function is a loss of (scores, own), and not a builder of a problem from (X, y).

    Where its signature leaves that open, it is called as a loss.
    """
    import cvxpy as cp
    import numpy as np

    from .basics.functions import takes
    from .losses.columns import on_any_rows

    if "own" in inspect.signature(function).parameters:
        return True
    if takes(function, "C"):
        return False
    own, loss = (
        np.asarray(y)[:, None] == np.unique(y),
        on_any_rows(function, np.unique(y), row_data),
    )
    try:
        return isinstance(loss(cp.Variable(own.shape), own), cp.Expression)
    except Exception:  # a builder refuses such arguments, in any way
        return False


def call(
    function: Callable[..., Any],
    X: Any,
    y: Any,
    arguments: dict[str, Any],
    arrays: dict[str, Any],
    labels: "AllLabels | None",
) -> "Problem | Program | Solution":
    """A user's builder. `arrays` is the row data, of which it gets what it names."""
    from .data import row_data
    from .losses.columns import among
    from .problems.base import Problem
    from .problems.programs import Program
    from .solution import Solution

    arguments = accepted(function, arguments) | row_data.named_by(function, arrays)
    row_data.require_supplied("The formulation", function, arguments)
    with row_data.suggested("The formulation", len(y)), among(labels):
        built = function(X, y, **arguments)
    if not isinstance(built, Problem | Program | Solution):
        raise ValueError(
            f"The formulation returned {type(built).__name__}: return a problem, a program or a "
            "solution."
        )
    return built


def accepted(function: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments to pass on. Dropping one that the user has set would change the answer."""
    import numpy as np

    from .basics import functions
    from .problems.sc import SCProblem

    defaults, bound, passed = inspect.signature(SCProblem).parameters, functions.bound(function), {}
    for name, value in arguments.items():
        is_set = not (np.ndim(value) == 0 and value == defaults[name].default)
        if name in bound:
            if is_set and not np.array_equal(value, bound[name]):
                raise ValueError(
                    f"{name} is set, and the formulation's partial sets it too: drop one."
                )
        elif functions.takes(function, name):
            passed[name] = value
        elif is_set:
            raise ValueError(
                f"{name} is set, and the formulation does not take it. Define it as "
                "f(X, y, **options), and pass the options on to its problem. If it is a loss, "
                "name its arguments (scores, own)."
            )
    return passed
