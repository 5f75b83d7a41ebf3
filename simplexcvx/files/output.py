"""Writing files whole or not at all, and text that other programs read as it was meant."""

import csv
import io
import json
import os
import platform
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import psutil

PathLike = str | os.PathLike[str]

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DIGITS = r"\d[\d\s.,:/%)$€£¥-]*"
# A spreadsheet turns these into formulas, truth values, errors, numbers, times or dates.
_NOT_TEXT = re.compile(
    rf"\s*([=+@'-]|(true|false|#n/a|#\w+[/\d]*[!?])$|{_MONTH}[ /-]?\d"
    rf"|[($€£¥−.,\s]*{_DIGITS}(e[-+]?\d+|[ap]m?|t{_DIGITS}z?|{_MONTH}[\d\s/-]*)?$)",
    re.IGNORECASE,
)
# Followed by the process's number. A process on another machine may be writing to the same folder.
_DRAFT = f".simplexcvx-draft-{zlib.crc32(platform.node().encode()):x}-"


@contextmanager
def drafting(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """The file that `path` names, and a place beside it for a draft."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: its folder does not exist. Create it first.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    try:
        _remove_abandoned_drafts(target.parent)
        with TemporaryDirectory(prefix=f"{_DRAFT}{os.getpid()}-", dir=target.parent) as folder:
            yield target, Path(folder, "draft")
    except OSError as error:  # it would name the draft, or nothing
        cause = f"{error.strerror}. Check the folder's permissions and free space"
        raise OSError(error.errno, cause, os.fspath(path)) from None


def _remove_abandoned_drafts(folder: Path) -> None:
    """A process that is killed cannot remove its own."""
    for draft in folder.glob(f"{_DRAFT}*"):
        owner = draft.name.removeprefix(_DRAFT).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def atomically(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    with drafting(path) as (target, draft):
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)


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
