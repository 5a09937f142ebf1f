"""The later lines of a large text file, parsed by pandas and added to the grid of its head."""

import csv
import io
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from workbench.io import cells
from workbench.io.grid import SHORT_WORD, Array, Grid, classified, missing_numbers, spelled
from workbench.io.options import Options
from workbench.io.source import check_cells

_BLOCK = 2**18  # bytes


def read_rest(
    data: bytes, cut: int, head: Grid, separator: str, decimal: str, options: Options
) -> tuple[Grid, Array] | None:
    """Return the whole grid and the widths of the lines after ``cut``; None if irregular."""
    width = head.shape[1]
    line_ends = _line_ends(data, cut - 1)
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
    types = _column_types(head)
    frame = _parse(data, cut, width, types, separator, decimal)
    if frame is not None and (clipped := [j for j in types if _is_clipped(frame[j])]):
        types |= dict.fromkeys(clipped, "object")
        frame = _parse(data, cut, width, types, separator, decimal)
    if frame is None or len(frame) != len(bounds) - 1:  # a quote ran over the end of a line
        return None
    grid = _extended(head, frame, decimal, options)
    # pandas fills a short line with NaN, which would hide a file that was cut off.
    widths = np.full(len(frame), width)
    open_ended = np.flatnonzero(grid.kind[head.shape[0] :, -1] <= cells.MISSING)
    widths[open_ended] = [cell_count(line) for line in open_ended.tolist()]
    return grid, widths


def _line_ends(data: bytes, start: int) -> Array:
    """The position after each line feed, found in blocks that fit the processor's cache."""
    codes, size = np.frombuffer(data, np.uint8), _BLOCK
    blocks = range(start, len(data), size)
    return np.concatenate(
        [np.flatnonzero(codes[k : k + size] == ord("\n")) + k + 1 for k in blocks]
    )


def _is_padded(data: bytes, start: int, separator: str) -> bool:
    """Whether a cell begins with a space."""
    codes, openers = np.frombuffer(data, np.uint8), list(f"{separator}\r\n".encode())
    while (start := data.find(b" ", start)) > 0:
        spaces = start + np.flatnonzero(codes[start : start + _BLOCK] == ord(" "))
        if np.isin(codes[spaces - 1], openers).any():
            return True
        start += _BLOCK
    return False


def _column_types(head: Grid) -> dict[int, str]:
    """Ask pandas for the form in which each column of the head's kind is cheapest to judge."""
    last, types = head.take(slice(-100, None), slice(20)), {}
    for j in range(last.shape[1]):
        text = last.column(j)
        if (last.kind[-3:, j] == cells.WORD).all() and len(set(text)) <= len(text) / 2:
            types[j] = "category"
        elif any(re.match(r"0\d", cell) for cell in text[-3:]):
            types[j] = "object"  # names keep their spelling: 007 is not 7
        elif all(re.fullmatch(r"[A-Za-z](?=.*\d)[ -~]{,30}", cell) for cell in text[-3:]):
            types[j] = f"S{SHORT_WORD}"
    return types


def _parse(
    data: bytes, cut: int, width: int, types: dict[int, str], separator: str, decimal: str
) -> pd.DataFrame | None:
    stream = io.BytesIO(data)
    stream.seek(cut)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                stream,
                sep=separator,
                decimal=decimal,
                names=range(width),
                dtype=types or None,
                keep_default_na=False,
                na_values=["", "NA", "NaN", "nan", "#N/A"],
                skipinitialspace=_is_padded(data, cut, separator),  # it slows pandas by a quarter
                skip_blank_lines=False,
            )
    except ValueError:
        return None


def _is_clipped(column: "pd.Series[Any]") -> bool:
    """Whether a name fills the fixed width, and so may have lost its end."""
    text = _fixed_width(column)
    return text is not None and bool(text[:, None].view(np.uint8)[:, -1].any())


def _fixed_width(column: "pd.Series[Any]") -> Array | None:
    """The cells, if they were parsed as bytes. pandas 2 hands those over as objects."""
    return np.asarray(column, f"S{SHORT_WORD}") if isinstance(column.iloc[0], bytes) else None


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
    words, names, marks = list(head.words), head.names, missing_numbers(options)
    for j, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "fi":
            values = number[top:, j]
            values[:] = column.to_numpy()
            if marks:
                values[np.isin(values, marks)] = np.nan
            if not (finite := np.isfinite(values)).all():
                odd = np.flatnonzero(~finite)
                kind[top + odd, j] = np.where(np.isnan(values[odd]), cells.EMPTY, cells.WORD)
            continue
        rest: Array | slice = slice(top, None)
        if (text := _fixed_width(column)) is not None:
            text = text.astype(f"S{np.strings.str_len(text).max(initial=1)}")
            plain = cells.are_plain_names(text, options.missing)
            number[rest, j], kind[rest, j] = np.nan, cells.WORD
            code[rest, j] = ~np.arange(len(names), len(names) + len(text))
            # Widening the bytes decodes ASCII; the other cells get a code of their own below.
            wide = text.view(np.uint8).astype(np.uint32).view(f"U{text.itemsize}")
            names, rest = np.append(names, wide), top + np.flatnonzero(~plain)
            others = np.array([cell.decode() for cell in text[~plain].tolist()], object)
            tail = classified(others[:, None], decimal, options)
        elif isinstance(column.dtype, pd.CategoricalDtype):
            distinct = np.append(column.cat.categories.to_numpy(object), "")  # for code -1
            tail = classified(distinct[:, None], decimal, options)
            tail = tail.take(column.cat.codes.to_numpy(np.intp) % len(distinct))
        else:
            tail = classified(_texts(column, decimal)[:, None], decimal, options)
        number[rest, j], kind[rest, j] = tail.number[:, 0], tail.kind[:, 0]
        code[rest, j] = np.where(tail.code > 0, tail.code + len(words), 0)[:, 0]
        words += tail.words
        if tail.error is not None:
            error = np.full(shape, np.nan, order="F") if error is None else error
            error[rest, j] = tail.error[:, 0]
    rows = np.append(head.rows, head.rows[-1] + 1 + np.arange(len(frame)))
    return Grid(kind, number, error, code, words, rows, head.columns, names=names)


def _texts(column: "pd.Series[Any]", decimal: str) -> Array:
    """pandas converts in stretches, so a column with a word in it may also hold numbers."""
    text = np.asarray(column.array, object)
    if pd.api.types.infer_dtype(text) == "string":
        return text
    return np.array(
        [cell if isinstance(cell, str) else spelled(cell).replace(".", decimal) for cell in text],
        object,
    )
