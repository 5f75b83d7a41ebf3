import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, SVMS
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import simplexcvx as sx
from simplexcvx import cli, formulations
from simplexcvx.commands import compare
from simplexcvx.files.output import json_text

SMALL = (FIXTURES / "small.csv").read_text().replace("NA", "Oak")
TABLE = np.loadtxt(SMALL.splitlines(), delimiter=",", skiprows=1, dtype=str)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("d.csv").write_text(SMALL)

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
        ("--formulation scatter --loss logistic", ["clarabel", "pg"], ""),
        ("--formulation sc --max-iter 40", ["clarabel", "pg"], ""),
        ("--formulation sh-full -C 100 --max-iter 15", ["clarabel", "active"], "pg reached a gap"),
    ],
)
def test_compare_goes_on_where_a_default_will_not_do(flags, solvers, said, run):
    out, err = run(f"compare d.csv --standardize --json {flags}")
    assert [row["solver"] for row in json.loads(out)] == solvers and (
        said in err if said else "going on" not in err
    )


def test_compare_prints_each_row_as_it_finishes(run, capsys, monkeypatch):
    lines, solve = [], compare.solve

    def counting(*arguments, **options):
        lines.append(capsys.readouterr().out.count("\n"))
        return solve(*arguments, **options)

    monkeypatch.setattr(compare, "solve", counting)
    assert "solutions agree" in run("compare --rows 30 --formulation sc sh-full").out
    assert lines == [0, 2, 1, 1]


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
    lines = [f"{'Oakashelm'.index(k)} 1:{a} 2:{b} 3:{c}\n" for a, b, c, k in TABLE]
    Path("d.svm").write_text("".join(lines))
    one, two = (json.loads(run(f"fit {name} -o m --json").out) for name in ("d.csv", "d.svm"))
    assert one["objective"] == pytest.approx(two["objective"], 2e-6)
    assert set(json.loads(run("predict m d.svm --json").out)) <= {0, 3, 6}


def test_an_uncertified_fit_is_never_written_as_the_model(run):
    assert "m.inaccurate" in run("fit d.csv -o m --solver pg --max-iter 1", 3).err
    assert not Path("m").exists()
    assert "not certified" in run("predict m.inaccurate d.csv").err


def test_a_linear_model_file_gives_no_training_row_away(run):
    Path("a.csv").write_text("x,y\n" + "".join(f"{i % 4 + i / 97},{i % 4}\n" for i in range(20)))
    run("fit a.csv -o m --kernel linear --formulation ww")
    model = sx.load("m")
    assert [len(getattr(model, x)) for x in ("scores", "alpha", "slack", "support")] == [0] * 4
    assert run("predict m a.csv").out.split() == list(
        map(str, model.predict([[i % 4 + i / 97] for i in range(20)]))
    )
    with pytest.raises(ValueError, match="pass X="):
        sx.compare(model)


def test_a_sample_keeps_every_class(run):
    labels = ["a"] * 100 + ["b"] * 100 + ["c"] * 2
    Path("a.csv").write_text("".join(f"{ord(y) + i / 999},{y}\n" for i, y in enumerate(labels)))
    run("fit a.csv -o m --rows 40")
    assert sx.load("m").classes.tolist() == ["a", "b", "c"] and len(sx.load("m").scores) == 40
    assert "cannot hold all 3 classes" in run("fit a.csv -o m --rows 2", 2).err


def test_a_collapsed_scatter_model_is_not_written(run):
    rows = [(p, c) for p in range(3) for c in range(3) for _ in range(14 if c == p else 3)]
    Path("a.csv").write_text("".join(f"{int(p == 1)},{int(p == 2)},{c}\n" for p, c in rows))
    assert "smaller mu" in run("fit a.csv -o m --formulation scatter --mu 0.2", 2).err
    assert not list(Path().glob("m*"))
    run("fit a.csv -o m --formulation scatter")
    assert "accuracy 0.7000" in run("predict m a.csv").err


@pytest.mark.parametrize(
    ("label", "guarded"),
    [(x, False) for x in ("<=50K", ">50K", "3rd", "a-1", "5 kg", "Mary")]
    + [(x, True) for x in ("=1+1", "-x", "@a", "007", "1/2", "5%", "1e5", "Mar 1", "TRUE")],
)
def test_only_what_a_spreadsheet_would_convert_is_guarded(label, guarded, run):
    Path("a.csv").write_text(f"x,y\n1,{label}\n9,other\n")
    run("fit a.csv -o m")
    run("predict m a.csv -o out.csv")
    assert Path("out.csv").read_text().splitlines()[1] == "'" * guarded + label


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
        ("fit d.csv -o m -C 1 0", "positive"),
        ("fit d.csv -o m -C 1 2 --folds 50", "fewer folds"),
        ("fit d.csv -o m --gamma 1 2 --kernel linear", "has no gamma"),
        ("fit d.csv -o m --class-weight oak=2", "the classes are"),
        ("fit d.csv -o m --class-weight ash:2", "LABEL=WEIGHT"),
        ("fit d.csv -o m --class-weight ash=-2", "non-negative"),
        ("fit --class-weight balanced ash=2 d.csv -o m", "the classes are"),
        ("fit d.csv -o m --mu 1", "--formulation scatter"),
        ("fit d.csv -o m --label size", "is no column"),
        ("fit d.csv -o m --label 1 --ignore last", "continuous"),
        ("compare d.csv --reference magic", "unknown or not installed"),
        ("predict d.csv d.csv", "not a simplexcvx model"),
        ("study d.csv -o out.txt", ".csv or .json"),
        ("study d.csv --plot out.txt", ".png or .svg"),
        ("study d.csv --groups nowhere", "--groups nowhere is no column"),
        ("study d.csv --groups last --label last", "same column"),
        ("study --groups 1", "data file"),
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
    assert len(json.loads(out)["fits"]) == 24 == len(Path("out.csv").read_text().splitlines()) - 1


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_imports_nothing_heavy(flag):
    command = [sys.executable, "-X", "importtime", "-m", "simplexcvx", flag]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "simplexcvx" in done.stdout and "argparse" in done.stderr
    assert not any(name in done.stderr for name in ("cvxpy", "sklearn", "numpy"))


