"""The command line's arguments and exit status. It imports nothing heavy: see `commands`."""

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from . import __version__
from .commands.console import say
from .formulations import COMPARED, NAMES, STUDIED

EXIT = "Exit status: 0 done, 2 bad input, 3 not certified to --tol."
DATA = "a CSV, TSV or LIBSVM file, perhaps compressed"
_WIDTHS = "for rbf, 1/4, 1, 4 and 16 times scale"
# Flags that take several values, and what those look like. argparse would take DATA for one more.
_NUMBER = r"[\d.]+([eE][-+]?\d+)?"
_WEIGHT = f".+={_NUMBER}|balanced"
_SEVERAL = {
    "fit": {"-C": _NUMBER, "--gamma": f"{_NUMBER}|scale|auto", "--class-weight": _WEIGHT},
    "study": {"--gamma": f"{_NUMBER}|scale|auto"},
    "compare": {"--class-weight": _WEIGHT},
}


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(_joined(sys.argv[1:] if argv is None else argv))
    try:
        command = import_module(f".commands.{args.command}", __package__)
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")  # labels may be in any script

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            return int(command.run(args))
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except MemoryError:
        message = "out of memory. " + _smaller(args)
    except ValueError as error:
        message = str(error)
    say(f"error: {message}")
    return 2


def _smaller(args: argparse.Namespace) -> str:
    if args.command == "predict":
        return "Split the file."
    linear = "" if args.kernel == "linear" else ", or --kernel linear"
    return f"Use {'a smaller --rows' if args.rows else 'fewer rows (--rows)'}{linear}."


def _joined(argv: Sequence[str]) -> list[str]:
    """`-C 1 10 train.csv` as `"-C=1 10" train.csv`."""
    several = _SEVERAL.get(argv[0], {}) if argv else {}
    joined: list[str] = []
    for word in argv:
        flag, _, values = joined[-1].partition("=") if joined else ("", "", "")
        is_value = flag in several and re.fullmatch(several[flag], word) and word[:2] != "--"
        if is_value and not (values and (os.path.exists(word) or re.match("-[A-Za-z]", word))):
            joined[-1] += f" {word}" if values else f"={word}"
        else:
            joined.append(word)
    return joined


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="simplexcvx",
        description="Exact multiclass SVMs on the simplex code, each answer with a duality gap.",
        epilog=f"Start with `simplexcvx compare`. {EXIT}",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"simplexcvx {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, example: str) -> Any:
        sub = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            epilog=f"Example: simplexcvx {name} {example}\n{EXIT}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
        return sub

    built_in = f"{DATA} (default: the wine data, standardised)"

    compare = command(
        "compare",
        "solve each formulation by a CVXPY solver and by the projected gradient",
        "train.csv --test test.csv --standardize --rows 300",
    )
    compare.add_argument("data", nargs="?", metavar="DATA", help=built_in)
    compare.add_argument(
        "--test", metavar="DATA", help="compare on this file, not the training rows"
    )
    compare.add_argument(
        "--reference",
        metavar="S",
        help="a CVXPY solver: osqp, ecos, clarabel, ... (default: each in turn, as needed)",
    )
    _add_formulations(compare, NAMES, COMPARED)
    _add_model(compare, "compare")

    fit = command("fit", "train a model and save it", "train.csv -o model.sx --standardize -C 10")
    fit.add_argument("data", metavar="DATA", help=DATA)
    fit.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    fit.add_argument(
        "--formulation",
        choices=NAMES,
        default="sc",
        metavar="F",
        help=f"{', '.join(NAMES)} (default: sc)",
    )
    _add_model(fit, "fit")
    fit.add_argument(
        "--folds",
        type=int,
        default=5,
        metavar="N",
        help="folds that choose among several values of -C or --gamma (default: 5)",
    )

    predict = command("predict", "print one predicted label per line", "model.sx new.csv")
    predict.add_argument("model", metavar="MODEL", help="a file from `simplexcvx fit` or sx.save")
    predict.add_argument("data", metavar="DATA", help=f"{DATA}, with or without its labels")
    predict.add_argument(
        "-o", "--output", metavar="CSV", help="write a CSV file for a spreadsheet instead"
    )
    predict.add_argument(
        "--scores",
        action="store_true",
        help="add each class's score as CSV, and a logistic model's probabilities",
    )

    study = command(
        "study",
        "measure what relaxing SH-SVM costs, by nested cross-validation",
        "glass.csv --standardize --jobs 2",
    )
    study.add_argument("data", nargs="?", metavar="DATA", help=built_in)
    study.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="also write FILE: .json for everything, .tex for the main table, .csv for the fits",
    )
    study.add_argument(
        "--plot",
        metavar="FILE",
        help="draw the differences and the scores over the grid, as .pdf, .png or .svg",
    )
    _add_formulations(study, NAMES, STUDIED)
    _add_model(study, "study")
    add = study.add_argument_group("cross-validation").add_argument
    add("--test", metavar="DATA", help="score on this file, in place of the outer folds")
    add("--groups", metavar="COLUMN", help="keep together the rows that agree in this column")
    add("--folds", type=int, metavar="N", help="outer folds (default: 5)")
    add(
        "--train-size",
        type=int,
        metavar="N",
        help="train on repeated samples of N rows, in place of the outer folds",
    )
    add(
        "--repeats",
        type=int,
        metavar="N",
        help="repeats of the folds (default: 3), or training samples (default: 15)",
    )
    add("--against", metavar="NAME", help="test only the pairs that have this formulation")
    add("--inner-folds", type=int, default=3, metavar="N", help="folds that tune (default: 3)")
    add(
        "--scoring",
        choices=["accuracy", "balanced_accuracy"],
        default="accuracy",
        help="tunes, and draws the conclusions (default: accuracy)",
    )
    add("--jobs", type=int, metavar="N", help="processes; -1 for all cores (default: 1)")

    for sub in (compare, fit, predict, study):
        _add_data(sub, training=sub is not predict)
    return parser


