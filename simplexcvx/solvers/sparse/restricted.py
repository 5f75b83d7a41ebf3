"""Clarabel on a working set of features, which grows until no other feature could help."""

from dataclasses import replace

from ...basics.coding import Array
from ..reference import route
from ..request import Candidates, OutOfIterations, Request
from . import working_set

SOLVER = "clarabel"


def run(request: Request) -> Candidates:
    data, regulariser, n_iter = request.data, request.penalised.regulariser, 0
    larger: Array | None = working_set.chosen(working_set.first_norms(data, regulariser))
    if request.start is not None:
        model, bound = request.start
        larger = working_set.chosen(working_set.dual_norms(data, regulariser, bound.B), model.coef)
    while larger is not None:
        features, larger = larger, None
        for point in _on_features(request, features, n_iter):
            yield point
            n_iter, norms = point.n_iter, working_set.dual_norms(data, regulariser, point.B)
            if (larger := working_set.grown(features, norms, regulariser.r)) is not None:
                break


def _on_features(request: Request, features: Array, before: int) -> Candidates:
    """Points of the whole problem. `before` counts the iterations on earlier working sets."""
    if (left := request.max_iter and request.max_iter - before) is not None and left <= 0:
        raise OutOfIterations
    program, p = request.penalised.program_on(features), request.data.gram.width
    on_features = replace(request, program=lambda _: program, max_iter=left, polish=False)
    for point in route.run(SOLVER, "primal", on_features):
        if point.coef is not None:
            coef = working_set.spread(point.coef, features, p)
            yield replace(point, coef=coef, n_iter=before + point.n_iter)
