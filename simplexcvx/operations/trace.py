"""A user's own solver, run under our certificate and against its own clock."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any

from ..certificate import CERTIFY, POLISH, Step
from ..driver.driver import Run
from ..driver.ending import Ending, Stop
from ..driver.limits import Limits
from ..solution import Solution
from ..statement import Statement
from . import certify, foreign
from .certify import Verdict

KEYS = ("coef", "intercept", "alpha")


def trace(statement: Statement, iterates: Iterable[Any], name: str, limits: Limits) -> Solution:
    if not isinstance(name, str) or name in ("", CERTIFY, POLISH):
        raise ValueError(f"name must be a name of your own for the solver; got {name!r}.")
    judge = certify.judge_of(statement, limits.tol)
    best: Verdict | None = None
    history: list[Step] = []
    ending = Ending(Stop.FELL_SHORT, f"{name} had no more iterates.")
    for n_iter, (iterate, seconds) in enumerate(_timed(iterates), 1):
        try:
            verdict = judge(*_arguments(iterate, best))
        except foreign.Diverged:
            if best is None:
                raise
            ending = Ending(Stop.FELL_SHORT, f"{name} diverged at its iterate {n_iter}.")
            break
        best = verdict if best is None or verdict.is_optimal(limits.tol) else best.best(verdict)
        bounds = best.bounds
        values = map(float, (bounds.model.objective, bounds.lower_bound, bounds.gap))
        history.append(Step(name, n_iter, seconds, *values))
        if stop := _ending(best, history[-1], limits):
            ending = stop
            break
    if best is None:
        raise ValueError("trace got no iterate. A generator can be run only once: make another.")
    run = Run(best.bounds, limits, name, len(history), ending, tuple(history))
    return replace(certify.solution(statement, best, run), seconds=history[-1].seconds)


def _timed(iterates: Iterable[Any]) -> Iterator[tuple[Any, float]]:
    """Each iterate, with the seconds spent inside the iterator so far."""
    if isinstance(iterates, Mapping) or not isinstance(iterates, Iterable):
        raise ValueError(
            "trace takes the iterates: call your generator, as in trace(solver(X, y))."
        )
    seconds, resumed = 0.0, perf_counter()
    for iterate in iterates:
        seconds += perf_counter() - resumed
        yield iterate, seconds
        resumed = perf_counter()


def _arguments(iterate: Any, earlier: Verdict | None) -> list[Any]:
    if not (isinstance(iterate, Mapping) and iterate.keys() <= set(KEYS)):
        got = (
            f"the keys {list(iterate)}" if isinstance(iterate, Mapping) else type(iterate).__name__
        )
        raise ValueError(f"Each iterate must be a dict with some of the keys {KEYS}; got {got}.")
    if earlier and certify.given_parts(iterate.get("coef"), iterate.get("alpha")) != earlier.given:
        raise ValueError(f"The first iterate had {list(earlier.given)}: give the same in each.")
    return [iterate.get(key) for key in KEYS]


def _ending(best: Verdict, last: Step, limits: Limits) -> Ending | None:
    if best.is_optimal(limits.tol):
        return Ending(Stop.OPTIMAL)
    if last.n_iter == limits.max_iter:
        reason = f"{last.stage} reached the limit of {last.n_iter} iterates. Raise max_iter."
        return Ending(Stop.OUT_OF_ITERATIONS, reason)
    if limits.time_limit is not None and last.seconds >= limits.time_limit:
        return Ending.out_of_time(limits.time_limit)
    return None