def _add_formulations(parser: Any, choices: Sequence[str], default: Sequence[str]) -> None:
    parser.add_argument(
        "--formulation",
        nargs="+",
        choices=choices,
        default=list(default),
        metavar="F",
        help=f"any of {', '.join(choices)} (default: {' '.join(default)})",
    )


def _gamma(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _numbers(text: str) -> list[float]:
    try:
        return [float(each) for each in text.split() or [text]]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number.") from None


def _gammas(text: str) -> list[float | str]:
    return [_gamma(each) for each in text.split() or [text]]


def _add_model(parser: Any, command: str) -> None:
    add = parser.add_argument_group("model").add_argument
    single, solver = command != "study", None if command == "compare" else "auto"
    tuned = "; give several to choose by cross-validation" if command != "compare" else ""
    if single:
        add("-C", type=_numbers if tuned else float, help=f"the loss's weight (default: 1){tuned}")
        add(
            "--class-weight",
            action="append",
            metavar="W",
            help="balanced, or LABEL=WEIGHT for one or more classes (default: 1 each)",
        )
        add("--hull-cost", type=float, metavar="NU", help="for sh-soft (default: 1)")
        add("--mu", type=float, help="for scatter, in place of C (default: from the class sizes)")
        add(
            "--loss",
            choices=["hinge", "squared_hinge", "logistic"],
            help="for scatter (default: hinge)",
        )
    else:
        add("-C", type=float, nargs="+", help="the grid of C (default: 0.01 to 100, and growing)")
        add("--hull-cost", type=float, nargs="+", metavar="NU", help="for sh-soft (default: 1)")
    if command != "compare":
        add(
            "--penalty",
            choices=["l1", "group", "sup"],
            help="select features, with --kernel linear",
        )
        add(
            "--l1-ratio",
            type=float,
            default=1.0,
            metavar="R",
            help="the penalty's share; the rest is the ridge (default: 1)",
        )
    add("--kernel", choices=["rbf", "linear", "poly"], default="rbf", help="(default: rbf)")
    add(
        "--gamma",
        type=_gammas if tuned else _gamma,
        default="scale" if single else None,
        help=f"a number, scale or auto{tuned} (default: {'scale' if single else _WIDTHS})",
    )
    add("--degree", type=int, default=3, help="for poly (default: 3)")
    add("--coef0", type=float, default=0.0, help="for poly (default: 0)")
    add(
        "--intercept",
        action=argparse.BooleanOptionalAction,
        help=f"fit an intercept (default: {'for scatter alone' if single else 'no'})",
    )
    add(
        "--standardize",
        action="store_true",
        help="scale each feature to mean 0 and variance 1; a model keeps the scaling",
    )
    add = parser.add_argument_group("solving").add_argument
    add(
        "--solver",
        default=solver,
        metavar="S",
        help="auto, reference, pg, admm, active, interior, newton, direct, pegasos, clarabel, "
        "osqp, ecos "
        f"(default: {solver or 'pg, then auto if need be'})",
    )
    add("--tol", type=float, default=1e-6, help="the relative duality gap to reach (default: 1e-6)")
    if single:
        add("--max-iter", type=int, metavar="N", help="stop each solve after N iterations")
        add("--time-limit", type=float, metavar="SECONDS", help="stop each solve after this time")


def _add_data(parser: Any, *, training: bool) -> None:
    add = parser.add_argument_group("data").add_argument
    where = "the last" if training else "as in training"
    add(
        "--label",
        metavar="COLUMN",
        help=f"the label's column: a name, a number from 1, first or last (default: {where})",
    )
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="COLUMN",
        help="leave a column out; may be repeated",
    )
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="take a feature or the label as it stands, whatever it looks like; may be repeated",
    )
    add(
        "--header",
        choices=["yes", "no"],
        help="whether the first row holds names (default: detect)",
    )
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark, . or , (default: detect)",
    )
    add(
        "--index-base",
        type=int,
        choices=[0, 1],
        help="a LIBSVM file's first index (default: the model's; else 0 if index 0 occurs)",
    )
    if training:
        add("--rows", type=int, metavar="N", help="train on a stratified sample of N rows")
        add(
            "--seed",
            type=int,
            default=0,
            metavar="N",
            help="for that sample, and for folds (default: 0)",
        )
