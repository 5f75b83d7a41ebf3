"""A sparse penalty in the estimator, the study, the commands and the plots."""

import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from helpers import blobs
from matplotlib import pyplot
from sklearn.feature_selection import SelectFromModel

import simplexcvx as sx
from simplexcvx import cli, plots

X, y = blobs(36)
X = np.c_[X, np.random.default_rng(1).normal(size=(36, 12))]
QUICK = {"kernel": "linear", "Cs": [0.1], "folds": 2, "repeats": 1, "inner_folds": 2}
GROUP = {"kernel": "linear", "penalty": "group", "C": 0.1}


def hinge(scores, own):
    return cp.pos(1 - scores[own])


def builder(X, y, **options):
    return sx.SHProblem(X, y, constraint="relaxed", **options)


def test_select_from_model_keeps_the_features_in_use():
    selector = SelectFromModel(sx.SimplexSVC(**GROUP), threshold=1e-12).fit(X, y)
    features = sx.SCProblem(X, y, **GROUP).solve().features
    assert selector.get_support(indices=True).tolist() == features.tolist()
    assert 0 < len(features) < 15 and selector.transform(X).shape == (36, len(features))
    assert not hasattr(sx.SCProblem(X, y).solve(), "features")


def test_the_penalty_reaches_names_losses_and_builders_and_no_baseline():
    methods = {"name": "sh-relaxed", "loss": hinge, "builder": builder, "other": sx.SimplexRidge()}
    study = sx.study(X, y, formulations=methods, penalty="group", **QUICK)
    expected = builder(X, y, **GROUP).solve()
    fits = study.to_records("fits")
    ours, other = fits[:3], fits[-1]
    assert [row["objective"] for row in ours] == pytest.approx([expected.objective] * 3, 2e-6)
    assert [row["features"] for row in ours] == [len(expected.features)] * 3
    assert other["features"] is None and "features" in repr(study)
    assert sx.SimplexSVC(builder, **GROUP).fit(X, y).solution_.parameters["penalty"] == "group"


@pytest.mark.parametrize("formulation", ["sh-relaxed", hinge, builder])
def test_a_grid_tunes_the_penalty_of_one_method(formulation):
    grid = {"a": {"penalty": ["l1"], "l1_ratio": [0.3, 0.8]}}
    study = sx.study(X, y, formulations={"a": formulation}, grid=grid, penalty="sup", **QUICK)
    for row in study.to_records("fits"):
        expected = builder(X, y, **GROUP | {"penalty": "l1", "l1_ratio": row["l1_ratio"]}).solve()
        assert row["objective"] == pytest.approx(expected.objective, 2e-6)


def test_a_function_keeps_a_keyword_of_its_own_that_is_named_penalty():
    def loss(scores, own, penalty=1):
        return penalty * hinge(scores, own)

    def scaled(X, y, C, penalty=1, **options):
        return builder(X, y, C=penalty * C, **options)

    grid = {name: {"penalty": [3]} for name in ("loss", "scaled")}
    fits = sx.study(X, y, formulations=[loss, scaled], grid=grid, **QUICK).to_records("fits")
    expected = builder(X, y, C=0.3, kernel="linear").solve().objective
    assert [row["objective"] for row in fits] == pytest.approx([expected] * 2, 2e-6)
    assert sx.SimplexSVC(scaled).fit(X, y).solution_.C == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"formulations": ["sc", "ls"]}, "ls takes no penalty"), ({"kernel": "rbf"}, "linear kernel")],
)
def test_a_study_refuses_a_penalty_that_does_not_apply(options, message):
    with pytest.raises(ValueError, match=message):
        sx.study(X, y, penalty="l1", **QUICK | options)


def test_the_commands_take_a_penalty(tmp_path, capsys):
    data, model = str(tmp_path / "data.csv"), str(tmp_path / "model.sx")
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(data, index=False)
    flags = ["--kernel", "linear", "--penalty", "l1", "--l1-ratio", "0.9", "-C", "0.1", "--json"]
    expected = sx.SCProblem(X, y, **GROUP | {"penalty": "l1", "l1_ratio": 0.9}).solve()
    assert cli.main(["fit", data, "-o", model, *flags]) == 0
    record, names = json.loads(capsys.readouterr().out), [f"x{j}" for j in expected.features]
    assert (record["features_in_use"], record["selected"]) == (len(names), names)
    assert cli.main(["fit", data, "-o", model, *flags[:-1]]) == 0
    assert f"in use are {str(names)[1:-1]}." in capsys.readouterr().err
    assert sx.load(model).features.tolist() == expected.features.tolist()
    assert cli.main(["study", data, "--formulation", "sc", "--folds", "2", *flags]) == 0
    assert f'"features": {len(expected.features)}' in capsys.readouterr().out


def test_the_plot_names_the_features_as_they_enter():
    frame = pd.DataFrame(X).add_prefix("$x")
    path = sx.SCProblem(frame, y, **GROUP).path([1, 0.03, 0.2])
    ax = plots.coefficients(path)
    lines, labels = ax.get_legend_handles_labels()
    first = np.linalg.norm(path[2].coef, axis=0).argmax()
    assert labels[0] == rf"\$x{first}" and len(labels) == 10
    norms = [np.linalg.norm(path[k].coef[:, first]) for k in (1, 2, 0)]
    assert lines[0].get_xydata() == pytest.approx(np.c_[[0.03, 0.2, 1], norms])
    pyplot.close(ax.figure)
    with pytest.raises(ValueError, match="linear kernel"):
        plots.coefficients(sx.SCProblem(X, y).path([1]))
