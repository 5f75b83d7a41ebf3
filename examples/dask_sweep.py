"""A grid search runs unchanged on a local Dask cluster. Needs the `dask` extra."""

import joblib
from dask.distributed import Client
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import simplexcvx as sx


def sweep():
    grid = {"simplexsvc__formulation": ["sc", "sh-relaxed"], "simplexsvc__C": [0.1, 10]}
    search = GridSearchCV(make_pipeline(StandardScaler(), sx.SimplexSVC()), grid, cv=3)
    return search.fit(*load_wine(return_X_y=True))


def main():
    cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with Client(**cluster, dashboard_address=None), joblib.parallel_config("dask", n_jobs=-1):
        search = sweep()
    print(search.best_params_, f"{search.best_score_:.3f}")
    return search


if __name__ == "__main__":
    main()
