"""Random extensions, judged from the model that is returned. It needs no data.

Each seed draws penalties and constraints on `coef`, `scores`, `scores_at`, `loss` and a variable of
the user's own. Some of the points nearly coincide. NumPy then checks, from `decision_function` and
`coef` alone, that the constraints hold and that the objective is the model's. The lower bound is
held against a plain CVXPY statement on a basis that is computed with 100 digits.

Exits with 1 if any of that fails.
"""

import argparse
import sys
import warnings
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal, localcontext
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
from common import header, problem, row
from exact import exactly, kernel_matrix
from joblib import Parallel, delayed
from scipy.special import logsumexp

SKEW = np.array([[2.0, -1.5, 0.5], [0, 2, -1], [0, 0, 2]])  # its symmetric part is definite


#: Convex functions of a vector, in CVXPY for us, in CVXPY for the plain statement, and in NumPy.
ATOMS = {
    "norm1": (cp.norm1, cp.norm1, lambda x: np.abs(x).sum()),
    "norm2": (cp.norm, cp.norm, np.linalg.norm),
    "squares": (cp.sum_squares, cp.sum_squares, lambda x: x @ x),
    "max": (cp.norm_inf, cp.norm_inf, lambda x: np.abs(x).max()),
    "softmax": (cp.log_sum_exp, cp.log_sum_exp, logsumexp),
    "form": (
        lambda x: cp.quad_form(x[:3], cp.psd_wrap(SKEW)),
        lambda x: cp.quad_form(x[:3], (SKEW + SKEW.T) / 2),
        lambda x: x[:3] @ SKEW @ x[:3],
    ),
}
OURS, PLAIN, NUMPY = range(3)


@dataclass
class Term:
    """A penalty  level·g,  or a constraint  g ≤ level, g ≥ level  or  g = level."""

    quantity: str
    entries: np.ndarray  # random numbers, which choose among the quantity's entries
    atom: str | None  # None takes the first of those entries
    with_own: bool  # whether the user's variable is subtracted from them
    role: str
    level: float
    factor: float  # by which our statement multiplies both sides of a constraint

    def g(self, q, language):
        x = getattr(q, self.quantity)
        x = x.flatten("C")[self.entries % x.size]
        x = x - q.own if self.with_own else x
        return x[0] if self.atom is None else ATOMS[self.atom][language](x)

    def constraint(self, q, language):
        factor = self.factor if language == OURS else 1
        g, level = factor * self.g(q, language), factor * self.level
        return {"at most": g <= level, "at least": g >= level, "equal": g == level}[self.role]


@dataclass
class Case:
    formulation: str
    X: np.ndarray
    y: np.ndarray
    C: float
    kernel: dict
    intercept: bool
    Z: np.ndarray  # new points, of which the first is a training row
    h: float  # the distance from each to its neighbour
    terms: list[Term]

    @property
    def neighbours(self):
        return self.Z + self.h * np.eye(self.Z.shape[1])[0]

    @property
    def points(self):
        """The basis of f under a kernel."""
        return np.r_[self.X, self.Z[1:], self.neighbours]

    def objective(self, q, language):
        """Without ½‖f‖², and with a charge that keeps the user's variable bounded."""
        penalties = (t.level * t.g(q, language) for t in self.terms if t.role == "penalty")
        return sum(penalties, start=0.1 * ATOMS["squares"][language](q.own))

    def constraints(self, q, language):
        return [term.constraint(q, language) for term in self.terms if term.role != "penalty"]

    def losses(self, S, xp):
        """Of each row. `xp` is CVXPY or NumPy."""
        own, m = np.eye(S.shape[1])[self.y], 1 / (S.shape[1] - 1)
        if self.formulation == "sc":
            return xp.sum(xp.multiply(1 - own, xp.maximum(m + S, 0)), axis=1)
        return xp.maximum(1 - xp.sum(xp.multiply(own, S), axis=1), 0)

    def hull(self, S):
        """The scores that must be at least −m."""
        return [S[np.eye(S.shape[1])[self.y] == 0]] * (self.formulation == "sh-reduced")


