"""What each command does. Results go to standard output, and messages to standard error."""

import os
import re
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.preprocessing import StandardScaler
from sklearn.utils import resample

from . import checks, formulations, memory
from .coding import Array
from .comparison import solutions, tuning
from .comparison import study as studies
from .comparison.report import Record, tabulate
from .files import dataset, model
from .files.dataset import Dataset
from .files.layout import Layout
from .files.output import csv_text, json_text, writable, write_csv
from .solution import Inputs, Solution

# For each side of `compare` whose flag is not given: the solver to try, and the one to go on to.
DEFAULTS = {"reference": ("osqp", "clarabel"), "solver": ("pg", "auto")}
FIRST_TRY = 10_000  # iterations: past that, the solver to go on to is much the quicker


def say(message: str) -> None:
    _print(f"simplexcvx: {message}", sys.stderr)


def show(result: Any) -> None:
    _print(str(result), sys.stdout)


def _print(text: str, stream: TextIO) -> None:
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or it fails again at exit
        # A reader such as head has seen enough. The command still ends its work, and says how.
        if not isinstance(error, BrokenPipeError):
            raise OSError(error.errno, error.strerror, stream.name) from None


def compare(args: Namespace) -> int:
    data = _scaled(_training(args), args)
    test = _read(args.test, args, data.layout) if args.test else None
    X, y = (test.X, test.y) if test else (None, data.y)
    _refuse_unused(args, args.formulation)
    weights = _weights(args.class_weight, data.y)
    problems = [_problem(name, data.X, data.y, weights, args) for name in args.formulation]
    for problem in problems:  # refuse now what would be refused later
        for flag, (_, surer) in DEFAULTS.items():
            try:
                problem._solvers(getattr(args, flag) or surer)
            except memory.TooLarge as error:
                raise ValueError(f"{error} Here: pass --rows 300, or use `fit`.") from None
    records, notes = [], []
    for problem in problems:
        pair = [_side(problem, flag, data, args) for flag in DEFAULTS]
        pair = [each._widened(test.X.shape[1]) for each in pair] if test else pair
        records += solutions.compare(*pair, X=X, y=_like(y, data.y)).to_records()
        notes += [f"{problem.formulation}: {note}" for each in pair for note in each.notes]
    for note in dict.fromkeys(notes):
        say(f"warning: {note}")
    show(json_text(records) if args.json else solutions.Comparison(records))
    return 0 if all(record["status"] == "optimal" for record in records) else 3


def _side(problem: Any, flag: str, data: Dataset, args: Namespace) -> Solution:
    if named := getattr(args, flag):
        return _solve(problem, named, data, args)
    first, surer = DEFAULTS[flag]
    try:
        problem._solvers(first)
    except ValueError:
        failure = "does not take this problem"
    else:
        max_iter = FIRST_TRY if args.max_iter is None else min(args.max_iter, FIRST_TRY)
        solution = _solve(problem, first, data, args, polish=False, max_iter=max_iter)
        if solution.status == "optimal":
            return solution
        failure = f"reached a gap of only {solution.gap:.1e}"
    say(f"{problem.formulation}: {first} {failure}; going on to --{flag} {surer}.")
    return _solve(problem, surer, data, args)


def fit(args: Namespace) -> int:
    target = _output(args.output, args.data)
    _refuse_unused(args, [args.formulation])
    data = _training(args)
    weights = _weights(args.class_weight, data.y)
    tried = _cross_validate(data, weights, args)
    best = max(tried, key=lambda record: record.get("accuracy", 0))  # on a tie, the smallest C
    args.C, args.gamma = best["C"], best["gamma"]
    if len(tried) > 1 and not args.json:
        say(f"by {args.folds}-fold cross-validation:\n{tabulate(tried, list(best))}")
        say("chose " + ", ".join(f"{key} = {best[key]}" for key in ("C", "gamma") if best[key]))
    data = _scaled(data, args)
    problem = _problem(args.formulation, data.X, data.y, weights, args)
    if not args.json:
        say(_found(data))
    solution = _solve(problem, args.solver, data, args)
    for note in solution.notes:
        say(f"warning: {note}")
    written = args.output
    if solution.status != "optimal" and target.exists():
        written += ".inaccurate"
        say(f"{args.output} is left as it was; the uncertified model is in {written}.")
    model.save(solution, written)
    (record,) = solutions.compare(solution, y=data.y).to_records()
    record = solutions.summary(solution) | {
        "training_accuracy": record["accuracy"],
        "rows": len(solution.scores),
        "features": data.X.shape[1],
        "classes": solution.classes.tolist(),
        "label": data.layout.label,
        "feature_names": data.layout.inputs.names,
        "gamma": solution.parameters.get("gamma"),
        "cross_validation": tried if len(tried) > 1 else None,
        "model": written,
    }
    printed = "formulation solver polished status objective gap training_accuracy rows features"
    show(json_text(record) if args.json else tabulate([record], [*printed.split(), "seconds"]))
    return 0 if solution.status == "optimal" else 3


