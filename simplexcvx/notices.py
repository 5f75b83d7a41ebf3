"""Warnings, addressed to the caller's own line."""

import inspect
import warnings

from sklearn.exceptions import ConvergenceWarning

__all__ = ["ConvergenceWarning", "ModelWarning", "warn"]


class ModelWarning(UserWarning):
    """The problem may be solved exactly, yet its model is unlikely to be what you want."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("simplexcvx."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
