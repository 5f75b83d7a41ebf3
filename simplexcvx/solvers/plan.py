"""From a user's choice of solver, form and options to the solvers that will run."""

from dataclasses import dataclass
from typing import Any

from ..basics import checks
from ..data.data import Data
from ..data.gram import KernelGram, require_matrices
from ..notices import warn
from . import auto, reference
from .registry import FAST, Solver, named
from .request import Structure
from .workspace import Workspace


@dataclass(frozen=True)
class Plan:
    """The solvers that one call of `solve` will try, and the program that they work on."""

    solvers: list[Solver]
    form: str
    alternative: str  # to suggest if they fall short

    @property
    def first(self) -> Solver:
        return self.solvers[0]

    def warn_of_ignored(self, warm_start: Any, max_iter: Any, time_limit: Any) -> None:
        name = self.first.name
        if warm_start is not None and not self.first.warm:
            able = ", ".join(repr(other.name) for other in FAST.values() if other.warm)
            warn(f"{name} cannot use a warm start, and starts cold. These can: {able}.")
        if self.first.form is not None:
            return
        given = {"max_iter": max_iter, "time_limit": time_limit}
        for option, theirs in zip(given, reference.LIMITS.get(name, (None, None))):
            if given[option] is not None and theirs is None:
                warn(f"{name} has no {option} that we know of: it is checked only between solves.")


def plan(
    solver: Any,
    form: str | None,
    options: dict[str, Any],
    structure: Structure,
    data: Data,
    workspace: Workspace,
    built: str | None,
) -> Plan:
    """Check a user's choice. `built` is the form of a program that the user has built."""
    checks.choice("form", form, (None, "primal", "dual"))
    name = str(solver).lower()
    if options and name == "auto":
        raise ValueError(
            "solver_options needs a named solver, since 'auto' may pick any: name one."
        )
    if built and name in FAST:
        raise ValueError(
            f"A program needs a CVXPY solver such as 'clarabel'; {name!r} is for problem.solve()."
        )
    solvers = choose("clarabel" if built and name == "auto" else name, structure, data, workspace)
    first = solvers[0]
    used = built or first.form or form or reference.better_form(first.name, structure, data)
    if form not in (None, used):
        solves = "This program is" if built else f"{first.name} solves"
        raise ValueError(
            f"{solves} the {used}, so form={form!r} cannot be met. Drop form, or call "
            "problem.solve with a CVXPY solver such as 'clarabel', which takes either."
        )
    if first.form is not None and (unknown := sorted(set(options) - set(first.options))):
        raise ValueError(
            f"{first.name} cannot use the options {unknown}, so drop them. It takes "
            f"{list(first.options) or 'none'}."
        )
    return Plan(solvers, used, "another solver" if name == "auto" else "solver='auto'")


def choose(name: str, structure: Structure, data: Data, workspace: Workspace) -> list[Solver]:
    """The solvers to try in order, or a ValueError that names those that would do."""
    solvers = auto.solvers(structure, data) if name == "auto" else [named(name, structure, data)]
    _require_size(solvers[0], data, workspace)
    return solvers


def _require_size(solver: Solver, data: Data, workspace: Workspace) -> None:
    if solver.form is None:
        reference.require_size(data, solver.name)
    elif solver.name == "admm" or (solver.name == "interior" and not data.linear):
        if workspace.factor is None:  # otherwise an earlier solve holds that memory already
            require_matrices(data.n, auto.COPIES_OF_K)
    elif isinstance(data.gram, KernelGram):
        data.gram.reserve()
