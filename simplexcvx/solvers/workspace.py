"""Factorisations that outlive a solve, so that a path over C pays for each once."""

from dataclasses import dataclass
from typing import NamedTuple

from ..coding import Array


class Inverse(NamedTuple):
    """The splitting method's M = (I + scale·K/ρ)⁻¹."""

    rho: float
    M: Array
    row_sums: Array


class Spectrum(NamedTuple):
    """Least squares' weighted kernel, as U diag(e) Uᵀ."""

    U: Array
    e: Array
    V: Array | None  # in the feature space: the right singular vectors, times sqrt(e)


@dataclass
class Workspace:
    inverse: Inverse | None = None
    spectrum: Spectrum | None = None
