"""Refuse an allocation that cannot fit, before it is made."""

from contextlib import suppress
from pathlib import Path

import psutil

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class TooLarge(ValueError):
    """A problem is refused for its size."""


def available() -> int:
    """Bytes that this process can still allocate."""
    free, process = psutil.virtual_memory().available, psutil.Process()
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free = min(free, int(Path(path).read_text()) - process.memory_info().rss)
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free = min(free, limit - process.memory_info().vms)
    return free


def fits(floats: float) -> bool:
    return floats < 4e6 or 8 * floats <= available()


def require(floats: float, what: str, way_out: str) -> None:
    if not fits(floats):
        raise TooLarge(
            f"Too large: {what} would take {8 * floats / 1e9:,.1f} GB of memory, "
            f"and {available() / 1e9:,.1f} GB is free. {way_out}"
        )
