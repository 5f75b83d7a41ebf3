"""Solutions side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from html import escape
from math import isclose
from typing import Any

import numpy as np

from ..basics import checks, display, fingerprint
from ..solution import Solution, has_our_model, title_of
from .records import Record, columns

PRINTED = "formulation solver form polished status objective gap score_difference agreement"
PRINTED += " accuracy seconds"
#: These parameters say how a solution came about. The fingerprint shows if the problems differ.
HOW = ["tol", "given", "builder", "builder_keywords", "loss_keywords", "solved_by_builder"]


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns. It prints as a table, which ends with the verdict of `agree`."""

    _records: list[Record]
    _objection: str | None
    _optimum: tuple[float, float]  # the best bounds

    @property
    def agree(self) -> bool:
        """Whether all solutions are of one problem and ``"optimal"``, and their bounds overlap."""
        return self._objection is None

    def to_records(self) -> list[Record]:
        """One dict per solution, as ``pandas.DataFrame`` takes them."""
        return [dict(record) for record in self._records]

    def __repr__(self) -> str:
        return f"{display.as_text(self._columns())}\n{verdict(self)}"

    def _repr_html_(self) -> str:
        return f"<div>{display.as_html(self._columns())}<p>{escape(verdict(self))}</p></div>"

    def _columns(self) -> list[display.Column]:
        first, *rest = PRINTED.split()
        several = len({record["C"] for record in self._records}) > 1
        if any(record["objective"] is None for record in self._records):
            rest.insert(rest.index("gap"), "lower_bound")
        return columns(self._records, [first, *["C"] * several, *rest])


def verdict(comparison: Comparison) -> str:
    if comparison._objection:
        return f"The solutions are not shown to agree. {comparison._objection}"
    down, up = (Context(8, side).create_decimal for side in (ROUND_FLOOR, ROUND_CEILING))
    lower, upper = down(comparison._optimum[0]), up(comparison._optimum[1])
    return f"The solutions agree: all are optimal, and the optimum is in [{lower}, {upper}]."


def _objection(solutions: Sequence[Solution]) -> str | None:
    """Why the solutions do not confirm each other, if they do not."""
    differences = [name for each in solutions[1:] for name in _differences(solutions[0], each)]
    if differences:
        names = ", ".join(dict.fromkeys(differences))
        return f"They solve different problems, which differ in: {names}."
    if short := [f"{s.solver} is {s.status}" for s in solutions if s.status != "optimal"]:
        return f"Not all are optimal: {', '.join(short)}."
    if max(each.lower_bound for each in solutions) > min(each.objective for each in solutions):
        return "Their bounds exclude each other, so their data differ or one bound is wrong."
    return None


def _differences(one: Solution, other: Solution) -> list[str]:
    """An earlier release stored less of a problem. What either lacks is not compared."""
    ours, theirs = (
        {"formulation": each.formulation, "penalty": None} | each.parameters
        for each in (one, other)
    )
    names = [
        name
        for name, value in ours.items()
        if name not in HOW and not _equal(value, theirs.get(name, value))
    ]
    names += ["C"] * (one.C != other.C and "mu" not in names)
    if one.internal.fingerprint and other.internal.fingerprint:
        parts = {
            "the data": fingerprint.OF_DATA,
            "a loss or an extension of yours": fingerprint.OF_USER,
        }
        for name, part in parts.items():
            if not fingerprint.match(
                one.internal.fingerprint[part], other.internal.fingerprint[part]
            ):
                names.append(name)
    return names


def _equal(one: Any, other: Any) -> bool:
    """gamma="scale" is rounded in another way for sparse features."""
    numbers = isinstance(one, float) and isinstance(other, float)
    return isclose(one, other, rel_tol=1e-12) if numbers else one == other


def summary(solution: Solution | None) -> Record:
    names = "formulation C solver form status objective lower_bound gap n_iter seconds"
    names += " polished solver_gap"
    return {name: solution and getattr(solution, name) for name in names.split()}


def compare(*solutions: Solution, X: Any = None, y: Any = None) -> Comparison:
    """Set each solution against the first: the largest score difference, and the agreement.

    The result's `agree` says whether the solutions confirm each other.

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
                "formulation": title_of(solution),
                "score_difference": float(np.abs(own - scores[0]).max()),
                "agreement": float(np.mean(best == scores[0].argmax(axis=1))),
                "accuracy": None if y is None else float(np.mean(first.classes[best] == truth)),
            }
        )
        # A dual point alone has no model, so there is nothing to measure or to compare with.
        unknown = ["objective", "accuracy"] * has_our_model(solution)
        unknown += ["score_difference", "agreement"] * any(map(has_our_model, (solution, first)))
        records[-1] |= dict.fromkeys(unknown)
    optimum = max(x.lower_bound for x in solutions), min(x.objective for x in solutions)
    return Comparison(records, _objection(solutions), optimum)
