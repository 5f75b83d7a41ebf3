"""The outer and inner splits of a study's sample, and which of its rows depend on each other."""

from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ...basics import checks
from ...basics.coding import Array
from ...data.equal_rows import first_copies
from .sample import Sample
from .splits import Split, copies_note, is_splitter, joined, splits, training_samples

FOLDS, REPEATS, SAMPLES = 5, 3, 15


class Protocol:
    """Folds, one test set, or repeated training samples. All splits are indices into the sample.

    :ivar overlap: the correlation that the outer splits' shared rows add to the variance of their
        mean. It is n_test/n_train for folds, and n/(N − n) for samples of n rows out of N.
    """

    def __init__(
        self,
        sample: Sample,
        folds: Any,
        repeats: int | None,
        train_size: int | None,
        inner_folds: Any,
        groups: Any,
        seed: int,
    ):
        _require_one_protocol(sample, folds, repeats, train_size, inner_folds)
        self._sample, self._inner_folds, self._seed = sample, inner_folds, seed
        self._groups = None if groups is None else checks.labels(groups, sample.n, "groups")
        self.is_sampled = train_size is not None
        rows, test = np.arange(sample.n), np.arange(sample.n, len(sample.y))
        # A splitter of the user's own decides whether equal rows may be parted.
        if is_splitter(inner_folds if sample.has_test_set else folds):
            self._copies = rows
        else:
            self._copies = first_copies(sample.X[: sample.n], precomputed=sample.precomputed)

        if train_size is not None:
            repeats = checks.count("repeats", SAMPLES if repeats is None else repeats, 2)
            drawn = self._samples(sample.present(rows), train_size, repeats)
            self.outer = [(train, test if len(test) else left) for train, left in drawn]
            left = np.mean([len(left) for _, left in drawn])
            self.overlap = float((len(sample.present(rows)) - left) / left)
        elif sample.has_test_set:
            self.outer, self.overlap = [(sample.present(rows), test)], 0.0
        else:
            # The user's own splits may be indices into all rows, with those of weight 0.
            rows = rows if is_splitter(folds) else sample.present(rows)
            repeats = checks.count("repeats", REPEATS if repeats is None else repeats)
            self.outer = self._split("folds", FOLDS if folds is None else folds, rows, repeats)
            train, held = np.sum([[len(train), len(held)] for train, held in self.outer], axis=0)
            self.overlap = float(held / train) if self.ranks_methods else 0.0

    def inner(self, train: Array) -> list[Split]:
        try:
            return self._split("inner_folds", self._inner_folds, train)
        except ValueError as error:
            if not self.is_sampled:
                raise
            raise ValueError(
                f"A training sample of {len(train):,} rows cannot be split for tuning. Raise "
                f"train_size, or change inner_folds. ({error})"
            ) from None

    @property
    def n_groups(self) -> int | None:
        return None if self._groups is None else int(self._clusters.max()) + 1

    @property
    def ranks_methods(self) -> bool:
        """One training set gives one model of each method, and says nothing of how those vary."""
        return len(self.outer) > 1

    @property
    def timed_rows(self) -> Array | None:
        """Those of the cold fits. None beside one test set, where the outer fit is the cold one."""
        if self.is_sampled:
            return self.outer[0][0]
        return None if self._sample.has_test_set else np.arange(self._sample.n)

    @cached_property
    def clusters(self) -> Array:
        """A number for each row that is scored, which copies and the rows of a group share."""
        return np.arange(len(self._sample.y)) if self._sample.has_test_set else self._clusters

    @property
    def notes(self) -> list[str]:
        return copies_note(self._copies)

    def __str__(self) -> str:
        train, held = self.outer[0]
        if self.is_sampled:
            scored = f"{len(held):,} test rows" if self._sample.has_test_set else "held-out rows"
            return f"{scored}, with {len(self.outer)} training samples of {len(train):,} rows"
        if self.ranks_methods:
            return f"{len(self.outer)} held-out folds"
        return f"{len(held):,} test rows"

    @property
    def _clusters(self) -> Array:
        return self._copies if self._groups is None else joined(self._groups, self._copies)

    def _samples(self, rows: Array, train_size: Any, repeats: int) -> list[Split]:
        y = self._sample.y[rows]
        size = checks.count("train_size", train_size, len(np.unique(y)))
        if 2 * size > len(rows):
            raise ValueError(
                f"train_size={size:,} is over half of the {len(rows):,} rows, so the samples would "
                f"be too alike. Pass at most {len(rows) // 2:,}, or drop it and use folds."
            )
        drawn = training_samples(size, y, self._clusters[rows], self._seed, repeats)
        if not all(len(left) for _, left in drawn):
            raise ValueError(
                "A training sample has rows of every group or set of equal rows, so none are left. "
                "Lower train_size."
            )
        if any(len(np.unique(y[train])) < len(np.unique(y)) for train, _ in drawn):
            raise ValueError(
                f"A training sample of {size:,} rows lacks a class, since it takes whole groups or "
                "sets of equal rows. Raise train_size, or drop it and use folds."
            )
        return [(rows[train], rows[left]) for train, left in drawn]

    def _split(self, name: str, folds: Any, rows: Array, repeats: int = 1) -> list[Split]:
        sample, groups = self._sample, None if self._groups is None else self._groups[rows]
        X, y, copies = sample.X[rows], sample.y[rows], self._copies[rows]
        found = splits(name, folds, X, y, copies, self._seed, groups, repeats)
        found = [(sample.present(rows[train]), sample.present(rows[held])) for train, held in found]
        if not all(len(train) and len(held) for train, held in found):
            raise ValueError(f"One of {name} has only rows of weight 0 on one side: drop those.")
        return found


def _require_one_protocol(
    sample: Sample, folds: Any, repeats: Any, train_size: Any, inner_folds: Any
) -> None:
    if not (isinstance(inner_folds, Real) or hasattr(inner_folds, "split")):
        raise ValueError("inner_folds splits each training fold anew: pass a number or a splitter.")
    if folds is not None and (sample.has_test_set or train_size is not None):
        raise ValueError(
            f"{'A test set' if sample.has_test_set else 'train_size'} takes the place of folds: "
            "drop one of the two. To set the folds that tune, pass inner_folds."
        )
    if repeats is not None and sample.has_test_set and train_size is None:
        raise ValueError(
            "A test set has one training set, so there is nothing to repeat. Drop repeats, or pass "
            "train_size to draw that many training samples."
        )
