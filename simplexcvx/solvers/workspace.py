"""Factorisations that outlive a solve, so that a path over C pays for each once."""

from dataclasses import dataclass
from typing import NamedTuple

from ..basics.coding import Array
from .factor import Factor


class Spectrum(NamedTuple):
    """Least squares' weighted kernel, as U diag(e) Uᵀ."""

    U: Array
    e: Array
    V: Array | None  # in the feature space: the right singular vectors, times sqrt(e)


@dataclass
class Workspace:
    factor: Factor | None = None  # ADMM's
    spectrum: Spectrum | None = None
