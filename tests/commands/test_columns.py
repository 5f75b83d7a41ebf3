"""What the commands guess about a file's columns, and how --keep overrules it."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import simplexcvx as sx
from simplexcvx import cli
from simplexcvx.files.dataset import read
from simplexcvx.files.layout import Format

IRIS = datasets.load_iris(as_frame=True).frame
STUDY = "--formulation ls -C 100 --gamma 1 --inner-folds 2 --json"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert cli.main(shlex.split(line)) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def fit(run):
    """Fits d.csv so closely that the model gives each row its own label."""
    return lambda flags="": json.loads(
        run(f"fit d.csv -o m --json --formulation ls -C 1e4 --gamma 5 {flags}").out
    )


def write(*columns, header=None, name="d.csv"):
    lines = [header] * bool(header) + [",".join(map(str, row)) for row in zip(*columns)]
    Path(name).write_text("\n".join(lines) + "\n", "utf-8")


def by_class(labels, repeats=4, **options):
    """One feature, which tells the classes apart."""
    x = [k + i / 100 + 0.5 for i in range(repeats) for k in range(len(labels))]
    write(x, list(labels) * repeats, **{"header": "x,kind"} | options)


def advised(refusal):
    """The refusal's --keep, as a user would copy it."""
    return re.search(r"--keep ('.*?'|\w+)", refusal.err)[0]


@pytest.mark.parametrize("name", ["BID", "URIC_ACID", "LIPID", "ID (mm)", "id", "index"])
@pytest.mark.parametrize("n", [3, 12])
def test_a_column_of_fractions_is_no_id(name, n, fit):
    # Only the last value shows that the column holds fractions.
    write([7.31] * n, [*range(n - 1), 20.5], "aba" * 4, header=f"BAX,{name},type")
    assert fit()["feature_names"] == ["BAX", name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("LIPID", [150, 210, 187, 150, 233, 175, 164, 199, 201, 172, 240, 181]),
        ("site_id", [1, 2, 3] * 4),
        ("month", [*range(1, 13)] * 3),
        ("dose", range(1, 10)),
        ("dose", range(0, 60, 5)),
    ],
)
def test_whole_numbers_that_are_no_id(name, values, fit):
    write(values, "ab" * 20, header=f"{name},type")
    assert fit()["feature_names"] == [name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("samples", 3 * np.arange(150)),
        ("X", 3 * np.arange(150)),
        ("patient", np.arange(1, 151)),
        ("patient", np.r_[1, 1, 3:151]),
        ("year of birth", np.arange(150) * 7 % 150 + 1850),
        ("Id", np.r_[1, 1, 3:151]),
        ("Id", 7 * np.r_[1, 1, 3:151]),
        ("PATIENTID", 7 * np.r_[1, 1, 3:151]),
        ("patient_id", np.arange(150) // 3),
        (None, np.arange(1, 151)),
    ],
)
def test_an_id_is_refused_unless_it_is_kept(name, values, run, fit):
    table = IRIS.copy()
    table.insert(0, name, values)
    table.to_csv("d.csv", index=False, header=bool(name))
    refusal = run("fit d.csv -o m", 2)
    assert "looks like an ID" in refusal.err and not Path("m").exists()
    assert fit(advised(refusal).replace("keep", "ignore"))["features"] == 4
    assert fit(advised(refusal))["features"] == 5
    for header in {False, bool(name)}:
        for rows in (table, table.iloc[:, :-1]):
            rows.to_csv("new.csv", index=False, header=header)
            assert json.loads(run("predict m new.csv --json").out) == IRIS.target.tolist()


def test_ten_consecutive_numbers_are_enough(run):
    write(range(1, 11), "ab" * 5, header="dose,type")
    assert "--keep dose" in run("fit d.csv -o m", 2).err


def test_the_advice_names_a_column_whose_name_is_a_number(run, fit):
    write([0.5] * 12, range(12), [0.7] * 12, "ab" * 6, header="0,1,2,label")
    assert fit(advised(run("fit d.csv -o m", 2)))["features"] == 3


