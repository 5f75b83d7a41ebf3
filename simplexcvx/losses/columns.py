"""A user's loss sees classes as columns. This refuses it where a missing class would shift them."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from ..basics.coding import Array, centre
from ..data.data import Data

Loss = Callable[[Any, Array], Any]


def require_stable_columns(loss: Loss, data: Data) -> None:
    """For classes of weight 0, unused categories, and gaps in whole-number labels."""
    require_no_shift(loss, data.classes, np.setdiff1d(data.given_classes, data.classes))
    labels = data.classes
    if labels.dtype.kind not in "iuf" or (labels % 1).any() or len(set(np.diff(labels))) == 1:
        return
    if _would_shift(loss, data.T):
        raise ValueError(
            f"The loss treats its columns by position, and the labels {labels.tolist()} have a "
            "gap. If a class is missing from these rows, the columns have shifted: give every "
            "class a row, in each fold too. If none is, number the classes consecutively."
        )


def require_no_shift(loss: Loss, classes: Array, missing: Array) -> None:
    if missing.size and missing[0] < classes[-1] and _would_shift(loss, len(classes)):
        raise ValueError(
            f"The loss treats its columns by position, and the classes {missing.tolist()} have no "
            "row of positive weight here, so the later columns would shift. Give every class a "
            "row, in each fold too; or drop that class, and write the loss for the others."
        )


def _would_shift(loss: Loss, T: int) -> bool:
    """A loss that takes just T classes was written for these, and fails if one is missing."""
    one_more = np.eye(T + 1, dtype=bool)
    return _values(loss, one_more, 0.0 * one_more) is not None and _goes_by_position(loss, T)


def _goes_by_position(loss: Loss, T: int) -> bool:
    """Whether reordering the classes changes the loss. A swap and a cycle give every order."""
    own = np.tile(np.eye(T, dtype=bool), (8, 1))
    sizes = np.geomspace(0.1, 30, len(own))[:, None]
    S = sizes * centre(np.random.default_rng(0).normal(size=own.shape))
    orders = np.arange(T), np.r_[1, 0, 2:T], np.roll(np.arange(T), 1)
    first, *others = (_values(loss, own[:, order], S[:, order]) for order in orders)
    if first is None:  # it is tied to the rows, and so cannot have come from other data
        return False
    return not all(each is not None and np.allclose(first, each, equal_nan=True) for each in others)


def _values(loss: Loss, own: Array, S: Array) -> Array | None:
    try:
        with np.errstate(all="ignore"):
            return np.asarray(loss(cp.Constant(S), own.copy()).value, dtype=float)
    except Exception:  # a loss that is tied to its rows or classes can fail in any way
        return None
