"""Keep small dense steps on one BLAS thread.

NumPy and SciPy may each bring a thread pool. Loops that alternate between them on small
matrices run slower on several threads than on one, as the idle pool spins.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_thread(small: bool) -> AbstractContextManager[Any]:
    return _controller().limit(limits=1, user_api="blas") if small else nullcontext()
