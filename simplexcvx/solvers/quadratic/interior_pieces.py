"""The interior point method of `interior`, on a dual of pieces.

Pieces tie the classes together, so the Newton system is one block of p(T − 1) unknowns. Each row's
variables are eliminated first, by a small system of the row's own.
"""

from itertools import combinations_with_replacement, count

import numpy as np

from ...basics import memory
from ...basics.checks import Matrix, dense
from ...basics.coding import Array, placed
from ...duals.piece_dual import PieceDual
from ...duals.row_prox import bordered, row_inverses, row_times
from ..request import Candidates, GaveUp, Request
from ..threads import one_thread
from .barrier import Solve, back_solve, barrier_for, cholesky
from .interior import with_constant


def run(request: Request) -> Candidates:
    dual, data = request.dual_as(PieceDual), request.data
    live, sums = dual.upper > 0, dual.sums
    F, lift = data.gram.narrow()
    J, p = live.shape[1], F.shape[1]
    if not live.any():
        raise GaveUp("has no variable to move")
    F = with_constant(F) if data.fit_intercept else F
    size, way_out = F.shape[1] * (data.T - 1), "Use solver='active', or fewer features."
    shared, by_row = 3.0 * size**2, 5.0 * data.n * sum(sums.shape) ** 2
    what = f"a Newton system of {size:,} x {size:,}"
    if by_row > shared:
        what = f"a system of {sum(sums.shape):,} unknowns for each of {data.n:,} rows"
        way_out = "Use solver='active', or fewer rows."
    memory.require(shared + by_row, what, way_out)
    # The model is W·basisᵀ, with an orthonormal basis of the centred scores.
    basis, ridge = data.codes / np.sqrt(data.scale), (np.arange(F.shape[1]) < p) / data.scale
    d = (dual.pieces.D @ basis)[dual.kind]
    systems = bordered(dual.H[dual.kind] / dual.cost[:, :, None], sums)

    start = np.where(dual.upper < np.inf, dual.upper / 2, dual.cost)
    dual.groups(start)[:] = (dual.totals / (live @ sums))[:, :, None]
    barrier = barrier_for(start[live], dual.upper[live], data.n, p)
    variables, W = placed(live, barrier.x), np.zeros((F.shape[1], data.T - 1))
    multipliers = np.zeros(dual.totals.shape)  # of the groups

    def newton_step(residual: Array, short: Array) -> Solve:
        inverses = row_inverses(systems, sums, live, placed(live, barrier.stiffness()))
        L = cholesky(_model_system(F, d.transpose(0, 2, 1) @ inverses[:, :J, :J] @ d, ridge))

        def solve(r: Array) -> tuple[Array, Array]:
            # Each row's step in its variables, and then in the multipliers of its groups.
            rows = row_times(inverses, np.hstack([placed(live, r), short]))
            dW = np.zeros_like(residual)
            for _ in range(2):  # the second pass refines the first
                dB = row_times(d.transpose(0, 2, 1), rows[:, :J])
                right = residual + F.T @ dB - ridge[:, None] * dW
                more = back_solve(L, right.T.ravel()).reshape(data.T - 1, -1).T
                rows, dW = rows - row_times(inverses[:, :, :J], row_times(d, F @ more)), dW + more
            return rows[:, :J][live], np.r_[dW.ravel(), rows[:, J:].ravel()]

        return solve

    for n_iter in count(1):
        gradient = dual.gradient(variables, F @ W @ basis.T) + multipliers @ sums.T
        residual = F.T @ (dual.B(variables) @ basis) - ridge[:, None] * W
        with one_thread(size < 1500):
            solve = newton_step(residual, dual.totals - variables @ sums)
            step = barrier.step(gradient[live], solve, apart=not dual.H.any())
        W = W + step[: W.size].reshape(W.shape)
        multipliers = multipliers + step[W.size :].reshape(multipliers.shape)
        variables, model = placed(live, barrier.x), W @ basis.T
        if barrier.worth_a_check(n_iter, request.wanted_gap()) or request.at_limit(n_iter):
            intercept = model[p] if data.fit_intercept else np.zeros(data.T)
            yield dual.candidate(variables, lift(model[:p]), intercept, n_iter)


def _model_system(F: Matrix, coupling: Array, ridge: Array) -> Array:
    """ridge + Σ_i coupling_i ⊗ F_i F_iᵀ"""
    q, size = F.shape[1], coupling.shape[1]
    system = np.empty((size, q, size, q))
    for a, b in combinations_with_replacement(range(size), 2):
        weighted = F * coupling[:, a, b, None]
        system[a, :, b] = system[b, :, a] = dense(F.T @ weighted)
    system = system.reshape(size * q, -1)
    system.flat[:: len(system) + 1] += np.tile(ridge, size)
    return system
