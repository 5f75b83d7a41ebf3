"""What a study's tables allow one to say, in sentences."""

from collections import defaultdict
from numbers import Real
from typing import Any

from ...basics.functions import plain
from ...formulations import NESTED, facts_of
from ...notices import FlatKernel
from ..fitting.results import Results
from ..methods.baselines import Baseline
from ..records import Record, Tables, cell, listed
from ..scoring.scores import ACCURACIES
from ..splitting.protocol import Protocol

ALL_PAIRS = 3  # with more methods than this, each is set against the best alone


def conclusions(
    tables: Tables, everyone: list[Results], metric: str, protocol: Protocol
) -> list[str]:
    solutions = [
        fit.solution for each in everyone for fit in each.cold_fits.values() if fit.solution
    ]
    flat = {str(note) for each in solutions for note in each.notes if isinstance(note, FlatKernel)}
    return [
        *_ranking(tables, metric, protocol.ranks_methods),
        *_hull(tables, everyone),
        *_nesting(tables),
        *_baselines(everyone),
        *_fixed_widths(everyone),
        *_edges(tables, everyone, metric),
        *_solves(tables, everyone),
        *sorted(flat),
    ]


def _ranking(tables: Tables, metric: str, ranks_methods: bool) -> list[str]:
    tuned = {row["formulation"]: row for row in tables["tuned"]}
    scored = {name: row[metric] for name, row in tuned.items() if row[metric] is not None}
    pairs = [row for row in tables["differences"] if row["metric"] == metric]
    shown = [row for row in pairs if row["difference"] is not None]
    if len(pairs) >= len(scored) > ALL_PAIRS:  # otherwise they are set against one already
        best = max(scored, key=scored.__getitem__)
        shown = [row for row in shown if best in (row["first"], row["second"])]
    said = [_comparison(row, tuned, ranks_methods) for row in shown]
    if shown and not ranks_methods:
        said.append(
            "That is about these fitted models, and another training sample could reverse it. To "
            "compare the methods, pass train_size, which draws repeated training samples."
        )
    if len(pairs) > 1 and any(row["low"] is not None for row in shown):
        said.append(
            f"These intervals are widened so that they hold for all {len(pairs)} pairs at once."
        )
    if unscored := [name for name in tuned if name not in scored]:
        said.append(f"{metric} is not a finite number for {listed(unscored)}: use another scorer.")
    if unbounded := [name for name in scored if tuned[name][f"{metric}_low"] is None]:
        said.append(
            f"{metric} has no interval for {listed(unbounded)}. An interval needs a scorer that "
            "reads only the model's outputs, and enough rows and groups to leave some out."
        )
    return said


def _comparison(row: Record, tuned: dict[str, Record], ranks_methods: bool) -> str:
    a, b, lead, sign = row["first"], row["second"], abs(row["difference"]), 1
    if row["difference"] < 0:
        a, b, sign = b, a, -1
    points = row["metric"] in ACCURACIES

    def figure(value: float) -> str:
        return f"{100 * value:.1f}" if points else f"{value:.3g}"

    unit = f"points of {row['metric'].replace('_', ' ')}" if points else f"in {row['metric']}"
    figures = f"{figure(lead)} {unit}"
    if row["low"] is not None:
        low, high = sorted(sign * row[end] for end in ("low", "high"))
        figures += f" (95 % interval {figure(low)} to {figure(high)})"
    if row["winner"] is not None:
        return f"{a} beats {b} by {figures}."
    verdict = (
        f"{a} leads by {figures}" if float(figure(lead)) > 1e-12 else f"they differ by {figures}"
    )
    if not ranks_methods:
        return f"Between the fitted models of {a} and {b}, {verdict}."
    if unsound := [x for x in (a, b) if tuned[x]["not_optimal"] or tuned[x]["failed_folds"]]:
        return (
            f"No winner is named between {a} and {b}, since solves of {listed(unsound)} fell "
            f"short or failed: {verdict}."
        )
    return f"These data cannot tell {a} and {b} apart: {verdict}."


def _hull(tables: Tables, everyone: list[Results]) -> list[str]:
    constrained = {
        results.method.name
        for results in everyone
        for fit in results.cold_fits.values()
        if fit.solution and facts_of(fit.solution.formulation).hull
    }
    shares = [
        f"{100 * row['held_out_outside_hull']:.0f} % for {row['formulation']} (by up to "
        f"{row['held_out_furthest']:.2g})"
        for row in tables["tuned"]
        if row["formulation"] in constrained and row["held_out_outside_hull"]
    ]
    lead = "The hull is imposed on training rows only. Held-out rows outside it:"
    return [f"{lead} {', '.join(shares)}."] if shares else []


def _nesting(tables: Tables) -> list[str]:
    at_C = defaultdict(list)  # whether the two coincide, at each width
    for row in tables["pairs"]:
        if row["coincide"] is not None:
            at_C[cell(row["C"], "g")].append(row["coincide"])
    verdicts = {
        "coincide within their certificates at C = {}": {True},
        "have different optima at C = {}": {False},
        "differ only for some settings at C = {}": {True, False},
    }
    clauses = [
        verdict.format(", ".join(Cs))
        for verdict, found in verdicts.items()
        if (Cs := [C for C in at_C if set(at_C[C]) == found])
    ]
    return [f"{' and '.join(NESTED)} {'; they '.join(clauses)}."] if clauses else []


