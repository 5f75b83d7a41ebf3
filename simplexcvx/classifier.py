"""What the estimators share."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import checks
from .coding import Array
from .notices import warn
from .solution import Solution

NEVER = -1.0  # the score of a class of weight 0. The others sum to 0, so one of them is higher


class Classifier(ClassifierMixin, BaseEstimator):
    """Validation, class weights and prediction. A subclass says how to solve."""

    class_weight: Any
    solution_: Any
    # Defaults for an estimator that an earlier release pickled.
    max_iter: int | None = None
    time_limit: float | None = None
    _weighted: Any = slice(None)  # those of classes_ that the solution has

    def _solve(self, X: Any, y: Array, weights: Array | None) -> Solution:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the problem, and keep its certified `Solution` in ``solution_``."""
        names = checks.column_names(X)
        X, y = self._validated(X, y)
        check_classification_targets(y)
        classes, weights = np.unique(y), None
        if self.class_weight is not None or sample_weight is not None:
            w = checks.weights(sample_weight, len(y))
            weights = checks.class_weights(self.class_weight, y, w, classes)
        solution = self._solve(X, y, weights)
        if names and solution._kernel.name != "precomputed":
            solution = replace(solution, _inputs=replace(solution._inputs, names=names))
        self.solution_, self.n_iter_ = solution, solution.n_iter
        self.classes_ = solution.classes if weights is None else classes
        self._weighted = np.isin(self.classes_, solution.classes)
        self.coef_ = self._per_class(solution.coef.T, 0.0).T
        self.intercept_ = self._per_class(solution.intercept, NEVER)
        return self

    @property
    def coef_(self) -> Array:
        """One row per class, and under the linear kernel one column per feature."""
        if self._in_kernel_space():
            warn(
                "Under this kernel coef_ has one column per training row, so it does not rank "
                "features. Read dual_coef_ for these values, or use kernel='linear'."
            )
        return self.__dict__["coef_"]

    @coef_.setter
    def coef_(self, coef: Array) -> None:
        self.__dict__["coef_"] = coef

    @property
    def dual_coef_(self) -> Array:
        """Under any other kernel: one row per class, and one column per training row."""
        if not self._in_kernel_space():
            raise AttributeError("A linear model has coef_, and its dual in solution_.alpha.")
        return self.__dict__["coef_"]

    def __dir__(self) -> list[str]:
        # scikit-learn and notebooks read every listed attribute, and would get that warning.
        names = set(object.__dir__(self))
        if hasattr(self, "solution_") and self._in_kernel_space():
            names.remove("coef_")
        return [name for name in names if name.startswith("_") or hasattr(self, name)]

    def _in_kernel_space(self) -> bool:
        check_is_fitted(self, "classes_")
        return self.solution_ is not None and self.solution_._kernel.name != "linear"

    def decision_function(self, X: Any) -> Array:
        """The n×T scores. For two classes, the n scores of ``classes_[1]``."""
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """The label of the highest score."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: Any) -> Array:
        X = self._new_rows(X)
        return self._per_class(self.solution_.decision_function(X), NEVER)

    def _per_class(self, values: Array, absent: float) -> Array:
        """The solution's values, with those of the classes of weight 0 put into the last axis."""
        full = np.full((*values.shape[:-1], len(self.classes_)), absent)
        full[..., self._weighted] = values
        return full

    def _validated(self, X: Any, *y: Any, reset: bool = True) -> Any:
        given = map(checks.unambiguous, (X, *y))
        with checks.numbers_only():
            return validate_data(self, *given, accept_sparse="csr", dtype=np.float64, reset=reset)

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self, "classes_")
        return self._validated(X, reset=False)

    def _limits(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("tol", "max_iter", "time_limit")}

    def _common(self, weights: Array | None) -> dict[str, Any]:
        names = ("kernel", "gamma", "degree", "coef0", "fit_intercept")
        return {name: getattr(self, name) for name in names} | {"sample_weight": weights}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        return tags
