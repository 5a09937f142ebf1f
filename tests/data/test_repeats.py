import os
import subprocess
import sys

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from workbench.data import repeats, threads


def draw(item, rng):
    return item, rng.random()


def test_the_answer_does_not_depend_on_the_workers():
    alone = repeats.repeat(draw, range(6), seed=1, label="draws")
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert repeats.repeat(draw, range(6), seed=1, label="draws") == alone
    assert len({number for _, number in alone}) == 6


def test_the_multiprocessing_back_end_takes_a_local_function():
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        found = repeats.repeat(lambda *pair: draw(*pair), range(4), seed=1, label="draws")
    assert found == repeats.repeat(draw, range(4), seed=1, label="draws")


def test_scipys_blas_is_told_from_numpys_in_every_wheel():
    for folder in ("scipy.libs", "scipy/.dylibs", "numpy.libs", "numpy/.dylibs"):
        library = f"/envs/scipy/site-packages/{folder}/libscipy_openblas"
        assert threads._comes_with_scipy(library) == folder.startswith("scipy")


def test_only_a_long_outer_call_shows_a_bar(monkeypatch, capsys):
    with repeats.progress("quick", 2) as advance:
        advance()
    monkeypatch.setattr(repeats, "QUIET_SECONDS", -1)
    with repeats.progress("outer", 2) as advance, repeats.progress("inner", 2) as inner:
        inner()
        advance()
    shown = capsys.readouterr().err
    assert "outer" in shown and "inner" not in shown and "quick" not in shown


def test_a_listener_can_cancel():
    def cancel(label, done, total):
        raise KeyboardInterrupt(f"{label} {done}/{total}")

    token = repeats.listener.set(cancel)
    with pytest.raises(KeyboardInterrupt, match=r"draws 1\.0/5"):
        repeats.repeat(draw, range(5), seed=0, label="draws")
    repeats.listener.reset(token)


def blas_threads(*_):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_small_work_runs_on_one_thread_and_the_limit_is_lifted_after():
    with threadpool_limits(2):
        before = blas_threads()
        assert repeats.repeat(blas_threads, [0], seed=0, label="threads") == [{1}]
        assert blas_threads() == before


def test_a_large_table_keeps_the_threads_of_one_blas():
    import scipy.linalg  # noqa: F401, for the BLAS that it brings

    with threadpool_limits(2), threads.limited_for(threads.LARGE_CELLS):
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        assert sum(pool["num_threads"] > 1 for pool in pools) == min(len(pools), 1)


def test_the_limit_is_lifted_when_threads_leave_out_of_turn():
    script = """
from concurrent.futures import ThreadPoolExecutor
import numpy, threadpoolctl
from workbench.data import threads
first, second, other = threads.limited_for(), threads.limited_for(), ThreadPoolExecutor(1)
before = threadpoolctl.threadpool_info()
first.__enter__()
other.submit(second.__enter__).result()
first.__exit__(None, None, None)
other.submit(second.__exit__, None, None, None).result()
assert threadpoolctl.threadpool_info() == before
"""
    env = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=env, check=True)
