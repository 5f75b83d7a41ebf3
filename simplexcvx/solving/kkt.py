"""The residuals of the KKT conditions, for a model and a dual point."""

import numpy as np

from ..basics.coding import Array, centre
from ..bounds.objectives import DualPoint, Objectives


def residuals(
    objectives: Objectives,
    coef: Array,
    intercept: Array,
    B: Array,
    repaired: DualPoint,
    dual_violation: float,
) -> dict[str, float]:
    """`repaired` is B made feasible. Each formulation measures `dual_violation` for itself."""
    gram, scale = objectives.data.gram, objectives.scale

    def norm(coef: Array) -> float:
        return float(np.sqrt(max(gram.evaluate(coef).squared_norm, 0)))

    of_B = gram.coef_of(scale * centre(B))
    f = objectives.trial(coef, intercept).at_face_value()
    model = objectives.upper(f)
    # Each multiplier times its constraint's slack, added up, is the rest of the duality gap.
    loss = model.objective - model.shrunk**2 * f.half_norm
    products = loss + np.vdot(repaired.B, model.scores) - repaired.gains.sum()
    return {
        "stationarity": norm(coef - of_B) / (max(norm(coef), norm(of_B)) or 1.0),
        "primal_feasibility": float(model.violation / objectives.data.m),
        "dual_feasibility": dual_violation,
        "complementarity": float(abs(products) / (abs(model.objective) or 1.0)),
    }
