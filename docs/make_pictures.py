"""Runs the code of the manual, and keeps the pictures that it draws. It needs the `plot` extra."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib

DOCS = Path(__file__).resolve().parent
DPI = 130  # small files, whose text is about as large as that of the page


def main():
    matplotlib.use("Agg")
    matplotlib.rcParams["savefig.dpi"] = DPI
    with TemporaryDirectory() as folder, chdir(folder):
        for page in [*sorted(DOCS.glob("guide-*.md")), DOCS / "sparse.md"]:
            blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
            exec("\n".join(blocks), {})
        for picture in Path(folder).glob("*.png"):
            shutil.copy(picture, DOCS)


if __name__ == "__main__":
    main()
