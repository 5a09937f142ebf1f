"""Keep BLAS to one thread where more would only be in each other's way.

Our solvers make thousands of small products. BLAS threads spin while they wait for one another,
which on a busy or shared machine (a class on one hub, or Binder) made fits up to 90 times slower.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path

from threadpoolctl import ThreadpoolController

LARGE_CELLS = 4_000_000  # from here on the products are large enough to gain from threads

_lock = threading.Lock()


@lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> ThreadpoolController:
    """Look for BLAS libraries again only after an import, as the search takes milliseconds."""
    return ThreadpoolController().select(user_api="blas")


def _comes_with_scipy(library: str) -> bool:
    """Wheels keep it in ``scipy.libs``, and on macOS in ``scipy/.dylibs``."""
    folder = Path(library).parent
    return folder.name == "scipy.libs" or folder.parts[-2:] == ("scipy", ".dylibs")


@contextmanager
def limited_for(cells: int = 0) -> Iterator[None]:
    """Run a block on one BLAS thread, or on numpy's threads alone if its table is large."""
    with ExitStack() as limit:
        with _lock:
            blas = _libraries(len(sys.modules))
            if cells >= LARGE_CELLS:
                # scipy's wheels bring a second BLAS, whose threads would spin against numpy's.
                paths = [pool.filepath for pool in blas.lib_controllers]
                blas = blas.select(filepath=[p for p in paths if _comes_with_scipy(p)])
            # The limit may be the whole process's, so only a call that finds none sets one.
            if any(pool.num_threads != 1 for pool in blas.lib_controllers):
                limit.enter_context(blas.limit(limits=1))
        yield