def _found(data: Dataset) -> str:
    def listed(values: Any) -> str:
        return ", ".join(map(str, values[:12])) + ", ..." * (len(values) > 12)

    layout, classes = data.layout, np.unique(np.asarray(data.y))
    label = f"column {(layout.roles or 'y').index('y') + 1}"
    label += f" ({layout.label!r})" if layout.label else ""
    names = f" ({listed(layout.inputs.names)})" if layout.inputs.names else ""
    return (
        f"the label is {label}, with {len(classes)} classes ({listed(classes)}); "
        f"found {data.X.shape[1]:,} features{names}."
    )


def _cross_validate(data: Dataset, weights: Array, args: Namespace) -> list[Record]:
    """A record for each C and gamma; with its held-out accuracy, if there is a choice."""
    Cs: list[Any] = sorted(set(args.C or [None]))
    gammas = list(dict.fromkeys(args.gamma))
    if len(Cs) == len(gammas) == 1:
        return [{"C": Cs[0], "gamma": gammas[0]}]
    if len(gammas) > 1 and args.kernel == "linear":
        raise ValueError("The linear kernel has no gamma: drop --gamma.")

    def problem(X: Any, y: Any, weights: Array, gamma: Any) -> Any:
        return _problem(args.formulation, X, y, weights, args, C=Cs[0], gamma=gamma)

    def path(*arguments: Any) -> list[Solution]:
        built = problem(*arguments)
        return built._path(Cs if args.C else [built._C], args.solver, **_limits(args))

    for gamma in gammas:  # refuse now what the last fit would refuse
        problem(data.X, data.y, weights, gamma)._solvers(args.solver)
    options = {"standardize": args.standardize, "seed": args.seed, "Cs": Cs, "gammas": gammas}
    return tuning.cross_validate(
        path, data.X, np.asarray(data.y), weights, folds=args.folds, **options
    )


def predict(args: Namespace) -> int:
    if args.output:
        _output(args.output, args.data, args.model)
    solution = model.load(args.model)
    data = _read(args.data, args, Layout.of(solution), labelled=False)
    scores = solution._widened(data.X.shape[1]).decision_function(data.X)
    labels = solution.classes[scores.argmax(axis=1)]
    records = [{"label": label} for label in labels.tolist()]
    if args.scores:
        names = [f"score_{label}" for label in solution.classes.tolist()]
        records = [each | dict(zip(names, row)) for each, row in zip(records, scores.tolist())]
    if args.output:
        write_csv(args.output, records)
    if args.json:
        show(json_text(records if args.scores else labels.tolist()))
    elif not args.output:
        lines = csv_text(records).split("\r\n")[:-1] if args.scores else labels.tolist()
        show("\n".join(map(str, lines)))
    if data.y is not None:
        _say_accuracy(*map(dataset.plain, (data.y, labels, solution.classes)))
    return 0


def _say_accuracy(truth: Array, predicted: Array, classes: Array) -> None:
    if not np.isin(truth, classes).any():
        say(
            "the labels in this file are none of the model's classes. If that column is a feature, "
            "pass --ignore for the one that is not."
        )
        return
    given, right = np.count_nonzero(truth != ""), np.count_nonzero(truth == predicted)
    unseen = given - np.isin(truth, classes).sum()
    more = f"; {unseen:,} have a label that is none of the model's classes" if unseen else ""
    say(f"accuracy {right / given:.4f} ({right:,} of {given:,} labelled rows{more}).")


def study(args: Namespace) -> int:
    suffix = _output(args.output, args.data, args.test).suffix.lower() if args.output else None
    if suffix not in (None, ".csv", ".json"):
        raise ValueError(f"Cannot tell the format of {args.output}: end it in .csv or .json.")
    _refuse_unused(Namespace(hull_cost=args.hull_cost, C=None), args.formulation)
    data = _training(args)
    X, test = data.X, None
    if args.test:
        held = _read(args.test, args, data.layout)
        X, test = _padded(X, held.X.shape[1]), (held.X, _like(held.y, data.y))
    gammas, args.gamma = (args.gamma, "scale") if len(args.gamma) > 1 else (None, args.gamma[0])
    grids = {"Cs": args.C, "hull_costs": args.hull_cost, "gammas": gammas, "test": test}
    shared = "standardize folds repeats inner_folds scoring seed solver tol"
    result = studies.study(
        X,
        data.y,
        formulations=args.formulation,
        n_jobs=args.jobs,
        verbose=sys.stderr.isatty(),
        **_model_arguments(args),
        **{name: values for name, values in grids.items() if values},
        **{name: getattr(args, name) for name in shared.split()},
    )
    show(result.to_json() if args.json else result)
    if suffix:
        (result.to_csv if suffix == ".csv" else result.to_json)(args.output)
    short = any(row["status"] != "optimal" for row in result.to_records("fits"))
    short |= any(row["not_optimal"] for row in result.to_records("folds"))
    return 3 if short or result.to_records("failures") else 0


