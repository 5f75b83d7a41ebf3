"""Refuse an allocation that cannot fit, before it is made."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for versions 2 and 1: the limit, the use, and the cache that can be given back.
_ACCOUNTS = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


class TooLarge(ValueError):
    """A problem is refused for its size."""


def available() -> int:
    """Bytes that this process can still allocate."""
    free, process = min([psutil.virtual_memory().available, *_room_in_cgroups()]), psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free = min(free, limit - process.memory_info().vms)
    return max(free, 0)


def _room_in_cgroups() -> Iterator[int]:
    """What is left under the limits of this process's own group, and of those that hold it."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, own = line.split(":", 2)
        if controller not in _ACCOUNTS:
            continue
        limit, use, cache = _ACCOUNTS[controller]
        group = Path(own.lstrip("/"))
        for folder in (_CGROUPS / controller / each for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # not mounted here, or no limit
                room = int((folder / limit).read_text()) - int((folder / use).read_text())
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield room + int(stat.get(cache, 0))


def fits(floats: float) -> bool:
    return floats < 4e6 or 8 * floats <= available()


def require(floats: float, what: str, way_out: str) -> None:
    if not fits(floats):
        raise TooLarge(
            f"Too large: {what} would take {8 * floats / 1e9:,.1f} GB of memory, "
            f"and {available() / 1e9:,.1f} GB is free. {way_out}"
        )
