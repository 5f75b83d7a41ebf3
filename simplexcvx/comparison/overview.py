"""Several studies in one table, with data sets down and methods across."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from ..basics import checks, display, fingerprint
from ..basics.atomic import PathLike
from ..basics.display import Column
from ..files.output import write_csv, write_text
from .estimation.intervals import LEVEL
from .findings import Study
from .records import Record, Tables, cell, listed
from .scoring.scores import ACCURACIES

DIGITS = 12  # equal means of folds can differ by their rounding, and that must count as a tie


@dataclass(frozen=True, repr=False)
class Overview:
    """What `overview` returns. It prints its conclusions, the scores and their differences.

    :ivar conclusions: what the studies show together, as a tuple of sentences.
    """

    _tables: Tables
    conclusions: tuple[str, ...]
    _metric: str

    @property
    def metric(self) -> str:
        """The name of the studies' score."""
        return self._metric

    def to_records(self, table: str = "scores") -> list[Record]:
        """A table as dicts, as ``pandas.DataFrame`` takes them.

        :param table: ``"scores"``, with a record for each study and method; ``"differences"``, for
            each study and pair; or the mean ``"ranks"`` and the signed-rank ``"tests"``, which
            are empty unless there are enough data sets.
        """
        checks.choice("table", table, self._tables)
        return [dict(record) for record in self._tables[table]]

    def to_csv(self, path: PathLike, table: str = "scores") -> None:
        """Write one table."""
        write_csv(path, self.to_records(table))

    def to_latex(self, path: PathLike | None = None, *, table: str = "scores") -> str:
        r"""The ``"scores"`` or the ``"differences"`` as a ``tabular``, also written to any `path`.

        The document needs ``\usepackage{booktabs}``.
        """
        checks.choice("table", table, self._shown())
        text = display.as_latex(self._shown()[table][1])
        if path is not None:
            write_text(path, text)
        return text

    def __repr__(self) -> str:
        shown = (
            f"{caption}\n{display.as_text(table)}" for caption, table in self._shown().values()
        )
        return "\n\n".join(filter(None, ["\n".join(self.conclusions), *shown]))

    def _repr_html_(self) -> str:
        parts, sentences = [], self.conclusions
        for caption, table in self._shown().values():
            parts.append(display.as_html(table, [*sentences, caption]))
            sentences = ()
        return f"<div>{''.join(parts)}</div>"

    def _shown(self) -> dict[str, tuple[str, list[Column]]]:
        """Each table that is printed, with its caption."""
        metric = self._metric.replace("_", " ")
        shown = {"scores": (f"Held-out {metric}", self._scores())}
        if self._tables["differences"]:
            unit = ", in points" * (self._metric in ACCURACIES)
            shown["differences"] = f"Differences in {metric}{unit}", self._differences()
        return shown

    def _scores(self) -> list[Column]:
        scores, ranks = self._tables["scores"], self._tables["ranks"]
        labels = [*map(str, dict.fromkeys(row["study"] for row in scores))]
        columns = [Column("study", labels + ["mean rank"] * bool(ranks), False)]
        for name in dict.fromkeys(row["formulation"] for row in scores):
            cells = [cell(row["score"], ".3f") for row in scores if row["formulation"] == name]
            cells += [f"{row['mean_rank']:.2f}" for row in ranks if row["formulation"] == name]
            columns.append(Column(str(name), cells, True))
        return columns

    def _differences(self) -> list[Column]:
        rows = self._tables["differences"]

        def figures(key: str) -> list[str]:
            unit, form = (100, ".1f") if self._metric in ACCURACIES else (1, ".3g")
            return [cell(row[key] and unit * row[key], form) for row in rows]

        ends = [a if a == "-" else f"{a} to {b}" for a, b in zip(figures("low"), figures("high"))]
        return [
            Column("study", [str(row["study"]) for row in rows], False),
            Column("pair", [f"{row['first']} - {row['second']}" for row in rows], False),
            Column("difference", figures("difference"), True),
            Column("95 % interval", ends, True),
            Column("winner", [cell(row["winner"]) for row in rows], False),
        ]


