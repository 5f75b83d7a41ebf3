"""Keep small dense steps on one BLAS thread.

NumPy and SciPy may each bring a thread pool. Loops that alternate between them on small
matrices run slower on several threads than on one, as the idle pool spins.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
# The limit is the whole process's: the first solve to enter sets it, and the last one lifts it.
_lock, _limit = Lock(), ExitStack()
_inside: set[object] = set()


@contextmanager
def one_thread(small: bool) -> Iterator[None]:
    ticket = object()
    try:
        if small:
            with _lock:
                if not _inside:
                    _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
                _inside.add(ticket)
        yield
    finally:
        with _lock:
            _inside.discard(ticket)
            if not _inside:
                _limit.close()
