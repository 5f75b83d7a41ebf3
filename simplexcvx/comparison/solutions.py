"""Solutions side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..basics import checks, display
from ..solution import Solution
from .report import Record, columns, tabulate

_PRINTED = (
    "formulation solver form polished status objective gap score_difference agreement accuracy "
    "seconds"
)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns. It prints as a table."""

    _records: list[Record]

    def to_records(self) -> list[Record]:
        """One dict per solution, as ``pandas.DataFrame`` takes them."""
        return [dict(record) for record in self._records]

    def __repr__(self) -> str:
        return tabulate(self._records, _PRINTED.split())

    def _repr_html_(self) -> str:
        return display.as_html(columns(self._records, _PRINTED.split()))


def summary(solution: Solution | None) -> Record:
    names = "formulation C solver form status objective lower_bound gap n_iter seconds"
    names += " polished solver_gap"
    return {name: solution and getattr(solution, name) for name in names.split()}


def compare(*solutions: Solution, X: Any = None, y: Any = None) -> Comparison:
    """Set each solution against the first: the largest score difference, and the agreement.

    :param X: the rows to compare on. By default, the training rows.
    :param y: their labels, for the accuracy.
    """
    if not solutions or not all(isinstance(solution, Solution) for solution in solutions):
        raise ValueError("compare takes solutions, one per argument: compare(a, b).")
    if X is None and not all(len(each.scores) for each in solutions):
        raise ValueError("A linear model from `simplexcvx fit` keeps no training rows: pass X=.")
    first = solutions[0]
    scores = [each.scores if X is None else each.decision_function(X) for each in solutions]
    for solution, own in zip(solutions, scores):
        if own.shape != scores[0].shape or solution.classes.tolist() != first.classes.tolist():
            raise ValueError(
                "The solutions differ in their classes or training rows. Compare solutions of the "
                "same classes, and pass X= if their rows differ."
            )
    truth = None if y is None else checks.labels(y, len(scores[0]))
    if truth is not None and set(truth.tolist()).isdisjoint(first.classes.tolist()):
        raise ValueError(
            f"y has none of the classes {first.classes.tolist()}: pass the same labels."
        )
    records = []
    for solution, own in zip(solutions, scores):
        best = own.argmax(axis=1)
        records.append(
            summary(solution)
            | {
                "score_difference": float(np.abs(own - scores[0]).max()),
                "agreement": float(np.mean(best == scores[0].argmax(axis=1))),
                "accuracy": None if y is None else float(np.mean(first.classes[best] == truth)),
            }
        )
    return Comparison(records)
