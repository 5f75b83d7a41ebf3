"""A scikit-learn classifier as a method of a study."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.kernel_approximation import RBFSampler
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from ...basics import checks, functions
from ...basics.coding import Array
from ..scoring.scores import Scoring
from ..splitting.sample import Sample, Training
from .grids import CS, Grid, Options, Setting, default_widths, paths

_NO_WIDTH = {"linear", "precomputed"}


@dataclass(frozen=True)
class Baseline:
    name: str
    estimator: Any
    grid: Grid
    growing: set[str]  # the parameters whose grid is the default one
    kept: Setting  # the C and gamma that the user has set
    keys: dict[str, list[str]]  # where the grid's C and gamma go, such as "svc__C"

    @classmethod
    def of(
        cls, name: str, estimator: Any, own_grid: Grid, options: Options, sample: Sample
    ) -> "Baseline":
        estimator = _for_kernel_matrix(name, estimator) if sample.precomputed else clone(estimator)
        parameters = estimator.get_params()
        _require_no_row_data(name, parameters, sample)
        for key in own_grid:
            known = [*parameters, *(each for each in ("C", "gamma") if _keys(estimator, each))]
            checks.choice(f"parameter of {name}", key, dict.fromkeys(known))
        grid = dict(own_grid)
        kept: Setting = {}
        keys: dict[str, list[str]] = {}
        for parameter in ("C", "gamma"):
            found = _keys(estimator, parameter)
            if parameter in own_grid:
                keys[parameter] = found
                continue
            found = [key for key in found if key not in own_grid]
            if parameter == "gamma":
                found = [key for key in found if _kernels(estimator, key, own_grid) - _NO_WIDTH]
            keys[parameter] = [key for key in found if _is_default(estimator, key)]
            for key in (key for key in found if key not in keys[parameter]):
                kept[parameter if len(found) == 1 else key] = parameters[key]
        if keys["C"]:
            grid.setdefault("C", options.Cs or list(CS))
        if keys["gamma"] and "gamma" not in grid:
            key = keys["gamma"][0]
            if options.gammas:
                grid["gamma"] = options.gammas
            elif "rbf" in _kernels(estimator, key, own_grid):
                training = sample.training(as_frames=True)
                grid["gamma"] = default_widths(_as_seen_at(key, estimator, training))
        growing = (options.defaults & grid.keys()) - own_grid.keys()
        return cls(name, estimator, grid, growing, kept, keys)

    def fit(self, training: Training, path: list[Setting], starts: Sequence[Any] = ()) -> list[Any]:
        """A baseline has no use for `starts`."""
        models = []
        for setting in path:
            values = {key: setting[name] for name in setting for key in self.keys.get(name, [name])}
            model = clone(self.estimator).set_params(**clone(values, safe=False))
            models.append(_fitted(model, training))
        return models

    def refuse_now(
        self, sample: Sample, smallest: Array, largest: Array | None, scoring: Scoring
    ) -> None:
        """Raise the error that every fold would end in."""
        scoring.require(self.name, sample.y, probabilities=hasattr(self.estimator, "predict_proba"))
        if not sample.weighted or has_fit_parameter(_last_step(self.estimator)[1], "sample_weight"):
            return
        try:  # a wrapper may pass the weights on, and only a fit can tell
            self.fit(sample.training(smallest, as_frames=True), paths(self.grid)[0][:1])
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{self.name} cannot be fitted with the weights of the other methods ({error}). "
                "Leave it out, or drop sample_weight and class_weight."
            ) from error

    @property
    def is_search(self) -> bool:
        return bool(_searches(self.estimator))


def _require_no_row_data(name: str, parameters: dict[str, Any], sample: Sample) -> None:
    for key, function in parameters.items():
        is_users = key.split("__")[-1] == "formulation" and callable(function)
        if is_users and (named := sorted(functions.keywords(function).keys() & sample.row_data)):
            raise ValueError(
                f"{name} has a function that names {named[0]!r}, and a baseline gets no row data. "
                "Pass the function itself as a formulation, without SimplexSVC around it."
            )


def _fitted(model: Any, training: Training) -> Any:
    """The weights go to the last step, unless the user has routed them to every step."""
    X, y, weights, *_ = training
    if weights is None:
        return model.fit(X, y)
    if get_config()["enable_metadata_routing"]:
        with suppress(UnsetMetadataPassedError):
            return model.fit(X, y, sample_weight=weights)
    with config_context(enable_metadata_routing=False):
        return model.fit(X, y, **{f"{_last_step(model)[0]}sample_weight": weights})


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


def _searches(estimator: Any) -> tuple[str, ...]:
    """The prefixes of the parameters that a search, such as GridSearchCV, tunes by itself."""
    nested = {"": estimator} | {f"{key}__": each for key, each in estimator.get_params().items()}
    return tuple(
        key for key in nested if isinstance(nested[key], GridSearchCV | RandomizedSearchCV)
    )


def _keys(estimator: Any, name: str) -> list[str]:
    """The parameters of this name, in nested estimators too, but not in a user's function."""
    keys = [key for key in estimator.get_params() if key.split("__")[-1] == name]
    keys = [key for key in keys if not key.endswith(f"formulation__{name}")]
    return [key for key in keys if not key.startswith(_searches(estimator))]


def _kernels(estimator: Any, gamma_key: str, grid: Grid) -> set[Any]:
    """The kernels that this gamma will meet; None where its estimator names no kernel."""
    owner = _owner(estimator, gamma_key)
    kernel = "rbf" if isinstance(owner, RBFSampler) else getattr(owner, "kernel", None)
    return set(grid.get(gamma_key.removesuffix("gamma") + "kernel", [kernel]))


def _owner(estimator: Any, key: str) -> Any:
    path = key.rpartition("__")[0]
    return estimator.get_params()[path] if path else estimator


def _is_default(estimator: Any, key: str) -> bool:
    owner, name = _owner(estimator, key), key.split("__")[-1]
    parameter = signature(type(owner)).parameters.get(name)
    value = estimator.get_params()[key]
    return parameter is not None and np.ndim(value) == 0 and bool(value == parameter.default)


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
