import io
import json
import subprocess
import sys
import zipfile
from dataclasses import fields
from decimal import Decimal

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, blobs, make
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import simplexcvx as sx
from simplexcvx import cli
from simplexcvx.basics.atomic import atomically

X, y = blobs()


def assert_whole(loaded, saved):
    assert type(loaded) is type(saved) and loaded.classes.dtype == saved.classes.dtype
    assert loaded.parameters == saved.parameters
    for field in fields(saved):
        if field.name != "internal":
            assert_array_equal(getattr(loaded, field.name), getattr(saved, field.name))


@pytest.mark.parametrize("rows", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "precomputed"])
@pytest.mark.parametrize("kind", ["sc", "sh-relaxed", "ls", "hinge"])
def test_a_round_trip_keeps_everything(kind, kernel, rows, tmp_path):
    data = rows(X @ X.T if kernel == "precomputed" else X)
    solution = make(kind, data, y, kernel=kernel, fit_intercept=True).solve()
    sx.save(solution, tmp_path / "m")
    loaded = sx.load(tmp_path / "m")
    assert_whole(loaded, solution)
    assert_array_equal(loaded.decision_function(data), solution.decision_function(data))


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["é", "b", "NA"]),
        np.array(["x", "y", "z"], dtype=object),
        np.array([0.5, 1, 2], dtype=np.float32),
        np.array([b"a", b"b", b"c"]),
        np.arange(3).astype("datetime64[D]"),
    ],
)
def test_labels_and_a_missing_certificate_survive(classes, tmp_path):
    solution = sx.SCProblem(X, classes[y]).primal().extend().solve()
    sx.save(solution, tmp_path / "m")
    assert_whole(sx.load(tmp_path / "m"), solution)


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        (sx.SHProblem, {"constraint": "soft", "hull_cost": 0.25, "C": 2.0, "kernel": "linear"}),
        (sx.SCProblem, {"C": 3.0, "kernel": "poly", "gamma": 0.5, "degree": 2, "coef0": 1.0}),
        (sx.ScatterProblem, {"mu": 0.5, "loss": "logistic", "kernel": "rbf", "gamma": 0.5}),
    ],
)
def test_the_parameters_state_the_problem(kind, given, tmp_path):
    sx.save(kind(X, y, fit_intercept=True, **given).solve(tol=np.float32(2**-10)), tmp_path / "m")
    assert sx.load(tmp_path / "m").parameters == given | {"fit_intercept": True, "tol": 2**-10}


