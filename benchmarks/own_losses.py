"""Users' losses whose coefficients differ by up to 1e13, and models that challenge their bounds.

Such a loss has no exact optimum at hand. So its lower bound is held against the exact objectives of
other models, above all of those with a huge intercept, which no solver would find.
"""

from dataclasses import dataclass
from decimal import Decimal, localcontext
from itertools import product

import cvxpy as cp
import numpy as np
from exact import centred, exactly, kernel_matrix

import simplexcvx as sx

STEPS = 10 ** np.arange(-6, 16, 0.5)  # by which a challenger's intercept moves


@dataclass
class Term:
    """weight_i·shape(z) for row i, where z = slopes[i]·scores + constants[i]."""

    shape: str
    weight: np.ndarray
    slopes: np.ndarray  # n×J×T
    constants: np.ndarray  # n×J
    Q: np.ndarray  # J×J, for a quad_form

    def in_cvxpy(self, S):
        return cp.multiply(self.weight, self._unweighted(S))

    def _unweighted(self, S):
        pieces = zip(self.slopes.transpose(1, 0, 2), self.constants.T)
        z = cp.vstack([cp.sum(cp.multiply(D, S), axis=1) + t for D, t in pieces])
        if self.shape == "quad_form":
            return cp.hstack([cp.quad_form(each, self.Q) for each in z.T])
        if self.shape == "maximum":
            return cp.pos(cp.max(z, axis=0))
        each = {"hinges": cp.pos(z), "squared hinges": cp.pos(z) ** 2, "squares": z**2}[self.shape]
        return cp.sum(each, axis=0)

    def value(self, S, number):
        """For scores of shape (..., n, T), in the arithmetic that `number` converts to."""
        z = (number(self.slopes) * S[..., None, :]).sum(axis=-1) + number(self.constants)
        hinges = np.maximum(z, number(0))
        if self.shape == "quad_form":
            return number(self.weight) * ((z @ number(self.Q)) * z).sum(axis=-1)
        if self.shape == "maximum":
            return number(self.weight) * hinges.max(axis=-1)
        each = {"hinges": hinges, "squared hinges": hinges**2, "squares": z**2}[self.shape]
        return number(self.weight) * each.sum(axis=-1)


@dataclass
class Case:
    kind: str
    X: np.ndarray
    y: np.ndarray
    C: float
    kernel: dict
    terms: list[Term]

    def problem(self):
        def loss(S, own):
            return 1 + sum(term.in_cvxpy(S) for term in self.terms)

        return sx.MarginProblem(
            self.X, self.y, loss=loss, C=self.C, fit_intercept=True, **self.kernel
        )

    def total_loss(self, S, number):
        return number(self.C) * (1 + sum(t.value(S, number) for t in self.terms)).sum(-1)


def directions(T):
    """The centred vectors of small whole numbers."""
    return np.array(
        [v for v in product(range(-2, 3), repeat=T) if sum(v) == 0 and np.gcd.reduce(v) == 1]
    )


def draw_slopes(rng, J, T, style):
    if style == "pairs":  # as in the usual multiclass hinges
        return np.eye(T)[rng.integers(T, size=(T, J))] - np.eye(T)[:, None]
    if style == "dense":
        return rng.normal(size=(T, J, T)) * 10 ** (rng.uniform(-13, 0, (T, J, T)) * rng.integers(2))
    # Only the tiny part of these slopes sees an intercept along (1, 1, ..., -2).
    main = rng.choice([-1, 1], (T, J, 1)) * (np.eye(T)[0] - np.eye(T)[1])
    return main + 10 ** rng.uniform(-13, -1) * rng.integers(-1, 2, (T, J, 1)) * np.eye(T)[-1]


