"""The problems as scikit-learn classifiers. Their fields are their parameters."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from inspect import Parameter
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from . import formulations
from .basics import checks, functions
from .basics.coding import Array
from .classifier import NEVER, Classifier, ExactClassifier
from .data import row_data as by_row
from .data.data import AllLabels
from .formulations import Formulation
from .notices import NotOptimal
from .operations.outcome import announce, refuse_collapse
from .problems import interface
from .problems.ls import LSProblem
from .problems.scatter import ScatterProblem
from .solution import Solution
from .solvers.pegasos import BATCH_SIZE, Pegasos

ROUGH_GAP = 0.1  # Pegasos is for rough answers, so it warns only of a larger gap
NESTED = "formulation__"


@dataclass(eq=False, repr=False)
class SimplexSVC(ExactClassifier):
    """A multiclass SVM as a scikit-learn classifier.

    :param formulation: ``"sc"``, ``"sh-full"``, ``"sh-reduced"``, ``"sh-relaxed"``,
        ``"sh-soft"``, a loss of `MarginProblem` (a name, or a function of `scores` and `own`), or
        a function ``f(X, y, **options)`` that returns a problem, a program or a solution. The
        options are C, the kernel's arguments, `fit_intercept`, `sample_weight` and any
        penalty. A search can tune a keyword of your function as ``formulation__name``.
        The estimator has `predict_proba` if its solution has, as with ``"logistic"``.
    :param hull_cost: ν, for ``"sh-soft"``.
    :param class_weight: a dict, or ``"balanced"``, which counts sample weights.

    The other arguments are those of `SCProblem` and `Problem.solve`.
    """

    formulation: Formulation = "sc"
    _: KW_ONLY
    C: float = 1.0
    hull_cost: float = 1.0
    solver: str = "auto"
    penalty: str | None = None
    l1_ratio: float = 1.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **row_data: Any) -> Self:
        """Solve the problem, and keep its certified `Solution` in ``solution_``.

        :param row_data: arrays with an entry for each row, which your function names.
        """
        solve = partial(self._solve, all_labels=AllLabels.of_categories(y), row_data=row_data)
        return self._fit(X, y, sample_weight, solve)

    def _solve(
        self,
        X: Any,
        y: Array,
        weights: Array | None,
        all_labels: AllLabels | None = None,
        row_data: Any = None,
    ) -> Solution:
        function = self.formulation
        if not callable(function):
            checks.choice("formulation", function, formulations.SVMS)
        arrays, arguments = by_row.checked(row_data, len(y), [function]), self._common(weights)
        arguments |= formulations.penalty_arguments(self.penalty, self.l1_ratio)
        if callable(function) and not formulations.is_loss(function, y, arrays):
            built = formulations.call(function, X, y, arguments | {"C": self.C}, arrays, all_labels)
            interface.require_columns(built, all_labels)
            solution = interface.solve_built(built, function, solver=self.solver, **self._limits())
            return solution if isinstance(built, Solution) else announce(solution)
        problem = formulations.build(
            function, X, y, C=self.C, hull_cost=self.hull_cost, row_data=arrays, **arguments
        )
        interface.require_columns(problem, all_labels)
        return problem.solve(self.solver, **self._limits())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also the keywords of your function, as in ``formulation__strength``."""
        own = self._keywords().items() if deep else ()
        nested = {f"{NESTED}{name}": value for name, value in own if value is not Parameter.empty}
        return super().get_params(deep=False) | nested

    def set_params(self, **params: Any) -> Self:
        nested = {x.removeprefix(NESTED): params.pop(x) for x in [*params] if x.startswith(NESTED)}
        super().set_params(**params)
        if unknown := sorted(nested.keys() - self._keywords()):
            raise ValueError(
                f"The formulation has no keyword {unknown[0]!r}. Its keywords are "
                f"{list(self._keywords())}: spell them alike."
            )
        # Binding a default would keep the estimator, or row data, from setting that keyword.
        changed = {x: value for x, value in nested.items() if value is not self._keywords()[x]}
        if changed and callable(self.formulation):
            self.formulation = partial(self.formulation, **changed)
        return self

    def get_metadata_routing(self) -> Any:
        """Under scikit-learn's routing, `fit` asks for the row data that your function names."""
        routing = super().get_metadata_routing()
        for name in self._keywords().keys() - by_row.TAKEN:
            routing.fit.add_request(param=name, alias=True)
        return routing

    def _keywords(self) -> dict[str, Any]:
        if not callable(self.formulation):
            return {}
        return functions.keywords(self.formulation) | functions.bound(self.formulation)

    def _has_probabilities(self) -> bool:
        """Only a fit shows which problem a user's function builds."""
        solved = callable(self.formulation) and hasattr(self, "solution_")
        return (
            hasattr(self.solution_, "predict_proba") if solved else self.formulation == "logistic"
        )

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probabilities of the solution: for ``"logistic"``, the softmax of the scores."""
        return self._probabilities(X)


@dataclass(eq=False, repr=False, kw_only=True)
class ScatterSVC(ExactClassifier):
    """The Scatter SVM as a scikit-learn classifier. See `ScatterProblem` and `SimplexSVC`."""

    mu: float | None = None
    loss: Any = "hinge"
    conjugate: Any = None
    fit_intercept: bool = True
    solver: str = "auto"

    def _solve(self, X: Any, y: Array, weights: Array | None) -> Solution:
        problem = ScatterProblem(
            X, y, mu=self.mu, loss=self.loss, conjugate=self.conjugate, **self._common(weights)
        )
        return announce(refuse_collapse(interface.solve(problem, self.solver, **self._limits())))


class _Ridge(ExactClassifier):
    def predict_proba(self, X: Any) -> Array:
        """Class probabilities by [MPRS] (7), projected onto the probability simplex."""
        return self._probabilities(X)


@dataclass(eq=False, repr=False, kw_only=True)
class SimplexRidge(_Ridge):
    """Simplex least squares as a scikit-learn classifier. See `LSProblem` and `SimplexSVC`."""

    C: float = 1.0
    solver: str = "auto"

    def _solve(self, X: Any, y: Array, weights: Array | None) -> Solution:
        return LSProblem(X, y, C=self.C, **self._common(weights)).solve(
            self.solver, **self._limits()
        )


@dataclass(eq=False, repr=False, kw_only=True)
class SimplexRidgeCV(_Ridge):
    """`SimplexRidge`, with the C of the least leave-one-out square loss.

    After `fit`, ``C_`` is that value, and ``leave_one_out_`` holds the results for all `Cs`.
    """

    Cs: Any = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)

    def _solve(self, X: Any, y: Array, weights: Array | None) -> Solution:
        problem = LSProblem(X, y, **self._common(weights))
        self.leave_one_out_ = results = problem.leave_one_out(self.Cs)
        self.C_ = float(results.Cs[results.loss.argmin()])
        return problem.path([self.C_], **self._limits())[0]


@dataclass(eq=False, repr=False)
class SimplexPegasos(Classifier):
    """Multiclass Pegasos: a linear model without an intercept, by stochastic subgradient steps.

    `fit` runs its budget of epochs, and reports the gap that it reached in ``solution_.gap``. It
    warns if that is above 0.1.

    :param formulation: ``"sc"``, ``"sh-relaxed"`` or ``"ls"``.
    :param average: predict with a weighted mean of the iterates, and not with the last one.
    """

    formulation: str = "sc"
    _: KW_ONLY
    C: float = 1.0
    epochs: int = 50
    batch_size: int = BATCH_SIZE
    average: bool = True
    class_weight: Any = None
    random_state: Any = None

    def _solve(self, X: Any, y: Array, weights: Array | None) -> Solution:
        checks.choice("formulation", self.formulation, Pegasos.LOSSES)
        problem = formulations.build(
            self.formulation, X, y, C=self.C, kernel="linear", sample_weight=weights
        )
        options = {"batch_size": self.batch_size, "average": self.average, "seed": self._seed()}
        epochs = checks.count("epochs", self.epochs)
        solution = interface.solve(problem, "pegasos", max_iter=epochs, solver_options=options)
        notes: list[str] = [note for note in solution.notes if not isinstance(note, NotOptimal)]
        if solution.gap > ROUGH_GAP:
            cure = interface.statement_of(problem).advice(
                "raise epochs", "lower C", "use SimplexSVC(kernel='linear')"
            )
            far = (
                f"Pegasos ended at a gap of {solution.gap:.2g}, so it may be far from the optimum."
            )
            notes.insert(0, NotOptimal(f"{far} {cure}"))
        solution = replace(solution, notes=tuple(notes))
        w = checks.weights(weights, len(y))
        self._state = self._fresh(w[w > 0], solution.coef.T)
        self._state.steps = solution.n_iter * -(-int(np.count_nonzero(w)) // self.batch_size)
        self._state.rows = int(np.count_nonzero(w))
        return announce(solution)

    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        n_samples: float | None = None,
    ) -> Self:
        """One pass over these rows, going on from the current model.

        A stream has no certificate, so ``solution_`` becomes None.

        :param classes: all labels of the stream, on the first call.
        :param n_samples: the size (total weight) of the whole data set, which gives C its meaning.
            It holds for later calls too. Without it, every row that has been passed counts as new.
        """
        first = not hasattr(self, "classes_")
        if first and classes is None:
            raise ValueError("Pass classes, all the labels of the stream, on the first call.")
        if isinstance(self.class_weight, str):
            raise ValueError("class_weight='balanced' needs all rows at once: pass a dict instead.")
        X, y = self._validated(X, y, reset=first)
        check_classification_targets(y)
        known = np.unique(classes) if first else self.classes_
        if classes is not None and not np.array_equal(np.unique(classes), known):
            raise ValueError(f"classes must stay {known.tolist()}: call fit to start afresh.")
        if len(known) < 2 or not np.isin(y, known).all():
            raise ValueError(
                f"classes is {known.tolist()} and y has {np.unique(y).tolist()}: "
                "name every label of the stream, at least 2 classes, on the first call."
            )
        w = checks.class_weights(self.class_weight, y, checks.weights(sample_weight, len(y)), known)
        total = None if n_samples is None else checks.positive("n_samples", n_samples)
        if first:
            self._begin(known, w, X.shape[1])
        own = y[:, None] == known[self._weighted]
        if absent := np.unique(y[(w > 0) & ~own.any(axis=1)]).tolist():
            raise ValueError(f"The classes {absent} had no weight at the start: call fit again.")
        order = np.random.default_rng([self._seed(), self.n_iter_]).permutation(len(y))
        batch_size = checks.count("batch_size", self.batch_size)
        if total is not None:
            self._state.cost, self._state.open_ended = self.C * total, False
        self._state.take_in(w, self.C)
        self._state.epoch(checks.matrix(X), own, w, batch_size, order)
        self._coef = self._per_class(self._state.mean if self.average else self._state.last, 0.0).T
        self.solution_, self.n_iter_ = None, self.n_iter_ + 1
        return self

    def _begin(self, classes: Array, w: Array, n_features: int) -> None:
        weighted = (
            checks.class_weights(self.class_weight, classes, np.ones(len(classes)), classes) > 0
        )
        if weighted.sum() < 2 or not w.any():
            raise ValueError(
                "Give a positive class_weight to 2 classes, and to a row of this batch."
            )
        self._state = self._fresh(w, np.zeros((n_features, weighted.sum())))
        self.classes_, self._weighted, self.n_iter_ = classes, weighted, 0
        self.intercept_ = np.where(weighted, 0, NEVER)

    def _fresh(self, w: Array, coef: Array) -> Pegasos:
        checks.choice("formulation", self.formulation, Pegasos.LOSSES)
        cost = checks.positive("C", self.C) * w.sum()
        return Pegasos(self.formulation, cost, w.mean(), coef, coef, open_ended=True)

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _scores(self, X: Any) -> Array:
        return self._new_rows(X) @ self.coef_.T + self.intercept_
