"""The later lines of a large text file, parsed by pandas and added to the grid of its head."""

import csv
import io
import warnings
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from workbench.data.labels import is_text
from workbench.io.source import check_cells
from workbench.io.table import cells
from workbench.io.table.axes import has_fractions
from workbench.io.table.decimals import EITHER_MARK
from workbench.io.table.grid import Array, Grid, spelled, tally
from workbench.io.table.label_columns import are_names

_BLOCK = 2**18  # bytes that fit the processor's cache
_LINES = 2**15  # parsed at a time, so that their memory is used again
_COMMON_GAPS = ["", "NA", "NaN", "nan", "#N/A"]


def read_rest(
    data: bytes, cut: int, head: Grid, separator: str, decimal: str, missing: Collection[str]
) -> tuple[Grid, Array] | None:
    """Return the whole grid and the widths of the lines after ``cut``; None if irregular."""
    top, width = head.shape
    lines = sum(int(np.count_nonzero(flags)) for _, flags in _line_starts(data, cut))
    check_cells((lines + top) * width)

    def cell_count(start: int) -> int:
        text = data[start : data.find(b"\n", start) + 1 or None].decode()
        if '"' in text:
            rows = csv.reader(text.splitlines(), delimiter=separator, skipinitialspace=True)
            return len(next(rows))
        return len(text.split()) if separator == " " else text.count(separator) + 1

    # pandas ends a cell at a NUL, and takes the excess of a long first line for an index.
    if b"\x00" in data or cell_count(cut) > width:
        return None
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frames = _frames(data, cut, head, separator, decimal)
            grid = _extended(head, lines, frames, decimal, missing)
    except ValueError:
        return None
    if not has_fractions(head.number):  # whole numbers did not tell what 1,234 means
        spelt = grid.code[(grid.kind == cells.NUMBER) & (grid.code >= len(head.words))]
        if any(map(EITHER_MARK.fullmatch, grid.words[spelt])):
            return None
    # pandas fills a short line with NaN, which would hide a file that was cut off.
    widths = np.full(lines, width)
    if (open_ended := grid.kind[top:, -1] <= cells.MISSING).any():
        starts = np.concatenate([k + np.flatnonzero(flags) for k, flags in _line_starts(data, cut)])
        widths[open_ended] = [cell_count(start) for start in starts[open_ended].tolist()]
    return grid, widths


def _line_starts(data: bytes, start: int) -> Iterator[tuple[int, Array]]:
    """Yield the position of each block, and which of its bytes begin a line."""
    codes = np.frombuffer(data, np.uint8)[:-1]
    for k in range(start, len(data), _BLOCK):
        yield k, codes[k - 1 : k - 1 + _BLOCK] == ord("\n")


def _text_columns(head: Grid) -> dict[int, str]:
    """The columns whose spelling pandas must keep, as categories where it repeats."""
    last = head.take(slice(-min(100, head.shape[0] // 2), None))
    worded = tally(last.kind == cells.WORD, 0) > 0
    types = {}
    for j in np.flatnonzero(worded | (np.arange(len(worded)) < 20)).tolist():
        if worded[j] or are_names(last, j):
            repeats = len(np.unique(last.code[:, j])) <= last.shape[0] / 5
            types[j] = "category" if repeats else "object"
    return types


def _frames(
    data: bytes, cut: int, head: Grid, separator: str, decimal: str
) -> Iterator[pd.DataFrame]:
    stream = io.BytesIO(data)
    stream.seek(cut)
    columns, texts = range(head.shape[1]), _text_columns(head)
    return pd.read_csv(
        stream,
        sep=r"\s+" if separator == " " else separator,
        decimal=decimal,
        names=columns,
        dtype=texts or None,
        keep_default_na=False,
        na_values={j: _COMMON_GAPS for j in columns if j not in texts},
        # It matters only before a quote, and slows pandas by a quarter.
        skipinitialspace=b'"' in data and f'{separator} "'.encode() in data,
        skip_blank_lines=False,
        chunksize=_LINES,
        low_memory=len(columns) > 64,  # which parses smaller stretches still, and joins them
    )


def _extended(
    head: Grid, lines: int, frames: Iterator[pd.DataFrame], decimal: str, missing: Collection[str]
) -> Grid:
    """Append the parsed lines. Columns with any text in them are classified like the head."""
    top, shape = head.shape[0], (head.shape[0] + lines, head.shape[1])
    number, code = np.empty(shape, order="F"), np.zeros(shape, np.int32, order="F")
    kind = np.full(shape, cells.NUMBER, np.uint8, order="F")
    number[:top], code[:top], kind[:top] = head.number, head.code, head.kind
    error = None
    if head.error is not None:
        error = np.full(shape, np.nan, order="F")
        error[:top] = head.error
    words, count = [head.words], len(head.words)
    for frame in frames:
        rows = slice(top, top := top + len(frame))
        for j, (_, column) in enumerate(frame.items()):
            if column.dtype.kind in "fi":
                number[rows, j] = values = column.to_numpy()
                if len(odd := np.flatnonzero(~np.isfinite(values))):
                    kind[rows, j][odd] = np.where(np.isnan(values[odd]), cells.EMPTY, cells.WORD)
                continue
            texts, places = _texts(column, decimal)
            tidied, kinds, numbers, errors = cells.parse_all(texts, decimal, missing)
            kind[rows, j], number[rows, j] = kinds[places], numbers[places]
            code[rows, j] = np.where(kind[rows, j] == cells.EMPTY, 0, count + places)
            words.append(tidied)
            count += len(tidied)
            if (kinds == cells.UNCERTAIN).any():
                error = np.full(shape, np.nan, order="F") if error is None else error
                error[rows, j] = errors[places]
    if top != shape[0]:
        raise ValueError("A quote runs over the end of a line.")
    numbering = np.append(head.rows, head.rows[-1] + 1 + np.arange(lines))
    return Grid(kind, number, error, code, np.concatenate(words), numbering, head.columns)


def _texts(column: "pd.Series[Any]", decimal: str) -> tuple[Array, Array]:
    """Return a column's spellings, and the place of each cell among them."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        texts = np.append(column.cat.categories.to_numpy(object), "")  # the last for the code -1
        return texts, column.cat.codes.to_numpy(np.intp) % len(texts)
    texts = np.asarray(column.array, object)
    if not is_text(texts):
        # pandas converts in stretches, so a column with a word in it may also hold numbers.
        spelt = [c if type(c) is str else spelled(c).replace(".", decimal) for c in texts]
        texts = np.array(spelt, object)
    return texts, np.arange(len(texts))
