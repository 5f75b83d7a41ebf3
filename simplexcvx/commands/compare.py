"""`simplexcvx compare`: each formulation by a CVXPY solver and by a method of ours."""

from argparse import Namespace
from typing import Any

from ..basics import memory
from ..comparison import solutions
from ..files.dataset import Dataset
from ..files.output import json_text
from ..solution import Solution
from .console import say, show
from .flags import build, like, read, refuse_unused, row_weights, scaled, solve, training

# For each side of `compare` whose flag is not given: the solver to try, and the one to go on to.
DEFAULTS = {"reference": ("osqp", "clarabel"), "solver": ("pg", "auto")}
FIRST_TRY = 10_000  # iterations: past that, the solver to go on to is much the quicker


def run(args: Namespace) -> int:
    data = scaled(training(args), args)
    test = read(args.test, args, data.layout) if args.test else None
    X, y = (test.X, test.y) if test else (None, data.y)
    refuse_unused(args, args.formulation)
    weights = row_weights(args.class_weight, data.y)
    problems = [build(name, data.X, data.y, weights, args) for name in args.formulation]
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
        records += solutions.compare(*pair, X=X, y=like(y, data.y)).to_records()
        notes += [f"{problem.formulation}: {note}" for each in pair for note in each.notes]
    for note in dict.fromkeys(notes):
        say(f"warning: {note}")
    show(json_text(records) if args.json else solutions.Comparison(records))
    return 0 if all(record["status"] == "optimal" for record in records) else 3


def _side(problem: Any, flag: str, data: Dataset, args: Namespace) -> Solution:
    if named := getattr(args, flag):
        return solve(problem, named, data, args)
    first, surer = DEFAULTS[flag]
    try:
        problem._solvers(first)
    except ValueError:
        failure = "does not take this problem"
    else:
        max_iter = FIRST_TRY if args.max_iter is None else min(args.max_iter, FIRST_TRY)
        solution = solve(problem, first, data, args, polish=False, max_iter=max_iter)
        if solution.status == "optimal":
            return solution
        failure = f"reached a gap of only {solution.gap:.1e}"
    say(f"{problem.formulation}: {first} {failure}; going on to --{flag} {surer}.")
    return solve(problem, surer, data, args)
