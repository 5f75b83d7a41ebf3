"""From a data file's bytes to its text."""

import codecs
import os
import re
from functools import partial
from itertools import islice

import chardet
from xopen import xopen

MAX_BYTES = 2**30  # after unpacking
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def read(path: str) -> bytes:
    """The text as UTF-8, which the parsers take, with every line ending as a line feed."""
    _require_within_limit(os.path.getsize(path))
    raw = _unpack(path)
    _require_within_limit(len(raw))
    sample = 100_000 if raw.isascii() else len(raw)  # one late accent can decide
    found = chardet.detect(raw.rstrip(b"\x1a"), include_encodings=ENCODINGS, max_bytes=sample)
    if found["encoding"] not in (None, "ascii", "utf-8"):
        raw = raw.decode(found["encoding"]).encode()
    if b"\0" in raw:
        raise ValueError("this is a workbook or another binary file. Save it as CSV in UTF-8.")
    if codecs.BOM_UTF8[0] in raw:  # a search for one byte is many times quicker
        raw = raw.replace(codecs.BOM_UTF8, b"")  # files that were joined have several
    if b"\r" in raw:
        raw = re.sub(b"\r(?!\n)", b"\n", raw).replace(b"\r", b"")
    return raw.rstrip(b"\x1a")  # with which DOS ends a text


def _require_within_limit(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError("it holds more than the limit of 1 GiB. Use Python, or fewer rows.")


def _unpack(path: str) -> bytes:
    # Given a name, xopen would believe its suffix, and browsers unpack files without renaming them.
    with open(path, "rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        try:
            with xopen(file, "rb", threads=0) as source:  # 17 sixteenths show it to be too large
                return b"".join(islice(iter(partial(source.read, MAX_BYTES // 16), b""), 17))
        except MemoryError:
            raise
        except Exception as error:  # each compression has exceptions of its own
            raise ValueError(f"the compressed file is damaged ({error}). Copy it again.") from None
