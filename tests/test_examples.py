"""Each example runs, and shows what it says that it shows.

Any solve in an example that does not end as "optimal" warns, and here that is an error. The
examples that take long run at a small size.
"""

from pathlib import Path

import pytest
from helpers import assert_same_optimum, blobs
from numpy.testing import assert_allclose

import check_your_solver
import dask_sweep
import fairness
import feature_selection
import first_solution
import inconsistency
import nystroem
import paper_equations
import paper_table
import relaxed_against_constrained
import row_costs
import scatter_prototypes
import simplexcvx as sx
import study_pictures
import truncated_hinge

pytestmark = pytest.mark.filterwarnings("error:There is no certificate")


def all_optimal(*solutions):
    return {each.status for each in solutions} == {"optimal"}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_first_solution():
    primal, dual, fast = first_solution.main()
    assert all_optimal(primal, dual, fast)
    assert_same_optimum(primal, dual)
    assert_same_optimum(primal, fast)


def test_paper_equations():
    solution, errors = paper_equations.main()
    assert all_optimal(solution) and max(errors.values()) < 1e-6


def test_check_your_solver():
    ours, mine = check_your_solver.main()
    assert sx.compare(ours, mine).agree and Path("check_your_solver.png").exists()


def test_relaxed_against_constrained():
    relaxed, full = relaxed_against_constrained.main()
    assert all_optimal(relaxed, full)
    assert relaxed.scores.min() < -0.6 and full.scores.min() >= -0.5 - 1e-12


def test_inconsistency():
    relaxed, full = inconsistency.main(sizes=[600], draws=3)
    assert relaxed > 2 * full


def test_scatter_prototypes():
    X, y, (means, between, borders) = scatter_prototypes.main()
    assert all_optimal(means, between, borders)
    assert_allclose(means.prototypes, [X[y == c].mean(axis=0) for c in range(3)], atol=1e-9)
    assert borders.prototypes.std(axis=0).max() < means.prototypes.std(axis=0).min()


def test_feature_selection(tmp_path):
    study, path = feature_selection.main(tmp_path / "path.png", folds=3, inner_folds=2)
    scores, (group, _) = sound_scores(study), study.to_records("tuned")
    assert scores["group"] > scores["ridge"] + 0.1
    tuned = sx.SimplexSVC(kernel="linear", fit_intercept=True, penalty="group", C=group["C"])
    assert (
        group["features"] == len(tuned.fit(*feature_selection.made_up()).solution_.features) < 100
    )
    assert all_optimal(*path) and path[0].features.tolist() == [0, 1, 2, 3]
    assert len(path[-1].features) > 20 and (tmp_path / "path.png").exists()


def sound_scores(study):
    tuned = study.to_records("tuned")
    assert not any(row["not_optimal"] or row["uncertified"] or row["failed_folds"] for row in tuned)
    return {row["formulation"]: row[study.metric] for row in tuned}


def test_row_costs():
    scores = sound_scores(row_costs.main(150, Cs=[1], folds=3))
    assert scores["costly"] > scores["sc"] + 0.1


def test_fairness():
    study, differences = fairness.main(Cs=[1], folds=2)
    assert sound_scores(study)["fair"] > 0.6 and differences["fair"] < differences["sc"] / 2


def test_truncated_hinge():
    scores = sound_scores(truncated_hinge.main(400, Cs=[1], repeats=2, inner_folds=2))
    assert scores["truncated"] > max(scores["cs"], scores["sc"])


def test_nystroem():
    solution, accuracy = nystroem.main(n=2000)
    assert all_optimal(solution) and accuracy > 0.9


def test_dask_sweep():
    on_cluster, here = dask_sweep.main(), dask_sweep.sweep()
    assert all_optimal(on_cluster.best_estimator_[-1].solution_)
    assert_allclose(on_cluster.cv_results_["mean_test_score"], here.cv_results_["mean_test_score"])


def test_paper_table():
    tuned = paper_table.main(rows=60, repeats=2, Cs=[10], gammas=[0.1]).to_records("tuned")
    assert len(tuned) == 6 and min(row["accuracy"] for row in tuned) > 0.6
    assert not any(row["not_optimal"] or row["uncertified"] for row in tuned)


def test_study_pictures():
    axes = study_pictures.main(*blobs(30), folds=2, inner_folds=2, Cs=[1, 10], gamma=0.3)
    assert [len(ax.lines) for ax in axes.flat] == [4, 0, 3, 6, 3, 5] and axes[0, 1].images
