"""A study's error rates and its power, by simulation. It needs no data.

Each trial draws new rows and runs `sx.study` on them. Every method has its own block of features,
which holds a noisy score for each class. Half of the noise is shared among the methods.
"""

import argparse
import warnings
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from common import header, row
from joblib import Parallel, delayed
from scipy.optimize import brentq
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import get_scorer

import simplexcvx as sx

# The sizes of the classes.
EVEN, TEN, RARE, MANY = (50, 50, 50), (100, 100, 10), (100, 100, 5), (30,) * 9 + (5,)
WEAK, STRONG = (1.6, 1.2), (3.5, 2.5)  # the skills of two methods, in units of the noise
ACCURACIES = ("accuracy", "balanced_accuracy")
HULL = "held_out_outside_hull"


class Protocol(NamedTuple):
    name: str
    share: float | None  # of the rows that train a model; None beside a test set
    is_sampled: bool = False


TEST_SET, FOLDS = Protocol("a test set", None), Protocol("5 folds × 3", 0.8)
HALF, TENTH = Protocol("samples of a half", 0.5, True), Protocol("samples of a tenth", 0.1, True)


class OnBlock(ClassifierMixin, BaseEstimator):
    """The nearest class mean, or the nearest row, in one block of the features.

    On the share `chance` of all training sets it uses that block, and on the others block 0.
    """

    def __init__(self, block=0, nearest="mean", chance=1.0):
        self.block, self.nearest, self.chance = block, nearest, chance

    def fit(self, X, y):
        self.classes_, self.block_ = np.unique(y), self.block * (1e3 * X.sum() % 1 < self.chance)
        members = [self._own(X)[y == label] for label in self.classes_]
        means = [each.mean(axis=0, keepdims=True) for each in members]
        self.prototypes_ = means if self.nearest == "mean" else members
        return self

    def predict_proba(self, X):
        return softmax(self._closeness(X), axis=1)

    def predict(self, X):
        return self.classes_[self._closeness(X).argmax(axis=1)]

    def _closeness(self, X):
        X = self._own(X)
        return np.transpose([(X @ P.T - (P**2).sum(1) / 2).max(1) for P in self.prototypes_])

    def _own(self, X):
        T = len(self.classes_)
        return X[:, self.block_ * T : (self.block_ + 1) * T]


def draw(rng, sizes, skills):
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    own = np.eye(len(sizes))[y]
    shared, *noises = rng.normal(size=(len(skills) + 1, *own.shape)) / np.sqrt(2)
    return np.hstack([skill * own + shared + noise for skill, noise in zip(skills, noises)]), y


def fixed_training_rows(sizes, skills):
    """On a test set the models are given, so every trial trains on the same rows."""
    return draw(np.random.default_rng(0), [30] * len(sizes), skills)


def study(seed, sizes, skills, protocol, methods, **options):
    X, y = draw(np.random.default_rng([1, seed]), sizes, skills)
    options["formulations"] = {f"method {k}": each for k, each in enumerate(methods)}
    if protocol == TEST_SET:
        return sx.study(*fixed_training_rows(sizes, skills), test=(X, y), **options)
    train_size = int(protocol.share * len(y)) if protocol.is_sampled else None
    return sx.study(X, y, train_size=train_size, seed=seed, **options)


