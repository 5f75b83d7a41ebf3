"""Reading a CSV file against pandas, and the largest files under a cap on memory (Linux).

python benchmarks/reading.py
"""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import raced, timed
from pandas import read_csv

from simplexcvx.files.dataset import read
from simplexcvx.files.layout import Format
from simplexcvx.files.text import MAX_BYTES

READERS = {
    "simplexcvx": "from simplexcvx.files.dataset import Format, read; read(path, Format())",
    "pandas": "from pandas import read_csv; read_csv(path)",
}


def lines(n: int, pattern: str) -> bytes:
    """Rows of 30 features and a label."""
    rng = np.random.default_rng(0)
    rows = zip(rng.uniform(0, 9, size=(n, 30)), rng.choice(list("abc"), n))
    return "".join(f"{','.join(pattern % x for x in row)},{y}\n" for row, y in rows).encode()


def peak(reader: str, path: Path) -> float:
    """The megabytes of a process that imports the reader and reads the file."""
    script = f"path = {str(path)!r}; {READERS[reader]}; print(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", script], text=True)
    return int(status.split("VmHWM:")[1].split()[0]) / 1e3


def fit_under(cap: float, path: Path) -> str:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (int(cap), int(cap)))

    flags = ["-o", f"{path}.sx", "--kernel", "linear", "--rows", "1000"]
    command = [sys.executable, "-m", "simplexcvx", "fit", str(path), *flags]
    seconds, done = timed(lambda: subprocess.run(command, preexec_fn=limit, capture_output=True))
    return f"exit status {done.returncode} after {seconds:.0f} s"


def main(path: Path) -> None:
    for n in (20_000, 200_000):
        path.write_bytes(lines(n, "%.4f"))
        ours, theirs, _ = raced(lambda: read(str(path), Format()), lambda: read_csv(path), 15)
        memory = " and ".join(f"{peak(reader, path):.0f}" for reader in READERS)
        print(f"{n:,} rows, we and pandas: {ours:.3f} and {theirs:.3f} s; {memory} MB")
    for size, pattern, cap in [
        (314e6, "%.4f", 4e9),
        (MAX_BYTES, "%.4f", 6e9),
        (MAX_BYTES, "%d", 11e9),
    ]:
        block = lines(10_000, pattern)
        path.write_bytes(block * int(size // len(block)))
        print(
            f"{size / 1e6:,.0f} MB of {pattern}, {cap / 1e9:g} GB allowed: {fit_under(cap, path)}"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder, "table.csv"))
