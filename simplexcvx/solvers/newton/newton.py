"""Newton's method with conjugate gradients, on the primal of a smooth loss.

    minimise  ½‖f‖² + Σ_i C_i·loss_i(S_i)

It works in the kernel's own inner product, in which the Hessian is the identity plus the loss's
part. A product with it takes one product with K. Each step is followed by a line search, which
takes none. `preconditioner` keeps the conjugate gradients short.
"""

from itertools import count

import numpy as np

from ...basics.coding import Array
from ...certificate import Candidate
from ...losses.tape import Expansion
from ..request import Candidates, GaveUp, Request
from .preconditioner import Preconditioner
from .space import Space

MOST_CG = 300  # steps of conjugate gradients, for one Newton step
STALE = 8  # after more of them than this, the preconditioner is made anew
FLAT = 1e-12  # a curvature. It is at least 1, except along an intercept on which the loss is linear


def run(request: Request) -> Candidates:
    space, wanted = Space(request), request.tol
    v, precondition, steps = space.first_point(request.start), Preconditioner(space), MOST_CG
    here = space.loss_at(v)
    for n_iter in count():
        gradient = space.gradient(v, here.gradient)
        # Without an intercept, this is the relative gap that the tangents here would prove.
        size = abs(2 * here.value + space.inner(v, v, intercept=False)) or 1.0
        guess = abs(space.inner(gradient, gradient)) / size
        if guess <= wanted or request.at_limit(n_iter) or n_iter % 20 == 19:
            yield _candidate(request, space, v, here, n_iter)
            wanted = min(wanted, max(guess / 10, 1e-16))
            v = space.refreshed(v)
        if steps > STALE:
            precondition.update(here, gradient)
        step, steps = _newton_step(request, space, here, gradient, precondition, guess)
        try:
            v, here = _line_search(space, v, step, space.inner(gradient, step))
        except GaveUp:
            yield _candidate(request, space, v, here, n_iter)
            raise


def _candidate(request: Request, space: Space, v: Array, here: Expansion, n_iter: int) -> Candidate:
    S, pieces = space.scores(v), request.structure.pieces
    variables = pieces.slopes_at(S) if pieces else S
    return Candidate(-here.gradient, *space.model(v), n_iter, variables=variables)


def _newton_step(
    request: Request,
    space: Space,
    here: Expansion,
    gradient: Array,
    precondition: Preconditioner,
    guess: float,
) -> tuple[Array, int]:
    """It is solved more exactly as the optimum comes near. Also return the number of products."""
    step, residual = np.zeros_like(gradient), -gradient
    direction = precondition(residual)
    first = size = space.inner(residual, direction)
    for k in range(1, MOST_CG + 1):
        curved = space.gradient(direction, here.hessian_times(space.scores(direction)))
        curvature = space.inner(direction, curved)
        if not curvature > FLAT * abs(space.inner(direction, direction)):
            return step if k > 1 else direction, MOST_CG
        step += size / curvature * direction
        residual -= size / curvature * curved
        improved, last = precondition(residual), size
        size = space.inner(residual, improved)
        if size <= np.clip(guess, 1e-4, 0.03) * first or request.seconds_left() <= 0:
            break
        direction = improved + size / last * direction
    return step, k


@np.errstate(all="ignore")
def _line_search(space: Space, v: Array, step: Array, slope: float) -> tuple[Array, Expansion]:
    """Bisect until no more than a tenth of the slope is left."""
    low, high, length, change = 0.0, np.inf, 1.0, space.scores(step)
    for _ in range(60):
        there = space.loss_at(moved := v + length * step)
        left = space.inner(moved, step, intercept=False) + np.einsum(
            "iy,iy", there.gradient, change
        )
        if there.value < np.inf and abs(left) <= -0.1 * slope:
            return moved, there
        low, high = (length, high) if there.value < np.inf and left < 0 else (low, length)
        length = min(2 * length, (low + high) / 2)
    if high == np.inf and slope < 0:
        raise GaveUp("found that the objective falls without end")
    if not low or (there := space.loss_at(v + low * step)).value == np.inf:
        raise GaveUp("could not lower the objective any further")
    return v + low * step, there