def draw(seed):
    """A problem, and the options of its solve."""
    rng, kind = np.random.default_rng(seed), ("piecewise linear", "piecewise quadratic")[seed % 2]
    style = rng.choice(["pairs", "dense", "nearly blind"])
    T = rng.integers(2 + (style == "nearly blind"), 5)
    y = np.arange(rng.integers(T, 25)) % T
    X = 1.5 * rng.normal(size=(T, 2))[y] + rng.normal(size=(len(y), 2))
    shapes = ["hinges", "maximum", *["squared hinges", "squares", "quad_form"] * (seed % 2)]
    terms = []
    for k in range(rng.integers(1, 3)):
        J, shape = rng.integers(1, 4), rng.choice(shapes[2:] if seed % 2 and not k else shapes)
        v = rng.integers(-1, 2, J)
        Q = np.eye(J) + np.round(10 ** rng.uniform(0, 13)) * np.outer(v, v)
        weight = 10 ** rng.uniform(-13, 13) if k and shape != "quad_form" else 1.0
        constants = rng.choice([0.5, 1, 1, 2, -1], (T, J))
        slopes = draw_slopes(rng, J, T, style)
        terms.append(Term(shape, np.full(len(y), weight), slopes[y], constants[y], Q))
    kernel = [{"kernel": "linear"}, {"kernel": "rbf", "gamma": 0.5}][rng.integers(2)]
    options = {
        "solver": rng.choice(["auto", "auto", "clarabel", "admm", "active", "interior"]),
        "tol": rng.choice([1e-2, 1e-6, 1e-9]),
        "max_iter": int(rng.choice([1, 3, 10])) if rng.random() < 0.2 else 200,
    }
    C = 10 ** rng.uniform(-2, 2)
    if seed % 10 in (0, 4, 7):
        kind, terms = f"{kind}, by row", varied_by_row(rng, terms)
    return Case(kind, X, y, C, kernel, terms), options


def varied_by_row(rng, terms):
    """With a margin, a cost or a linear term for each row, or with several of them."""
    n, _, T = terms[0].slopes.shape
    margin, cost, linear = np.unpackbits(np.uint8(rng.integers(1, 8)))[-3:]
    for term in terms:
        term.constants = term.constants + margin * rng.normal(size=term.constants.shape)
        term.weight = term.weight * 10 ** (cost * rng.uniform(-2, 2, n))
    # This hinge is linear for all but large scores, and keeps the loss bounded below.
    slopes = rng.normal(size=(n, 1, T)) * 10 ** rng.uniform(-6, 0)
    tilt = Term("hinges", np.ones(n), slopes, np.full((n, 1), 10.0), np.eye(1))
    return [*terms, *[tilt] * linear]


def objectives(case, coef, intercept):
    """The exact objective of a model, and the least that moving its intercept was seen to give."""
    T, coef = len(intercept), centred(exactly(coef.T))
    if case.kernel["kernel"] == "linear":
        S, norm = exactly(case.X) @ coef, (coef**2).sum()
    else:
        S = kernel_matrix(exactly(case.X), **case.kernel) @ coef
        norm = (coef * S).sum()
    S = S + centred(exactly(intercept))
    moves = (STEPS[:, None, None] * directions(T)).reshape(-1, 1, T)
    rough = case.total_loss(S.astype(np.longdouble) + moves, np.longdouble)
    own, *moved = (
        norm * (T - 1) / (2 * T) + case.total_loss(S + centred(exactly(move)), exactly)
        for move in [np.zeros(T), *moves[np.argsort(rough)[:3]]]
    )
    return own, min(own, *moved)


def overreach(case, solution):
    """How far the worse bound lies on the wrong side, relative to the objective. It must be ≤ 0."""
    rival = case.problem().solve("clarabel", form="primal", polish=False, tol=1e-9)
    with localcontext(prec=100):
        own, least = objectives(case, solution.coef, solution.intercept)
        for share in (0, 1):
            least = min(least, objectives(case, share * rival.coef, share * rival.intercept)[1])
        beyond = max(Decimal(solution.lower_bound) - least, own - Decimal(solution.objective))
        return float(beyond / least)
