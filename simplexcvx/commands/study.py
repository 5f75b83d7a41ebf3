"""`simplexcvx study`."""

import sys
from argparse import Namespace
from typing import Any

from scipy import sparse

from ..comparison import study as studies
from .console import show
from .flags import like, model_arguments, output_path, read, refuse_unused, training


def run(args: Namespace) -> int:
    suffix = output_path(args.output, args.data, args.test).suffix.lower() if args.output else None
    if suffix not in (None, ".csv", ".json"):
        raise ValueError(f"Cannot tell the format of {args.output}: end it in .csv or .json.")
    refuse_unused(Namespace(hull_cost=args.hull_cost, C=None), args.formulation)
    data = training(args)
    X, y, test = data.X, data.y, None
    if args.test:
        held = read(args.test, args, data.layout)
        X, test = _padded(X, held.X.shape[1]), (held.X, like(held.y, y))
        y = like(y, held.y)
    gammas, args.gamma = (args.gamma, "scale") if len(args.gamma) > 1 else (None, args.gamma[0])
    grids = {"Cs": args.C, "hull_costs": args.hull_cost, "gammas": gammas, "test": test}
    shared = "standardize folds repeats inner_folds scoring seed solver tol"
    result = studies.study(
        X,
        y,
        formulations=args.formulation,
        n_jobs=args.jobs,
        verbose=sys.stderr.isatty(),
        **model_arguments(args),
        **{name: values for name, values in grids.items() if values},
        **{name: getattr(args, name) for name in shared.split()},
    )
    show(result.to_json() if args.json else result)
    if suffix:
        (result.to_csv if suffix == ".csv" else result.to_json)(args.output)
    short = any(row["status"] != "optimal" for row in result.to_records("fits"))
    short |= any(row["not_optimal"] for row in result.to_records("folds"))
    return 3 if short or result.to_records("failures") else 0


def _padded(X: Any, width: int) -> Any:
    """A LIBSVM test file may have features that the training file lacks."""
    zeros = sparse.csr_array((X.shape[0], width - X.shape[1]))
    return sparse.hstack([X, zeros], format="csr") if zeros.shape[1] else X
