"""The penalties that select features. Each is a norm ψ of one feature's T coefficients.

The arrays here have a row for each feature. The coefficients in a row sum to 0, so a dual row G
counts only up to a constant, and a dual norm is the least over all G + c.
"""

from dataclasses import dataclass
from typing import Any, Self

import cvxpy as cp
import numpy as np

from .basics import checks
from .basics.coding import Array, centre

BISECTIONS = 40  # a shift is then right to 1e-12, and its error enters a bound squared


class L1:
    """The lasso. A feature may be used for some classes and not for others."""

    name, formula, polyhedral = "l1", "ψ(v) = Σ_y |v_y|", True

    def expression(self, W: cp.Expression) -> cp.Expression:
        return cp.norm1(W, axis=1)

    def norm(self, W: Array) -> Array:
        return np.abs(W).sum(axis=1)

    def prox(self, V: Array, step: Array | float) -> Array:
        return V - np.clip(V, -step, step)

    def dual_norm(self, G: Array) -> Array:
        return np.ptp(G, axis=1) / 2


class Group:
    """The group lasso. A feature is used for all classes or for none."""

    name, formula, polyhedral = "group", "ψ(v) = ‖v‖", False

    def expression(self, W: cp.Expression) -> cp.Expression:
        return cp.norm(W, 2, axis=1)

    def norm(self, W: Array) -> Array:
        return np.sqrt(np.einsum("jy,jy->j", W, W))

    def prox(self, V: Array, step: Array | float) -> Array:
        return V * (1 - step / np.maximum(self.norm(V)[:, None], step))

    def dual_norm(self, G: Array) -> Array:
        return self.norm(centre(G))


class Sup:
    """The sup-norm. A feature pays for its largest coefficient alone."""

    name, formula, polyhedral = "sup", "ψ(v) = max_y |v_y|", True

    def expression(self, W: cp.Expression) -> cp.Expression:
        return cp.norm_inf(W, axis=1)

    def norm(self, W: Array) -> Array:
        return np.abs(W).max(axis=1)

    def prox(self, V: Array, step: Array | float) -> Array:
        """Clip each row at the level that removes `step` from its absolute sum."""
        largest = np.cumsum(-np.sort(-np.abs(V), axis=1), axis=1)
        levels = (largest - step) / np.arange(1, V.shape[1] + 1)
        level = levels.max(axis=1, keepdims=True, initial=0)
        return np.clip(V, -level, level)

    def dual_norm(self, G: Array) -> Array:
        return np.abs(G - np.median(G, axis=1, keepdims=True)).sum(axis=1)


PENALTIES: dict[str, L1 | Group | Sup] = {each.name: each for each in (L1(), Group(), Sup())}


@dataclass(frozen=True)
class Regulariser:
    """(1 − r)·½‖f‖² + r·Σ_j ψ(W_j), which is  κ/2·‖W‖² + r·Σ_j ψ(W_j)."""

    psi: L1 | Group | Sup
    r: float
    kappa: float

    @classmethod
    def of(cls, penalty: Any, l1_ratio: Any, kernel: Any, scale: float = 1.0) -> Self | None:
        """From the user's arguments. It is None if they leave ½‖f‖² as it is."""
        checks.choice("penalty", penalty, (None, *PENALTIES))
        if (r := checks.positive("l1_ratio", l1_ratio, or_zero=True)) > 1:
            raise ValueError(f"l1_ratio must be between 0 and 1; got {l1_ratio!r}.")
        if penalty is None and r != 1:
            raise ValueError("l1_ratio is the share of a penalty: pass penalty too, or drop it.")
        if penalty and not (isinstance(kernel, str) and kernel == "linear"):
            raise ValueError(
                "A penalty selects features by their coefficients, and only the linear kernel has "
                "a coefficient for each feature. Use the linear kernel, or drop the penalty."
            )
        return cls(PENALTIES[penalty], r, (1 - r) / scale) if penalty and r else None

    def prox(self, V: Array, step: Array) -> Array:
        """The proximal map, with a step for each row. Its result need not be centred."""
        return self.psi.prox(V, step * self.r) / (1 + step * self.kappa)

    def best_shift(self, G: Array) -> Array:
        """G + c, as near to the dual ball of radius r as a constant in each row can bring it.

        The slope of the squared distance in c is twice the sum of the proximal map.
        """
        low, width = -G.max(axis=1, keepdims=True), np.ptp(G, axis=1, keepdims=True)
        ones = np.ones((G.shape[1], 1))  # a product adds up short rows faster than sum
        for _ in range(BISECTIONS):
            width = width / 2
            low = low + width * (self.psi.prox(G + (low + width), self.r) @ ones < 0)
        return G + low
