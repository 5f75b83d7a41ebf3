"""The atoms of a tape. Each is a small class, and `flatten` says which CVXPY atom it serves.

An atom maps a matrix x to one value for each column. It returns the values, their slopes in x, and
the map from a change of x to the change of the slopes. Outside its domain it gives NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from ..basics.coding import Array

Derivatives = tuple[Array, Array, Callable[[Array], Array]]


class Atom(Protocol):
    @property
    def name(self) -> str:
        """For messages."""

    def __call__(self, x: Array) -> Derivatives: ...


def _entrywise(values: Array, slopes: Array, curvature: Array | float) -> Derivatives:
    """The sum of one function over each column."""
    return values.sum(axis=0), slopes, lambda change: curvature * change


class Identity:
    """It keeps a sum of scores as one value, so that each use of it does not repeat its terms."""

    name = "sum"

    def __call__(self, x: Array) -> Derivatives:
        return _entrywise(x, np.ones_like(x), 0.0)


class Exp:
    name = "exp"

    def __call__(self, x: Array) -> Derivatives:
        values = np.exp(x)
        return _entrywise(values, values, values)


class Logistic:
    name = "logistic"

    def __call__(self, x: Array) -> Derivatives:
        slopes = special.expit(x)
        return _entrywise(np.logaddexp(0, x), slopes, slopes * (1 - slopes))


class Log:
    name = "log"

    def __call__(self, x: Array) -> Derivatives:
        return _entrywise(np.log(x), 1 / x, -1 / x**2)


class Entropy:
    name = "entr"

    def __call__(self, x: Array) -> Derivatives:
        return _entrywise(-x * np.log(x), -1 - np.log(x), -1 / x)


class LogSumExp:
    name = "log_sum_exp"

    def __call__(self, x: Array) -> Derivatives:
        top = x.max(axis=0)
        p = np.exp(x - top)
        total = p.sum(axis=0)
        p /= total
        return top + np.log(total), p, lambda d: p * (d - np.einsum("km,km->m", p, d))


@dataclass(frozen=True)
class Root:
    """x to a power below 1, for x > 0."""

    p: float

    @property
    def name(self) -> str:
        return f"power with p = {self.p:g}"

    def __call__(self, x: Array) -> Derivatives:
        values = np.where(x > 0, x, np.nan) ** self.p
        return _entrywise(values, self.p * values / x, self.p * (self.p - 1) * values / x**2)


@dataclass(frozen=True)
class PowerOfHinge:
    """max(0, x) to a power above 1."""

    p: float

    @property
    def name(self) -> str:
        return f"power with p = {self.p:g}"

    def __call__(self, x: Array) -> Derivatives:
        p, x = self.p, np.maximum(x, 0)
        lower = x ** (p - 1)
        # Below the power 2, Newton's steps would overshoot 0. They get a secant's curvature.
        return _entrywise(lower * x, p * lower, p * max(p - 1, 1) * lower / np.maximum(x, 1e-300))


@dataclass(frozen=True)
class HuberOfHinge:
    """CVXPY's Huber function of max(0, x)."""

    M: float

    name = "huber"

    def __call__(self, x: Array) -> Derivatives:
        inner = np.clip(x, 0, self.M)
        return _entrywise(inner * (2 * x - inner), 2 * inner, 2.0 * ((0 < x) & (x < self.M)))


class NormOfHinges:
    """The 2-norm of max(0, x). It is smooth if a positive constant is among its arguments."""

    name = "pnorm"

    def __call__(self, x: Array) -> Derivatives:
        norms = np.linalg.norm(np.maximum(x, 0), axis=0)
        unit = np.maximum(x, 0) / norms
        return norms, unit, lambda d: ((x > 0) * d - unit * (unit * d).sum(axis=0)) / norms


@dataclass(frozen=True)
class Maximum:
    """In a smooth loss, it may stand only inside an atom that hides its kink."""

    name = "maximum"

    def __call__(self, x: Array) -> Derivatives:
        on_top = np.arange(len(x))[:, None] == x.argmax(axis=0)
        return x.max(axis=0), 1.0 * on_top, np.zeros_like


SQUARE = PowerOfHinge(2.0)
