"""The Scatter SVM ([JKZSM] Appendix S1)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from ..basics import checks, rounding
from ..basics.coding import Array, placed
from ..bounds.objectives import DualPoint, Scored
from ..bounds.repair import with_sums
from ..certificate import Bounds, Model
from ..data.data import Data
from ..driver.advice import Advice
from ..driver.ending import Ending, Stop
from ..duals.box import Box
from ..expressions.copies import Stated
from ..losses import scatter
from ..operations import foreign
from ..operations.outcome import is_collapsed
from ..programs.formula import Formula
from ..programs.function import DualFunction, PrimalFunction
from ..programs.parts import DualParts, PrimalParts
from ..solution import ScatterSolution, Solution
from ..solvers.request import Structure
from ..statement import Statement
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

    The other arguments are those of `SCProblem`, but it takes no penalty. Solutions have ``rho``
    and ``prototypes``.
    """

    _statement: "Scatter"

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
        usual = 4 * _mean_alpha(data).max() if mu is None else mu
        stated = Scatter(data, usual, scatter.resolve(loss, conjugate, data.n))
        super().__init__(stated)
        # Each of these halves the way to the least μ, whose prototypes are the class means.
        way = (stated.C - stated.least_mu) * np.array([1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 0])
        may_lower = mu is None and stated.least_mu and stated.may_collapse
        #: The values to try if the model collapses. None are left once μ is known to be right.
        self._lower_mus = (stated.least_mu + way).tolist() if may_lower else []

    @property
    def least_mu(self) -> float:
        """The least feasible μ. With the hinge, the prototypes there are the class means."""
        return self._statement.least_mu

    def _solve(self, solver: str = "auto", **options: Any) -> Solution:
        solution = super()._solve(solver, **options)
        while self._lower_mus and is_collapsed(solution):
            self._statement = self._statement.with_C(self._lower_mus.pop(0))
            solution = super()._solve(solver, **options)
        if solution.objective < 0:  # so it beats w = 0, and this μ stays
            self._lower_mus = []
        return solution

    def _final_statement(self, coef: Any = None, intercept: Any = None) -> Statement:
        """So that the problem is the same, whether or not `solve` was called first."""
        if self._lower_mus and (coef is None or not self._beats_zero(coef, intercept)):
            self._solve()
        self._lower_mus = []
        return self._statement

    def _beats_zero(self, coef: Any, intercept: Any) -> bool:
        stated = self._statement
        f = stated.objectives.scored(*foreign.model(stated.data, coef, intercept))
        return stated.upper(f).objective < 0


def _groups(data: Data) -> tuple[Array, int]:
    """A mask of the rows in each group, and the sum of α over a group.

    α sums to 1 over each class or, without a bias, to T over all rows.
    """
    return (data.own, 1) if data.fit_intercept else (np.ones((data.n, 1), dtype=bool), data.T)


def _mean_alpha(data: Data) -> Array:
    groups, mass = _groups(data)
    return mass / (data.weights @ groups)


