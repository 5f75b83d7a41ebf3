"""The code in the README and the manual prints what they show, and the public surface is theirs."""

import re
import runpy
import shlex
from dataclasses import fields
from itertools import zip_longest

import numpy as np
import pytest
from helpers import FIXTURES, HAS_ECOS, ROOT
from matplotlib import pyplot

import simplexcvx as sx
from simplexcvx import cli, plots, theory

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: A block of Python, and the block of its output if one follows.
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")
#: How far a table's column may be from the manual's, on another machine.
TOLERANCES = {
    "seconds": np.inf,
    "fit (s)": np.inf,
    "gap": 1e-6,
    "score difference": 1e-3,
    "support vectors": 3,
    "features": 1,
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line for line in lines if line.startswith("simplexcvx ")]


def cells(output):
    """Each cell of a table with its heading, and each other word, since the pages wrap lines."""
    headings = None
    for line in output.splitlines():
        row = re.split(r" {2,}", line.strip())
        if headings and len(row) == len(headings):
            yield from zip(row, headings)
        else:
            headings = row if TOLERANCES.keys() & row else None
            yield from ((word, None) for word in line.split())


def is_close(shown, real, heading):
    """By default, a fraction may be off by one in its last digit, or by the solves' accuracy."""
    last_digit = 10.0 ** -len(shown.partition(".")[2]) if "." in shown else 0
    tolerance = TOLERANCES.get(heading, 1.01 * last_digit)
    return float(real) == pytest.approx(float(shown), rel=2e-6, abs=tolerance)


def assert_same_output(shown, real):
    message = f"The manual shows\n{shown}\nand its code prints\n{real}"
    for (ours, heading), (theirs, _) in zip_longest(cells(shown), cells(real), fillvalue=("", "")):
        a, b = NUMBER.split(ours), NUMBER.split(theirs)
        assert a[::2] == b[::2], message
        assert all(is_close(*pair, heading) for pair in zip(a[1::2], b[1::2])), message


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_in_a_page_prints_what_it_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if not HAS_ECOS and '"ecos"' in "".join(blocks(page, "python")):
        pytest.skip("ECOS has no wheel here")
    names, text, is_guide = {}, page.read_text("utf-8"), page.name.startswith("guide-")
    for code, shown in EXAMPLE.findall(text):
        exec(code, names)
        real = capsys.readouterr().out
        if shown or is_guide:
            assert_same_output(shown, real)
    pyplot.close("all")
    assert names["sx"] is sx
    if is_guide or "savefig" in text:
        drawn = {picture.name for picture in tmp_path.glob("*.png")}
        assert drawn == set(re.findall(r"\]\((\w+\.png)\)", text))


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_the_commands_in_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("train.csv", "test.csv"):
        (tmp_path / name).write_text((FIXTURES / "small.csv").read_text().replace("NA", "oak"))
    for command in commands(page):
        if command.startswith("simplexcvx study"):
            command += " --folds 2 --repeats 1 --inner-folds 2 -C 1 10"  # to be quick
        assert cli.main(shlex.split(command)[1:]) == 0


def test_the_readmes_first_command_confirms_the_fast_path(capsys):
    assert cli.main(["compare"]) == 0
    assert capsys.readouterr().out.splitlines()[-1].startswith("The solutions agree")


def test_the_api_page_is_that_of_the_docstrings():
    script = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert script["page"]() == script["PAGE"].read_text("utf-8"), "Run docs/make_api.py."


def test_help_explains_every_field_of_a_solution():
    public = [field.name for field in fields(sx.Solution) if field.name != "internal"]
    assert sorted(re.findall(r":ivar (\w+):", sx.Solution.__doc__)) == sorted(public)


def test_no_name_becomes_public_by_accident():
    names = """ConvergenceWarning LSProblem MarginProblem ModelWarning SCProblem SHProblem
        ScatterProblem
        ScatterSVC SimplexPegasos SimplexRidge SimplexRidgeCV SimplexSVC Solution compare load
        overview save
        simplex_code study"""
    assert sx.__all__ == names.split() and all(callable(getattr(sx, name)) for name in sx.__all__)
    assert plots.__all__ == [
        "coefficients",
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
