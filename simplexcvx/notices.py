"""Notes about a solution, and warnings addressed to the caller's own line."""

import inspect
import warnings


class ModelWarning(UserWarning):
    """The problem may be solved exactly, yet its model is unlikely to be what you want."""


class Note(str):
    """An entry of `Solution.notes`. To users it is text; its class says what it is about."""

    @property
    def category(self) -> type[Warning]:
        return ModelWarning


class NotOptimal(Note):
    @property
    def category(self) -> type[Warning]:
        from sklearn.exceptions import ConvergenceWarning  # slow to import, and seldom needed

        return ConvergenceWarning


class Collapsed(NotOptimal):
    """The optimum is the model 0, which classifies nothing. No solver fell short."""


class FarPolish(Note):
    """The answer is certified, and owes little to the solver that it names."""

    @property
    def category(self) -> type[Warning]:
        return UserWarning


class ForcedToZero(Note):
    """The user's constraints leave no other model than f = 0, so no other advice could help."""


class FlatKernel(Note):
    """The kernel can hardly tell the rows apart."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("simplexcvx."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
