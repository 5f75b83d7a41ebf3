"""How often a study names a false winner, and how often its intervals cover. It needs no data.

Each trial draws new rows and runs `sx.study` on them. Every method has its own block of features,
which holds a noisy score for each class. Half of the noise is shared among the methods.
"""

import argparse
import warnings
from collections import defaultdict

import numpy as np
from common import header, row
from joblib import Parallel, delayed
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

import simplexcvx as sx

EVEN, RARE, MANY = (50, 50, 50), (200, 200, 5), (60,) * 9 + (5,)  # the sizes of the classes
SKILLS = {"weak": (1.6, 1.2), "strong": (3.5, 2.5)}  # of two methods, in units of the noise
PROTOCOLS = {"test set": None, "3 folds": (3, 1), "5 folds × 3": (5, 3)}
SCORERS = ("f1_macro", "neg_log_loss", "roc_auc_ovr")
HULL = "held_out_outside_hull"


class OnBlock(ClassifierMixin, BaseEstimator):
    """The nearest class mean, or the nearest row, in one block of the features."""

    def __init__(self, block=0, nearest="mean"):
        self.block, self.nearest = block, nearest

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        members = [self._own(X)[y == label] for label in self.classes_]
        means = [each.mean(axis=0, keepdims=True) for each in members]
        self.prototypes_ = means if self.nearest == "mean" else members
        return self

    def predict_proba(self, X):
        X = self._own(X)
        closeness = [(X @ P.T - (P**2).sum(axis=1) / 2).max(axis=1) for P in self.prototypes_]
        return softmax(np.transpose(closeness), axis=1)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _own(self, X):
        T = len(self.classes_)
        return X[:, self.block * T : (self.block + 1) * T]


def draw(rng, sizes, skills):
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    own = np.eye(len(sizes))[y]
    shared, *noises = rng.normal(size=(len(skills) + 1, *own.shape)) / np.sqrt(2)
    return np.hstack([skill * own + shared + noise for skill, noise in zip(skills, noises)]), y


def fixed_training_rows(sizes, skills):
    """On a test set the models are given, so every trial trains on the same rows."""
    return draw(np.random.default_rng(0), [30] * len(sizes), skills)


def study(seed, sizes, skills, protocol, methods, training=None, **options):
    X, y = draw(np.random.default_rng([1, seed]), sizes, skills)
    if PROTOCOLS[protocol] is None:
        training = training or fixed_training_rows(sizes, skills)
        return sx.study(*training, formulations=methods, test=(X, y), **options)
    folds, repeats = PROTOCOLS[protocol]
    return sx.study(X, y, formulations=methods, folds=folds, repeats=repeats, seed=seed, **options)


def names_a_winner(seed, sizes, count, protocol, nearest, scoring):
    """The methods are equally good: on a test set, they are even trained on equal blocks."""
    methods = {f"method {k}": OnBlock(k, nearest) for k in range(count)}
    X, y = fixed_training_rows(sizes, [1.6])
    training = np.tile(X, count), y
    found = study(seed, sizes, [1.6] * count, protocol, methods, training, scoring=scoring)
    return any(x["winner"] for x in found.to_records("differences") if x["metric"] == scoring)


def true_scores(sizes, skills, protocol, fit, scorers):
    """On many new rows. For folds, the mean over training sets of the size that a fold has."""
    rng, scores = np.random.default_rng(2), defaultdict(list)
    folds = PROTOCOLS[protocol] and PROTOCOLS[protocol][0]
    given = None if folds else fit(*fixed_training_rows(sizes, skills))
    for _ in range(300):
        if folds:
            exact = np.array(sizes) * (folds - 1) / folds
            models = fit(*draw(rng, (exact + rng.random(len(sizes))).astype(int), skills))
        X, y = draw(rng, 20 * np.array(sizes), skills)
        for name, scorer in scorers.items():
            scores[name].append([scorer(model, X, y) for model in given or models])
    return {name: np.mean(values, axis=0) for name, values in scores.items()}


