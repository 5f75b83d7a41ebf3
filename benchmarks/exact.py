"""Both bounds of a solution, recomputed with 100 digits. It shares no code with the library."""

from dataclasses import dataclass, field
from decimal import Decimal, localcontext

import numpy as np

ZERO, ONE, INFINITY = Decimal(0), Decimal(1), Decimal("Infinity")
SCATTER = ("hinge", "squared_hinge", "logistic")
MARGIN = ("ww", "cs")
SMOOTH = ("softmax", "exponential")
NORMS = {
    "l1": lambda v: abs(v).sum(),
    "group": lambda v: (v @ v).sqrt(),
    "sup": lambda v: abs(v).max(),
}


def exactly(values):
    return np.frompyfunc(lambda value: Decimal(float(value)), 1, 1)(values)


@dataclass
class Case:
    """A problem. `kind` is a formulation or a Scatter loss, and y runs over 0, ..., T − 1."""

    kind: str
    X: np.ndarray
    y: np.ndarray
    C: float
    weights: np.ndarray | float = 1.0
    intercept: bool = False
    nu: float = 1.0
    #: The kernel's arguments. "precomputed" stands for the inner products of X.
    kernel: dict = field(default_factory=lambda: {"kernel": "linear"})
    penalty: str | None = None
    l1_ratio: float = 1.0


def exact_bounds(case, solution):
    """The dual value of `alpha`, made exactly feasible, and the primal value of `coef`."""
    with localcontext(prec=100, Emin=-(10**15), Emax=10**15):
        K = kernel_matrix(exactly(case.X), **case.kernel)
        cost = exactly(case.C) * exactly(case.weights * np.ones(len(case.y)))
        own = case.y[:, None] == np.arange(case.y.max() + 1)
        return dual_value(case, K, cost, own, solution), primal_value(case, K, cost, own, solution)


def exact_objective(case, solution):
    with localcontext(prec=100, Emin=-(10**15), Emax=10**15, traps=[]):  # an overflow is infinity
        K = kernel_matrix(exactly(case.X), **case.kernel)
        cost = exactly(case.C) * exactly(case.weights * np.ones(len(case.y)))
        return primal_value(case, K, cost, case.y[:, None] == np.arange(case.y.max() + 1), solution)


def kernel_matrix(X, kernel, gamma=1.0, degree=1, coef0=0.0):
    if kernel == "rbf":
        K, (i, j) = np.full((len(X), len(X)), ONE), np.triu_indices(len(X), 1)  # exp is slow
        K[i, j] = K[j, i] = np.exp(-Decimal(gamma) * ((X[i] - X[j]) ** 2).sum(axis=1))
        return K
    return (Decimal(gamma) * (X @ X.T) + Decimal(coef0)) ** degree


def centred(A):
    return A - A.sum(axis=-1, keepdims=True) / A.shape[-1]


def positive(A):
    return np.maximum(A, ZERO)


def codes(T):
    """[MPRS] Algorithm 1."""
    if T == 2:
        return np.array([[ONE], [-ONE]])
    m = ONE / (T - 1)
    rest = np.c_[[-m] * (T - 1), codes(T - 1) * (1 - m * m).sqrt()]
    return np.array([[ONE] + [ZERO] * (T - 2), *rest])


def primal_value(case, K, cost, own, solution):
    T = own.shape[1]
    m, coef = ONE / (T - 1), centred(exactly(solution.coef.T))
    if case.kernel["kernel"] == "linear":
        S, norm = exactly(case.X) @ coef, (coef**2).sum()
    else:
        S = K @ coef
        norm = (coef * S).sum()
    S = S + centred(exactly(solution.intercept))

    if case.kind in SCATTER:
        t = Decimal(solution.rho) - S[own]
        if case.kind == "logistic":
            loss = positive(t) + np.array([(1 + (-abs(each)).exp()).ln() for each in t])
        else:
            loss = positive(t) ** (1 if case.kind == "hinge" else 2)
        return norm / 2 - T * Decimal(solution.rho) + cost @ loss

    constrained = {"sh-full": S, "sh-reduced": S[~own]}.get(case.kind)
    if constrained is not None and constrained.min() < -m:
        return INFINITY
    if case.kind == "sc":
        loss = (positive(m + S) * ~own).sum(axis=1)
    elif case.kind in MARGIN:
        hinges = positive(1 - S[own][:, None] + S) * ~own
        loss = hinges.sum(axis=1) if case.kind == "ww" else hinges.max(axis=1)
    elif case.kind == "softmax":
        top = S.max(axis=1)
        loss = top + [each.ln() for each in np.exp(S - top[:, None]).sum(axis=1)] - S[own]
    elif case.kind == "exponential":
        loss = np.exp(S[~own]).reshape(len(S), -1).sum(axis=1)
    elif case.kind == "ls":
        loss = ((codes(T)[case.y] - S @ codes(T) / (T * m)) ** 2).sum(axis=1)
    else:
        loss = positive(1 - S[own])
    if case.kind == "sh-soft":
        loss = loss + Decimal(case.nu) * (positive(-m - S) * ~own).sum(axis=1)
    r = Decimal(case.l1_ratio) if case.penalty else ZERO
    sparse = r * sum(map(NORMS[case.penalty], coef)) if r else ZERO
    return (1 - r) * norm / (2 * T * m) + sparse + cost @ loss