def test_a_missing_bound_is_written_as_strict_json(tmp_path):
    program = sx.SCProblem(X, y).primal()
    altered = program.extend(constraints=[cp.ExpCone(program.scores[0, 0], 1, 2)])
    sx.save(altered.solve(), tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        meta = json.loads(archive.read("model.json"), parse_constant=pytest.fail)
    assert float(meta["lower_bound"]) == -np.inf


@pytest.mark.parametrize("odd", [Decimal(2), np.inf])
def test_labels_that_a_file_cannot_hold(odd, tmp_path):
    labels = np.array([0, 1, odd], dtype=object)[y]
    with pytest.raises(ValueError, match="cannot hold the label"):
        sx.save(sx.SCProblem(X, labels).solve(), tmp_path / "m")


RAW = X * np.geomspace(0.5, 3, X.shape[1]) + 2


@pytest.mark.parametrize(
    "steps",
    [
        [],
        ["passthrough"],
        [StandardScaler()],
        [StandardScaler(with_mean=False), None],
        [StandardScaler(with_std=False)],
        [StandardScaler(with_mean=False, with_std=False)],
        [StandardScaler().set_output(transform="pandas")],
    ],
)
@pytest.mark.parametrize(
    "estimator",
    [
        sx.SimplexSVC(),
        sx.SimplexSVC("logistic", kernel="linear", fit_intercept=True),
        sx.ScatterSVC(),
        sx.SimplexRidgeCV(kernel="poly"),
        sx.SimplexPegasos(C=0.01, random_state=0),
    ],
)
def test_a_saved_pipeline_takes_raw_rows(steps, estimator, tmp_path, capsys):
    pipeline = make_pipeline(*steps, estimator).fit(RAW, y)
    sx.save(pipeline, tmp_path / "m")
    scores = sx.load(tmp_path / "m").decision_function(RAW)
    assert_allclose(scores, pipeline.decision_function(RAW), atol=1e-10)
    pd.DataFrame(RAW).add_prefix("width ").to_csv(tmp_path / "raw.csv", index=False)
    assert cli.main(["predict", str(tmp_path / "m"), str(tmp_path / "raw.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == pipeline.predict(RAW).tolist()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_saved_pipeline_of_sparse_rows(kernel, tmp_path):
    rows = sparse.csr_array(RAW * (RAW > np.quantile(RAW, 0.8)))
    pipeline = make_pipeline(StandardScaler(with_mean=False), sx.SimplexSVC(kernel=kernel))
    sx.save(pipeline.fit(rows, y), tmp_path / "m")
    scores = sx.load(tmp_path / "m").decision_function(rows)
    assert_allclose(scores, pipeline.decision_function(rows), atol=1e-10)


@pytest.mark.parametrize("scaled", [False, True])
def test_a_saved_estimator_knows_its_columns_by_name(scaled, tmp_path, capsys):
    frame, estimator = pd.DataFrame(RAW).add_prefix("width "), sx.SimplexSVC()
    fitted = (make_pipeline(StandardScaler(), estimator) if scaled else estimator).fit(frame, y)
    sx.save(fitted, tmp_path / "m")
    assert_whole(sx.load(tmp_path / "m"), estimator.solution_)
    frame.iloc[:, ::-1].to_csv(tmp_path / "raw.csv", index=False)
    assert cli.main(["predict", str(tmp_path / "m"), str(tmp_path / "raw.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == fitted.predict(frame).tolist()
    with pytest.raises(ValueError, match="in that order"):
        sx.load(tmp_path / "m").predict(frame.iloc[:, ::-1])


class Doubling(StandardScaler):
    def transform(self, X):
        return 2 * super().transform(X)


def behind(*steps):
    return make_pipeline(*steps, sx.SimplexSVC().fit(X, y))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (sx.SimplexSVC, "SimplexSVC is not fitted"),
        (lambda: make_pipeline(StandardScaler(), sx.ScatterSVC()), "ScatterSVC is not fitted"),
        (lambda: behind(StandardScaler()), "StandardScaler is not fitted"),
        (lambda: behind(StandardScaler().fit(X[:, :1])), "StandardScaler is not fitted"),
        (lambda: behind(MinMaxScaler()).fit(X, y), "has MinMaxScaler. Pickle"),
        (lambda: behind(Doubling()).fit(X, y), "has Doubling"),
        (lambda: behind(StandardScaler(), StandardScaler()).fit(X, y), "at most one"),
        (lambda: make_pipeline(StandardScaler(), SVC()).fit(X, y), "not SVC"),
        (lambda: GridSearchCV(sx.SimplexSVC(), {"C": [1]}), "best_estimator_"),
        (lambda: sx.SimplexPegasos().partial_fit(X, y, np.unique(y)), "After partial_fit"),
    ],
)
def test_what_a_model_file_cannot_hold_is_refused(build, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        sx.save(build(), tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_a_link_to_itself_is_replaced(tmp_path):
    (tmp_path / "m").symlink_to("m")
    sx.save(make("sc", X, y).solve(), tmp_path / "m")
    assert sx.load(tmp_path / "m").status == "optimal"


def test_a_new_process_predicts_identically(tmp_path):
    solution = make("sh-full", X, y).solve()
    sx.save(solution, tmp_path / "m")
    code = f"import simplexcvx as sx; print(sx.load('m').decision_function({X.tolist()}).tolist())"
    out = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert json.loads(out) == solution.decision_function(X).tolist()


def test_version_1_still_opens():
    """From `simplexcvx fit tests/fixtures/small.csv --standardize --formulation sh-full -C 2`."""
    folder = FIXTURES
    solution = sx.load(folder / "version-1.sx")
    table = np.loadtxt(folder / "small.csv", delimiter=",", skiprows=1, dtype=str)
    rows = table[:, :3].astype(float)
    fresh = sx.SHProblem((rows - rows.mean(axis=0)) / rows.std(axis=0), table[:, 3], C=2).solve()
    assert (solution.status, solution.classes.tolist()) == ("optimal", ["NA", "ash", "elm"])
    assert solution.lower_bound <= fresh.objective and fresh.lower_bound <= solution.objective
    assert_allclose(solution.decision_function(rows), solution.scores, atol=1e-12)


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        parts = {member: archive.read(member) for member in archive.namelist()}
    parts[name] = change(parts[name])
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in parts.items():
            archive.writestr(member, content)


def npy(shape, descr="<f8"):
    file = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_2_0(file, header)
    return file.getvalue() + bytes(64)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p.write_bytes(p.read_bytes()[:-200]), "truncated"),
        (lambda p: p.write_bytes(p.read_bytes()[:3000] + b"??" + p.read_bytes()[3002:]), "damaged"),
        (lambda p: p.write_text("a,b\n1,2\n"), "not a simplexcvx model"),
        (
            lambda p: rewritten(
                p, "model.json", lambda b: b.replace(b'"version": 1', b'"version": 2')
            ),
            "newer.*Upgrade",
        ),
        (
            lambda p: rewritten(p, "coef.npy", lambda _: npy((10**6, 10**6))),
            "claims the shape.*limit",
        ),
        (lambda p: rewritten(p, "coef.npy", lambda _: npy((2, 4))), "coef is not"),
        (lambda p: rewritten(p, "model.json", lambda b: b.replace(b'"C"', b'"D"')), "lacks 'C'"),
        (lambda p: rewritten(p, "support.npy", lambda _: npy((8,))), "support is invalid"),
        (lambda p: rewritten(p, "basis.npy", lambda _: npy((2, 4))), "support rows do not match"),
        (lambda p: rewritten(p, "classes.npy", lambda _: npy((3,), "|O")), "allow_pickle"),
    ],
)
def test_a_bad_file_gets_a_clear_error(spoil, message, tmp_path):
    sx.save(make("sc", X, y).solve(), tmp_path / "m")
    spoil(tmp_path / "m")
    with pytest.raises(ValueError, match=message):
        sx.load(tmp_path / "m")


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    path = tmp_path / "m"
    path.write_text("earlier")
    with pytest.raises(ValueError, match="callable kernel"):
        sx.save(make("sc", X, y, kernel=lambda a, b: a @ b.T).solve(), path)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sx.save(make("sc", X, y).solve(), path)
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


def test_the_draft_of_a_killed_save_is_removed_by_the_next(tmp_path):
    killed = (
        "import os, sys; from simplexcvx.basics.atomic import atomically\n"
        "with atomically(sys.argv[1]): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed, tmp_path / "m"]).returncode == 9
    assert len(list(tmp_path.iterdir())) == 1
    with atomically(tmp_path / "other"):  # the draft of a live process stays
        sx.save(make("sc", *blobs()).solve(), tmp_path / "m")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["m", "other"]
