"""Inner risks, Fisher consistency, and the comparison inequalities of [MPRS] B.

A `loss` is the name of any formulation but Scatter, or a function of your own, as for
`MarginProblem`. It takes a CVXPY matrix of scores and the mask of each row's own class, and returns
one loss per row, or a pair of that and a list of constraints. Its `classes` are 0 to T − 1.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from . import formulations
from .basics import checks, functions
from .basics.coding import Array, simplex_code
from .expressions.convexity import require_convex
from .expressions.copies import frozen
from .losses import named
from .losses.columns import on_any_rows

__all__ = [
    "Counterexample",
    "InnerMinimum",
    "excess_error_bound",
    "find_counterexample",
    "inner_risk",
    "minimize_inner_risk",
    "noise_bound",
]

_Loss = str | Callable[..., Any]
_NAMED = {name: facts.loss for name, facts in formulations.FACTS.items() if facts.loss}
_LEAD = 0.01  # the least lead of the likeliest class in a counterexample


@dataclass(frozen=True, eq=False)
class InnerMinimum:
    """The least inner `risk`, a minimiser `u` in R^(T−1), and that point's T `scores`."""

    risk: float
    u: Array
    scores: Array


@dataclass(frozen=True, eq=False)
class Counterexample:
    """Class probabilities `p`, under which a minimiser of the inner risk predicts a wrong class.

    That minimiser has these `scores` and this `risk`. The class `predicted` has its top score,
    perhaps in a tie, and is not the likeliest.
    """

    p: Array
    scores: Array
    predicted: int
    risk: float


class _Inner:
    """The inner risk Σ_y p_y·loss(y, u), with p as a parameter."""

    def __init__(self, loss: _Loss, T: int, hull_cost: float | None, constraint: str | None = None):
        if hull_cost is not None and loss not in (soft := formulations.taking("hull_cost")):
            raise ValueError(f"hull_cost applies to {soft[0]!r} alone: pass that, or drop it.")
        self.p, self.u = cp.Parameter(T, nonneg=True), cp.Variable(T - 1)
        self.scores = simplex_code(T) @ self.u
        # One row per label that the point could have, each with the same scores.
        S, own = np.ones((T, 1)) @ self.scores[None, :], np.eye(T, dtype=bool)
        if callable(loss):
            if name := functions.first_missing(loss, ["classes"]):
                raise ValueError(
                    f"The loss needs the argument {name!r}, and an inner risk has no row data. "
                    "Bind it with functools.partial: to a constant, or to an array with one row "
                    "for each class."
                )
            stated = on_any_rows(loss, np.arange(T), {})(S, own)
        else:
            stated = _built_in(loss, S, own, hull_cost)
        self.losses, self.constraints = stated if isinstance(stated, tuple) else (stated, [])
        require_convex("loss", self.losses, (T,), "one entry per row")
        self.losses = frozen(self.losses)
        checks.choice("constraint", constraint, named.CONSTRAINTS)
        if constraint:
            self.constraints = [*self.constraints, S[named.hull(constraint, own)] >= -1 / (T - 1)]

    def program(self, *more: cp.Constraint) -> cp.Problem:
        return cp.Problem(cp.Minimize(self.p @ self.losses), [*self.constraints, *more])

    def minimum(self, program: cp.Problem, p: Array) -> float:
        self.p.value = p
        value = program.solve(solver=cp.CLARABEL, ignore_dpp=not program.is_dpp())
        if value == -np.inf:
            raise ValueError(f"The inner risk is unbounded below at p = {p}: bound the loss.")
        return float(value)


def _built_in(name: str, S: cp.Expression, own: Array, hull_cost: float | None) -> Any:
    checks.choice("loss", name, _NAMED)
    function = getattr(named, _NAMED[name])
    if hull_cost is None:
        return function(S, own)
    return function(S, own, checks.positive("hull_cost", hull_cost, or_zero=True))


def _probabilities(p: Any) -> Array:
    p = np.array(p, dtype=float)
    if p.ndim != 1 or len(p) < 2 or not (p >= 0).all() or abs(p.sum() - 1) > 1e-6:
        raise ValueError(f"p must be at least 2 non-negative numbers that sum to 1; got {p}.")
    return p


