"""Named columns into a text file or a workbook, a block of rows in memory at a time."""

import csv
import datetime
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.data.labels import numbered
from workbench.data.repeats import progress

Columns = list[tuple[Any, Any]]  # header and cells; headers may repeat

_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_LETTERS = 1_048_576, 16_384, 32_767
_BLOCK_CELLS = 200_000
_ZIP_SHARE = 0.6  # of the time goes into compressing a workbook, after its last row


def write_workbook(path: Path, sheets: dict[str, Columns]) -> None:
    """Write a sheet for each table. Text is never taken for a formula or a link."""
    from rustpy_xlsxwriter import write_worksheets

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
    with progress("Exporting", total / (1 - _ZIP_SHARE)) as advance:
        write_worksheets(
            [(name, _records(columns, advance)) for name, columns in sheets.items()],
            path,
            freeze_panes={"general": {"row": 1, "col": 1}},
            datetime_format="yyyy-mm-dd h:mm:ss",
            inf_value="inf",
        )


def _records(columns: Columns, advance: Callable[[float], None]) -> Iterator[dict[str, Any]]:
    headers = numbered([str(_plain(header)) for header, _ in columns])
    for row in _rows(columns):
        yield dict(zip(headers, row, strict=True))
        advance(len(row))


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


def _rows(columns: Columns) -> Iterator[Sequence[Any]]:
    """Each row as plain Python values with None where missing."""
    step = max(1, _BLOCK_CELLS // len(columns))
    for start in range(0, len(columns[0][1]), step):
        block = [_plain_cells(cells[start : start + step]) for _, cells in columns]
        yield from zip(*block, strict=True)


def _plain_cells(cells: Any) -> list[Any]:
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "f":
        return np.where(np.isnan(cells), np.array(None), cells).tolist()
    return [_plain(cell) for cell in cells]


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
