"""Reading a loss: it is read rightly, or it is left to CVXPY."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from helpers import blobs, quietly

import simplexcvx as sx
from simplexcvx.losses import atoms, flatten
from simplexcvx.solvers.registry import FAST

X, y = blobs(18)
OWN, W = np.eye(3, dtype=bool)[y], np.linspace(0.5, 1, 18)


def by_clarabel(loss, intercept=False, constraint=None):
    """The linear primal, with nothing of the library's."""
    V, b = cp.Variable((3, 3)), cp.Variable((1, 3))
    S = X @ V + np.ones((18, 1)) @ b
    constraints = [cp.sum(V, axis=1) == 0, cp.sum(b) == 0 if intercept else b == 0]
    constraints += [S >= -0.5] if constraint else []
    objective = cp.Minimize(cp.sum_squares(V) / 3 + cp.sum(loss(S, OWN)))
    return cp.Problem(objective, constraints).solve("CLARABEL")


def solved(loss, intercept=False, constraint=None):
    options = {"kernel": "linear", "fit_intercept": intercept, "constraint": constraint}
    solution, optimum = (
        sx.MarginProblem(X, y, loss=loss, **options).solve(),
        by_clarabel(loss, intercept, constraint),
    )
    assert solution.objective == pytest.approx(optimum, rel=3e-6, abs=1e-6)
    assert solution.lower_bound <= optimum + 1e-7 * (1 + abs(optimum))
    return solution


def lead(S, own):
    return cp.reshape(S[own], (-1, 1), order="C") - S


