import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from helpers import blobs, exact, real
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_circles
from sklearn.dummy import DummyClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import simplexcvx as sx
from simplexcvx.comparison.splitting.splits import splits
from simplexcvx.data.equal_rows import first_copies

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
    options = QUICK | {"repeats": 2, "seed": 4}
    widths = np.array([0.25, 1, 4, 16]) / 2
    study = sx.study(rows, y, formulations=["ls"], standardize=True, gammas=widths, **options)
    inner = RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=4)
    pipeline = make_pipeline(StandardScaler(), sx.SimplexRidge())
    grid = [{"simplexridge__gamma": [each], "simplexridge__C": [0.1, 10]} for each in widths]
    search = GridSearchCV(pipeline, grid, cv=inner)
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
    study = sx.study(X, y > 0, formulations=["ls"], gammas=[0.1, 1, 10], **QUICK)
    assert [row["support"] for row in study.to_records()] == [len(y)] * 6


def test_the_conclusions(result):
    twins = sx.study(X, y, formulations=["sh-relaxed", "sh-soft"], hull_costs=[0], **QUICK)
    assert "cannot tell sh-relaxed and sh-soft(0) apart" in twins.conclusions[0]
    assert str(result).startswith(result.conclusions[0]) and len(str(result).splitlines()) < 18
    assert "coincide within their certificates at C = 0.1" in str(result)
    hard = sx.study(*blobs(60, T=5, p=2, spread=1.5), gamma="scale", **QUICK)
    assert "have different optima at C = 10" in str(hard)

    def blind(X, y, **options):
        return sx.LSProblem(X, y, **options, sample_weight=np.where(y == y[0], 1e3, 1e-3))

    assert "ls beats blind" in str(
        sx.study(*real("iris"), formulations=[blind, "ls"], gamma="scale", Cs=[10], repeats=1)
    )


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


def test_the_default_widths_follow_the_scale_of_the_training_rows():
    study = sx.study(7 * X, y, formulations="ls", Cs=[1], test=(100 * X, y))
    scale = 1 / (2 * (7 * X).var())
    widths = [row["gamma"] for row in study.to_records()]  # here the grid grows downwards
    assert_allclose(widths, scale * 4.0 ** np.arange(-3, 3))
    assert "fixed" not in str(study)


@pytest.mark.parametrize(("gamma", "said"), [(0.5, "gamma = 0.5"), ("scale", "gamma = scale")])
def test_a_fixed_width_is_kept_and_named(gamma, said):
    study = sx.study(X, y, formulations="ls", gamma=gamma, **QUICK)
    assert [row["gamma"] for row in study.to_records()] == [gamma] * 2
    assert any(f"fixed at {said} for ls" in each for each in study.conclusions)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_no_other_kernel_is_tuned_over_a_width(kernel):
    study = sx.study(X, y, formulations="ls", kernel=kernel, **QUICK)
    assert len(study.to_records()) == 2 and "width" not in str(study)


def test_tuning_the_width_closes_the_lead_over_the_relaxed_form():
    options = {"formulations": ["sh-reduced", "sh-relaxed"], "Cs": [10], "inner_folds": 2}
    rows, labels = load_digits(return_X_y=True)
    options["test"] = rows[200:1000], labels[200:1000]
    fixed, tuned = (
        sx.study(rows[:200], labels[:200], gamma=gamma, **options).to_records("differences")[0]
        for gamma in ("scale", None)
    )
    assert fixed["low"] > 0 and tuned["difference"] < fixed["difference"] / 2


def test_a_best_setting_at_the_edge_is_named():
    rows, labels = make_circles(90, factor=0.3, noise=0.05, random_state=0)
    options = {"formulations": "ls", "Cs": [1], "folds": 3, "repeats": 1}
    said = str(sx.study(rows, labels, gammas=[1e-3, 1e-2, 3], **options))
    assert "edge of the grid" in said and "the largest gamma (3) for ls" in said
    assert "edge" not in str(sx.study(rows, labels, gammas=[1e-3, 3, 1e6], **options))


def test_equal_rows_do_not_flatter_a_method():
    noise, labels = np.random.default_rng(0).normal(size=(90, 10)), np.arange(90) % 3
    twice = np.tile(noise, (2, 1)), np.tile(labels, 2)
    study = sx.study(*twice, formulations=["sc"], Cs=[10], repeats=1)
    (row,) = study.to_records("tuned")
    assert row["accuracy_low"] < 1 / 3 < row["accuracy_high"] and row["accuracy"] < 0.5
    assert "90 rows repeat" in str(study)


@pytest.mark.parametrize("form", ["dense", "sparse", "kernel", "groups", "inner"])
def test_no_fold_of_ours_parts_equal_rows(form):
    distinct = np.r_[X[:29], [[0.0, 0.0]]]
    rows, labels = np.r_[distinct, distinct[:8], [[-0.0, 0.0]]], np.arange(39) % 3
    given = {"sparse": sparse.csr_array(rows), "kernel": rbf_kernel(rows)}.get(form, rows)
    copies = first_copies(given, precomputed=form == "kernel")
    assert copies.tolist() == [*range(30), *range(8), 29]
    groups, name = np.arange(39) // 2 if form == "groups" else None, f"{form}_folds"
    for train, held in splits(name, 3, given, labels, copies, 0, groups, repeats=2):
        assert cdist(rows[train], rows[held]).min() > 0 and len(train) + len(held) == 39


