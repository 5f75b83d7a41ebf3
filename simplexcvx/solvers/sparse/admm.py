"""ADMM, in the Douglas-Rachford form, for a sparse penalty.

It keeps one copy of the scores S and one of the coefficients W:

    minimise    Σ_i C_i·loss_i(S_i) + regulariser(W)
    subject to  S = X W + b,   and the rows of S and W sum to 0.

From the iterate V = (V_S, V_W), one iteration is

    1. the linear step:    L = the projection of V onto the constraints
    2. the proximal step:  P = the proximal maps of the loss and of the regulariser, at 2L − V
    3. the update:         V ← V + RELAXATION·(P − L),  with Anderson acceleration.

Step 2 gives a model with exact zeros, and a dual point. The iteration runs on a working set of
features. At each check, that set is chosen anew if a feature outside it could lower the objective,
and the penalty parameter ρ is changed if the primal and the dual residual are far apart.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...basics.coding import Array, centre
from ...bounds import tangents
from ...certificate import Candidate
from ..admm.anderson import Anderson
from ..request import Candidates, Request
from ..threads import one_thread
from . import working_set
from .projection import LinearStep

# These were set by trial, with benchmarks/sparse.py.
RELAXATION, MEMORY = 1.9, 40
LEAST_INTERVAL = 30  # iterations between two checks. Later it is an eighth of those so far
BALANCED, MOST_CHANGE = 3.0, 30.0  # ρ stays while the two residuals are within the first factor
SMALL = 500  # rows or features, up to which one BLAS thread is quicker


@dataclass
class SplitPoint:
    """The model W and b, a subgradient Z of the regulariser, the scores S and the dual point B."""

    W: Array
    Z: Array
    S: Array
    B: Array
    b: Array
    x: Array  # the dual's variables, or the scores again for a smooth loss
    n_iter: int = 0


def run(request: Request) -> Candidates:
    with one_thread(min(request.data.X.shape) < SMALL):
        yield from _run(request)


def _run(request: Request) -> Candidates:
    data, regulariser = request.data, request.penalised.regulariser
    point, norms = _first_point(request)
    # The entries of B are below C·w, and the regulariser limits them too. The scores are near 1.
    rho = min(request.C * data.weights.mean(), (regulariser.r + regulariser.kappa) / 3)
    while True:
        features = working_set.chosen(norms, point.W)
        projection, is_complete = LinearStep(data, features), True
        iterate = _iteration(request, point, features, projection, rho)
        while is_complete:
            imbalance = iterate(max(LEAST_INTERVAL, point.n_iter // 8))
            yield _candidate(request, point)
            norms = working_set.dual_norms(data, regulariser, point.B)
            is_complete = np.delete(norms, features).max(initial=0) <= regulariser.r
            if not 1 / BALANCED < imbalance < BALANCED:
                rho *= np.clip(imbalance, 1 / MOST_CHANGE, MOST_CHANGE)
                iterate = _iteration(request, point, features, projection, rho)


def _iteration(
    request: Request, point: SplitPoint, features: Array, projection: LinearStep, rho: float
) -> Callable[[int], float]:
    """A function that takes so many iterations, and leaves their result in `point`.

    That function returns the primal residual over the dual one.
    """
    data, regulariser, lengths = request.data, request.penalised.regulariser, projection.lengths
    n, p, steps = data.n, len(point.W), 1 / (rho * lengths**2)
    loss_step, anderson = _loss_step(request, point, steps[:n]), Anderson(MEMORY)
    # A feature that is not in use gets a subgradient near its row of XᵀB.
    W, G = point.W[features], centre(data.X[:, features].T @ point.B)
    near = G - regulariser.psi.prox(G, regulariser.r)
    Z = np.where(W.any(axis=1, keepdims=True), point.Z[features], near)
    V = lengths * (np.vstack([point.S, W]) + steps * np.vstack([point.B, -Z]))
    anderson.resume(V.size)

    def iterate(count: int) -> float:
        nonlocal V
        for _ in range(count):
            L = projection(V)
            R = (2 * L - V) / lengths
            point.B, W = centre(loss_step(R[:n])), regulariser.prox(R[n:], steps[n:])
            point.S = R[:n] + steps[:n] * point.B
            change = lengths * np.vstack([point.S, W]) - L
            V = anderson.mix(V, RELAXATION * change)
            point.n_iter += 1
            if request.at_limit(point.n_iter):
                break
        point.W, point.b = working_set.spread(W, features, p), projection.intercept(L, W)
        point.Z = working_set.spread((R[n:] - W) / steps[n:], features, p)
        along = projection(change)
        primal, dual = np.linalg.norm(change - along), np.linalg.norm(along)
        return float(primal / dual) if dual else 1.0

    return iterate


def _loss_step(request: Request, point: SplitPoint, steps: Array) -> Callable[[Array], Array]:
    """The map from R to the B for which  R + steps·centre(B)  is the loss's proximal point."""
    loss = request.penalised.loss
    if (dual := loss.dual) is not None:
        row_step = dual.row_step(steps, point.x)

        def by_dual(R: Array) -> Array:
            point.x = row_step(-centre(R) / steps)
            return dual.B(point.x)

        return by_dual

    def by_newton(R: Array) -> Array:
        assert loss.smooth, "the registry admits no other loss"
        cost, R = request.C * request.data.weights, centre(R)
        point.x = tangents.scores_of(loss.smooth, cost, -R / steps, point.x, 1 / steps)
        return (point.x - R) / steps

    return by_newton


def _first_point(request: Request) -> tuple[SplitPoint, Array]:
    """From the warm start or 0, with the dual norms that rank the features."""
    data, regulariser, dual = (
        request.data,
        request.penalised.regulariser,
        request.penalised.loss.dual,
    )
    S, W = np.zeros(data.own.shape), np.zeros((data.gram.width, data.T))
    if request.start is None:
        point = SplitPoint(W, W, S, S, np.zeros(data.T), dual.variables(None) if dual else S)
        return point, working_set.first_norms(data, regulariser)
    model, bound = request.start
    B, x = centre(bound.B), dual.variables(bound) if dual else model.scores
    norms = working_set.dual_norms(data, regulariser, B)
    if not regulariser.kappa:  # the optimal B lies in the dual ball
        B = B / max(norms.max() / regulariser.r, 1)
    return SplitPoint(model.coef, data.gram.coef_of(B), model.scores, B, model.intercept, x), norms


def _candidate(request: Request, point: SplitPoint) -> Candidate:
    if dual := request.penalised.loss.dual:
        return dual.candidate(point.x, point.W, point.b, point.n_iter)
    return Candidate(point.B, point.W, point.b, point.n_iter, variables=point.x)
