"""What the notebook tests share with ``benchmarks/course.py``, which stores the outputs."""

import os
from pathlib import Path

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))

STARTUP = """
def _prepare():
    import sys
    from workbench.data import repeats

    # Whether a progress bar appears depends on the machine's speed.
    repeats.QUIET_SECONDS = float("inf")

    def stay_offline(event, arguments):
        if event in ("socket.connect", "socket.getaddrinfo"):
            raise RuntimeError("The course must run with no network.")

    sys.addaudithook(stay_offline)

_prepare()
"""


def kernel_environment(folder):
    """The environment for a kernel on one thread, with its own settings kept in ``folder``."""
    # Building the font cache prints a notice when it is slow, so that must happen here.
    import matplotlib.font_manager  # noqa: F401

    (folder / "startup.py").write_text(STARTUP, encoding="utf-8")
    places = {"PYTHONSTARTUP": "startup.py", "IPYTHONDIR": "ipython", "JUPYTER_DATA_DIR": "jupyter"}
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    return os.environ | threads | {name: str(folder / place) for name, place in places.items()}
