"""Row data reaches losses and builders, and a builder may solve by itself."""

import pickle
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import assert_same_optimum, blobs
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import simplexcvx as sx

X, y = blobs(48, spread=2)
R = np.random.default_rng(0).uniform(0.1, 3, 48)
QUICK = {"Cs": [1], "gamma": 0.2, "folds": 3, "repeats": 1}


def loss(scores, own, margin, strength=1.0):
    return strength * (cp.max(scores + margin[:, None] * ~own, axis=1) - scores[own])


def builder(X, y, margin, strength=1.0, **options):
    function = partial(loss, strength=strength)
    return sx.MarginProblem(X, y, loss=function, row_data={"margin": margin}, **options)


def solves(X, y, margin, strength=1.0, **options):
    first = sx.MarginProblem(X, y, loss="cs", **options).solve()
    return builder(X, y, margin, strength, **options).solve(warm_start=first)


def by_hand(rows, C=1.0, strength=1.0, X=X):
    """With a closure, and nothing of row_data."""

    def closed(scores, own):
        return loss(scores, own, R[rows], strength)

    return sx.MarginProblem(X[rows], y[rows], loss=closed, C=C, gamma=0.2).solve()


def test_it_is_copied_and_loses_the_rows_of_weight_0():
    w, margin = np.arange(48) % 5 > 0, pd.Series(R.copy(), index=np.arange(48)[::-1])
    problem = sx.MarginProblem(
        X, y, loss=loss, row_data={"margin": margin}, sample_weight=w, gamma=0.2
    )
    margin[:] = 0
    assert_same_optimum(problem.solve(), by_hand(np.flatnonzero(w)))
    assert_same_optimum(problem.primal().extend(loss=loss).solve(), by_hand(np.flatnonzero(w)))


@pytest.mark.parametrize("function", [loss, builder, solves])
def test_a_study_gives_the_scores_of_a_loop_over_the_same_folds(function):
    outer, inner, Cs, expected = StratifiedKFold(3), StratifiedKFold(2), [0.1, 10], []

    def accuracy(train, held, C):
        Z = StandardScaler().fit(X[train]).transform(X)
        return np.mean(by_hand(train, C, X=Z).predict(Z[held]) == y[held])

    for train, held in outer.split(X, y):
        splits = [(train[a], train[b]) for a, b in inner.split(train, y[train])]
        best = max(Cs, key=lambda C, splits=splits: sum(accuracy(*each, C) for each in splits))
        expected.append(accuracy(train, held, best))
    protocol = {"folds": outer, "inner_folds": inner, "Cs": Cs, "gamma": 0.2, "standardize": True}
    study = sx.study(X, y, formulations=[function], row_data={"margin": R}, **protocol)
    assert [row["accuracy"] for row in study.to_records("folds")] == pytest.approx(expected)
    assert ("last convex problem" in repr(study)) == (function is solves)


@pytest.mark.parametrize(
    "protocol",
    [{"folds": 3, "repeats": 1}, {"train_size": 18, "repeats": 2}, {"test": (X[:9], y[:9])}],
)
def test_a_fit_gets_the_data_of_its_own_rows_alone(protocol):
    seen = []

    def spy(X, y, index, **options):
        seen.append((X, index))
        return sx.SCProblem(X, y, **options)

    w, arrays = np.arange(48) != 7, {"index": np.arange(48), "margin": R}
    options = {"row_data": arrays, "sample_weight": w, "Cs": [1, 2], "gamma": 1, "inner_folds": 2}
    study = sx.study(X, y, formulations=[spy, loss, "sc"], **options, **protocol)
    assert len(seen) > 6 and not study.to_records("failures")
    assert all(np.array_equal(rows, X[index]) and 7 not in index for rows, index in seen)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("function", [loss, builder, solves])
def test_scikit_learn_splits_it_and_tunes_a_keyword(function, routing):
    folds, strengths = list(StratifiedKFold(3).split(X, y)), [0.01, 30]
    expected = [
        [np.mean(by_hand(a, strength=strength).predict(X[b]) == y[b]) for a, b in folds]
        for strength in strengths
    ]
    model = sx.SimplexSVC(partial(function, strength=30), gamma=0.2)
    with sklearn.config_context(enable_metadata_routing=routing):
        scores = cross_val_score(model, X, y, cv=folds, params={"margin": R})
        search = GridSearchCV(model, {"formulation__strength": strengths}, cv=folds)
        search.fit(X, y, margin=R)
    assert scores == pytest.approx(expected[1]) and expected[0] != expected[1]
    assert search.cv_results_["mean_test_score"] == pytest.approx(np.mean(expected, axis=1))