def true_scores(sizes, skills, protocol, fit, scorers, draws=300):
    """On many new rows, and in the mean over training sets of the size that the protocol has."""
    rng, scores = np.random.default_rng(2), defaultdict(list)
    given = fit(*fixed_training_rows(sizes, skills)) if protocol == TEST_SET else None
    for _ in range(draws):
        if given is None:
            exact = np.array(sizes) * protocol.share
            models = fit(*draw(rng, (exact + rng.random(len(sizes))).astype(int), skills))
        X, y = draw(rng, -(-2000 // sum(sizes)) * np.array(sizes), skills)
        for name, scorer in scorers.items():
            scores[name].append([scorer(model, X, y) for model in given or models])
    return {name: np.mean(values, axis=0) for name, values in scores.items()}


def fitting(methods):
    return lambda X, y: [clone(each).fit(X, y) for each in methods]


def accuracy(model, X, y):
    return np.mean(model.predict(X) == y)


def winners(seed, *scenario, scoring="accuracy"):
    found = study(seed, *scenario, scoring=scoring).to_records("differences")
    return [each["winner"] for each in found if each["metric"] == scoring]


def covers(seed, truth, *scenario, **options):
    """For each metric: whether each interval covers, the difference's last."""
    found, covered = study(seed, *scenario, **options), {}
    for metric, scores in truth.items():
        ends = [(x[f"{metric}_low"], x[f"{metric}_high"]) for x in found.to_records("tuned")]
        pairs = [x for x in found.to_records("differences") if x["metric"] == metric]
        ends += [(x["low"], x["high"]) for x in pairs]
        values = [*scores, scores[0] - scores[-1]]
        covered[metric] = [low <= value <= high for (low, high), value in zip(ends, values)]
    return covered


def trials(count, function, *args, **kwargs):
    return Parallel(-1)(delayed(function)(seed, *args, **kwargs) for seed in range(count))


def false_winners(count):
    """The percentage of trials that name any winner among equal methods."""
    header("rows", "scored on", "learner", "score", "2 methods", "3", "8")
    for sizes, protocol, nearest, scoring in [
        (EVEN, FOLDS, "mean", "accuracy"),
        (EVEN, FOLDS, "row", "accuracy"),
        (TEN, FOLDS, "mean", "balanced_accuracy"),
        (RARE, FOLDS, "mean", "balanced_accuracy"),
        (EVEN, HALF, "row", "accuracy"),
        ((200,) * 3, TENTH, "mean", "accuracy"),
    ]:
        cells = []
        for n in (2, 3, 8):
            scenario = sizes, [1.6] * n, protocol, [OnBlock(k, nearest) for k in range(n)]
            found = trials(count, winners, *scenario, scoring=scoring)
            cells.append(percent([any(each) for each in found]))
        row(classes(sizes), protocol.name, f"nearest {nearest}", scoring, *cells)


def skill_behind(points, sizes, protocol, methods):
    """The skill at which the second method trails the first by so many points of accuracy."""

    def excess(skill):
        scenario = sizes, (2.0, skill), protocol, fitting(methods[:2]), {"accuracy": accuracy}
        return -np.diff(true_scores(*scenario, draws=100)["accuracy"])[0] - points / 100

    return brentq(excess, 1.0, 2.0, xtol=3e-3)


def power(count):
    """The first of three methods is better than the others. How often does it beat the second?"""
    header("rows", "scored on", "true difference, in points", "nearest mean", "nearest row")
    samples = Protocol("samples of 200", 0.05, True)
    for n, protocol, points in [(400, FOLDS, 5), (400, FOLDS, 10), (4000, samples, 5)]:
        sizes, cells = (n // 4,) * 4, []
        for nearest in ("mean", "row"):
            methods = [OnBlock(k, nearest) for k in range(3)]
            skills = 2.0, *[skill_behind(points, sizes, protocol, methods)] * 2
            found = trials(count // 2, winners, sizes, skills, protocol, methods)
            cells.append(percent([each[0] == "method 0" for each in found]))
        row(f"{n:,}", protocol.name, points, *cells)


def coverage(count):
    """Each cell is the least coverage of three intervals: two methods', and their difference's."""
    protocols, two = (TEST_SET, FOLDS, HALF), [OnBlock(0), OnBlock(1)]
    header("rows", "methods", "score", *(each.name for each in protocols))

    def lines(sizes, title, skills, methods, metrics, runs, protocols=protocols):
        scorers, cells = {name: get_scorer(name) for name in metrics}, defaultdict(list)
        for protocol in protocols:
            scenario = sizes, skills, protocol
            draws = 3000 if title == "mostly tied" else 300
            truth = true_scores(*scenario, fitting(methods), scorers, draws)
            found = trials(runs, covers, truth, *scenario, methods, scoring=metrics[0])
            for metric in metrics:
                cells[metric].append(least([each[metric] for each in found]))
        for metric in metrics:
            row(classes(sizes), title, metric, *["-"] * (3 - len(protocols)), *cells[metric])

    for sizes in (EVEN, TEN, RARE, MANY):
        for title, skills in {"weak": WEAK, "strong": STRONG}.items():
            lines(sizes, title, skills, two, ACCURACIES, count)
    lines(EVEN, "weak", WEAK, two, ["f1_macro"], count // 4)  # its jackknife is slow
    # The second method is the first one, except on one training set in ten.
    tied = [OnBlock(0), OnBlock(1, chance=0.1)]
    lines(EVEN, "mostly tied", (1.6, 0.8), tied, ["accuracy"], count, protocols[1:])

    def relaxed(X, y):
        warnings.simplefilter("ignore", sx.ModelWarning)
        return [sx.SHProblem(X, y, constraint="relaxed", gamma=0.3).solve()]

    outside, cells = {HULL: lambda model, X, _: np.mean(model.outside_hull(X) > 1e-4)}, []
    for protocol in protocols:
        scenario = EVEN, WEAK, protocol
        truth = true_scores(*scenario, relaxed, outside)
        found = trials(count // 4, covers, truth, *scenario, ["sh-relaxed"], Cs=[1], gamma=0.3)
        cells.append(least([each[HULL] for each in found]))
    row(classes(EVEN), "`sh-relaxed`", "share outside the hull", *cells)


def percent(outcomes):
    return f"{100 * np.mean(outcomes):.1f}"


def least(covered):
    return percent(np.mean(covered, axis=0).min())


def classes(sizes):
    values, counts = np.unique(sizes, return_counts=True)
    return " + ".join(
        f"{n} × {size}" if n > 1 else f"{size}" for size, n in zip(values[::-1], counts[::-1])
    )


if __name__ == "__main__":
    tables = {"power": power, "winners": false_winners, "coverage": coverage}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400, help="half of it for power")
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    args = parser.parse_args()
    for name in args.only:
        tables[name](args.trials)
        print()
