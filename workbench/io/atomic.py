"""Write a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f'Cannot write "{path}": the folder does not exist.')
    if target.is_dir():
        raise IsADirectoryError(f'Cannot write "{path}": it is a folder.')
    # Beside the target, because a rename is atomic only within one file system.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
        scratch = Path(folder, target.name)
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
