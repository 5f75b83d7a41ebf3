"""The last resort of the CVXPY route: a fast method of ours, from where the solver ended."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from ..basics.coding import centre
from ..certificate import POLISH, Candidate
from ..duals.box import Box
from ..duals.piece_dual import PieceDual
from .newton import active, active_pieces
from .pg import fista
from .request import Candidates, GaveUp, Request

MOST_CANDIDATES = 6  # by trial: from a good start one or two do, and from a bad one no number


def run(request: Request, start: Candidate) -> Candidates:
    if not isinstance(request.structure.dual, Box | PieceDual) or not np.isfinite(start.B).all():
        return
    with suppress(GaveUp, np.linalg.LinAlgError):  # another start may do better
        for point in islice(_steps(request, start), MOST_CANDIDATES):
            yield replace(point, n_iter=start.n_iter, stage=POLISH)


def _steps(request: Request, start: Candidate) -> Candidates:
    assert start.intercept is not None
    if isinstance(dual := request.dual, PieceDual):
        weights = dual.weights_of(start.B) if start.weights is None else start.weights
        return active_pieces.polish(request, weights, centre(start.intercept))
    # The logistic dual has no active set, but is strongly concave.
    box = request.dual_as(Box)
    method = fista.steps if box.entropy else active.polish
    return method(request, start.B, box.multipliers_of(start.intercept, start.rho))
