"""The conic certificate on a working set of features, for a sparse penalty on any convex loss.

The certificate of the restricted problem rests on a feasible point of its conic dual, which
includes the multipliers B of the scores. If every other feature's row of XᵀB lies in the dual ball
of radius r, that point extends to the whole problem with the same value. Otherwise the set grows.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..bounds.penalised import correlations
from ..certificate import Bounds
from ..conic.certifier import ConicBound
from ..driver.driver import SMALL, Run
from ..driver.ending import Ending, Stop
from ..notices import Note
from ..penalties import Regulariser
from ..solvers.sparse import working_set
from ..statement import Statement

ByCones = Callable[[Statement], tuple[Run, list[Note]]]


def solve(
    statement: Statement, regulariser: Regulariser, by_cones: ByCones
) -> tuple[Run, list[Note]]:
    data, p, n_iter = statement.data, statement.data.gram.width, 0
    features = working_set.chosen(working_set.first_norms(data, regulariser))
    while True:
        run, notes = by_cones(replace(statement, data=data.with_features(features)))
        (model, bound), n_iter = run.bounds, n_iter + run.n_iter
        assert isinstance(bound, ConicBound)
        G, error = correlations(data, bound.feasible_B)
        larger = working_set.grown(features, regulariser.psi.dual_norm(G) + error, regulariser.r)
        if larger is None or run.ending.stop in (Stop.OUT_OF_TIME, Stop.OUT_OF_ITERATIONS):
            break
        if run.limits.seconds >= (run.limits.time_limit or np.inf):
            run = replace(run, ending=Ending.out_of_time(run.limits.time_limit))
            break
        features = larger
    model = replace(model, coef=working_set.spread(model.coef, features, p))
    bounds = Bounds(model, bound if larger is None else replace(bound, value=-np.inf))
    # The lower bounds in the history so far hold for the working set alone.
    run = replace(run, n_iter=n_iter, history=()).then(bounds, run.solver)
    return without_negligible_features(statement, run, by_cones), notes


def without_negligible_features(statement: Statement, run: Run, by_cones: ByCones) -> Run:
    """Solve again without the features that still have tiny coefficients in place of zeros.

    On a hull at a large C, merely setting them to 0 would open the gap. The lower bound stays.
    """
    data, (model, bound) = statement.data, run.bounds
    effects = np.abs(model.coef).max(axis=1) * data.largest_features
    for share in (SMALL, SMALL / 10, SMALL / 100):
        used = np.flatnonzero(effects > share * effects.max())
        if not run.optimal or len(used) == np.count_nonzero(effects):
            break
        with suppress(RuntimeError, ValueError):  # a failed solver must not cost us the answer
            again, _ = by_cones(replace(statement, data=data.with_features(used)))
            sparser, run = again.bounds.model, replace(run, n_iter=run.n_iter + again.n_iter)
            coef = working_set.spread(sparser.coef, used, len(effects))
            if (bounds := Bounds(replace(sparser, coef=coef), bound)).optimal(run.limits.tol):
                return run.then(bounds, "prune")
    return run
