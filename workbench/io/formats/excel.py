"""Workbooks: the choice of the sheets that hold the values and their errors."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path

from workbench.io.contents import Contents
from workbench.io.formats.worksheet import sheet_grid
from workbench.io.options import Options
from workbench.io.source import FORMATS, MAX_BYTES, File, Unreadable, check_cells, listed, parsing
from workbench.io.table import cells, vocabulary
from workbench.io.table.grid import Grid
from workbench.io.table.interpret import read_grid
from workbench.io.table.matching import attach_errors


def read_workbook(data: bytes, sd: File | None, options: Options) -> tuple[Contents, File | None]:
    """Return the contents, and ``sd`` unless it named a sheet."""
    book = _Workbook(data, options)
    errors = book.find(sd) if isinstance(sd, str) else None
    if isinstance(sd, str) and errors is None and not Path(sd).expanduser().is_file():
        raise Unreadable(f'"{sd}" is neither a file nor one of its sheets, {listed(book.names)}.')
    sheet = book.value_sheet(options.sheet, errors)
    with _in_sheet(sheet):
        contents = read_grid(book.grid(sheet), None, options)
    if sd is None and options.sheet is None and contents.sd is None:
        errors = book.error_sheet(sheet)
    if errors is not None:
        with _in_sheet(errors, "" if sd else f' For the values alone, pass sheet="{sheet}".'):
            stated = read_grid(book.grid(errors), None, options.of_errors())
            attach_errors(contents, stated, options.coverage, errors)
    if others := [name for name in book.names if name not in (sheet, errors)]:
        contents.notes.append(f"sheets {listed(others)}")
    return contents, None if errors else sd


class _Workbook:
    """An xlsx, xls, xlsb or ods file."""

    def __init__(self, data: bytes, options: Options) -> None:
        from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

        self._data, self._options = data, options
        self._grids: dict[str, Grid] = {}
        with parsing("an Excel workbook"):
            if data.startswith(b"PK"):
                _check_archive(data)
            self._book = load_workbook(io.BytesIO(data))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self._shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def find(self, sheet: str | int) -> str | None:
        """Return the sheet with this name, in any letter case, or at this position."""
        if isinstance(sheet, Integral):
            return self.names[sheet] if 0 <= sheet < len(self.names) else None
        wanted = str(sheet).strip().casefold()
        return next((name for name in self.names if name.strip().casefold() == wanted), None)

    def grid(self, sheet: str) -> Grid:
        if sheet not in self._grids:
            with parsing("an Excel workbook"):
                self._grids[sheet] = sheet_grid(self._book, sheet, self._data, self._options)
        return self._grids[sheet]

    def value_sheet(self, sheet: str | int | None, besides: str | None) -> str:
        """The sheet asked for, else the one that plainly holds the data."""
        if sheet is not None:
            if (found := self.find(sheet)) is None:
                raise Unreadable(f"There is no sheet {sheet!r}. It has {listed(self.names)}.")
            return found
        names = [name for name in self._shown or self.names if name != besides]
        names = [name for name in names if not vocabulary.names_errors(name)] or names
        if not names:
            raise Unreadable(f"It has no sheet of values, only {listed(self.names) or 'charts'}.")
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
        names = [name for name in self._shown if name != besides and vocabulary.names_errors(name)]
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
def _in_sheet(name: str, way_out: str = "") -> Iterator[None]:
    """Name the sheet in the cause of a failure."""
    try:
        yield
    except Unreadable as cause:
        raise Unreadable(f'Sheet "{name}": {cause}{way_out}') from None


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
