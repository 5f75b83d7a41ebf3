"""From a data file's bytes to its text."""

import os
import re
from functools import partial
from itertools import islice

from charset_normalizer import from_bytes
from xopen import xopen

MAX_BYTES = 2**30  # after unpacking
ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "utf_16_le", "utf_16_be"]  # likeliest first
_PLAIN = re.compile(r"[ -~]|\A\s*\Z", re.ASCII)  # in the wrong byte order, UTF-16 has no ASCII
_TOO_LARGE = "it holds more than the limit of 1 GiB. Use the Python API, or fewer rows."


def read(path: str) -> bytes:
    """The text as UTF-8, which the parsers take, with every line ending as a line feed."""
    if os.path.getsize(path) > MAX_BYTES:
        raise ValueError(_TOO_LARGE)
    # Given a name, xopen would believe its suffix, and browsers unpack files without renaming them.
    with open(path, "rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        try:
            with xopen(file, "rb", threads=0) as source:
                raw = b"".join(islice(iter(partial(source.read, MAX_BYTES // 16), b""), 17))
        except MemoryError:
            raise
        except Exception as error:  # each compression has exceptions of its own
            raise ValueError(f"the compressed file is damaged ({error}). Copy it again.") from None
    if len(raw) > MAX_BYTES:
        raise ValueError(_TOO_LARGE)
    # A table is no prose: by the library's own ranking, UTF-8 labels can lose to Windows-1252.
    matches = from_bytes(raw, cp_isolation=ENCODINGS, threshold=float("inf"))
    found = (each for match in matches for each in (match, *match.submatch))
    texts = [each for each in found if "\0" not in str(each) and _PLAIN.search(str(each))]
    if not texts or raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError("this is a workbook or another binary file. Save it as CSV in UTF-8.")
    text = min(texts, key=lambda match: ENCODINGS.index(match.encoding))
    raw = raw if text.encoding == "utf_8" else str(text).encode()
    if not raw.isascii():
        raw = raw.replace("\ufeff".encode(), b"")  # files that were joined have several
    return (re.sub(b"\r\n?", b"\n", raw) if b"\r" in raw else raw).rstrip(b"\x1a")
