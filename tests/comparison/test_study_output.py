"""A study in a file, in LaTeX and in a notebook."""

import json
import pickle
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import cvxpy as cp
import numpy as np
import pytest
from helpers import FIXTURES, blobs
from matplotlib import pyplot
from sklearn.svm import SVC

import simplexcvx as sx
from simplexcvx import plots
from simplexcvx.comparison import progress
from simplexcvx.comparison.findings import TABLES

X, y = blobs(24)
NAME = r"[a_b] 5% & <i>$x^2$</i> \#{~}ν"


def smooth(scores, own, atom):
    """CVXPY alters this power, so the fits have no lower bound."""
    return atom(-scores[own]) + cp.abs(scores[:, 0]) + cp.pos(scores[:, 1]) ** np.pi


@pytest.fixture(scope="module")
def study():
    methods = {NAME: "sh-relaxed", "smooth": smooth, "svc": SVC()}
    options = {"Cs": [1], "gamma": 1, "folds": 2, "repeats": 1, "inner_folds": 2}
    grid = {"smooth": {"atom": [cp.exp, cp.logistic]}}
    return sx.study(X, y, formulations=methods, grid=grid, scoring="balanced_accuracy", **options)


def tables(study):
    return {name: study.to_records(name) for name in TABLES}


def texts(html):
    return list(ElementTree.fromstring(html).itertext())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_study_opens_whole(study, tmp_path, encoding):
    sx.save(study, path := tmp_path / "study")
    path.write_text(path.read_text(), encoding)
    for copy in (sx.load(path), pickle.loads(pickle.dumps(study))):
        assert tables(copy) == tables(study) and copy.to_records()[1]["lower_bound"] == -np.inf
        assert (str(copy), copy.to_latex()) == (str(study), study.to_latex())


def test_studies_that_a_release_stored_open(tmp_path):
    loaded = sx.load(FIXTURES / "study-8993baf.json")
    pickled = pickle.loads((FIXTURES / "study-8993baf.pickle").read_bytes())
    assert tables(loaded) == tables(pickled) and str(loaded) == str(pickled)
    assert "balanced accuracy" in loaded.to_latex() and "0.708" in texts(pickled._repr_html_())
    sx.save(loaded, tmp_path / "again")
    assert sx.load(tmp_path / "again") == loaded
    for draw in (plots.differences, plots.over_grid, plots.over_C, plots.over_hull_cost):
        assert draw(loaded).has_data()
    pyplot.close("all")


@pytest.mark.parametrize("protocol", ["folds", "test"])
def test_stored_studies_keep_their_conclusions(protocol):
    pickled, conclusions = pickle.loads((FIXTURES / "study-d9913b5.pickle").read_bytes())[protocol]
    loaded = sx.load(FIXTURES / f"study-d9913b5-{protocol}.json")
    assert tables(loaded) == tables(pickled) and str(loaded) == str(pickled)
    assert len(conclusions) > 3 and all(each in str(loaded) for each in conclusions)


def test_a_file_that_does_not_name_its_score_shows_both(tmp_path):
    stored = json.loads((FIXTURES / "study-8993baf.json").read_text())
    stored |= {"tuned": stored["tuned"][:1], "differences": [], "conclusions": []}
    stored["tuned"][0] |= {"accuracy": 0.955, "balanced_accuracy": 0.833}
    (path := tmp_path / "one").write_text(json.dumps(stored))
    for _ in range(2):
        loaded = sx.load(path)
        assert {"0.955", "0.833", "balanced"} <= set(str(loaded).split())
        sx.save(loaded, path)
    with pytest.raises(ValueError, match="does not name its score"):
        sx.overview({"one": loaded})


def test_version_1_opens():
    stored = json.loads((FIXTURES / "study-version-1.json").read_text())
    assert stored["version"] == 1
    assert json.loads(sx.load(FIXTURES / "study-version-1.json").to_json()) == stored


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-50], "truncated or damaged"),
        (lambda text: '{"a": 1}', "lacks 'tuned'"),
        (lambda text: text.replace('"recall": [', '"other": ['), "lacks 'recall'"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade simplexcvx"),
    ],
)
def test_a_file_that_is_no_study(study, tmp_path, change, message):
    (tmp_path / "file").write_text(change(study.to_json()))
    with pytest.raises(ValueError, match=message):
        sx.load(tmp_path / "file")


def test_latex_has_the_main_table_and_escapes_names(study):
    _, _, head, _, first, *_ = study.to_latex().splitlines()
    cells, row = first.removesuffix(r" \\").split(" & "), study.to_records("tuned")[0]
    assert cells[0] == (
        r"{[}a\_b] 5\% \& \textless{}i\textgreater{}\$x\textasciicircum{}2\$\textless{}/i"
        r"\textgreater{} \textbackslash{}\#\{\textasciitilde{}\}$\nu$"
    )
    by_title = dict(zip(head.removesuffix(r" \\").split(" & "), cells, strict=True))
    assert by_title["balanced accuracy"] == f"{row['balanced_accuracy']:.3f}"
    assert by_title["support vectors"] == str(row["support"]) and r"95 \% interval" in by_title


def test_a_table_of_many_variants_compiles_and_fits_a_page(tmp_path):
    def variant(scores, own, **parameters):
        return cp.pos(1 - scores[own])

    names = ["ℓ₁ − ℓ₂", "x² ≤ ½", "𝒦 ⊗ ℝ ★", "Ω ≠ café", "µ → ∞", "sparse"]
    grid = {name: {f"strength{k}": [0.5]} for k, name in enumerate(names)}
    methods = dict.fromkeys(names, variant) | {"relaxed": "sh-relaxed"}
    options = {"Cs": [1], "gamma": 1, "folds": 2, "repeats": 1}
    table = sx.study(X, y, formulations=methods, grid=grid, **options).to_latex()
    assert table.replace("é", "").replace("½", "").replace("²", "").replace("µ", "").isascii()
    assert table.splitlines()[2].count("&") == 5 and r"C=1, $\gamma$=1, strength5=0.5" in table
    if not shutil.which("pdflatex"):
        pytest.skip("pdfLaTeX is not installed")
    preamble = r"\documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs}"
    (tmp_path / "t.tex").write_text(
        rf"{preamble}\begin{{document}}\noindent{table}\end{{document}}", "utf-8"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "t"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"Overfull" not in done.stdout


def test_a_notebook_shows_names_as_text(study):
    shown = texts(study._repr_html_())
    assert NAME in shown and set(study.conclusions) <= set(shown)
    problem = sx.SHProblem(X, np.array(["<b>", "a&b", "z"])[y], constraint="soft", C=3)
    solution = problem.solve()
    assert {"<b>, a&b, z", "sh-soft", "3"} <= set(texts(problem._repr_html_()))
    assert "sh-soft: 24 rows, 3 classes, C = 3," in repr(problem)
    for thing in (solution, sx.compare(solution)):
        assert {"optimal", f"{solution.objective:.8g}"} <= set(texts(thing._repr_html_()))


@pytest.mark.parametrize(
    ("place", "verbose", "shown"),
    [
        ("pipe", None, False),
        ("terminal", None, True),
        ("notebook", None, True),
        ("terminal", False, False),
    ],
)
def test_the_progress_bar_is_for_someone_who_watches(place, verbose, shown, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", None)
    sx.study(X, y, formulations="ls", Cs=[1], gamma=1, folds=2, repeats=1, verbose=verbose)
    assert ("left]" in capsys.readouterr().err) == shown