@pytest.mark.parametrize("command", ["compare", "study"])
def test_keep_is_repeatable_and_holds_for_the_test_file(command, run):
    write(range(12), ["NA", "EU"] * 6, header="year,region")
    line = f"{command} d.csv --test d.csv --formulation ls -C 1 --json"
    assert "--keep year" in run(f"{line} --keep last", 2).err
    assert "--keep region" in run(f"{line} --keep 1", 2).err
    result = json.loads(run(f"{line} --keep year --keep region").out)
    X, y = np.arange(12)[:, None], ["NA", "EU"] * 6
    if command == "compare":
        assert result[0]["objective"] == pytest.approx(sx.LSProblem(X, y).solve().objective)
    else:
        ours = sx.study(X, y, test=(X, y), formulations=["ls"], Cs=[1])
        assert result["recall"] == ours.to_records("recall")


@pytest.mark.parametrize("header", ["year,x,region", None])
def test_a_test_file_that_lacks_a_kept_name(header, run):
    columns = range(12), [0.5, 9.5] * 6, ["NA", "EU"] * 6
    write(["NA", "NA", "b", "b", "c", "c"] * 2, *columns, header="site,year,x,region")
    write(*columns, header=header, name="t.csv")
    line = f"study d.csv --test t.csv --groups site --keep site --keep year --keep region {STUDY}"
    assert json.loads(run(line).out)["tuned"][0]["accuracy"] == 1
    assert "d.csv: --keep size is no column" in run(f"{line} --keep size", 2).err


@pytest.mark.parametrize("labels", ["ab", "01", "12", ""])
def test_a_known_feature_may_run_from_1_to_10(labels, run, fit):
    classes = list(labels or "ab")
    write([*range(1, 11)] * 2, [0.5, 2.5] * 10, classes * 10, header="dose,x,kind")
    fit()
    write(range(1, 11), [0.5, 2.5] * 5, *[classes * 5] * bool(labels), name="new.csv")
    assert run("predict m new.csv").out.split() == classes * 5


@pytest.mark.parametrize("keep", ["", "--keep 1"])
def test_new_rows_that_may_hold_an_id_and_no_label(keep, run, fit):
    """The last feature holds 0 and 1, as the label does."""
    write([*range(1, 11)] * 2, [0, 1] * 10, [0, 1] * 10)
    fit(keep)
    write(range(1, 11), [0, 1] * 5, [0, 1] * 5, name="new.csv")
    if not keep:
        assert "looks like an ID" in run("predict m new.csv", 2).err
    for flag in ("--keep 1", "--label 3", *[""] * bool(keep)):
        assert run(f"predict m new.csv {flag}").out.split() == ["0", "1"] * 5


@pytest.mark.parametrize("classes", ["ab", "01"])
def test_a_truth_value_in_the_place_of_the_label_may_be_a_feature(classes, run, fit):
    features = [0.5, 2.5] * 3, ["TRUE", "FALSE"] * 3
    write(*features, classes * 3, header="x,smoker,kind")
    fit()
    write(range(301, 307), *features, name="new.csv")
    assert "'TRUE' is none of the model's classes" in run("predict m new.csv", 2).err
    assert run("predict m new.csv --ignore 1").out.split() == list(classes * 3)


def test_a_model_from_python_takes_a_counter_that_has_a_name(run):
    X, y = np.c_[range(10), [0, 1] * 5], [0, 1] * 5
    sx.save(sx.SimplexRidge(C=100, gamma=5).fit(X, y), "m")
    write(*X.T, y, header="dose,sex,label")
    assert json.loads(run("predict m d.csv --json").out) == y


def test_an_unnamed_first_column_may_be_kept(run, fit):
    write([0.5, 2.5] * 3, [1] * 6, "ab" * 3, header=",x,kind")
    assert fit()["features"] == 1 and fit("--keep first")["features"] == 2
    out, err = run("predict m d.csv")
    assert out.split() == list("ababab") and "left out" not in err


def test_a_label_that_is_named_may_have_few_rows_in_each_class(run, fit):
    write(np.arange(11) % 6 + 0.5, "abcdefabcde", header="x,y")
    assert fit("--label y")["classes"] == list("abcdef")
    assert fit(advised(run("fit d.csv -o m", 2)))["classes"] == list("abcdef")


@pytest.mark.parametrize(("labels", "repeats"), [("abcdefg", 1), (np.arange(11) + 0.5, 3)])
def test_a_label_that_is_an_id_or_a_measurement(labels, repeats, run, fit):
    by_class(labels, repeats)
    refusal = run("fit d.csv -o m --label kind", 2)
    assert "continuous value" in refusal.err and "--label" not in refusal.err
    assert len(fit(advised(refusal))["classes"]) == len(labels)
    assert "accuracy 1.0000" in run("predict m d.csv").err


