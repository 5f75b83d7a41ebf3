"""The residuals of the KKT conditions, for a model f and a dual point B.

    stationarity        ‖f − f_B‖ / max(‖f‖, ‖f_B‖),  where f_B is the model that B determines
    primal feasibility  max(0, −m − S_iy) / m,  the largest over the scores that a hull constrains
    dual feasibility    the distance of B from its bounds and its equalities, over the size of B
    complementarity     |Σ_i C_i·loss_i + ⟨B, S⟩ − gain(B)| / |objective|

The last is the sum of each multiplier times its constraint's slack. With ½‖f − f_B‖², it makes up
the duality gap.
"""

from typing import Any

import numpy as np

from ..basics.coding import Array, centre
from ..solution import Solution
from ..statement import Statement
from . import foreign


def point_of(statement: Statement, solution: Solution) -> tuple[Array, Array, Array]:
    """Its coefficients, its intercept and its alpha."""
    if not isinstance(solution, Solution):
        raise ValueError(f"kkt takes a Solution of this problem; got {type(solution).__name__}.")
    if why := statement.structure().no_dual_bound:
        raise ValueError(why)
    if np.isnan(solution.alpha).any():
        raise ValueError("An extended program has no alpha, so pass a solution of the problem.")
    return solution.coef, solution.intercept, solution.alpha


def residuals(statement: Statement, coef: Any, intercept: Any, alpha: Any) -> dict[str, float]:
    data, objectives = statement.data, statement.objectives
    coef, intercept = foreign.model(data, coef, intercept)
    B = foreign.dual_matrix(statement, alpha)

    def norm(coef: Array) -> float:
        return float(np.sqrt(max(data.gram.evaluate(coef).squared_norm, 0)))

    of_B, repaired = data.gram.coef_of(statement.scale * centre(B)), statement.lower(B)
    f = objectives.scored(coef, intercept).at_face_value()
    model = objectives.upper(f)
    loss = model.objective - model.shrunk**2 * f.half_norm
    products = loss + np.vdot(repaired.B, model.scores) - repaired.gains.sum()
    return {
        "stationarity": norm(coef - of_B) / (max(norm(coef), norm(of_B)) or 1.0),
        "primal_feasibility": float(model.violation / data.m),
        "dual_feasibility": foreign.dual_violation(statement, B),
        "complementarity": float(abs(products) / (abs(model.objective) or 1.0)),
    }
