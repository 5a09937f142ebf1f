"""One module to a file format, and the table that tells the formats apart by their contents."""

import re
from collections.abc import Callable
from typing import NamedTuple

import xarray as xr

from workbench.io.contents import Contents
from workbench.io.formats import delimited, excel, jcamp, matlab, netcdf
from workbench.io.options import ReadOptions
from workbench.io.source import WHAT_IS_READ, File, Source, Unreadable


class Format(NamedTuple):
    """A kind of file. One with no reader is known only so that it can be refused by name."""

    name: str
    signature: bytes  # a regular expression for the start of the file, since extensions lie
    read: Callable[[Source, ReadOptions], Contents | xr.Dataset] | None = None
    part: str | None = None  # the keyword that chooses among the tables in one file


FORMATS = (
    Format("workbook", rb"PK\x03\x04|\xd0\xcf\x11\xe0", excel.read, "sheet"),
    Format("matlab", rb"MATLAB (5\.0|7\.3) MAT-file", matlab.read, "variable"),
    Format("netcdf", rb"\x89HDF|CDF[\x01\x02]", netcdf.read, "variable"),
    Format("jcamp", rb"(?i)(\xef\xbb\xbf)?\s*(\$\$.*+\s++)*##\s*(TITLE|JCAMP.?DX)\s*=", jcamp.read),
    Format("a PDF document", rb"%PDF"),
    Format("a PNG image", rb"\x89PNG"),
    Format("a JPEG image", rb"\xff\xd8\xff"),
    Format("a gzip archive (unpack it first)", rb"\x1f\x8b"),
    Format("a NumPy array (use wb.dataset(numpy.load(...)))", rb"\x93NUMPY"),
    Format("a rich-text document", rb"\{\\rtf"),
    Format("text", rb"", delimited.read),
)


def read_source(source: Source, options: ReadOptions) -> tuple[Contents | xr.Dataset, File | None]:
    """Return a file's contents, and ``options.sd`` unless it named a part of this file."""
    if not source.data or source.data.isspace():
        raise Unreadable("The file is empty.")
    format = next(format for format in FORMATS if re.match(format.signature, source.data))
    if format.read is None:
        raise Unreadable(f"This is {format.name}, not a table. {WHAT_IS_READ}")
    for keyword in ("sheet", "variable"):
        if getattr(options, keyword) is not None and keyword != format.part:
            raise Unreadable(f"This is a {format.name} file, which has no {keyword} to choose.")
    return format.read(source, options), None if format.part and options.sd_part else options.sd
