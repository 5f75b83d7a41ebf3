"""Exact multiclass SVMs on the simplex code, each answer with a duality gap.

Public: the names in ``__all__`` and the modules ``theory`` and ``plots``. The rest may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# Names load on first use, so that `simplexcvx --help` waits for neither CVXPY nor scikit-learn.
_HOMES = {
    "ConvergenceWarning": "sklearn.exceptions",
    "LSProblem": ".problems.ls",
    "MarginProblem": ".problems.margin",
    "ModelWarning": ".notices",
    "SCProblem": ".problems.sc",
    "SHProblem": ".problems.sh",
    "ScatterProblem": ".problems.scatter",
    "ScatterSVC": ".estimators",
    "SimplexPegasos": ".estimators",
    "SimplexRidge": ".estimators",
    "SimplexRidgeCV": ".estimators",
    "SimplexSVC": ".estimators",
    "Solution": ".solution",
    "compare": ".comparison.solutions",
    "load": ".storage",
    "overview": ".comparison.overview",
    "save": ".storage",
    "simplex_code": ".basics.coding",
    "study": ".comparison.study",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from sklearn.exceptions import ConvergenceWarning as ConvergenceWarning

    from .basics.coding import simplex_code as simplex_code
    from .comparison.overview import overview as overview
    from .comparison.solutions import compare as compare
    from .comparison.study import study as study
    from .estimators import ScatterSVC as ScatterSVC
    from .estimators import SimplexPegasos as SimplexPegasos
    from .estimators import SimplexRidge as SimplexRidge
    from .estimators import SimplexRidgeCV as SimplexRidgeCV
    from .estimators import SimplexSVC as SimplexSVC
    from .notices import ModelWarning as ModelWarning
    from .problems.ls import LSProblem as LSProblem
    from .problems.margin import MarginProblem as MarginProblem
    from .problems.sc import SCProblem as SCProblem
    from .problems.scatter import ScatterProblem as ScatterProblem
    from .problems.sh import SHProblem as SHProblem
    from .solution import Solution as Solution
    from .storage import load as load
    from .storage import save as save


def __getattr__(name: str) -> Any:
    if name in ("theory", "plots"):
        return import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(import_module(_HOMES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "theory"]
