import json

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, exact, real
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import simplexcvx as sx
from simplexcvx import plots
from simplexcvx.comparison.scores import half_width

X, y = blobs(48, p=2, spread=1.3)
QUICK = {"Cs": [0.1, 10], "folds": 3, "repeats": 1, "inner_folds": 2}


@pytest.fixture(scope="module")
def result():
    names = ["sh-relaxed", "sh-reduced", "sh-full", "sh-soft"]
    return sx.study(X, y, formulations=names, hull_costs=[0, 0.5], gamma=0.5, **QUICK)


def test_compare():
    a, b = exact("sh-relaxed", X, y), exact("sh-full", X, y)
    first, second = sx.compare(a, b, y=y).to_records()
    assert first["score_difference"] == 0
    assert second["score_difference"] == np.abs(a.scores - b.scores).max()
    assert second["agreement"] == np.mean(a.predict(X) == b.predict(X))
    assert second["accuracy"] == np.mean(b.predict(X) == y)
    assert f"{b.objective:.8g}" in str(sx.compare(a, b, X=X[:5])).splitlines()[2]
    with pytest.raises(ValueError, match="differ"):
        sx.compare(a, exact("sc", X, y + 1))


def test_the_nested_folds_equal_scikit_learns():
    rows = X * [1, 50]
    study = sx.study(
        rows, y, formulations=["ls"], standardize=True, seed=4, **QUICK | {"repeats": 2}
    )
    inner = RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=4)
    pipeline = make_pipeline(StandardScaler(), sx.SimplexRidge())
    search = GridSearchCV(pipeline, {"simplexridge__C": [0.1, 10]}, cv=inner)
    outer = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=4)
    theirs = cross_validate(search, rows, y, cv=outer, scoring=["accuracy", "balanced_accuracy"])
    ours = pd.DataFrame(study.to_records("folds"))
    assert_allclose(ours.accuracy, theirs["test_accuracy"])
    assert_allclose(ours.balanced_accuracy, theirs["test_balanced_accuracy"])


def test_the_geometry(result):
    relaxed, full = (exact(kind, X, y, 10, gamma=0.5) for kind in ("sh-relaxed", "sh-full"))
    fits = pd.DataFrame(result.to_records()).set_index(["formulation", "C"])
    assert fits.outside_hull["sh-relaxed", 10] == (relaxed.scores.min(axis=1) < -0.5001).sum() > 0
    assert fits.furthest["sh-relaxed", 10] == pytest.approx(-0.5 - relaxed.scores.min(), abs=1e-3)
    assert fits.outside_hull["sh-full", 10] == 0 < fits.active["sh-full", 10]
    pair = (
        pd.DataFrame(result.to_records("pairs"))
        .set_index(["first", "second", "C"])
        .loc["sh-relaxed", "sh-full", 10]
    )
    change = np.linalg.lstsq(sx.simplex_code(3), relaxed.coef - full.coef)[0]
    assert pair.distance == pytest.approx(
        np.sqrt(np.trace(change @ rbf_kernel(X, gamma=0.5) @ change.T)), 1e-3
    )
    assert pair.disagreeing_rows == np.flatnonzero(relaxed.predict(X) != full.predict(X)).tolist()


def test_every_row_supports_least_squares():
    study = sx.study(X, y > 0, formulations=["ls"], **QUICK)
    assert [row["support"] for row in study.to_records()] == [len(y)] * 2


def test_the_interval_allows_for_overlap():
    assert half_width(np.array([0.0, 0.02, 0.04]), 1 / 4) == pytest.approx(
        4.302653 * 0.02 * np.sqrt(1 / 3 + 1 / 4)
    )


def test_the_conclusions(result):
    twins = sx.study(X, y, formulations=["sh-relaxed", "sh-soft"], hull_costs=[0], **QUICK)
    assert "cannot tell sh-relaxed and sh-soft(0) apart" in twins.conclusions[0]
    assert str(result).startswith(result.conclusions[0]) and len(str(result).splitlines()) < 18
    assert "coincide within their certificates at C = 0.1" in str(result)
    hard = sx.study(*blobs(60, T=5, p=2, spread=1.5), **QUICK)
    assert "have different optima at C = 10" in str(hard)

    def blind(X, y, **options):
        return sx.LSProblem(X, y, **options, sample_weight=np.where(y == y[0], 1e3, 1e-3))

    assert "ls beats blind" in str(sx.study(*real("iris"), formulations=[blind, "ls"], **QUICK))


