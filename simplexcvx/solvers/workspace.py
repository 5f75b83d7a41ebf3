"""What outlives a solve, so that a path over C, or a series of certificates, pays for it once."""

from dataclasses import dataclass
from typing import NamedTuple

from ..basics.coding import Array
from ..certificate import Candidate
from .factor import Factor


class Spectrum(NamedTuple):
    """Least squares' weighted kernel, as U diag(e) Uᵀ."""

    U: Array
    e: Array
    V: Array | None  # in the feature space: the right singular vectors, times sqrt(e)


class OwnOptimum(NamedTuple):
    """What supplies the other bound to `certify`. It is a point, since a bound would go stale."""

    point: Candidate
    C: float
    tol: float
    gap: float
    reason: str  # why its solve fell short, if it did


@dataclass
class Workspace:
    factor: Factor | None = None  # ADMM's
    spectrum: Spectrum | None = None
    optimum: OwnOptimum | None = None
