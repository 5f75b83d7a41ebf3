"""Work in other processes. Side by side, these tests share one pool, which is slow to start."""

import joblib
import numpy as np
from dask.distributed import Client
from helpers import blobs, real
from sklearn.model_selection import GridSearchCV

import simplexcvx as sx


def variant(X, y, **options):
    program = sx.SCProblem(X, y, **options).primal()
    return program.extend(constraints=[program.coef[:, 0] == 0])


def test_grid_search_in_parallel_with_a_users_variant():
    X, y = real("wine", 2)
    grid = {"formulation": ["sh-relaxed", variant], "C": [0.1, 1]}
    search = GridSearchCV(sx.SimplexSVC(kernel="linear"), grid, cv=3, n_jobs=2, error_score="raise")
    assert search.fit(X, y).cv_results_["mean_test_score"].min() > 0.8
    assert np.abs(sx.SimplexSVC(variant, kernel="linear").fit(X, y).coef_[:, 0]).max() < 1e-7


def test_a_failing_fold_loses_no_other(capsys):
    X, y = blobs(48, p=2, spread=1.3)

    def fussy(rows, labels, **options):
        if len(labels) == 32 and not (rows == X[0]).all(axis=1).any():
            raise RuntimeError("no first row")
        return sx.SCProblem(rows, labels, **options)

    quick = {"Cs": [0.1, 10], "folds": 3, "repeats": 1, "inner_folds": 2}
    quick["gammas"] = [0.1, 0.4, 1.6, 6.4]
    study = sx.study(
        X, y, formulations={"mine": fussy, "sc": "sc"}, n_jobs=2, verbose=True, **quick
    )
    assert [row["error"] for row in study.to_records("failures")] == ["RuntimeError: no first row"]
    assert [row["folds"] for row in study.to_records("tuned")] == [2, 3]
    assert study.to_records("differences")[0]["difference"] == 0
    assert "1 folds failed" in str(study) and "32/32" in capsys.readouterr().err


def test_a_study_runs_on_dask():
    X, y = blobs(48, p=2, spread=1.3)
    options = {"formulations": ["ls", "sh-relaxed"], "Cs": [1], "folds": 2, "repeats": 1}
    # Threads in this process are quicker to start than workers.
    with Client(processes=False, dashboard_address=None), joblib.parallel_config("dask", n_jobs=-1):
        on_cluster = sx.study(X, y, **options)
    assert on_cluster.to_records("differences") == sx.study(X, y, **options).to_records(
        "differences"
    )