def dual_value(case, K, cost, own, solution):
    T, alpha = own.shape[1], exactly(solution.alpha)
    m = ONE / (T - 1)
    if case.kind in SCATTER:
        return scatter_dual_value(case, K, cost, own, alpha)
    if case.kind in MARGIN:
        return margin_dual_value(case, K, cost, own, alpha)
    if case.kind == "ls":
        A = alpha - np.outer(cost, alpha.sum(axis=0)) / cost.sum() * case.intercept
        gain = (A * codes(T)[case.y]).sum() - ((A**2).sum(axis=1) / (4 * cost)).sum()
        return gain - (A * (K @ A)).sum() / 2

    C, zeros = cost[:, None], np.full(own.shape, ZERO)
    lower, upper = {
        "sc": (-C * ~own, zeros),
        "sh-full": (C * own, zeros + INFINITY),
        "sh-reduced": (zeros, np.where(own, C, INFINITY)),
        "sh-relaxed": (zeros, C * own),
        "sh-soft": (zeros, np.where(own, C, Decimal(case.nu) * C)),
    }[case.kind]
    B = -alpha if case.kind == "sc" else own * alpha[:, None] if alpha.ndim == 1 else alpha
    B = np.minimum(np.maximum(B, lower), upper)
    if case.intercept:
        common = min(max(B.sum() / T, lower.sum(axis=0).max()), upper.sum(axis=0).min())
        B = np.array([with_sum(*column, common) for column in zip(B.T, lower.T, upper.T)]).T
    if case.kind == "sh-full":
        gain = (1 + m) * cost.sum() - m * B.sum()
    else:
        gain = B[own].sum() - m * B[~own].sum()
    if case.penalty:
        return penalised_dual_value(case, gain, exactly(case.X).T @ B)
    A = B @ codes(T)
    return gain - (A * (K @ A)).sum() / 2


def penalised_dual_value(case, gain, G):
    """The better of two bounds: B scaled into the dual ball, or charged for its distance."""
    r, T = Decimal(case.l1_ratio), G.shape[1]
    norms = [dual_norm(case.penalty, g) for g in G]
    scaled = gain * r / max(*norms, r)
    if r == 1:
        return scaled
    squares = (least_squared_distance(case.penalty, g, r) for g, x in zip(G, norms) if x > r)
    return max(scaled, gain - sum(squares) * T / (2 * (1 - r) * (T - 1)))


def dual_norm(penalty, g):
    """The least over all shifts of g."""
    middle = sorted(g)[len(g) // 2]
    if penalty == "group":
        return NORMS["group"](centred(g))
    return (max(g) - min(g)) / 2 if penalty == "l1" else abs(g - middle).sum()


def least_squared_distance(penalty, g, r):
    """From the shifts of g to the dual ball of radius r, by a ternary search."""
    if penalty == "group":
        return (dual_norm(penalty, g) - r) ** 2

    def squared(c):
        sizes = sorted(abs(g + c), reverse=True)
        if penalty == "l1":
            return sum(max(x - r, ZERO) ** 2 for x in sizes)
        level = max(ZERO, *((sum(sizes[:k]) - r) / k for k in range(1, len(g) + 1)))
        return sum(min(x, level) ** 2 for x in sizes)

    low, high = -max(g), -min(g)
    for _ in range(100):
        step = (high - low) * Decimal("0.382")
        low, high = (
            (low, high - step) if squared(low + step) < squared(high - step) else (low + step, high)
        )
    return squared(low)


def scatter_dual_value(case, K, cost, own, alpha):
    T, zeros = own.shape[1], cost * 0
    upper = zeros + INFINITY if case.kind == "squared_hinge" else cost
    alpha = np.minimum(positive(alpha), upper)
    for rows in own.T if case.intercept else [slice(None)]:
        alpha[rows] = with_sum(alpha[rows], zeros[rows], upper[rows], 1 if case.intercept else T)
    s = alpha / cost
    if case.kind == "logistic":
        conjugate = [sum(p * p.ln() for p in (each, 1 - each) if p > 0) for each in s]
    else:
        conjugate = s**2 / 4 * (case.kind == "squared_hinge")
    A = centred(own * alpha[:, None])
    return -(A * (K @ A)).sum() / 2 - cost @ conjugate


def margin_dual_value(case, K, cost, own, alpha):
    """Each wrong class has the weight −alpha. An intercept's equality is not repaired here."""
    assert not case.intercept
    a, C = positive(-alpha) * ~own, cost[:, None]
    a = np.minimum(a, C) if case.kind == "ww" else a * C / np.maximum(a.sum(axis=1)[:, None], C)
    A = (own * a.sum(axis=1)[:, None] - a) @ codes(own.shape[1])
    return a.sum() - (A * (K @ A)).sum() / 2


def with_sum(x, lower, upper, wanted):
    """x moved inside its bounds, so that it adds up to `wanted`. Large entries move most."""
    miss = wanted - x.sum()
    if abs(miss) <= abs(x).sum() * Decimal("1e-90"):
        return x
    room = np.minimum(upper - x if miss > 0 else x - lower, abs(x) + abs(miss))
    assert room.sum() >= abs(miss) * (1 - Decimal("1e-60"))
    return x + miss * room / room.sum()
