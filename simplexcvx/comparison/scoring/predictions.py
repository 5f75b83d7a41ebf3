"""A model's outputs on held-out rows, kept so that they can be pooled and scored again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from ...basics.coding import Array


@dataclass(frozen=True)
class Predictions:
    rows: Array  # the index of each row in the sample. Repeated folds hold a row out several times
    truth: Array
    weights: Array
    classes: Array  # the model's
    outputs: dict[str, Array]  # by the name of the model's method, such as "predict"

    @classmethod
    def pooled(cls, folds: Sequence[Self]) -> Self:
        first = folds[0]
        # Scores and probabilities have a column per class, so their models must have the same.
        alike = all(np.array_equal(each.classes, first.classes) for each in folds)
        names = [name for name in first.outputs if alike or name in ("predict", "outside_hull")]
        return cls(
            np.concatenate([each.rows for each in folds]),
            np.concatenate([each.truth for each in folds]),
            np.concatenate([each.weights for each in folds]),
            np.unique(np.concatenate([each.classes for each in folds])),
            {name: np.concatenate([each.outputs[name] for each in folds]) for name in names},
        )

    @property
    def right(self) -> Array:
        return self.outputs["predict"] == self.truth

    def only(self, mask: Array) -> Self:
        outputs = {name: output[mask] for name, output in self.outputs.items()}
        rows, truth, weights = self.rows[mask], self.truth[mask], self.weights[mask]
        return replace(self, rows=rows, truth=truth, weights=weights, outputs=outputs)

    def with_prediction(self, row: int, column: int) -> Self:
        """The same, had the model given its highest score for this row to ``classes[column]``."""
        places = np.flatnonzero(self.rows == row)
        outputs = {name: output.copy() for name, output in self.outputs.items()}
        for name, output in outputs.items():
            if name == "predict":
                output[places] = self.classes[column]
            elif output.ndim == 2:
                best = output[places].argmax(axis=1)
                highest = output[places, best]
                output[places, best] = output[places, column]
                output[places, column] = highest
            elif name == "decision_function":  # of two classes: positive for the second
                output[places] = np.abs(output[places]) * (2 * column - 1)
        return replace(self, outputs=outputs)


class Replay(ClassifierMixin, BaseEstimator):
    """Stands in for the model before a scorer, and answers with the outputs that were kept."""

    def __init__(self, predictions: Predictions):
        self.predictions, self.classes_ = predictions, predictions.classes

    def predict(self, X: Any) -> Array:
        return self.predictions.outputs["predict"]

    @available_if(lambda self: "decision_function" in self.predictions.outputs)
    def decision_function(self, X: Any) -> Array:
        return self.predictions.outputs["decision_function"]

    @available_if(lambda self: "predict_proba" in self.predictions.outputs)
    def predict_proba(self, X: Any) -> Array:
        return self.predictions.outputs["predict_proba"]