def _baselines(everyone: list[Results]) -> list[str]:
    clauses = []
    for method in (results.method for results in everyone):
        if isinstance(method, Baseline) or method.kept:
            tuned = [name for name, values in method.grid.items() if len(values) > 1]
            given = [
                _equation(name, values[0])
                for name, values in method.grid.items()
                if len(values) == 1
            ]
            kept = [_equation(*each) for each in method.kept.items()]
            facts = {"is tuned over": tuned, "is given": given, "keeps its own": kept}
            done = [f"{verb} {listed(names)}" for verb, names in facts.items() if names]
            done += ["tunes itself"] * (isinstance(method, Baseline) and method.is_search)
            clauses.append(f"{method.name} {', and '.join(done) or 'is not tuned'}")
    return [f"{'; '.join(clauses)}."] if clauses else []


def _fixed_widths(everyone: list[Results]) -> list[str]:
    methods_at = defaultdict(list)
    for results in everyone:
        method = results.method
        widths = [method.kept["gamma"]] if "gamma" in method.kept else method.grid.get("gamma", [])
        kernels = {
            fit.solution.internal.kernel.name for fit in results.cold_fits.values() if fit.solution
        }
        if len(widths) == 1:
            methods_at[_equation("gamma", widths[0])].append(method.name)
        elif not widths and "rbf" in kernels:
            methods_at["the function's own gamma"].append(method.name)
    if not methods_at:
        return []
    fixed = "; ".join(f"at {width} for {listed(names)}" for width, names in methods_at.items())
    return [f"The kernel width is fixed {fixed}. Another width may suit a method better."]


def _edges(tables: Tables, everyone: list[Results], metric: str) -> list[str]:
    methods_at = defaultdict(list)
    for results in (each for each in everyone if each.folds):
        method, best = results.method, results.space.setting(results.usual)
        fits = [row for row in tables["fits"] if row["formulation"] == method.name]
        # A default grid has room to grow, so only the end of that room is its edge.
        for name, values in zip(results.space.names, results.space.values):
            numbers = sorted({x for x in values if isinstance(x, Real) and not isinstance(x, bool)})
            # Nothing lies below a cost of 0, or beyond a limit of None.
            if (
                len(numbers) < 2
                or best[name] == 0
                or (None in values and best[name] == numbers[-1])
            ):
                continue
            if best[name] in (numbers[0], numbers[-1]) and not _ties(results, fits, name, metric):
                end = "smallest" if best[name] == numbers[0] else "largest"
                methods_at[f"the {end} {name} ({cell(plain(best[name]))})"].append(method.name)
    if not methods_at:
        return []
    edges = "; ".join(f"{edge} for {listed(names)}" for edge, names in methods_at.items())
    return [f"The best setting is at the edge of the grid, and a wider one may do better: {edges}."]


def _ties(results: Results, fits: list[Record], name: str, metric: str) -> bool:
    """Whether the usual setting scores just as well with another value of this one parameter."""
    if results.usual not in results.cold_fits:
        return False
    usual = fits[sorted(results.cold_fits).index(results.usual)]
    others = results.method.grid.keys() - {name}
    return any(
        row[name] != usual[name] and all(row[key] == usual[key] for key in (*others, metric))
        for row in fits
    )


def _solves(tables: Tables, everyone: list[Results]) -> list[str]:
    said, short = [], {}
    for results in everyone:
        rows = [row for row in tables["fits"] if row["formulation"] == results.method.name]
        short[results.method.name] = results.not_optimal or sum(row["not_optimal"] for row in rows)
    if counts := [f"{count} of {name}" for name, count in short.items() if count]:
        said.append(
            f"Some solves fell short of tol: {listed(counts)}. The column not_optimal of the fits "
            "shows at which settings. Loosen tol, or lower the largest C."
        )
    if collapsed := [row for row in tables["fits"] if row["collapsed"]]:
        names = listed(dict.fromkeys(row["formulation"] for row in collapsed))
        said.append(
            f"{names} collapsed to a model that classifies nothing in {len(collapsed)} of the cold "
            "fits. The column collapsed of the fits shows at which settings."
        )
    if uncertified := [row["formulation"] for row in tables["tuned"] if row["uncertified"]]:
        said.append(
            f"The fits of {listed(uncertified)} are uncertified: the library has no lower bound "
            "for them, and relies on the solver's own estimate."
        )
    if stepwise := [
        results.method.name
        for results in everyone
        if any(
            x.solution and "solved_by_builder" in x.solution.parameters
            for x in results.cold_fits.values()
        )
    ]:
        said.append(
            f"The certificate of {listed(stepwise)} is that of the last convex problem that its "
            "function solved. It says nothing of any other objective."
        )
    if polished := sum(bool(row["polished"]) for row in tables["fits"]):
        said.append(f"{polished} of the cold fits were polished by a method of ours.")
    for results in (each for each in everyone if each.errors_in_growth):
        said.append(
            f"The grid of {results.method.name} stopped growing in {len(results.errors_in_growth)} "
            f"of the folds, since a step failed: {min(results.errors_in_growth.values())}"
        )
    if failed := sum(results.failed_folds for results in everyone):
        said.append(f"{failed} folds failed, and are left out: see the failures.")
    return said


def _equation(name: str, value: Any) -> str:
    return f"{name} = {cell(plain(value), 'g')}"
