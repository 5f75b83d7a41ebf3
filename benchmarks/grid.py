"""Do ECOS, OSQP and Clarabel reach a certified gap of 1e-8, in the primal and in the dual?

Exits with 1 if any two solutions of one problem have bounds that exclude each other.
"""

import itertools
import sys
from collections import Counter

from common import HINGES, header, load, parser, problem, row

SOLVERS = ("ecos", "osqp", "clarabel")
SETS = {"iris": None, "wine": None, "glass": None, "digits": 100}

arguments = parser(__doc__)
arguments.add_argument("--raw", action="store_true", help="do not standardise the features")
arguments.add_argument("-C", type=float, nargs="+", default=[1e-3, 1e-1, 1, 10, 1e3])
args = arguments.parse_args()

cells, misses, polished, seconds, conflicts = Counter(), Counter(), Counter(), Counter(), 0
for name, kernel, C, formulation in itertools.product(SETS, ("linear", "rbf"), args.C, HINGES):
    X, y = load(args.folder, name, SETS[name], standardize=not args.raw)
    task = problem(formulation, X, y, C, kernel=kernel)
    routes = [*itertools.product(SOLVERS, ("primal", "dual")), ("auto", None), ("pg", None)]
    solutions = []
    for solver, form in routes:
        limit = 5000 if solver == "pg" else None
        solution = task.solve(solver, form, tol=1e-8, max_iter=limit)
        solutions.append(solution)
        key = solver, form, kernel
        cells[key] += 1
        seconds[key] += solution.seconds
        polished[key] += any(step.stage == "polish" for step in solution.history)
        misses[key] += solution.status != "optimal"
        if solution.status != "optimal" and solver != "pg":
            print(f"miss: {name} {kernel} C={C:g} {formulation} {solver} {form} {solution.gap:.1e}")
    if max(s.lower_bound for s in solutions) > min(s.objective for s in solutions):
        conflicts += 1
        print(f"BOUNDS EXCLUDE EACH OTHER: {name} {kernel} C={C:g} {formulation}")
    sys.stdout.flush()

header("solver", "form", "kernel", "cells", "polished", "missed", "seconds")
for key in sorted(cells, key=str):
    row(*key, cells[key], polished[key], misses[key], f"{seconds[key]:.0f}")
print(f"Problems with conflicting bounds: {conflicts}")
sys.exit(conflicts > 0)