def overview(studies: Mapping[Any, Study]) -> Overview:
    """Set finished studies side by side: one row for each, and a column for each shared method.

    With enough studies of different data, it adds the methods' mean ranks and Wilcoxon's
    signed-rank test of each pair (Demšar, 2006). Studies of one data set at several values of
    `train_size` give a learning curve.

    :param studies: a dict from any labels to studies, which must all have the same score.
    """
    metric = _shared_metric(studies)
    tuned = {
        label: {row["formulation"]: row for row in study.to_records("tuned")}
        for label, study in studies.items()
    }
    first, *others = tuned.values()
    names = [name for name in first if all(name in each for each in others)]
    if not names:
        raise ValueError("These studies share no method: give the methods the same names in each.")
    scores = [
        {"study": label, "formulation": name, "score": rows[name][metric]}
        | {end: rows[name].get(f"{metric}_{end}") for end in ("low", "high")}
        for label, rows in tuned.items()
        for name in names
    ]
    differences = [
        {"study": label} | row
        for label, study in studies.items()
        for row in _differences(study, metric, names)
    ]
    tables: Tables = {"scores": scores, "differences": differences, "ranks": [], "tests": []}
    said = [
        f"{name} is left out, since some studies lack it."
        for name in dict.fromkeys(name for rows in tuned.values() for name in rows)
        if name not in names
    ]
    if single := [label for label, rows in tuned.items() if rows[names[0]].get("folds") == 1]:
        said.append(
            f"The figures of {listed(single)} come from one training set, so they are about the "
            "fitted models and not the methods."
        )
    if len(names) > 1 and len(studies) > 1:
        # Studies that were all set against one method have tested only its pairs.
        tested = {(row["first"], row["second"]) for row in differences}
        pairs = [pair for pair in combinations(names, 2) if pair in tested]
        pairs = pairs or list(combinations(names, 2))
        rows = {label: [each[name] for name in names] for label, each in tuned.items()}
        if why := _why_no_test(studies, rows, metric, len(pairs)):
            said.insert(0, f"There is no test across the studies, since {why}.")
        else:
            table = np.array([[row[metric] for row in each] for each in rows.values()])
            tables |= _across(dict(zip(names, table.T)), pairs)
            said[:0] = (_verdict(row, len(pairs)) for row in tables["tests"])
    return Overview(tables, tuple(said), metric)


def _shared_metric(studies: Any) -> str:
    given = studies.values() if isinstance(studies, Mapping) else ()
    if not given or not all(isinstance(each, Study) for each in given):
        raise ValueError('overview takes a dict from labels to studies, such as {"iris": study}.')
    if unnamed := [label for label, each in studies.items() if not each._metric_is_known]:
        raise ValueError(f"The file of {unnamed[0]} does not name its score: run that study again.")
    if len(metrics := dict.fromkeys(each._scorer or each._metric for each in given)) > 1:
        raise ValueError(
            f"These studies have different scores: {listed(metrics)}. Run them with one scoring."
        )
    return next(iter(given))._metric


def _differences(study: Study, metric: str, names: list[str]) -> list[Record]:
    """Those of the shared methods, each pair in the order of `names`."""
    rows = [row for row in study.to_records("differences") if row["metric"] == metric]
    by_pair = {(row["first"], row["second"]): row for row in rows}
    records = []
    for a, b in combinations(names, 2):
        if row := by_pair.get((a, b)):
            figures = row["difference"], row["low"], row["high"]
        elif row := by_pair.get((b, a)):
            figures = tuple(row[key] and -row[key] for key in ("difference", "high", "low"))
        else:
            continue
        record = {"first": a, "second": b} | dict(zip(("difference", "low", "high"), figures))
        records.append(record | {key: row.get(key) for key in ("p", "winner")})
    return records


def _why_no_test(
    studies: Mapping[Any, Study], rows: dict[Any, list[Record]], metric: str, pairs: int
) -> str | None:
    for (a, one), (b, other) in combinations(studies.items(), 2):
        if one._fingerprint and fingerprint.match(one._fingerprint, other._fingerprint):
            return f"{a} and {b} are studies of the same data"
    # If every study favours one method, the test's p is 2/2^n.
    if len(studies) < (needed := int(np.log2(2 * pairs / LEVEL)) + 1):
        return f"it takes {needed} data sets to reach the level of 5 %"
    for label, study in studies.items():
        if not study._fingerprint:
            return f"{label} was stored without a record of its data. Run that study again"
        if any(x.get("not_optimal") or x.get("failed_folds") for x in rows[label]):
            return f"solves of {label} fell short or failed"
        if any(row[metric] is None for row in rows[label]):
            return f"a score of {label} is not a finite number"
    return None


def _across(scores: dict[str, Any], pairs: list[tuple[str, str]]) -> Tables:
    """The mean ranks, where the best has rank 1, and the test of each pair."""
    ranks = stats.rankdata(-np.round(list(scores.values()), DIGITS), axis=0).mean(axis=1)
    tests = []
    for a, b in pairs:
        leads = np.round(scores[a] - scores[b], DIGITS)
        leads = leads[leads != 0]  # as SciPy drops them, but some releases then only approximate
        p = min(len(pairs) * stats.wilcoxon(leads).pvalue, 1.0) if len(leads) else 1.0
        leader = a if np.sign(leads) @ stats.rankdata(np.abs(leads)) > 0 else b
        counts = {"wins": int((leads > 0).sum()), "losses": int((leads < 0).sum())}
        winner = leader if p < LEVEL else None
        tests.append({"first": a, "second": b, **counts, "p": float(p), "winner": winner})
    mean_ranks = [{"formulation": x, "mean_rank": float(rank)} for x, rank in zip(scores, ranks)]
    return {"ranks": mean_ranks, "tests": tests}


def _verdict(test: Record, pairs: int) -> str:
    a, b, wins, losses = (test[key] for key in ("first", "second", "wins", "losses"))
    if test["winner"] == b or (test["winner"] is None and losses > wins):
        a, b, wins, losses = b, a, losses, wins
    adjusted = f", adjusted for {pairs} pairs" * (pairs > 1)
    lead = f"{a} leads on {wins} and trails on {losses} (signed-rank p = {test['p']:.2g}{adjusted})"
    if test["winner"]:
        return f"Across the data sets, {a} beats {b}: {lead}."
    return f"These data sets cannot tell {a} and {b} apart: {lead}."
