"""The linear step of ADMM:  V ↦ (X, b)  with  scale·K X + b = ρ(V − X)."""

import numpy as np

from ...basics.coding import Array, centre, centre_fully
from ..factor import Factor
from ..request import GaveUp, Request


class Resolvent:
    """It moves the working `rows` of X. With an intercept, the columns of X sum to 0.

    The factor is applied only to the change in V since the last `refine`, so its error fades as
    the iteration converges.
    """

    def __init__(self, request: Request, rho: float, working: Array):
        self._data, self._rho, self._scale = request.data, rho, request.dual.scale
        self._factor = _factor_for(request, self._scale / rho, working)
        self.rows = self._factor.rows
        self._ones = self._factor.solve(np.ones((len(self.rows), 1)))[:, 0]

    def __call__(self, V: Array) -> tuple[Array, Array]:
        X = self._image + centre(self._factor.solve(V - self._anchor))
        if not self._data.fit_intercept:
            return X, np.zeros(V.shape[1])
        b = (X.sum(axis=0) + self._other_sums) / self._ones.sum()
        return X - np.outer(self._ones, b), self._rho * b

    def refine(self, V: Array, X: Array, b: Array) -> Array:
        """Correct a guess (X, b) of the step from V against K itself, and start anew from there.

        X has every row. Return its scores.
        """
        gram, moving = self._data.gram, X[self.rows]
        S = gram.scores(centre_fully(gram.coef_of(self._scale * X))) + b
        correction = centre(self._factor.solve(V - moving - S[self.rows] / self._rho))
        self._anchor, self._image = V, moving + np.outer(self._ones, b / self._rho) + correction
        self._other_sums = np.delete(X, self.rows, axis=0).sum(axis=0)
        return S

    def pruned(self, X: Array, B: Array) -> Array:
        """X with no coefficient in the rows where B is constant. The other rows make up for them.

        Without this, the driver would need further iterations and a factor to prune the model.
        """
        unused, X = np.flatnonzero(~centre(B[self.rows]).any(axis=1)), X.copy()
        if 0 < len(unused) < len(self.rows) / 4:
            responses = self._factor.solve(1.0 * (self.rows[:, None] == self.rows[unused]))
            X[self.rows] -= responses @ np.linalg.solve(responses[unused], X[self.rows[unused]])
            X[self.rows[unused]] = 0
        return X


def _factor_for(request: Request, weight: float, working: Array) -> Factor:
    """The last factor with more rows, if that will do, or else a new one."""

    def check_time() -> None:
        if request.seconds_left() <= 0:
            raise GaveUp("ran out of time")

    workspace = request.workspace
    factor, workspace.factor = workspace.factor, None
    if factor is None or abs(factor.weight / weight - 1) > 1e-12 or not working[factor.rows].all():
        del factor  # two at once might not fit
        factor = Factor(request.data.gram.matrix, weight)
    factor.extend(np.setdiff1d(np.flatnonzero(working), factor.rows), check_time)
    workspace.factor = factor
    return factor