def test_keywords_are_parameters_of_the_estimator():
    model = make_pipeline(StandardScaler(), sx.SimplexSVC())
    model.set_params(simplexsvc__formulation__strength=2, simplexsvc__formulation=loss)
    copy = pickle.loads(pickle.dumps(clone(model)))
    assert copy.get_params()["simplexsvc__formulation__strength"] == 2
    assert sx.SimplexSVC(loss).get_params()["formulation__strength"] == 1
    with pytest.raises(ValueError, match=r"no keyword 'strenght'.*'strength'"):
        model.set_params(simplexsvc__formulation__strenght=2)


@pytest.mark.parametrize("function", [loss, builder, solves])
def test_a_saved_model_names_the_function_and_its_keywords(function, tmp_path):
    model = sx.SimplexSVC(partial(function, strength=np.float64(2))).fit(X, y, margin=R)
    sx.save(model, tmp_path / "model")
    found, role = sx.load(tmp_path / "model").parameters, "loss" if function is loss else "builder"
    assert found == model.solution_.parameters
    assert (found[role], found[f"{role}_keywords"]) == (function.__name__, {"strength": 2})


@pytest.mark.parametrize(
    ("row_data", "message"),
    [
        ({"margin": R[1:]}, r"shape \(47,\), and there are 48"),
        ({"margin": 1.0}, r"shape \(\)"),
        ({"margin": R, "radius": R}, "'radius', which no loss or builder here names"),
        ({"margin": R, "C": R}, "rename it"),
    ],
)
def test_bad_row_data_is_refused_before_any_fit(row_data, message, monkeypatch):
    monkeypatch.setattr("simplexcvx.driver.driver._try", lambda *_: pytest.fail("it solved"))
    for attempt in (
        lambda: sx.MarginProblem(X, y, loss=loss, row_data=row_data),
        lambda: sx.study(X, y, formulations=["sc", solves], row_data=row_data),
        lambda: sx.SimplexSVC(solves).fit(X, y, **row_data),
    ):
        with pytest.raises(ValueError, match=message):
            attempt()


@pytest.mark.parametrize(
    "function",
    [
        lambda scores, own: loss(scores, own, R),
        lambda scores, own: cp.pos(R - scores[own]),
        lambda scores, own: cp.pos(R - cp.sum(scores)),
        lambda X, y, **options: builder(X, y, R, **options),
        lambda X, y, **options: sx.SCProblem(X[R > 1], y[R > 1], **options),
    ],
)
def test_a_closure_over_all_rows_is_told_of_row_data(function):
    with pytest.raises(ValueError, match="row_data"):
        cross_val_score(sx.SimplexSVC(function), X, y, cv=2)
    try:
        said = repr(sx.study(X, y, formulations={"mine": function}, **QUICK))
    except ValueError as error:
        said = str(error)
    assert "row_data" in said


def test_a_loss_by_position_is_still_refused_with_row_data():
    def ordinal(scores, own, margin):
        distances = np.abs(own.argmax(axis=1)[:, None] - np.arange(own.shape[1]))
        return cp.max(scores + margin[:, None] * distances, axis=1) - scores[own]

    with pytest.raises(ValueError, match="by position"):
        sx.MarginProblem(X, np.array([1, 2, 5])[y], loss=ordinal, row_data={"margin": R})


def test_an_option_that_cannot_reach_a_builders_own_solve_is_refused():
    with pytest.raises(ValueError, match="tol is set"):
        sx.SimplexSVC(solves, tol=1e-9).fit(X, y, margin=R)
    with pytest.raises(ValueError, match="solver is set"):
        sx.study(X, y, formulations=[solves], row_data={"margin": R}, solver="admm", **QUICK)


def test_a_warm_start_from_another_loss_saves_iterations():
    rows, labels = blobs(300, T=4, spread=2)
    margins = [
        {"margin": np.full(300, 1.0)},
        {"margin": 1 + 0.001 * np.random.default_rng(0).random(300)},
    ]
    one, other = (sx.MarginProblem(rows, labels, loss=loss, row_data=x) for x in margins)
    cold, warm = other.solve("admm"), other.solve("admm", warm_start=one.solve())
    assert_same_optimum(cold, warm)
    assert warm.n_iter < cold.n_iter and warm.history[0].gap < 0.01


