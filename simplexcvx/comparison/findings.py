"""A study's results: its tables, its paired differences, and what they allow one to conclude."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from .. import checks
from ..coding import Array
from ..files.output import PathLike, atomically, json_text, write_csv
from ..formulations import NESTED
from ..notices import FlatKernel
from . import geometry
from .folds import Entry, Outcome, Plan, score
from .report import Record, tabulate
from .solutions import summary

METRICS = ("accuracy", "balanced_accuracy")
_PRINTED = {
    "fits": (
        "At each C (fitted on all rows; the accuracies are held out)",
        "formulation C objective gap polished outside_hull furthest active support accuracy "
        "balanced_accuracy seconds",
    ),
    "pairs": ("Between the models", "first second C distance disagree held_out_disagreement"),
    "tuned": (
        "With C chosen by inner cross-validation",
        "formulation C folds accuracy balanced_accuracy",
    ),
    "recall": ("Recall per class, with that C", ""),
    "differences": (
        "Paired differences, with 95 % intervals",
        "first second metric difference low high",
    ),
    "failures": ("Failures", "formulation fold error"),
}


@dataclass(frozen=True, repr=False)
class Study:
    """What `study` returns. It prints as tables, followed by its conclusions."""

    _tables: dict[str, list[Record]]
    conclusions: tuple[str, ...]  #: What the data do and do not show, in sentences.

    def to_records(self, table: str = "fits") -> list[Record]:
        """A table as dicts, as ``pandas.DataFrame`` takes them.

        :param table: ``"fits"``, ``"pairs"``, ``"tuned"``, ``"recall"``, ``"differences"``,
            ``"folds"`` or ``"failures"``.
        """
        checks.choice("table", table, self._tables)
        return [dict(record) for record in self._tables[table]]

    def to_csv(self, path: PathLike, table: str = "fits") -> None:
        """Write one table."""
        write_csv(path, self.to_records(table))

    def to_json(self, path: PathLike | None = None) -> str:
        """All tables and the conclusions as JSON, written to `path` too if one is given."""
        text = json_text({**self._tables, "conclusions": self.conclusions})
        if path is not None:
            with atomically(path) as file:
                file.write(f"{text}\n".encode())
        return text

    def __repr__(self) -> str:
        parts = []
        for name, (title, columns) in _PRINTED.items():
            records = self._tables[name]
            if name == "recall":
                wide: dict[str, Record] = {}
                for each in records:
                    row = wide.setdefault(str(each["class"]), {"class": str(each["class"])})
                    row[each["formulation"]] = each["recall"]
                records = list(wide.values())
            if records:
                parts.append(f"{title}\n{tabulate(records, columns.split() or list(records[0]))}")
        return "\n\n".join([*parts, "\n".join(self.conclusions)])


def corrected_interval(differences: Array, test_share: float) -> tuple[float, float]:
    """Nadeau and Bengio's 95 % interval for a mean over folds whose training sets overlap."""
    count = len(differences)
    if count < 2:
        return -np.inf, np.inf
    variance = differences.var(ddof=1) * (1 / count + test_share / (1 - test_share))
    half = stats.t.ppf(0.975, count - 1) * np.sqrt(variance)
    return float(differences.mean() - half), float(differences.mean() + half)


def summarise(
    plan: Plan,
    entries: list[Entry],
    outer: list[tuple[Array, Array]],
    results: dict[tuple[str, int | None], Any],
) -> Study:
    """`results` holds each job's outcome or error, by entry and fold (None: all rows)."""
    truths = [plan.y[test] for _, test in outer]
    good = {key: result for key, result in results.items() if not isinstance(result, str)}
    held: dict[str, dict[int, Outcome]] = {
        entry.name: {i: good[entry.name, i] for i in range(len(outer)) if (entry.name, i) in good}
        for entry in entries
    }
    tables: dict[str, list[Record]] = {name: [] for name in (*_PRINTED, "folds")}
    tables["failures"] = [
        {"formulation": name, "fold": fold, "error": result}
        for (name, fold), result in results.items()
        if isinstance(result, str)
    ]
    for entry in entries:
        _add_entry(tables, plan, entry, good.get((entry.name, None), []), held[entry.name], truths)
    for a, b in combinations(held, 2):
        shared = [(held[a][i], held[b][i], truths[i]) for i in held[a] if i in held[b]]
        names = {"first": a, "second": b}
        for k, fits in enumerate(zip(good.get((a, None), []), good.get((b, None), []))):
            differ = _mean([np.mean(x.predictions[k] != z.predictions[k]) for x, z, _ in shared])
            record = names | {"C": plan.Cs[k], "held_out_disagreement": differ}
            tables["pairs"].append(record | geometry.contrast(fits[0], fits[1], len(plan.y)))
        for metric in METRICS if shared else ():
            gains = np.array(
                [score(metric, y, x.tuned) - score(metric, y, z.tuned) for x, z, y in shared]
            )
            low, high = corrected_interval(gains, np.mean([len(y) for y in truths]) / len(plan.y))
            record = {"metric": metric, "difference": _mean(gains), "low": low, "high": high}
            tables["differences"].append(names | record | {"folds": len(gains)})
    notes = {note for e in entries for fit in good.get((e.name, None), []) for note in fit.notes}
    flat = [str(note) for note in notes if isinstance(note, FlatKernel)]
    return Study(tables, (*_conclusions(tables, plan), *_cautions(tables, plan), *flat))


