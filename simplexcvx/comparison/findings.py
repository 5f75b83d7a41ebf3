"""What `study` returns, and how it prints."""

from collections import Counter
from dataclasses import dataclass

from .. import checks
from ..files.output import PathLike, atomically, json_text, write_csv
from .report import Record, tabulate
from .tables import Tables


@dataclass(frozen=True, repr=False)
class Study:
    """What `study` returns. It prints its conclusions, and a table of the methods."""

    _tables: Tables
    conclusions: tuple[str, ...]  #: What the data do and do not show, in sentences.
    _metric: str = "accuracy"
    _protocol: str = "held-out rows"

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
        """All tables and the conclusions as JSON, written to `path` too if one is given."""
        text = json_text({**self._tables, "conclusions": self.conclusions})
        if path is not None:
            with atomically(path) as file:
                file.write(f"{text}\n".encode())
        return text

    def __repr__(self) -> str:
        parts = ["\n".join(self.conclusions)]
        if self._tables["tuned"]:
            records = [self._method(row) for row in self._tables["tuned"]]
            parts.append(f"Tuned, on {self._protocol}\n{tabulate(records, list(records[0]))}")
        errors = Counter((row["formulation"], row["error"]) for row in self._tables["failures"])
        parts.append(
            "\n".join(f"{name} failed {k} times: {why}" for (name, why), k in errors.items())
        )
        return "\n\n".join(filter(None, parts))

    def _method(self, row: Record) -> Record:
        low, high = (row.get(f"{self._metric}_{end}") for end in ("low", "high"))
        share = row.get("held_out_outside_hull")
        return {
            "method": row["formulation"],
            "C": row["C"],
            "gamma": row.get("gamma"),
            self._metric: row[self._metric],
            "95 % interval": None if low is None else f"{low:.3f} to {high:.3f}",
            "outside hull": None if share is None else f"{100 * share:5.1f} %",
            "furthest": row.get("held_out_furthest"),
        }
