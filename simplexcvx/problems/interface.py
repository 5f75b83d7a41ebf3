"""How the study, the estimators and the commands use a problem or a program.

Unlike the public methods, these functions issue no warnings. They leave them in a solution's notes.
"""

from collections.abc import Iterable
from inspect import signature
from typing import Any

from ..basics import functions
from ..basics.functions import Function
from ..data.data import AllLabels
from ..losses.columns import require_stable_columns
from ..operations import solve as solving
from ..programs import capacity
from ..solution import Solution, has_our_model, with_parameters
from ..statement import Statement
from .base import Problem
from .programs import DualProgram, PrimalProgram, Program


def statement_of(built: Problem | Program) -> Statement:
    return built._statement


def solve(built: Problem | Program, solver: str, **options: Any) -> Solution:
    return built._solve(solver, **options)


def path(problem: Problem, Cs: Iterable[float], solver: str, **options: Any) -> list[Solution]:
    return solving.path(problem._statement, Cs, solver, **options)


def solve_built(built: Problem | Program | Solution, builder: Function, **options: Any) -> Solution:
    """The solution of what a user's builder has returned. `options` include the solver."""
    description = functions.described("builder", builder)
    if not isinstance(built, Solution):
        return with_parameters(solve(built, **options), **description)
    require_unset(**options)
    if has_our_model(built):
        raise ValueError(
            "The formulation returned the certificate of an alpha alone, whose predictions are "
            "those of our own optimum. Give certify or trace your coef too."
        )
    return with_parameters(built, **description, solved_by_builder=True)


def require_unset(**options: Any) -> None:
    """For a builder that has solved by itself, which these options of `solve` could not reach."""
    defaults = signature(Problem.solve).parameters
    if changed := [name for name, value in options.items() if value != defaults[name].default]:
        raise ValueError(
            f"{changed[0]} is set, and the formulation returns a solution, so it would be ignored. "
            "Pass it to solve inside the function."
        )


def require_solver(built: Problem | Program, solver: str) -> None:
    """Raise now the error that `solve` would, if the solver does not take the problem."""
    if isinstance(built, Problem):
        solving.solvers(built._statement, solver)
    else:
        one_per_row = isinstance(built, DualProgram) and built.alpha.ndim == 1
        capacity.require_size(built._statement.data, str(solver).lower(), one_per_row=one_per_row)


def require_columns(built: Problem | Program | Solution, labels: AllLabels | None) -> None:
    """The user's losses must get the columns that they expect, though these rows lack a label."""
    if isinstance(built, Solution):
        return
    added = built._built.loss_functions if isinstance(built, PrimalProgram) else ()
    for loss in (*built._statement.users_losses, *added):
        require_stable_columns(loss, built._statement.data, labels)