def test_predict_leaves_out_what_fit_left_out(run):
    Path("a.csv").write_text("101,0.1,1\n205,0.2,1\n102,5.1,2\n207,5.2,2\n")
    said = run("fit a.csv -o m --standardize --ignore 1").err
    assert "label is column 3, with 2 classes (1, 2); found 1 features" in said
    for rows in ("301,0.1\n302,5.2\n", "301,0.1,2\n302,5.2,2\n", "0.1\n5.2\n"):
        Path("new.csv").write_text(rows)
        assert run("predict m new.csv").out.split() == ["1", "2"]
    Path("new.csv").write_text("0.1,1\n5.2,2\n")
    assert "Pass --label or --ignore" in run("predict m new.csv", 2).err
    assert run("predict m new.csv --label last").out.split() == ["1", "2"]


@pytest.mark.parametrize("flags", ["", "--kernel linear", "--kernel poly", "--standardize"])
def test_libsvm_rows_with_features_that_training_lacks(flags, run):
    train = "1 1:1 2:1\n2 1:-1\n3 2:-2\n1 1:2 2:1\n"
    Path("narrow").write_text(train)
    Path("wide").write_text(train.replace("-1", "-1 5:0"))
    Path("new").write_text("1 1:1 4:0.5 5:1\n2 1:-1\n")
    outputs = []
    for name in ("narrow", "wide"):
        run(f"fit {name} -o m --formulation ls --intercept --gamma 0.5 {flags}")
        outputs.append(run("predict m new --scores --json"))
    narrow, wide = ([[*row.values()] for row in json.loads(each.out)] for each in outputs)
    assert_allclose(narrow, wide, atol=1e-12)
    assert "above index 2" in outputs[0].err and "above" not in outputs[1].err
    run(f"compare narrow --test new --formulation sc {flags}")


def test_scores_and_accuracy(run):
    run("fit d.csv -o m -C 0.01")
    out, err = run("predict m d.csv --scores")
    header, *rows = csv.reader(out.splitlines())
    assert header == ["label", "score_Oak", "score_ash", "score_elm"]
    assert_allclose(np.array(rows)[:, 1:].astype(float), sx.load("m").scores, atol=1e-12)
    right = np.array(rows)[:, 0] == TABLE[:, 3]
    assert f"accuracy {right.mean():.4f} ({right.sum()} of {len(right)}" in err and not right.all()
    np.savetxt("bare", TABLE[:, :3], "%s", ",")
    np.savetxt("dummy", np.c_[TABLE[:, :3], right * 0], "%s", ",")
    assert "accuracy" not in run("predict m bare").err
    assert "pass --label 4" in run("predict m dummy", 2).err
    assert "there is no accuracy" in run("predict m dummy --label 4").err


@pytest.mark.parametrize(
    ("flags", "weights"),
    [
        ("balanced", "balanced"),
        ("ash=3 elm=.5", {"ash": 3, "elm": 0.5}),
        ("Oak=2,ash=2", {"Oak": 2, "ash": 2}),
    ],
)
def test_class_weights(flags, weights, run):
    np.savetxt("d.csv", TABLE[2:], "%s", ",")
    model = sx.SimplexSVC(class_weight=weights).fit(TABLE[2:, :3].astype(float), TABLE[2:, 3])
    fitted = json.loads(run(f"fit --class-weight {flags} d.csv -o m --json").out)
    compared = json.loads(run(f"compare d.csv --formulation sc --class-weight {flags} --json").out)
    for record in (fitted, *compared):
        assert record["objective"] == pytest.approx(model.solution_.objective, 2e-6)


