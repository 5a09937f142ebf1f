"""Progress for long calls, and independent repeats that give one answer on any workers."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from workbench.data import threads

Item = TypeVar("Item")
Result = TypeVar("Result")

QUIET_SECONDS = 2.0
MOST_REPEATS = 100_000  # of draws, shuffles, splits or starts in one call

# Receives (label, done, total) in place of the bar. It cancels the call by raising.
listener: ContextVar[Callable[[str, float, float | None], None] | None] = ContextVar(
    "listener", default=None
)
_inside: ContextVar[bool] = ContextVar("inside", default=False)


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Yield ``advance(amount=1)``. A bar appears if the call lasts; nested calls show none.

    Call it often, with 0 if nothing is finished: it is also where a call can be cancelled.
    """
    start, done, nested = time.monotonic(), 0.0, _inside.get()
    bar: Any = None

    def advance(amount: float = 1) -> None:
        nonlocal bar, done
        done += amount
        if (listen := listener.get()) is not None:
            listen(label, done, None if nested else total)
        elif bar is not None:
            bar.update(amount)
        elif not nested and time.monotonic() - start > QUIET_SECONDS:
            from tqdm.auto import tqdm

            layout = "{l_bar}{bar}| {remaining} left" if total else "{desc}: {elapsed}"
            bar = tqdm(desc=label, total=total, initial=done, leave=False, bar_format=layout)

    token = _inside.set(True)
    try:
        yield advance
    finally:
        _inside.reset(token)
        if bar is not None:
            bar.close()


def repeat(
    task: Callable[[Item, np.random.Generator], Result],
    items: Sequence[Item],
    *,
    seed: int,
    label: str,
) -> list[Result]:
    """Return ``task(item, rng)`` for each item, each with a generator of its own.

    The work goes wherever ``joblib.parallel_config`` says: by default, this process.
    """
    from joblib import Parallel, delayed, wrap_non_picklable_objects
    from joblib.parallel import get_active_backend

    one_by_one = get_active_backend()[0].supports_return_generator
    if not one_by_one:  # "multiprocessing", whose plain pickle also refuses a local function
        task = wrap_non_picklable_objects(task, keep_wrapper=False)
    generators = np.random.default_rng(seed).spawn(len(items))
    calls = (delayed(_quietly)(task, *pair) for pair in zip(items, generators, strict=True))
    results = []
    with progress(label, len(items)) as advance:
        for result in Parallel(return_as="generator" if one_by_one else "list")(calls):
            results.append(result)
            advance()
    return results


def _quietly(task: Callable[..., Result], *arguments: Any) -> Result:
    token = _inside.set(True)  # a worker does not inherit it
    try:
        with threads.limited_for():
            return task(*arguments)
    finally:
        _inside.reset(token)
