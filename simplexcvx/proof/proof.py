"""`prove`: the search offers points, and the check turns them into two decimal bounds."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from importlib.util import find_spec
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse

from ..basics import checks, memory
from ..basics.coding import Array
from ..data.data import Data
from ..notices import NotOptimal, warn
from ..solution import Solution
from . import losses

MOST_DIGITS = 250  # the corrections are floats, which end at 1e-308
PATIENCE = 10  # rounds in a row that may fail to halve the gap
BALL = 14  # floats of memory for each ball of 256 bits, with its digits
_precision_lock = Lock()  # python-flint has one precision for all threads


@dataclass(frozen=True, repr=False)
class Proof:
    """Two bounds on the optimum, proved in ball arithmetic. It prints the digits that they share.

    :ivar lower: a ``decimal.Decimal`` that is no more than the optimum.
    :ivar upper: a ``decimal.Decimal`` that is no less than the optimum.
    """

    lower: Decimal
    upper: Decimal

    @property
    def digits(self) -> int:
        """The largest k such that upper − lower is at most 10⁻ᵏ of upper."""
        lower, upper = Fraction(self.lower), Fraction(self.upper)
        return max(k for k in range(MOST_DIGITS + 10) if (upper - lower) * 10**k <= upper)

    def __repr__(self) -> str:
        for length in range(self.digits, 0, -1):
            lower, upper = (Context(prec=length).plus(each) for each in (self.lower, self.upper))
            if lower == upper:
                return f"<Proof: the optimum is {lower:.{length}g}, to {length} digits>"
        return f"<Proof: the optimum is between {self.lower:.3g} and {self.upper:.3g}>"


def prove(
    data: Data,
    C: float,
    loss: tuple[str, str | None, float],
    solve: Callable[[], tuple[Solution, Array]],
    digits: Any,
    verbose: bool,
) -> Proof:
    """`loss` holds the first arguments of `losses.terms`. `solve` gives a solution and its B."""
    digits, started = checks.count("digits", digits), perf_counter()
    bits = _require_provable(data, C, digits)
    from flint import arb, ctx

    from . import check, search
    from .statement import ExactProblem

    X = data.X[:, np.unique(np.r_[0, data.X.indices])] if sparse.issparse(data.X) else data.X
    terms = [losses.terms(*loss, y, data.T) for y in range(data.T)]
    given = checks.dense(X), data.y, C, data.weights, data.kernel, data.fit_intercept
    problem, (start, B) = ExactProblem(*given, terms), solve()
    proofs: list[Proof] = []

    def checked(point: search.Point) -> Proof:
        lower = check.lower_bound(problem, search.balanced(problem, point.u))
        upper = check.upper_bound(problem, point.coef, point.intercept)
        # No loss is negative, so 0 is a lower bound too.
        floor = _decimal(lower if lower > 0 else arb(0), digits, ROUND_FLOOR)
        proofs.append(Proof(floor, _decimal(upper, digits, ROUND_CEILING)))
        return Proof(max(each.lower for each in proofs), min(each.upper for each in proofs))

    with _precision_lock, ctx.workprec(bits):
        wanted, best, idle = start.lower_bound * 10.0 ** -(digits + 2), None, 0
        found = search.points(problem, data, B, start.scores[data.rows], start.intercept)
        for n_round, point in enumerate(found, 1):
            if verbose:
                seconds, gap = perf_counter() - started, point.gap / start.objective
                print(f"round {n_round:>3}  {seconds:7.2f} s  gap about {gap:.0e}", file=sys.stderr)
            if point.gap <= wanted and (proof := checked(point)).digits >= digits:
                return proof
            idle = 0 if best is None or point.gap < best.gap / 2 else idle + 1
            best = point if best is None or point.gap < best.gap else best
            if idle == PATIENCE:
                break
        assert best is not None
        proof = checked(best)
    if proof.digits < digits:
        cure = "Standardise the features, lower C, or ask for fewer digits."
        warn(f"Only {proof.digits} of {digits} digits were proved. {cure}", NotOptimal().category)
    return proof


def takes(data: Data) -> bool:
    """Whether the kernel is semidefinite, and known by a formula."""
    return data.kernel.name in ("linear", "rbf", "poly") and data.kernel.coef0 >= 0


def _require_provable(data: Data, C: float, digits: int) -> int:
    """Return the bits of precision that the balls need."""
    if digits > MOST_DIGITS:
        raise ValueError(f"digits is {digits}, and the limit is {MOST_DIGITS}: ask for fewer.")
    if not takes(data):
        raise ValueError(
            "A proof computes the kernel itself, and needs it to be semidefinite. Use "
            "kernel='linear', 'rbf', or 'poly' with coef0 >= 0."
        )
    if find_spec("flint") is None:
        raise ImportError("A proof needs python-flint: pip install 'simplexcvx[proof]'.")
    # The terms of a score cancel, and are up to C times the kernel's size.
    cancelling = np.log2(2 + data.n * C * data.weights.max() * data.gram.diagonal.max())
    bits = int(3.4 * digits + 64 + 2 * cancelling)
    p = len(np.unique(data.X.indices)) if sparse.issparse(data.X) else data.X.shape[1]
    balls = data.n * (4 * p + 40 * data.T + (0 if data.linear else data.n))
    what = f"a proof on {data.n:,} rows"
    memory.require(
        balls * (BALL + (bits - 256) / 64) + 2 * data.n * data.T**2, what, "Use fewer rows."
    )
    return bits


def _decimal(bound: Any, digits: int, rounding: str) -> Decimal:
    """A ball of radius 0, rounded outward."""
    mantissa, exponent = map(int, bound.man_exp())
    exact = mantissa * Fraction(2) ** exponent
    return Context(prec=digits + 5, rounding=rounding).divide(exact.numerator, exact.denominator)
