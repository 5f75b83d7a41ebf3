"""A statement's two CVXPY programs."""

from dataclasses import replace
from typing import Any

import cvxpy as cp

from ..programs.built import Built, BuiltDual, BuiltPrimal
from ..programs.function import PrimalFunction
from ..statement import Statement


def program(statement: Statement, form: str) -> Built:
    return primal(statement) if form == "primal" else dual(statement)


def primal(statement: Statement) -> BuiltPrimal:
    C, f = _parameter(statement), PrimalFunction(statement.data, statement.scale)
    return BuiltPrimal(statement.data, C, f, statement.primal(f, C))


def dual(statement: Statement) -> BuiltDual:
    C = _parameter(statement)
    return BuiltDual(C, statement.dual(C))


def with_extra(statement: Statement, X: Any) -> Statement:
    """With these points, if there are any, in the basis of f."""
    return statement if X is None else replace(statement, data=statement.data.with_extra(X))


def _parameter(statement: Statement) -> cp.Parameter:
    return cp.Parameter(nonneg=True, value=statement.C, name=statement.advice.cost)
