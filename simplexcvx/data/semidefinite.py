"""The check of a kernel matrix that is not semidefinite by construction."""

import numpy as np
from scipy import linalg

from ..basics import rounding
from ..basics.coding import Array
from ..kernels import blocks


def is_single_precision(K: Array) -> bool:
    """Whether K was rounded to float32, whatever its type is now.

    Its entries then fit into 24 bits, and some need the last of them. Whole numbers below 2²⁴ are
    no sign of rounding. The diagonal is left out, since a ridge may have been added later.
    """
    needs_all = False
    for rows in blocks(len(K), len(K)):
        block = np.where(np.arange(len(K))[rows, None] == np.arange(len(K)), 0, K[rows])
        significands = np.frexp(block)[0] * 2**24
        if (significands % 1).any():
            return False
        needs_all |= bool(((significands % 2 > 0) & (significands != block)).any())
    return needs_all


def make_semidefinite(K: Array, kernel: str) -> tuple[Array, float]:
    """Replace K by the nearest semidefinite matrix, if only rounding sets them apart.

    Return the eigenvectors that were removed, and the size of the lowest eigenvalue among them.
    """
    n, name = len(K), {"poly": "polynomial"}.get(kernel, kernel)
    asymmetry = max(np.abs(K[rows] - K[:, rows].T).max() for rows in blocks(n, n))
    if asymmetry > 1e-5 * max(K.max(), -K.min()):
        raise ValueError(
            f"The {name} kernel matrix is not symmetric: K and K.T differ by up to "
            f"{asymmetry:.3g}. Give k(x_i, x_j) with rows and columns in the same order."
        )
    K += K.T
    K /= 2
    trace = np.abs(K.diagonal()).sum()
    shifted = K.copy()
    shifted.flat[:: n + 1] += 2 * n * rounding.GIVEN_ENTRY * K.diagonal() + 1e-300
    if linalg.lapack.dpotrf(shifted.T, overwrite_a=True)[1] == 0:
        return np.empty((n, 0)), 0.0  # semidefinite as far as float64 can tell
    del shifted
    values, vectors = linalg.eigh(K, subset_by_value=(-np.inf, 0), driver="evr")
    if values.size and values[0] < -1e-6 * trace:  # beyond the rounding of float32
        cure = (
            "Use coef0 >= 0."
            if name == "polynomial"
            else "Use a valid kernel, centre the features before you take distances, "
            "or clip the negative eigenvalues yourself."
        )
        raise ValueError(
            f"The {name} kernel matrix is not positive semidefinite: it has an eigenvalue "
            f"of {values[0]:.3g}, so the problem is not convex. {cure}"
        )
    for rows in blocks(n, n):
        K[rows] -= (vectors[rows] * values) @ vectors.T
    return vectors, float(-values.min(initial=0))
