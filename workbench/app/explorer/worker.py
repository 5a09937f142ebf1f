"""Run the latest request off the main thread, and drop those that it overtakes."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Any

from workbench.data.repeats import listener

SECONDS_BETWEEN_REPORTS = 0.1

Job = tuple[Callable[[], Any], Callable[[Any], None]]


class _Overtaken(BaseException):
    """Unwinds a job. It is no Exception, so that no handler in a solver can swallow it."""


class Worker:
    """At most one thread, which lives only while there is work. Without threads, the caller works.

    ``report(label, share or None)``, ``fail(error)`` and a job's ``deliver`` are called from that
    thread with :attr:`lock` held, and only while their job is still the latest.
    """

    def __init__(
        self, report: Callable[[str, float | None], None], fail: Callable[[Exception], None]
    ) -> None:
        self._report, self._fail = report, fail
        self.lock = threading.RLock()
        self._latest: Job | None = None
        self._idle = threading.Event()
        self._idle.set()
        self._reported = 0.0

    def submit(self, compute: Callable[[], Any], deliver: Callable[[Any], None]) -> None:
        """Make this the job whose result counts."""
        with self.lock:
            self._latest = (compute, deliver)
            if not self._idle.is_set():
                return
            self._idle.clear()
            # Colab shows nothing that a thread sends, and Python in a browser has no threads.
            if "google.colab" not in sys.modules:
                with suppress(RuntimeError):
                    return threading.Thread(
                        target=self._work, name="workbench", daemon=True
                    ).start()
            try:
                copy_context().run(self._work)
            finally:  # the user may have interrupted it
                self._latest = None
                self._idle.set()

    def cancel(self) -> None:
        with self.lock:
            self._latest = None

    def wait(self, seconds: float | None = None) -> bool:
        """Wait until there is no work, and say whether that came in time."""
        return self._idle.wait(seconds)

    def _work(self) -> None:
        while True:
            with self.lock:
                if (job := self._latest) is None:
                    self._idle.set()
                    return
            try:
                self._run(job)
            except _Overtaken:
                pass
            except Exception as error:
                self._finish(job, self._fail, error)

    def _run(self, job: Job) -> None:
        def listen(label: str, done: float, total: float | None) -> None:
            with self.lock:
                if self._latest is not job:
                    raise _Overtaken
                if total and time.monotonic() - self._reported > SECONDS_BETWEEN_REPORTS:
                    self._reported = time.monotonic()
                    self._report(label, done / total)

        listener.set(listen)
        compute, deliver = job
        self._finish(job, deliver, compute())

    def _finish(self, job: Job, deliver: Callable[[Any], None], result: Any) -> None:
        with self.lock:
            if self._latest is job:
                deliver(result)
            if self._latest is job:
                self._latest = None
