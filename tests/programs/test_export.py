"""An exported file is solved by OSQP alone, and its points are certified."""

import shutil
import subprocess

import cvxpy as cp
import numpy as np
import osqp
import pytest
from helpers import KINDS, blobs, make
from scipy import io, sparse

import simplexcvx as sx

X, y = blobs(24, T=4, spread=1.5)
LABELS = np.array(["a", "bébé", "c", "=d"])[y]


def curved(scores, own):
    return cp.huber(cp.pos(1 - scores[own])) + cp.max(scores, axis=1) + 2


def alpha_of(qp, x, like):
    if "alpha_offset" in qp:
        alpha = qp["alpha_offset"].copy()
        np.add.at(alpha, qp["variable_row"], x[:, None] * qp["alpha_direction"])
        return alpha
    alpha = np.zeros(like.shape)
    alpha[(qp["variable_row"], qp["variable_class"])[: alpha.ndim]] = x
    return alpha


@pytest.mark.parametrize(("suffix", "fit_intercept"), [("mat", False), ("npz", True)])
@pytest.mark.parametrize("kind", [*KINDS[:-1], "ww", "cs", "curved"])
def test_osqp_alone_finds_our_optimum(kind, suffix, fit_intercept, tmp_path):
    options = {"fit_intercept": fit_intercept, "sample_weight": np.arange(24) % 5}
    if kind == "curved":
        problem = sx.MarginProblem(X, LABELS, loss=curved, constraint="reduced", C=2, **options)
    else:
        problem = make(kind, X, LABELS, 2, **options)
    problem.export(path := tmp_path / f"qp.{suffix}")
    qp = io.loadmat(path, squeeze_me=True) if suffix == "mat" else dict(np.load(path))
    P, A, solver = sparse.csc_matrix(qp["P"]), sparse.csc_matrix(qp["A"]), osqp.OSQP()
    tight = {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 10**5, "verbose": False}
    solver.setup(P, qp["q"], A, qp["l"], qp["u"], **tight)
    result, best = solver.solve(raise_error=True), problem.solve(tol=1e-9)
    for x in (result.x, qp["x"]):
        assert x @ P @ x / 2 + qp["q"] @ x + qp["r"] == pytest.approx(-best.objective, 1e-7)
        assert (qp["l"] - 1e-7 <= A @ x).all() and (A @ x <= qp["u"] + 1e-7).all()
        assert problem.certify(alpha=alpha_of(qp, x, best.alpha)).status == "optimal"
    assert qp["lower_bound"] <= best.objective and best.lower_bound <= qp["objective"]
    assert qp["classes"][qp["y"]].tolist() == LABELS[qp["rows"]].tolist()
    assert "alpha_offset" in qp or len(qp["x"]) == best.alpha[qp["rows"]].size


@pytest.mark.parametrize("reader", ["scipy", "octave", "bytes"])
def test_labels_outside_ascii_are_whole(reader, tmp_path):
    labels = ["a", "café", "日本", "🙂"]
    sx.SCProblem(X, np.array(labels)[y]).export(path := tmp_path / "qp.mat")
    if reader == "scipy":
        assert io.loadmat(path, squeeze_me=True)["classes"].tolist() == labels
    elif reader == "bytes":  # Octave cuts UTF-8 off after as many bytes as it has characters
        assert "café".encode("utf-16-le") in path.read_bytes()
    elif not shutil.which("octave"):
        pytest.skip("Octave is not installed")
    else:
        command = ["octave", "-q", "--eval", "load qp.mat; printf('%s ', classes{:})"]
        shown = subprocess.run(command, cwd=tmp_path, capture_output=True).stdout
        assert shown.decode().split() == labels


def test_what_cannot_be_exported_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "qp.mat").write_text("old")
    for problem, name, message in [
        (make("logistic", X, y), "qp.mat", "Only a dual that is a QP"),
        (make("sc", *blobs(5000)), "qp.mat", "15,000 variables"),
        (make("sc", X, y), "qp.csv", r"\.mat or \.npz"),
        (make("sc", X, y), "absent/qp.mat", "folder does not exist"),
    ]:
        with pytest.raises(ValueError, match=message):
            problem.export(tmp_path / name)

    def interrupted(file, *_, **__):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(io, "savemat", interrupted)
    with pytest.raises(KeyboardInterrupt):
        make("sc", X, y).export(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
