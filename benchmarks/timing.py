"""Measuring tools shared by the benchmarks."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import TypeVar

from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


def timed(call: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """Return the least CPU time in seconds of ``repeats`` calls on one thread, and the result."""
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            result = call()
            seconds.append(time.process_time() - start)
    return min(seconds), result


def peak_megabytes(script: str) -> float:
    """Return the peak resident memory of ``script`` in a fresh interpreter (Linux)."""
    report = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    run = subprocess.run(
        [sys.executable, "-c", script + report], stdout=subprocess.PIPE, text=True, check=True
    )
    return int(run.stdout.split()[-1]) * 1024 / 1e6
