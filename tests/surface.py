"""Describe the public surface, as a user's program or stored file meets it.

Only the names that the manual shows are pinned. To pin a release, install it, build its manual as
text, and run this file:

    sphinx-build -b text docs manual && python tests/surface.py manual tests/fixtures/release-NAME
"""

import argparse
import contextlib
import inspect
import io
import json
import pickle
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import simplexcvx as sx
from simplexcvx import cli, plots, theory

SMALL = Path(__file__).parent / "fixtures" / "small.csv"
DATA = (SMALL, "--keep", "kind")  # one of its classes is NA
TABLE = np.loadtxt(SMALL, delimiter=",", skiprows=1, dtype=str)
X, y = TABLE[:, :3].astype(float), TABLE[:, 3]
ONLY_RETURNED = ("Solution", "InnerMinimum", "Counterexample")  # their constructors are not public
STUDY_TABLES = ("fits", "pairs", "tuned", "recall", "differences", "folds", "failures")


def parameters(function):
    """[name, kind, default] for each parameter."""
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def broken(X, y, **options):
    raise RuntimeError("to fill the table of failures")


def small_study():
    formulations = ["sh-reduced", "sh-full", broken]
    return sx.study(X, y, formulations=formulations, Cs=[1], gamma=0.3, folds=2, repeats=1)


def estimators():
    return {
        "SimplexSVC": sx.SimplexSVC("sh-soft", hull_cost=0.5, fit_intercept=True).fit(X, y),
        "ScatterSVC": sx.ScatterSVC().fit(X, y),
        "SimplexRidge": sx.SimplexRidge(kernel="poly").fit(X, y),
        "SimplexRidgeCV": sx.SimplexRidgeCV().fit(X, y),
        "SimplexPegasos": sx.SimplexPegasos(random_state=0).fit(X, y),
    }


def returned_objects():
    """One of each kind of object that users get. Their classes may move or be renamed."""
    sc, solution = sx.SCProblem(X, y), sx.SCProblem(X, y).solve()
    return estimators() | {
        "SCProblem": sc,
        "SHProblem": sx.SHProblem(X, y),
        "MarginProblem": sx.MarginProblem(X, y, loss="ww"),
        "LSProblem": sx.LSProblem(X, y),
        "ScatterProblem": sx.ScatterProblem(X, y),
        "PrimalProgram": sc.primal(),
        "DualProgram": sc.dual(),
        "Solution": solution,
        "Step": solution.history[-1],
        "LSSolution": sx.LSProblem(X, y).solve(),
        "ScatterSolution": sx.ScatterProblem(X, y).solve(),
        "LeaveOneOut": sx.LSProblem(X, y).leave_one_out([1]),
        "Comparison": sx.compare(solution),
        "Study": small_study(),
        "InnerMinimum": theory.minimize_inner_risk("sc", [0.6, 0.4]),
        "Counterexample": theory.find_counterexample("sh-relaxed", 3),
    }


def members(thing):
    """Our own public members. Those that scikit-learn or Python add are theirs to change."""
    ours = [kind for kind in type(thing).__mro__ if kind.__module__.startswith("simplexcvx")]
    names = {name for kind in ours for name in vars(kind)} | set(getattr(thing, "__dict__", ()))
    return sorted(name for name in names if not name.startswith(("_", "set_")))


def python_api():
    signatures = {
        f"{module.__name__}.{name}": parameters(getattr(module, name))
        for module in (sx, theory, plots)
        for name in module.__all__
        if not name.endswith("Warning") and name not in ONLY_RETURNED
    }
    names = {module.__name__: list(module.__all__) for module in (sx, theory, plots)}
    for kind, thing in returned_objects().items():
        names[kind] = members(thing)
        for name in names[kind]:
            if inspect.ismethod(method := getattr(thing, name, None)):
                signatures[f"{kind}.{name}"] = parameters(method)
    return signatures, names


def flags():
    def describe(parser, prefix):
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for name, command in action.choices.items():
                    yield from describe(command, f"{name} ")
                continue
            facts = {name: getattr(action, name) for name in ("nargs", "default", "required")}
            facts["choices"] = action.choices and list(action.choices)
            for flag in action.option_strings or [action.metavar]:
                yield prefix + flag, facts

    return dict(describe(cli._parser(), ""))


