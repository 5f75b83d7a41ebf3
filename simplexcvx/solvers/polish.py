"""The last resort of the CVXPY route: a fast method of ours, from where the solver ended."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from ..certificate import POLISH, Candidate
from . import active, fista
from .request import Candidates, GaveUp, Request

MOST_CANDIDATES = 6  # by trial: from a good start one or two do, and from a bad one no number


def run(request: Request, start: Candidate) -> Candidates:
    box = request.structure.box
    if box is None or not np.isfinite(start.B).all():
        return
    assert start.intercept is not None
    multipliers = box.multipliers_of(start.intercept, start.rho)
    # The logistic dual has no active set, but is strongly concave.
    method = fista.steps if box.entropy else active.polish
    with suppress(GaveUp, np.linalg.LinAlgError):  # another start may do better
        for point in islice(method(request, start.B, multipliers), MOST_CANDIDATES):
            yield replace(point, n_iter=start.n_iter, stage=POLISH)
