"""A stand-in for the dual's Hessian: diagonal plus low rank. Arrays are T×n, as in `pg`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...basics import memory
from ...basics.coding import Array
from ...data.data import Data
from ..request import Request

CHEAP_RANK = 110  # up to about here, a step costs what NumPy's calls cost, whatever the rank


def centred(V: Array) -> Array:
    """Less the mean over the classes, which run along the first axis."""
    return V - np.add.reduce(V) * (1 / len(V))


class Metric(NamedTuple):
    """‖V‖² = Σ d·V² + ‖centred(V Fᵀ)‖², where FᵀF is the top of scale·K and d covers the rest."""

    F: Array
    d: Array

    def stiffened(self, factor: float) -> "Metric":
        return Metric(self.F, factor * self.d)

    @staticmethod
    def rank_for(data: Data, size: float, least: int) -> int:
        width = data.gram.width
        most = width if width < data.n else data.n // 2  # never a factorisation of K itself
        if data.linear and sparse.issparse(data.X):
            # A dense factor should not cost much more than the sparse product that it saves.
            most = min(most, max(CHEAP_RANK, 2 * data.X.nnz // data.n))
        rank = min(max(int(size * np.sqrt(data.n)), least), most)
        while rank > 1 and not memory.fits(rank * (5.0 * data.n + data.T * rank)):
            rank //= 2
        return rank

    @classmethod
    def sketched(cls, request: Request, times: Callable[[Array], Array], rank: int) -> "Metric":
        """`times` multiplies rows by scale·K."""
        data, rng = request.data, np.random.default_rng(0)
        F = _nystroem(times, rng.standard_normal((rank, data.n)))
        diagonal = request.dual.scale * data.gram.diagonal
        unit = diagonal.mean() or 1.0

        # d is the remainder's diagonal, times the top eigenvalue that the remainder has in that
        # scaling. Half of it will do, since few steps point that way, and `pg` notices if one does.
        d = np.maximum(diagonal - np.einsum("ri,ri->i", F, F), 1e-12 * unit)
        d += 0.01 * d.mean()
        V = rng.standard_normal((data.T, data.n))
        for _ in range(8):  # the power method
            V /= (np.linalg.norm(V) or 1.0) * np.sqrt(d)
            V = (times(V) - V @ F.T @ F) / np.sqrt(d)
        d *= np.linalg.norm(V) / 2

        # Where F holds all of K, d only keeps the projection well posed: a step may be about a
        # hundred times the width of the box, and Newton's system keeps five digits.
        cost = request.C * data.weights.mean()
        return cls(F, np.maximum(d, max(0.01 * data.m / cost, 1e-11 * data.n * unit)))


def _nystroem(times: Callable[[Array], Array], probes: Array) -> Array:
    """F with FᵀF ≤ scale·K, after one pass of the power method.

    From Halko, Martinsson and Tropp, *Finding Structure with Randomness* (2011), section 5.4.
    """
    basis = np.linalg.qr(times(probes).T)[0].T
    image = times(basis)
    values, vectors = np.linalg.eigh(image @ basis.T)
    kept = values > 1e-12 * abs(values[-1])
    if not kept.any():  # K is 0
        return 0 * image[:1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ image
