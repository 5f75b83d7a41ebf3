"""The residuals of the KKT conditions, for a model f and a dual point B.

    stationarity        ‖f − f_B‖ / max(‖f‖, ‖f_B‖),  where f_B is the model that B determines
    primal feasibility  max(0, −m − S_iy) / m,  the largest over the scores that a hull constrains
    dual feasibility    the distance of B from its bounds and its equalities, over the size of B
    complementarity     |Σ_i C_i·loss_i + ⟨B, S⟩ − gain(B)| / |objective|

The last is the sum of each multiplier times its constraint's slack. With ½‖f − f_B‖², it makes up
the duality gap.
"""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from ..basics import rounding
from ..basics.coding import Array, centre
from ..duals.box import Box
from ..solution import Solution
from ..statement import Statement
from . import foreign

NAMES = "stationarity", "primal_feasibility", "dual_feasibility", "complementarity"
ARRAYS = "kkt(coef=..., intercept=..., alpha=...)"


def point_of(
    statement: Statement, solution: Solution | None, coef: Any, intercept: Any, alpha: Any
) -> tuple[Any, Any, Any]:
    """The coefficients, the intercept and the alpha that the user wants judged."""
    if statement.structure().penalised:
        raise ValueError(
            "kkt measures the distance from the model that a dual point determines, and under a "
            "penalty it may determine none. Use certify, which gives the gap."
        )
    if why := statement.structure().no_dual_bound:
        raise ValueError(why)
    if solution is None:
        foreign.require_some(coef, intercept, alpha)
        return coef, intercept, alpha
    if not isinstance(solution, Solution) or any(x is not None for x in (coef, intercept, alpha)):
        raise ValueError(f"kkt takes either a Solution of this problem, or arrays: {ARRAYS}.")
    if np.isnan(solution.alpha).any():
        raise ValueError("An extended program has no alpha, so pass a solution of the problem.")
    given = solution.parameters.get("given")
    if given and (len(given) < 2 or solution.violation > rounding.LEAST_GAP):
        raise ValueError(
            "This solution holds your point after we repaired or completed it, so its residuals "
            f"would not be yours. Pass your own arrays: {ARRAYS}."
        )
    return solution.coef, solution.intercept, solution.alpha


def residuals(statement: Statement, coef: Any, intercept: Any, alpha: Any) -> dict[str, float]:
    data, found = statement.data, dict.fromkeys(NAMES, np.nan)
    if alpha is not None:
        B = foreign.dual_matrix(statement, alpha)
        found["dual_feasibility"] = foreign.dual_violation(statement, B)
    if coef is not None:
        coef, intercept = foreign.model(data, coef, intercept)
        f = replace(statement.objectives.scored(coef, intercept).at_face_value(), may_shrink=False)
        model = statement.upper(f)
        found["primal_feasibility"] = float(model.violation / data.m)
    if coef is None or alpha is None:
        return found

    def norm(coef: Array) -> float:
        return float(np.sqrt(max(data.gram.evaluate(coef).squared_norm, 0)))

    of_B = data.gram.coef_of(statement.scale * centre(B))
    products = model.objective - f.half_norm + np.vdot(B, model.scores) - _gain(statement, B)
    found["stationarity"] = norm(coef - of_B) / (max(norm(coef), norm(of_B)) or 1.0)
    found["complementarity"] = float(abs(products) / (abs(model.objective) or 1.0))
    return found


def _gain(statement: Statement, B: Array) -> float:
    """A box's gain extends linearly to an infeasible B. Any other is that of the repaired B."""
    repaired, dual = statement.lower(B), statement.structure().dual
    is_linear = isinstance(dual, Box) and repaired.variables is None
    beyond = np.vdot(cast(Box, dual).t, B - repaired.B) if is_linear else 0.0
    return float(repaired.gains.sum() + beyond)
