"""The Scatter SVM ([JKZSM] Appendix S1)."""

from collections.abc import Callable
from typing import Any, Self

import cvxpy as cp
import numpy as np

from ..basics import checks, fingerprint, rounding
from ..basics.coding import Array, placed
from ..bounds.objectives import DualPoint, Trial
from ..bounds.repair import with_sums
from ..certificate import Bounds, Model
from ..data.data import Data
from ..duals.box import Box
from ..expressions.copies import Stated
from ..losses import scatter
from ..notices import Collapsed, NotOptimal
from ..programs.formula import Formula
from ..programs.function import DualFunction, PrimalFunction
from ..programs.statement import Dual, Primal
from ..solution import ScatterSolution, Solution
from ..solvers.request import Structure
from ..solving.outcome import is_collapsed
from .base import Problem


class ScatterProblem(Problem):
    """Scatter SVM: each row's own class should beat the average class by a margin ρ.

    :param mu: the weight of the loss. None takes four times the least value that the hinge allows.
        If the model collapses there, a lower value is taken. Finding that out takes a solve, which
        `primal`, `dual` and `certify` run first if they must.
    :param loss: ``"hinge"``, ``"squared_hinge"``, ``"logistic"``, or a convex, non-decreasing
        CVXPY function, applied entry by entry.
    :param conjugate: the Fenchel conjugate of your own loss, as a CVXPY function that is right
        on the interval of the loss's slopes. Only the dual program needs it.

    The other arguments are those of `SCProblem`. Solutions have ``rho`` and ``prototypes``.
    """

    formulation = "scatter"
    _cost_name = "mu"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        mu: float | None = None,
        loss: str | Callable[[Any], Any] = "hinge",
        conjugate: Callable[[Any], Any] | None = None,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = True,
        sample_weight: Any = None,
    ):
        data = Data(X, y, kernel, gamma, degree, coef0, fit_intercept, sample_weight)
        self._loss = scatter.resolve(loss, conjugate, data.n)
        # α sums to 1 over each class or, without a bias, to T over all rows.
        self._groups = data.own if data.fit_intercept else np.ones((data.n, 1), dtype=bool)
        self._mass = 1 if data.fit_intercept else data.T
        self._mean_alpha = self._mass / (data.weights @ self._groups)
        self._begin(self._feasible(4 * self._mean_alpha.max() if mu is None else mu), data)
        # Each of these halves the way to the least μ, whose prototypes are the class means.
        way = (self._C - self._least_mu) * np.array([1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 0])
        may_lower = mu is None and self._least_mu and self._may_collapse
        #: The values to try if the model collapses. None are left once μ is known to be right.
        self._lower_mus = (self._least_mu + way).tolist() if may_lower else []

    def _primal(self, f: PrimalFunction, C: cp.Parameter) -> Primal:
        """The primal of [JKZSM] (5):

        minimise    ½ Σ_c ‖w_c − w̄‖² − Tρ + μ Σ_i v_i l(t_i)
        subject to  ⟨w_y_i − w̄, ψ(x_i)⟩ + b_y_i ≥ ρ − t_i

        The variables are the w_c − w̄, which sum to 0.
        """
        own, T, w, mu = self._data.own, self._data.T, self._data.weights, C
        rho, t = cp.Variable(name="rho"), cp.Variable(self._data.n, name="t")
        margin = f.scores[own] >= rho - t
        return Primal(
            loss=self._loss.cvx_value(t),
            minimise=lambda loss: f.squared_norm / 2 - T * rho + mu * (w @ loss),
            subject_to={"margin": margin},
            slack=t,
            least=[(t, rho - f.scores[own])],
            rho=rho,
            read_B=lambda: placed(own, margin.dual_value),
        )

    def _dual(self, C: cp.Parameter) -> Dual:
        """The dual of [JKZSM] (8):

        maximise    −½ αᵀ𝒦α − μ Σ_i v_i l*(s_i)
        where       α_i = μ v_i s_i,   𝒦_ij = K_ij (δ(y_i, y_j) − 1/T)

        The variables are the s_i, so that μ stays a parameter.
        """
        if self._loss.cvx_conjugate is None:
            raise ValueError("The dual needs the conjugate of the loss: pass conjugate=.")
        data, mu, (least, most) = self._data, C, self._loss.slopes
        s = cp.Variable(data.n, name="s")
        alpha = mu * cp.multiply(data.weights, s)
        f = DualFunction(data, alpha, self._scale, own_equalities=True)
        mass = self._groups.T @ alpha == self._mass
        upper = {"upper": s <= most} if most < np.inf else {}
        return Dual(
            maximise=-f.squared_norm / 2 - mu * (data.weights @ self._loss.cvx_conjugate(s)),
            subject_to={"lower": s >= least, "mass": mass} | upper,
            alpha=alpha,
            f=f,
            read_margins=lambda: -np.ravel(mass.dual_value) * np.ones(data.T),
        )

    def _upper(self, f: Trial) -> Model:
        T = self._data.T
        own, cost = (f.scores - f.error)[self._data.own], self._cost

        def rest(rho: float) -> float:
            # Rounded up, since at the least μ the exact value falls for ever, by less and less.
            return rounding.sum_up(cost * self._loss.value(rho - own), -T * rho)

        if self._loss.name == "hinge":  # the best ρ is a weighted quantile of the own scores
            order = np.argsort(own)
            rho = own[order[np.searchsorted(np.cumsum(cost[order])[:-1], T)]]
        else:
            with np.errstate(over="ignore"):
                rho = scatter.minimise(rest, own.mean())[0]
        slack = rho - f.scores[self._data.own]
        return f.charged(-T * rho, cost * self._loss.value(rho - own), slack=slack, rho=rho)

    def _lower(self, B: Array) -> DualPoint:
        assert self._loss.conjugate is not None
        data, cost, groups = self._data, self._cost, self._groups
        lower, upper = (np.where(groups, slope * cost[:, None], 0) for slope in self._loss.slopes)
        alpha = with_sums(groups * B[data.own][:, None], lower, upper, self._mass).sum(axis=1)
        sums, error = rounding.column_sums(groups * alpha[:, None])
        infeasibility = float((np.abs(sums - self._mass) + error).sum())
        # l* is convex, so it is largest at an end of the interval that α/μ may really lie in.
        ends = (
            np.clip(alpha / cost * (1 + side * infeasibility), *self._loss.slopes)
            for side in (-1, 1)
        )
        gains = -cost * np.maximum(*map(self._loss.conjugate, ends))
        box = self._B(lower.sum(axis=1)), self._B(upper.sum(axis=1))
        return DualPoint(self._B(alpha), gains, box, infeasibility, target=0.0)

    def _alpha(self, B: Array) -> Array:
        return B[self._data.own]

    def _B(self, alpha: Array) -> Array:
        return placed(self._data.own, alpha)

    @property
    def _arguments(self) -> dict[str, Any]:
        return {"mu": self._C, "loss": self._loss.name}

    def _fingerprint(self) -> tuple[float, ...]:
        loss = self._loss.cvx_value
        return fingerprint.of_expressions(loss.expression) if isinstance(loss, Stated) else ()

    def _formula(self, form: str) -> Formula:
        bias, formula = self._data.fit_intercept, Formula.of(getattr(self, f"_{form}"))
        loss, domain = self._loss.formula(form)
        if form == "primal":
            equality = "Σ_c b_c = 0" if bias else "b = 0"
        else:
            equality = "Σ_{y_i=c} α_i = 1 for each class c" if bias else "Σ_i α_i = T"
            equality = f"{domain},   {equality}"
        definitions = f"{loss},   v_i is the weight of row i"
        return formula.adding("subject to", equality).adding("where", definitions)

    def _structure(self) -> Structure:
        data, name = self._data, self._loss.name
        title = f"{self.formulation}-{name}"
        if name == "custom":
            why = "The dual needs the conjugate of the loss: pass conjugate=."
            no_dual = None if self._loss.conjugate else why
            return Structure(title, quadratic=None, no_dual=no_dual, one_per_row=True)
        cost, zeros = self._cost[:, None], np.zeros(data.own.shape)
        E = np.eye(data.T) if data.fit_intercept else np.ones((data.T, 1))
        box = Box(
            t=zeros,
            lower=zeros,
            upper=np.where(data.own, self._loss.slopes[1] * cost, 0.0),
            scale=self._scale,
            E=E,
            e=E.sum(axis=0),
            curvature=data.own / (2 * cost) if name == "squared_hinge" else zeros,
            entropy=name == "logistic",
            own_only=True,
        )
        return Structure(title, box, quadratic=not box.entropy, one_per_row=True)

    @property
    def _scale(self) -> float:
        return 1.0

    def _with_C(self, C: Any) -> Self:
        other = super()._with_C(self._feasible(C))
        other._lower_mus = []
        return other

    def _solve(self, *arguments: Any, **options: Any) -> Solution:
        lower_mus, self._lower_mus = self._lower_mus, []  # or building a program would solve again
        try:
            solution = super()._solve(*arguments, **options)
            while lower_mus and is_collapsed(solution):
                self._C = lower_mus.pop(0)
                solution = super()._solve(*arguments, **options)
            if solution.objective < 0:  # so it beats w = 0, and this μ stays
                lower_mus = []
        finally:
            self._lower_mus = lower_mus
        return solution

    def _choose_C(self, model: tuple[Array, Array] | None = None) -> None:
        """So that the problem is the same, whether or not `solve` was called first."""
        if self._lower_mus:
            if model is None or self._upper(self._objectives.trial(*model)).objective >= 0:
                self._solve()
            self._lower_mus = []

    @property
    def _may_collapse(self) -> bool:
        """Whether w = 0 has the objective 0, by which a dual bound shows a collapse."""
        return self._loss.conjugate is not None and not self._loss.value(np.zeros(self._data.n))[0]

    @property
    def _least_mu(self) -> float:
        return float(self._mean_alpha.max() / self._loss.slopes[1])

    def _feasible(self, mu: Any) -> float:
        mu, (least, most) = checks.positive("mu", mu), self._loss.slopes
        if mu * most < self._mean_alpha.max() * (1 - 1e-14):
            raise ValueError(
                f"mu={mu:g} is infeasible: the dual has no point, and the primal is unbounded. "
                f"The smallest feasible mu for these classes is {self._least_mu}."
            )
        if mu * least > self._mean_alpha.min():
            raise ValueError(
                f"mu={mu:g} is infeasible for a loss whose slope is never below {least:g}. "
                f"The largest feasible mu is {self._mean_alpha.min() / least}."
            )
        return mu

    def _hopeless(self, bounds: Bounds) -> str | None:
        # w = 0 has objective 0, so a lower bound of 0 up to rounding leaves no room for a model.
        data = self._data
        size = data.gram.diagonal.mean() * (1e-12 * max(data.contrast, 0) + 1e-14)
        if bounds.dual_bound.value < -size or not self._may_collapse:
            return None
        mu, least = self._C, self._least_mu
        smaller = f"a smaller mu (it is {mu:.3g}, and can go down to {least:.3g}), or "
        return (
            "The Scatter SVM collapsed to w = 0 and classifies nothing: the classes' reduced hulls "
            f"meet. Use {smaller if mu > least else ''}a more flexible kernel."
        )

    def _solution(self, model: Model, **fields: Any) -> Solution:
        data = self._data
        if fields["history"][-1].stage == "collapse":
            notes = fields["notes"]
            fields["notes"] = tuple(Collapsed(x) if isinstance(x, NotOptimal) else x for x in notes)
        weights = placed(data.own, fields["alpha"][data.rows])
        prototypes = data.gram.coef_of(weights) if data.linear else data.spread(weights)
        return ScatterSolution(rho=float(model.rho), prototypes=prototypes.T, **fields)
