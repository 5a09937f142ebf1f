"""One worksheet into a grid of cells, as the user sees it."""

import datetime
import io
import re
import warnings
import zipfile
from contextlib import suppress
from typing import Any

import numpy as np

from workbench.io.options import Options
from workbench.io.table.cells import NUMBER
from workbench.io.table.decimals import decimal_mark
from workbench.io.table.grid import Array, Grid, classified

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell


def sheet_grid(book: Any, name: str, data: bytes, options: Options) -> Grid:
    """Numbers stored as numbers are exact; only those typed as text follow a decimal mark."""
    from python_calamine import MergedCellsNotSupported

    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    values = np.array(sheet.to_python(skip_empty_area=False), object, ndmin=2)
    with suppress(MergedCellsNotSupported):  # by ods files
        _spread_merged(values, sheet.merged_cell_ranges)
    stored = np.isin(np.frompyfunc(type, 1, 1)(values), np.array([int, float]))
    text = np.full(values.shape, "", object)
    text[~stored] = [_text(value) for value in values[~stored]]
    decimal = options.decimal or decimal_mark(text)
    for place in _percent_cells(data, name):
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


def _percent_cells(data: bytes, name: str) -> list[tuple[int, int]]:
    """calamine reads no number formats, so the slower openpyxl is asked if there is one with %."""
    if not data.startswith(b"PK"):
        return []
    styles = zipfile.Path(io.BytesIO(data), "xl/styles.xml")
    used = rb'(?s)formatCode="[^"]*%|<cellXfs.*numFmtId="(9|10)".*</cellXfs>'
    if not styles.exists() or not re.search(used, styles.read_bytes()):
        return []
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of what it cannot keep
        sheet = load_workbook(io.BytesIO(data), read_only=True, data_only=True)[name]
        sheet.reset_dimensions()
        return [
            (cell.row - 1, cell.column - 1)
            for row in sheet.iter_rows()
            for cell in row
            if cell.value is not None
            and "%" in cell.number_format
            and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format)  # quoted, it scales nothing
        ]
