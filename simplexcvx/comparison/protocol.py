"""The outer and inner splits of a study's sample, and which of its rows depend on each other."""

from numbers import Real
from typing import Any

import numpy as np

from ..basics import checks
from ..basics.coding import Array
from .sample import Sample
from .splits import Split, copies_note, first_copies, is_splitter, joined, splits

FOLDS, REPEATS = 5, 3


class Protocol:
    """All splits are indices into the sample."""

    def __init__(
        self, sample: Sample, folds: Any, repeats: int, inner_folds: Any, groups: Any, seed: int
    ):
        if not (isinstance(inner_folds, Real) or hasattr(inner_folds, "split")):
            raise ValueError(
                "inner_folds splits each training fold anew: pass a number or a splitter."
            )
        self._sample, self._inner_folds, self._seed = sample, inner_folds, seed
        self._groups = None if groups is None else checks.labels(groups, sample.n, "groups")
        rows = np.arange(sample.n)
        # A splitter of the user's own decides whether equal rows may be parted.
        if is_splitter(inner_folds if sample.has_test_set else folds):
            self._copies = rows
        else:
            self._copies = first_copies(sample.X[: sample.n], precomputed=sample.precomputed)

        if sample.has_test_set:
            if not (isinstance(folds, Real) and (folds, repeats) == (FOLDS, REPEATS)):
                raise ValueError(
                    "A test set takes the place of folds and repeats: drop them. To set the folds "
                    "that tune, pass inner_folds."
                )
            self.outer = [(sample.present(rows), np.arange(sample.n, len(sample.y)))]
        else:
            # The user's own splits may be indices into all rows, with those of weight 0.
            rows = rows if is_splitter(folds) else sample.present(rows)
            self.outer = self._split("folds", folds, rows, checks.count("repeats", repeats))

    def inner(self, train: Array) -> list[Split]:
        return self._split("inner_folds", self._inner_folds, train)

    @property
    def clusters(self) -> Array:
        """A number for each row of the sample, which copies and the rows of a group share."""
        if self._sample.has_test_set:
            return np.arange(len(self._sample.y))
        return self._copies if self._groups is None else joined(self._groups, self._copies)

    @property
    def overlap(self) -> float:
        """n_test/n_train, for several folds."""
        train, held = np.sum([[len(train), len(held)] for train, held in self.outer], axis=0)
        return float(held / train) if len(self.outer) > 1 else 0.0

    @property
    def notes(self) -> list[str]:
        return copies_note(self._copies)

    def __str__(self) -> str:
        if len(self.outer) > 1:
            return f"{len(self.outer)} held-out folds"
        return f"{len(self.outer[0][1]):,} test rows"

    def _split(self, name: str, folds: Any, rows: Array, repeats: int = 1) -> list[Split]:
        sample, groups = self._sample, None if self._groups is None else self._groups[rows]
        X, y, copies = sample.X[rows], sample.y[rows], self._copies[rows]
        found = splits(name, folds, X, y, copies, self._seed, groups, repeats)
        found = [(sample.present(rows[train]), sample.present(rows[held])) for train, held in found]
        if not all(len(train) and len(held) for train, held in found):
            raise ValueError(f"One of {name} has only rows of weight 0 on one side: drop those.")
        return found
