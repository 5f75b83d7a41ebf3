"""`simplexcvx study`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from scipy import sparse

from ..basics.atomic import atomically
from ..comparison import study as studies
from ..comparison.findings import Study
from .console import show
from .flags import model_arguments, output_path, refuse_unused, training, with_test

_WRITERS: dict[str, Any] = {".tex": Study.to_latex, ".csv": Study.to_csv, ".json": Study.to_json}
_PICTURES = (".pdf", ".png", ".svg")


def run(args: Namespace) -> int:
    _refuse_now(args)
    data = training(args)
    X, test = data.X, None
    if args.test:
        data, held = with_test(data, args)
        X, test = _padded(X, held.X.shape[1]), (held.X, held.y)
    widths = args.gamma or [None]
    gammas, args.gamma = (widths, None) if len(widths) > 1 else (None, widths[0])
    grids = {"Cs": args.C, "hull_costs": args.hull_cost, "gammas": gammas, "test": test}
    shared = "standardize folds repeats train_size against inner_folds scoring seed solver tol"
    result = studies.study(
        X,
        data.y,
        formulations=args.formulation,
        groups=data.groups,
        n_jobs=args.jobs,
        **model_arguments(args),
        **{name: values for name, values in grids.items() if values},
        **{name: getattr(args, name) for name in shared.split()},
    )
    show(result.to_json() if args.json else result)
    if args.output:
        _WRITERS[_suffix(args.output)](result, args.output)
    if args.plot:
        _plot(result, args.plot)
    short = any(row["not_optimal"] for row in result.to_records("fits"))
    return 3 if short or result.to_records("failures") else 0


def _refuse_now(args: Namespace) -> None:
    """Raise the errors that would otherwise come after the work."""
    for flag, path, suffixes in (("-o", args.output, _WRITERS), ("--plot", args.plot, _PICTURES)):
        if path:
            output_path(path, args.data, args.test, flag=flag)
            if _suffix(path) not in suffixes:
                *most, last = suffixes
                raise ValueError(
                    f"Cannot tell the format of {path}: end it in {', '.join(most)} or {last}."
                )
    if args.plot:
        try:
            from .. import plots  # noqa: F401
        except ImportError as error:
            raise ValueError(f"--plot: {error}") from None
    if args.groups and not args.data:
        raise ValueError("--groups names a column of a data file: give one, or drop --groups.")
    refuse_unused(Namespace(hull_cost=args.hull_cost, C=None), args.formulation)


def _plot(result: Study, path: str) -> None:
    from ..plots.studies import of_command

    with atomically(path) as file:
        of_command(result).savefig(file, format=_suffix(path)[1:])


def _suffix(path: str) -> str:
    return Path(path).suffix.lower()


def _padded(X: Any, width: int) -> Any:
    """A LIBSVM test file may have features that the training file lacks."""
    zeros = sparse.csr_array((X.shape[0], width - X.shape[1]))
    return sparse.hstack([X, zeros], format="csr") if zeros.shape[1] else X
