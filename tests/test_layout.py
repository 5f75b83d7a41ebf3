"""Imports point one way, and solvers do not know formulations by name."""

import ast
import graphlib
import re
from collections import Counter, defaultdict

from helpers import ROOT

from simplexcvx import formulations
from simplexcvx.losses import scatter

PACKAGE = ROOT / "simplexcvx"
GENERAL = ("solvers", "duals", "driver", "operations", "programs", "conic", "bounds")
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
    """Neither by its name, nor by an argument or a symbol that only one formulation has."""
    own = {argument for facts in formulations.FACTS.values() for argument in facts.takes} - {"C"}
    marks = {*formulations.NAMES, *own - {"loss"}, *scatter.BUILT_IN, "ρ", "μ", "ν", "𝒦"}
    for module, tree in TREES.items():
        # Pegasos has a subgradient for each loss that it takes, and `formula` spells the symbols.
        if module[0] in GENERAL and module[-1] not in ("pegasos", "formula"):
            texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
            assert texts.isdisjoint(marks), module


def private_members(tree):
    """The private names that the classes of a module define."""
    for kind in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
        for node in ast.walk(kind):
            if isinstance(node, ast.FunctionDef):
                yield node.name
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
                yield getattr(node, "id", None) or node.attr


def test_private_members_are_read_only_within_their_folder():
    defined = defaultdict(set)
    for module, tree in TREES.items():
        defined[module[:-1]].update(private_members(tree))
    of_libraries = {"_replace", "_asdict", "_parent"}
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            is_private = isinstance(node, ast.Attribute) and re.match("_[^_]", node.attr)
            if is_private and ast.unparse(node.value) not in ("self", "super()"):
                assert node.attr in defined[module[:-1]] | of_libraries, (module, node.attr)


def test_each_class_has_a_name_of_its_own():
    classes = (node for tree in TREES.values() for node in tree.body)
    names = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert names["Statement"] == 1 and [name for name in names if names[name] > 1] == []
