"""Worksheets into grids of cells, and the choice of the sheets that hold values and errors."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.io import cells, vocabulary
from workbench.io.grid import Array, Grid, classified, decimal_mark, spelled
from workbench.io.options import Options
from workbench.io.source import FORMATS, MAX_BYTES, Unreadable, check_cells, listed, parsing


class Workbook:
    """An xlsx, xls, xlsb or ods file."""

    def __init__(self, data: bytes, options: Options) -> None:
        self._options = options
        self._grids: dict[str, Grid] = {}
        with parsing("an Excel workbook"):
            if data.startswith(b"PK"):
                _check_archive(data)
            self._book = pd.ExcelFile(io.BytesIO(data), engine="calamine")

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self._book.sheet_names]

    def find(self, sheet: str | int) -> str | None:
        """Return the sheet with this name, in any letter case, or at this position."""
        if isinstance(sheet, int):
            return self.names[sheet] if 0 <= sheet < len(self.names) else None
        wanted = sheet.strip().casefold()
        return next((name for name in self.names if name.strip().casefold() == wanted), None)

    def grid(self, sheet: str) -> Grid:
        if sheet not in self._grids:
            with parsing("an Excel workbook"):
                frame = pd.read_excel(self._book, sheet, header=None, dtype=object, na_filter=False)
            self._grids[sheet] = _grid(frame.to_numpy(object), self._options)
        return self._grids[sheet]

    def value_sheet(self, sheet: str | int | None, besides: str | None) -> str:
        """The sheet asked for, else the one that plainly holds the data."""
        if sheet is not None:
            if (found := self.find(sheet)) is None:
                raise Unreadable(f"There is no sheet {sheet!r}. It has {listed(self.names)}.")
            return found
        names = [name for name in self.names if name != besides]
        names = [name for name in names if not vocabulary.names_errors(name)] or names
        if not names:
            raise Unreadable(f'It has no sheet of values beside "{besides}".')
        plain = [name for name in names if vocabulary.VALUES.fullmatch(name.strip())]
        if len(plain) == 1:
            return plain[0]
        sizes = {name: int((self.grid(name).kind >= cells.NUMBER).sum()) for name in names}
        large = [name for name in names if sizes[name] * 5 > max(sizes.values())] or names[:1]
        if len(large) > 1:
            raise Unreadable(
                f'The sheets {listed(large)} hold tables. Choose one, as in sheet="{large[0]}", '
                'and name a sheet of uncertainties with sd="...".'
            )
        return large[0]

    def error_sheet(self, besides: str) -> str | None:
        """The sheet whose name says that it holds the uncertainties of ``besides``."""
        names = [name for name in self.names if name != besides and vocabulary.names_errors(name)]
        own = [name for name in names if besides.casefold() in name.casefold()]
        names = own or [name for name in names if _is_plainly_errors(name)]
        if len(names) > 1:
            raise Unreadable(
                f"The sheets {listed(names)} could all hold the uncertainties. "
                f'Choose one, as in sd="{names[0]}".'
            )
        return names[0] if names else None


def _is_plainly_errors(name: str) -> bool:
    """A sheet called "Std" holds standards more often than deviations."""
    return name.strip().casefold() != "std" and vocabulary.error_name(name, alone=True) is not None


@contextmanager
def in_sheet(name: str, way_out: str = "") -> Iterator[None]:
    """Name the sheet in the cause of a failure."""
    try:
        yield
    except Unreadable as cause:
        raise Unreadable(f'Sheet "{name}": {cause}{way_out}') from None


def _grid(values: Array, options: Options) -> Grid:
    """Numbers stored as numbers are exact; only those typed as text follow a decimal mark."""
    stored = np.frompyfunc(lambda value: type(value) in (int, float), 1, 1)(values).astype(bool)
    text = np.frompyfunc(_text, 1, 1)(np.where(stored, "", values))
    decimal = options.decimal or decimal_mark(text)
    numbers = np.frompyfunc(spelled, 1, 1)(values[stored])
    text[stored] = [number.replace(".", decimal) for number in numbers]
    return classified(text, decimal, options)


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return str(value)


def _check_archive(data: bytes) -> None:
    """A small archive can unpack, or span, far more than memory holds."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if not any(m.filename.startswith("xl/") or m.filename == "content.xml" for m in members):
            raise Unreadable(f"This is a zip archive or a document, not a workbook. {FORMATS}")
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise Unreadable(f"It unpacks to more than the limit of {MAX_BYTES / 1e6:,.0f} MB.")
        for member in (m for m in members if m.filename.startswith("xl/worksheets/sheet")):
            with archive.open(member) as sheet:
                span = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4000))
            if span:
                width = sum((c - 64) * 26**k for k, c in enumerate(reversed(span[1])))
                check_cells(width * int(span[2]))
