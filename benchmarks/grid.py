"""Which solvers reach a certified gap on a grid of small problems, alone or with our polish?

Exits with 1 if any two solutions of one problem have bounds that exclude each other.
"""

import itertools
import sys
from collections import Counter

from common import HINGES, header, load, parser, problem, row

CVXPY = ("ecos", "osqp", "clarabel")
SETS = {"iris": None, "wine": None, "glass": None, "digits": 100}

arguments = parser(__doc__)
add = arguments.add_argument
add("--solvers", nargs="+", default=[*CVXPY, "auto", "pg"])
add("--tol", type=float, default=1e-6)
add("--polish", action="store_true", help="allow the polish")
add("--both-forms", action="store_true", help="solve primal and dual, not the default form")
add("--intercept", action="store_true")
add("--raw", action="store_true", help="do not standardise the features")
add("-C", type=float, nargs="+", default=[1e-3, 1e-1, 1, 10, 1e3])
args = arguments.parse_args()
routes = [
    (solver, form)
    for solver in args.solvers
    for form in (("primal", "dual") if args.both_forms and solver in CVXPY else (None,))
]

cells, misses, polished, seconds, conflicts = Counter(), Counter(), Counter(), Counter(), 0
for name, kernel, C, formulation in itertools.product(SETS, ("linear", "rbf"), args.C, HINGES):
    X, y = load(args.folder, name, SETS[name], standardize=not args.raw)
    task = problem(formulation, X, y, C, kernel=kernel, fit_intercept=args.intercept)
    cell = f"{name} {kernel} C={C:g} {formulation}"
    solutions = [task.solve(*route, tol=args.tol, polish=args.polish) for route in routes]
    for (solver, _), solution in zip(routes, solutions):
        cells[solver] += 1
        seconds[solver] += solution.seconds
        polished[solver] += solution.polished
        if solution.status != "optimal":
            misses[solver] += 1
            print(f"miss: {cell} {solver} {solution.form} {solution.gap:.1e}", flush=True)
    if max(s.lower_bound for s in solutions) > min(s.objective for s in solutions):
        conflicts += 1
        print(f"BOUNDS EXCLUDE EACH OTHER: {cell}", flush=True)

header("solver", "cells", "polished", "missed", "seconds")
for solver, count in cells.items():
    row(solver, count, polished[solver], misses[solver], f"{seconds[solver]:.0f}")
print(f"Problems with conflicting bounds: {conflicts}")
sys.exit(conflicts > 0)
