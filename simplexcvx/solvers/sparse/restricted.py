"""Clarabel on a working set of features, which grows until no other feature could help."""

from dataclasses import replace

import numpy as np

from ..reference import route
from ..request import Candidates, Request
from . import working_set

SOLVER = "clarabel"


def run(request: Request) -> Candidates:
    data, regulariser, n_iter = request.data, request.penalised.regulariser, 0
    norms, in_use = working_set.first_norms(data, regulariser), np.zeros(data.gram.width, bool)
    if request.start is not None:
        norms = working_set.dual_norms(data, regulariser, request.start.dual_bound.B)
        in_use = request.start.model.coef.any(axis=1)
    larger = working_set.chosen(norms, in_use)
    while (features := larger) is not None:
        program, before = request.penalised.program_on(features), n_iter
        left = request.max_iter and max(request.max_iter - n_iter, 1)
        on_features = replace(request, program=lambda _, x=program: x, max_iter=left, polish=False)
        for point in route.run(SOLVER, "primal", on_features):
            if point.coef is None:
                continue
            coef, n_iter = (
                working_set.spread(point.coef, features, len(norms)),
                before + point.n_iter,
            )
            yield replace(point, coef=coef, n_iter=n_iter)
            norms = working_set.dual_norms(data, regulariser, point.B)
            if (larger := working_set.grown(features, norms, regulariser.r)) is not None:
                break
