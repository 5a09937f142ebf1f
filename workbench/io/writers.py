"""Named columns into a text file or a workbook, one row in memory at a time."""

import csv
import datetime
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.data.labels import numbered
from workbench.data.repeats import progress

Columns = list[tuple[Any, Any]]  # header and cells; headers may repeat

_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_LETTERS = 1_048_576, 16_384, 32_767
# What XML cannot hold is written as _x001B_, and so is the start of a text that looks like that.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(path: Path, sheets: dict[str, Columns]) -> None:
    """Write a sheet for each table. Text is never taken for a formula or a link."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def typed(sheet: Any, value: Any) -> Any:
        if isinstance(value, datetime.datetime):
            cell = WriteOnlyCell(sheet, value)
            cell.number_format = "yyyy-mm-dd h:mm:ss" + ".000" * bool(value.microsecond)
        elif isinstance(value, str) or value in (np.inf, -np.inf):
            cell = WriteOnlyCell(sheet, _ESCAPED.sub(lambda c: f"_x{ord(c[0]):04X}_", str(value)))
            cell.data_type = "s"
        else:
            return value
        return cell

    for name, columns in sheets.items():
        if len(columns) > _EXCEL_COLUMNS or len(columns[0][1]) >= _EXCEL_ROWS:
            raise ValueError(
                f"The {name} have {len(columns[0][1]):,} rows and {len(columns):,} columns, "
                f"and an Excel sheet holds {_EXCEL_ROWS - 1:,} by {_EXCEL_COLUMNS:,}. Use .csv."
            )
        for header, cells in columns:
            numeric = isinstance(cells, np.ndarray) and cells.dtype.kind == "f"
            if not numeric and any(len(str(cell)) > _EXCEL_LETTERS for cell in cells):
                raise ValueError(
                    f'"{header}" has a text of more than the {_EXCEL_LETTERS:,} characters that an '
                    "Excel cell holds. Use .csv."
                )
    total = sum(len(columns) * len(columns[0][1]) for columns in sheets.values())
    book = Workbook(write_only=True)
    with progress("Exporting", total) as advance:
        for name, columns in sheets.items():
            with closing(book.create_sheet(name)) as sheet:
                sheet.freeze_panes = "B2"
                headers = numbered([str(_plain(header)) for header, _ in columns])
                sheet.append([typed(sheet, header) for header in headers])
                for row in _rows(columns):
                    sheet.append([typed(sheet, value) for value in row])
                    advance(len(row))
        book.save(path)


def write_text(path: Path, columns: Columns, separator: str) -> None:
    """Write one table as delimited text."""
    # The byte-order mark tells Excel that the text is UTF-8.
    with (
        path.open("w", encoding="utf-8-sig", newline="") as file,
        progress("Exporting", len(columns[0][1])) as advance,
    ):
        # Text is quoted, or a spreadsheet that splits at semicolons could find a formula inside it.
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([_guarded(_plain(header)) for header, _ in columns])
        for row in _rows(columns):
            writer.writerow([_guarded(cell) for cell in row])
            advance()


def _guarded(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def _rows(columns: Columns) -> Iterator[list[Any]]:
    """Each row as plain Python values with None where missing."""
    return (list(map(_plain, row)) for row in zip(*(cells for _, cells in columns), strict=True))


def _plain(cell: Any) -> Any:
    if isinstance(cell, float):
        return None if cell != cell else float(cell)
    if cell is None or cell is pd.NaT or cell is pd.NA:
        return None
    if isinstance(cell, datetime.datetime):
        # Excel has no time zones, and no earlier dates.
        return cell if cell.tzinfo is None and cell.year >= 1900 else cell.isoformat()
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell if isinstance(cell, int | float) else str(cell)