def draw_term(rng):
    quantity = rng.choice(["coef", "scores", "at", "slopes", "slopes", "loss"])
    role = rng.choice(["penalty", "at most", "at least", "equal"], p=[0.35, 0.25, 0.3, 0.1])
    atom, with_own = rng.choice(list(ATOMS)), rng.random() < 0.25
    if quantity == "loss":  # it is convex, so only what rises with it is convex too
        role, with_own = rng.choice(["penalty", "at most"]), False
        atom = rng.choice(list(ATOMS)[:-1])
    level = rng.uniform(0.1, 1) + (atom == "softmax" and role == "at most") * 1.5
    if role in ("at least", "equal"):
        atom, level = None, rng.uniform(-0.2, 0.4)
    factor = 10 ** (rng.uniform(-8, 4) * (rng.random() < 0.3))
    return Term(quantity, rng.integers(10**6, size=4), atom, with_own, role, level, factor)


def draw(seed):
    rng = np.random.default_rng(seed)
    T, p = rng.integers(2, 5), rng.integers(2, 5)
    y = np.arange(rng.integers(2 * T, 15)) % T
    X = rng.normal(size=(T, p))[y] + rng.normal(size=(len(y), p))
    if rng.random() < 0.3:
        X[-1] = X[0] + 10 ** rng.uniform(-8, -2) * rng.integers(2)
    kernels = [
        {"kernel": "linear"},
        {"kernel": "rbf", "gamma": 10 ** rng.uniform(-1, 0)},
        {"kernel": "poly", "gamma": 0.5, "degree": 2, "coef0": 1.0},
    ]
    return Case(
        rng.choice(["sc", "sh-relaxed", "sh-reduced"]),
        X,
        y,
        10 ** rng.uniform(-1, 1),
        kernels[rng.choice(3, p=[0.25, 0.6, 0.15])],
        bool(rng.integers(2)),
        np.r_[X[1:2], rng.normal(size=(2, p))],
        10 ** rng.uniform(-7, -1),
        [draw_term(rng) for _ in range(rng.integers(1, 4))],
    )


def solved(case):
    """Our solution, and the value of the user's variable."""
    task = problem(
        case.formulation, case.X, case.y, case.C, fit_intercept=case.intercept, **case.kernel
    )
    p = task.primal(extra=case.points[len(case.y) :])
    at = p.scores_at(case.Z)
    slopes, own = (p.scores_at(case.neighbours) - at) / case.h, cp.Variable(4)
    q = SimpleNamespace(coef=p.coef, scores=p.scores, at=at, slopes=slopes, loss=p.loss, own=own)
    extended = p.extend(penalty=case.objective(q, OURS), constraints=case.constraints(q, OURS))
    return extended.solve(), own.value


def coordinates(case):
    """Of `points` in an orthonormal basis, as decimals. They are the points, if f is linear."""
    if case.kernel["kernel"] == "linear":
        return exactly(case.points)
    rest, columns = kernel_matrix(exactly(case.points), **case.kernel), []
    while rest[(k := rest.diagonal().argmax()), k] > 1e-60:
        columns.append(rest[k] / rest[k, k].sqrt())
        rest = rest - np.outer(columns[-1], columns[-1])
    return np.array(columns).T


