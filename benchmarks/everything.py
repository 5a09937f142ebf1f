"""Time every public function, panel and command as samples, features and pixels grow.

Give parts of names to run only those, and ``--only`` for some of the tables. It prints Markdown,
and needs Linux. A call that is refused, fails or runs out of time says so in its cell, with the
reason under the table.
"""

import argparse
import ctypes
import gc
import inspect
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits
from timing import timed
from workloads import CALLS, FOR_IMAGES, PEERS, Image, Inputs

from workbench.data import repeats

# In each table, the last size has ten times the cells of the one before.
TABLES = {
    "samples": (Inputs, [(60, 30), (500, 200), (5000, 200)], list(CALLS)),
    "features": (Inputs, [(60, 3277), (60, 32768)], list(CALLS)),
    "image": (Image, [(80, 82, 200), (256, 256, 200)], FOR_IMAGES),
}
MOST_SECONDS, MOST_BYTES = 20, 12e9
# Only a table this large is given more than one thread.
THREADED_SIZE, THREADED_CALLS = (5000, 1000), ["pca", "mlpca", "ica", "projection_pursuit", "snv"]


class OutOfTime(BaseException):
    """Not an ``Exception``, which the explorer would catch and show."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # added at the peak


class Failure(NamedTuple):
    word: str
    reason: str = ""


@contextmanager
def time_limit():
    deadline = time.process_time() + MOST_SECONDS

    def check(*_):
        if time.process_time() > deadline:
            raise OutOfTime

    # A timer on CPU time would make that clock tick in steps of 4 ms.
    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, MOST_SECONDS, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def attempted(task):
    """Return what a task returns, or its `Failure`."""
    try:
        with time_limit():
            return task()
    except OutOfTime:
        return Failure(f"over {MOST_SECONDS} s")
    except Exception as error:
        word = "refused" if type(error) is ValueError else "fails"
        return Failure(word, f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")


def prepared(call, inputs: Inputs):
    """Return the call with its inputs. One that cannot be made is tried only once."""
    needs = [p.name for p in inspect.signature(call).parameters.values() if p.default is p.empty]
    for name in needs:
        setattr(inputs, name, attempted(partial(getattr, inputs, name)))
        if isinstance(made := getattr(inputs, name), Failure):
            return Failure(f"no input ({made.word})")
    return partial(call, *(getattr(inputs, name) for name in needs))


def resident(kind: str) -> float:
    return int(Path("/proc/self/status").read_text("utf-8").split(kind)[1].split()[0]) / 1000


def cost(call) -> Cost:
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5", "utf-8")  # forgets the peak so far
    before, (first, _) = resident("VmRSS:"), timed(call, 1)
    peak = resident("VmHWM:") - before
    # Fresh memory pages can double a short call's time, so those are tried more often.
    again = first if first > 0.3 else timed(call, 5 if first < 0.05 else 2)[0]
    return Cost(min(first, again), peak)


def measured(call) -> Cost | Failure:
    return call if isinstance(call, Failure) else attempted(partial(cost, call))


def wall_seconds(call, threads: int) -> float:
    times = []
    # A limit held here, even to 2, would overrule the one that the explorer's thread sets.
    with threadpool_limits(1) if threads == 1 else nullcontext():
        while len(times) < 3 and sum(times) < 0.2:
            gc.collect()  # or a pause for it falls in some runs and not in others
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return min(times)


def row(
    name: str, small: Inputs, inputs: list[Inputs], threads: bool
) -> tuple[list[str], set[str]]:
    """Return a call's cells, and the reasons for any failures."""
    with threadpool_limits(1):
        calls = [prepared(CALLS[name], each) for each in inputs]
        if not isinstance(first := prepared(CALLS[name], small), Failure):
            attempted(first)  # imports
        costs = [measured(call) for call in calls]
    cells = [c.word if isinstance(c, Failure) else f"{1000 * c.seconds:,.0f}" for c in costs]
    usual, large = costs[-2:]
    if isinstance(usual, Cost) and isinstance(large, Cost):
        growth = f"{large.megabytes / usual.megabytes:.1f}" if usual.megabytes > 5 else ""
        cells += [f"{large.megabytes:,.0f}", f"{large.seconds / usual.seconds:.1f}", growth]
        peer = name in PEERS and measured(prepared(PEERS[name], inputs[-1]))
        cells.append(f"{large.seconds / peer.seconds:.2f}" if isinstance(peer, Cost) else "")
        if threads:
            cells.append(f"{wall_seconds(calls[-2], 2) / wall_seconds(calls[-2], 1):.2f}")
    return cells, {c.reason for c in costs if isinstance(c, Failure) and c.reason}


def print_table(title: str, parts: list[str], threads: bool) -> None:
    kind, sizes, names = TABLES[title]
    titles = [" × ".join(f"{length:,}" for length in size) + ", ms" for size in sizes]
    titles += ["MB", "Time, 10×", "Memory, 10×", "Over peer"] + ["Two threads"] * threads
    print(f"\n## {title.capitalize()}\n\n| Call | {' | '.join(titles)} |")
    print(f"|---|{'--:|' * len(titles)}")
    notes = []
    with tempfile.TemporaryDirectory() as scratch:
        small = Inputs(60, 30, Path(scratch))
        inputs = [kind(*size, Path(tempfile.mkdtemp(dir=scratch))) for size in sizes]
        for name in names:
            if any(part in name for part in parts):
                cells, reasons = row(name, small, inputs, threads)
                cells += [""] * (len(titles) - len(cells))
                print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
                notes += [f"- `{name}`: {reason}" for reason in sorted(reasons)]
    print("", *notes, sep="\n", flush=True)


def print_large_with_threads() -> None:
    large, ratios = Inputs(*THREADED_SIZE, None), []
    for name in THREADED_CALLS:
        call = prepared(CALLS[name], large)
        two, one = (min(wall_seconds(call, threads) for _ in range(3)) for threads in (2, 1))
        ratios.append(f"`{name}` {two / one:.2f}")
    print("\nTwo threads on {:,} × {:,}:".format(*THREADED_SIZE), ", ".join(ratios) + ".")


def import_seconds(statement: str) -> float:
    run = partial(subprocess.run, [sys.executable, "-c", statement], check=True)
    return min(wall_seconds(run, 1) for _ in range(3))


def print_imports() -> None:
    for statement in ("import workbench", "import workbench; workbench.dataset; workbench.pca"):
        ratio = import_seconds(statement) / import_seconds("import xarray")
        print(f"\n`{statement}` takes {ratio:.2f} times `import xarray`.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[""], help="parts of the calls' names")
    parser.add_argument("--only", action="append", choices=TABLES, help="a table to print")
    parser.add_argument("--threads", action="store_true", help="compare two threads with one")
    options = parser.parse_args()
    repeats.listener.set(lambda *_: None)  # no progress bars
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (int(MOST_BYTES),) * 2)
    for title in options.only or TABLES:
        print_table(title, options.parts, options.threads and title == "samples")
    if options.threads:
        print_large_with_threads()
    if not options.only:
        print_imports()
