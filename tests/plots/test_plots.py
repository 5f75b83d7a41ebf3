"""The pictures draw the right numbers, and are legible at a column's width."""

from itertools import combinations

import numpy as np
import pytest
from helpers import blobs, exact
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier

import simplexcvx as sx
from simplexcvx import cli, plots

X, y = blobs(48, p=2, spread=1.3)
QUICK = {"Cs": [0.1, 10], "folds": 3, "repeats": 1, "inner_folds": 2}


@pytest.fixture(autouse=True)
def closing_the_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def result():
    names = ["sh-relaxed", "sh-reduced", "sh-full", "sh-soft"]
    return sx.study(X, y, formulations=names, hull_costs=[0, 0.5], gamma=0.5, **QUICK)


@pytest.fixture(scope="module")
def by_f1():
    methods = {"_blind $": DummyClassifier(), "least squares, $5 to $^": "ls"}
    test = blobs(300, p=2, spread=1.3)
    return sx.study(X, y, formulations=methods, Cs=[0.1, 10], scoring="f1_macro", test=test)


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


def test_curves_have_their_intervals(result):
    bars, first = plots.over_C(result).collections[0].get_segments(), result.to_records()[0]
    assert bars[0].tolist() == [[0.1, first["accuracy_low"]], [0.1, first["accuracy_high"]]]
    # For each C: the line's bars, and those of its two ends.
    assert len(plots.over_hull_cost(result, "held_out_outside_hull").collections) == 6


def test_26_classes_differ_and_the_legend_covers_none():
    rows, labels = blobs(52, T=26, p=2)
    ax = plots.regions(sx.LSProblem(rows, labels, kernel="linear").solve(), rows, labels)
    ax.figure.draw_without_rendering()
    assert len({tuple(each.get_facecolor()[0]) for each in ax.collections[1:]}) == 26
    assert not ax.get_legend().get_window_extent().overlaps(ax.get_window_extent())


def test_the_score_that_is_drawn_is_the_studys(by_f1):
    usual = by_f1.to_records("tuned")[1]
    fits = [row for row in by_f1.to_records() if row["gamma"] == usual["gamma"]]
    ax = plots.over_C(by_f1)
    assert list(ax.lines[1].get_ydata()) == [row["f1_macro"] for row in fits]
    assert "f1 macro" in ax.get_ylabel() and len(ax.get_legend().get_texts()) == 2
    options = QUICK | {"Cs": [1], "gamma": 1, "scoring": "neg_mean_absolute_error"}
    soft = sx.study(X, y, formulations="sh-soft", **options)
    assert (
        plots.over_hull_cost(soft).lines[0].get_ydata()[0]
        == soft.to_records()[0][options["scoring"]]
    )


def test_a_pdf_has_truetype_fonts(result, tmp_path):
    plots.differences(result).figure.savefig(tmp_path / "ours.pdf")
    flags = "--formulation ls -C 1 --gamma 1 --folds 2 --repeats 1 --plot"
    assert cli.main(["study", *flags.split(), str(tmp_path / "command.pdf")]) == 0
    for path in tmp_path.iterdir():
        assert b"/FontFile2" in path.read_bytes() and b"/Type3" not in path.read_bytes()


def test_the_differences_put_the_leader_first(by_f1):
    row, ax = by_f1.to_records("differences")[-1], plots.differences(by_f1)
    assert row["difference"] < 0 and ax.get_yticklabels()[0].get_text().startswith("least")
    assert_allclose(ax.collections[0].get_segments()[0][:, 0], [-row["high"], -row["low"]])
    assert ax.lines[-1].get_markerfacecolor() == "white"  # one test set names no winner
    study = sx.study(*blobs(90), formulations=["ls", DummyClassifier()], Cs=[1], gamma=1)
    assert plots.differences(study).lines[-1].get_markerfacecolor() != "white"
    with pytest.raises(ValueError, match="no two methods"):
        plots.differences(sx.study(X, y, formulations="ls", gamma=1, **QUICK))