@pytest.mark.parametrize(
    ("header", "row", "flags"), [("x,price\n", "{1},{0}\n", "--label price"), ("", "{} 1:{}\n", "")]
)
def test_a_few_repeats_do_not_make_classes_of_a_measurement(header, row, flags, run):
    Path("d.csv").write_text(header + "".join(row.format(7 * (i % 45), i / 7) for i in range(60)))
    refusal = run(f"fit d.csv -o m {flags}", 2)
    assert "45 different values in 60 rows" in refusal.err and advised(refusal)


def test_the_label_of_a_libsvm_file_may_be_kept(run, fit):
    Path("d.csv").write_text("".join(f"{k} 1:{k}.5\n" for k in range(7)))
    assert fit(advised(run("fit d.csv -o m", 2)))["classes"] == list(range(7))
    assert "only the label" in run("fit d.csv -o m --keep 2", 2).err


@pytest.mark.parametrize("name", ["y", "Y", "label"])
@pytest.mark.parametrize("start", ["", ","])
@pytest.mark.parametrize("last", [(3, 3, 7), ("TRUE", "TRUE", "FALSE")])
def test_a_first_column_that_is_named_like_a_label(name, start, last, run, fit):
    columns = [range(6)] * len(start) + [[0, 1] * 3, [0.5, 2.5] * 3, last * 2]
    write(*columns, header=f"{start}{name},a,b")
    refusal = run("fit d.csv -o m", 2)
    assert f"--label {name} if it is the label" in refusal.err
    assert fit(f"--label {name}")["classes"] == [0, 1]
    assert fit(advised(refusal))["feature_names"] == [name, "a"]


@pytest.mark.parametrize(
    ("header", "labels"), [("x,y,cluster", "12"), ("y,x,class", "12"), ("y,x,kind", "ab")]
)
def test_y_as_a_coordinate(header, labels, fit):
    write([1, 4] * 3, [2, 5] * 3, labels * 3, header=header)
    assert fit()["feature_names"] == header.split(",")[:2]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1.50", "1.5", "2"], ["1.5", "2"]),
        (["1.0", "1", "1.5", "+1.5", "15e-1"], ["1", "1.5"]),
        (["01", "1", "2"], [1, 2]),
        (["1.1", f"{1.1:.18e}", "2"], ["1.1", "2"]),
        ([str(10**20), str(10**20 + 1)], [str(10**20), str(10**20 + 1)]),
    ],
)
def test_labels_that_are_numbers_are_compared_as_numbers(labels, classes, run, fit):
    by_class(labels)
    for flags, expected in (("", classes), ("--keep kind", sorted(labels))):
        assert fit(flags)["classes"] == expected
        assert "accuracy 1.0000" in run("predict m d.csv").err


@pytest.mark.parametrize(
    ("ours", "theirs", "accuracy"),
    [
        (["1", "1.5", "2"], ["1.0", "1.50", "2.0"], 1),
        (["1.0", "2.0", "2.5"], ["1", "2"], 1),
        (["01", "02"], ["1", "2"], 1),
        (["1", "2"], ["1.0", "2.0", "2.5"], 2 / 3),
    ],
)
def test_a_test_file_may_spell_its_numbers_in_another_way(ours, theirs, accuracy, run, fit):
    by_class(ours)
    by_class(theirs, name="t.csv")
    (studied,) = json.loads(run(f"study d.csv --test t.csv {STUDY}").out)["tuned"]
    compared = json.loads(run("compare d.csv --test t.csv --formulation ls -C 100 --json").out)
    assert studied["accuracy"] == compared[0]["accuracy"] == pytest.approx(accuracy)
    assert fit(f"--class-weight {theirs[0]}=2")["objective"] > fit()["objective"]
    assert f"accuracy {accuracy:.4f}" in run("predict m t.csv").err
    by_class(theirs[:2], name="t.csv", header=None)
    assert "accuracy 1.0000" in run("predict m t.csv").err


@pytest.mark.parametrize(
    ("ours", "theirs", "accuracy"),
    [
        (["1", "1.5", "2"], ["1.0", "1.5", "2.0"], 1),
        (["1.0", "2.0", "NA"], ["1", "2", "NA"], 1),
        (["1.1", "1.10", "2"], ["1.1", "1.10", "2.0"], 1),
        (["1.1", "2"], ["1.1", "2", "1.10"], 2 / 3),
    ],
)
def test_a_kept_label_is_matched_to_the_training_classes(ours, theirs, accuracy, run):
    by_class(ours)
    by_class(theirs, name="t.csv")
    result = json.loads(run(f"study d.csv --test t.csv --keep kind {STUDY}").out)
    assert result["tuned"][0]["accuracy"] == pytest.approx(accuracy)


