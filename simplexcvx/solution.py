"""A solved model with its certificate."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from .basics import checks, display
from .basics.checks import Matrix, dense
from .basics.coding import Array, simplex_code
from .certificate import Step, gap_before_polish, was_polished
from .kernels import Kernel, blocks

ON_THE_HULL = 1e-4  # in units of a score


@dataclass(frozen=True, eq=False)
class Inputs:
    """What the columns of new data must be, and how they are scaled before the kernel."""

    n_features: int
    names: tuple[str, ...] | None = None
    mean: Array | None = None
    scale: Array | None = None

    def check(self, X: Any) -> Matrix:
        checks.same_columns(checks.column_names(X), self.names)
        X = checks.matrix(X)
        if X.shape[1] != self.n_features:
            raise ValueError(
                f"X has {X.shape[1]} columns, and the model needs {self.n_features}: the training "
                "features or, for a precomputed kernel, one column per training row."
            )
        return X

    def scaled(self, X: Matrix) -> Matrix:
        return X if self.mean is None else (dense(X) - self.mean) / self.scale


@dataclass(frozen=True, eq=False, kw_only=True)
class Internal:
    """What the library keeps with a solution, to predict, compare and save. It is not public."""

    kernel: Kernel
    basis: Matrix  # the support rows, where the kernel needs them
    inputs: Inputs
    arguments: dict[str, Any] = field(default_factory=dict)  # the formulation's own, and tol
    multipliers: Array | None = None  # of the hull, n×T; NaN for a score that is free
    fingerprint: tuple[float, ...] = ()  # of the data, and of what the user wrote in CVXPY
    attached: dict[str, Any] = field(default_factory=dict)  # carried for `files`, and never read


def _migrated(state: dict[str, Any]) -> Internal:
    """Before 0.3 these were private fields of a solution. Take them out of its pickled state."""
    kept = {name: state.pop(f"_{name}") for name in Internal.__annotations__ if f"_{name}" in state}
    inputs = vars(kept["inputs"])  # the first release kept there what is now attached
    attached = {name: inputs[name] for name in inputs.keys() - Inputs.__annotations__}
    kept.setdefault("attached", attached)
    return Internal(**kept)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution:
    """A model, and the bounds that say how near it is to the optimum. Its arrays are read-only.

    There are n training rows, p features and T classes.

    :ivar formulation: its name, such as ``"sc"`` or ``"sh-full"``. A loss of your own is
        ``"margin"``, and a hull on a `MarginProblem` adds ``-full`` or ``-reduced``.
    :ivar C: the problem's C, or μ for a Scatter SVM.
    :ivar fit_intercept: whether the problem had an intercept.
    :ivar status: ``"optimal"`` if ``gap <= tol``, and otherwise ``"inaccurate"``. It is
        ``"uncertified"`` if no bounds could be had, and ``"infeasible"`` if ``violation > tol``.
    :ivar objective: the primal value of this very model, plus an allowance for rounding.
    :ivar lower_bound: the dual value of `alpha`, less an allowance for rounding.
    :ivar gap: (objective − lower_bound) / max(abs(objective), abs(lower_bound)).
    :ivar estimated_gap: `gap` or, if uncertified, an estimate from the solver's residuals.
    :ivar violation: how far a point given to `certify` was from feasible; otherwise 0.
    :ivar classes: the T sorted labels.
    :ivar scores: the n×T scores of the training rows.
    :ivar coef: T×p under the linear kernel, where ``scores = X @ coef.T + intercept``. Under any
        other kernel it is T×n, and the kernel matrix takes the place of X.
    :ivar intercept: T values, which are 0 if the problem had no intercept.
    :ivar alpha: the paper's dual variables. They are n×T, except that relaxed SH and Scatter have
        n, and least squares has n×(T−1). Where a constant can be added to a row, the row is shifted
        down as far as its bounds allow.
    :ivar slack: the slack variables: n×T for SC, and n for SH and Scatter. Least squares has its
        n×(T−1) residuals here, and a `MarginProblem` the n losses of the rows. An extended
        program also has the n losses here, if its loss does not use the slack variables.
    :ivar support: the indices of the training rows that the model uses.
    :ivar solver: the name of the solver that ran last.
    :ivar form: the program that it worked on, ``"primal"`` or ``"dual"``; None from `certify`.
    :ivar n_iter: the iterations of all solvers that ran.
    :ivar seconds: the wall time of the solve.
    :ivar history: the best bounds after each check, as named tuples of
        (stage, n_iter, seconds, objective, lower_bound, gap).
    :ivar notes: the text of each warning about this solution.
    """

    formulation: str
    C: float
    fit_intercept: bool
    status: str
    objective: float
    lower_bound: float
    gap: float
    classes: Array
    scores: Array
    coef: Array
    intercept: Array
    alpha: Array
    slack: Array
    support: Array
    solver: str
    form: str | None
    n_iter: int
    seconds: float
    history: tuple[Step, ...]
    notes: tuple[str, ...]
    violation: float = 0.0
    estimated_gap: float
    internal: Internal

    def __post_init__(self) -> None:
        for value in (*vars(self).values(), *vars(self.internal).values()):
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "internal" not in state:
            state["internal"] = _migrated(state)
        vars(self).update({"violation": 0.0, "estimated_gap": state["gap"]} | state)
        self.__post_init__()

    def __repr__(self) -> str:
        polish = f" to {self.solver_gap:.1e}, then polished" if self.polished else ""
        gap = "estimated gap" if self.status == "uncertified" else "gap"
        value = f"objective {self.objective:.7g}"
        value = f"lower bound {self.lower_bound:.7g}" if has_our_model(self) else value
        return (
            f"<Solution {title_of(self)}: {self.status}, {value}, "
            f"{gap} {self.estimated_gap:.1e}, by {self.solver}{polish}>"
        )

    def _repr_html_(self) -> str:
        gap = "estimated gap" if self.status == "uncertified" else "gap"
        polish = f", polished from a gap of {self.solver_gap:.1e}" if self.polished else ""
        fields = {
            "status": self.status,
            "objective": self.objective,
            "lower bound": self.lower_bound,
            gap: f"{self.estimated_gap:.1e}",
            "solver": f"{self.solver}, {self.n_iter:,} iterations in {self.seconds:.2f} s{polish}",
            "support": f"{len(self.support):,} of {len(self.scores):,} rows",
            "classes": display.abridged(self.classes.tolist()),
        }
        if "penalty" in self.parameters:
            fields["features"] = f"{len(self.features):,} of {self.coef.shape[1]:,}"
        if has_our_model(self):
            del fields["objective"], fields["support"]
        title = f"Solution of {title_of(self)}"
        return display.fields_as_html(title, fields | self.parameters, self.notes)

    @property
    def a(self) -> Array:
        """The paper's coefficients, n×(T−1): f(x) = Σ_i k(x, x_i) a_i.

        The scores are ``K @ a @ codes.T + intercept``. Under the linear kernel this is the paper's
        Wᵀ, p×(T−1), and X takes the place of K.
        """
        T = len(self.classes)
        return (T - 1) / T * self.coef.T @ simplex_code(T)

    @property
    def features(self) -> Array:
        """Under the linear kernel, the indices of the features that have a nonzero coefficient."""
        if self.internal.kernel.name != "linear":
            raise AttributeError("Only the linear kernel has a coefficient for each feature.")
        return np.flatnonzero(self.coef.any(axis=0))

    @property
    def polished(self) -> bool:
        """Whether a CVXPY solver fell short, and a method of ours went on from its point."""
        return was_polished(self.history)

    @property
    def solver_gap(self) -> float:
        """The certified gap at which the polish took over; `gap` if there was none."""
        return gap_before_polish(self.history) if self.polished else self.gap

    @property
    def parameters(self) -> dict[str, Any]:
        """The problem's arguments, with `gamma` as a number, and `tol`. Each is a JSON value.

        Where they apply, it also has:

        - ``penalty`` and ``l1_ratio``, if there is a penalty;
        - ``extended``, for an extended program;
        - ``loss`` and ``builder``, the names of your functions, with what `functools.partial` has
          bound to them in ``loss_keywords`` and ``builder_keywords``;
        - ``solved_by_builder``, if your function returned this solution;
        - ``given``, which says whether ``"coef"``, ``"alpha"`` or both came from your own solver.

        A solution from a release that did not keep them has only the kernel's and the intercept.
        """
        return (
            self.internal.arguments
            | self.internal.kernel.arguments
            | {"fit_intercept": self.fit_intercept}
        )

    @property
    def half_squared_norm(self) -> float:
        """The objective's term ½‖f‖²."""
        values = (
            self.coef if self.internal.kernel.name == "linear" else (self.scores - self.intercept).T
        )
        return float(np.vdot(self.coef, values)) / self._apart()

    @property
    def total_loss(self) -> float:
        """The objective's term Σ C_i·loss_i, with any penalty.

        The two terms add up to `objective`; for Scatter, with −Tρ. Under a sparse penalty,
        `half_squared_norm` counts 1 − `l1_ratio` times.
        """
        return self.objective - share_of_ridge(self) * self.half_squared_norm

    def binding_constraints(self) -> list[dict[str, Any]]:
        """The hull constraints S ≥ −m that bind, as dicts of `row`, `class` and `multiplier`.

        One binds if its score is within 1e-4 of −m or, under a soft hull, below. A row at a corner
        of the hull has many sets of multipliers: these are the least.
        """
        if self.internal.multipliers is None:
            raise ValueError(
                "This solution has no multipliers of a hull. Solve a constrained problem, or solve "
                "it again if an earlier release did. For an extended program, read "
                "program.constraints['hull'].dual_value."
            )
        if not len(self.scores):
            raise ValueError("This model was saved without its training rows: solve it again.")
        binds = self.scores <= ON_THE_HULL - 1 / (len(self.classes) - 1)
        labels, multipliers = self.classes.tolist(), self.internal.multipliers
        return [
            {"row": i, "class": labels[c], "multiplier": float(multipliers[i, c])}
            for i, c in np.argwhere(binds & ~np.isnan(multipliers)).tolist()
        ]

    def outside_hull(self, X: Any) -> Array:
        """Per row, how far f(x) lies beyond a face of the hull: max(0, −m − the least score)."""
        return np.maximum(-1 / (len(self.classes) - 1) - self.decision_function(X).min(axis=1), 0)

    def decision_function(self, X: Any) -> Array:
        """The n×T scores of new rows. A precomputed kernel takes k(new, training)."""
        X = self.internal.inputs.check(X)
        scores = np.tile(self.intercept, (X.shape[0], 1))
        if self.internal.kernel.name in ("linear", "precomputed"):
            features, coef = (lambda rows: rows), self.coef
        elif self.support.size:
            features, coef = (
                self.internal.kernel.against(self.internal.basis),
                self.coef[:, self.support],
            )
        else:
            return scores
        for rows in blocks(X.shape[0], max(coef.shape[1], X.size // X.shape[0])):
            scores[rows] += features(self.internal.inputs.scaled(X[rows])) @ coef.T
        return scores

    def predict(self, X: Any) -> Array:
        """The label of the highest score. A tie goes to the first class."""
        return self.classes[self.decision_function(X).argmax(axis=1)]

    def embed(self, X: Any) -> Array:
        """The paper's f(x), n×(T−1): its inner products with the codes are the scores."""
        T = len(self.classes)
        return self.decision_function(X) @ simplex_code(T) * ((T - 1) / T)

    def is_certain(self, X: Any, *, diagonal: Any = None) -> Array:
        """Per row, whether the gap proves that the exact optimum predicts the same.

        It needs a model with a ridge and without an intercept. A precomputed kernel needs
        `diagonal`, the values k(x, x) of the new rows.
        """
        if self.fit_intercept:
            raise ValueError(
                "The gap does not bound an intercept, so it proves no prediction of this model. "
                "Solve with fit_intercept=False."
            )
        if not share_of_ridge(self):
            raise ValueError(
                "Without a ridge, many models can be optimal, so the gap proves no prediction. "
                "Solve with an l1_ratio below 1."
            )
        ranked = np.sort(self.decision_function(X), axis=1)
        if (self.internal.kernel.name == "precomputed") != (diagonal is not None):
            raise ValueError(
                "Pass diagonal=, the values k(x, x), for a precomputed kernel and for no other."
            )
        if diagonal is None:
            diagonal = self.internal.kernel.diagonal(
                self.internal.inputs.scaled(self.internal.inputs.check(X))
            )
        diagonal = np.asarray(diagonal, dtype=float)
        if diagonal.shape != (len(ranked),) or not (diagonal >= 0).all():
            raise ValueError(f"diagonal must be {len(ranked)} values k(x, x) >= 0, one per row.")
        excess = self.objective - self.lower_bound
        if not 0 <= excess < np.inf:
            return np.zeros(len(ranked), dtype=bool)
        squared_radius = 2 * excess / share_of_ridge(self)  # at least ‖f − f*‖²
        return ranked[:, -1] - ranked[:, -2] > np.sqrt(squared_radius * diagonal * self._apart())

    def _apart(self) -> float:
        """The squared distance between two classes' codes."""
        T = len(self.classes)
        return 2 * T / (T - 1)


def title_of(solution: Solution) -> str:
    arguments = solution.internal.arguments
    parts = solution.formulation, arguments.get("penalty"), "extension" * ("extended" in arguments)
    return "+".join(filter(None, parts))


def share_of_ridge(solution: Solution) -> float:
    """The factor of ½‖f‖² in the objective."""
    return 1 - solution.internal.arguments.get("l1_ratio", 0.0)


def has_our_model(solution: Solution) -> bool:
    """Whether the user gave only a dual point to `certify` or `trace`, and the model is ours."""
    return solution.internal.arguments.get("given") == ["alpha"]


def with_parameters(solution: Solution, **more: Any) -> Solution:
    return with_internal(solution, arguments=solution.internal.arguments | more)


def with_internal(solution: Solution, **changes: Any) -> Solution:
    return replace(solution, internal=replace(solution.internal, **changes))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScatterSolution(Solution):
    """The solution of a `ScatterProblem`.

    :ivar rho: the margin ρ.
    :ivar prototypes: the class prototypes w_c of [JKZSM] (6), laid out like `coef`.
    """

    rho: float
    prototypes: Array

    @property
    def total_loss(self) -> float:
        return self.objective - self.half_squared_norm + len(self.classes) * self.rho

    def outside_hull(self, X: Any) -> Array:
        raise ValueError("The Scatter SVM has no simplex code, and so no hull: use another model.")

    def _apart(self) -> float:
        return 2.0  # in its norm, the classes are unit vectors


class LogisticSolution(Solution):
    """The solution of a `MarginProblem` with the loss ``"logistic"``."""

    def predict_proba(self, X: Any) -> Array:
        """Class probabilities: the softmax of the scores."""
        return softmax(self.decision_function(X), axis=1)


class LSSolution(Solution):
    """The solution of an `LSProblem`."""

    def predict_proba(self, X: Any) -> Array:
        """Class probabilities by [MPRS] (7), projected onto the probability simplex."""
        T = len(self.classes)
        rho = ((T - 1) * self.decision_function(X) + 1) / T
        levels = (np.cumsum(-np.sort(-rho), axis=1) - 1) / np.arange(1, T + 1)
        return np.clip(rho - levels.max(axis=1, keepdims=True), 0, 1)
