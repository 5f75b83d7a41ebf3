"""What solver="auto" runs: a first choice, and one order of fallbacks.

`docs/methods.md` states the rule. Its sizes were set by trial, on the first seeds of
`benchmarks/regret.py`, and with `benchmarks/sparse.py`.
"""

from dataclasses import replace
from functools import partial

from ..basics import memory
from ..data.data import Data
from ..duals.box import Box
from ..duals.dual import Dual
from ..duals.piece_dual import PieceDual
from .admm import admm
from .pg import pg
from .quadratic import active
from .registry import FAST, RESTRICTED, SPARSE_ADMM, Solver
from .request import Candidates, PenalisedStructure, Request, Structure
from .threads import one_thread

FALLBACKS = ("admm", "pg", "interior", "active")
COPIES_OF_K = 2.0  # at the peak of ADMM on a large kernel matrix, from benchmarks/speed.py
SMALL_MATRIX = 25e6  # entries of an n×n matrix that is worth forming even for sparse features


def solvers(structure: Structure, data: Data) -> list[Solver]:
    dual, n = structure.dual, data.n
    if structure.penalised:
        return [RESTRICTED] if structure.no_dual else _under_penalty(structure.penalised, data)
    if dual is None:
        return [FAST["direct" if structure.ridge else "newton"]]
    names = [name for name in FALLBACKS if FAST[name].takes(structure) and _fits(name, dual, data)]
    last = FAST[names[0]]  # if all else fails, it goes on without a budget
    if "interior" in names and _has_low_rank(dual, data):
        names.sort(key=lambda name: name != "interior")
    budgets = {"admm": max(1000, n // 3), "pg": max(3000, n // 4)}
    chosen = [replace(FAST[name], budget=budgets.get(name)) for name in names]
    if _has_few_free_variables(dual, data, names):
        # Whether they are really few shows only in the solve. This is about half of ADMM's work.
        work = max(220 * n * data.T * max(1, n / 4000), 4e5) if "admm" in names else float("inf")
        chosen.insert(0, replace(FAST["active"], run=partial(active.run, most_work=work)))
        if names[0] == "admm":
            chosen[1] = replace(chosen[1], run=_cold_admm)
    for k, solver in enumerate(chosen):
        if k and solver.name == "pg":
            chosen[k] = replace(solver, run=partial(pg.run, ill_conditioned=True))
    if structure.smooth and structure.pieces and len(structure.pieces.pieces.t) > data.T:
        chosen.insert(0, FAST["newton"])  # the others would factor a system for each row
    return [*chosen, last]


def _under_penalty(penalised: PenalisedStructure, data: Data) -> list[Solver]:
    """ADMM has a budget, and then Clarabel finishes on the working set that ADMM has found."""
    regulariser, loss, p, budget = penalised.regulariser, penalised.loss, data.gram.width, 4000
    if regulariser.psi.polyhedral and not (regulariser.kappa or loss.smooth):
        budget = 400  # it converges slowly on a linear program
    if isinstance(loss.dual, Box) and data.n >= 20 * p and p * data.T <= 300:
        budget = 60  # Clarabel is quicker on many rows and few coefficients
    return [replace(SPARSE_ADMM, budget=budget), RESTRICTED, SPARSE_ADMM]


def _cold_admm(request: Request) -> Candidates:
    """From an unfinished point of `active`, ADMM takes about twice the iterations."""
    return admm.run(replace(request, start=None))


def _fits(name: str, dual: Dual, data: Data) -> bool:
    """Whether a method's matrices are small enough to be worth a try."""
    n, rank, box = data.n, data.most_rank, isinstance(dual, Box)
    if name == "admm" and data.linear:  # for a box, `pg` can do without the n×n matrix
        wasteful = box and n * n > SMALL_MATRIX + 4 * data.X.size
        return not wasteful and memory.fits(COPIES_OF_K * n * n)
    if name == "interior" and box:
        return rank <= 2000 if data.linear else data.T * n * rank**2 <= 1e11
    return name != "interior" or rank * (data.T - 1) <= 8000


def _has_low_rank(dual: Dual, data: Data) -> bool:
    """Whether the kernel's rank is low enough for the interior method to be quick."""
    n, p = data.n, data.gram.width
    if isinstance(dual, PieceDual):  # its Newton system ties all classes together
        return data.linear and p * (data.T - 1) <= max(n, 500)
    if data.linear:
        return p <= max(0.75 * n, 100)
    with one_thread(True):
        return not dual.own_only and data.low_rank


def _has_few_free_variables(dual: Dual, data: Data, able: list[str]) -> bool:
    """Whether `active` is likely to beat the first of the methods that are `able`."""
    n, p = data.n, data.gram.width
    if isinstance(dual, PieceDual):
        narrow = able[0] == "interior" and p * (data.T - 1) <= 500
        return dual.t.size <= 200 or (dual.pieces.sparse and not narrow)
    if not isinstance(dual, Box) or dual.entropy or dual.curvature.any():
        return False
    if not dual.own_only:
        return dual.t.size <= 200 and not data.linear
    return not data.linear or (n < 20 * p and "interior" in able)
