"""The solvers by name, and which problems each of them takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..data.data import Data
from ..duals.box import Box
from ..duals.piece_dual import PieceDual
from ..programs import capacity
from . import direct, pegasos
from .admm import admm
from .newton import newton
from .pg import pg
from .quadratic import active, interior, interior_pieces
from .reference import external, route
from .request import Candidates, Request, Structure
from .sparse import admm as sparse_admm
from .sparse import restricted


@dataclass(frozen=True)
class Solver:
    name: str
    run: Callable[[Request], Candidates]
    takes: Callable[[Structure], bool]
    form: str = "dual"  # the program that it works on
    ours: bool = True  # False for a solver that is called through CVXPY
    max_iter: int | None = None  # unless the user gives another
    budget: int | None = None  # the iterations after which the next solver takes over
    patience: int = 10**9  # how many candidates in a row may fail to shrink the gap
    options: tuple[str, ...] = ()
    warm: bool = False  # whether it can start from a given point


def _box(structure: Structure) -> bool:
    return isinstance(structure.dual, Box)


def _over_all_classes(structure: Structure) -> bool:
    return structure.dual is not None and not structure.dual.own_only


def _quadratic(structure: Structure) -> bool:
    return structure.dual is not None and structure.dual.quadratic


def _box_or_pieces(structure: Structure) -> bool:
    return isinstance(structure.dual, Box | PieceDual) and structure.dual.quadratic


def _smooth(structure: Structure) -> bool:
    return structure.smooth is not None


def _penalised(structure: Structure) -> bool:
    return structure.penalised is not None and not structure.no_dual


def _interior(request: Request) -> Candidates:
    return (interior if _box(request.structure) else interior_pieces).run(request)


FAST = {
    solver.name: solver
    for solver in (
        Solver("pg", pg.run, _box, max_iter=100_000, patience=200, warm=True),
        Solver("admm", admm.run, _over_all_classes, max_iter=5_000, patience=25, warm=True),
        Solver("active", active.run, _quadratic, max_iter=300, patience=10, warm=True),
        Solver("interior", _interior, _box_or_pieces, max_iter=300, patience=20),
        Solver("newton", newton.run, _smooth, "primal", max_iter=300, patience=5, warm=True),
        Solver("direct", direct.run, lambda structure: structure.ridge, patience=3),
        # Its gap is too noisy to detect a stall, so it runs a budget of epochs.
        Solver(
            "pegasos",
            pegasos.run,
            lambda structure: structure.pegasos_loss is not None,
            form="primal",
            options=("batch_size", "average", "seed"),
        ),
    )
}
# Under a sparse penalty, these two work on a set of features.
SPARSE_ADMM = Solver(
    "admm", sparse_admm.run, _penalised, "primal", True, 10_000, patience=12, warm=True
)
RESTRICTED = Solver(restricted.SOLVER, restricted.run, _penalised, "primal", ours=False)


def _fast(structure: Structure) -> dict[str, Solver]:
    """Our own methods by name. Under a sparse penalty, "admm" is another splitting."""
    return FAST | {"admm": SPARSE_ADMM} if structure.penalised else FAST


def named(name: str, structure: Structure, data: Data, form: str | None = None) -> Solver:
    """The solver of this name, or a ValueError that names those that take the problem."""
    solver = _fast(structure).get(name) or _through_cvxpy(
        name, form or route.better_form(name, structure, data)
    )
    if not solver.takes(structure):
        able = [other.name for other in _fast(structure).values() if other.takes(structure)]
        cure = f"Use 'auto', or one of {', '.join(map(repr, [*able, 'reference', 'clarabel']))}."
        if structure.no_dual:
            raise ValueError(f"Solver {name!r} does not take this loss. {structure.no_dual} {cure}")
        raise ValueError(f"Solver {name!r} does not take {structure.title} problems. {cure}")
    if name == "pegasos" and (not data.linear or data.fit_intercept):
        raise ValueError(
            "Pegasos needs kernel='linear' and fit_intercept=False. Add a constant feature or "
            "map the rows with Nystroem, or use solver='auto'."
        )
    return solver


def _through_cvxpy(name: str, form: str) -> Solver:
    # Those two come with this package, and CVXPY takes milliseconds to look for the others.
    if name not in ("clarabel", "osqp") and name not in external.installed():
        fault = "solves only linear programs" if name in external.LP_ONLY else None
        cure = "Install it with `pip install ecos`, or use" if name == "ecos" else "Use"
        names = ["auto", "reference", *FAST, *external.installed()]
        raise ValueError(
            f"Solver {name!r} {fault or 'is unknown or not installed'}. {cure} one of "
            f"{', '.join(map(repr, names))}."
        )

    def takes(structure: Structure) -> bool:
        return name not in capacity.QP_ONLY or structure.quadratic is not False

    return Solver(name, partial(route.run, name, form), takes, form, ours=False)
