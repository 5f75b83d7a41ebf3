"""A progress bar for long work."""

import sys
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 2  # work that ends sooner needs no bar


def progress_bar(verbose: bool | None = None, items: Any = None) -> tqdm:
    """If `verbose` is None, the bar appears only on a terminal or in a notebook."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(
        items,
        total=1 if items is None else None,
        disable=not (watched if verbose is None else verbose),
        delay=0 if verbose else QUIET_SECONDS,
        smoothing=0,  # the jobs differ in length, so the time left comes from their overall rate
        bar_format="{percentage:3.0f}%|{bar}| {n}/{total} [{elapsed} spent, {remaining} left]",
    )
