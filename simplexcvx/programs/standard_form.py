"""A dual as a QP in standard form, in a file that other languages can read.

minimise  ½xᵀPx + qᵀx + r   subject to  l ≤ Ax ≤ u
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import io, sparse

from ..basics import matlab, memory
from ..basics.atomic import PathLike, atomically, drafting
from ..basics.coding import Array, centre
from ..bounds.objectives import DualPoint
from ..data.data import Data
from ..duals.box import Box
from ..duals.piece_dual import PieceDual
from ..solution import Solution

INFINITY = 1e20  # as in the Maros-Meszaros files
MOST_VARIABLES = 12_000  # P is dense, and a .mat file holds 2 GB in one matrix


class QuadraticProgram(NamedTuple):
    """maximise  constant + ⟨t, x⟩ − ½ Σ_rows ‖Σ x·bend‖² − ½‖f_B‖²,   B = offset + Σ x·directions.

    The first eight fields have one entry for each variable.
    """

    x: Array  # our solution
    rows: Array
    classes: Array
    directions: Array
    t: Array
    bend: Array
    lower: Array
    upper: Array
    A: Any  # the equalities are A x = b
    b: Array
    constant: float = 0.0
    offset: Array | None = None  # only for variables that are not the entries of α


def of_box(box: Box, point: DualPoint, B: Array, signs: Array) -> QuadraticProgram:
    """B is α times `signs`, which are 0 where α has no entry. `point` has the paper's bounds."""
    rows, classes = np.nonzero(signs)
    sign, units = signs[rows, classes], np.eye(B.shape[1])[classes]
    ends = np.sort([sign * np.asarray(end)[rows, classes] for end in point.box], axis=0) + 0.0
    terms = box.t * point.B - box.curvature * point.B**2 / 2
    x, directions, t = sign * B[rows, classes], sign[:, None] * units, sign * box.t[rows, classes]
    bend, A = np.sqrt(box.curvature[rows]) * units, (directions @ box.E).T
    constant = float(point.gains.sum() - terms.sum())
    return QuadraticProgram(
        x, rows, classes, directions, t, bend, ends[0], ends[1], A, box.e, constant
    )


def of_pieces(dual: PieceDual, variables: Array) -> QuadraticProgram:
    """A variable's class is the one whose score raises its piece most, or −1 if none does."""
    rows, entries = np.nonzero(dual.upper > 0)
    pieces, y, live = dual.pieces, dual.y[rows], (rows, entries)
    directions, bend = pieces.D[y, entries], pieces.bend[y, entries] / np.sqrt(dual.cost[rows])
    classes = np.where(directions.min(axis=1) < 0, directions.argmin(axis=1), -1)
    groups = sparse.kron(sparse.eye_array(len(variables)), dual.sums.T, format="csc")
    A = sparse.vstack(
        [groups[:, np.flatnonzero(dual.upper > 0)], sparse.csr_array((directions @ dual.E).T)]
    )
    b = np.r_[dual.totals.ravel(), -dual.B0.sum(axis=0) @ dual.E]
    terms = directions, dual.t[live], bend, dual.lower[live], dual.upper[live]
    constant = float(np.vdot(dual.cost, pieces.t0[dual.y]))
    return QuadraticProgram(variables[live], rows, classes, *terms, A, b, constant, dual.B0)


def export(
    path: PathLike,
    data: Data,
    scale: float,
    size: int,
    solve: Callable[[], tuple[Solution, QuadraticProgram]],
) -> None:
    """`size` is the number of variables. Whatever can be refused is refused before the solve."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".mat", ".npz"):
        raise ValueError(f"Cannot tell the format of {path}: end its name in .mat or .npz.")
    if size > MOST_VARIABLES:
        raise memory.TooLarge(
            f"Too large: the dual has {size:,} variables, and a file takes {MOST_VARIABLES:,}. "
            "Export a problem with fewer rows."
        )
    memory.require(7.0 * size**2, f"a dense QP in {size:,} variables", "Use fewer rows.")
    with drafting(path):
        pass
    contents = _contents(data, scale, *solve())
    with atomically(path) as file:
        if suffix == ".mat":
            contents["P"] = sparse.csc_array(contents["P"])
            classes = contents.pop("classes").tolist()
            io.savemat(file, contents, oned_as="column")
            file.write(matlab.cell_of_texts("classes", classes))
        else:
            dense = {k: v.toarray() if sparse.issparse(v) else v for k, v in contents.items()}
            np.savez_compressed(file, **dense)


def _contents(data: Data, scale: float, solution: Solution, qp: QuadraticProgram) -> dict[str, Any]:
    K, rows, d, size = data.gram.matrix, qp.rows, centre(qp.directions), len(qp.x)
    P = K[np.ix_(rows, rows)] * (scale * d @ d.T) + (rows[:, None] == rows) * (qp.bend @ qp.bend.T)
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