def _mean(values: Any) -> float | None:
    return float(np.mean(values)) if len(values) else None


def _add_entry(
    tables: dict[str, list[Record]],
    plan: Plan,
    entry: Entry,
    solutions: list[Any],
    held: dict[int, Outcome],
    truths: list[Array],
) -> None:
    name = {"formulation": entry.name, "hull_cost": entry.hull_cost}
    for k, solution in enumerate(solutions):
        means = {
            metric: _mean([score(metric, truths[i], held[i].predictions[k]) for i in held])
            for metric in METRICS
        }
        record = (
            summary(solution) | name | {"C": plan.Cs[k]} | geometry.describe(solution, len(plan.y))
        )
        tables["fits"].append(record | means)
    folds = [
        name
        | {"fold": i, "C": plan.Cs[outcome.chosen]}
        | {metric: score(metric, truths[i], outcome.tuned) for metric in METRICS}
        | {"not_optimal": outcome.not_optimal, "seconds": outcome.seconds}
        for i, outcome in held.items()
    ]
    if not folds:
        return
    tables["folds"] += folds
    means = {metric: _mean([fold[metric] for fold in folds]) for metric in METRICS}
    usual = max(plan.Cs, key=[fold["C"] for fold in folds].count)
    tables["tuned"].append(name | {"C": usual, "folds": len(folds)} | means)
    truth = np.concatenate([truths[i] for i in held])
    right = np.concatenate([outcome.tuned for outcome in held.values()]) == truth
    for label in np.unique(plan.y).tolist():
        tables["recall"].append(name | {"class": label, "recall": _mean(right[truth == label])})


def _conclusions(tables: dict[str, list[Record]], plan: Plan) -> list[str]:
    said, metric = [], plan.scoring.replace("_", " ")
    for row in tables["differences"]:
        if row["metric"] != plan.scoring:
            continue
        a, b, mean, low, high = (
            row[key] for key in ("first", "second", "difference", "low", "high")
        )
        if mean < 0:
            a, b, mean, low, high = b, a, -mean, -high, -low
        interval = f"95 % interval {100 * low:.1f} to {100 * high:.1f}"
        figures = f"{100 * mean:.1f} points of {metric} ({interval})"
        if low > 0:
            said.append(f"{a} beats {b} by {figures}.")
        elif low == high:
            said.append(f"These data cannot tell {a} and {b} apart: they tie on every fold.")
        else:
            said.append(f"These data cannot tell {a} and {b} apart: {a} leads by {figures}.")
    for coincide, verdict in (
        (True, "coincide within their certificates"),
        (False, "have different optima"),
    ):
        if Cs := [f"{row['C']:g}" for row in tables["pairs"] if row["coincide"] is coincide]:
            said.append(f"{' and '.join(NESTED)} {verdict} at C = {', '.join(Cs)}.")
    return said


def _cautions(tables: dict[str, list[Record]], plan: Plan) -> list[str]:
    said = []
    ends = (plan.Cs[0], plan.Cs[-1]) if len(plan.Cs) > 2 else ()
    if at_end := [row["formulation"] for row in tables["tuned"] if row["C"] in ends]:
        said.append(
            f"{', '.join(at_end)} most often chose an end of the grid of C: try a wider one."
        )
    short = sum(row["not_optimal"] for row in tables["folds"])
    if short := short + sum(row["status"] == "inaccurate" for row in tables["fits"]):
        said.append(
            f"{short} solves were not certified to tol: standardise, or lower the largest C."
        )
    if tables["failures"]:
        said.append(f"{len(tables['failures'])} folds failed, and are left out: see the failures.")
    return said
