"""Imports point one way, and solvers do not know formulations by name."""

import ast
import graphlib
import re

from helpers import ROOT

from simplexcvx import formulations

PACKAGE = ROOT / "simplexcvx"
TREES = {
    path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
    if path.parent != PACKAGE or not path.name.startswith("__")
}


def imports(module):
    """Every import of the package's own files, in functions and under TYPE_CHECKING too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            targets = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = ["simplexcvx", *module][: -node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            targets = [base, *([*base, alias.name] for alias in node.names)]
        else:
            continue
        ours = (tuple(target[1:]) for target in targets if target[0] == "simplexcvx")
        yield from (target for target in ours if target in TREES)


def test_no_circle_of_imports_anywhere():
    graph = {module: set(imports(module)) for module in TREES}
    assert ("problems", "base") in graph["problems", "sc"]
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(TREES)


def test_imports_point_down_the_map():
    page = (ROOT / "docs" / "code.md").read_text("utf-8")
    rows = re.findall(r"^\| (`.*?) \|", page.split("\n## ")[1], re.M)
    order = [name.strip("/") for row in rows for name in re.findall("`(.*?)`", row)]
    for module in TREES:
        for target in imports(module):
            assert order.index(module[0]) <= order.index(target[0]), (module, target)


def test_the_bounds_share_nothing_with_the_solvers_duals():
    used = {target[0] for module in TREES if module[0] == "bounds" for target in imports(module)}
    assert "certificate" in used and "duals" not in used


def test_no_solver_names_a_formulation():
    for module, tree in TREES.items():
        if module[0] in ("solvers", "duals", "solving", "programs") and module[-1] != "pegasos":
            texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
            assert texts.isdisjoint(formulations.NAMES), module
