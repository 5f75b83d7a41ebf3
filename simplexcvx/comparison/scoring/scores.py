"""The scores of a model on held-out rows."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from ...basics.coding import Array
from ...basics.functions import plain
from ...solution import ON_THE_HULL
from .predictions import Predictions, Replay

ACCURACIES = ("accuracy", "balanced_accuracy")
OUTSIDE = "held_out_outside_hull"
ROW_MEANS = (*ACCURACIES, OUTSIDE)  # the scores that are means of a 0 or a 1 for each row
OVER_ALL_ROWS = ("accuracy", OUTSIDE)  # any other score may be a mean over the classes
UNNAMED = "score"
_SHARES = (
    "f1",
    "fbeta",
    "precision",
    "recall",
    "jaccard",
    "roc_auc",
    "average_precision",
    "top_k_accuracy",
)


@dataclass(frozen=True)
class HeldOut:
    """What one model does on the rows that it has not seen."""

    predictions: Predictions
    scores: dict[str, float]


@dataclass(frozen=True)
class Scoring:
    """The score that tunes and concludes. The two accuracies are always taken too."""

    name: str
    scorer: Callable[..., float] | None
    weighted: bool  # whether the user has given sample weights

    @classmethod
    def of(cls, scoring: Any, *, weighted: bool) -> "Scoring":
        if callable(scoring):
            _require_scorer(scoring, weighted)
            name = _name_of(scoring)
        elif scoring in get_scorer_names():
            name, scoring = scoring, get_scorer(scoring)
        else:
            raise ValueError(
                f"Unknown scoring {scoring!r}: pass one of sklearn.metrics.get_scorer_names(), "
                "such as 'accuracy', or a function of (estimator, X, y)."
            )
        return cls(name, None if name in ACCURACIES else scoring, weighted)

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*ACCURACIES, self.name) if self.scorer else ACCURACIES

    @property
    def description(self) -> str:
        """What tells apart the scorers that have no name."""
        return str(plain(self.scorer)) if self.name == UNNAMED else ""

    def limits(self, metric: str) -> tuple[float, float]:
        """The least and the greatest value that a score can have, as far as we know."""
        function = getattr(getattr(self.scorer, "_score_func", None), "__name__", "")
        if metric in ROW_MEANS:
            return 0, 1
        if function.removesuffix("_score") in _SHARES:
            return (0, 1) if getattr(self.scorer, "_sign", 1) > 0 else (-1, 0)
        if function in ("matthews_corrcoef", "cohen_kappa_score"):
            return -1, 1
        return -np.inf, 0 if metric.startswith("neg_") else np.inf

    def require(self, name: str, y: Array, *, probabilities: bool) -> None:
        """Raise the error that scoring this method on these labels would end in."""
        if self._needs == "predict_proba" and not probabilities:
            raise ValueError(
                f"{self.name} needs probabilities, and {name} has none. "
                "Use 'logistic' or 'ls', or a scorer of labels or scores."
            )
        if self.scorer and self._needs == "predict":
            perfect = Predictions(
                np.arange(len(y)), y, np.ones(len(y)), np.unique(y), {"predict": y}
            )
            self._call(Replay(perfect), _no_features(perfect), perfect)

    def outputs(self, model: Any, X: Any) -> dict[str, Array]:
        """Those that the scores may need."""
        names = ["predict"]
        if self._needs != "predict":
            names += [
                name for name in ("decision_function", "predict_proba") if hasattr(model, name)
            ]
        return {name: np.asarray(getattr(model, name)(X)) for name in names}

    def held_out(self, model: Any, X: Any, predictions: Predictions) -> HeldOut:
        scores = {metric: self.rescore(metric, predictions) for metric in ACCURACIES}
        if (
            self.scorer
            and self._needs
            and not np.isin(predictions.classes, predictions.truth).all()
        ):
            # A scorer may refuse rows that lack a class. The pooled rows will have their score.
            scores[self.name] = self.rescore(self.name, predictions)
        elif self.scorer:
            scores[self.name] = self._call(model, X, predictions)
        if "outside_hull" in predictions.outputs:
            scores[OUTSIDE] = self.rescore(OUTSIDE, predictions)
        return HeldOut(predictions, scores)

    def rescore(self, metric: str, predictions: Predictions) -> float:
        """The score of outputs that were kept, or NaN if the scorer cannot work from those."""
        if metric in ROW_MEANS:
            values, strata = row_values(metric, predictions)
            weights = predictions.weights
            return float(
                np.mean(np.bincount(strata, weights * values) / np.bincount(strata, weights))
            )
        try:
            with warnings.catch_warnings(action="ignore"):  # the fold itself has given them
                return self._call(Replay(predictions), _no_features(predictions), predictions)
        except Exception:  # a user's scorer may read the model or the features, in any way
            return np.nan

    def can_rescore(self, metric: str, folds: Sequence[HeldOut]) -> bool:
        """Whether the score depends on nothing but the outputs that were kept."""
        if metric in ROW_MEANS or self._needs == "predict":
            return True
        again = [self.rescore(metric, each.predictions) for each in folds]
        scores = [each.scores[metric] for each in folds]
        return np.allclose(again, scores, rtol=1e-9, atol=0, equal_nan=True)

    def overall(self, metric: str, folds: Sequence[HeldOut]) -> float:
        """The mean over the folds or, where that would mislead, the score of the pooled rows."""
        if needs_pooling(metric, folds) and self.can_rescore(metric, folds):
            pooled = self.rescore(metric, Predictions.pooled([each.predictions for each in folds]))
            if not np.isnan(pooled):
                return pooled
        return float(np.mean([each.scores[metric] for each in folds]))

    @property
    def _needs(self) -> Any:
        """The model's method that the scorer calls; None for a plain function."""
        return getattr(self.scorer, "_response_method", None) if self.scorer else "predict"

    def _call(self, model: Any, X: Any, predictions: Predictions) -> float:
        assert self.scorer is not None
        weights = {"sample_weight": predictions.weights} if self.weighted else {}
        return float(self.scorer(model, X, predictions.truth, **weights))


