"""Files as bytes, for a download or an attachment."""

import tempfile
from collections.abc import Callable
from pathlib import Path


def written(name: str, write: Callable[[Path], object]) -> bytes:
    """Return the bytes that ``write`` puts in a file of this name."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, name))
        return Path(folder, name).read_bytes()
