"""Time every public function, panel and command at three sizes, with its peak memory.

Give parts of names to run only those. It prints a Markdown table, and needs Linux.
"""

import ctypes
import gc
import inspect
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits
from timing import timed
from workloads import CALLS, PEERS, Inputs

from workbench.data import repeats

SIZES = [(60, 30), (500, 200), (5000, 200)]
# Only a table this large is given more than one thread.
THREADED_SIZE, THREADED_CALLS = (5000, 1000), ["pca", "mlpca", "ica", "projection_pursuit", "snv"]


def prepared(call, inputs: Inputs):
    needs = [p.name for p in inspect.signature(call).parameters.values() if p.default is p.empty]
    return partial(call, *(getattr(inputs, name) for name in needs))


def resident(kind: str) -> float:
    return int(Path("/proc/self/status").read_text("utf-8").split(kind)[1].split()[0]) / 1000


def cost(call) -> tuple[float, float]:
    """Return the CPU seconds of a call, and the megabytes that it adds at its peak."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5", "utf-8")  # forgets the peak so far
    before, (first, _) = resident("VmRSS:"), timed(call, 1)
    peak = resident("VmHWM:") - before
    # Fresh memory pages can double a short call's time, so those are tried more often.
    return first if first > 0.5 else min(first, timed(call, 6 if first < 0.2 else 2)[0]), peak


def wall_seconds(call, threads: int) -> float:
    times = []
    # A limit held here, even to 2, would overrule the one that the explorer's thread sets.
    with threadpool_limits(1) if threads == 1 else nullcontext():
        while len(times) < 5 and sum(times) < 0.5:
            gc.collect()  # or a pause for it falls in some runs and not in others
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return min(times)


def row(name: str, inputs: list[Inputs]) -> str:
    with threadpool_limits(1):
        calls = [prepared(CALLS[name], each) for each in inputs]
        calls[0]()  # imports
        times, (_, usual, large) = zip(*map(cost, calls), strict=True)
    cells = [f"{1000 * each:,.0f}" for each in times] + [f"{large:,.0f}"]
    cells += [f"{times[2] / times[1]:.1f}", f"{large / usual:.1f}" if usual > 5 else ""]
    cells.append(f"{wall_seconds(calls[1], 2) / wall_seconds(calls[1], 1):.2f}")
    peer = name in PEERS and cost(prepared(PEERS[name], inputs[2]))[0]
    cells.append(f"{times[2] / peer:.2f}" if peer else "")
    return f"| `{name}` | {' | '.join(cells)} |"


def import_seconds(statement: str) -> float:
    run = partial(subprocess.run, [sys.executable, "-c", statement], check=True)
    return min(wall_seconds(run, 1) for _ in range(5))


if __name__ == "__main__":
    repeats.listener.set(lambda *_: None)  # no progress bars
    sizes = [f"{samples:,} × {features}, ms" for samples, features in SIZES]
    titles = ["Call", *sizes, "MB", "Time, 10×", "Memory, 10×", "Two threads", "Over peer"]
    print(f"| {' | '.join(titles)} |\n|---|{'--:|' * (len(titles) - 1)}")
    with tempfile.TemporaryDirectory() as scratch:
        inputs = [Inputs(*size, Path(tempfile.mkdtemp(dir=scratch))) for size in SIZES]
        for name in CALLS:
            if any(part in name for part in sys.argv[1:] or [""]):
                print(row(name, inputs), flush=True)
    large, ratios = Inputs(*THREADED_SIZE, None), []
    for name in THREADED_CALLS:
        call = prepared(CALLS[name], large)
        two, one = (min(wall_seconds(call, threads) for _ in range(3)) for threads in (2, 1))
        ratios.append(f"`{name}` {two / one:.2f}")
    print("\nTwo threads on {:,} × {:,}:".format(*THREADED_SIZE), ", ".join(ratios) + ".")
    for statement in ("import workbench", "import workbench; workbench.dataset; workbench.pca"):
        ratio = import_seconds(statement) / import_seconds("import xarray")
        print(f"\n`{statement}` takes {ratio:.2f} times `import xarray`.")
