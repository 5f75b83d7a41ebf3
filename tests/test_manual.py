"""The code in the README and the manual runs, and the public surface is what it says."""

import re
import runpy
import shlex
from dataclasses import fields

import pytest
from helpers import FIXTURES, HAS_ECOS, ROOT

import simplexcvx as sx
from simplexcvx import cli, plots, theory

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    """Those that need no data folder."""
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line for line in lines if line.startswith("simplexcvx ") and "$DATA" not in line]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_in_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if not HAS_ECOS and '"ecos"' in "".join(blocks(page, "python")):
        pytest.skip("ECOS has no wheel here")
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    assert names["sx"] is sx


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_the_commands_in_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("train.csv", "test.csv"):
        (tmp_path / name).write_text((FIXTURES / "small.csv").read_text().replace("NA", "oak"))
    for command in commands(page):
        assert cli.main(shlex.split(command, comments=True)[1:]) == 0


def test_the_readme_shows_real_output(capsys):
    assert cli.main(["compare"]) == 0
    shown, real = blocks(PAGES[0], "text")[0].splitlines(), capsys.readouterr().out.splitlines()
    for a, b in zip(map(str.split, shown[1:-1]), map(str.split, real[1:-1]), strict=True):
        assert a[:4] == b[:4] and float(a[4]) == pytest.approx(float(b[4]), 2e-6)
    assert shown[-1] == real[-1]


def test_the_api_page_is_that_of_the_docstrings():
    script = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert script["page"]() == script["PAGE"].read_text("utf-8"), "Run docs/make_api.py."


def test_help_explains_every_field_of_a_solution():
    public = [field.name for field in fields(sx.Solution) if not field.name.startswith("_")]
    assert sorted(re.findall(r":ivar (\w+):", sx.Solution.__doc__)) == sorted(public)


def test_no_name_becomes_public_by_accident():
    names = """ConvergenceWarning LSProblem MarginProblem ModelWarning SCProblem SHProblem
        ScatterProblem
        ScatterSVC SimplexPegasos SimplexRidge SimplexRidgeCV SimplexSVC Solution compare load
        overview save
        simplex_code study"""
    assert sx.__all__ == names.split() and all(callable(getattr(sx, name)) for name in sx.__all__)
    assert plots.__all__ == [
        "convergence",
        "differences",
        "outside_hull",
        "over_C",
        "over_grid",
        "over_hull_cost",
        "regions",
        "triangle",
    ]
    names = """Counterexample InnerMinimum excess_error_bound find_counterexample inner_risk
        minimize_inner_risk noise_bound"""
    assert theory.__all__ == names.split()
