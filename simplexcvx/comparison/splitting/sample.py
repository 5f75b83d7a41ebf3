"""A study's data, and the part of them that one fit sees."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from ...basics import checks, fingerprint, memory
from ...basics.checks import Matrix, dense
from ...basics.coding import Array
from ...data import row_data
from ...data.data import AllLabels, Data
from ...data.row_data import RowData


class Training(NamedTuple):
    """What a method is fitted on."""

    X: Any
    y: Array
    weights: Array | None
    all_labels: AllLabels  # those of the study, of which these rows may lack some
    row_data: RowData


def scaled(X: Matrix, X_held: Matrix, weights: Array | None = None) -> tuple[Matrix, Matrix]:
    scaler = StandardScaler().fit(dense(X), sample_weight=weights)
    return scaler.transform(dense(X)), scaler.transform(dense(X_held))


@dataclass(frozen=True)
class Sample:
    X: Matrix  # the rows of a fixed test set come last
    y: Array
    n: int  # the number of training rows
    all_labels: AllLabels
    weights: Array | None  # the sample weights, and 1 for each test row
    class_weight: Any
    frame: pd.DataFrame | None  # X again, if its columns have names
    precomputed: bool
    standardize: bool
    row_data: RowData = field(default_factory=dict)  # of the training rows

    @property
    def has_test_set(self) -> bool:
        return self.n < len(self.y)

    @property
    def weighted(self) -> bool:
        return self.weights is not None or self.class_weight is not None

    @property
    def fingerprint(self) -> tuple[float, ...]:
        """Of the training features, whatever the order of their rows."""
        sizes = abs(self.X[: self.n]).sum(axis=0)
        return float(self.n), fingerprint.of_array(np.sort(sizes) if self.precomputed else sizes)

    def present(self, rows: Array) -> Array:
        """A row of weight 0 is neither fitted nor scored."""
        return rows if self.weights is None else rows[self.weights[rows] > 0]

    def fitted(self, rows: Array) -> Array:
        """Those of the rows that take part in a fit."""
        return rows[self._fit_weights(rows) > 0]

    def parts(self, train: Array, held: Array, *, as_frames: bool) -> tuple[Training, Any]:
        """The training data, and the held-out features."""
        train = self.fitted(train)
        X, X_held = self.X[train], self.X[held]
        if self.precomputed:
            X, X_held = X[:, train], X_held[:, train]
        elif self.standardize:
            X, X_held = scaled(X, X_held, None if self.weights is None else self.weights[train])
        if as_frames and self.frame is not None:
            if self.standardize:
                X, X_held = (pd.DataFrame(each, columns=self.frame.columns) for each in (X, X_held))
            else:
                X, X_held = self.frame.iloc[train], self.frame.iloc[held]
        weights = self._fit_weights(train) if self.weighted else None
        arrays = row_data.at(self.row_data, train)
        return Training(X, self.y[train], weights, self.all_labels, arrays), X_held

    def training(self, rows: Array | None = None, *, as_frames: bool = False) -> Training:
        """By default, all training rows."""
        rows = np.arange(self.n) if rows is None else rows
        return self.parts(rows, rows[:1], as_frames=as_frames)[0]

    def _fit_weights(self, rows: Array) -> Array:
        """Balanced class weights are counted on these rows alone."""
        w = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        if self.class_weight is None:
            return w
        return checks.class_weights(self.class_weight, self.y[rows], w, np.unique(self.y[: self.n]))


def checked_sample(
    X: Any,
    y: Any,
    test: Any,
    sample_weight: Any,
    class_weight: Any,
    standardize: bool,
    arguments: dict[str, Any],
) -> Sample:
    data = Data(X, y, gamma="scale", sample_weight=sample_weight, **arguments)
    n, names, precomputed = data.n_given, data.inputs.names, data.kernel.name == "precomputed"
    given, X, y = [X], checks.matrix(X), checks.labels(y, n)
    if test is not None:
        X_test, y_test = _checked_test(test, data)
        X_test = sparse.csr_array(X_test) if sparse.issparse(X) else dense(X_test)
        given, X, y = [*given, test[0]], checks.stacked(X, X_test), np.concatenate([y, y_test])
    if standardize and precomputed:
        raise ValueError("A precomputed kernel has no features to standardise: drop standardize.")
    if standardize:
        memory.require(3.0 * np.prod(X.shape), "the standardised features", "Drop standardize.")
    weights = None
    if sample_weight is not None:
        weights = np.r_[checks.weights(sample_weight, n), np.ones(len(y) - n)]
    frame = None
    if names and all(isinstance(each, pd.DataFrame) for each in given):
        frame = pd.concat([each.set_axis(names, axis=1) for each in given])  # keeps the dtypes
    elif names:
        frame = pd.DataFrame(dense(X), columns=names)
    return Sample(X, y, n, data.all_labels, weights, class_weight, frame, precomputed, standardize)


def _checked_test(test: Any, data: Data) -> tuple[Matrix, Array]:
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise ValueError("test must be a pair: pass test=(X_test, y_test).")
    X_test = data.inputs.check(test[0])
    y_test = checks.labels(test[1], X_test.shape[0], "y_test")
    if set(y_test.tolist()).isdisjoint(data.classes.tolist()):
        raise ValueError(
            f"y_test has none of the classes {data.classes.tolist()}: spell them alike."
        )
    return X_test, y_test
