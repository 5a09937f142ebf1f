"""Rows of plain values into an Excel workbook, one row in memory at a time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from workbench.data.repeats import progress

_ZIP_SHARE = 0.45  # of the time goes into compressing the file, after the last row
_column_name = cache(xl_col_to_name)


class _Sheet(Worksheet):
    """Writes neighbouring numbers in one go: cell by cell is twice as slow, and keeps 16 digits."""

    def __init__(self) -> None:
        super().__init__()
        self.runs: dict[tuple[int, int], list[float]] = {}

    def write_values(self, row: int, cells: Sequence[Any]) -> None:
        run: list[float] = []
        for col, cell in enumerate(cells):
            if type(cell) is float and math.isfinite(cell):
                if not run:
                    self.runs[row, col] = run
                    self.write_number(row, col, cell)  # holds the place of the run
                run.append(cell)
                continue
            run = []
            if isinstance(cell, str | float):  # as text, which is never a formula or a link
                self.write_string(row, col, str(cell))
            elif cell is not None:
                self.write(row, col, cell)
        self._check_dimensions(row, len(cells) - 1)

    def _write_cell(self, row: int, col: int, cell: Any) -> None:
        if run := self.runs.pop((row, col), None):
            line, names = str(row + 1), map(_column_name, count(col))
            cells = zip(names, run, strict=False)
            self.fh.write("".join([f'<c r="{name}{line}"><v>{x!r}</v></c>' for name, x in cells]))
        else:
            super()._write_cell(row, col, cell)


def write_workbook(path: Path, sheets: Mapping[str, Iterable[Sequence[Any]]], cells: int) -> None:
    """Write the rows of each sheet. ``cells`` is their total, for the progress bar."""
    settings = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd h:mm:ss",
        "tmpdir": path.parent,  # a scratch folder, which goes even if the export is interrupted
        "use_zip64": True,
    }
    with progress("Exporting", cells / (1 - _ZIP_SHARE)) as advance, ExitStack() as files:
        book = Workbook(path, settings)
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name, _Sheet)
            files.enter_context(sheet.row_data_fh)
            sheet.freeze_panes(1, 1)
            for i, row in enumerate(rows):
                sheet.write_values(i, row)
                advance(len(row))
        book.close()
    if any(sheet.runs for sheet in book.worksheets()):  # _write_cell is no public hook
        raise RuntimeError("This version of XlsxWriter left out numbers. Export to .csv instead.")
