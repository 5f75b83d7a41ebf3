"""From a user's choice of solver, form and options to the solvers that will run."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ..basics import checks
from ..data.data import Data
from ..data.gram import KernelGram, require_matrices
from ..notices import warn
from ..programs import capacity
from . import auto
from .reference import external, route
from .registry import FAST, RESTRICTED, Solver, named
from .request import Request, Structure
from .workspace import Workspace


@dataclass(frozen=True)
class Plan:
    """The solvers that one call of `solve` will try, in order."""

    solvers: list[Solver]
    alternative: str  # to suggest if they fall short

    @property
    def first(self) -> Solver:
        return self.solvers[0]

    def warn_of_ignored(self, warm_start: Any, max_iter: Any, time_limit: Any) -> None:
        name = self.first.name
        if warm_start is not None and not self.first.warm:
            able = ", ".join(repr(other.name) for other in FAST.values() if other.warm)
            warn(f"{name} cannot use a warm start, and starts cold. These can: {able}.")
        if self.first.ours:
            return
        given = {"max_iter": max_iter, "time_limit": time_limit}
        for option, theirs in zip(given, external.LIMITS.get(name, (None, None))):
            if given[option] is not None and theirs is None:
                warn(f"{name} has no {option} that we know of: it is checked only between solves.")


def plan(name: str, form: str | None, request: Request, built: str | None) -> Plan:
    """Check a user's choice. `built` is the form of a program that the user has built."""
    checks.choice("form", form, (None, "primal", "dual"))
    structure, options = request.structure, request.options
    if options and name in ("auto", "reference"):
        raise ValueError(
            f"solver_options needs a named solver, since {name!r} may pick any: name one."
        )
    if built and name in FAST:
        raise ValueError(
            f"A program needs a CVXPY solver such as 'clarabel'; {name!r} is for problem.solve()."
        )
    name = "reference" if built and name == "auto" else name
    solvers = choose(name, structure, request.data, request.workspace, built or form)
    first = solvers[0]
    if form not in (None, first.form):
        solves = "This program is" if built else f"{first.name} solves"
        raise ValueError(
            f"{solves} the {first.form}, so form={form!r} cannot be met. Drop form, or call "
            "problem.solve with a CVXPY solver such as 'clarabel', which takes either."
        )
    if first.ours and (unknown := sorted(set(options) - set(first.options))):
        raise ValueError(
            f"{first.name} cannot use the options {unknown}, so drop them. It takes "
            f"{list(first.options) or 'none'}."
        )
    alternative = "solver='auto'" if first.ours else "solver='reference'"
    others = {"auto": "another solver", "reference": "another form"}
    if structure.no_dual:  # it has no other form, and its terms are the user's own
        others["reference"] = "terms of a size near 1, with no tiny step in a finite difference"
    return Plan(solvers, others.get(name, alternative))


def choose(
    name: str, structure: Structure, data: Data, workspace: Workspace, form: str | None = None
) -> list[Solver]:
    """The solvers to try in order, or a ValueError that names those that would do."""
    has_method = structure.penalised or any(each.takes(structure) for each in FAST.values())
    if name == "reference" or (name == "auto" and not has_method):
        return _references(structure, data, workspace, form)
    if name == "auto":
        solvers = auto.solvers(structure, data)
    else:
        solvers = [named(name, structure, data, form)]
    first = solvers[0]
    _require_size(first, structure, data, workspace)
    # An interior solver's dual is far quicker than its primal, and gives a less exact model.
    if not (first.ours or form or name in external.FIRST_ORDER) and first.form == "dual":
        with suppress(ValueError):
            solvers += choose(name, structure, data, workspace, "primal")
    return solvers


def _references(
    structure: Structure, data: Data, workspace: Workspace, form: str | None
) -> list[Solver]:
    """Those of the three that are installed and take the problem. Clarabel takes the most."""
    choose("clarabel", structure, data, workspace, form)
    solvers = []
    for name in route.order(structure, data):
        with suppress(ValueError):
            solvers += choose(name, structure, data, workspace, form)
    if solvers[0].name == "osqp":
        solvers[0] = replace(solvers[0], budget=route.OSQP_BUDGET)
    return solvers


def _require_size(solver: Solver, structure: Structure, data: Data, workspace: Workspace) -> None:
    if structure.penalised and (solver.ours or solver is RESTRICTED):
        return  # each working set is checked by itself
    if not solver.ours:
        one_per_row = structure.one_per_row and solver.form == "dual"
        capacity.require_size(data, solver.name, one_per_row=one_per_row)
    elif solver.name == "admm" or (solver.name == "interior" and not data.linear):
        if workspace.factor is None:  # otherwise an earlier solve holds that memory already
            require_matrices(data.n, auto.COPIES_OF_K)
    elif isinstance(data.gram, KernelGram):
        data.gram.reserve()
