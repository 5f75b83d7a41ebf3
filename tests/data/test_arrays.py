"""Arrays and labels that mean something else than a first look suggests."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import real
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import RFE, SelectFromModel

import simplexcvx as sx

X, y = real("wine", 3)
TO_TOL = [sx.SimplexSVC(), sx.ScatterSVC(), sx.SimplexRidge(), sx.SimplexRidgeCV()]
ESTIMATORS = [*TO_TOL, sx.SimplexPegasos(epochs=3, random_state=0)]
pytestmark = pytest.mark.filterwarnings("ignore:Pegasos ended at a gap")
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)


def counts(kind, dtype=float):
    """Word counts as they are built: one entry for each occurrence."""
    words, ones = np.random.default_rng(0).integers(12, size=2700), np.ones(2700, dtype)
    if kind == "coo":
        return sparse.coo_array((ones, (np.arange(2700) // 30, words)), shape=(90, 12))
    if kind == "bsr":
        return sparse.bsr_array((ones[:, None, None], words, np.arange(91) * 30), shape=(90, 12))
    if kind == "csc":
        return sparse.csc_array(
            (
                ones,
                np.repeat(np.arange(90), 30)[np.argsort(words)],
                np.r_[0, np.cumsum(np.bincount(words))],
            ),
            shape=(90, 12),
        )
    make = sparse.csr_array if kind == "csr" else sparse.csr_matrix
    return make((ones, words, np.arange(91) * 30), shape=(90, 12))


@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize("kind", ["csr", "matrix", "csc", "coo", "bsr"])
def test_entries_stored_twice_add_up(kind, dtype):
    given = counts(kind, dtype)
    solution = sx.SCProblem(given, np.arange(90) % 3).solve()
    assert solution.objective == pytest.approx(57.83, abs=0.005)
    assert_allclose(solution.decision_function(given), solution.scores, atol=1e-9)
    assert given.data.size == 2700 and (given.data == 1).all()


@each_estimator
def test_estimators_add_them_up_too(estimator):
    given, labels = counts("csr", int), np.arange(90) % 3
    dense = counts("csr").toarray()
    expected = clone(estimator).fit(dense, labels).decision_function(dense)
    assert_allclose(
        clone(estimator).fit(given, labels).decision_function(given), expected, atol=1e-3
    )
    assert given.data.size == 2700 and (given.data == 1).all()


def test_masked_entries_are_refused():
    for build in (sx.SCProblem, sx.SimplexSVC().fit):
        for arguments in [(np.ma.masked_greater(X, 2), y), (X, np.ma.masked_equal(y, 2))]:
            with pytest.raises(ValueError, match="masked"):
                build(*arguments)


@each_estimator
def test_a_class_of_weight_zero_is_kept_and_never_predicted(estimator):
    model, far = clone(estimator).fit(X, y, sample_weight=y != 1), np.r_[X, 100 * X, 0 * X]
    without = clone(estimator).fit(X[y != 1], y[y != 1])
    assert model.classes_.tolist() == [0, 1, 2] and model.intercept_.shape == (3,)
    assert_array_equal(model.predict(far), without.predict(far))
    assert_allclose(model.decision_function(X)[:, 2], without.decision_function(X), atol=1e-9)
    if hasattr(model, "predict_proba"):
        assert_allclose(model.predict_proba(X), np.insert(without.predict_proba(X), 1, 0, axis=1))
    tiny = clone(estimator).fit([[0], [1], [2]], [0, 1, 2], sample_weight=[1, 1, 0])
    assert tiny.predict([[2]]) != 2


def test_a_stream_cannot_bring_such_a_class_back():
    model = sx.SimplexPegasos(epochs=3).fit(X, y, y != 1).partial_fit(X[y != 1], y[y != 1])
    assert set(model.predict(X)) == {0, 2}
    with pytest.raises(ValueError, match=r"\[1\] had no weight"):
        model.partial_fit(X, y)


def test_nor_is_it_predicted_by_a_stream():
    model = sx.SimplexPegasos(class_weight={2: 0}).partial_fit(X, y, classes=[0, 1, 2])
    assert set(model.predict(np.r_[X, -X])) == {0, 1}
    with pytest.raises(ValueError, match="positive class_weight"):
        clone(model).partial_fit(X[-2:], y[-2:], classes=[0, 1, 2], n_samples=9)


def test_bagging_with_a_rare_class():
    rare = np.where(np.arange(len(y)) == 0, 3, y)
    bag = BaggingClassifier(sx.SimplexSVC(), n_estimators=12, random_state=0).fit(X, rare)
    assert any(0 not in rows for rows in bag.estimators_samples_)
    assert_array_equal(bag.decision_function(X).argmax(axis=1)[1:], y[1:])


@each_estimator
def test_an_estimators_solution_knows_its_columns(estimator, tmp_path):
    frame = pd.DataFrame(X).add_prefix("x")
    solution = clone(estimator).fit(frame, y).solution_
    sx.save(solution, tmp_path / "m")
    for each in (solution, sx.load(tmp_path / "m")):
        assert np.mean(each.predict(frame) == y) > 0.8
        with pytest.raises(ValueError, match="in that order"):
            each.predict(frame[frame.columns[::-1]])


@each_estimator
def test_a_pyarrow_table_keeps_its_columns_in_order(estimator):
    table = pa.table({f"x{j}": column for j, column in enumerate(X.T)})
    model = clone(estimator).fit(table, y)
    for each in (model, model.solution_):
        assert_array_equal(each.predict(table), model.solution_.predict(X))
        with pytest.raises(ValueError, match="order"):
            each.predict(table.select(table.column_names[::-1]))


@pytest.mark.parametrize("selector", [RFE, SelectFromModel])
def test_rows_are_never_ranked_as_features(selector):
    with pytest.raises(ValueError, match="coef_"):
        selector(sx.SimplexSVC()).fit(X, y).transform(X)
    assert selector(sx.SimplexSVC(kernel="linear")).fit(X, y).get_support().shape == (13,)


@pytest.mark.filterwarnings("error")
def test_a_kernel_model_has_dual_coef_in_place_of_coef():
    model = pickle.loads(pickle.dumps(sx.SimplexSVC().fit(X, y)))
    assert_array_equal(model.dual_coef_, model.solution_.coef)
    assert not hasattr(model, "coef_")
    assert model._repr_html_() and model.score(X, y) > 0.9
    linear = sx.SimplexSVC(kernel="linear").fit(X, y)
    assert linear.coef_.shape == (3, 13) and not hasattr(linear, "dual_coef_")


@pytest.mark.parametrize("weights", [{"1": 1, "2": 5}, {"2": 5}, {2: 5}, {"1": 1, "2": 5, "3": 9}])
def test_class_weights_of_labels_that_are_digits(weights):
    model = sx.SimplexSVC(class_weight=weights).fit([[0], [1]], ["1", "2"])
    assert model.solution_.objective == pytest.approx(1.000747, abs=2e-6)


@pytest.mark.parametrize(
    ("weights", "message"), [({"dogs": 5}, r"names \['dogs'\]"), ({"dog": -1}, "non-negative")]
)
def test_a_stream_checks_class_weights_as_fit_does(weights, message):
    model, pets = sx.SimplexPegasos(class_weight=weights), ["cat", "dog"]
    with pytest.raises(ValueError, match=message):
        model.partial_fit([[0], [1]], pets, classes=pets)
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], pets)


@pytest.mark.parametrize("rows", [["ab", "cd"], [{"a"}, {"b"}], [[1], [2, 3]]])
def test_other_objects_need_a_precomputed_kernel(rows):
    with pytest.raises((ValueError, TypeError), match="precomputed"):
        sx.SCProblem(rows, [0, 1], kernel=np.dot)
    with pytest.raises((ValueError, TypeError), match="precomputed"):
        sx.SimplexSVC(kernel=np.dot).fit(rows, [0, 1])


def test_a_study_takes_a_solver_in_any_case():
    study = sx.study(X, y, formulations=["sc"], Cs=[1], folds=2, repeats=1, solver="ADMM")
    assert study.to_records()[0]["solver"] == "admm" and not study.to_records("failures")


@pytest.mark.parametrize("solver", ["auto", "admm", "pg", "active", "interior", "osqp"])
def test_the_support_is_that_of_the_optimum(solver):
    X, y = real("iris")
    # An interior point has no zeros, and one unused row of iris is all but on the margin.
    solution = sx.SCProblem(X, y).solve(solver, tol=1e-10 if solver == "interior" else 1e-6)
    # Two rows of iris are equal, and an optimum may use either or both.
    assert solution.status == "optimal" and len(np.unique(X[solution.support], axis=0)) == 62
    assert solution.alpha[solution.support].any(axis=1).all()


@pytest.mark.parametrize("estimator", TO_TOL, ids=lambda e: type(e).__name__)
def test_estimators_take_limits(estimator):
    for name in ("max_iter", "time_limit"):
        with pytest.raises(ValueError, match=name):
            clone(estimator).set_params(**{name: -1}).fit(X, y)


def test_limits_stop_an_estimator():
    with pytest.warns(sx.ConvergenceWarning, match="Raise max_iter"):
        assert sx.SimplexSVC(solver="pg", max_iter=2).fit(X, y).n_iter_ == 2
    with pytest.warns(sx.ConvergenceWarning, match="time limit"):
        sx.ScatterSVC(solver="pg", time_limit=1e-9).fit(X, y)