@dataclass(frozen=True, eq=False)
class Scatter(Statement):
    """Its C is the paper's μ."""

    loss: scatter.ScatterLoss

    name = "scatter"
    scale = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "C", self._feasible(self.C))

    def primal(self, f: PrimalFunction, C: cp.Parameter) -> PrimalParts:
        """The primal of [JKZSM] (5):

        minimise    ½ Σ_c ‖w_c − w̄‖² − Tρ + μ Σ_i v_i l(t_i)
        subject to  ⟨w_y_i − w̄, ψ(x_i)⟩ + b_y_i ≥ ρ − t_i

        The variables are the w_c − w̄, which sum to 0.
        """
        own, T, w, mu = self.data.own, self.data.T, self.data.weights, C
        rho, t = cp.Variable(name="rho"), cp.Variable(self.data.n, name="t")
        margin = f.scores[own] >= rho - t
        return PrimalParts(
            loss=self.loss.cvx_value(t),
            minimise=lambda loss: f.squared_norm / 2 - T * rho + mu * (w @ loss),
            subject_to={"margin": margin},
            slack=t,
            least=[(t, rho - f.scores[own])],
            rho=rho,
            read_B=lambda: placed(own, margin.dual_value),
        )

    def dual(self, C: cp.Parameter) -> DualParts:
        """The dual of [JKZSM] (8):

        maximise    −½ αᵀ𝒦α − μ Σ_i v_i l*(s_i)
        where       α_i = μ v_i s_i,   𝒦_ij = K_ij (δ(y_i, y_j) − 1/T)

        The variables are the s_i, so that μ stays a parameter.
        """
        if self.loss.cvx_conjugate is None:
            raise ValueError("The dual needs the conjugate of the loss: pass conjugate=.")
        data, mu, (least, most) = self.data, C, self.loss.slopes
        s = cp.Variable(data.n, name="s")
        alpha = mu * cp.multiply(data.weights, s)
        f = DualFunction(data, alpha, self.scale, own_equalities=True)
        groups, total = _groups(data)
        mass = groups.T @ alpha == total
        upper = {"upper": s <= most} if most < np.inf else {}
        return DualParts(
            maximise=-f.squared_norm / 2 - mu * (data.weights @ self.loss.cvx_conjugate(s)),
            subject_to={"lower": s >= least, "mass": mass} | upper,
            alpha=alpha,
            f=f,
            read_margins=lambda: -np.ravel(mass.dual_value) * np.ones(data.T),
        )

    def upper(self, f: Scored) -> Model:
        T = self.data.T
        own, cost = (f.scores - f.error)[self.data.own], self.cost

        def rest(rho: float) -> float:
            # Rounded up, since at the least μ the exact value falls for ever, by less and less.
            return rounding.sum_up(cost * self.loss.value(rho - own), -T * rho)

        if self.loss.name == "hinge":  # the best ρ is a weighted quantile of the own scores
            order = np.argsort(own)
            rho = own[order[np.searchsorted(np.cumsum(cost[order])[:-1], T)]]
        else:
            with np.errstate(over="ignore"):
                rho = scatter.minimise(rest, own.mean())[0]
        slack = rho - f.scores[self.data.own]
        return f.charged(-T * rho, cost * self.loss.value(rho - own), slack=slack, rho=rho)

    def lower(self, B: Array) -> DualPoint:
        assert self.loss.conjugate is not None
        data, cost, (groups, mass) = self.data, self.cost, _groups(self.data)
        lower, upper = (np.where(groups, slope * cost[:, None], 0) for slope in self.loss.slopes)
        alpha = with_sums(groups * B[data.own][:, None], lower, upper, mass).sum(axis=1)
        sums, error = rounding.column_sums(groups * alpha[:, None])
        infeasibility = float((np.abs(sums - mass) + error).sum())
        # l* is convex, so it is largest at an end of the interval that α/μ may really lie in.
        ends = (
            np.clip(alpha / cost * (1 + side * infeasibility), *self.loss.slopes)
            for side in (-1, 1)
        )
        gains = -cost * np.maximum(*map(self.loss.conjugate, ends))
        box = self.B(lower.sum(axis=1)), self.B(upper.sum(axis=1))
        return DualPoint(self.B(alpha), gains, box, infeasibility, target=0.0)

    def alpha(self, B: Array) -> Array:
        return B[self.data.own]

    def B(self, alpha: Array) -> Array:
        return placed(self.data.own, alpha)

    @property
    def arguments(self) -> dict[str, Any]:
        return {"mu": self.C, "loss": self.loss.name}

    @property
    def advice(self) -> Advice:
        advice = Advice(self.data, cost="mu")
        if self.data.fit_intercept:  # the bias gives every class the same mass, whatever its weight
            return advice._replace(for_unpredicted="drop the bias (fit_intercept=False)")
        return advice

    @property
    def users_expressions(self) -> tuple[cp.Expression, ...]:
        loss = self.loss.cvx_value
        return (loss.expression,) if isinstance(loss, Stated) else ()

    def formula(self, form: str) -> Formula:
        bias, formula = self.data.fit_intercept, Formula.of(getattr(self, form))
        loss, domain = self.loss.formula(form)
        if form == "primal":
            equality = "Σ_c b_c = 0" if bias else "b = 0"
        else:
            equality = "Σ_{y_i=c} α_i = 1 for each class c" if bias else "Σ_i α_i = T"
            equality = f"{domain},   {equality}"
        definitions = f"{loss},   v_i is the weight of row i"
        return formula.adding("subject to", equality).adding("where", definitions)

    def structure(self) -> Structure:
        data, name = self.data, self.loss.name
        title = f"{self.name}-{name}"
        if name == "custom":
            why = "The dual needs the conjugate of the loss: pass conjugate=."
            no_dual = None if self.loss.conjugate else why
            return Structure(title, quadratic=None, no_dual=no_dual, one_per_row=True)
        cost, zeros = self.cost[:, None], np.zeros(data.own.shape)
        E = np.eye(data.T) if data.fit_intercept else np.ones((data.T, 1))
        box = Box(
            t=zeros,
            lower=zeros,
            upper=np.where(data.own, self.loss.slopes[1] * cost, 0.0),
            scale=self.scale,
            E=E,
            e=E.sum(axis=0),
            curvature=data.own / (2 * cost) if name == "squared_hinge" else zeros,
            entropy=name == "logistic",
            own_only=True,
        )
        return Structure(title, box, quadratic=not box.entropy, one_per_row=True)

    @property
    def may_collapse(self) -> bool:
        """Whether w = 0 has the objective 0, by which a dual bound shows a collapse."""
        return self.loss.conjugate is not None and not self.loss.value(np.zeros(self.data.n))[0]

    @property
    def least_mu(self) -> float:
        return float(_mean_alpha(self.data).max() / self.loss.slopes[1])

    def _feasible(self, mu: Any) -> float:
        mu, (least, most) = checks.positive("mu", mu), self.loss.slopes
        if mu * most < _mean_alpha(self.data).max() * (1 - 1e-14):
            raise ValueError(
                f"mu={mu:g} is infeasible: the dual has no point, and the primal is unbounded. "
                f"The smallest feasible mu for these classes is {self.least_mu}."
            )
        if mu * least > _mean_alpha(self.data).min():
            raise ValueError(
                f"mu={mu:g} is infeasible for a loss whose slope is never below {least:g}. "
                f"The largest feasible mu is {_mean_alpha(self.data).min() / least}."
            )
        return mu

    def unattainable(self, bounds: Bounds) -> Ending | None:
        # w = 0 has objective 0, so a lower bound of 0 up to rounding leaves no room for a model.
        data = self.data
        size = data.gram.diagonal.mean() * (1e-12 * max(data.contrast, 0) + 1e-14)
        if bounds.dual_bound.value < -size or not self.may_collapse:
            return None
        mu, least = self.C, self.least_mu
        smaller = f"a smaller mu (it is {mu:.3g}, and can go down to {least:.3g}), or "
        return Ending(
            Stop.COLLAPSED,
            "The Scatter SVM collapsed to w = 0 and classifies nothing: the classes' reduced hulls "
            f"meet. Use {smaller if mu > least else ''}a more flexible kernel.",
        )

    def solution(self, model: Model, **fields: Any) -> Solution:
        data = self.data
        weights = placed(data.own, fields["alpha"][data.rows])
        prototypes = data.gram.coef_of(weights) if data.linear else data.spread(weights)
        return ScatterSolution(rho=float(model.rho), prototypes=prototypes.T, **fields)