def test_the_heat_map_has_every_setting(by_f1):
    ax, scores = plots.over_grid(by_f1), [row["f1_macro"] for row in by_f1.to_records()]
    assert ax.images[0].get_array().compressed().tolist() == [scores[0], *scores]
    usual = by_f1.to_records("tuned")[1]
    (chosen,) = [
        x for x in by_f1.to_records() if (x["C"], x["gamma"]) == (usual["C"], usual["gamma"])
    ]
    column, line = np.round(ax.patches[-1].get_center()).astype(int)
    assert ax.images[0].get_array()[line, column] == chosen["f1_macro"]


def test_the_hull_cost_runs_from_relaxed_to_reduced(result):
    ax, fits = plots.over_hull_cost(result, "objective"), result.to_records()
    ends = sorted((line.get_xdata()[0], line.get_ydata()[0]) for line in ax.lines[2:])
    assert [value for _, value in ends] == [row["objective"] for row in fits[:4]]
    assert ends[1][0] == 0 and ends[2][0] > 0.5
    assert {"0\nrelaxed", "∞\nreduced"} <= {tick.get_text() for tick in ax.get_xticklabels()}


def test_the_hull_cost_is_drawn_at_one_width():
    options = {"formulations": ["sh-relaxed", "sh-soft"], "hull_costs": [0], "gammas": [0.01, 0.1]}
    options |= QUICK | {"Cs": [1], "grid": {"sh-soft": {"gamma": [0.01]}}}
    study = sx.study(X, y, **options)
    assert len({row["gamma"] for row in study.to_records("tuned")}) == 2
    ax = plots.over_hull_cost(study, "objective")
    assert ax.lines[0].get_ydata() == pytest.approx(ax.lines[1].get_ydata(), 1e-5)


def test_convergence_marks_every_point_and_equal_curves_both_show():
    solution = exact("sh-full", X, y)
    (line,) = plots.convergence(solution).lines
    assert line.get_markevery() is None and len(line.get_xdata()) == len(solution.history)
    below, above = plots.outside_hull(solution, solution, X=2 * X).lines
    assert below.get_linestyle() == "-" and min(above._dash_pattern[1]) >= 6  # points


def test_no_name_of_a_corner_covers_a_point():
    labels = np.array(["setosa", "versicolor", "a very long name of a class"])[y]
    solution = exact("sh-relaxed", X, labels)
    ax = plots.triangle(solution, X, labels)
    ax.figure.draw_without_rendering()
    points = ax.transData.transform(solution.embed(X))
    assert [text.get_window_extent().count_contains(points) for text in ax.texts] == [0, 0, 0]


def test_every_picture_fits_a_column(result, by_f1):
    solutions = [exact(kind, X, y) for kind in ("sh-relaxed", "sh-reduced", "sh-full")]
    pictures = [
        draw(each)
        for draw in (plots.over_C, plots.over_grid, plots.differences)
        for each in (result, by_f1)
    ]
    pictures += [draw(solutions[0], X, y) for draw in (plots.triangle, plots.regions)]
    pictures += [plots.over_hull_cost(result, "held_out_mean_distance")]
    pictures += [plots.convergence(*solutions), plots.outside_hull(*solutions, X=2 * X)]
    for ax in pictures:
        figure = ax.figure
        figure.draw_without_rendering()
        drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
        assert width == 3.3 and min(drawn.min) >= 0 and drawn.x1 <= width and drawn.y1 <= height
        assert max(ax.get_window_extent().size) > 1.8 * figure.dpi
        parts = [ax, ax.get_legend(), ax.xaxis.label, ax.yaxis.label]
        boxes = [part.get_window_extent() for part in parts if part]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_held_out_rows_do_not_bury_the_training_rows_of_the_triangle():
    X, y = blobs(1030)
    solution = sx.SCProblem(X[:30], y[:30]).solve()
    ax = plots.triangle(solution, X[:30], y[:30], held_out=(X[30:], y[30:]))
    training, held_out = ax.collections[:3], ax.collections[3:6]
    assert sum(len(each.get_offsets()) for each in held_out) == 1000
    assert max(each.zorder for each in held_out) < min(each.zorder for each in training)
    assert all(each.get_alpha() < 0.3 for each in held_out)
    pyplot.close(ax.figure)
