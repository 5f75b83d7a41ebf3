"""Move the variables of a dual of pieces onto an intercept's equality, Σ_i centre(B_i) = 0."""

import numpy as np
from scipy import optimize, sparse

from ..basics.coding import Array, centre
from .piece_dual import PieceDual


def balanced(dual: PieceDual, variables: Array) -> Array | None:
    """Variables near these that balance to rounding; None if there are none."""
    # Variables strictly inside move first: at an optimum, moving them costs nothing to first order.
    for move in (_inside, _inside, _blended, _blended, None):
        miss = dual.imbalance(variables)
        if np.abs(miss).max() <= 1e-14 * dual.mass(variables):
            return variables
        if move is not None:
            variables = dual.inside(move(dual, variables, miss))
    return None


def _inside(dual: PieceDual, variables: Array, miss: Array) -> Array:
    """The least change, with each variable moving in proportion to its distance from its bounds."""
    room, D = np.minimum(variables, dual.upper - variables), centre(dual.pieces.D)
    grouped = dual.groups(room)
    shares = grouped / np.maximum(grouped.sum(axis=2, keepdims=True), 1e-300)

    def change(force: Array) -> Array:
        push = np.ascontiguousarray((D @ force)[dual.kind])
        dual.groups(push)[:] -= (shares * dual.groups(push)).sum(axis=2, keepdims=True)
        return room * push

    effects = [dual.by_kind(change(code), D).sum(axis=0) for code in dual.E.T]
    step = change(dual.E @ np.linalg.lstsq(np.transpose(effects), -miss, rcond=1e-12)[0])
    return variables + step / max(1.0, np.max(np.abs(step) / np.where(room > 0, room, 1)))


def _blended(dual: PieceDual, variables: Array, miss: Array) -> Array:
    """a_i ← (1 − θ_k) a_i + C_i u_k, where u_k/θ_k is a feasible row of kind k and cost 1.

    The least such blend is a linear program with J + 1 unknowns for each kind. It has a solution
    exactly if the dual has one.
    """
    pieces, kind, total = dual.pieces, dual.kind, dual.cost.sum()
    (K, J), unit = pieces.t.shape, np.abs(miss).max() / total
    mass, directions = np.bincount(kind, dual.cost[:, 0]) / total, pieces.D @ dual.E
    present = (
        np.array([np.bincount(kind, x) for x in dual.by_kind(variables, directions).T]) / total
    )
    balance = np.hstack([-present, (mass[:, None, None] * directions).reshape(K * J, -1).T])

    def against_theta(sums: Array, limits: Array) -> sparse.csr_array:
        """The rows  sums·u_k − limits[k]·θ_k."""
        each = sparse.eye_array(K)
        thetas = -limits.reshape(-1, 1) * sparse.kron(each, np.ones((len(sums), 1)), "csr")
        return sparse.hstack([thetas, sparse.kron(each, sparse.csr_array(sums), "csr")], "csr")

    capped = pieces.upper < np.inf
    caps = against_theta(np.eye(J), np.where(capped, pieces.upper, 0))[np.flatnonzero(capped)]
    groups = against_theta(dual.sums.T, pieces.totals)
    found = optimize.linprog(
        np.r_[mass, np.repeat(mass, J) / J],
        A_ub=caps,
        b_ub=np.zeros(caps.shape[0]),
        A_eq=sparse.vstack([sparse.csr_array(balance), groups]),
        b_eq=np.r_[-miss @ dual.E / (total * unit), np.zeros(groups.shape[0])],
        bounds=[(0, 1 / unit)] * K + [(0, None)] * (K * J),
    )
    if not found.success:
        return variables
    theta, u = unit * found.x[:K, None], unit * found.x[K:].reshape(K, J)
    return (1 - theta[kind]) * variables + dual.cost * u[kind]
