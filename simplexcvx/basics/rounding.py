"""Every allowance for rounding that the bounds make.

An allowance goes by the size of what was added up, never by the result: terms that cancel leave
their rounding behind. Each is a worst case to first order (Higham, *Accuracy and Stability of
Numerical Algorithms*, chapters 3 and 4). Errors cannot be trusted to average out, since equal
terms round alike. `benchmarks/soundness.py` checks the whole against exact arithmetic.
"""

from math import isqrt
from typing import Any

import numpy as np
from scipy import sparse

from .coding import Array

EPS = float(np.finfo(float).eps)  # one rounding is off by at most half of this

#: A sum of the terms of an objective. NumPy adds pairwise, so one term in a million meets at most
#: 32 roundings. The rest is for forming the term, as C·w·loss.
SUM = 20 * EPS

#: An entry of a kernel that the user computed, as a share of sqrt(k(x, x)·k(z, z)). The rounded
#: matrix need not be semidefinite; the bounds hold for every semidefinite one that lies this near.
GIVEN_ENTRY = 2 * EPS

#: An equation of a conic program is taken as met if it holds to this share of its own terms.
EQUATION = 16 * EPS

#: The allowances alone can hold the bounds this far apart, relative to the objective.
LEAST_GAP = 1e-13


def sum_up(*terms: Array | float) -> float:
    """A number that is no less than the exact sum of all the entries of `terms`."""
    total = sum(term.sum() + SUM * np.abs(term).sum() for term in map(np.ravel, terms))
    return np.inf if np.isnan(total) else float(total)


def sum_down(*terms: Array | float) -> float:
    """A number that is no more than that sum."""
    return -sum_up(*(-term for term in terms))


def column_sums(B: Array) -> tuple[Array, Array]:
    """The sum of each column, and its error."""
    columns = np.ascontiguousarray(B.T)  # NumPy adds pairwise only along contiguous rows
    return columns.sum(axis=1), SUM * np.abs(columns).sum(axis=1)


def product(A: Array, M: Any) -> tuple[Array, float]:
    """AᵀM in the precision of A, and its error as a share of |A|ᵀ|M|.

    The k rows are added in chunks of √k, so that a term meets 2√k roundings in place of k.
    """
    if sparse.issparse(M):
        return A.T @ M, _roundings((M != 0).sum(axis=0).max(), A.dtype)
    size = max(16, isqrt(len(A)))  # smaller chunks would cost time and gain little
    total, starts = A[:size].T @ M[:size], range(size, len(A), size)
    for start in starts:
        total += A[start : start + size].T @ M[start : start + size]
    return total, _roundings(min(size, len(A)) + len(starts), A.dtype)


def centring(T: int) -> float:
    """Centring a row over T classes, and scaling it, as a share of its largest entry."""
    return EPS * (2 + T / 4)


def coefficients(coef: Array, dtype: Any) -> float:
    """The same for a model. Extended precision can measure what its centring left."""
    T = coef.shape[1]
    if dtype is float:
        return centring(T)
    if coef.dtype != float:  # it was centred in that precision, and will not be scaled
        return _roundings(4 + T, dtype)
    left, largest = np.abs(coef.astype(dtype).mean(axis=1)), np.abs(coef).max(axis=1)
    return float(np.max(left / np.where(largest > 0, largest, 1))) + _roundings(T, dtype) + EPS / 2


def rbf_entries(exponents: Array, p: int, dtype: Any) -> Array:
    """e, such that an RBF entry is off by sqrt(e_i·e_j) of itself, given each row's γ‖x‖².

    Its exponent 2γ⟨x, z⟩ − γ‖x‖² − γ‖z‖² cancels: three sums over p features, each with a few
    roundings before and after. Then comes that of the exponential.
    """
    return 4 * exponents * _roundings(p + 4, dtype) + _roundings(8, dtype)


def single_precision(diagonal: Array) -> Array:
    """d, such that rounding K to float32 changes aᵀKa by about Σ d_i a_i² at most.

    This is an estimate, and enters no bound. Independent errors in n×n entries have a spectral norm
    of about √n times their size.
    """
    return np.sqrt(len(diagonal)) * _roundings(1, np.float32) * diagonal


def polynomial_entry(degree: int, p: int, dtype: Any) -> float:
    """As a share of sqrt(k(x, x)·k(z, z)). The power multiplies the error of its base."""
    return _roundings(degree * (p + 2) + 2, dtype)


def finished_scores(scores: Array, intercept: Array) -> Array:
    """Per row: adding the intercept, and comparing a score with 1 or the rounded 1/(T−1)."""
    T = len(intercept)
    return 2 * EPS * np.abs(scores).max(axis=1) + centring(T) * np.abs(intercept).max()


def piece(length: int) -> float:
    """An affine piece of a user's loss: its sum, and the roundings of reading its coefficients."""
    return _roundings(length + 8, float)


def atom(inputs: int) -> float:
    """The value or a slope of a smooth atom: a few library functions, and a sum over its inputs."""
    return _roundings(16 + 2 * inputs, float)


def penalty(T: int) -> float:
    """A norm of T coefficients, as a share of itself. Each is off by what its centring left."""
    return T * centring(T) + _roundings(T + 4, float)


def factor_error(Q: Array, R: Array) -> Array:
    """A bound on each entry of Q − RᵀR, for a computed factor R."""
    return np.abs(Q - R.T @ R) + _roundings(len(R) + 2, float) * (np.abs(R).T @ np.abs(R))


def off_box(B: Array) -> float:
    """The mass by which B may overstep its box, whose bounds C·w_i are rounded products."""
    return EPS * float(np.abs(B).sum())


def repair(mass: float, slope: float, curvature: float) -> float:
    """What the dual value may lose when `mass` is moved to make a point exactly feasible."""
    return mass * slope + curvature * mass**2 / 2


def _roundings(count: int, dtype: Any) -> float:
    return float(count * np.finfo(dtype).eps / 2)
