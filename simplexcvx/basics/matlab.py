"""Text in a .mat file.

SciPy writes it in UTF-8 with its length in characters, and Octave then reads only that many bytes.
So we write the variable ourselves, as MathWorks' *MAT-File Format* describes it for level 5.
"""

import struct
import sys
from collections.abc import Sequence

INT8, INT32, UINT32, MATRIX, UTF16, UTF32 = 1, 5, 6, 14, 17, 18  # the types of data elements
CELL, CHAR = 1, 4  # the classes of arrays


def cell_of_texts(name: str, texts: Sequence[str]) -> bytes:
    """A column of texts, to be appended to a file that `scipy.io.savemat` has written."""
    return _array(CELL, name, (len(texts), 1), b"".join(map(_text, texts)))


def _text(text: str) -> bytes:
    # MATLAB itself writes UTF-16. Readers disagree on the length of its surrogate pairs.
    kind, bits = (UTF16, 16) if max(text, default="") <= "\uffff" else (UTF32, 32)
    encoded = text.encode(f"utf-{bits}-{sys.byteorder[0]}e")
    return _array(CHAR, "", (1, len(text)), _element(kind, encoded))


def _array(kind: int, name: str, shape: tuple[int, int], contents: bytes) -> bytes:
    flags, sizes = struct.pack("II", kind, 0), struct.pack("ii", *shape)
    header = _element(UINT32, flags) + _element(INT32, sizes) + _element(INT8, name.encode())
    return _element(MATRIX, header + contents)


def _element(kind: int, data: bytes) -> bytes:
    return struct.pack("II", kind, len(data)) + data + bytes(-len(data) % 8)