WAYS = {
    "textbook cs": lambda S, own: cp.pos(1 + cp.max(S - 1e3 * own, axis=1) - S[own]),
    "cs that rounds": lambda S, own: cp.max(S + 1 - own, axis=1) - S[own],
    "ww that rounds": lambda S, own: cp.sum(cp.pos(1 + S - S[own][:, None]), axis=1) - 1,
    "masked by infinity": lambda S, own: cp.pos(
        1 + cp.max(S + np.where(own, -np.inf, 0), 1) - S[own]
    ),
    "quad_form": lambda S, own: cp.hstack(
        [cp.quad_form(S[i] - own[i], np.eye(3) + 0.5) for i in range(len(own))]
    ),
    "neg": lambda S, own: cp.neg(S[own] - 1),
    "minimum": lambda S, own: -cp.minimum(S[own] - 1, 0, 3 * S[own]),
    "min": lambda S, own: -cp.min(lead(S, own) - ~own, axis=1),
    "masked rows": lambda S, own: cp.sum(cp.pos(cp.reshape(S[~own], (-1, 2), order="C") + 0.5), 1),
    "columns": lambda S, own: sum(cp.multiply(~own[:, k], cp.pos(0.5 + S[:, k])) for k in range(3)),
    "product": lambda S, own: cp.pos(~own - lead(S, own)) @ np.array([1, 2, 0.5]),
    "mean": lambda S, own: cp.mean(cp.pos(~own - lead(S, own)), axis=1),
    "transposed": lambda S, own: cp.max(cp.pos((~own - lead(S, own)).T), axis=0),
    "stacked": lambda S, own: cp.max(cp.vstack([1 - S[own], 0 * S[own], 2 - 4 * S[own]]), axis=0),
    "scalene": lambda S, own: cp.scalene(1 - S[own], 2, 0.1),
    "abs": lambda S, own: cp.abs(1 - S[own]),
    "norm1": lambda S, own: cp.norm1(S - own, axis=1),
    "norm_inf": lambda S, own: cp.norm(S - own, "inf", axis=1),
    "square of abs": lambda S, own: cp.square(cp.abs(1 - S[own])),
    "square of neg": lambda S, own: cp.minimum(S[own] - 1, 0) ** 2 / 3,
    "square of a norm": lambda S, own: cp.norm(S - own, 2, axis=1) ** 2,
    "square of a sum": lambda S, own: cp.square(cp.sum(cp.pos(~own - lead(S, own)), axis=1)),
    "square of a maximum": lambda S, own: cp.square(cp.maximum(1 - S[own], 0.2)),
    "maximum of squares": lambda S, own: cp.max(cp.multiply(2 * ~own, cp.pos(0.5 + S) ** 2), 1),
    "huber": lambda S, own: 3 * cp.huber(1 - S[own], 0.2),
    "hinge of hinges": lambda S, own: cp.pos(cp.sum(cp.pos(~own - lead(S, own)), axis=1) - 0.3),
    "cumsum": lambda S, own: cp.norm1(cp.cumsum(S - own, axis=1), axis=1),
    "linear": lambda S, own: 5 - S[own],
    "by class": lambda S, own: (
        cp.multiply(own[:, 0], cp.abs(S[own] - 1)) + cp.pos(own[:, 1] - S[own]) ** 2
    ),
    "large": lambda S, own: cp.pos(1e3 - 1e3 * S[own]) / 1e3,
    "a weight for each row": lambda S, own: cp.multiply(W, cp.pos(1 - S[own])),
    "a mean over the rows": lambda S, own: cp.pos(1 - S[own]) / len(own),
    "one odd row": lambda S, own: cp.pos(1 - 1e-7 * (np.arange(len(own)) == 9) - S[own]),
    "power 1": lambda S, own: cp.power(cp.pos(1 - S[own]), 1),
    "row by row": lambda S, own: cp.hstack(
        [
            cp.sum_largest(~own[i] + S[i] - S[i] @ own[i], 2) + cp.sum_squares(S[i]) / 9
            for i in range(len(own))
        ]
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_ways_to_write_a_loss(way):
    solution = solved(WAYS[way])
    assert solution.status == "optimal" and solution.solver in FAST


@pytest.mark.parametrize(
    ("loss", "why"),
    [
        (lambda S, own: cp.power(cp.pos(1 - S[own]), 3), "power with p = 3"),
        (lambda S, own: cp.square(cp.square(1 - S[own])), "over a sum that has a square"),
        (lambda S, own: cp.maximum(cp.square(1 - S[own]), 0.1), "something that is no square"),
        (lambda S, own: cp.norm(S - own, 2, axis=1), "pnorm"),
        (lambda S, own: cp.logistic(-S[own]), "logistic"),
        (lambda S, own: cp.pos(1 - S[own] + cp.Parameter(value=0.5)), "parameters"),
        (lambda S, own: cp.pos(1 - S[own] - cp.mean(S[own]) / 9), "mixes the scores"),
        (lambda S, own: cp.pos(1 - cp.cumsum(S[own])), "mixes the scores"),
        (lambda S, own: cp.pos(1 - S[own] - (len(own) > 3) * S[0, 0] / 99), "mixes the scores"),
    ],
)
def test_what_cannot_be_read_says_why_and_goes_to_cvxpy(loss, why):
    with pytest.raises(ValueError, match=why):
        sx.MarginProblem(X, y, loss=loss).solve("active")
    assert solved(loss).status == "optimal"


def test_one_piece_of_one_row_is_found():
    rows, labels = blobs(60, T=12)

    def loss(S, own):
        margins = 1.0 * ~own
        margins[40:41, 7] = 0.5
        return cp.max(S + margins, axis=1) - S[own]

    pieces = sx.MarginProblem(rows, labels, loss=loss)._statement.pieces
    assert len(pieces.t) == 13 and np.count_nonzero(pieces.kind == pieces.kind[40]) == 1


def test_a_piece_that_is_on_top_only_in_a_narrow_window_is_found():
    def loss(S, own):
        heights = np.where(np.arange(len(own)) < 3, 0.2501, -9)
        return cp.maximum(0, 1 - S[own], heights - S[own] / 4)

    assert solved(loss).solver in FAST


def test_a_maximum_over_two_axes():
    def loss(S, own):
        column, row = (cp.reshape(S, (len(own), *s), order="C") for s in ((3, 1), (1, 3)))
        return cp.max(column - row + 1.0 * own[:, None, :], axis=(1, 2))

    with warnings.catch_warnings(action="ignore"):  # CVXPY says which backend it takes
        assert solved(loss).status == "optimal"


def test_an_atom_that_is_misread_goes_to_cvxpy(monkeypatch):
    monkeypatch.setitem(flatten.PLAIN, "logistic", atoms.Maximum())
    assert solved(lambda S, own: cp.logistic(-S[own])).solver == "clarabel"


def random_loss(seed):
    """A convex function of the scores that is never negative, from nested atoms."""

    def loss(S, own):
        rng = np.random.default_rng(seed)

        def by_class(*shape):
            return own @ (rng.normal(size=(3, *shape)).round(1) * (rng.random((3, *shape)) < 0.8))

        def affine():
            return [S, -lead(S, own), S @ rng.normal(size=(3, 3))][rng.integers(3)] + by_class(3)

        def matrix(depth):
            inner = (lambda: matrix(depth - 1)) if depth else affine
            choices = [
                lambda: cp.pos(inner() - rng.random()),
                lambda: cp.maximum(inner(), affine(), 0),
                lambda: cp.neg(-inner()),
                lambda: cp.abs(inner()),
                lambda: -cp.minimum(-inner(), 0),
                lambda: cp.multiply(np.abs(by_class(3)), cp.pos(inner())),
                lambda: cp.pos(inner()) + cp.pos(inner()) / 2,
                lambda: cp.square(inner()),
                lambda: cp.huber(inner(), 0.5),
                lambda: cp.power(cp.pos(inner()), int(rng.choice([2, 3]))),
            ]
            return choices[rng.integers(len(choices))]()

        def vector():
            reduce = [cp.sum, cp.sum, cp.max, cp.norm1][rng.integers(4)]
            outer = [cp.pos, cp.pos, cp.pos, cp.square, cp.huber][rng.integers(5)]
            return outer(reduce(matrix(rng.choice(3, p=[0.5, 0.4, 0.1])), axis=1) / 2)

        return vector() + cp.pos(1 - S[own]) if rng.random() < 0.7 else vector() + vector()

    return loss


@pytest.mark.parametrize("batch", range(4))
def test_random_nested_expressions(batch):
    statuses = []
    for seed in range(15 * batch, 15 * batch + 15):
        options = {"intercept": seed % 3 == 0, "constraint": "full" if seed % 5 == 0 else None}
        statuses.append(quietly(solved, random_loss(seed), **options).status)
    assert statuses.count("optimal") >= 14
