"""A dual as a QP in standard form, in a file that other languages can read.

minimise  ½xᵀPx + qᵀx + r   subject to  l ≤ Ax ≤ u
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import io, sparse

from ..basics import matlab, memory
from ..basics.atomic import PathLike, atomically, drafting
from ..basics.coding import Array, centre
from ..bounds.objectives import DualPoint
from ..data.data import Data
from ..driver.limits import Limits
from ..duals.box import Box
from ..duals.piece_dual import PieceDual
from ..solution import Solution
from ..statement import Statement
from . import solve
from .outcome import announce

INFINITY = 1e20  # as in the Maros-Meszaros files
MOST_VARIABLES = 12_000  # P is dense, and a .mat file holds 2 GB in one matrix


class QuadraticProgram(NamedTuple):
    """maximise  constant + ⟨t, x⟩ − ½ Σ_rows ‖Σ x·R‖² − ½‖f_B‖²,   B = offset + Σ x·directions.

    The first eight fields have one entry for each variable.
    """

    x: Array  # our solution
    rows: Array
    classes: Array
    directions: Array
    t: Array
    R: Array
    lower: Array
    upper: Array
    A: Any  # the equalities are A x = b
    b: Array
    constant: float = 0.0
    offset: Array | None = None  # only for variables that are not the entries of α


def require_possible(statement: Statement, path: PathLike) -> None:
    """Whatever can be refused is refused before the solve."""
    structure = statement.structure()
    if structure.penalised:
        raise ValueError(
            "Only a dual that is a QP can be exported, and we state none for a problem with a "
            "penalty. Take the data of problem.primal().problem from CVXPY instead."
        )
    if not (structure.ridge or (structure.dual and structure.dual.quadratic)):
        raise ValueError(
            "Only a dual that is a QP can be exported, and this problem's is none that we can "
            "state. Use a loss that is piecewise linear or quadratic."
        )
    if Path(path).suffix.lower() not in (".mat", ".npz"):
        raise ValueError(f"Cannot tell the format of {path}: end its name in .mat or .npz.")
    size = statement.alpha(1.0 * statement.data.own).size
    size = int((structure.pieces.upper > 0).sum()) if structure.pieces else size
    if size > MOST_VARIABLES:
        raise memory.TooLarge(
            f"Too large: the dual has {size:,} variables, and a file takes {MOST_VARIABLES:,}. "
            "Export a problem with fewer rows."
        )
    memory.require(7.0 * size**2, f"a dense QP in {size:,} variables", "Use fewer rows.")
    with drafting(path):
        pass


def write(statement: Statement, path: PathLike) -> None:
    solution, B = solve.sharp(statement)
    solution = announce(solution) if solution.gap > Limits.tol else solution
    contents = _contents(statement.data, statement.scale, solution, _standard_form(statement, B))
    with atomically(path) as file:
        if Path(path).suffix.lower() == ".mat":
            contents["P"] = sparse.csc_array(contents["P"])
            classes = contents.pop("classes").tolist()
            io.savemat(file, contents, oned_as="column")
            file.write(matlab.cell_of_texts("classes", classes))
        else:
            dense = {k: v.toarray() if sparse.issparse(v) else v for k, v in contents.items()}
            np.savez_compressed(file, **dense)


def _standard_form(statement: Statement, B: Array) -> QuadraticProgram:
    """The dual, with the dual point B as its solution."""
    structure, point = statement.structure(), statement.lower(B)
    if structure.pieces and point.variables is not None:
        return _of_pieces(structure.pieces, point.variables)
    if isinstance(structure.dual, Box):
        return _of_box(structure.dual, point, B, statement.B(np.ones_like(statement.alpha(B))))
    return _of_least_squares(statement, statement.alpha(B))


def _of_least_squares(statement: Statement, a: Array) -> QuadraticProgram:
    data, (rows, axes) = statement.data, np.indices(a.shape).reshape(2, -1)
    units, free = np.eye(data.T - 1)[axes], np.full(a.size, np.inf)
    curvature = units / np.sqrt(2 * statement.cost[rows, None])
    terms = statement.B(units), data.codes[data.y].ravel(), curvature
    A = units.T if data.fit_intercept else units.T[:0]
    return QuadraticProgram(a.ravel(), rows, axes, *terms, -free, free, A, np.zeros(len(A)))


def _of_box(box: Box, point: DualPoint, B: Array, signs: Array) -> QuadraticProgram:
    """B is α times `signs`, which are 0 where α has no entry. `point` has the paper's bounds."""
    rows, classes = np.nonzero(signs)
    sign, units = signs[rows, classes], np.eye(B.shape[1])[classes]
    ends = np.sort([sign * np.asarray(end)[rows, classes] for end in point.box], axis=0) + 0.0
    terms = box.t * point.B - box.curvature * point.B**2 / 2
    x, directions, t = sign * B[rows, classes], sign[:, None] * units, sign * box.t[rows, classes]
    R, A = np.sqrt(box.curvature[rows]) * units, (directions @ box.E).T
    constant = float(point.gains.sum() - terms.sum())
    return QuadraticProgram(
        x, rows, classes, directions, t, R, ends[0], ends[1], A, box.e, constant
    )


