"""The bytes of a user's file, wherever they came from, and the errors of reading them."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypeAlias

from bs4.dammit import UnicodeDammit

File: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | IO[Any] | Mapping[str, Any]
)

MAX_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
_ENCODINGS = ("utf-8", "cp1252", "latin-1")  # tried in turn, where no byte-order mark tells

WHAT_IS_READ = (
    "wb.read takes delimited text, Excel, MATLAB, NetCDF, JCAMP-DX, OPUS, OMNIC, SPC, WDF, "
    "PerkinElmer SP, ENVI and R data files."
)


class Unreadable(ValueError):
    """The cause of a failed read. `naming` puts the file's name before it."""


@dataclass(frozen=True)
class Source:
    """A file's name and contents. ``path`` is None for an upload or an open file."""

    name: str
    data: bytes
    path: Path | None = None
    encoding: str = ""  # what the file was taken to be in, once `data` is UTF-8

    @property
    def checksum(self) -> str:
        return "sha256:" + hashlib.sha256(self.data).hexdigest()

    def as_utf8(self, encoding: str | None) -> "Source":
        """Return a text file with its contents in UTF-8."""
        text = UnicodeDammit(self.data, user_encodings=[encoding] if encoding else _ENCODINGS)
        if encoding and len(text.tried_encodings) > 1:
            raise Unreadable(f"It is not {encoding} text.")
        data = (text.unicode_markup or "").encode()
        return replace(self, data=data, encoding=text.original_encoding or "")


def as_text(utf8: bytes) -> str:
    """Decode, with plain line ends, and spaces where an instrument padded with NULs."""
    return utf8.decode().replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")


def open_source(file: File, name: str | None = None) -> Source:
    """Load a path, bytes, an open file or an entry of an ipywidgets ``FileUpload``."""
    if isinstance(file, str | os.PathLike):
        path = Path(file).expanduser()
        if not path.is_file():
            raise FileNotFoundError(
                f'There is no file "{file}" (looked in {path.parent.resolve()}).'
            )
        _check_bytes(path.stat().st_size, path.name)
        return Source(name or path.name, path.read_bytes(), path)
    if isinstance(file, Mapping) and "content" in file:
        return open_source(file["content"], name or file.get("name"))
    if hasattr(file, "read"):
        name = name or Path(str(getattr(file, "name", "the open file"))).name
        content = file.read()
        file = content.encode("utf-8") if isinstance(content, str) else content
    if not isinstance(file, bytes | bytearray | memoryview):
        raise ValueError(
            f"wb.read takes a path, bytes or an open file, not a {type(file).__name__}. "
            "For data in memory use wb.dataset."
        )
    name = name or "the upload"
    _check_bytes(len(file), name)
    return Source(name, bytes(file))


def check_cells(count: int) -> None:
    """Refuse a table that is too large, before its memory is taken."""
    if count > MAX_CELLS:
        raise Unreadable(
            f"The table spans {count:,} cells, and the limit is {MAX_CELLS:,}. "
            "Save the part that you need."
        )


def _check_bytes(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f'Cannot read "{name}". It has {size / 1e6:,.0f} MB, and the limit is '
            f"{MAX_BYTES / 1e6:,.0f} MB. Save the part that you need."
        )


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Turn `Unreadable` into an error that names the file."""
    try:
        yield
    except Unreadable as cause:
        raise ValueError(f'Cannot read "{name}". {cause}') from cause.__cause__


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Report a library's failure on a broken file, which may be an exception of any type."""
    try:
        yield
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        raise Unreadable(f"It is cut short, damaged or not {what} ({error}).") from error


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names for a message."""
    quoted = [f'"{str(name)[:60]}"' for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
