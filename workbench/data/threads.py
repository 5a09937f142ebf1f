"""Keep BLAS to one thread where more would only be in each other's way.

Our solvers make thousands of small products. BLAS threads spin while they wait for one another,
which on a busy or shared machine (a class on one hub, or Binder) made fits up to 90 times slower.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

LARGE_CELLS = 4_000_000  # from here on the products are large enough to gain from threads

# The limit is the whole process's, so the first call in sets it and the last one out lifts it.
_lock, _limit, _callers = threading.Lock(), ExitStack(), 0


@lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> ThreadpoolController:
    """Look for BLAS libraries again only after an import, as the search takes milliseconds."""
    return ThreadpoolController()


@contextmanager
def suited_to(cells: int = 0) -> Iterator[None]:
    """Run a block on one BLAS thread, unless it works on a large table."""
    global _callers
    if cells >= LARGE_CELLS:
        yield
        return
    with _lock:
        if not _callers:
            _limit.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
