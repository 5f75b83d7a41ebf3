"""From a data file's bytes to its text."""

import codecs
import gzip
import io
import zlib
from pathlib import Path

MAX_BYTES = 2**30  # after unzipping
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read(path: str) -> str:
    """The text of a plain or gzipped file, with every line ending as a line feed."""
    with Path(path).open("rb") as file:
        try:
            source = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            raw = b"".join(source.read(MAX_BYTES // 64) for _ in range(65))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"the gzip file is damaged ({error}). Copy it again.") from None
    if len(raw) > MAX_BYTES:
        raise ValueError(
            "it holds more than the limit of 1 GiB. Use the Python API, or fewer rows."
        )
    text = _decode(raw)
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or "\0" in text:
        raise ValueError("this is a workbook or another binary file. Save it as CSV.")
    return io.StringIO(text.rstrip("\x1a").replace("\ufeff", ""), newline=None).read()


def _decode(raw: bytes) -> str:
    encoding = next((name for mark, name in _MARKS.items() if raw.startswith(mark)), None)
    head = raw[:200]
    if encoding is None and 3 * head.count(0) > len(head):  # UTF-16 without its mark
        encoding = "utf-16-be" if head[::2].count(0) > head[1::2].count(0) else "utf-16-le"
    for name in [encoding] if encoding else ["utf-8", "cp1252"]:
        try:
            return raw.decode(name)
        except UnicodeDecodeError:
            continue
    raise ValueError("its encoding is unknown, or it is not text. Save it as CSV in UTF-8.")
