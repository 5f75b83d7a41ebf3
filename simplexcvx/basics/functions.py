"""The functions that users write: which arguments they name, and how they are described."""

import re
from collections.abc import Callable, Container, Mapping
from functools import partial
from inspect import Parameter, signature
from typing import Any

import numpy as np

Function = Callable[..., Any]
MOST_ENTRIES = 10_000  # of a bound array that each solution copies into its parameters


def keywords(function: Function) -> dict[str, Any]:
    """The arguments that it names after its first two, with their defaults or bound values."""
    later = [*signature(function).parameters.values()][2:]
    return {x.name: x.default for x in later if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)}


def first_missing(function: Function, supplied: Container[str]) -> str | None:
    """The first of its `keywords` that has no default, and is not among those supplied."""
    needed = (name for name, default in keywords(function).items() if default is Parameter.empty)
    return next((name for name in needed if name not in supplied), None)


def takes(function: Function, argument: str) -> bool:
    """By name, or among its ``**options``."""
    parameters = signature(function).parameters
    return argument in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def bound(function: Any) -> dict[str, Any]:
    return function.keywords if isinstance(function, partial) else {}


def described(role: str, function: Function) -> dict[str, Any]:
    """Its name and its bound keywords, as JSON values for `Solution.parameters`."""
    name = getattr(getattr(function, "func", function), "__name__", "custom")
    values = _as_json(bound(function))
    return {role: name} | ({f"{role}_keywords": values} if values else {})


def plain(value: Any) -> Any:
    """A parameter's value as the tables hold it: one that JSON cannot store becomes its name."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int | None) or (isinstance(value, float) and np.isfinite(value)):
        return value
    if isinstance(value, partial):
        named = (f"{key}={plain(each)}" for key, each in value.keywords.items())
        arguments = ", ".join([*(str(plain(each)) for each in value.args), *named])
        return f"{plain(value.func)}({arguments})"
    text = getattr(value, "__name__", None) or " ".join(str(value).split())
    return re.sub(r" at 0x\w+", "", text)  # an address would differ from run to run


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.size > MOST_ENTRIES:
        return f"an array of shape {value.shape}"
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, Mapping):
        return {str(key): _as_json(each) for key, each in value.items()}
    return [*map(_as_json, value)] if isinstance(value, list | tuple) else plain(value)
