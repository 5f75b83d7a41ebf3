"""Which solver takes which problem, and what "auto" picks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .. import memory
from ..data import Data
from ..gram import KernelGram, require_matrices
from . import active, admm, direct, interior, pegasos, pg, reference
from .request import Candidates, Request

# Kinds of problem: a formulation, with the loss for Scatter.
DENSE = ("sc", "sh-full", "sh-reduced", "sh-soft")
SPARSE = ("sh-relaxed", "scatter-hinge", "scatter-squared_hinge")
QUADRATIC = (*DENSE, *SPARSE, "ls")
BOX = (*DENSE, *SPARSE, "scatter-logistic")
ALL = (*BOX, "ls", "scatter-custom")
QP_ONLY = ("osqp", "highs", "piqp", "proxqp", "daqp", "qpalm")


@dataclass(frozen=True)
class Solver:
    name: str
    run: Callable[[Request], Candidates]
    kinds: tuple[str, ...]
    form: str | None  # the program that it works on; None for CVXPY, which takes either
    max_iter: int | None  # by default
    patience: int  # candidates in a row that may fail to shrink the gap by 5 %
    options: tuple[str, ...] = ()
    warm: bool = False


FAST = {
    solver.name: solver
    for solver in (
        Solver("pg", pg.run, BOX, "dual", 100_000, 200, warm=True),
        Solver("admm", admm.run, DENSE, "dual", 5_000, 30, warm=True),
        Solver("active", active.run, DENSE + SPARSE, "dual", 300, 10, warm=True),
        Solver("interior", interior.run, DENSE + SPARSE, "dual", 300, 20),
        Solver("direct", direct.run, ("ls",), "dual", None, 3),
        Solver(
            "pegasos",
            pegasos.run,
            pegasos.Pegasos.LOSSES,
            "primal",
            None,
            10**9,  # its gap is too noisy to judge; it runs a budget of epochs
            options=("batch_size", "average", "seed"),
        ),
    )
}


def choose(name: str, kind: str, data: Data) -> list[Solver]:
    """The solvers to try in turn, or a ValueError that names those that would do."""
    if name == "auto":
        names = _automatic(kind, data)
        first, *others = (_named(name, kind, data) for name in names)
        _require_size(first, data)
        return [first, *others]
    solver = _named(name, kind, data)
    _require_size(solver, data)
    return [solver]


def _automatic(kind: str, data: Data) -> list[str]:
    if kind == "ls":
        return ["direct"]
    if kind == "scatter-custom":
        return ["clarabel"]
    if kind == "scatter-logistic":
        return ["pg"]
    n, p = data.n, data.gram.width
    if kind in DENSE and not data.linear and data.own.size <= 200:
        return ["active", "admm", "interior"]  # one working set holds it all
    if data.linear and p <= max(min(n, 2000), 100):
        return ["interior", "active"]
    if data.linear and not (n <= p and memory.fits(2.4 * n * n)):
        return ["pg", "active"]
    last_resort = ["interior"] if p <= 2500 else []
    if kind in DENSE and data.low_rank:
        return ["interior", "admm", "active"]
    if kind in DENSE:
        return ["admm", *last_resort, "active"]
    return [*(["pg"] if kind == "scatter-squared_hinge" else []), "active", *last_resort, "pg"]


def _named(name: str, kind: str, data: Data) -> Solver:
    solver = FAST.get(name) or _through_cvxpy(name)
    if kind not in solver.kinds:
        able = [s.name for s in FAST.values() if kind in s.kinds] + ["clarabel", "ecos"]
        raise ValueError(
            f"Solver {name!r} does not take {kind} problems. Use 'auto', or one of "
            f"{', '.join(map(repr, able))}."
        )
    if name == "pegasos" and (not data.linear or data.fit_intercept):
        raise ValueError(
            "Pegasos needs kernel='linear' and fit_intercept=False. Add a constant feature or "
            "map the rows with Nystroem, or use solver='auto'."
        )
    return solver


def _through_cvxpy(name: str) -> Solver:
    if name not in reference.installed():
        cure = "Install it with `pip install ecos`, or use" if name == "ecos" else "Use"
        names = ["auto", *FAST, *reference.installed()]
        raise ValueError(
            f"Solver {name!r} is unknown or not installed. {cure} one of "
            f"{', '.join(map(repr, names))}."
        )
    kinds = (*QUADRATIC, "scatter-custom") if name in QP_ONLY else ALL
    return Solver(name, partial(reference.run, name), kinds, None, None, 10**9)


def require_program_size(data: Data, limit: float = 1e7) -> None:
    """Refuse a CVXPY program that no solver would finish."""
    entries = (data.X.size if data.linear else data.n**2) * (data.T - 1)
    if entries > limit:
        raise memory.TooLarge(
            f"Too large for this CVXPY route: {data.n:,} rows and {data.T} classes make a program "
            f"of {entries:,} coefficients, and the limit is {limit:,.0f}. Use solver='auto', which "
            "gives the same certificate for the built-in formulations, or fewer rows."
        )


def _require_size(solver: Solver, data: Data) -> None:
    if solver.form is None:
        require_program_size(data, 4e6 if solver.name == "ecos" else 1e7)
    elif solver.name == "admm" or (solver.name == "interior" and not data.linear):
        if not data.gram.cache:  # otherwise an earlier solve holds that memory already
            require_matrices(data.n, 2.4)
    elif isinstance(data.gram, KernelGram):
        data.gram.reserve()
