"""A formulation as a method of a study: a name, a user's loss, or a function that builds one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any

import cvxpy as cp
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from ... import formulations
from ...basics import checks, functions, memory
from ...basics.checks import Matrix
from ...basics.coding import Array
from ...data import row_data
from ...formulations import PENALTY, Formulation
from ...losses.columns import on_any_rows
from ...problems import interface
from ...problems.margin import MarginProblem
from ...problems.programs import Program
from ...solution import Solution
from ..scoring.scores import Scoring
from ..splitting.sample import Sample, Training
from .grids import CS, Grid, Options, Setting, default_widths, paths

_SHARED = ("C", "kernel", "gamma", "degree", "coef0", "fit_intercept")  # by every problem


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
    formulation: Formulation
    is_loss: bool
    grid: Grid
    growing: set[str]  # the parameters whose grid is the default one
    kept: Setting  # the C and gamma that the user has bound with functools.partial
    options: Options

    @classmethod
    def of(
        cls, name: str, formulation: Formulation, own_grid: Grid, options: Options, sample: Sample
    ) -> "Ours":
        if not callable(formulation):
            checks.choice("formulation", formulation, formulations.NAMES)
        is_loss = callable(formulation) and _is_loss(formulation, own_grid, sample)
        for parameter in own_grid:
            if parameter in sample.row_data:
                raise ValueError(
                    f"{parameter} is in row_data, and in the grid of {name}: drop one."
                )
            _require_parameter(name, formulation, is_loss, parameter)
        bound = {} if is_loss else functions.bound(formulation)
        if twice := sorted(bound.keys() & own_grid.keys() & set(_SHARED)):
            raise ValueError(f"{name} has {twice[0]} in its partial and in grid: drop one of them.")

        shared: Grid = {"C": options.Cs or list(CS)}
        kernels = own_grid.get("kernel", [bound.get("kernel", options.arguments["kernel"])])
        takes_gamma = is_loss or not callable(formulation) or functions.takes(formulation, "gamma")
        if options.gammas and ("rbf" in kernels or "poly" in kernels):
            shared["gamma"] = options.gammas
        elif "rbf" in kernels and takes_gamma:
            shared["gamma"] = default_widths(sample.training())
        grid = {key: values for key, values in shared.items() if key not in bound} | own_grid
        kept: Setting = {key: bound[key] for key in ("C", "gamma") if key in bound}
        growing = (options.defaults & grid.keys()) - own_grid.keys()
        return cls(name, formulation, is_loss, grid, growing, kept, options)

    def fit(self, training: Training, path: list[Setting], starts: Sequence[Any] = ()) -> list[Any]:
        """A model for each setting. They differ only in C, so each solve starts from the last.

        `starts` may have another method's model for each setting, to start from instead.
        """
        solver, tol = self.options.solver, self.options.tol
        if callable(self.formulation) and not self.is_loss:
            # C may enter a user's variant in any way, so each is built anew.
            built = ((self._build(training, each), self._function(each)) for each in path)
            return [Fitted(interface.solve_built(*x, solver=solver, tol=tol)) for x in built]
        problem, values = self._build(training, path[0]), [setting["C"] for setting in path]
        if self._has_mu:  # Scatter's μ runs from the class means to the hard margin, as C does
            values = [(1 + C) * problem.least_mu for C in values]
        starts = [*map(solution_of, starts)]
        return [*map(Fitted, interface.path(problem, values, solver, starts=starts, tol=tol))]

    def refuse_now(
        self, sample: Sample, smallest: Array, largest: Array | None, scoring: Scoring
    ) -> None:
        """Raise the error that every fold would end in, given the extreme training sets."""
        built: Iterable[Any]
        if callable(self.formulation) and not self.is_loss:
            training = sample.training(smallest)
            settings = [setting for path in paths(self.grid) for setting in path]
            for setting in settings:
                formulations.accepted(self.formulation, self._arguments(training, setting))
            supplied = self._arguments(training, settings[0]) | training.row_data
            row_data.require_supplied("The formulation", self._function(settings[0]), supplied)
            try:
                built = [self._build(training, settings[0])]
            except memory.TooLarge:
                raise
            except Exception:
                return  # a user's variant may fail on these rows alone
        else:
            training = sample.training(largest)
            built = (self._build(training, path[0]) for path in paths(self.grid))
        is_tuned = any(len(values) > 1 for values in self.grid.values())
        for problem in built:
            if isinstance(problem, Solution):
                interface.require_unset(solver=self.options.solver, tol=self.options.tol)
                scoring.require(
                    self.name, sample.y, probabilities=hasattr(problem, "predict_proba")
                )
                continue
            interface.require_solver(problem, self.options.solver)
            if self.is_loss and (is_tuned or len(smallest) < sample.n):
                _require_any_rows(self.name, problem)
            # A program does not say what it was built from, so it gets the benefit of the doubt.
            probabilities = (
                isinstance(problem, Program)
                or formulations.facts_of(problem.formulation).probabilities
            )
            scoring.require(self.name, sample.y, probabilities=probabilities)

    @property
    def _has_mu(self) -> bool:
        return self.formulation in formulations.taking("mu")

    def _build(self, training: Training, setting: Setting) -> Any:
        X, y, arguments = training.X, training.y, self._arguments(training, setting)
        if not callable(self.formulation):
            return formulations.build(self.formulation, X, y, **arguments, **self._own(setting))
        function = self._function(setting)
        arrays = row_data.named_by(function, training.row_data)
        built: Any
        if self.is_loss:
            built = MarginProblem(X, y, loss=function, row_data=arrays, **arguments)
        else:
            built = formulations.call(function, X, y, arguments, arrays, training.all_labels)
        interface.require_columns(built, training.all_labels)
        return built

    def _function(self, setting: Setting) -> Callable[..., Any]:
        """The user's, with its own parameters bound."""
        assert callable(self.formulation)
        return partial(self.formulation, **self._own(setting))

    def _own(self, setting: Setting) -> Setting:
        """Those that are not the problem's. A user's function may have a `penalty` of its own."""
        function, shared = self.formulation, {*_SHARED, *PENALTY}
        if callable(function):
            shared -= (
                set(PENALTY) & (functions.keywords(function) | functions.bound(function)).keys()
            )
        return {key: value for key, value in setting.items() if key not in shared}

    def _arguments(self, training: Training, setting: Setting) -> dict[str, Any]:
        """Those that every problem takes. A value that the user has bound is left as it is."""
        own = self._own(setting)
        arguments = {"gamma": "scale"} | self.options.arguments
        arguments |= {key: value for key, value in setting.items() if key not in own}
        bound = {} if self.is_loss else functions.bound(self.formulation) | own
        arguments = {key: value for key, value in arguments.items() if key not in bound}
        if self._has_mu:
            del arguments["C"]
        return arguments | ({} if training.weights is None else {"sample_weight": training.weights})