def test_fit_chooses_as_a_grid_search_does(run):
    record = json.loads(
        run("fit --gamma 30 0.3 -C 0.01 3 d.csv -o m --standardize --folds 2 --json").out
    )
    grid = {"simplexsvc__C": [0.01, 3], "simplexsvc__gamma": [30, 0.3]}
    folds = RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=0)
    search = GridSearchCV(make_pipeline(StandardScaler(), sx.SimplexSVC()), grid, cv=folds)
    search.fit(TABLE[:, :3].astype(float), TABLE[:, 3])
    ours = [row["accuracy"] for row in sorted(record["cross_validation"], key=lambda row: row["C"])]
    assert_allclose(ours, search.cv_results_["mean_test_score"])
    assert [record["C"], record["gamma"]] == list(search.best_params_.values())
    assert sx.load("m").objective == pytest.approx(search.best_estimator_[-1].solution_.objective)
    assert "chose gamma = 1.0" in run("fit d.csv -o m --formulation scatter --gamma 1 1e4").err


@pytest.mark.parametrize("command", ["fit", "study"])
def test_a_folder_that_cannot_be_written_is_refused_first(command, run, monkeypatch):
    def refuse(name, *_):
        raise PermissionError(13, "Permission denied", name)

    monkeypatch.setattr("os.mkdir", refuse)
    assert "out.csv: Permission denied" in run(f"{command} missing.csv -o out.csv", 2).err


def test_json_has_null_for_what_is_not_finite():
    text = json_text({"gaps": (np.inf, np.float64("nan"), 0.1), "label": "NaN"})
    assert json.loads(text) == {"gaps": [None, None, 0.1], "label": "NaN"}


def test_standardising_does_not_depend_on_the_order_in_memory(run):
    X = np.random.default_rng(0).normal(5, size=(300, 3))
    np.savetxt("t.csv", np.c_[X, np.arange(300) % 2], delimiter=",")
    run("fit t.csv -o m --standardize --formulation ls")
    assert sx.load("m").internal.inputs.mean.tolist() == StandardScaler().fit(X).mean_.tolist()


def test_a_full_disk_names_the_file(run, monkeypatch):
    def full(_):
        raise OSError(27, "File too large")

    monkeypatch.setattr("os.fsync", full)
    assert "model.sx: File too large" in run("fit d.csv -o model.sx", 2).err
    assert os.listdir() == ["d.csv"]


def test_out_of_memory_advises_nothing_that_was_tried(run, monkeypatch):
    def exhaust(*_, **__):
        raise MemoryError

    monkeypatch.setattr("simplexcvx.formulations.build", exhaust)
    said = run("fit d.csv -o m --kernel linear --rows 9", 2).err
    assert "smaller --rows" in said and "linear" not in said


def test_a_closed_pipe_keeps_the_exit_status(run, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", pipe)
        assert cli.main(["fit", "d.csv", "-o", "m", "--max-iter", "1", "--solver", "pg"]) == 3


def test_study_keeps_groups_together_and_draws(run):
    groups = np.arange(len(TABLE)) % 4
    lines = [f"site {g},{','.join(row)}" for g, row in zip(groups, TABLE)]
    Path("g.csv").write_text("\n".join(["site,a,b,c,label", *lines]))
    flags = "--groups site --formulation ls sc -C 1 --gamma scale --folds 2 --repeats 1"
    run(f"study g.csv {flags} -o s.json --plot s.png")
    options = {"Cs": [1], "gamma": "scale", "folds": 2, "repeats": 1, "groups": groups}
    ours = sx.study(TABLE[:, :3].astype(float), TABLE[:, 3], formulations=["ls", "sc"], **options)
    assert sx.load("s.json").to_records("recall") == ours.to_records("recall")
    assert sx.load("s.json").conclusions == ours.conclusions
    assert Path("s.png").read_bytes().startswith(b"\x89PNG")
    run(f"study g.csv {flags} --rows 18 -o s.tex")
    assert Path("s.tex").read_text().startswith("\\begin{tabular}")
    Path("g.csv").write_text(Path("g.csv").read_text().replace("site 1", "", 1))
    assert "the group is missing" in run(f"study g.csv {flags}", 2).err


def test_study_on_training_samples_against_one_method(run):
    flags = "--formulation ls sc ww -C 1 --gamma 1 --train-size 9 --repeats 2 --against sc --json"
    found = json.loads(run(f"study d.csv {flags}").out)
    assert "2 training samples of 9 rows" in found["protocol"]
    assert {(x["first"], x["second"]) for x in found["differences"]} == {("ls", "sc"), ("sc", "ww")}
    assert "takes the place of folds" in run("study d.csv --test d.csv --folds 5", 2).err


def test_study_with_widths_a_test_set_and_every_name(run):
    flags = "--test d.csv -C 1 --formulation scatter ww --inner-folds 2 --json"
    fits = json.loads(run(f"study --gamma 0.1 scale d.csv --standardize {flags}").out)["fits"]
    assert [(row["formulation"], row["gamma"]) for row in fits[::3]] == [
        ("scatter", "scale"),
        ("ww", 0.1),
    ]


def test_a_test_file_without_a_header_is_held_against_the_training_classes(run):
    rows = np.c_[TABLE[:, :3], np.unique(TABLE[:, 3], return_inverse=True)[1]]
    np.savetxt("numbered.csv", rows, "%s", ",")
    line = "compare numbered.csv --test numbered.csv --standardize --formulation sc --json"
    assert json.loads(run(line).out)[0]["accuracy"] > 0.8
