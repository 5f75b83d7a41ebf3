"""A user's loss sees the classes as columns, in the order of the sorted labels.

A loss that names the argument `classes` is told those labels. Any other loss that treats its
columns differently is refused wherever the columns may not be the classes that its author meant.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..basics import functions
from ..basics.coding import Array, centre
from ..data import row_data
from ..data.data import AllLabels, Data
from ..data.row_data import RowData
from ..expressions.copies import substituted

LossFunction = Callable[..., Any]
BY_POSITION = "The loss treats its columns by position"
NAME_CLASSES = "Define it as loss(scores, own, classes), and it gets the label of each column"
_AROUND: ContextVar[tuple[AllLabels | None, ...]] = ContextVar("labels", default=())


def call(loss: LossFunction, scores: cp.Expression, data: Data) -> Any:
    """The user's function on all rows."""
    row_data.require_supplied("The loss", loss, [*data.row_data, "classes"])
    with row_data.suggested("The loss", data.n, _for_absent_classes(data)):
        stated = on_any_rows(loss, data.classes, data.row_data)(scores, data.own.copy())
    gappy = [name for name, values in data.row_data.items() if _has_nan(values)]
    constants = stated.constants() if gappy and isinstance(stated, cp.Expression) else []
    if any(_has_nan(each.value) for each in constants):
        raise ValueError(
            f"row_data[{gappy[0]!r}] has NaN, and so has the loss. Fill those entries in, or give "
            "their rows the weight 0."
        )
    return stated


def on_any_rows(loss: LossFunction, classes: Array, arrays: RowData) -> LossFunction:
    """The loss as a function of (scores, own), with the classes and the row data that it names.

    Our probes call it on made-up rows, so the row data are cut or repeated to fit.
    """
    named, labels = row_data.named_by(loss, arrays), {"classes": classes.copy()}

    def function(scores: cp.Expression, own: Array) -> Any:
        given = {name: x[np.arange(len(own)) % x.shape[0]] for name, x in named.items()}
        return loss(scores, own, **given, **(labels if _names_classes(loss) else {}))

    return function


@contextmanager
def among(labels: AllLabels | None) -> Iterator[None]:
    """A builder may solve by itself, so its losses must meet its caller's labels as it runs."""
    token = _AROUND.set((labels,))
    try:
        yield
    finally:
        _AROUND.reset(token)


def require_stable_columns(loss: LossFunction, data: Data, labels: AllLabels | None) -> None:
    """`labels` is None where the rows may be a fold of other rows, whose labels we cannot know."""
    if _names_classes(loss):
        return
    for each in (labels, *_AROUND.get()):
        _require_stable(on_any_rows(loss, data.classes, data.row_data), data, each)


def _require_stable(loss: LossFunction, data: Data, labels: AllLabels | None) -> None:
    if labels is None:
        _require_numbered(loss, data.classes)
        return
    _require_no_shift(loss, data.classes, np.setdiff1d(labels.values, data.classes))
    if labels.ordered:
        _require_order(loss, data, labels.values[np.isin(labels.values, data.classes)])


def _for_absent_classes(data: Data) -> str:
    """Advice, if the row data may have a column for a class that these rows lack."""
    for name, values in data.row_data.items():
        if values.ndim == 2 and values.shape[1] > data.T:
            return (
                f" If the {values.shape[1]} columns of {name} stand for classes, it must select "
                f"those of these rows' classes {data.classes.tolist()}. {NAME_CLASSES}."
            )
    return ""


def _has_nan(values: Any) -> bool:
    entries = values.tocoo().data if sparse.issparse(values) else np.asarray(values)
    return entries.dtype.kind == "f" and bool(np.isnan(entries).any())


def _names_classes(loss: LossFunction) -> bool:
    return "classes" in functions.keywords(loss).keys() - functions.bound(loss)


