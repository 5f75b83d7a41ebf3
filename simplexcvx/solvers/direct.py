"""The closed form of simplex least squares ([MPRS] B.1).

With s = sqrt(w), K̃ = s K s and λ = 1/(2C), the weighted problem is ridge regression on K̃:
the scaled residuals are R = λ (K̃ + λI)⁻¹ (s Y − s bᵀ), and b makes sᵀR = 0. The
leave-one-out residuals follow Rifkin and Lippert, *Notes on Regularized Least Squares* (2007).
"""

import numpy as np
from scipy import linalg, sparse

from ..basics import memory
from ..basics.checks import dense
from ..basics.coding import Array
from ..certificate import Candidate
from ..data.data import Data
from ..data.equal_rows import first_copies
from ..data.gram import require_matrices
from .request import Candidates, Request
from .workspace import Spectrum, Workspace

LARGEST_WORK = 2**31 - 1


def run(request: Request) -> Candidates:
    data = request.data
    if _in_feature_space(data) or request.workspace.spectrum:
        coef, b, residuals = _by_spectrum(data, spectrum(data, request.workspace), request.C)
    else:
        coef, b, residuals = _by_cholesky(data, request.C)
    A = 2 * request.C * data.weights[:, None] * residuals
    to_classes = data.codes.T
    yield Candidate(A @ to_classes / data.scale, coef @ to_classes, b @ to_classes, 1)


def _by_cholesky(data: Data, C: float) -> tuple[Array, Array, Array]:
    """One C in the kernel space, at a tenth of the cost of an eigendecomposition."""
    require_matrices(data.n, 2)
    ridge = 1 / (2 * C * data.weights)
    H = data.gram.matrix.copy()
    H.flat[:: data.n + 1] += ridge
    right = np.column_stack([data.codes[data.y], np.ones(data.n)])
    solved = linalg.cho_solve(linalg.cho_factor(H.T, overwrite_a=True), right)
    A, ones = solved[:, :-1], solved[:, -1:]
    b = A.sum(axis=0) / ones.sum() * data.fit_intercept
    A = A - ones * b
    return data.gram.coef_of(A), b, ridge[:, None] * A


def _in_feature_space(data: Data) -> bool:
    return data.linear and data.gram.width <= data.n


def _origin(data: Data) -> Array:
    """An intercept absorbs any shift of the features, and centred ones lose fewer digits."""
    return data.fit_intercept * (data.weights @ data.X) / data.weights.sum()


def spectrum(data: Data, workspace: Workspace) -> Spectrum:
    workspace.spectrum = workspace.spectrum or _decompose(data)
    return workspace.spectrum


def _decompose(data: Data) -> Spectrum:
    """K̃ by its eigenvectors; in the feature space, by the SVD of s X."""
    s = np.sqrt(data.weights)[:, None]
    if _in_feature_space(data):
        n, p = data.X.shape
        way_out = "Use solver='pegasos', or fewer features."
        memory.require(3.0 * n * p + 5 * p * p, f"the SVD of {n:,} x {p:,} features", way_out)
        U, singular, Vt = np.linalg.svd(s * (dense(data.X) - _origin(data)), full_matrices=False)
        return Spectrum(U, singular**2, Vt.T * singular)
    require_matrices(data.n, 4)
    # The quicker driver counts its work space in 32 bits, which overflows from 32,767 rows.
    driver = "evd" if 1 + 6 * data.n + 2 * data.n**2 <= LARGEST_WORK else "evr"
    e, U = linalg.eigh((s * data.gram.matrix * s.T).T, overwrite_a=True, driver=driver)
    return Spectrum(U, np.maximum(e, 0), None)


def _by_spectrum(data: Data, decomposed: Spectrum, C: float) -> tuple[Array, Array, Array]:
    U, e, V = decomposed
    s = np.sqrt(data.weights)[:, None]
    (R,), (b,), _ = _residuals(data, U, e, np.array([C]))
    if V is None:
        return data.gram.coef_of(2 * C * s * R), b[0], R / s
    inside = U.T @ (s * (data.codes[data.y] - b))
    W = V @ (inside / (e[:, None] + 1 / (2 * C)))
    return W, b[0] - _origin(data) @ W, R / s


def left_out_residuals(data: Data, workspace: Workspace, Cs: Array) -> Array:
    """c_y_i − f(x_i) with f trained without row i and its copies, for each C along axis 0."""
    U, e, _ = spectrum(data, workspace)
    R, _, explained = _residuals(data, U, e, Cs)
    # R = H·sY for a symmetric H, and leaving row i out divides its residual by H_ii.
    squares = U**2
    diagonal = (1 / (1 + 2 * np.outer(Cs, e))) @ squares.T
    if U.shape[1] < data.n:
        diagonal += 1 - squares.sum(axis=1)
    residuals, kept = R / np.sqrt(data.weights)[:, None], diagonal[:, :, None] - explained
    # Copies act as one row with their mean code, whose leverage 1 − H_ii is the sum of theirs.
    rows = data.gram.matrix if data.X is None else data.X
    group = np.unique(first_copies(rows, precomputed=data.X is None), return_inverse=True)[1]
    members = sparse.csr_array((np.ones(data.n), (group, np.arange(data.n))))
    shares = (data.weights / (members @ data.weights)[group])[:, None]
    for r, h in zip(residuals, kept):
        mean = (members @ (shares * r))[group]
        r += mean / (members @ h - (np.bincount(group) - 1)[:, None])[group] - mean
    return residuals


def _residuals(data: Data, U: Array, e: Array, Cs: Array) -> tuple[Array, Array, Array]:
    """For each C: R, b, and the part of H_ii that the intercept removes."""
    s = np.sqrt(data.weights)[:, None]
    targets = s * np.column_stack([data.codes[data.y], np.ones(data.n)])  # sY, and s itself
    inside = U.T @ targets
    left = inside[:, None, :] / (1 + 2 * np.outer(e, Cs))[:, :, None]
    R = (U @ left.reshape(len(e), -1)).reshape(data.n, len(Cs), data.T).transpose(1, 0, 2)
    if U.shape[1] < data.n:
        R += targets - U @ inside
    R, ones = R[:, :, :-1], R[:, :, -1:]
    share = data.fit_intercept / (s.T @ ones)
    b = share * (s.T @ R)
    return R - ones * b, b, share * ones**2
