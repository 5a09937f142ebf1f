"""One module to a file format, and the table that tells the formats apart by their contents."""

import re
from collections.abc import Callable
from typing import NamedTuple

import xarray as xr

from workbench.io.contents import Contents
from workbench.io.formats import delimited, excel, jcamp, matlab, netcdf, text_exports
from workbench.io.formats.vendor import envi, r_data, spc, spectrometers
from workbench.io.options import ReadOptions
from workbench.io.source import WHAT_IS_READ, File, Source, Unreadable


class Format(NamedTuple):
    """A kind of file. One with no reader is known only so that it can be refused by name."""

    name: str
    signature: bytes  # a regular expression for the start of the file, since extensions lie
    read: Callable[[Source, ReadOptions], Contents | xr.Dataset] | None = None
    part: str | None = None  # the keyword that chooses among the tables in one file


_MATLAB_4 = rb"([\0-\x34]\0\0\0.{8}[\0\1]\0\0\0.\0\0\0|\0\0[\3\4].{9}\0\0\0[\0\1]\0\0\0.)[A-Za-z]"
BINARY_FORMATS = (
    Format("workbook", rb"PK\x03\x04|\xd0\xcf\x11\xe0", excel.read, "sheet"),
    Format("MATLAB", rb"MATLAB (5\.0|7\.3) MAT-file", matlab.read, "variable"),
    Format("MATLAB", rb"(?s)" + _MATLAB_4, matlab.read, "variable"),
    Format("NetCDF", rb"\x89HDF|CDF[\x01\x02\x05]", netcdf.read, "variable"),
    Format("R data", rb"(RD[XAB][23]\r?\n)|X\n\0\0\0[\2\3]", r_data.read, "variable"),
    Format("Bruker OPUS", rb"\n\n\xfe\xfe", spectrometers.read_opus, "block"),
    Format("Thermo OMNIC", rb"Spectral (Data|Exte) File\r\n\0", spectrometers.read_omnic),
    Format("Renishaw WDF", rb"WDF1[\0\1]\0", spectrometers.read_wdf),
    Format("PerkinElmer", rb"PEPE2D", spectrometers.read_perkin_elmer),
    Format("Galactic SPC", rb"(?s).K[\0-\x0f].{23}\0\0", spc.read),
    Format("Galactic SPC", rb"(?s).M.[\0\xff]\0.{11}[\0-\x1e\xff]", spc.read_old),
    Format("a PerkinElmer image (export it as ENVI)", rb"PEPEDataSet"),
    Format("a PDF document", rb"%PDF"),
    Format("a PNG image", rb"\x89PNG"),
    Format("a JPEG image", rb"\xff\xd8\xff"),
    Format("a tar archive (unpack it first)", rb"(?s).{257}ustar[\0 ]"),
    Format("a NumPy array (use wb.dataset(numpy.load(...)))", rb"\x93NUMPY"),
)
_LINE, _END = rb"[^\r\n]*+", rb"(\r\n?+|\n)"
TEXT_FORMATS = (  # their readers get UTF-8, whatever the file was in
    Format("JCAMP-DX", rb"(?i)\s*(\$\$.*+\s++)*##\s*(TITLE|JCAMP.?DX)\s*=", jcamp.read, "block"),
    Format("ENVI", rb"(?s)ENVI\s.*\bbands\s*=", envi.read),
    Format("a rich-text document", rb"\{\\rtf"),
    Format("HTML, XML or JSON", rb"(?i)\s*(<[!?]|<html|<table|[\[{]\s*[\[{\"])"),
    Format(
        "#key=value",
        rb"(#%s%s){0,20}?%s" % (_LINE, _END, text_exports.SETTING.encode()),
        text_exports.read_after_settings,
    ),
    Format(
        "PerkinElmer text",
        rb"(?s).{,8000}?[\r\n]#GR\s.{,2000}?[\r\n]#DATA\s",
        text_exports.read_perkin_elmer,
    ),
    Format("Renishaw text", rb"(#\w+\t+)*#Wave\t+#Intensity", text_exports.read_renishaw),
    Format("WITec text", rb"(?s).{,4000}?\[SpectrumHeader\]", text_exports.read_blocks),
    Format(
        "Cary",
        rb"([^,\r\n]+,,)++%sWave\w+ \([^)]+\)," % _END,
        text_exports.read_cary,
    ),
    Format(
        "Aqualog",
        rb"[^\t\r\n]+(\t\d{3}([.,]\d+)?){3,}+\t?%snm\t(\t|nm|Counts)" % _END,
        text_exports.read_aqualog,
    ),
    Format(
        "Orange",
        rb"%s%s((c|d|s|t|continuous|discrete|string|time)([,\t]|(?=[\r\n]))){2,}+%s"
        rb"(class|meta|ignore|weight|[cmiw]|[,\t])*+[\r\n]" % (_LINE, _END, _END),
        text_exports.read_orange,
    ),
    Format("text", rb"", delimited.read),
)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x19]")


def read_source(source: Source, options: ReadOptions) -> tuple[Contents | xr.Dataset, File | None]:
    """Return a file's contents, and ``options.sd`` unless it named a part of this file."""
    if not source.data or source.data.isspace():
        raise Unreadable("The file is empty.")
    source = envi.header_beside(source.path) or source
    if (format := _recognised(source, BINARY_FORMATS)) is None:
        source = source.as_utf8(options.encoding)
        format = _recognised(source, TEXT_FORMATS)
        start = source.data[:4000].decode(errors="ignore")
        if len(_CONTROL_CHARACTERS.findall(start)) > len(start) / 20:
            raise Unreadable(
                f"It is in an unknown binary format. {WHAT_IS_READ} Export it from its own "
                "program as text or JCAMP-DX."
            )
    assert format is not None
    if format.read is None:
        raise Unreadable(f"This is {format.name}, not a table. {WHAT_IS_READ}")
    for keyword in ("sheet", "variable", "block"):
        if getattr(options, keyword) is not None and keyword != format.part:
            raise Unreadable(f"This {format.name} file has no {keyword} to choose.")
    found = format.read(source, options)
    if isinstance(found, Contents):
        found.encoding = source.encoding
    holds_errors = format.part in ("sheet", "variable") and options.sd_part
    return found, None if holds_errors else options.sd


def _recognised(source: Source, formats: tuple[Format, ...]) -> Format | None:
    return next((format for format in formats if re.match(format.signature, source.data)), None)
