"""A study's tables, from the results of its methods."""

from itertools import combinations, product

import numpy as np

from ...basics.functions import plain
from ...operations.outcome import is_collapsed
from ..estimation.estimates import Estimate
from ..estimation.intervals import LEVEL
from ..fitting.jobs import Experiment, fell_short
from ..fitting.results import Results
from ..methods.methods import Method
from ..methods.ours import Ours
from ..methods.search_space import Place
from ..records import Record, Tables
from ..scoring import geometry
from ..scoring.predictions import Predictions
from ..scoring.scores import OUTSIDE, HeldOut
from ..solutions import summary
from ..splitting.protocol import Protocol

# A tuned parameter gets a column of its own, so it cannot have one of these names.
_COLUMNS = """formulation kind solver form status objective lower_bound gap n_iter seconds polished
    solver_gap support features outside_hull furthest active has_hull not_optimal uncertified
    failed_folds folds fold first second distance disagree disagreeing_rows coincide collapsed
    inner_score"""


def grid_parameters(methods: list[Method], metrics: tuple[str, ...]) -> tuple[str, ...]:
    """The parameters, other than C and gamma, that get a column in the main table."""
    names: dict[str, None] = {}
    for method in methods:
        for name, values in method.grid.items():
            is_score = name.removesuffix("_low").removesuffix("_high") in metrics
            if name in _COLUMNS.split() or name.startswith("held_out_") or is_score:
                raise ValueError(
                    f"The study's tables have a column {name!r} already, so grid cannot tune a "
                    "parameter of that name. Rename it, or put the classifier in a pipeline."
                )
            # A single hull cost is part of the method's name.
            if name not in ("C", "gamma") and (name != "hull_cost" or len(values) > 1):
                names[name] = None
    return tuple(names)


