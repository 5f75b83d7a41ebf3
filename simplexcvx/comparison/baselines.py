"""A scikit-learn classifier as a method of a study."""

from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from .. import checks
from ..coding import Array
from .grids import Grid, Options, Setting, default_widths
from .sample import Sample, Training
from .scores import Scoring


@dataclass(frozen=True)
class Baseline:
    name: str
    estimator: Any
    grid: Grid
    kept: Setting  # the C and gamma that the user has set
    keys: dict[str, list[str]]  # where the grid's C and gamma go, such as "svc__C"

    @classmethod
    def of(
        cls, name: str, estimator: Any, own_grid: Grid, options: Options, sample: Sample
    ) -> "Baseline":
        estimator = _for_kernel_matrix(name, estimator) if sample.precomputed else clone(estimator)
        parameters = estimator.get_params()
        for key in own_grid:
            known = [*parameters, *(each for each in ("C", "gamma") if _keys(estimator, each))]
            checks.choice(f"parameter of {name}", key, dict.fromkeys(known))
        grid = dict(own_grid)
        kept: Setting = {}
        keys: dict[str, list[str]] = {}
        for parameter in ("C", "gamma"):
            found = [key for key in _keys(estimator, parameter) if key not in own_grid]
            if parameter in own_grid:
                keys[parameter] = _keys(estimator, parameter)
                continue
            keys[parameter] = [key for key in found if _is_default(estimator, key)]
            if found and not keys[parameter]:
                kept[parameter] = parameters[found[0]]
        if keys["C"]:
            grid.setdefault("C", options.Cs)
        if keys["gamma"] and "gamma" not in grid:
            key = keys["gamma"][0]
            if options.gammas:
                grid["gamma"] = options.gammas
            elif getattr(_owner(estimator, key), "kernel", None) == "rbf":
                training = sample.training(as_frames=True)
                grid["gamma"] = default_widths(_as_seen_at(key, estimator, training))
        return cls(name, estimator, grid, kept, keys)

    def fit(self, training: Training, path: list[Setting]) -> list[Any]:
        weights = {} if training.weights is None else {self._weight_key: training.weights}
        models = []
        for setting in path:
            values = {key: setting[name] for name in setting for key in self.keys.get(name, [name])}
            model = clone(self.estimator).set_params(**clone(values, safe=False))
            models.append(model.fit(training.X, training.y, **weights))
        return models

    def refuse_now(self, sample: Sample, smallest: Array, scoring: Scoring) -> None:
        """Raise the error that every fold would end in."""
        scoring.require(self.name, sample.y, probabilities=hasattr(self.estimator, "predict_proba"))
        last = _last_step(self.estimator)[1]
        passes_on = any(p.kind is p.VAR_KEYWORD for p in signature(last.fit).parameters.values())
        if sample.weighted and not (has_fit_parameter(last, "sample_weight") or passes_on):
            raise ValueError(
                f"{self.name} takes no sample_weight, so it cannot be fitted with the weights of "
                "the other methods. Leave it out, or drop sample_weight and class_weight."
            )

    @property
    def _weight_key(self) -> str:
        return f"{_last_step(self.estimator)[0]}sample_weight"


def support_of(model: Any) -> int | None:
    """The number of support vectors, for a classifier that has them."""
    last = _last_step(model)[1]
    support = getattr(getattr(last, "solution_", None), "support", getattr(last, "support_", None))
    # A feature selector has a support_ too, which is a mask.
    return len(support) if isinstance(support, np.ndarray) and support.dtype != bool else None


def _last_step(estimator: Any) -> tuple[str, Any]:
    """The prefix of its parameters, and the step itself."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def _keys(estimator: Any, name: str) -> list[str]:
    """The parameters of this name that have an effect, in nested estimators too."""
    parameters = {"": estimator} | estimator.get_params()
    searches = tuple(
        f"{key}__" if key else ""
        for key, value in parameters.items()
        if isinstance(value, GridSearchCV | RandomizedSearchCV)  # which do their own tuning
    )
    keys = [key for key in parameters if key.split("__")[-1] == name]
    keys = [key for key in keys if not key.startswith(searches)]
    if name != "gamma":
        return keys
    without_width = ("linear", "precomputed")
    return [
        key for key in keys if getattr(_owner(estimator, key), "kernel", "") not in without_width
    ]


def _owner(estimator: Any, key: str) -> Any:
    path = key.rpartition("__")[0]
    return estimator.get_params()[path] if path else estimator


def _is_default(estimator: Any, key: str) -> bool:
    owner, name = _owner(estimator, key), key.split("__")[-1]
    parameter = signature(type(owner)).parameters.get(name)
    return parameter is not None and np.array_equal(estimator.get_params()[key], parameter.default)


def _as_seen_at(key: str, estimator: Any, training: Training) -> Training:
    """The training data after those steps of a pipeline that come before the parameter's own."""
    X = training.X
    for step in key.split("__")[:-1]:
        if isinstance(estimator, Pipeline) and (place := list(estimator.named_steps).index(step)):
            X = clone(estimator[:place]).fit_transform(X, training.y)
        estimator = estimator.get_params()[step]
    return training._replace(X=X)


def _for_kernel_matrix(name: str, estimator: Any) -> Any:
    unset = [key for key in _keys(estimator, "kernel") if _is_default(estimator, key)]
    estimator = clone(estimator).set_params(**dict.fromkeys(unset, "precomputed"))
    if not get_tags(estimator).input_tags.pairwise:
        raise ValueError(
            f"{name} would take the precomputed kernel for features. Use a classifier that takes "
            "a kernel matrix, such as SVC(kernel='precomputed'), or pass the features."
        )
    return estimator
