"""Workbooks: the sheets of values and errors, and their cells as the user sees them."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any

import numpy as np

from workbench.data.arrays import Array
from workbench.io.contents import Contents
from workbench.io.formats.percent_cells import percent_cells
from workbench.io.options import ReadOptions
from workbench.io.source import (
    WHAT_IS_READ,
    Source,
    Unreadable,
    check_cells,
    listed,
    parsing,
)
from workbench.io.table import cells, vocabulary
from workbench.io.table.cells import NUMBER, decimal_mark
from workbench.io.table.feature_sheet import describe_features
from workbench.io.table.grid import CellGrid, classified
from workbench.io.table.interpret import read_grid
from workbench.io.table.uncertainties import attach_errors

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell


def read(source: Source, options: ReadOptions) -> Contents:
    """Return the sheet of values, with the errors that another sheet gives them."""
    book, sd = _Workbook(source.data, options), options.sd
    errors = None if options.sd_part is None else book.find(sd)
    if options.sd_part is not None and errors is None:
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
    others = [name for name in book.names if name not in (sheet, errors)]
    for name in (name for name in book.shown if name in others and not options.for_errors):
        with suppress(Unreadable):  # a sheet that nobody asked for must not stop the read
            if not vocabulary.names_errors(name) and describe_features(contents, book.grid(name)):
                others.remove(name)
                break
    if others:
        contents.notes.append(f"sheets {listed(others)}")
    return contents


class _Workbook:
    """An xlsx, xls, xlsb or ods file."""

    def __init__(self, data: bytes, options: ReadOptions) -> None:
        from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

        self._data, self._options = data, options
        self._grids: dict[str, CellGrid] = {}
        with parsing("an Excel workbook"):
            if data.startswith(b"PK"):
                _check_archive(data)
            self._book = load_workbook(io.BytesIO(data))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def find(self, sheet: str | int) -> str | None:
        """Return the sheet with this name, in any letter case, or at this position."""
        if isinstance(sheet, Integral):
            return self.names[sheet] if 0 <= sheet < len(self.names) else None
        wanted = str(sheet).strip().casefold()
        return next((name for name in self.names if name.strip().casefold() == wanted), None)

    def grid(self, sheet: str) -> CellGrid:
        if sheet not in self._grids:
            with parsing("an Excel workbook"):
                self._grids[sheet] = _sheet_grid(self._book, sheet, self._data, self._options)
        return self._grids[sheet]

    def value_sheet(self, sheet: str | int | None, besides: str | None) -> str:
        """The sheet asked for, else the one that plainly holds the data."""
        if sheet is not None:
            if (found := self.find(sheet)) is None:
                raise Unreadable(f"There is no sheet {sheet!r}. It has {listed(self.names)}.")
            return found
        names = [name for name in self.shown or self.names if name != besides]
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
        names = [name for name in self.shown if name != besides and vocabulary.names_errors(name)]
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
    """A small archive can span far more than memory holds."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if not any(m.filename.startswith("xl/") or m.filename == "content.xml" for m in members):
            raise Unreadable(f"This is a document, not a workbook. {WHAT_IS_READ}")
        for member in (m for m in members if m.filename.startswith("xl/worksheets/sheet")):
            with archive.open(member) as sheet:
                span = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4000))
            if span:
                width = sum((c - 64) * 26**k for k, c in enumerate(reversed(span[1])))
                check_cells(width * int(span[2]))


def _sheet_grid(book: Any, name: str, data: bytes, options: ReadOptions) -> CellGrid:
    """Numbers stored as numbers are exact; only those typed as text follow a decimal mark."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in ods files
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    values = np.array(sheet.to_python(skip_empty_area=False), object, ndmin=2)
    _spread_merged(values, merged)
    stored = np.isin(np.frompyfunc(type, 1, 1)(values), np.array([int, float]))
    text = np.full(values.shape, "", object)
    text[~stored] = [_text(value) for value in values[~stored]]
    decimal = options.decimal or decimal_mark(text)
    for place in percent_cells(data, name):
        if stored[place]:  # 0.05 shown as 5% is read as a text file's 5% is
            text[place] = f"{values[place] * 100:.15g}%".replace(".", decimal)
            stored[place] = False
    grid = classified(text, decimal, options.missing)
    grid.kind[stored], grid.number[stored] = NUMBER, values[stored]
    return grid


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return str(value).replace("\0", " ")


def _spread_merged(values: Array, ranges: list[Range]) -> None:
    """Repeat a label that spans rows, and a group that spans the names under it. Not a title."""
    filled = values != ""
    for (top, left), (bottom, right) in ranges:
        if not filled[top : top + 1, left : left + 1].any():
            continue
        first = values[top, left]
        if left == right:
            values[top : bottom + 1, left] = first
        elif filled[top].sum() > 2:
            under = values[bottom + 1 : bottom + 2, left : right + 1]
            if all(isinstance(cell, str) and cell for cell in under.flat):
                values[bottom, left : right + 1] = first
