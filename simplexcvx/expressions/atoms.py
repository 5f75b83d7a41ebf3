"""CVXPY's atoms by type.

CVXPY renames its classes now and then, so each type is taken from what a public function returns.
"""

from functools import cache
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.transforms.partial_optimize import partial_optimize


def name_of(node: Any) -> str | None:
    """The name of the public function that builds this atom, if it is one that we look for."""
    return _names().get(type(node))


def shown(node: Any) -> str:
    """A name for messages."""
    return name_of(node) or type(node).__name__


@cache
def _names() -> dict[type, str]:
    x, s, M = cp.Variable(3), cp.Variable(nonneg=True), cp.Variable((3, 3), PSD=True)
    unary = """abs cumsum entr exp huber log log1p log_sum_exp logistic max min norm1 norm_inf"""
    examples = [
        *((name, getattr(cp, name)(x)) for name in unary.split()),
        *((name, getattr(cp, name)(x, 1)) for name in ("kl_div", "rel_entr", "quad_over_lin")),
        *((name, getattr(cp, name)(x, 2)) for name in ("maximum", "minimum", "sum_largest")),
        *(("power", cp.power(x, 2, approx=approx)) for approx in (True, False)),
        *(("pnorm", cp.pnorm(x, 2, approx=approx)) for approx in (True, False)),
        ("add", x + x),
        ("sum", cp.sum(M, axis=1)),
        ("quad_form", cp.quad_form(x, np.eye(3))),
        ("perspective", cp.perspective(cp.sum_squares(x), s)),
        ("suppfunc", cp.suppfunc(x, [x <= 1])(x)),
        ("von_neumann_entr", cp.von_neumann_entr(M)),
        ("quantum_rel_entr", cp.quantum_rel_entr(M, np.eye(3))),
        ("indicator", cp.transforms.indicator([x <= 1])),
        ("partial_optimize", partial_optimize(cp.Problem(cp.Minimize(s)), [s])),
    ]
    return {type(example): name for name, example in examples}
