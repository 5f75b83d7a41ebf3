"""A primal-dual interior point method for a box dual, given a factor K = F Fᵀ with few columns.

Each step solves Newton's system for the KKT conditions, in the model W and the variables B:

    W/scale = Fᵀ centre(B),    F W − t + curvature·B = the multipliers of the bounds.

The steps are Mehrotra's (1992), and the use of the factor is Fine and Scheinberg's (2001).
Its Newton system splits into one p×p block per class, tied only by the classes' models summing
to 0. A step therefore costs T·(n p² + p³), and no n×n matrix is formed.
"""

from collections.abc import Callable
from itertools import count

import numpy as np
from scipy import linalg, sparse

from ...basics import memory
from ...basics.checks import Matrix, dense
from ...basics.coding import Array, centre, placed
from ...certificate import Candidate
from ...duals.box import Box
from ...kernels import blocks
from ..request import Candidates, Request
from ..threads import one_thread
from .barrier import Solve, back_solve, barrier_for, cholesky


def run(request: Request) -> Candidates:
    box, (F, lift) = request.dual_as(Box), request.data.gram.narrow()
    p, T = F.shape[1], request.data.T
    way_out = "Use solver='auto', or fewer features."
    memory.require((T + 4.0) * p * p, f"{T} Newton blocks of {p:,} x {p:,}", way_out)
    if box.e.size:  # the intercept is one more row of the model, left unpenalised
        F = with_constant(F)
    ridge = (np.arange(F.shape[1]) < p) / box.scale
    sums = np.zeros((F.shape[1], T))  # with the ridge term, what FᵀB must come to
    sums[p:] = np.linalg.lstsq(box.E.T, box.e)[0] if box.e.size else 0

    movable = box.lower < box.upper
    terms = box.at(movable)
    width = terms.upper - terms.lower
    cost = (request.C * request.data.weights[:, None] * movable)[movable]
    start = np.where(width < np.inf, width / 2, cost)
    barrier = barrier_for(start, width, request.data.n, p)

    def spread(x: Array) -> Array:
        return placed(movable, x)

    def newton_step(W: Array, D: Array, residual: Array) -> Solve:
        solve_model = _newton_system(F, spread(D), ridge, box)

        def solve(r: Array) -> tuple[Array, Array]:
            dx, dW = D * r, np.zeros_like(residual)
            for _ in range(2):  # the second pass refines the first
                more = solve_model(residual + F.T @ spread(dx) - ridge[:, None] * dW, W + dW)
                dx, dW = dx - D * (F @ more)[movable], dW + more
            return dx, dW

        return solve

    W, B = np.zeros((F.shape[1], T)), box.lower + spread(barrier.x)
    for n_iter in count(1):
        with one_thread(p < 400):
            gradient = (F @ W - box.t + box.curvature * B)[movable]
            residual = F.T @ B - sums - ridge[:, None] * W
            D = 1 / (barrier.stiffness() + terms.curvature)
            W = W + barrier.step(gradient, newton_step(W, D, residual), apart=True)
        B = box.lower + spread(barrier.x)
        if barrier.worth_a_check(n_iter, request.wanted_gap()) or request.at_limit(n_iter):
            yield Candidate(B, lift(W[:p]), W[p] if box.e.size else None, n_iter)


def with_constant(F: Matrix) -> Matrix:
    parts = [F, np.ones((F.shape[0], 1))]
    return sparse.hstack(parts, format="csr") if sparse.issparse(F) else np.hstack(parts)


def _newton_system(F: Matrix, D: Array, ridge: Array, box: Box) -> Callable[[Array, Array], Array]:
    """(R, base) ↦ the W that minimises Σ_c ½ W_cᵀ(ridge + Fᵀ D_c F) W_c − R_cᵀ W_c,
    subject to base + W being centred over the classes."""
    width, T = F.shape[1], D.shape[1]
    p = np.count_nonzero(ridge)
    # Ties across the classes: the models sum to 0, and the intercept stays in the range of E.
    forbidden = linalg.null_space(box.E.T) if width > p else np.empty((T, 0))
    factors, coupling = [], np.zeros((p + forbidden.shape[1],) * 2)
    for c in range(T):
        H = np.diag(ridge)
        rows = np.flatnonzero(D[:, c])
        for part in blocks(len(rows), F.size // F.shape[0], 2**17 if width < 400 else 2**22):
            root = F[rows[part]] * np.sqrt(D[rows[part], c])[:, None]
            H += dense(root.T @ root)
        factors.append(cholesky(H))
        inverse = back_solve(factors[c], np.eye(width))
        tie = np.r_[np.ones(p), forbidden[c]]
        source = np.minimum(np.arange(len(tie)), p)
        coupling += inverse[np.ix_(source, source)] * np.outer(tie, tie)
    coupled = cholesky(coupling)

    def per_class(R: Array) -> Array:
        return np.column_stack([back_solve(f, r) for f, r in zip(factors, R.T)])

    def solve(R: Array, base: Array) -> Array:
        # The ties absorb this part of R. Left in, its rounding would spoil the last steps.
        R = R.copy()
        R[:p] = centre(R[:p])
        R[p:] -= R[p:] @ forbidden @ forbidden.T
        W = base + per_class(R)
        broken = np.r_[W[:p].sum(axis=1), W[-1] @ forbidden]
        forces = back_solve(coupled, broken)
        R[:p] -= forces[:p, None]
        R[p:] -= forbidden @ forces[p:]
        return per_class(R)

    return solve