def inner_risk(loss: _Loss, p: Any, u: Any, *, hull_cost: float | None = None) -> float:
    """Σ_y p_y·loss(y, u), for u in R^(T−1). It is infinite where u breaks a hard constraint."""
    p, u = _probabilities(p), np.array(u, dtype=float)
    if u.shape != (len(p) - 1,) or not np.isfinite(u).all():
        raise ValueError(f"u must be {len(p) - 1} finite numbers, one fewer than p; got {u}.")
    inner = _Inner(loss, len(p), hull_cost)
    return inner.minimum(inner.program(inner.u == u), p)


def minimize_inner_risk(loss: _Loss, p: Any, *, hull_cost: float | None = None) -> InnerMinimum:
    """Minimise the inner risk for class probabilities `p`, by solving it in CVXPY."""
    p = _probabilities(p)
    inner = _Inner(loss, len(p), hull_cost)
    risk = inner.minimum(inner.program(), p)
    if risk == np.inf:
        raise ValueError("The constraints of the loss are infeasible: loosen one.")
    return InnerMinimum(risk, inner.u.value, inner.scores.value)


def find_counterexample(
    loss: _Loss,
    T: int,
    *,
    hull_cost: float | None = None,
    trials: int = 200,
    seed: int = 0,
    constraint: str | None = None,
) -> Counterexample | None:
    """Search class probabilities for a counterexample to Fisher consistency.

    For each trial it asks whether the inner risk can reach its minimum while a class other than
    the likeliest has the top score. None means that the search found nothing; it is no proof.

    :param constraint: ``"full"`` or ``"reduced"`` keeps f in the hull, as in `MarginProblem`.
    """
    inner = _Inner(loss, checks.count("T", T, 2), hull_cost, constraint)
    free = inner.program()
    leading = [inner.program(inner.scores <= inner.scores[y]) for y in range(T)]
    for p in _trial_probabilities(T, checks.count("trials", trials), seed):
        least = inner.minimum(free, p)
        for y in np.argsort(-p)[1:]:
            risk = inner.minimum(leading[y], p)
            if risk <= least + 1e-7 * abs(least) + 1e-9:
                return Counterexample(p, inner.scores.value, int(y), risk)
    return None


def _trial_probabilities(T: int, trials: int, seed: int) -> Iterator[Array]:
    """Flat, even and sparse draws; every other one is moved to a near tie at the top."""
    rng = np.random.default_rng(seed)
    for trial in range(trials):
        p = 0.998 * rng.dirichlet(np.full(T, (1.0, 5.0, 0.2)[trial % 3])) + 0.002 / T
        second, first = np.argsort(p)[-2:]
        if trial % 2 or p[first] - p[second] < _LEAD:
            p[[first, second]] = p[[first, second]].mean()
            p[first] += _LEAD / (1 - _LEAD)
        yield p / p.sum()


def excess_error_bound(loss: str, T: int, excess_risk: float) -> float:
    """The most by which the error rate can exceed Bayes's ([MPRS] Theorems 2, 4 and 5)."""
    checks.choice("loss", loss, _NAMED)
    T, excess = checks.count("T", T, 2), checks.positive("excess_risk", excess_risk, or_zero=True)
    inequality = formulations.FACTS[loss].inequality
    if inequality == "root":
        return float(np.sqrt(2 * (T - 1) / T * excess))
    if inequality is None or (inequality == "binary" and T > 2):
        raise ValueError(
            f"The paper has no comparison inequality for {loss} with {T} classes. "
            "Use find_counterexample to see whether it is consistent at all."
        )
    return (T - 1) * excess


def noise_bound(T: int, excess_risk: float, q: float, B_q: float) -> float:
    """The bound for S-LS under the noise condition (12) with exponent q ([MPRS] Theorem 3)."""
    q, B_q = checks.positive("q", q), checks.positive("B_q", B_q, or_zero=True)
    constant = (2 * np.sqrt(B_q + 1)) ** ((2 * q + 2) / (q + 2))
    return float(constant * excess_error_bound("ls", T, excess_risk) ** (2 * (q + 1) / (q + 2)))
