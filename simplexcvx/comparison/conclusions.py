"""What a study's tables allow one to say, in sentences."""

from ..formulations import NESTED, facts_of
from ..notices import FlatKernel
from .report import Record, width
from .scores import ACCURACIES
from .tables import Results, Tables

ALL_PAIRS = 3  # with more methods than this, each is set against the best alone
_LACKING = (
    "Some held-out folds lack a class, and each is scored on those that it has. That distorts a "
    "score that averages over classes: use larger, stratified folds, or the table of recalls."
)


def conclusions(
    tables: Tables, everyone: list[Results], metric: str, *, lacks_classes: bool
) -> tuple[str, ...]:
    solutions = [each for results in everyone for each in results.solutions if each]
    flat = {str(note) for each in solutions for note in each.notes if isinstance(note, FlatKernel)}
    return (
        *_ranking(tables, metric),
        *_hull(tables, everyone),
        *_nesting(tables),
        *_cautions(tables, everyone, metric),
        *([_LACKING] if lacks_classes and metric != "accuracy" else []),
        *sorted(flat),
    )


def _ranking(tables: Tables, metric: str) -> list[str]:
    rows, tuned = [row for row in tables["differences"] if row["metric"] == metric], tables["tuned"]
    if len(tuned) > ALL_PAIRS:
        best = max(tuned, key=lambda row: row[metric])["formulation"]
        rows = [row for row in rows if best in (row["first"], row["second"])]
    return [_comparison(row) for row in rows]


def _comparison(row: Record) -> str:
    a, b, mean, low, high = (row[key] for key in ("first", "second", "difference", "low", "high"))
    if mean < 0:
        a, b, mean, low, high = b, a, -mean, -high, -low
    if row["metric"] in ACCURACIES:
        figures = f"{100 * mean:.1f} points of {row['metric'].replace('_', ' ')}"
        figures += f" (95 % interval {100 * low:.1f} to {100 * high:.1f})"
    else:
        figures = f"{mean:.3g} in {row['metric']} (95 % interval {low:.3g} to {high:.3g})"
    if low > 0:
        return f"{a} beats {b} by {figures}."
    verdict = f"{a} leads by {figures}" if mean > 1e-12 else f"they differ by {figures}"
    if low == high:
        verdict = "they tie throughout"
    return f"These data cannot tell {a} and {b} apart: {verdict}."


def _hull(tables: Tables, everyone: list[Results]) -> list[str]:
    constrained = {
        results.method.name
        for results in everyone
        if any(each and facts_of(each.formulation).hull for each in results.solutions)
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
    def setting(row: Record) -> str:
        return f"{row['C']:g}" + ("" if row["gamma"] is None else f" (gamma {width(row['gamma'])})")

    verdicts = {True: "coincide within their certificates", False: "have different optima"}
    return [
        f"{' and '.join(NESTED)} {verdict} at C = {', '.join(settings)}."
        for coincide, verdict in verdicts.items()
        if (settings := [setting(row) for row in tables["pairs"] if row["coincide"] is coincide])
    ]


def _ties(tables: Tables, method: str, name: str, metric: str) -> bool:
    """Whether another value of a parameter scores just as the chosen one does."""
    chosen = next(row for row in tables["tuned"] if row["formulation"] == method)
    others = (row for row in tables["fits"] if row["formulation"] == method)
    return any(row[name] != chosen[name] and row[metric] == chosen[metric] for row in others)


def _cautions(tables: Tables, everyone: list[Results], metric: str) -> list[str]:
    said, options = [], everyone[0].method.options
    widths = sorted(each for each in options.gammas or () if not isinstance(each, str))
    for name, grid in (("C", options.Cs), ("gamma", widths)):
        ends = (grid[0], grid[-1]) if len(grid) > 2 else ()
        at_end = [row["formulation"] for row in tables["tuned"] if row[name] in ends]
        if at_end := [method for method in at_end if not _ties(tables, method, name, metric)]:
            said.append(f"{', '.join(at_end)} mostly chose an end of the grid of {name}: widen it.")
    short = sum(row["not_optimal"] for row in tables["folds"])
    if short := short + sum(row["status"] == "inaccurate" for row in tables["fits"]):
        said.append(
            f"{short} solves were not certified to tol: standardise, or lower the largest C."
        )
    if polished := sum(bool(row["polished"]) for row in tables["fits"]):
        said.append(f"{polished} of the fits on all rows were polished by a method of ours.")
    if tables["failures"]:
        said.append(f"{len(tables['failures'])} folds failed, and are left out: see the failures.")
    return said
