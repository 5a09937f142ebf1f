"""Folders and compressed files: which of the files in them to read."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, TypeVar

from workbench.io.source import MAX_BYTES, Source, Unreadable, parsing

Name = TypeVar("Name", bound=PurePath)

_PACKED: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_PACKED_SUFFIX = re.compile(r"(?i)\.(gz|bz2|xz)$")
_JCAMP = "jdx|dx|jcm|jcamp"
_TABLES = "csv|tsv|tab|txt|dat|dpt|asc|xy|prn|xlsx|xls|ods"
_VENDORS = (r"\d+", "spa|spg", "spc", "wdf", "sp", "hdr", "rds|rda|rdata")  # OPUS counts .0, .1


def files_in(folder: Path) -> list[Path]:
    """Return the files of a folder that hold its measurements."""
    return of_one_kind(path for path in folder.iterdir() if path.is_file())


def stem(name: str) -> str:
    """A file's name without its ending."""
    name = _PACKED_SUFFIX.sub("", name)
    return name.removesuffix(PurePath(name).suffix)


def of_one_kind(files: Iterable[Name]) -> list[Name]:
    """The JCAMP-DX files, or else those of the commonest kind; scan2 before scan10."""
    files = [f for f in files if not f.name.lower().startswith((".", "~", "readme", "licen"))]

    def ending_in(suffixes: str) -> list[Name]:
        pattern = re.compile(rf"(?i).*\.({suffixes})")
        return [file for file in files if pattern.fullmatch(_PACKED_SUFFIX.sub("", file.name))]

    images = {file.stem for file in ending_in("hdr")}
    tables = [file for file in ending_in(_TABLES) if not {file.stem, file.name} & images]
    if chosen := ending_in(_JCAMP) or max([tables, *map(ending_in, _VENDORS)], key=len):
        return sorted(chosen, key=lambda file: _natural(file.as_posix()))
    endings = "|".join([_JCAMP, _TABLES, "0", *_VENDORS[1:]]).replace("|", ", .")
    raise Unreadable(f"It holds no file that ends in .{endings}.")


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def unpacked(source: Source) -> list[Source]:
    """Return what a compressed file or a zip archive holds; any other file as it is."""
    for signature, opened in _PACKED.items():
        if re.match(signature, source.data):
            with parsing("a compressed file"), opened(io.BytesIO(source.data)) as file:
                _check_unpacked(len(data := file.read(MAX_BYTES + 1)))
            return [replace(source, data=data)]
    if not source.data.startswith(b"PK\x03\x04"):
        return [source]
    with parsing("a workbook or a zip archive"), zipfile.ZipFile(io.BytesIO(source.data)) as zipped:
        _check_unpacked(sum(member.file_size for member in zipped.infolist()))
        members = {PurePath(m.filename): m for m in zipped.infolist() if not m.is_dir()}
        if members.keys() & {PurePath("[Content_Types].xml"), PurePath("content.xml")}:
            return [source]  # a workbook or another document
        chosen = list(members) if len(members) == 1 else of_one_kind(members)
        distinct = len({file.name for file in chosen}) == len(chosen)
        return [
            replace(source, name=f.name if distinct else f.as_posix(), data=zipped.read(members[f]))
            for f in chosen
        ]


def _check_unpacked(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(f"It unpacks to more than the limit of {MAX_BYTES / 1e6:,.0f} MB.")