@pytest.mark.parametrize("one_hot", [False, True])
def test_categories_that_recur_are_no_copies(one_hot):
    bits = np.random.default_rng(0).integers(0, 2, (100, 3))
    rows = sparse.csr_array(np.c_[bits, 1 - bits]) if one_hot else bits
    study = sx.study(rows, bits.sum(axis=1) % 2, formulations="ls", **QUICK)
    assert study.to_records("tuned")[0]["accuracy"] == 1 and "repeat" not in str(study)


@pytest.mark.parametrize("encode", [np.asarray, lambda Z: np.hstack(np.eye(8)[Z.T]) * 2 - 1])
def test_rows_that_are_equal_by_chance_are_parted(encode):
    rng = np.random.default_rng(0)
    table, Z = rng.integers(3, size=(8, 8)), rng.integers(8, size=(200, 2))
    study = sx.study(encode(Z), table[tuple(Z.T)], formulations="sc", Cs=[10], gamma=2, repeats=1)
    assert study.to_records("tuned")[0]["accuracy"] > 0.9 and "repeat" not in str(study)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("values", "p", "copies"), [(2, 30, 4), (5, 5, 2)])
def test_copies_of_categorical_rows_stay_together(values, p, copies, form):
    rows = np.tile(np.random.default_rng(0).integers(values, size=(60, p)), (copies, 1))
    labels = np.arange(len(rows)) % 3
    study = sx.study(form(rows), labels, formulations="ls", Cs=[10], gamma="scale", repeats=1)
    (row,) = study.to_records("tuned")
    assert row["accuracy_low"] < 1 / 3 < row["accuracy_high"] < 0.7


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(200, 1)),
        lambda rng: np.c_[rng.normal(size=200), rng.integers(2, size=200)],
        lambda rng: 1.0 * (rng.random((200, 30)) < 0.05),
    ],
)
def test_copies_that_the_count_of_pairs_would_take_for_chance(draw):
    rows = draw(np.random.default_rng(0))
    copies = first_copies(np.tile(rows, (2, 1)))
    assert (copies[:200] == copies[200:]).all() and (first_copies(rows) == np.arange(200)).all()


def test_the_inner_folds_follow_a_splitter_in_parting_equal_rows():
    rows, labels = np.tile(X[:3], (3, 1)), np.arange(9) % 3
    with pytest.raises(ValueError, match="only 1 different rows"):
        sx.study(rows, labels, formulations="ls", **QUICK)
    study = sx.study(rows, labels, formulations="ls", **QUICK | {"folds": StratifiedKFold(3)})
    assert study.to_records("tuned")[0]["accuracy"] == 1


def test_groups_that_all_share_a_row_are_refused():
    rows = np.where(np.arange(48)[:, None] % 6 == 0, 0, X)
    with pytest.raises(ValueError, match="equal row"):
        sx.study(rows, y, groups=np.arange(48) // 6)


def test_no_winner_is_named_on_a_solve_that_fell_short():
    rows, labels = real("iris")
    options = {"formulations": ["sc", DummyClassifier()], "Cs": [1], "gamma": 1, "repeats": 1}
    assert "sc beats" in str(sx.study(rows, labels, **options))
    study = sx.study(rows, labels, tol=1e-17, **options)
    assert [row["not_optimal"] for row in study.to_records("tuned")] == [5, 0]
    assert "beats" not in str(study) and "5 fell short" in str(study) + study.to_latex()
    assert all(row["winner"] is None and row["low"] > 0 for row in study.to_records("differences"))


def test_an_uncertified_variant_is_marked_and_a_certified_one_is_not():
    def variant(X, y, **options):
        program = sx.SCProblem(X, y, **options).primal()
        return program.extend(constraints=[cp.ExpCone(program.scores[0, 0], 1, 9)])

    def lasso(X, y, **options):
        program = sx.SCProblem(X, y, **options).primal()
        return program.extend(penalty=cp.norm1(program.coef) / 10)

    rows, labels = real("iris")
    options = {"formulations": [variant, lasso, DummyClassifier()], "gamma": "scale"}
    options |= {"train_size": 45, "repeats": 4}
    study = sx.study(rows, labels, Cs=[1], **options)
    assert "variant beats" in str(study) and study.to_latex().count("uncertified") == 1
    assert [row["uncertified"] for row in study.to_records("tuned")] == [True, False, False]
    assert 0 < study.to_records()[1]["support"] < 50

    options |= {"formulations": [variant, DummyClassifier()], "tol": 1e-17}
    short = sx.study(rows, labels, Cs=[1], **options)
    assert short.to_records("folds")[0]["not_optimal"] == 1 and "beats" not in str(short)


@pytest.mark.parametrize("protocol", [{"folds": 2, "repeats": 1}, {"test": (X, y)}])
def test_the_fits_that_are_timed_are_cold(protocol):
    study = sx.study(X, y, formulations="sh-relaxed", Cs=[100, 1000], gamma=2, **protocol)
    alone = [sx.SHProblem(X, y, constraint="relaxed", C=C, gamma=2).solve() for C in (100, 1000)]
    fits, (tuned,) = study.to_records(), study.to_records("tuned")
    assert [row["n_iter"] for row in fits] == [each.n_iter for each in alone]
    chosen = [100, 1000].index(tuned["C"])
    assert (tuned["support"], tuned["seconds"]) == (
        len(alone[chosen].support),
        fits[chosen]["seconds"],
    )


def test_hull_columns_are_for_formulations_with_a_hull():
    options = QUICK | {"Cs": [1], "gamma": 1}
    assert "hull" not in str(sx.study(X, y, formulations=["ww", "sh-relaxed", "ls"], **options))
    study = sx.study(X, y, formulations=["sh-relaxed", "ww", "sh-full"], **options)
    head, *lines = str(study).splitlines()[-4:]
    assert "outside hull" in head and ["%" in line for line in lines] == [True, False, True]