def needs_pooling(metric: str, folds: Sequence[HeldOut]) -> bool:
    """Whether some fold lacks a class. Its own score would then average over the others alone."""
    if metric in OVER_ALL_ROWS:
        return False
    classes = [np.unique(each.predictions.truth) for each in folds]
    return min(map(len, classes)) < len(np.unique(np.concatenate(classes)))


def row_values(metric: str, predictions: Predictions) -> tuple[Array, Array]:
    """Each row's value and stratum. The score is the mean of the strata's means."""
    strata = np.zeros(len(predictions.rows), dtype=int)
    if metric == "balanced_accuracy":
        strata = np.unique(predictions.truth, return_inverse=True)[1]
    if metric == OUTSIDE:
        return 1.0 * (predictions.outputs["outside_hull"] > ON_THE_HULL), strata
    return 1.0 * predictions.right, strata


def _no_features(predictions: Predictions) -> Array:
    return np.empty((len(predictions.rows), 0))


def _require_scorer(scoring: Callable[..., Any], weighted: bool) -> None:
    def accepts(*arguments: Any, **keywords: Any) -> bool:
        try:
            signature(scoring).bind(*arguments, **keywords)
        except TypeError:
            return False
        return True

    if not accepts("estimator", "X", "y") or "y_pred" in signature(scoring).parameters:
        raise ValueError(
            "scoring must be a function of (estimator, X, y). If it is a metric of (y_true, "
            "y_pred), wrap it in sklearn.metrics.make_scorer."
        )
    if weighted and not accepts("estimator", "X", "y", sample_weight=None):
        raise ValueError(
            "sample_weight weighs the held-out rows too: let scoring take sample_weight."
        )


def _name_of(scorer: Callable[..., Any]) -> str:
    """scikit-learn's name for this scorer, if it has one."""

    def definition(scorer: Any) -> tuple[Any, ...]:
        arguments = getattr(scorer, "_kwargs", {}).items()
        given = {name: repr(value) for name, value in arguments if value is not None}
        parts = ("_score_func", "_sign", "_response_method")
        return *(getattr(scorer, part, None) for part in parts), given

    ours = definition(scorer)
    same = (name for name in get_scorer_names() if definition(get_scorer(name)) == ours)
    return next(same, UNNAMED) if ours[0] else UNNAMED
