"""Writes the part of api.md that comes from the docstrings. Run it after changing one of those."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import simplexcvx as sx
from simplexcvx import plots, theory
from simplexcvx.comparison.findings import Study
from simplexcvx.comparison.overview import Overview
from simplexcvx.comparison.solutions import Comparison
from simplexcvx.problems.base import Problem
from simplexcvx.problems.ls import LeaveOneOut
from simplexcvx.problems.programs import DualProgram, PrimalProgram, Program
from simplexcvx.proof.proof import Proof
from simplexcvx.solution import LogisticSolution, LSSolution, ScatterSolution

PAGE = Path(__file__).parent / "api.md"
MARK = "<!-- make_api.py writes the rest of this page. -->\n"
PROBLEMS = [sx.SCProblem, sx.SHProblem, sx.MarginProblem, sx.LSProblem, sx.ScatterProblem]
ESTIMATORS = [sx.SimplexSVC, sx.ScatterSVC, sx.SimplexRidge, sx.SimplexRidgeCV, sx.SimplexPegasos]
SECTIONS = {
    "Problems": [*PROBLEMS, Problem, LeaveOneOut, sx.simplex_code],
    "Solutions": [
        sx.Solution,
        ScatterSolution,
        LSSolution,
        LogisticSolution,
        sx.save,
        sx.load,
        sx.ModelWarning,
    ],
    "Proofs": [Proof],
    "Programs": [Program, PrimalProgram, DualProgram],
    "Comparisons": [sx.compare, Comparison, sx.study, Study, sx.overview, Overview],
    "Estimators": ESTIMATORS,
    "`simplexcvx.theory`": [getattr(theory, name) for name in theory.__all__],
    "`simplexcvx.plots`": [getattr(plots, name) for name in plots.__all__],
}
INHERITED = {
    sx.SimplexSVC: ["fit", "predict", "decision_function", "coef_", "dual_coef_"],
    sx.SimplexRidge: ["predict_proba"],
}


def call(name, function):
    """The signature, without its annotations."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(plain)}"


def prose(thing):
    text = re.sub(r"^:(?:param|ivar) (\w+):", r"- `\1`:", inspect.getdoc(thing), flags=re.M)
    return re.sub(r"^    (?=\S)", "  ", text, flags=re.M).replace("``", "`")


def members(kind):
    for name in dict.fromkeys([*INHERITED.get(kind, ()), *vars(kind)]):
        member = inspect.getattr_static(kind, name)
        if name.startswith(("_", "get_", "set_")) or not member.__doc__:
            continue
        if isinstance(member, property | cached_property):
            yield f"**`.{name}`**: {prose(member)}"
        elif inspect.isfunction(member):
            yield f"**`.{call(name, member)}`**: {prose(member)}"


def entry(thing):
    yield f"### `{thing.__name__}`"
    if inspect.isfunction(thing) or thing in PROBLEMS + ESTIMATORS:
        yield f"`{call(thing.__name__, thing)}`"
    yield prose(thing)
    if inspect.isclass(thing):
        yield from members(thing)


def page():
    parts = [PAGE.read_text("utf-8").partition(MARK)[0] + MARK.rstrip()]
    for title, things in SECTIONS.items():
        parts += [f"## {title}", *(part for thing in things for part in entry(thing))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