class Tabulator:
    def __init__(self, experiment: Experiment, protocol: Protocol, parameters: tuple[str, ...]):
        self._sample, self._scoring, self._protocol = (
            experiment.sample,
            experiment.scoring,
            protocol,
        )
        timed = protocol.outer[0][0] if experiment.timed_rows is None else experiment.timed_rows
        self._fitted_rows = experiment.sample.fitted(timed)
        self._unset = dict.fromkeys(["hull_cost", "gamma", "C", *parameters])
        self._estimates: dict[tuple[object, ...], Estimate] = {}

    def tables(self, everyone: list[Results], against: str | None) -> Tables:
        ran = [each for each in everyone if each.folds]
        pairs = [
            (a, b)
            for a, b in combinations(ran, 2)
            if against in (None, a.method.name, b.method.name)
        ]
        return {
            "fits": [row for each in everyone for row in self._fits(each)],
            "pairs": [row for pair in combinations(everyone, 2) for row in self._pairs(*pair)],
            "tuned": [self._tuned(each) for each in ran],
            "recall": [row for each in ran for row in self._recall(each)],
            "differences": [row for pair in pairs for row in self._differences(*pair, len(pairs))],
            "folds": [row for each in ran for row in self._folds(each)],
            "failures": [
                {"formulation": each.method.name, "fold": fold, "error": error}
                for each in everyone
                for fold, error in each.errors.items()
            ],
        }

    def _fits(self, results: Results) -> list[Record]:
        records = []
        for k, fit in sorted(results.cold_fits.items()):
            trials = results.trials_at(k)
            short = sum(trial.not_optimal for trial in trials)
            if self._protocol.timed_rows is not None:  # otherwise this very fit is among the trials
                short += fell_short(fit.solution)
            record = summary(fit.solution) | self._names(results, k)
            record |= {"seconds": fit.seconds, "support": fit.support, "not_optimal": short}
            record |= {"inner_score": _finite(results.inner_score(k)), "folds": len(trials)}
            record["features"] = geometry.features(fit.solution)
            record["collapsed"] = fit.solution is not None and is_collapsed(fit.solution)
            record |= geometry.describe(fit.solution, len(self._fitted_rows))
            records.append(record | self._held_out([trial.held_out for trial in trials]))
        return records

    def _tuned(self, results: Results) -> Record:
        fit = results.cold_fits.get(results.usual)
        trials = [trial for fold in results.folds.values() for trial in fold.values()]
        return {
            **self._names(results, results.usual),
            "folds": len(results.folds),
            **self._held_out([results.tuned(fold) for fold in results.folds]),
            "has_hull": fit is not None and geometry.has_hull(fit.solution),
            "support": fit and fit.support,
            "features": fit and geometry.features(fit.solution),
            "seconds": fit and fit.seconds,
            "not_optimal": results.not_optimal,
            "failed_folds": results.failed_folds,
            "uncertified": any(trial.uncertified for trial in trials),
        }

    def _folds(self, results: Results) -> list[Record]:
        records = []
        for fold in results.folds:
            tuned, trials = results.tuned(fold), results.folds[fold].values()
            record = self._names(results, results.chosen(fold)) | {"fold": fold}
            for metric in (*self._scoring.metrics, OUTSIDE):
                record[metric] = _finite(tuned.scores.get(metric))
            record |= geometry.distances_outside(tuned.predictions)
            record["not_optimal"] = sum(trial.not_optimal for trial in trials)
            records.append(record | {"seconds": sum(trial.seconds for trial in trials)})
        return records

    def _recall(self, results: Results) -> list[Record]:
        pooled = Predictions.pooled([results.tuned(fold).predictions for fold in results.folds])
        names = self._names(results, results.usual)
        names = {key: names[key] for key in ("formulation", "hull_cost")}
        records = []
        for label in np.unique(self._sample.y).tolist():
            weights = pooled.weights * (pooled.truth == label)
            recall = float(np.average(pooled.right, weights=weights)) if weights.any() else None
            records.append(names | {"class": label, "recall": recall})
        return records

    def _pairs(self, a: Results, b: Results) -> list[Record]:
        """A record for any two settings that agree in the parameters that both methods have.

        Settings that only some folds have tried are left out.
        """
        if not (isinstance(a.method, Ours) and isinstance(b.method, Ours)):
            return []
        records, shared = [], sorted(a.folds.keys() & b.folds.keys())
        # Two methods may differ in a parameter that neither tunes, as two hull costs do.
        common = (a.method.kept | a.method.grid).keys() & (b.method.kept | b.method.grid).keys()
        matched = [
            key for key in common if any(len(x.method.grid.get(key, ())) > 1 for x in (a, b))
        ]
        for j, k in product(*map(_tried_by_all_folds, (a, b))):
            first, second = _setting(a, j), _setting(b, k)
            differing = [key for key in common if first[key] != second[key]]
            if not set(differing).isdisjoint(matched):
                continue
            held = [(a.folds[i][j].held_out, b.folds[i][k].held_out) for i in shared]
            disagreement = float(np.mean([_disagreement(*each) for each in held])) if held else None
            record: Record = {"first": a.method.name, "second": b.method.name}
            record |= self._unset | first | second | dict.fromkeys(differing)
            record["held_out_disagreement"] = disagreement
            solutions = a.cold_fits[j].solution, b.cold_fits[k].solution
            records.append(record | geometry.contrast(*solutions, self._fitted_rows))
        return records

    def _differences(self, a: Results, b: Results, pairs: int) -> list[Record]:
        records, shared = [], sorted(a.folds.keys() & b.folds.keys())
        sound = not any(each.not_optimal or each.failed_folds for each in (a, b))
        for metric in self._scoring.metrics if shared else ():
            first, second = (self._of_tuned(metric, x, shared) for x in (a, b))
            (low, high, p), winner = first.difference(second, pairs), None
            if sound and self._protocol.ranks_methods and p is not None and p < LEVEL:
                winner = a.method.name if first.score > second.score else b.method.name
            records.append(
                {
                    "first": a.method.name,
                    "second": b.method.name,
                    "metric": metric,
                    "difference": _finite(first.score - second.score),
                    "low": low,
                    "high": high,
                    "p": p,
                    "winner": winner,
                    "folds": len(shared),
                }
            )
        return records

    def _names(self, results: Results, k: Place) -> Record:
        """The method, and its setting at this place."""
        formulation = getattr(results.method, "formulation", None)
        kind = formulation if isinstance(formulation, str) else None
        names = {"formulation": results.method.name, "kind": kind}
        return names | self._unset | _setting(results, k)

    def _held_out(self, folds: list[HeldOut]) -> Record:
        """Each score with its interval, and the distances outside the hull."""
        record: Record = {}
        for metric in (*self._scoring.metrics, OUTSIDE):
            score, ends = None, None
            if folds and metric in folds[0].scores:
                estimate = Estimate(self._scoring, metric, folds, self._protocol)
                score, ends = _finite(estimate.score), estimate.interval
            low, high = ends or (None, None)
            record |= {metric: score, f"{metric}_low": low, f"{metric}_high": high}
        pooled = Predictions.pooled([each.predictions for each in folds]) if folds else None
        return record | geometry.distances_outside(pooled)

    def _of_tuned(self, metric: str, results: Results, folds: list[int]) -> Estimate:
        """It is kept for all pairs of its method."""
        if (key := (metric, results.method.name, *folds)) not in self._estimates:
            held_out = [*map(results.tuned, folds)]
            self._estimates[key] = Estimate(self._scoring, metric, held_out, self._protocol)
        return self._estimates[key]


def _setting(results: Results, k: Place) -> Record:
    setting = results.method.kept | results.space.setting(k)
    return {key: plain(value) for key, value in setting.items()}


def _tried_by_all_folds(results: Results) -> list[Place]:
    return [k for k in sorted(results.cold_fits) if len(results.trials_at(k)) == len(results.folds)]


def _disagreement(a: HeldOut, b: HeldOut) -> float:
    differ = a.predictions.outputs["predict"] != b.predictions.outputs["predict"]
    return float(np.average(differ, weights=a.predictions.weights))


def _finite(value: float | None) -> float | None:
    return value if value is not None and np.isfinite(value) else None
