"""From a data file's bytes to its text."""

import codecs
import os
import re
from functools import partial
from itertools import islice

import chardet
import numpy as np
from xopen import xopen

MAX_BYTES = 2**30  # after unpacking
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def read(path: str) -> tuple[bytes, list[str]]:
    """The text as UTF-8, which the parsers take, with every line ending as a line feed; notes."""
    _require_within_limit(os.path.getsize(path))
    raw = _unpack(path)
    _require_within_limit(len(raw))
    sample = _sample(raw)
    encoding = chardet.detect(sample, include_encodings=ENCODINGS, max_bytes=MAX_BYTES)["encoding"]
    if encoding not in (None, "ascii", "utf-8"):
        raw = raw.decode(encoding).encode()
    if b"\0" in raw:
        kinds = "a workbook, another binary file, or UTF-16 without its mark"
        raise ValueError(f"this is {kinds}. Save it as CSV in UTF-8.")
    if codecs.BOM_UTF8[0] in raw:  # a search for one byte is many times quicker
        raw = raw.replace(codecs.BOM_UTF8, b"")  # files that were joined have several
    if b"\r" in raw:
        raw = re.sub(b"\r(?!\n)", b"\n", raw).replace(b"\r", b"")
    guessed = encoding == "Windows-1252"  # nearly any bytes pass for it
    note = "it is not UTF-8, so it was read as Windows-1252. If that garbles it, save it in UTF-8."
    return raw.rstrip(b"\x1a"), [note] if guessed else []  # DOS ends a text with that byte


def _sample(raw: bytes) -> bytes:
    """The start and the end, and between them the words of 8 bytes that are not all ASCII."""
    words = np.frombuffer(raw, np.uint64, len(raw) // 8)
    start, later = words[:512], words[512:]
    sample = start.tobytes() + later[later & 0x8080808080808080 > 0].tobytes() + raw[words.nbytes :]
    # Unless its ASCII is masked, chardet takes a header such as MZ for a program's signature.
    return sample.translate(bytes.maketrans(bytes(range(32, 127)) + b"\a\b\x1a\x1b", b"0" * 99))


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
