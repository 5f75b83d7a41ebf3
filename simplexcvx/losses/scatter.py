"""The losses of the Scatter SVM. Each is written in NumPy, for the bounds, and in CVXPY."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import entr, xlog1py

from ..basics import checks
from ..basics.coding import Array
from ..expressions.convexity import require_convex
from ..expressions.copies import Stated
from ..expressions.owners import require_no_foreign

Symbolic = Callable[[cp.Expression], cp.Expression]
Numeric = Callable[[Array], Array]


@dataclass(frozen=True)
class ScatterLoss:
    """A convex, non-decreasing l, and its conjugate l* on the interval of l's slopes."""

    name: str
    slopes: tuple[float, float]
    value: Numeric
    conjugate: Numeric | None
    cvx_value: Symbolic
    cvx_conjugate: Symbolic | None

    def formula(self, form: str) -> tuple[str, str]:
        """What defines the loss in this form of program, and the domain of l*."""
        value, conjugate = {
            "hinge": ("= max(0, t)", "= 0"),
            "squared_hinge": ("= max(0, t)²", "= s²/4"),
            "logistic": ("= log(1 + exp t)", "= s log s + (1 − s) log(1 − s)"),
        }.get(self.name, ("is your loss", "is your conjugate"))
        least, most = self.slopes
        domain = f"{least:g} ≤ s_i" + f" ≤ {most:g}" * bool(most < np.inf)
        return f"l(t) {value}" if form == "primal" else f"l*(s) {conjugate}", domain

    def __reduce__(self) -> tuple[Any, ...]:  # the lambdas of our own losses do not pickle
        if self.name in BUILT_IN:
            return resolve, (self.name, None, 0)
        return ScatterLoss, tuple(vars(self).values())


BUILT_IN = {
    loss.name: loss
    for loss in (
        ScatterLoss(
            "hinge", (0, 1), lambda t: np.maximum(t, 0), np.zeros_like, cp.pos, lambda s: 0 * s
        ),
        ScatterLoss(
            "squared_hinge",
            (0, np.inf),
            lambda t: np.maximum(t, 0) ** 2,
            lambda s: s**2 / 4,
            lambda t: cp.square(cp.pos(t)),
            lambda s: cp.square(s) / 4,
        ),
        ScatterLoss(
            "logistic",
            (0, 1),
            lambda t: np.logaddexp(0, t),
            lambda s: xlog1py(1 - s, -s) - entr(s),
            cp.logistic,
            lambda s: -cp.entr(s) - cp.entr(1 - s),
        ),
    )
}


def resolve(loss: Any, conjugate: Any, n: int) -> ScatterLoss:
    """A loss of the user's own is then fixed, as an expression of n entries."""
    if not callable(loss):
        checks.choice("loss", loss, BUILT_IN)
        if conjugate is not None:
            raise ValueError("conjugate goes with a loss function of your own: drop it.")
        return BUILT_IN[loss]
    stated, value = _stated("loss", loss, n), _numeric(loss)
    steps = np.geomspace(1e-3, 1e6, 200)
    with np.errstate(all="ignore"):
        sampled = value(np.r_[-steps[::-1], 0, steps])
        if (np.diff(sampled) < -1e-9 * (1 + np.abs(sampled[1:]))).any():
            raise ValueError(
                "The loss must be non-decreasing: its argument is the shortfall from the margin."
            )
        # A secant of a convex function is one of its slopes, so these lie in the domain of l*.
        ends = value(np.array([-(2.0**21), -(2.0**20), 2.0**10, 2.0**11, 2.0**20, 2.0**21]))
        least, near, far = np.diff(ends)[::2] / [2**20, 2**10, 2**20]
    slopes = (max(least, 0.0), far if far < 2 * near else np.inf)
    if conjugate is None:
        return ScatterLoss("custom", slopes, stated.values, None, stated, None)
    dual = _stated("conjugate", conjugate, n)
    if stated.expression.parameters() or dual.expression.parameters():
        raise ValueError(
            "A conjugate is checked once, so neither it nor its loss can have a cvxpy.Parameter. "
            "Use a number, or leave conjugate out."
        )
    _check_conjugate(value, _numeric(conjugate), slopes)
    return ScatterLoss("custom", slopes, stated.values, dual.values, stated, dual)


def _stated(name: str, function: Symbolic, n: int) -> Stated:
    expression = function(argument := cp.Variable(n))
    require_convex(name, expression, (n,), "one entry per entry of its argument")
    require_no_foreign(f"The {name}", expression)
    return Stated.of(expression, argument)


def _numeric(function: Symbolic) -> Numeric:
    return lambda x: np.asarray(function(cp.Constant(x)).value, dtype=float)


def _check_conjugate(value: Numeric, conjugate: Numeric, slopes: tuple[float, float]) -> None:
    """A wrong conjugate would give a wrong certificate, so compare it with its definition."""
    low, high = slopes
    shares = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
    for s in low + (shares * (high - low) if high < np.inf else shares / (1 - shares)):
        with np.errstate(all="ignore"):
            exact = -minimise(lambda t, s=s: value(np.array([t]))[0] - s * t)[1]
            given = conjugate(np.array([s]))[0]
        if not abs(given - exact) <= 1e-7 * (1 + abs(exact)):
            raise ValueError(
                f"conjugate is not the conjugate of this loss: at s = {s:g} it gives {given:.8g}, "
                f"and sup_t (s·t − loss(t)) is {exact:.8g}. Correct it, or leave it out."
            )


def minimise(function: Callable[..., float], near: float = 0.0) -> tuple[float, float]:
    """The minimiser and the minimum of a convex function of one number."""
    width, at_near = 1.0, function(near)
    while width < 1e12 and min(function(near - width), function(near + width)) < at_near:
        width *= 4
    found = minimize_scalar(
        function, bounds=(near - width, near + width), method="bounded", options={"xatol": 1e-13}
    )
    return float(found.x), float(found.fun)
