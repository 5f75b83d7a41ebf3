"""The last resort after a CVXPY solver: a fast method of ours, from where that solver ended."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from ...certificate import POLISH, Candidate
from ..pg import fista
from ..quadratic import active
from ..request import Candidates, GaveUp, Request

MOST_CANDIDATES = 6  # by trial: from a good start one or two do, and from a bad one no number


def run(request: Request, start: Candidate) -> Candidates:
    if request.structure.dual is None or not np.isfinite(start.B).all():
        return
    assert start.intercept is not None
    # The logistic dual has no active set, but is strongly concave.
    method = active.polish if request.dual.quadratic else fista.steps
    x, multipliers = request.dual.variables(start), request.multipliers(start.intercept, start.rho)
    with suppress(GaveUp, np.linalg.LinAlgError):  # another start may do better
        for point in islice(method(request, x, multipliers), MOST_CANDIDATES):
            yield replace(point, n_iter=start.n_iter, stage=POLISH)