def printed_json(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert cli.main([*map(str, arguments), "--json"]) == 0
    return json.loads(out.getvalue())


def keys():
    study, solution = small_study(), sx.SCProblem(X, y).solve()
    records = {f"Study.to_records({name})": study.to_records(name)[0] for name in STUDY_TABLES}
    records["Study.to_json"] = json.loads(study.to_json())
    records["Comparison.to_records"] = sx.compare(solution).to_records()[0]
    for constraint in ("full", "reduced", "relaxed", "soft"):
        records |= constraint_names(sx.SHProblem(X, y, constraint=constraint, fit_intercept=True))
    for kind in (sx.SCProblem, sx.LSProblem, sx.ScatterProblem):
        records |= constraint_names(kind(X, y, fit_intercept=True))
    with tempfile.TemporaryDirectory() as folder:
        records["fit --json"] = printed_json("fit", *DATA, "-o", Path(folder) / "model")
    records["compare --json"] = printed_json("compare", *DATA, "--formulation", "sc")[0]
    records["study --json"] = printed_json("study", *DATA, "-C", 1, "--folds", 2, "--repeats", 1)
    return {name: list(record) for name, record in records.items()}


def constraint_names(problem):
    programs = (problem.primal(), problem.dual())
    return {f"{problem.formulation} {each.form} constraints": each.constraints for each in programs}


def stored_objects():
    """What users pickle, each with its scores on X."""
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder) / "label-first.csv", Path(folder) / "model"
        np.savetxt(table, np.roll(TABLE, 1, axis=1), fmt="%s", delimiter=",")
        printed_json(
            "fit", table, "-o", model, "--label", "first", "--keep", "first", "--standardize"
        )
        loaded = sx.load(model)
    things = estimators() | {
        "variant": sx.SimplexSVC(partial(sx.SHProblem, constraint="reduced")).fit(X, y),
        "stream": sx.SimplexPegasos(random_state=0).partial_fit(X, y, classes=y),
        "polished": sx.SHProblem(X, y).solve("osqp", tol=1e-10),
        "sparse": sx.SCProblem(sparse.csr_array(X), y).solve(),
        "extended": sx.SCProblem(X, y, kernel="linear").primal().extend().solve(),
        "margin": sx.MarginProblem(X, y, loss="cs", constraint="reduced").solve(),
        "loaded": loaded,
    }
    return {name: (thing, thing.decision_function(X)) for name, thing in things.items()}


def one_entry_per_line(sections):
    def lines(entries):
        return ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items())

    parts = [f' "{name}": {{\n{lines(entries)}\n }}' for name, entries in sections.items()]
    return "{\n" + ",\n".join(parts) + "\n}\n"


def shown_in(manual):
    """The surface, without the names that this text does not have as code or as an API entry."""
    quoted, indented, entry = r'"[^"\n]*"', r"^ +.*", r"^(?:class |exception |\S*\().*"
    code = re.findall(f"{quoted}|{indented}|{entry}", manual, re.MULTILINE)
    words = set(re.findall(r"\w+", " ".join(code))) - {"bounds"}  # a word, and a hidden method
    signatures, names = python_api()
    signatures = {name: each for name, each in signatures.items() if name.split(".")[-1] in words}
    names, records = (
        {kind: [name for name in listed if name in words] for kind, listed in each.items()}
        for each in (names, keys())
    )
    # The manual shows these for the other estimators only.
    names["SimplexPegasos"] = sorted(set(names["SimplexPegasos"]) - {"max_iter", "time_limit"})
    return {"signatures": signatures, "members": names, "flags": flags(), "keys": records}


if __name__ == "__main__":
    manual, target = "\n".join(map(Path.read_text, Path(sys.argv[1]).glob("*.txt"))), sys.argv[2]
    Path(f"{target}.json").write_text(one_entry_per_line(shown_in(manual)))
    stored = stored_objects()
    Path(f"{target}.pickle").write_bytes(pickle.dumps(stored, protocol=5))
    for name in ("margin", "loaded"):
        sx.save(stored[name][0], f"{target}-{name}.sx")