def covers(seed, truth, *scenario, **options):
    """For each metric: whether each interval that is shown covers, the difference's last."""
    found, covered = study(seed, *scenario, **options), {}
    for metric, scores in truth.items():
        ends = [(x[f"{metric}_low"], x[f"{metric}_high"]) for x in found.to_records("tuned")]
        pairs = [x for x in found.to_records("differences") if x["metric"] == metric]
        ends += [(x["low"], x["high"]) for x in pairs]
        values = [*scores, scores[0] - scores[-1]]
        covered[metric] = [
            np.nan if low is None else low <= value <= high
            for (low, high), value in zip(ends, values)
        ]
    return covered


def trials(count, function, *args, **kwargs):
    return Parallel(-1)(delayed(function)(seed, *args, **kwargs) for seed in range(count))


def false_winners(count):
    header("rows", "scored on", "learner", "score", "2 methods", "3", "8")
    cases = [(EVEN, "mean", "accuracy"), (EVEN, "row", "accuracy")]
    cases += [(RARE, "mean", "balanced_accuracy"), (RARE, "mean", "f1_macro")]
    for sizes, nearest, scoring in cases:
        for protocol in PROTOCOLS:
            runs = count // 4 if scoring in SCORERS else count
            found = (
                trials(runs, names_a_winner, sizes, methods, protocol, nearest, scoring)
                for methods in (2, 3, 8)
            )
            shares = [f"{100 * np.mean(each):.1f}" for each in found]
            row(classes(sizes), protocol, f"nearest {nearest}", scoring, *shares)


def coverage(count):
    """Each cell is the least coverage of three intervals: two methods', and their difference's."""
    metrics = ("accuracy", "balanced_accuracy", *SCORERS)
    header("rows", "methods", "scored on", *metrics, "share outside the hull")
    methods = {"a": OnBlock(0), "b": OnBlock(1)}

    def fit(X, y):
        return [OnBlock(block).fit(X, y) for block in (0, 1)]

    def fit_relaxed(X, y):
        warnings.simplefilter("ignore", sx.ModelWarning)
        return [sx.SHProblem(X, y, constraint="relaxed", gamma=0.3).solve()]

    for sizes in (EVEN, RARE, MANY):
        for strength, skills in SKILLS.items():
            for protocol in PROTOCOLS:
                scenario, cells = (sizes, skills, protocol), []
                truth = true_scores(*scenario, fit, {name: get_scorer(name) for name in metrics})
                for metric in metrics:
                    runs = count // 4 if metric in SCORERS else count
                    wanted = {metric: truth[metric]}
                    found = trials(runs, covers, wanted, *scenario, methods, scoring=metric)
                    cells.append(least([each[metric] for each in found]))
                if sizes == EVEN:
                    outside = {HULL: lambda model, X, _: np.mean(model.outside_hull(X) > 1e-4)}
                    truth = true_scores(*scenario, fit_relaxed, outside)
                    found = trials(
                        count // 4, covers, truth, *scenario, "sh-relaxed", Cs=[1], gamma=0.3
                    )
                    cells.append(least([each[HULL] for each in found]))
                row(classes(sizes), strength, protocol, *cells)


def least(covered):
    shown = ~np.isnan(np.array(covered, dtype=float))
    missing = "" if shown.all() else f" ({100 * (1 - shown.mean()):.0f} % not shown)"
    return f"{100 * np.nanmean(np.array(covered, dtype=float), axis=0).min():.1f}{missing}"


def classes(sizes):
    values, counts = np.unique(sizes, return_counts=True)
    return " + ".join(
        f"{n} × {size}" if n > 1 else f"{size}" for size, n in zip(values[::-1], counts[::-1])
    )


if __name__ == "__main__":
    tables = {"winners": false_winners, "coverage": coverage}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="a quarter of it for slow scores")
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    args = parser.parse_args()
    for name in args.only:
        tables[name](args.trials)
        print()
