"""What a study compares: our formulations, and other classifiers as baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if

from .. import checks, formulations
from ..checks import Matrix
from ..coding import Array
from ..solution import Solution


class Setting(NamedTuple):
    """A point of the grid. None: the method has no such parameter, or keeps its own."""

    gamma: Any
    C: float | None


@dataclass(frozen=True)
class Options:
    """What all methods share."""

    Cs: list[float]
    gammas: list[Any] | None
    arguments: dict[str, Any]  # of a problem
    solver: str
    tol: float


class Fitted(ClassifierMixin, BaseEstimator):
    """A solution as scikit-learn's scorers want it."""

    def __init__(self, solution: Any):
        self.solution, self.classes_ = solution, solution.classes

    def predict(self, X: Matrix) -> Array:
        return self.solution.predict(X)

    def decision_function(self, X: Matrix) -> Array:
        scores = self.solution.decision_function(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    @available_if(lambda self: hasattr(self.solution, "predict_proba"))
    def predict_proba(self, X: Matrix) -> Array:
        return self.solution.predict_proba(X)


def solution_of(model: Any) -> Solution | None:
    return model.solution if isinstance(model, Fitted) else None


@dataclass(frozen=True)
class Ours:
    name: str
    formulation: formulations.Formulation
    options: Options
    hull_cost: float | None = None

    @property
    def grid(self) -> list[Setting]:
        return [Setting(*each) for each in product(self._gammas, self.options.Cs)]

    @property
    def _gammas(self) -> list[Any]:
        return self.options.gammas or [None]

    def build(self, X: Matrix, y: Array, setting: Setting) -> Any:
        arguments = self.options.arguments | {"hull_cost": self.hull_cost}
        if setting.gamma is not None:
            arguments["gamma"] = setting.gamma
        if not self._has_mu:
            arguments["C"] = setting.C
        return formulations.build(self.formulation, X, y, **arguments)

    @property
    def _has_mu(self) -> bool:
        return self.formulation in formulations.taking("mu")

    def fit(self, X: Matrix, y: Array) -> list[Any]:
        """A model for each point of the grid."""
        Cs, solver, tol = self.options.Cs, self.options.solver, self.options.tol
        if callable(self.formulation):  # C may enter a user's variant in any way
            return [Fitted(self.build(X, y, each)._solve(solver, tol=tol)) for each in self.grid]
        solutions = []
        for gamma in self._gammas:
            problem = self.build(X, y, Setting(gamma, Cs[0]))
            # Scatter's μ runs from the class means to the hard margin, as C does.
            values = [(1 + C) * problem._least_mu for C in Cs] if self._has_mu else Cs
            solutions += problem._path(values, solver, tol=tol)
        return [Fitted(solution) for solution in solutions]


@dataclass(frozen=True)
class Baseline:
    name: str
    estimator: Any
    options: Options
    hull_cost: None = None

    @property
    def grid(self) -> list[Setting]:
        gamma = self.options.arguments["gamma"]
        gammas = self.options.gammas or [None if gamma == "scale" else gamma]
        Cs: Any = self.options.Cs if self._parameters("C") else None
        return [
            Setting(*each)
            for each in product(gammas if self._parameters("gamma") else [None], Cs or [None])
        ]

    def _parameters(self, name: str) -> list[str]:
        """Those of that name, in the steps of a pipeline too."""
        return [key for key in self.estimator.get_params() if key.split("__")[-1] == name]

    def fit(self, X: Matrix, y: Array) -> list[Any]:
        models = []
        for setting in self.grid:
            given = {name: value for name, value in setting._asdict().items() if value is not None}
            parameters = {key: given[name] for name in given for key in self._parameters(name)}
            models.append(clone(self.estimator).set_params(**parameters).fit(X, y))
        return models


Method = Ours | Baseline


def methods(given: Any, hull_costs: Sequence[float], options: Options) -> list[Method]:
    if isinstance(given, Mapping):
        named = list(given.items())
    else:
        alone = isinstance(given, str) or callable(given) or hasattr(given, "fit")
        named = [(_name(each), each) for each in ([given] if alone else given)]
    found: list[Method] = []
    for name, each in named:
        if hasattr(each, "fit"):
            found.append(Baseline(name, clone(each), options))
        elif each in formulations.taking("hull_cost"):
            costs = [checks.positive("hull_costs", nu, or_zero=True) for nu in hull_costs]
            found += [Ours(f"{name}({nu:g})", each, options, nu) for nu in costs]
        else:
            if not callable(each):
                checks.choice("formulation", each, formulations.NAMES)
            found.append(Ours(name, each, options))
    if not found or len({method.name for method in found}) < len(found):
        raise ValueError("Give at least one formulation, and each a name of its own (in a dict).")
    return found


def _name(each: Any) -> str:
    return type(each).__name__ if hasattr(each, "fit") else getattr(each, "__name__", str(each))