def test_a_precomputed_kernel_and_a_class_of_one():
    labels = np.r_[y[:-1], 9]
    given = sx.study(rbf_kernel(X, gamma=0.5), labels, kernel="precomputed", **QUICK)
    for a, b in zip(
        *(s.to_records("tuned") for s in (given, sx.study(X, labels, gamma=0.5, **QUICK)))
    ):
        assert (a["C"], a["accuracy"]) == (b["C"], b["accuracy"])
    assert not given.to_records("failures") and given.to_records("recall")[3]["recall"] == 0


def test_a_nearly_constant_kernel_is_pointed_out():
    assert "nearly constant" in str(
        sx.study(X + np.array([0, 99]), y, formulations=["ls"], **QUICK)
    )


def test_files(result, tmp_path):
    result.to_csv(tmp_path / "a.csv", "tuned")
    result.to_json(tmp_path / "a.json")
    assert_allclose(
        pd.read_csv(tmp_path / "a.csv").accuracy,
        [r["accuracy"] for r in result.to_records("tuned")],
    )
    assert json.loads((tmp_path / "a.json").read_text())["pairs"] == result.to_records("pairs")


def test_plots_draw_the_right_numbers(result):
    solution, (_, given) = exact("sh-relaxed", X, y), pyplot.subplots()
    assert plots.triangle(solution, X, y, ax=given) is given
    assert_allclose(given.collections[1].get_offsets(), solution.embed(X)[y == 1])
    assert_allclose(plots.regions(solution, X, y).collections[-1].get_offsets(), X[y == 2])
    fits = result.to_records()
    assert list(plots.over_C(result, "objective").lines[0].get_ydata()) == [
        r["objective"] for r in fits[:2]
    ]
    assert list(plots.over_hull_cost(result).lines[0].get_xdata()) == [0, 0.5]
    assert plots.convergence(solution).lines[0].get_ydata()[-1] == solution.gap
    with pytest.raises(ValueError, match="3 classes"):
        plots.triangle(exact("sc", X, y > 0), X, y > 0)
    pyplot.close("all")


def test_the_triangle_names_its_corners_and_counts_held_out_rows():
    solution = exact("sh-full", X[:30], np.array(list("xyz"))[y[:30]], 10)
    held = X[30:], np.array(list("xyz"))[y[30:]]
    ax = plots.triangle(solution, X[:30], solution.classes[y[:30]], held_out=held)
    corners = np.array([text.get_position() for text in ax.texts])
    assert ["xyz"[k] in ax.texts[k].get_text() for k in range(3)] == [True] * 3
    assert (corners @ sx.simplex_code(3).T).argmax(axis=1).tolist() == [0, 1, 2]
    outside = (solution.outside_hull(held[0]) > 1e-4).sum()
    assert f"0 of 30 training and {outside} of 18 held-out" in ax.get_title() and outside
    distances, shares = plots.outside_hull(solution, X=held[0]).lines[0].get_data()
    assert (distances[-1], shares[0]) == (solution.outside_hull(held[0]).max(), outside / 18)
    pyplot.close("all")


def test_curves_have_their_intervals(result):
    bars, first = plots.over_C(result).collections[0].get_segments(), result.to_records()[0]
    assert bars[0].tolist() == [[0.1, first["accuracy_low"]], [0.1, first["accuracy_high"]]]
    assert len(plots.over_hull_cost(result, "held_out_outside_hull").collections) == 2
    pyplot.close("all")


def test_26_classes_differ_and_the_legend_covers_none():
    rows, labels = blobs(52, T=26, p=2)
    ax = plots.regions(sx.LSProblem(rows, labels, kernel="linear").solve(), rows, labels)
    ax.figure.draw_without_rendering()
    assert len({tuple(each.get_facecolor()[0]) for each in ax.collections[1:]}) == 26
    assert not ax.get_legend().get_window_extent().overlaps(ax.get_window_extent())
    pyplot.close("all")
