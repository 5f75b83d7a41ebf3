"""Points that no solver made: an earlier solution, and a pruned optimum."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from ..basics.coding import Array, centre, sparse_centred
from ..certificate import Bounds, Candidate, Model
from ..data.data import Data
from ..duals.dual import Dual
from ..solution import Solution

MOST_STEPS = 2000  # of the least squares that restores the scores; the certificate judges them


def warm_start(
    old: Solution, data: Data, dual: Dual | None, C: float, evaluate: Callable[[Candidate], Bounds]
) -> Bounds:
    """An earlier solution, of any formulation, as a point of this problem."""
    if len(old.scores) != data.n_given or old.classes.tolist() != data.classes.tolist():
        raise ValueError(
            f"warm_start has {len(old.scores)} rows and the classes {old.classes.tolist()}; this "
            f"problem has {data.n_given} and {data.classes.tolist()}. Leave warm_start out."
        )

    def fitted(B: Array) -> Array:
        return dual.shifted(B, data.own) if dual and old.alpha.ndim == 2 else B

    B, coef = _dual_point(old, data), None
    if not data.linear and old.internal.kernel.name != "linear":
        coef = data.gram.coef_of(old.coef.T[data.rows])
    elif (
        data.linear
        and old.internal.kernel.name == "linear"
        and old.coef.shape[1] == data.gram.width
    ):
        coef = old.coef.T
    if dual is None:  # the dual point of a smooth loss comes from its tangents at the scores
        return evaluate(Candidate(B, coef, old.intercept, variables=old.scores[data.rows]))
    # Where most of B is at a bound it grows with C; where the margin is hard it stays.
    dual_bounds = (evaluate(Candidate(fitted(ratio * B))).dual_bound for ratio in {1.0, C / old.C})
    dual_bound = max(dual_bounds, key=lambda dual_bound: dual_bound.value)
    return evaluate(Candidate(dual_bound.B, coef, old.intercept, variables=dual_bound.variables))


def _dual_point(old: Solution, data: Data) -> Array:
    """B, from an `alpha` of any shape and sign."""
    alpha = np.nan_to_num(old.alpha[data.rows])  # an extended program has none
    if alpha.ndim == 1:
        return data.own * alpha[:, None]
    if alpha.shape[1] < data.T:
        return alpha @ data.codes.T / data.scale
    # B's inner product with the scores of its own f is ‖f‖², which is positive.
    return -alpha if np.vdot(alpha, (old.scores - old.intercept)[data.rows]) < 0 else alpha


def pruned(
    evaluate: Callable[[Candidate, float], Bounds],
    data: Data,
    dual: Dual | None,
    tol: float,
    best: Bounds,
    threshold: float,
) -> Bounds | None:
    """The optimum without the rows whose entries of B are below a share of the largest.

    It is None if dropping those rows would open the gap.
    """
    model, dual_bound = best
    size = np.abs(centre(dual_bound.B)).max(axis=1)
    in_use = size > 0 if data.linear else (size > 0) | model.coef.any(axis=1)
    keep = size > threshold * size.max()
    if not (in_use & ~keep).any():
        return best
    point = Candidate(dual_bound.B * keep[:, None], intercept=model.intercept)
    if dual:
        x = dual.without_rows(dual.variables(dual_bound), ~keep, data.own)
        point = dual.candidate(x, None, model.intercept, 0)
    kept = model.coef if data.linear else data.gram.coef_of(model.coef * keep[:, None])
    for coef in (kept, None):
        bounds = evaluate(replace(point, coef=coef), tol)
        if bounds.optimal(tol) and bounds.resolves_f(tol):
            return bounds
    return None


def pruned_features(
    evaluate: Callable[[Candidate, float], Bounds],
    data: Data,
    dual: Dual | None,
    tol: float,
    best: Bounds,
    threshold: float,
) -> Bounds | None:
    """Under a sparse penalty: the optimum without its small coefficients, and then its small rows.

    A coefficient is measured by its largest effect on a score. The result is None if every model
    from `_sparser` would open the gap.
    """
    model, dual_bound = best
    for coef, intercept in _sparser(data, model, threshold, tol):
        bounds = best
        if (coef != model.coef).any():
            point = replace(best.as_candidate(), coef=coef, intercept=intercept)
            bounds = Bounds(evaluate(point, tol).model, dual_bound)
        if bounds.optimal(tol):
            return (dual and pruned(evaluate, data, dual, tol, bounds, threshold)) or bounds
    return None


def _sparser(
    data: Data, model: Model, threshold: float, tol: float
) -> Iterator[tuple[Array, Array]]:
    """Coefficients and intercepts to try, from the sparsest on.

    On a hard margin, C multiplies the least change in a score. A slightly larger model clears the
    margin again. Where a hull leaves no room for that, the scores are restored instead.
    """
    effects = np.abs(model.coef) * data.largest_features[:, None]
    size = max(effects.max(), np.abs(model.scores).max(), data.m)
    for share in (threshold, threshold / 10, threshold / 100):
        kept = effects > share * size
        yield model.coef * kept, model.intercept
    yield (1 + tol / 3) * model.coef * kept, (1 + tol / 3) * model.intercept
    if kept.any():
        yield _with_same_scores(data, model, kept)


def _with_same_scores(data: Data, model: Model, kept: Array) -> tuple[Array, Array]:
    """The kept coefficients and the intercept make up for the others, by least squares."""
    coef, used = sparse_centred(model.coef, kept), np.flatnonzero(kept.any(axis=1))
    X, lost, kept = data.X[:, used], data.X @ (model.coef - coef), kept[used]

    def as_coef(v: Array) -> Array:
        return sparse_centred(v.reshape(kept.shape) / data.largest_features[used, None], kept)

    def less_mean(S: Array) -> Array:
        return S - data.fit_intercept * S.mean(axis=0)

    to_scores = LinearOperator(
        (lost.size, kept.size),
        lambda v: less_mean(X @ as_coef(v)),
        lambda S: as_coef(X.T @ less_mean(S.reshape(lost.shape))),
        dtype=float,
    )
    v = lsqr(to_scores, less_mean(lost).ravel(), atol=1e-9, btol=1e-9, iter_lim=MOST_STEPS)[0]
    coef[used] += as_coef(v)
    return coef, model.intercept + data.fit_intercept * (lost - X @ as_coef(v)).mean(axis=0)
