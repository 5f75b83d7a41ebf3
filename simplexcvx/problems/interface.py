"""How the study, the estimators and the commands use a problem or a program.

Unlike the public methods, these functions issue no warnings. They leave them in a solution's notes.
"""

from collections.abc import Iterable
from typing import Any

from ..data.data import AllLabels
from ..losses.columns import require_stable_columns
from ..operations import solve as solving
from ..programs import capacity
from ..solution import Solution
from ..statement import Statement
from .base import Problem
from .programs import DualProgram, PrimalProgram, Program


def statement_of(built: Problem | Program) -> Statement:
    return built._statement


def solve(built: Problem | Program, solver: str, **options: Any) -> Solution:
    return built._solve(solver, **options)


def path(problem: Problem, Cs: Iterable[float], solver: str, **options: Any) -> list[Solution]:
    return solving.path(problem._statement, Cs, solver, **options)


def require_solver(built: Problem | Program, solver: str) -> None:
    """Raise now the error that `solve` would, if the solver does not take the problem."""
    if isinstance(built, Problem):
        solving.solvers(built._statement, solver)
    else:
        one_per_row = isinstance(built, DualProgram) and built.alpha.ndim == 1
        capacity.require_size(built._statement.data, str(solver).lower(), one_per_row=one_per_row)


def require_columns(built: Problem | Program, labels: AllLabels | None) -> None:
    """The user's losses must get the columns that they expect, though these rows lack a label."""
    added = built._built.loss_functions if isinstance(built, PrimalProgram) else ()
    for loss in (*built._statement.users_losses, *added):
        require_stable_columns(loss, built._statement.data, labels)