def plain_optimum(case):
    """The optimum according to Clarabel, or infinity if it finds none."""
    n, T = len(case.y), case.y.max() + 1
    with localcontext(prec=100):
        F = coordinates(case)
        of_Z = F[[1, n, n + 1]]
        F, of_Z, of_slopes = (x.astype(float) for x in (F, of_Z, (F[-3:] - of_Z) / Decimal(case.h)))
    W, b = cp.Variable((F.shape[1], T)), cp.Variable((1, T))
    coef, constraints = W, [cp.sum(b) == 0 if case.intercept else b == 0]
    if case.kernel["kernel"] != "linear" and any(t.quantity == "coef" for t in case.terms):
        coef = cp.Variable((len(F), T))
        constraints += [W == F.T @ coef]
    S = F[:n] @ W + b
    q = SimpleNamespace(coef=coef.T, scores=S, at=of_Z @ W + b, slopes=of_slopes @ W)
    q.loss, q.own = case.losses(S, cp), cp.Variable(4)
    constraints += [cp.sum(coef, axis=1) == 0, *(each >= -1 / (T - 1) for each in case.hull(S))]
    cost = cp.sum_squares(W) * (T - 1) / (2 * T) + case.C * cp.sum(q.loss)
    plain = cp.Problem(
        cp.Minimize(cost + case.objective(q, PLAIN)), constraints + case.constraints(q, PLAIN)
    )
    try:
        plain.solve("CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    except cp.SolverError:
        return np.inf
    return plain.value if plain.status == cp.OPTIMAL else np.inf


def faults(case, solution, own):
    """What is wrong with a solution that has bounds."""
    scores, coef, T = solution.decision_function, solution.coef, len(solution.classes)
    S, at = scores(case.X), scores(case.Z)
    q = SimpleNamespace(coef=coef, scores=S, at=at, slopes=(scores(case.neighbours) - at) / case.h)
    q.loss, q.own = case.losses(S, np), own
    linear = case.kernel["kernel"] == "linear"
    K = np.eye(coef.shape[1]) if linear else kernel_matrix(exactly(case.points), **case.kernel)
    with localcontext(prec=100):
        squared_norm = float((exactly(coef) @ (exactly(K) if linear else K) * exactly(coef)).sum())
    # This is generous for the rounding of one score, which a slope divides by h.
    rounding = 1e-13 * (1 + np.abs(coef).sum() * float(np.abs(K).max()) + np.abs(S).max())

    if any(each.min() < -1 / (T - 1) - rounding for each in case.hull(S)):
        yield "the hull is broken"
    for term in (term for term in case.terms if term.role != "penalty"):
        excess = term.g(q, NUMPY) - term.level
        excess = {"at most": excess, "at least": -excess, "equal": abs(excess)}[term.role]
        if excess > rounding / (case.h if term.quantity == "slopes" else 1):
            yield f"a constraint on {term.quantity} is broken by {excess:.1e}"
    value = squared_norm * (T - 1) / (2 * T) + case.C * q.loss.sum() + case.objective(q, NUMPY)
    above = solution.objective - value
    if above < 0 or (solution.status == "optimal" and above > 1e-6 * abs(value)):
        yield f"the objective is {solution.objective}, and the model's is {value}"
    if solution.lower_bound > (optimum := plain_optimum(case)) + 1e-7 * abs(optimum):
        yield f"the lower bound is {solution.lower_bound}, and the optimum is {optimum}"


def judged(seed):
    """The status of a seeded extension, and its faults."""
    case = draw(seed)
    with warnings.catch_warnings(action="ignore"):
        try:
            solution, own = solved(case)
        except (ValueError, RuntimeError):
            return "infeasible" if plain_optimum(case) == np.inf else "refused", []
        if solution.objective == np.inf or solution.status == "uncertified":
            return "uncertified", []
        return solution.status, list(faults(case, solution, own))


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--problems", type=int, default=1000)
    found = Parallel(-1)(map(delayed(judged), range(arguments.parse_args().problems)))
    for seed, (status, wrong) in enumerate(found):
        if wrong or status in ("refused", "uncertified"):
            print(f"seed {seed}: {status}", *wrong, sep="; ")
    counts = Counter(status for status, _ in found)
    counts["with a fault"] = sum(bool(wrong) for _, wrong in found)
    columns = ("optimal", "inaccurate", "uncertified", "infeasible", "refused", "with a fault")
    header(*columns)
    row(*(counts[each] for each in columns))
    sys.exit(counts["with a fault"] > 0)