def _require_no_shift(loss: LossFunction, classes: Array, missing: Array) -> None:
    if missing.size and missing[0] < classes[-1] and _would_shift(loss, len(classes)):
        raise ValueError(
            f"{BY_POSITION}, and the classes {missing.tolist()} have no row of positive weight "
            f"here, so the later columns would shift. {NAME_CLASSES}. Or give every class a row, "
            "in each fold too."
        )
    has_gap = _are_whole(classes) and len(set(np.diff(classes))) > 1
    if has_gap and _would_shift(loss, len(classes)):
        raise ValueError(
            f"{BY_POSITION}, and the labels {classes.tolist()} have a gap. If a class is missing "
            f"from these rows, the columns have shifted. {NAME_CLASSES}. Or number the classes "
            "consecutively."
        )


def _require_order(loss: LossFunction, data: Data, order: Array) -> None:
    columns = np.searchsorted(data.classes, order)
    if (np.diff(columns) < 0).any() and _changes_with(loss, data.own, [columns]):
        raise ValueError(
            f"{BY_POSITION}. The columns are the sorted labels {data.classes.tolist()}, but the "
            f"categories of y are ordered as {order.tolist()}. Pass the codes of the categories as "
            "y, or look each column's label up in the argument of loss(scores, own, classes)."
        )


def _require_numbered(loss: LossFunction, classes: Array) -> None:
    """Consecutive whole numbers show by themselves that no class between them is missing."""
    T, consecutive = len(classes), _are_whole(classes) and (np.diff(classes) == 1).all()
    if consecutive and (classes[0] == 0 or not _counts_from_the_first(loss, T)):
        return
    if _would_shift(loss, T):
        raise ValueError(
            f"{BY_POSITION}, and an estimator cannot tell whether its labels {classes.tolist()} "
            f"lack a class, as those of a fold may. {NAME_CLASSES}. Or number the classes 0, 1, 2 "
            "and so on, or pass y as a pandas Categorical."
        )


def _are_whole(labels: Array) -> bool:
    return labels.dtype.kind in "iuf" and not (labels % 1).any()


def _would_shift(loss: LossFunction, T: int) -> bool:
    """Whether the loss goes by position when it is given one more class.

    A loss that fails then was written for just these T classes. A swap and a cycle of the columns
    generate every order.
    """
    orders = [np.r_[1, 0, 2 : T + 1], np.roll(np.arange(T + 1), 1)]
    return _changes_with(loss, _some_rows(T + 1), orders)


def _counts_from_the_first(loss: LossFunction, T: int) -> bool:
    """Whether it matters if a class without rows comes before the others or after them."""
    own = np.pad(_some_rows(T), [(0, 0), (0, 1)])
    return _changes_with(loss, own, [np.roll(np.arange(T + 1), 1)], last_score=-1e3)


def _some_rows(T: int) -> Array:
    return np.tile(np.eye(T, dtype=bool), (8, 1))


def _changes_with(
    loss: LossFunction, own: Array, orders: list[Array], last_score: float = 0.0
) -> bool:
    """Whether one of these orders of the columns changes the loss, at seeded scores.

    `last_score` is added to the scores of the last class.
    """
    sizes = np.geomspace(0.1, 30, len(own))[:, None]
    S = sizes * centre(np.random.default_rng(0).normal(size=own.shape))
    S[:, -1] += last_score
    if (first := _values(loss, own, S)) is None:
        return False
    others = (_values(loss, own[:, order], S[:, order]) for order in orders)
    return not all(each is not None and np.allclose(first, each, equal_nan=True) for each in others)


def _values(loss: LossFunction, own: Array, S: Array) -> Array | None:
    """The user's own variables, and parameters without a value, are taken as 1."""
    try:
        stated = loss(cp.Constant(S), own.copy())
        leaves = (
            *stated.variables(),
            *(each for each in stated.parameters() if each.value is None),
        )
        ones = {id(each): cp.Constant(np.ones(each.shape)) for each in leaves}
        with np.errstate(all="ignore"):
            return np.asarray(substituted(stated, ones).value, dtype=float)
    except Exception:  # a loss that is tied to its rows or classes can fail in any way
        return None
