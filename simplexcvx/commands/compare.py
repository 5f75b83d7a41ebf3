"""`simplexcvx compare`: each formulation by a CVXPY solver and by a method of ours."""

from argparse import Namespace
from typing import Any

from ..basics import memory
from ..comparison import solutions
from ..comparison.records import Record, columns
from ..files.dataset import Dataset
from ..files.layout import widened
from ..files.output import json_text
from ..problems import interface
from ..solution import Solution
from ..solvers.registry import FAST
from .console import say, show
from .flags import build, refuse_unused, row_weights, scaled, solve, training, with_test

MOST_OF_PG = 10_000  # iterations: past that, "auto" is much the quicker
# Rows are printed before the later ones are known, so these columns are as wide as they may get.
WIDTHS = {"formulation": 11, "solver": 8, "form": 6, "polished": 12, "status": 10, "objective": 13}
WIDTHS |= {"gap": 7}


def run(args: Namespace) -> int:
    data = scaled(training(args), args)
    data, test = with_test(data, args) if args.test else (data, None)
    X, y = (test.X, test.y) if test else (None, data.y)
    refuse_unused(args, args.formulation)
    weights, reference = row_weights(args.class_weight, data.y), args.reference or "reference"
    problems = [build(name, data.X, data.y, weights, args) for name in args.formulation]
    for problem in problems:  # refuse now what would be refused later
        try:
            for solver in (reference, args.solver or "auto"):
                interface.require_solver(problem, solver)
        except memory.TooLarge as error:
            raise ValueError(f"{error} Here: pass --rows 300, or use `fit`.") from None
    records: list[Record] = []
    objections = []
    for problem in problems:
        pair: list[Solution] = []
        for solver in (reference, args.solver):
            solution = solve(problem, solver, data, args) if solver else _fast(problem, data, args)
            pair.append(widened(solution, test.X.shape[1]) if test else solution)
            comparison = solutions.compare(*pair, X=X, y=y)
            if not args.json:
                _show_row(comparison.to_records()[-1], args, first=not records and len(pair) == 1)
        if pair[0].solver == pair[1].solver:
            say(f"warning: {problem.formulation}: {pair[0].solver} is compared with itself.")
        for note in dict.fromkeys(note for each in pair for note in each.notes):
            say(f"warning: {problem.formulation}: {note}")
        records += [record | {"agree": comparison.agree} for record in comparison.to_records()]
        objections += [f"{problem.formulation}: {solutions.verdict(comparison)}"] * (
            not comparison.agree
        )
    verdict = "The solutions agree: in each pair, both are optimal and their bounds overlap."
    show(json_text(records) if args.json else "\n".join(objections) or verdict)
    return 3 if objections else 0


def _fast(problem: Any, data: Dataset, args: Namespace) -> Solution:
    try:
        interface.require_solver(problem, "pg")
    except ValueError:
        failure = "does not take this problem"
    else:
        max_iter = MOST_OF_PG if args.max_iter is None else min(args.max_iter, MOST_OF_PG)
        solution = solve(problem, "pg", data, args, max_iter=max_iter)
        if solution.status == "optimal":
            return solution
        failure = f"reached a gap of only {solution.gap:.1e}"
    say(f"{problem.formulation}: pg {failure}; going on to --solver auto.")
    return solve(problem, "auto", data, args)


def _show_row(record: Record, args: Namespace, *, first: bool) -> None:
    may_polish = not {args.reference, args.solver} <= {None, "reference", "auto", *FAST}
    lines: tuple[list[str], list[str]] = [], []
    for name in solutions.PRINTED.split():
        filled = columns([record], [name])
        if filled or (name == "polished" and may_polish):
            title, (cell,), numeric = filled[0] if filled else (name, "-", False)
            pad, width = str.rjust if numeric else str.ljust, WIDTHS.get(name, len(title))
            for line, text in zip(lines, (title, cell)):
                line.append(pad(text, width))
    show("\n".join("  ".join(line) for line in lines[not first :]))
