"""Writing a file whole or not at all."""

import os
import platform
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import psutil

PathLike = str | os.PathLike[str]

# Followed by the process's number. A process on another machine may be writing to the same folder.
_DRAFT = f".simplexcvx-draft-{zlib.crc32(platform.node().encode()):x}-"


@contextmanager
def drafting(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """The file that `path` names, and a place beside it for a draft."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: its folder does not exist. Create it first.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    try:
        _remove_abandoned_drafts(target.parent)
        with TemporaryDirectory(prefix=f"{_DRAFT}{os.getpid()}-", dir=target.parent) as folder:
            yield target, Path(folder, "draft")
    except OSError as error:  # it would name the draft, or nothing
        cause = f"{error.strerror}. Check the folder's permissions and free space"
        raise OSError(error.errno, cause, os.fspath(path)) from None


def _remove_abandoned_drafts(folder: Path) -> None:
    """A process that is killed cannot remove its own."""
    for draft in folder.glob(f"{_DRAFT}*"):
        owner = draft.name.removeprefix(_DRAFT).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def atomically(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    with drafting(path) as (target, draft):
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
