"""Which solver takes which problem, and what "auto" picks. Both go by the dual's structure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..basics import checks, memory
from ..data.data import Data
from ..data.gram import KernelGram, require_matrices
from ..duals.box import Box
from ..duals.piece_dual import PieceDual
from ..notices import warn
from . import direct, pegasos, reference
from .admm import admm
from .newton import active, active_pieces, interior, interior_pieces
from .pg import pg
from .request import Candidates, Request, Structure
from .workspace import Workspace

# The sizes at which "auto" changes method were set by trial, on the sets of the benchmarks.
ONE_WORKING_SET = 200  # dual variables
MOST_FEATURES = 2000  # for the interior method, which factors p×p blocks
MOST_PER_NEWTON_STEP = 1e11  # operations, for the same under a kernel
SMALL_SQUARE = 25e6  # entries of a matrix that is worth forming even for sparse features
COPIES_OF_K = 2.0  # the peak of the splitting method on a large K, from benchmarks/speed.py
MOST_UNKNOWNS = 4000  # of the one Newton block on a dual of pieces

Run = Callable[[Request], Candidates]


@dataclass(frozen=True)
class Solver:
    name: str
    run: Run
    takes: Callable[[Structure], bool]
    form: str | None = "dual"  # the program that it works on; None for CVXPY, which takes either
    max_iter: int | None = None  # by default
    turn: int | None = None  # the least iterations that it gets before the next solver
    patience: int = 10**9  # candidates in a row that may fail to shrink the gap
    options: tuple[str, ...] = ()
    warm: bool = False


def _box(structure: Structure) -> bool:
    return isinstance(structure.dual, Box)


def _over_all_classes(structure: Structure) -> bool:
    return structure.dual is not None and not structure.dual.own_only


def _any_qp(structure: Structure) -> bool:
    dual = structure.dual
    return isinstance(dual, PieceDual) or (isinstance(dual, Box) and not dual.entropy)


def _either(on_box: Run, on_pieces: Run) -> Run:
    return lambda request: (on_box if _box(request.structure) else on_pieces)(request)


FAST = {
    solver.name: solver
    for solver in (
        Solver("pg", pg.run, _box, max_iter=100_000, patience=200, warm=True, turn=3000),
        Solver(
            "admm", admm.run, _over_all_classes, max_iter=5_000, patience=25, warm=True, turn=700
        ),
        Solver(
            "active",
            _either(active.run, active_pieces.run),
            _any_qp,
            max_iter=300,
            patience=10,
            warm=True,
        ),
        Solver(
            "interior",
            _either(interior.run, interior_pieces.run),
            _any_qp,
            max_iter=300,
            patience=20,
        ),
        Solver("direct", direct.run, lambda structure: structure.ridge, patience=3),
        # Its gap is too noisy to judge a stall by, so it runs a budget of epochs.
        Solver(
            "pegasos",
            pegasos.run,
            lambda structure: structure.pegasos_loss is not None,
            form="primal",
            options=("batch_size", "average", "seed"),
        ),
    )
}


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
    """The solvers to try in turn, or a ValueError that names those that would do."""
    names = _automatic(structure, data) if name == "auto" else [name]
    solvers = [_named(name, structure, data) for name in names]
    _require_size(solvers[0], data, workspace)
    return solvers


def _automatic(structure: Structure, data: Data) -> list[str]:
    if isinstance(dual := structure.dual, Box):
        return _for_box(dual, data)
    if isinstance(dual, PieceDual):
        return _for_pieces(dual, data)
    return ["admm" if dual else "direct" if structure.ridge else "clarabel"]


def _for_box(box: Box, data: Data) -> list[str]:
    n, p = data.n, data.gram.width
    if box.entropy:
        return ["pg"]
    if data.linear and p <= min(n, MOST_FEATURES):
        return ["interior", "active", *(["pg"] if not box.own_only else [])]
    if data.linear and not _square_pays(data):
        return ["pg", "active", "pg"]
    if not box.own_only and data.own.size <= ONE_WORKING_SET:
        return ["active", "interior", "admm"]
    rank = data.most_rank
    interior = ["interior"] if data.T * n * rank**2 <= MOST_PER_NEWTON_STEP else []
    if box.own_only:
        return [*(["pg"] if box.curvature.any() else []), "active", "pg", *interior, "pg"]
    if data.low_rank or (data.linear and p <= 100):
        return ["interior", "pg", "admm", "active"]
    if interior and box.hard and 2 * rank <= n:
        return ["admm", "interior", "pg", "admm", "active"]
    return ["admm", "pg", *interior, "admm", "active"]


def _square_pays(data: Data) -> bool:
    """Whether features are best worked with through their n×n matrix."""
    n, p = data.X.shape
    return n <= p and n * n <= SMALL_SQUARE + 4 * data.X.size and memory.fits(COPIES_OF_K * n * n)


def _for_pieces(dual: PieceDual, data: Data) -> list[str]:
    interior = ["interior"] if min(data.gram.width, data.n) * (data.T - 1) <= MOST_UNKNOWNS else []
    splitting = ["admm"] if memory.fits(COPIES_OF_K * data.n**2) else []
    # Under a curved loss every row in the margin is free, and at a small C that is every row.
    crowded = dual.H.any() and (data.linear or dual.cost.mean() * data.gram.diagonal.mean() < 1)
    if (dual.pieces.sparse and not crowded) or dual.t.size <= ONE_WORKING_SET:
        return ["active", *interior, *splitting, "active", *splitting]
    if data.linear:
        return [*interior, *splitting, "active"]
    # A kernel's true rank may be far below n, and shows only once it is factored.
    return ["admm", *interior, "admm", "active", *([] if interior else ["interior"]), "admm"]


def _named(name: str, structure: Structure, data: Data) -> Solver:
    solver = FAST.get(name) or _through_cvxpy(name)
    if not solver.takes(structure):
        able = [other.name for other in FAST.values() if other.takes(structure)]
        cure = f"Use 'auto', or one of {', '.join(map(repr, [*able, 'clarabel', 'ecos']))}."
        if structure.no_dual:
            raise ValueError(f"Solver {name!r} needs a dual. {structure.no_dual} {cure}")
        raise ValueError(f"Solver {name!r} does not take {structure.title} problems. {cure}")
    if name == "pegasos" and (not data.linear or data.fit_intercept):
        raise ValueError(
            "Pegasos needs kernel='linear' and fit_intercept=False. Add a constant feature or "
            "map the rows with Nystroem, or use solver='auto'."
        )
    return solver


def _through_cvxpy(name: str) -> Solver:
    # Those two come with this package, and CVXPY takes milliseconds to look for the others.
    if name not in ("clarabel", "osqp") and name not in reference.installed():
        fault = "solves only linear programs" if name in reference.LP_ONLY else None
        cure = "Install it with `pip install ecos`, or use" if name == "ecos" else "Use"
        names = ["auto", *FAST, *reference.installed()]
        raise ValueError(
            f"Solver {name!r} {fault or 'is unknown or not installed'}. {cure} one of "
            f"{', '.join(map(repr, names))}."
        )

    def takes(structure: Structure) -> bool:
        return name not in reference.QP_ONLY or structure.quadratic is not False

    return Solver(name, partial(reference.run, name), takes, form=None)


def _require_size(solver: Solver, data: Data, workspace: Workspace) -> None:
    if solver.form is None:
        reference.require_size(data, solver.name)
    elif solver.name == "admm" or (solver.name == "interior" and not data.linear):
        if workspace.factor is None:  # otherwise an earlier solve holds that memory already
            require_matrices(data.n, COPIES_OF_K)
    elif isinstance(data.gram, KernelGram):
        data.gram.reserve()
