"""Keep small dense steps on one BLAS thread.

NumPy and SciPy may each bring a thread pool. Loops that alternate between them on small
matrices run slower on several threads than on one, as the idle pool spins.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
# The limit is the whole process's. If two threads set it, the second would restore the first's.
_limiting = Lock()


@contextmanager
def one_thread(small: bool) -> Iterator[None]:
    if not (small and _limiting.acquire(blocking=False)):
        yield
        return
    try:
        with _controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()
