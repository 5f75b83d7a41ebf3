"""Text that other programs read as it was meant."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Any

from ..basics.atomic import PathLike, atomically

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DIGITS = r"\d[\d\s.,:/%)$€£¥-]*"
# A spreadsheet turns these into formulas, truth values, errors, numbers, times or dates.
_NOT_TEXT = re.compile(
    rf"\s*([=+@'-]|(true|false|#n/a|#\w+[/\d]*[!?])$|{_MONTH}[ /-]?\d"
    rf"|[($€£¥−.,\s]*{_DIGITS}(e[-+]?\d+|[ap]m?|t{_DIGITS}z?|{_MONTH}[\d\s/-]*)?$)",
    re.IGNORECASE,
)


def write_text(path: PathLike, text: str) -> None:
    with atomically(path) as file:
        file.write(f"{text}\n".encode())


def csv_text(records: Sequence[dict[str, Any]]) -> str:
    names, text = list(dict.fromkeys(name for record in records for name in record)), io.StringIO()
    csv.writer(text).writerows([names, *(map(record.get, names) for record in records)])
    return text.getvalue()


def write_csv(path: PathLike, records: Sequence[dict[str, Any]]) -> None:
    """Text that a spreadsheet would convert gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and _NOT_TEXT.match(value) else value

    text = csv_text([{name: cell(value) for name, value in each.items()} for each in records])
    with atomically(path) as file:
        # Excel reads UTF-8 only after a byte-order mark, which plain ASCII does not need.
        file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def json_text(value: Any) -> str:
    """Strict JSON: infinity and NaN become null."""
    strict = json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)
    return json.dumps(strict, indent=2)