def _is_loss(function: Callable[..., Any], grid: Grid, sample: Sample) -> bool:
    # A loss may have parameters without a default, which it needs before it can be called.
    own = [key for key in grid if key not in _SHARED and functions.takes(function, key)]
    function = partial(function, **{key: grid[key][0] for key in own})
    return formulations.is_loss(function, sample.y[: sample.n], sample.row_data)


def _require_any_rows(name: str, problem: MarginProblem) -> None:
    stated = interface.statement_of(problem)
    data, (loss,) = stated.data, stated.users_losses
    own = np.r_[data.own, data.own[:1]]
    try:
        on_any_rows(loss, data.classes, data.row_data)(cp.Variable(own.shape), own)
    except (ValueError, IndexError) as error:
        raise ValueError(
            f"The loss {name} is tied to the number of rows, and a fold has fewer. If it uses an "
            "array with an entry for each row, pass that in row_data, and name it among the "
            "arguments of the loss."
        ) from error


def _require_parameter(name: str, formulation: Formulation, is_loss: bool, parameter: str) -> None:
    if not callable(formulation):
        own = ["hull_cost"] if formulation in formulations.taking("hull_cost") else []
        checks.choice(f"parameter of {name}", parameter, [*_SHARED, *PENALTY, *own])
    elif is_loss and parameter in _SHARED:
        if parameter in signature(formulation).parameters:
            raise ValueError(
                f"{parameter} is a parameter both of the loss {name} and of its problem, so grid "
                "cannot tell which to tune. Rename the loss's."
            )
    elif not (functions.takes(formulation, parameter) or (is_loss and parameter in PENALTY)):
        raise ValueError(f"grid tunes {parameter!r}, which {name} does not take: spell them alike.")
