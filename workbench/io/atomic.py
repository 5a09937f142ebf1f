"""Write a file whole or not at all."""

import os
import secrets
import shutil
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
    # Beside the target, because a rename is atomic only within one file system. Not by tempfile,
    # whose owner-only permissions would stay with the file after the rename.
    scratch = target.with_name(f".writing-{secrets.token_hex(8)}{target.suffix}")
    scratch.touch(target.stat().st_mode & 0o666 | 0o600 if target.exists() else 0o666, False)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
