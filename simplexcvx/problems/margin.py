"""A multiclass SVM for any convex loss of a row's scores."""

from collections.abc import Callable, Mapping
from typing import Any

from ..basics import checks
from ..data.data import Data
from ..losses import named
from ..losses.reading import MarginLoss
from .base import Problem
from .margin_kinds import statement_for
from .penalised import with_penalty


class MarginProblem(Problem):
    """Minimise ½‖f‖² + Σ_i C_i·loss_i, for a loss that you write in CVXPY.

    A piecewise linear or quadratic loss is read into its dual, and is then solved by the fast
    methods. So is a differentiable loss, by Newton's method. Any other convex loss is solved by
    CVXPY. Every kind is certified.

    :param loss: ``"ww"``, ``"cs"``, ``"amo"``, ``"ats"``, ``"atm"``, ``"reinforced"``,
        ``"logistic"``, or a function of (`scores`, `own`) that returns one loss per row. `scores`
        is n×T, and `own` marks each row's class. Their columns are the sorted labels, which
        the function also gets if it names the argument `classes`. Its arrays are copied when the
        problem is built.
    :param constraint: None, or the hull of SH-SVM: ``"full"`` or ``"reduced"``.
    :param row_data: arrays whose first axis runs over the rows, by name. The loss gets them as the
        arguments of those names, without the rows of weight 0.

    The other arguments are those of `SCProblem`. A solution's `slack` is the loss of each row. Its
    `alpha` is n×T with centred rows, such that f = Σ_i k(·, x_i) Σ_y alpha_iy c_y.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        loss: str | Callable[..., Any],
        constraint: str | None = None,
        C: float = 1.0,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = False,
        sample_weight: Any = None,
        row_data: Mapping[str, Any] | None = None,
        penalty: str | None = None,
        l1_ratio: float = 1.0,
    ):
        checks.choice("constraint", constraint, named.CONSTRAINTS)
        if not callable(loss):
            checks.choice("loss", loss, named.MARGIN)
        C = checks.positive("C", C)  # before the loss is read, which takes time
        data = Data(
            X, y, kernel, gamma, degree, coef0, fit_intercept, sample_weight, row_data, loss
        )
        statement = statement_for(data, C, MarginLoss.of(loss, data), constraint)
        super().__init__(with_penalty(statement, penalty, l1_ratio))