@pytest.mark.parametrize("step", [2, 3])
def test_a_builder_may_fit_only_some_of_its_rows(step):
    def thinned(X, y, **options):
        return sx.SCProblem(X[::step][1:], y[::step][1:], **options).solve()

    order = np.argsort(y, kind="stable")
    study = sx.study(X[order], y[order], formulations=[thinned, "sc"], **QUICK)
    assert not study.to_records("failures") and "last convex problem" in repr(study)


@pytest.mark.parametrize("function", [loss, builder, lambda S, mask, margin: loss(S, mask, margin)])
def test_row_data_that_was_left_out_is_asked_for(function):
    with pytest.raises(ValueError, match=r"needs the argument 'margin'.*row_data"):
        sx.SimplexSVC(function).fit(X, y)


def test_nan_is_refused_where_it_reaches_the_loss():
    arrays = {"margin": np.where(np.arange(48) == 7, np.nan, R)}
    with pytest.raises(ValueError, match=r"row_data\['margin'\] has NaN"):
        sx.study(X, y, formulations=[loss], row_data=arrays, **QUICK)

    def filled(scores, own, margin):
        return loss(scores, own, np.nan_to_num(margin, nan=R[7]))

    problem = sx.MarginProblem(X, y, loss=filled, row_data=arrays, gamma=0.2)
    assert_same_optimum(problem.solve(), by_hand(np.arange(48)))


def test_a_column_for_an_absent_class_is_told_of_classes():
    def costly(scores, own, costs):
        return cp.sum(cp.multiply(costs, cp.pos(scores + 1)), axis=1)

    costs = y[:, None] != np.arange(3)
    with pytest.raises(ValueError, match=r"3 columns.*classes \[0, 2\].*own, classes"):
        sx.SimplexSVC(costly).fit(X[y != 1], y[y != 1], costs=costs[y != 1])


def test_a_baseline_does_not_go_without_its_row_data_in_silence():
    def optional(scores, own, margin=None):
        return loss(scores, own, np.ones(len(own)) if margin is None else margin)

    methods = {"piped": make_pipeline(StandardScaler(), sx.SimplexSVC(optional)), "mine": optional}
    with pytest.raises(ValueError, match=r"piped .* 'margin'.* baseline gets no row data"):
        sx.study(X, y, formulations=methods, row_data={"margin": R}, **QUICK)


def test_the_width_of_a_baseline_is_not_the_gamma_of_its_loss():
    seen = set()

    def weighed(scores, own, gamma=1.0):
        seen.add(gamma)
        return gamma * cp.pos(1 - scores[own])

    methods, grid = {"mine": sx.SimplexSVC(weighed)}, {"mine": {"gamma": [0.3]}}
    sx.study(X, y, formulations=methods, grid=grid, **QUICK)
    assert seen == {1.0}


def test_a_builder_that_gives_only_a_dual_point_is_not_scored_by_our_model():
    def dual_only(X, y, **options):
        problem = sx.SCProblem(X, y, **options)
        return problem.trace([{"alpha": problem.solve().alpha}])

    with pytest.raises(ValueError, match=r"alpha alone.*coef"):
        sx.SimplexSVC(dual_only).fit(X, y)


def test_a_large_bound_array_is_recorded_by_its_shape():
    def with_graph(X, y, graph, costs, **options):
        return sx.SCProblem(X, y, **options)

    function = partial(with_graph, graph=np.zeros((300, 200)), costs=np.eye(2))
    found = sx.SimplexSVC(function).fit(X, y).solution_.parameters["builder_keywords"]
    assert found == {"graph": "an array of shape (300, 200)", "costs": [[1, 0], [0, 1]]}


def test_a_loss_by_position_is_refused_inside_a_builder_that_solves():
    def ordinal(scores, own):
        distances = np.abs(own.argmax(axis=1)[:, None] - np.arange(own.shape[1]))
        return cp.max(scores + distances, axis=1) - scores[own]

    def stepwise(X, y, **options):
        return sx.MarginProblem(X, y, loss=ordinal, **options).solve()

    ordered = pd.Categorical.from_codes(y, ["low", "medium", "high"], ordered=True)
    with pytest.raises(ValueError, match="by position"):
        sx.SimplexSVC(stepwise).fit(X, ordered)
    rare = np.where(np.arange(48) == 0, "b", np.array(["a", "c", "d"])[y])
    study = sx.study(X, rare, formulations=[stepwise], **QUICK)
    assert "would shift" in repr(study)
