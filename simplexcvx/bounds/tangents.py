"""The dual point of a smooth loss. A tangent lies below the loss, so no conjugate is needed.

If  C_i·loss_i(S) ≥ k_i − ⟨B_i, S_i⟩  in every row, the optimum is at least  Σ k − ½‖f_B‖².  With an
intercept, that holds only if the columns of B have equal sums.
"""

import numpy as np
from scipy.optimize import minimize

from ..basics import rounding
from ..basics.coding import Array, centre
from ..data.data import Data
from ..losses.tape import Expansion, Tape
from .objectives import DualPoint

ROOM = 0.4  # a blend takes between ½ − ROOM and ½ + ROOM of either tangent


def dual_point(tape: Tape, data: Data, cost: Array, S: Array) -> DualPoint:
    """From the tangents at the scores S. Its value is −∞ if there are none that will do."""
    if not data.fit_intercept:
        found = _tangent(tape, cost, S)
    elif not (found := _balanced(tape, data, cost, S)):
        found = _balanced(tape, data, cost, S + _best_intercept(tape, cost, S))
    B, gains, errors = found or (np.zeros(S.shape), np.array([-np.inf]), np.zeros(1))
    return DualPoint(B, gains, (B, B), float(errors.sum()), target=0.0, variables=S)


def scores_of(
    tape: Tape, cost: Array, B: Array, start: Array | None = None, pull: Array | None = None
) -> Array:
    """The scores whose tangents have the slopes −B, by Newton's method in each row.

    With `pull`, which is n×1, the loss of each row gains the term  pull/2·‖S‖².
    """
    S, B, T = np.zeros(B.shape) if start is None else start, centre(B), B.shape[1]
    pull = np.zeros((len(B), 1)) if pull is None else pull

    def values_at(S: Array, expansion: Expansion) -> Array:
        return cost * expansion.losses + ((B + pull / 2 * S) * S).sum(axis=1)

    here = tape.at(S, cost)
    for _ in range(100):
        slopes, values = centre(here.gradient) + B + pull * S, values_at(S, here)
        if np.abs(slopes).max() <= 1e-13 * max(np.abs(B).max(), cost.max()):
            break
        H = centre(np.stack([here.hessian_times(0 * S + unit) for unit in centre(np.eye(T))], 1))
        ridge = 1e-2 * np.abs(slopes).max(axis=1) + 1e-14 * np.trace(H, axis1=1, axis2=2) + 1e-100
        H += (ridge + pull[:, 0])[:, None, None] * np.eye(T)
        step = -centre(np.linalg.solve(H, slopes[..., None])[..., 0])
        for _ in range(40):
            after = values_at(S + step, here := tape.at(S + step, cost))
            if not (worse := ~(after <= values + 1e-12 * (cost + np.abs(values)))).any():
                break
            step[worse] /= 2
        S = S + step * ~worse[:, None]
        here = tape.at(S, cost) if worse.any() else here
    return S


def _tangent(tape: Tape, cost: Array, S: Array) -> tuple[Array, Array, Array] | None:
    """B, the constants k, and the most by which each entry of B is off."""
    expansion = tape.at(S, cost)
    gains, errors = expansion.tangent()
    size = np.abs(expansion.gradient).sum() + np.abs(gains).sum() + errors.sum()
    return (-expansion.gradient, gains, errors) if size < 1e100 else None


def _balanced(tape: Tape, data: Data, cost: Array, S: Array) -> tuple[Array, Array, Array] | None:
    """Each row blends its tangents on either side of S, so that the columns have equal sums.

    The shares of the blend are rounded. So we also bound how far the exact shares are from them.
    """
    sides, width = centre(np.random.default_rng(0).normal(size=S.shape[::-1]).T), 1e-6
    while width < 100:
        one, other = (_tangent(tape, cost, S + sign * width * sides) for sign in (-1, 1))
        if not (one and other):
            return None
        apart, errors = other[0] - one[0], one[2] + other[2]
        D, (sums, sums_error) = apart @ data.codes, rounding.column_sums(one[0] + apart / 2)
        U, sizes, Vt = np.linalg.svd(D, full_matrices=False)
        # `error` bounds the error of D as a matrix, and that of the sums.
        error = 2 * np.sqrt(data.scale) * (np.linalg.norm(errors.sum(axis=0)) + sums_error.sum())
        needed = 8 * error / max(sizes[-1], 1e-300)
        if needed <= 1:
            shares = -U @ (Vt @ (sums @ data.codes) / sizes)
            B = one[0] + (0.5 + shares[:, None]) * apart
            left = np.linalg.norm(rounding.column_sums(B)[0] @ data.codes)
            # Each exact share lies this near.
            off = 2 * (left + error) * np.linalg.norm(U / sizes, axis=1)
            if (needed := (np.abs(shares) + off).max() / ROOM) <= 1:
                more = other[1] - one[1]
                gains, moved = one[1] + (0.5 + shares) * more, off @ np.abs(apart).sum(axis=1)
                lost = (off + 4 * rounding.EPS) @ np.abs(more)
                return B, np.append(gains, -lost), np.append(errors, moved)
        width *= np.clip(2 * needed, 3, 1e3)
    return None


def _best_intercept(tape: Tape, cost: Array, S: Array) -> Array:
    def total(b: Array) -> tuple[float, Array]:
        here = tape.at(S + centre(b), cost)
        return here.value / cost.sum(), centre(here.gradient.sum(axis=0)) / cost.sum()

    with np.errstate(all="ignore"):
        return centre(minimize(total, np.zeros(S.shape[1]), jac=True, tol=1e-8).x)
