"""Which features a solver works on.

A feature can lower the objective only if its row of XᵀB has a dual norm above r. So a working set
holds the features in use, and the others with the largest dual norms.
"""

import numpy as np

from ...basics.coding import Array, centre
from ...data.data import Data
from ...penalties import Regulariser

# Both were set by trial, with benchmarks/sparse.py. The certificate does not depend on them.
SPARE = 40  # features beside those in use
GROWTH = 1.5  # times those in use


def dual_norms(data: Data, regulariser: Regulariser, B: Array) -> Array:
    B = centre(B)
    # A solver's point may not meet an intercept's equality yet, and large means would magnify that.
    B = B - data.fit_intercept * B.mean(axis=0)
    return regulariser.psi.dual_norm(data.gram.coef_of(B))


def first_norms(data: Data, regulariser: Regulariser) -> Array:
    """With no dual point yet, the features are ranked by how much their class means differ."""
    return dual_norms(data, regulariser, data.weights[:, None] * data.own)


def chosen(norms: Array, W: Array | None = None) -> Array:
    """The sorted indices of the features that the model W uses, and of the best others."""
    return _with_best(norms, np.flatnonzero(() if W is None else W.any(axis=1)))


def grown(features: Array, norms: Array, r: float) -> Array | None:
    """With the best of the other features that could lower the objective; None if none could."""
    larger = np.intersect1d(_with_best(norms, features), np.r_[features, np.flatnonzero(norms > r)])
    return larger if len(larger) > len(features) else None


def _with_best(norms: Array, kept: Array) -> Array:
    ranks = norms.copy()
    ranks[kept] = np.inf
    return np.sort(np.argsort(-ranks, kind="stable")[: int(GROWTH * len(kept)) + SPARE])


def spread(W: Array, features: Array, p: int) -> Array:
    """A row for each of the p features, with zeros outside the working set."""
    full = np.zeros((p, W.shape[1]))
    full[features] = W
    return full
