"""A study's tables, from the outcomes of its folds."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ..coding import Array
from ..solution import Solution
from . import geometry, scores
from .folds import HeldOut, Outcome, Plan
from .methods import Method, Ours
from .report import Record
from .solutions import summary
from .splits import Split

Tables = dict[str, list[Record]]


@dataclass(frozen=True)
class Results:
    """One method's."""

    method: Method
    folds: dict[int, Outcome]  # those that did not fail
    solutions: list[Solution | None]  # on all rows, along the grid; empty if that failed

    @property
    def names(self) -> Record:
        return {"formulation": self.method.name, "hull_cost": self.method.hull_cost}


class Tabulator:
    def __init__(self, plan: Plan, outer: list[Split]):
        self._plan, self._truths = plan, [plan.y[held] for _, held in outer]
        sizes = np.sum([[len(train), len(held)] for train, held in outer], axis=0)
        self._held_rows = len(np.unique(np.concatenate([held for _, held in outer])))
        self._overlap = 0.0 if plan.one_split else float(sizes[1] / sizes[0])

    def tables(self, everyone: list[Results]) -> Tables:
        ran, pairs = [each for each in everyone if each.folds], [*combinations(everyone, 2)]
        return {
            "fits": [row for each in everyone for row in self._fits(each)],
            "pairs": [row for pair in pairs for row in self._pairs(*pair)],
            "tuned": [self._tuned(each) for each in ran],
            "recall": [row for each in ran for row in self._recall(each)],
            "differences": [row for pair in pairs for row in self._differences(*pair)],
            "folds": [row for each in ran for row in self._folds(each)],
        }

    @property
    def lacks_classes(self) -> bool:
        """Whether some held-out fold has fewer classes than they have together."""
        counts = [len(np.unique(truth)) for truth in (np.concatenate(self._truths), *self._truths)]
        return min(counts) < counts[0]

    def _fits(self, results: Results) -> list[Record]:
        records = []
        for k, (setting, solution) in enumerate(zip(results.method.grid, results.solutions)):
            record = summary(solution) | results.names | setting._asdict()
            record |= geometry.describe(solution, self._plan.n)
            records.append(
                record | self._held_out([each.grid[k] for each in results.folds.values()])
            )
        return records

    def _tuned(self, results: Results) -> Record:
        choices = Counter(sorted(outcome.chosen for outcome in results.folds.values()))
        usual = results.method.grid[choices.most_common(1)[0][0]]
        record = results.names | usual._asdict() | {"folds": len(results.folds)}
        return record | self._held_out([outcome.tuned for outcome in results.folds.values()])

    def _folds(self, results: Results) -> list[Record]:
        return [
            results.names
            | {"fold": i}
            | results.method.grid[outcome.chosen]._asdict()
            | outcome.tuned.scores
            | geometry.held_out([outcome.tuned.beyond])
            | {"not_optimal": outcome.not_optimal, "seconds": outcome.seconds}
            for i, outcome in results.folds.items()
        ]

    def _recall(self, results: Results) -> list[Record]:
        truth = np.concatenate([self._truths[i] for i in results.folds])
        right = np.concatenate([each.tuned.predicted for each in results.folds.values()]) == truth
        return [
            results.names | {"class": label, "recall": _mean(right[truth == label])}
            for label in np.unique(self._plan.y).tolist()
        ]

    def _pairs(self, a: Results, b: Results) -> list[Record]:
        if not (isinstance(a.method, Ours) and isinstance(b.method, Ours)):
            return []
        records, shared = [], sorted(a.folds.keys() & b.folds.keys())
        for k, (setting, *solutions) in enumerate(zip(a.method.grid, a.solutions, b.solutions)):
            held = [(a.folds[i].grid[k].predicted, b.folds[i].grid[k].predicted) for i in shared]
            record = {"first": a.method.name, "second": b.method.name} | setting._asdict()
            record["held_out_disagreement"] = _mean([np.mean(x != z) for x, z in held])
            records.append(record | geometry.contrast(solutions, self._plan.n))
        return records

    def _differences(self, a: Results, b: Results) -> list[Record]:
        records, shared = [], sorted(a.folds.keys() & b.folds.keys())
        first, second = ([each.folds[i].tuned for i in shared] for each in (a, b))
        for metric in self._plan.scoring.metrics if shared else ():
            gain = np.mean([x.scores[metric] - z.scores[metric] for x, z in zip(first, second)])
            gains = self._values(first, metric) - self._values(second, metric)
            low, high = scores.paired_interval(metric, float(gain), gains, self._overlap)
            record = {"first": a.method.name, "second": b.method.name, "metric": metric}
            figures = {"difference": float(gain), "low": low, "high": high}
            records.append(record | figures | {"folds": len(shared)})
        return records

    def _held_out(self, folds: list[HeldOut]) -> Record:
        """Each score with its interval, and the hull."""
        record: Record = {}
        for metric in self._plan.scoring.metrics:
            score = _mean([each.scores[metric] for each in folds])
            ends: tuple[Any, Any] = None, None
            if score is not None:
                values = self._values(folds, metric)
                ends = scores.interval(metric, score, values, self._overlap, self._held_rows)
            record |= {metric: score, f"{metric}_low": ends[0], f"{metric}_high": ends[1]}
        return record | geometry.held_out([each.beyond for each in folds], self._overlap)

    def _values(self, folds: list[HeldOut], metric: str) -> Array:
        """Those whose spread gives an interval."""
        if self._plan.one_split:
            return folds[0].samples[metric]
        return np.array([each.scores[metric] for each in folds])


def _mean(values: Any) -> float | None:
    return float(np.mean(values)) if len(values) else None
