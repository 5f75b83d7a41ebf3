"""What the estimators share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .basics import checks
from .basics.coding import Array
from .solution import Solution, with_internal

NEVER = -1.0  # the score of a class of weight 0. The others sum to 0, so one of them is higher


class Classifier(ClassifierMixin, BaseEstimator):
    """Validation, class weights and prediction. A subclass says how to solve."""

    class_weight: Any
    solution_: Any
    _coef: Array
    _weighted: Any  # those of classes_ that the solution has

    def _solve(self, X: Any, y: Array, weights: Array | None) -> Solution:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the problem, and keep its certified `Solution` in ``solution_``."""
        return self._fit(X, y, sample_weight, self._solve)

    def _fit(self, X: Any, y: Any, sample_weight: Any, solve: Callable[..., Solution]) -> Self:
        names = checks.column_names(X)
        X, y = self._validated(X, y)
        check_classification_targets(y)
        classes, weights = np.unique(y), None
        if self.class_weight is not None or sample_weight is not None:
            w = checks.weights(sample_weight, len(y))
            weights = checks.class_weights(self.class_weight, y, w, classes)
        solution = solve(X, y, weights)
        if names and solution.internal.kernel.name != "precomputed":
            solution = with_internal(
                solution, inputs=replace(solution.internal.inputs, names=names)
            )
        self.solution_, self.n_iter_ = solution, solution.n_iter
        self.classes_ = solution.classes if weights is None else classes
        self._weighted = np.isin(self.classes_, solution.classes)
        self._coef = self._per_class(solution.coef.T, 0.0).T
        self.intercept_ = self._per_class(solution.intercept, NEVER)
        return self

    @property
    def coef_(self) -> Array:
        """Under the linear kernel: one row per class, and one column per feature."""
        if self._in_kernel_space():
            raise AttributeError("Only the linear kernel has coef_. Use dual_coef_ for the others.")
        return self._coef

    @property
    def dual_coef_(self) -> Array:
        """Under any other kernel: one row per class, and one column per training row."""
        if not self._in_kernel_space():
            raise AttributeError("A linear model has coef_, and its dual in solution_.alpha.")
        return self._coef

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The first release stored coef_. A parameter that it lacked falls back on its default.
        if "coef_" in state:
            state = {"_weighted": slice(None), "_coef": state.pop("coef_")} | state
        super().__setstate__(state)

    def _in_kernel_space(self) -> bool:
        check_is_fitted(self, "classes_")
        return self.solution_ is not None and self.solution_.internal.kernel.name != "linear"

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

    def _probabilities(self, X: Any) -> Array:
        X = self._new_rows(X)
        return self._per_class(self.solution_.predict_proba(X), 0.0)

    def _per_class(self, values: Array, absent: float) -> Array:
        """The solution's values, with those of the classes of weight 0 put into the last axis."""
        full = np.full((*values.shape[:-1], len(self.classes_)), absent)
        full[..., self._weighted] = values
        return full

    def _validated(self, X: Any, *y: Any, reset: bool = True) -> Any:
        names = checks.column_names(X)
        if reset:
            self._names = names
        elif hasattr(type(X), "column_names") or not hasattr(self, "feature_names_in_"):
            # Some releases of scikit-learn do not see the names of a pyarrow table.
            checks.same_columns(names, getattr(self, "_names", None))
        given = map(checks.unambiguous, (X, *y))
        with checks.numbers_only():
            return validate_data(self, *given, accept_sparse="csr", dtype=np.float64, reset=reset)

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self, "classes_")
        return self._validated(X, reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class ExactClassifier(Classifier):
    """The parameters of every estimator that solves its problem to `tol`."""

    kernel: Any = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    fit_intercept: bool = False
    class_weight: Any = None
    tol: float = 1e-6
    max_iter: int | None = None
    time_limit: float | None = None

    def _limits(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("tol", "max_iter", "time_limit")}

    def _common(self, weights: Array | None) -> dict[str, Any]:
        names = ("kernel", "gamma", "degree", "coef0", "fit_intercept")
        return {name: getattr(self, name) for name in names} | {"sample_weight": weights}
