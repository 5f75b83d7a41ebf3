"""From a data file's bytes to its text."""

import codecs
import os
import re
from functools import partial
from itertools import islice

from bs4 import UnicodeDammit
from xopen import xopen

MAX_BYTES = 2**30  # after unpacking


def read(path: str) -> tuple[bytes, list[str]]:
    """The text as UTF-8, which the parsers take, with every line ending as a line feed; notes."""
    _require_within_limit(os.path.getsize(path))
    raw = _unpack(path)
    _require_within_limit(len(raw))
    # It takes a byte-order mark, and else the first encoding that fits. Any bytes fit the last.
    decoded = UnicodeDammit(raw or b"\n", user_encodings=["utf-8", "cp1252", "latin-1"])
    encoding = decoded.original_encoding
    if encoding != "utf-8":
        raw = (decoded.unicode_markup or "").encode()
    del decoded
    if b"\0" in raw:
        kinds = (
            "a workbook, another binary file, or UTF-16 that is cut short or has no byte-order mark"
        )
        raise ValueError(f"this is {kinds}. Save it as CSV in UTF-8.")
    if encoding == "latin-1":
        raise ValueError("its encoding is unknown. Save it as CSV in UTF-8.")
    if codecs.BOM_UTF8[0] in raw:  # a search for one byte is many times quicker
        raw = raw.replace(codecs.BOM_UTF8, b"")  # files that were joined have several
    if b"\r" in raw:
        raw = re.sub(b"\r(?!\n)", b"\n", raw).replace(b"\r", b"")
    guessed = encoding == "cp1252"  # nearly any bytes pass for it
    note = "it is not UTF-8, so it was read as Windows-1252. If that garbles it, save it in UTF-8."
    return raw.rstrip(b"\x1a"), [note] if guessed else []  # DOS ends a text with that byte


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
