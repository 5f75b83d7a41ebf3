"""What `study` returns: how it is shown, and how it is stored."""

import json
from collections import Counter
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from ..basics import checks, display
from ..basics.atomic import PathLike
from ..files.output import json_text, write_csv, write_text
from .records import Record, Tables
from .reporting.main_table import main_table
from .scoring.scores import ACCURACIES

# Version 1 is these tables. Optional keys may join them; any other change needs a new version.
FORMAT, VERSION = "simplexcvx-study", 1
TABLES = ("fits", "pairs", "tuned", "recall", "differences", "folds", "failures")
# Strict JSON has no infinity, so these fields of a certificate are stored as null when infinite.
_INFINITE = {"objective": inf, "lower_bound": -inf, "gap": inf, "solver_gap": inf}


@dataclass(frozen=True, repr=False)
class Study:
    """What `study` returns. It prints its conclusions, and the main table of the methods.

    :ivar conclusions: what the data do and do not show, as a tuple of sentences.
    """

    _tables: Tables
    conclusions: tuple[str, ...]
    _metric: str = "accuracy"
    _protocol: str = "held-out rows"
    _parameters: tuple[str, ...] = ()  # those of `grid`, other than C and gamma
    _fingerprint: tuple[float, ...] = ()  # of the data; a stored study may lack it
    _metric_is_known: bool = True  # if not, it is one of the two accuracies
    _scorer: str = ""  # describes one that has no name

    @property
    def metric(self) -> str:
        """The name of the score that tuned the methods and drew the conclusions."""
        return self._metric

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters that `grid` tuned, other than C and gamma."""
        return self._parameters

    def to_records(self, table: str = "fits") -> list[Record]:
        """A table as dicts, as ``pandas.DataFrame`` takes them.

        :param table: ``"fits"``, ``"pairs"``, ``"tuned"``, ``"recall"``, ``"differences"``,
            ``"folds"`` or ``"failures"``.
        """
        checks.choice("table", table, self._tables)
        return [dict(record) for record in self._tables[table]]

    def to_csv(self, path: PathLike, table: str = "fits") -> None:
        """Write one table."""
        write_csv(path, self.to_records(table))

    def to_json(self, path: PathLike | None = None) -> str:
        """The whole study as JSON, written to `path` too if one is given. `load` reads it."""
        header = {"format": FORMAT, "version": VERSION, "metric": self._metric}
        header |= {"protocol": self._protocol, "parameters": self._parameters}
        header |= {"fingerprint": self._fingerprint} if self._fingerprint else {}
        header |= {} if self._metric_is_known else {"metric_is_known": False}
        header |= {"scorer": self._scorer} if self._scorer else {}
        text = json_text({**header, **self._tables, "conclusions": self.conclusions})
        if path is not None:
            write_text(path, text)
        return text

    def to_latex(self, path: PathLike | None = None) -> str:
        r"""The main table as a ``tabular``, written to `path` too if one is given.

        The document needs ``\usepackage{booktabs}``.
        """
        if not self._tables["tuned"]:
            raise ValueError("Every fold failed, so there is no table. See to_records('failures').")
        text = display.as_latex(self._main_table(gamma="γ"))  # a page is narrower than a screen
        if path is not None:
            write_text(path, text)
        return text

    def __repr__(self) -> str:
        table = f"{self._caption}\n{display.as_text(self._main_table())}"
        parts = [self.conclusions, [table] if self._tables["tuned"] else [], self._errors()]
        return "\n\n".join("\n".join(part) for part in parts if part)

    def _repr_html_(self) -> str:
        sentences = [*self.conclusions, *self._errors(), self._caption]
        return display.as_html(self._main_table(), sentences)

    @property
    def _caption(self) -> str:
        return f"Tuned, on {self._protocol}"

    def _main_table(self, gamma: str = "gamma") -> list[display.Column]:
        metrics = [self._metric] if self._metric_is_known else ACCURACIES
        return main_table(self._tables["tuned"], metrics, self._parameters, gamma)

    def _errors(self) -> list[str]:
        errors = Counter((row["formulation"], row["error"]) for row in self._tables["failures"])
        return [f"{name} failed {count} times: {error}" for (name, error), count in errors.items()]


def read_study(path: PathLike) -> Study:
    try:
        stored = json.loads(Path(path).read_bytes())
        if "version" not in stored:
            stored = _with_header(stored)
        if stored["format"] != FORMAT:
            raise ValueError(f"its format is {stored['format']!r}")
        if stored["version"] <= VERSION:
            return _assemble(stored)
    except (ValueError, KeyError, TypeError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{path} is not a simplexcvx study or model file, or is truncated or damaged "
            f"({reason}). Copy it again, or run the study anew."
        ) from error
    raise ValueError(
        f"{path} has format version {stored['version']}, which is newer than this release reads "
        f"({VERSION}). Upgrade simplexcvx."
    )


def _assemble(stored: dict[str, Any]) -> Study:
    tables = {name: [dict(row) for row in stored[name]] for name in TABLES}
    for row in tables["fits"]:
        if row["status"] is not None:  # a baseline has no certificate at all
            row |= {key: value for key, value in _INFINITE.items() if row.get(key, 0) is None}
    metric, protocol, parameters = stored["metric"], stored["protocol"], stored["parameters"]
    known, scorer = stored.get("metric_is_known", True), stored.get("scorer", "")
    optional = tuple(stored.get("fingerprint", ())), known, scorer
    return Study(
        tables, tuple(stored["conclusions"]), metric, protocol, tuple(parameters), *optional
    )


def _with_header(stored: dict[str, Any]) -> dict[str, Any]:
    """A file from before version 1 has the tables alone. The header is inferred from them."""
    with_interval = [key for row in stored["tuned"] for key in row if f"{key}_low" in row]
    always = ("accuracy", "balanced_accuracy", "held_out_outside_hull")
    said = " ".join(stored["conclusions"])  # a study of one method has no sentence with its score
    named = [key for key in with_interval if key not in always]
    named += [key for key in ACCURACIES if f"points of {key.replace('_', ' ')}" in said]
    folds = len({row["fold"] for row in stored["folds"] + stored["failures"]} - {None})
    protocol = f"{folds} held-out folds" if folds > 1 else "held-out rows"
    header = {"format": FORMAT, "version": 1, "metric": [*named, "accuracy"][0]}
    header |= {"protocol": protocol, "metric_is_known": bool(named)}
    return header | {"parameters": []} | stored
