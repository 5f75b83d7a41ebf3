import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import SVMS, blobs, exact, quietly, real
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_class_weight_classifiers, parametrize_with_checks

import simplexcvx as sx

X, y = real("wine", 2)


def expected_failures(estimator):
    steps = "a repeated row gets more stochastic steps, and a weighted row longer ones"
    return {
        sx.ScatterSVC: {
            "check_class_weight_classifiers": "α sums to 1 in each class, whatever its weight",
        },
        sx.SimplexPegasos: {
            "check_class_weight_classifiers": "without an intercept no class can win everywhere",
            "check_sample_weight_equivalence_on_dense_data": steps,
            "check_sample_weight_equivalence_on_sparse_data": steps,
        },
    }.get(type(estimator), {})


@pytest.mark.filterwarnings("ignore:Pegasos ended at a gap")
@parametrize_with_checks(
    [
        *(sx.SimplexSVC(formulation) for formulation in SVMS),
        sx.ScatterSVC(),
        sx.SimplexRidge(),
        sx.SimplexRidgeCV(),
        sx.SimplexPegasos(),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("formulation", SVMS)
def test_an_estimator_is_its_problem(formulation):
    model = sx.SimplexSVC(formulation, C=3, hull_cost=0.3, fit_intercept=True).fit(X, y)
    best = exact(formulation, X, y, 3, fit_intercept=True)
    assert model.solution_.objective == pytest.approx(best.objective, 1e-6)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_frames_and_text_labels():
    frame, labels = pd.DataFrame(X).add_prefix("x"), pd.Series(["b", "c", "a"])[y]
    model = sx.SimplexSVC().fit(frame, labels)
    assert list(model.feature_names_in_) == list(frame) and model.score(frame, labels) > 0.95


def test_two_classes_have_one_column_of_scores():
    model = sx.SimplexSVC().fit(X, y == 1)
    assert_allclose(model.decision_function(X), model.solution_.scores[:, 1], atol=1e-12)


def test_balanced_counts_sample_weights():
    w = np.linspace(0.5, 3, len(y))
    balanced = sx.SimplexRidge(class_weight="balanced").fit(X, y, w)
    by_hand = sx.SimplexRidge().fit(X, y, w * w.sum() / (3 * np.bincount(y, w))[y])
    assert_allclose(balanced.dual_coef_, by_hand.dual_coef_)


def test_precomputed_kernels_in_cross_validation():
    given = cross_val_predict(
        sx.SimplexRidge(kernel="precomputed"), rbf_kernel(X, gamma=0.1), y, method="predict_proba"
    )
    assert_allclose(
        given,
        cross_val_predict(sx.SimplexRidge(gamma=0.1), X, y, method="predict_proba"),
        atol=1e-9,
    )


def test_a_variant_cannot_drop_a_setting_in_silence():
    def plain(X, y):
        return sx.LSProblem(X, y)

    assert sx.SimplexSVC(plain).fit(X, y).solution_.formulation == "ls"
    with pytest.raises(ValueError, match="C is set"):
        sx.SimplexSVC(plain, C=5).fit(X, y)
    with pytest.raises(ValueError, match="sample_weight is set"):
        sx.SimplexSVC(plain).fit(X, y, 1.0 + y)


def test_calibration_and_nystroem():
    assert CalibratedClassifierCV(sx.SimplexSVC(), cv=3).fit(X, y).score(X, y) > 0.95
    pipeline = make_pipeline(
        Nystroem(n_components=40, random_state=0), sx.SimplexSVC(kernel="linear")
    )
    assert pipeline.fit(X, y).score(X, y) > 0.95


def test_ridge_cv_picks_the_least_leave_one_out_loss():
    rows, labels = blobs(60, spread=2)
    model = sx.SimplexRidgeCV(Cs=[1e-3, 0.5, 1e5]).fit(rows, labels)
    assert model.C_ == 0.5
    assert_allclose(
        model.dual_coef_, sx.SimplexRidge(C=0.5).fit(rows, labels).dual_coef_, atol=1e-9
    )


def test_partial_fit_on_a_stream_nears_the_optimum():
    model, order = sx.SimplexPegasos(random_state=0), np.random.default_rng(0).permutation(len(y))
    for _ in range(400):
        for part in np.array_split(order, 2):
            model.partial_fit(X[part], y[part], classes=[0, 1, 2], n_samples=len(y))
    assert sx.SCProblem(X, y, kernel="linear").certify(model.coef_, tol=0.03).status == "optimal"
    with pytest.raises(ValueError, match="name every label"):
        model.partial_fit(X, y + 1)


@pytest.mark.filterwarnings("ignore:Pegasos ended at a gap")
def test_partial_fit_goes_on_from_fit():
    model = sx.SimplexPegasos(random_state=0).fit(X, y)
    before = model.coef_
    assert model.solution_.status == "inaccurate" and model.n_iter_ == 50
    assert (
        0 < np.linalg.norm(model.partial_fit(X, y).coef_ - before) < 0.05 * np.linalg.norm(before)
    )


@pytest.mark.filterwarnings("ignore:Pegasos ended at a gap")
def test_pegasos_fails_the_class_weight_check_for_the_stated_reason():
    with pytest.raises(AssertionError):
        check_class_weight_classifiers("SimplexPegasos", sx.SimplexPegasos())


def test_the_first_batch_does_not_decide_what_a_stream_solves():
    rows, labels = real("iris")
    late, fitted, direct = (sx.SimplexPegasos(random_state=0) for _ in range(3))
    quietly(fitted.fit, rows[::30], labels[::30])
    late.partial_fit(rows[:1], labels[:1], classes=[0, 1, 2])
    for _ in range(20):
        for model in (late, fitted, direct):
            model.partial_fit(rows, labels, classes=[0, 1, 2])
    seen = sx.SCProblem(rows, labels, C=20, kernel="linear")  # each row has come 20 times
    for model in (late, fitted, direct):
        assert seen.certify(model.coef_, tol=0.1).status == "optimal"


@pytest.mark.parametrize(
    ("data", "C", "below"), [(real("wine", standardize=False), 1, 178), (real("iris"), 100, 7100)]
)
def test_pegasos_does_not_overshoot_and_warns_of_a_wide_gap(data, C, below):
    with pytest.warns(sx.ConvergenceWarning, match="may be far from the optimum"):
        assert sx.SimplexPegasos(C=C, random_state=0).fit(*data).solution_.objective < below


def test_pegasos_is_quiet_near_the_optimum():
    solution = sx.SimplexPegasos(random_state=0).fit(*real("iris")).solution_
    assert solution.gap < 0.1 and solution.notes == ()
