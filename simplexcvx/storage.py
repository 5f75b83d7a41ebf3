"""`save` and `load`, which take both kinds of stored result: solutions and studies."""

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from .basics.atomic import PathLike
from .classifier import Classifier
from .comparison.findings import Study, read_study
from .files import model
from .solution import Inputs, Solution, with_internal


def save(solution: Solution | Study | Classifier | Pipeline, path: PathLike) -> None:
    """Write a solution with its certificate, or a study with all its tables.

    One of our fitted estimators is saved as its solution. It may stand behind a `StandardScaler`
    in a pipeline: the saved model then takes raw rows, and scales them itself.

    An earlier file is replaced only once the new one is complete.
    """
    if isinstance(solution, Study):
        solution.to_json(path)
    elif isinstance(solution, Solution):
        model.save(solution, path)
    elif isinstance(solution, Pipeline):
        model.save(_of_pipeline(solution), path)
    else:
        model.save(_of_estimator(solution), path)


def _of_estimator(estimator: object) -> Solution:
    name = type(estimator).__name__
    if not isinstance(estimator, Classifier):
        raise ValueError(
            f"save takes a Solution, a study or an estimator of simplexcvx, not {name}. "
            "From a search, save best_estimator_. Pickle anything else."
        )
    if not hasattr(estimator, "solution_"):
        raise ValueError(f"This {name} is not fitted. Call fit before you save it.")
    if estimator.solution_ is None:
        raise ValueError(f"After partial_fit, {name} has no solution to save. Pickle it instead.")
    return estimator.solution_


def _of_pipeline(pipeline: Pipeline) -> Solution:
    steps = [step for _, step in pipeline.steps[:-1] if step not in (None, "passthrough")]
    # A subclass of the scaler may transform in another way.
    if [type(step) for step in steps] not in ([], [StandardScaler]):
        names = ", ".join(type(step).__name__ for step in steps)
        raise ValueError(
            f"A model file holds at most one StandardScaler before the estimator, and this "
            f"pipeline has {names}. Pickle the pipeline instead."
        )
    solution = _of_estimator(pipeline[-1])
    if not steps:
        return solution
    scaler, p = steps[0], solution.internal.inputs.n_features
    if getattr(scaler, "n_features_in_", None) != p:
        raise ValueError(
            f"The StandardScaler is not fitted to the estimator's {p} features. Fit the pipeline."
        )
    names_in = tuple(getattr(scaler, "feature_names_in_", ())) or None
    mean = scaler.mean_ if scaler.with_mean else np.zeros(p)  # it has mean_ in either case
    scale = scaler.scale_ if scaler.with_std else np.ones(p)
    return with_internal(solution, inputs=Inputs(p, names_in, mean, scale))


def load(path: PathLike) -> Solution | Study:
    """Read a file that `save`, ``simplexcvx fit`` or ``simplexcvx study`` wrote.

    A solution's certificate is read from the file, and is not checked again.
    """
    with open(path, "rb") as file:
        # A study is a JSON object, perhaps behind a byte-order mark. A model is a zip archive.
        is_json = b"{" in file.read(4)
    return read_study(path) if is_json else model.load(path)
