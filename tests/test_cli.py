import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import SVMS

import simplexcvx as sx
from simplexcvx import cli, formulations

SMALL = Path(__file__).parent / "data" / "small.csv"
TABLE = np.loadtxt(SMALL, delimiter=",", skiprows=1, dtype=str)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SMALL, "d.csv")

    def run(line, status=0):
        assert cli.main(line.split()) == status
        return capsys.readouterr()

    return run


def test_compare(run):
    rows = json.loads(run("compare d.csv --test d.csv --standardize --json").out)
    assert [row["formulation"] for row in rows[::2]] == SVMS[:4]
    for slow, fast in zip(rows[::2], rows[1::2]):
        assert (slow["solver"], slow["polished"], fast["solver"]) == ("osqp", False, "pg")
        assert fast["agreement"] == 1
        assert fast["objective"] == pytest.approx(slow["objective"], 2e-6)
        assert 0 < fast["score_difference"] < 1e-2 and fast["accuracy"] > 0.8
    assert "score difference" in run("compare --rows 40 --solver auto --reference clarabel").out


@pytest.mark.parametrize(
    ("flags", "solvers", "said"),
    [
        ("--formulation ls", ["osqp", "direct"], "pg does not take this problem"),
        ("--formulation scatter --loss logistic", ["clarabel", "pg"], "osqp does not take"),
        ("--formulation sc --max-iter 40", ["clarabel", "pg"], "osqp reached a gap of only"),
        ("--formulation sh-full -C 100 --max-iter 15", ["clarabel", "active"], "pg reached a gap"),
    ],
)
def test_compare_goes_on_where_a_default_will_not_do(flags, solvers, said, run):
    out, err = run(f"compare d.csv --standardize --json {flags}")
    assert [row["solver"] for row in json.loads(out)] == solvers and said in err


def test_compare_keeps_to_a_solver_that_is_named(run):
    assert "does not take ls" in run("compare d.csv --formulation ls --solver pg", 2).err
    assert "going on" not in run("compare d.csv --reference osqp --solver pg --max-iter 2", 3).err


@pytest.mark.parametrize("formulation", formulations.NAMES)
def test_fit_then_predict(formulation, run):
    out, err = run(f"fit d.csv -o m --formulation {formulation} --standardize --json")
    X = TABLE[:, :3].astype(float)
    direct = formulations.build(formulation, (X - X.mean(0)) / X.std(0), TABLE[:, 3]).solve()
    assert json.loads(out)["objective"] == pytest.approx(direct.objective, 2e-6) and not err
    expected = direct.classes[direct.scores.argmax(axis=1)].tolist()
    assert run("predict m d.csv").out.splitlines() == expected == sx.load("m").predict(X).tolist()


def test_libsvm_gives_the_model_that_csv_gives(run):
    lines = [f"{'NAashelm'.index(k)} 1:{a} 2:{b} 3:{c}\n" for a, b, c, k in TABLE]
    Path("d.svm").write_text("".join(lines))
    one, two = (json.loads(run(f"fit {name} -o m --json").out) for name in ("d.csv", "d.svm"))
    assert one["objective"] == pytest.approx(two["objective"], 2e-6)
    assert set(json.loads(run("predict m d.svm --json").out)) <= {0, 2, 5}


def test_an_uncertified_fit_exits_3_and_replaces_no_model(run):
    run("fit d.csv -o m")
    earlier = Path("m").read_bytes()
    assert "Raise max_iter" in run("fit d.csv -o m --solver pg --max-iter 1", 3).err
    assert Path("m").read_bytes() == earlier and sx.load("m.inaccurate").status == "inaccurate"


def test_an_interrupted_fit_leaves_the_earlier_model(run, monkeypatch):
    Path("m").write_text("earlier")

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", interrupt)
    run("fit d.csv -o m", 130)
    assert Path("m").read_text() == "earlier"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit none.csv -o m", "none.csv: No such file"),
        ("fit d.csv -o d.csv", "overwrite an input"),
        ("fit d.csv -o nowhere/m", "folder does not exist"),
        ("fit d.csv -o m -C 0", "C must be"),
        ("fit d.csv -o m --mu 1", "--formulation scatter"),
        ("fit d.csv -o m --label size", "is no column"),
        ("fit d.csv -o m --label 1 --ignore last", "continuous"),
        ("compare d.csv --reference magic", "unknown or not installed"),
        ("predict d.csv d.csv", "not a simplexcvx model"),
        ("study d.csv -o out.txt", ".csv or .json"),
        ("study d.csv --folds 50", "fewer folds"),
    ],
)
def test_bad_input_is_one_message(line, message, run):
    out, err = run(line, 2)
    assert not out and message in err and len(err.splitlines()) == 1


def test_labels_in_a_csv_stay_text(run):
    labels = ["=1+1", "@x", "1-2", "SEPT2", "plain"]
    Path("d.csv").write_text("".join(f"{i},{label}\n" for i, label in enumerate(labels)))
    run("fit d.csv -o m --formulation ls -C 1000")
    assert run("predict m d.csv").out.split() == labels
    run("predict m d.csv -o out.csv")
    written = [row[0] for row in csv.reader(Path("out.csv").read_text().splitlines())]
    assert written == ["label", "'=1+1", "'@x", "'1-2", "'SEPT2", "plain"]


def test_study(run):
    out = run("study d.csv --standardize -C 0.1 1 --folds 2 --repeats 1 --json -o out.csv").out
    assert len(json.loads(out)["fits"]) == 6 == len(Path("out.csv").read_text().splitlines()) - 1


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_imports_nothing_heavy(flag):
    command = [sys.executable, "-X", "importtime", "-m", "simplexcvx", flag]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "simplexcvx" in done.stdout and "argparse" in done.stderr
    assert not any(name in done.stderr for name in ("cvxpy", "sklearn", "numpy"))
