"""A working-set method, for duals in which few variables are between their bounds.

Each round

    1. computes the gradient of the dual, from the scores;
    2. chooses a working set: the free variables, and those that most violate their KKT conditions;
    3. solves the dual exactly over the working set, as a small dense QP;
    4. updates the scores, which takes only the working set's rows of the kernel matrix.

This is the decomposition of Osuna, Freund and Girosi (1997), with the working set chosen by
steepest descent as by Joachims (1999). It also polishes the point of a CVXPY solver.
"""

from itertools import count
from typing import cast

import numpy as np

from ...basics import memory
from ...basics.coding import Array, centre
from ...data.data import Data
from ...duals.dual import QuadraticDual
from ..request import Candidates, GaveUp, Request
from ..threads import one_thread
from .first_point import first_point
from .subproblem import solve_over

MATRICES = 4.0  # of the working set's size, at the peak of a round
LARGEST = 6000  # working set: its dense Hessian then takes 0.3 GB
ENTERING = 200  # variables per round, at least; set by trial on the benchmarks


def run(request: Request, most_work: float = np.inf) -> Candidates:
    """It gives up when its rounds are about to exceed `most_work`. One of size k counts k²."""
    return _rounds(request, *first_point(request), most_work)


def polish(request: Request, x: Array, multipliers: Array) -> Candidates:
    """Start from another solver's point. A variable is fixed if a gradient step would fix it."""
    dual, gram = cast(QuadraticDual, request.dual), request.data.gram
    x = np.clip(x, dual.lower, dual.upper)
    S = gram.scores(gram.coef_of(dual.scale * centre(dual.B(x))))
    gradient, basic = dual.reduced_gradient(x, S + dual.E @ multipliers)
    stepped = x - gradient / (dual.scale * gram.diagonal.mean() or 1.0)
    stepped = np.clip(stepped, dual.lower, dual.upper)
    rows, entries = np.nonzero(((stepped == dual.lower) | (stepped == dual.upper)) & ~basic)
    x = dual.moved(x, rows, entries, stepped[rows, entries])
    return _rounds(request, x, multipliers, np.inf)


def _rounds(request: Request, x: Array, multipliers: Array, work_left: float) -> Candidates:
    dual, gram = cast(QuadraticDual, request.dual), request.data.gram
    x = np.clip(x, dual.lower, dual.upper)
    # Updating the model by increments is iterative refinement: its scores become more exact than
    # any that x could give. The linear kernel and hard constraints need that.
    refine = request.data.linear or dual.hard
    coef = centre(gram.coef_of(dual.scale * centre(dual.B(x))))
    S, noise = gram.scores(coef), 1e-9 * np.abs(dual.t).max()
    tie_breaks = 1e-3 * noise * np.random.default_rng(0).random(x.shape)
    for n_iter in count():
        gradient, basic = dual.reduced_gradient(x, S + dual.E @ multipliers)
        free = (dual.lower < x) & (x < dual.upper)
        violation = np.where(x == dual.lower, -gradient, gradient) + tie_breaks - noise
        violation[free | (dual.lower == dual.upper)] = -np.inf
        # A check costs more than a round, so wait until the next round could be the last.
        if n_iter and ((violation > 0).sum() < 5 or request.due(n_iter, every=8)):
            yield dual.candidate(x, coef if refine else None, dual.E @ multipliers, n_iter)

        free &= ~basic
        rows, entries = np.nonzero(free | _entering(request.data, dual, x, violation, free.sum()))
        _require_size(len(rows))
        if (work_left := work_left - len(rows) ** 2) < 3 * len(rows) ** 2:
            yield dual.candidate(x, None, dual.E @ multipliers, n_iter)
            raise GaveUp("met too many free dual variables")
        if not len(rows):
            continue
        with one_thread(len(rows) < 1500):
            x, change_of_B, shift = solve_over(request, dual, x, gradient, rows, entries)

        change = gram.coef_of(dual.scale * change_of_B)
        coef, multipliers = centre(coef + change), multipliers + shift
        S = gram.scores(coef) if refine else S + gram.scores(change)


def _entering(data: Data, dual: QuadraticDual, x: Array, violation: Array, n_free: int) -> Array:
    """A mask of the variables that join the working set."""
    entering, in_pairs = np.zeros(x.shape, dtype=bool), dual.own_only and dual.E.size
    if not in_pairs:  # the rows with the worst violations send one variable each
        worst, by_row = violation.argmax(axis=1), violation.max(axis=1)
        wanted = min(max(ENTERING, n_free // 2), (by_row > 0).sum() + 3 * data.T)
        rows = np.argsort(-by_row)[:wanted]
        entering[rows, worst[rows]] = True
    # Under an equality, variables move in pairs within a class, or in cycles through the classes.
    # So each class sends some from each column and either bound, even if they violate nothing yet.
    for c in range(data.T) if dual.E.size else ():
        rows = np.flatnonzero(data.y == c)
        columns = np.array([c]) if in_pairs else np.arange(x.shape[1])
        block, wanted = np.ix_(rows, columns), 1
        if in_pairs:
            wanted = min(max(ENTERING, n_free) // data.T + 1, (violation[block] > 0).sum() + 3)
        at_lower = x[block] == dual.lower[block]
        for side in (at_lower, ~at_lower):
            worst = np.argsort(np.where(side, -violation[block], np.inf), axis=0)[:wanted]
            entering[rows[worst], columns] = True
    return entering & (violation > -np.inf)


def _require_size(size: int) -> None:
    if size > LARGEST:
        raise GaveUp(f"met {size:,} free dual variables, more than it can factor")
    if not memory.fits(MATRICES * size**2):
        raise GaveUp(f"met {size:,} free dual variables, more than the memory holds")