def _of_pieces(dual: PieceDual, variables: Array) -> QuadraticProgram:
    """A variable's class is the one whose score raises its piece most, or −1 if none does."""
    rows, entries = np.nonzero(dual.upper > 0)
    pieces, kind, live = dual.pieces, dual.kind[rows], (rows, entries)
    directions, R = pieces.D[kind, entries], pieces.R[kind, entries] / np.sqrt(dual.cost[rows])
    classes = np.where(directions.min(axis=1) < 0, directions.argmin(axis=1), -1)
    groups = sparse.kron(sparse.eye_array(len(variables)), dual.sums.T, format="csc")
    A = sparse.vstack(
        [groups[:, np.flatnonzero(dual.upper > 0)], sparse.csr_array((directions @ dual.E).T)]
    )
    b = np.r_[dual.totals.ravel(), -dual.B0.sum(axis=0) @ dual.E]
    terms = directions, dual.t[live], R, dual.lower[live], dual.upper[live]
    constant = float(np.vdot(dual.cost, pieces.t0[dual.kind]))
    return QuadraticProgram(variables[live], rows, classes, *terms, A, b, constant, dual.B0)


def _contents(data: Data, scale: float, solution: Solution, qp: QuadraticProgram) -> dict[str, Any]:
    K, rows, d, size = data.gram.matrix, qp.rows, centre(qp.directions), len(qp.x)
    P = K[np.ix_(rows, rows)] * (scale * d @ d.T) + (rows[:, None] == rows) * (qp.R @ qp.R.T)
    offset = np.zeros(data.own.shape) if qp.offset is None else centre(qp.offset)
    scores = scale * K @ offset
    limits = (np.clip(np.r_[each, qp.b], -INFINITY, INFINITY) for each in (qp.lower, qp.upper))
    contents = {
        "P": (P + P.T) / 2,
        "q": (scores[rows] * d).sum(axis=1) - qp.t,
        "r": np.vdot(offset, scores) / 2 - qp.constant,
        "A": sparse.vstack([sparse.eye_array(size), sparse.csr_array(qp.A)], format="csc"),
        **dict(zip("lu", limits)),
        "x": qp.x,
        "lower_bound": solution.lower_bound,
        "objective": solution.objective,
        "variable_row": data.rows[rows],
        "variable_class": qp.classes,
        "rows": data.rows,
        "K": K,
        "codes": data.codes,
        "y": data.y,
        "classes": data.classes.astype(str),
    }
    if qp.offset is not None:
        contents |= {"alpha_offset": data.spread(offset), "alpha_direction": d}
    return contents
