"""The later lines of a large text file, parsed by pandas and added to the grid of its head."""

import csv
import io
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from workbench.io import cells
from workbench.io.grid import Array, Grid, classified, missing_numbers, spelled
from workbench.io.options import Options
from workbench.io.source import check_cells


def read_rest(
    data: bytes, cut: int, head: Grid, separator: str, decimal: str, options: Options
) -> tuple[Grid, Array] | None:
    """Return the whole grid and the widths of the lines after ``cut``; None if irregular."""
    width = head.shape[1]
    line_ends = np.flatnonzero(np.frombuffer(data, np.uint8, offset=cut - 1) == ord("\n")) + cut
    bounds = line_ends if line_ends[-1] == len(data) else np.append(line_ends, len(data))
    check_cells((len(bounds) + head.shape[0]) * width)

    def cell_count(line: int) -> int:
        text = data[bounds[line] : bounds[line + 1]]
        if b'"' not in text:
            return text.count(separator.encode()) + 1
        return len(
            next(csv.reader(text.decode().splitlines(), delimiter=separator, skipinitialspace=True))
        )

    # pandas ends a cell at a NUL, and takes the excess of a long first line for an index.
    if b"\x00" in data or cell_count(0) > width:
        return None
    frame = _parse(data, cut, head, separator, decimal)
    if frame is None or len(frame) != len(bounds) - 1:  # a quote ran over the end of a line
        return None
    # pandas fills a short line with NaN, which would hide a file that was cut off.
    widths = np.full(len(frame), width)
    open_ended = np.flatnonzero(frame[width - 1].isna())
    widths[open_ended] = [cell_count(line) for line in open_ended.tolist()]
    return _extended(head, frame, decimal, options), widths


def _parse(data: bytes, cut: int, head: Grid, separator: str, decimal: str) -> pd.DataFrame | None:
    last = head.take(slice(-3, None), slice(20))
    # Names keep their spelling: 007 is not 7.
    spelt = [j for j in range(last.shape[1]) if any(re.match(r"0\d", c) for c in last.column(j))]
    stream = io.BytesIO(data)
    stream.seek(cut)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                stream,
                sep=separator,
                decimal=decimal,
                names=range(head.shape[1]),
                dtype=dict.fromkeys(spelt, object) or None,
                keep_default_na=False,
                na_values=["", "NA", "NaN", "nan", "#N/A"],
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except ValueError:
        return None


def _extended(head: Grid, frame: pd.DataFrame, decimal: str, options: Options) -> Grid:
    """Append the parsed lines. Columns with any text in them are classified like the head."""
    top, shape = head.shape[0], (head.shape[0] + len(frame), head.shape[1])
    number, code = np.empty(shape, order="F"), np.zeros(shape, np.int32, order="F")
    kind = np.full(shape, cells.NUMBER, np.uint8, order="F")
    number[:top], code[:top], kind[:top] = head.number, head.code, head.kind
    error = None
    if head.error is not None:
        error = np.full(shape, np.nan, order="F")
        error[:top] = head.error
    words, marks = list(head.words), missing_numbers(options)
    for j, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "fi":
            values = number[top:, j]
            values[:] = column.to_numpy()
            if marks:
                values[np.isin(values, marks)] = np.nan
            if not (finite := np.isfinite(values)).all():
                kind[top:, j][~finite] = np.where(
                    np.isnan(values[~finite]), cells.EMPTY, cells.WORD
                )
            continue
        tail = classified(_texts(column, decimal)[:, None], decimal, options)
        number[top:, j], kind[top:, j] = tail.number[:, 0], tail.kind[:, 0]
        code[top:, j] = np.where(tail.code > 0, tail.code + len(words), 0)[:, 0]
        words += tail.words
        if tail.error is not None:
            error = np.full(shape, np.nan, order="F") if error is None else error
            error[top:, j] = tail.error[:, 0]
    rows = np.append(head.rows, head.rows[-1] + 1 + np.arange(len(frame)))
    return Grid(kind, number, error, code, words, rows, head.columns)


def _texts(column: "pd.Series[Any]", decimal: str) -> Array:
    """pandas converts in stretches, so a column with a word in it may also hold numbers."""
    text = np.asarray(column.array, object)
    if pd.api.types.infer_dtype(text) == "string":
        return text
    return np.array(
        [cell if isinstance(cell, str) else spelled(cell).replace(".", decimal) for cell in text],
        object,
    )
