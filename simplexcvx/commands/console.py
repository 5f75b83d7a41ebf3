"""Results go to standard output, and messages to standard error."""

import os
import sys
from typing import Any, TextIO


def say(message: str) -> None:
    _print(f"simplexcvx: {message}", sys.stderr)


def show(result: Any) -> None:
    _print(str(result), sys.stdout)


def _print(text: str, stream: TextIO) -> None:
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or it fails again at exit
        # A reader such as head has seen enough. The command still ends its work, and says how.
        if not isinstance(error, BrokenPipeError):
            raise OSError(error.errno, error.strerror, stream.name) from None