def _output(path: str, *inputs: str | None) -> Path:
    target = writable(path)
    if any(each and Path(each).resolve() == target for each in inputs):
        raise ValueError(f"-o {path} would overwrite an input: name another file.")
    return target


def _read(path: str, args: Namespace, known: Layout | None, *, labelled: bool = True) -> Dataset:
    header = None if args.header is None else args.header == "yes"
    form = dataset.Format(args.label, args.ignore, header, args.decimal, args.index_base)
    data = dataset.read(path, form, known, labelled=labelled)
    for note in data.notes:
        say(note)
    return data


def _training(args: Namespace) -> Dataset:
    if args.data is None:
        args.standardize = True
        X, y = load_wine(return_X_y=True)
        data = Dataset(X, y, Layout(Inputs(X.shape[1])), [])
    else:
        data = _read(args.data, args, None)
    if args.rows is not None and checks.count("--rows", args.rows, 2) < data.X.shape[0]:
        X, y = resample(
            data.X,
            data.y,
            n_samples=args.rows,
            replace=False,
            stratify=data.y,
            random_state=args.seed,
        )
        data = replace(data, X=X, y=y)
    return data


def _scaled(data: Dataset, args: Namespace) -> Dataset:
    """The data, standardised if asked, with inputs that do the same to new rows."""
    if not args.standardize:
        return data
    n, p = data.X.shape
    memory.require(4.0 * n * p, "the standardised features", "Leave out --standardize.")
    scaler = StandardScaler().fit(checks.dense(data.X))
    inputs = replace(data.layout.inputs, mean=scaler.mean_, scale=scaler.scale_)
    return replace(data, X=inputs.scaled(data.X), layout=replace(data.layout, inputs=inputs))


def _padded(X: Any, width: int) -> Any:
    """A LIBSVM test file may have features that the training file lacks."""
    zeros = sparse.csr_array((X.shape[0], width - X.shape[1]))
    return sparse.hstack([X, zeros], format="csr") if zeros.shape[1] else X


def _like(labels: Any, training: Any) -> Any:
    """A test file may lack the labels that made the training file's labels text."""
    return labels.astype(str) if training.dtype.kind == "U" else labels


def _model_arguments(args: Namespace) -> dict[str, Any]:
    arguments = {name: getattr(args, name) for name in ("kernel", "gamma", "degree", "coef0")}
    return arguments | ({} if args.intercept is None else {"fit_intercept": args.intercept})


def _refuse_unused(args: Namespace, names: list[str]) -> None:
    for argument in ("hull_cost", "mu", "loss"):
        flag, owners = "--" + argument.replace("_", "-"), formulations.taking(argument)
        if getattr(args, argument, None) is not None and set(names).isdisjoint(owners):
            raise ValueError(f"{flag} is for --formulation {owners[0]}: add that, or drop {flag}.")
    if args.C is not None and set(names).isdisjoint(formulations.taking("C")):
        raise ValueError("The Scatter SVM has no C: pass --mu.")


def _weights(given: list[str] | None, y: Any) -> Array:
    """Each row's, from --class-weight."""
    labels, text = dataset.plain(y), " ".join(given or ())
    pairs = re.findall(r"(.+?)=([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?:[, ]|$)", text)
    if text != "balanced" and len(text) != len(" ".join(map("=".join, pairs))):
        raise ValueError(f"--class-weight takes balanced, or LABEL=WEIGHT; got {text!r}.")
    by_class = {dataset.plain(np.array([label])).item(): float(value) for label, value in pairs}
    if unknown := by_class.keys() - set(labels):
        known = np.unique(labels).tolist()
        raise ValueError(f"--class-weight names {sorted(unknown)}: the classes are {known}.")
    return checks.class_weights(
        by_class or text or None, labels, np.ones(len(y)), np.unique(labels)
    )


def _problem(name: str, X: Any, y: Any, weights: Array, args: Namespace, **instead: Any) -> Any:
    args = Namespace(**vars(args) | instead)
    own = {argument: getattr(args, argument) for argument in formulations.FACTS[name].takes}
    given = {argument: value for argument, value in own.items() if value is not None}
    return formulations.build(name, X, y, sample_weight=weights, **given, **_model_arguments(args))


def _limits(args: Namespace) -> dict[str, Any]:
    return {"tol": args.tol, "max_iter": args.max_iter, "time_limit": args.time_limit}


def _solve(problem: Any, solver: str, data: Dataset, args: Namespace, **options: Any) -> Solution:
    solution = problem._solve(solver, verbose=sys.stderr.isatty(), **_limits(args) | options)
    return data.layout.attach_to(solution)
