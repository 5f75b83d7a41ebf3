"""From a data file's bytes to its text."""

import os
import re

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
                raw = b"".join(source.read(MAX_BYTES // 64) for _ in range(65))
        except MemoryError:
            raise
        except Exception as error:  # each compression has exceptions of its own
            raise ValueError(f"the compressed file is damaged ({error}). Copy it again.") from None
    if len(raw) > MAX_BYTES:
        raise ValueError(_TOO_LARGE)
    # A table is no prose: by the library's own ranking, UTF-8 labels can lose to Windows-1252.
    matches = from_bytes(raw, cp_isolation=ENCODINGS, threshold=float("inf"))
    texts = map(str, sorted(matches, key=lambda match: ENCODINGS.index(match.encoding)))
    text = next((each for each in texts if "\0" not in each and _PLAIN.search(each)), None)
    if text is None or raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError("this is a workbook or another binary file. Save it as CSV in UTF-8.")
    text = text.rstrip("\x1a").replace("\ufeff", "")
    return text.replace("\r\n", "\n").replace("\r", "\n").encode()