def test_a_libsvm_test_file_without_the_fractional_class(run):
    Path("d").write_text("1 1:1\n1.5 1:2\n2 1:3\n" * 4)
    Path("t").write_text("1 1:1\n2 1:3\n")
    compared = json.loads(run("compare d --test t --formulation ls -C 100 --json").out)
    assert compared[0]["accuracy"] == 1


@pytest.mark.parametrize(
    "classes", [["1.5", "1.50", "2"], ["1", "1.0", "x"], ["NA", "a", "A"], [1.0, 1.5, 2.0]]
)
@pytest.mark.parametrize("header", ["x,kind", None])
def test_a_stored_model_keeps_the_classes_that_it_has(classes, header, run):
    sx.save(sx.LSProblem([[0.5], [1.5], [2.5]], classes, gamma=5).solve(), "m")
    by_class(classes, header=header)
    out, err = run("predict m d.csv")
    assert out.split() == list(map(str, classes)) * 4 and "accuracy 1.0000" in err


@pytest.mark.parametrize("odd", ["NA", "NULL", "n/a", "?", "#REF!", "Setosa", "setosa.", "ｓetosa"])
def test_a_gap_or_a_slip_among_words_is_refused_unless_it_is_kept(odd, run, fit):
    labels = ["setosa", odd, "virginica"]
    by_class(labels)
    refusal = run("fit d.csv -o m", 2)
    assert repr(odd) in refusal.err
    assert fit(advised(refusal))["classes"] == sorted(labels)
    out, err = run("predict m d.csv")
    assert out.split() == labels * 4 and "accuracy 1.0000" in err
    by_class(["setosa", "virginica"], name="clean.csv")
    by_class([odd, "virginica"], name="t.csv")
    assert "--keep kind" in run(f"study clean.csv --test t.csv {STUDY}", 2).err


@pytest.mark.parametrize("labels", [['"a, b"', "None", '"c, d"'], ["none", "mild"], ["Na", "K"]])
def test_a_word_that_only_looks_like_a_gap_is_a_class(labels, fit):
    by_class(labels)
    assert fit()["classes"] == sorted(label.strip('"') for label in labels)


def test_none_among_numbers_is_a_gap(run, fit):
    by_class(["1", "None", "2"])
    assert fit(advised(run("fit d.csv -o m", 2)))["classes"] == ["1", "2", "None"]


def test_a_group_may_be_kept(run):
    write(["NA", "EU", "AS", "AF"] * 6, np.arange(24) / 7, "aaaabbbb" * 3, header="site,x,kind")
    line = f"study d.csv --groups site --folds 2 --repeats 1 {STUDY}"
    assert json.loads(run(f"{line} {advised(run(line, 2))}").out)["tuned"]


def test_a_label_that_looks_garbled_may_be_kept(run, fit):
    Path("d.csv").write_text("x,kind\n" + "0.5,Ã©\n2.5,é\n" * 2, "cp1252")
    assert fit(advised(run("fit d.csv -o m", 2)))["classes"] == ["Ã©", "é"]


def test_a_kept_label_in_new_rows_need_be_no_class(run, fit):
    by_class("12")
    fit()
    write([0.5, 1.5], [0, 0], name="new.csv")
    assert run(f"predict m new.csv {advised(run('predict m new.csv', 2))}").out == "1\n2\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--keep kind", "line 3, column 2 ('kind'): the label is missing: fill it in."),
        ("--keep size", "--keep size is no column"),
        ("--keep x --ignore 1", "both name column 1"),
    ],
)
def test_what_keep_cannot_do(flags, message, run):
    by_class(["a", "", "b"])
    assert message in run(f"fit d.csv -o m {flags}", 2).err


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
@pytest.mark.parametrize("header", [True, False])
def test_ordinary_data_need_no_flag(name, header, tmp_path):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    frame.to_csv(tmp_path / "d.csv", index=False, header=header)
    data = read(str(tmp_path / "d.csv"), Format())
    assert pd.DataFrame(np.c_[data.X, data.y], columns=frame.columns).eq(frame).all(axis=None)
