"""The simplex halfspace SVM ([MPRS] C.4). Its four forms are in `sh_forms`."""

from typing import Any

from ..basics import checks
from ..data.data import Data
from .base import Problem
from .penalised import with_penalty
from .sh_forms import Full, Reduced, Relaxed, Soft

HARD_FORMS: dict[str, type[Full | Reduced | Relaxed]] = {
    "full": Full,
    "reduced": Reduced,
    "relaxed": Relaxed,
}


class SHProblem(Problem):
    """SH-SVM: the own class should score at least 1, with f(x_i) in the hull of the codes.

    :param constraint: ``"full"`` keeps every score at least −m = −1/(T−1), which is the hull.
        ``"reduced"`` asks that of the wrong classes only. ``"relaxed"`` drops the constraint.
        ``"soft"`` charges for each violation of the reduced one.
    :param hull_cost: ν, for ``"soft"`` alone (default 1). 0 gives the relaxed form, and a
        large value the reduced one.

    The other arguments are those of `SCProblem`.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        constraint: str = "full",
        C: float = 1.0,
        hull_cost: float | None = None,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = False,
        sample_weight: Any = None,
        penalty: str | None = None,
        l1_ratio: float = 1.0,
    ):
        checks.choice("constraint", constraint, ("full", "reduced", "relaxed", "soft"))
        if hull_cost is not None and constraint != "soft":
            raise ValueError("hull_cost applies to constraint='soft' alone: pass that, or drop it.")
        nu = checks.positive("hull_cost", 1 if hull_cost is None else hull_cost, or_zero=True)
        data = Data(X, y, kernel, gamma, degree, coef0, fit_intercept, sample_weight)
        form = Soft(data, C, nu) if constraint == "soft" else HARD_FORMS[constraint](data, C)
        super().__init__(with_penalty(form, penalty, l1_ratio))
