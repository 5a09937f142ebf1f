"""Delimited text: its head is read cell by cell, and the rest of a large file by pandas."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from workbench.data.arrays import Array
from workbench.data.labels import is_text
from workbench.io.contents import Contents
from workbench.io.options import ReadOptions
from workbench.io.source import Source, Unreadable, as_text, check_cells, parsing
from workbench.io.table import cells
from workbench.io.table.axes import has_fractions
from workbench.io.table.cells import EITHER_MARK, decimal_mark
from workbench.io.table.grid import CellGrid, classified, spelled
from workbench.io.table.interpret import read_grid
from workbench.io.table.label_columns import are_names

# Titles and headers lie in the first characters, read cell by cell. pandas reads the rest.
CAREFUL_CHARACTERS = 50_000
_RULE = re.compile(r"(?=[-=_:|+ \t]+$).*(---|===|___)")  # drawn under a header
_GAP = re.compile(r" *\t\s*| {2,}")
_LINES = 2**15  # parsed at a time, so that their memory is used again
_WIDE = 5_000  # from here on, options for each column cost pandas more than the parsing
_COMMON_GAPS = ["", "NA", "NaN", "nan", "#N/A"]
# Before 3.1, pandas misreads the last digits of long numbers unless it is told to take care.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EXACTLY = {} if _IS_EXACT else {"float_precision": "round_trip"}


def read(source: Source, options: ReadOptions) -> Contents:
    """Return the table in a text file, which is in UTF-8 by now."""
    return read_grid(*_cells(source.data, options), options)


def _cells(data: bytes, options: ReadOptions) -> tuple[CellGrid, Array]:
    """Return the cells of UTF-8 text, and how many of them each line really had."""
    separator = options.separator
    if declared := re.match(rb'"?sep=([ -~\t])"?[,;\t ]*(?=[\r\n])', data, re.I):
        separator, data = separator or declared[1].decode(), data[declared.end() :]
    cut = _end_of_head(data)
    head = as_text(data[:cut])
    separator = separator or _separator(head)
    if cut < len(data):
        grid, widths, decimal = _read_carefully(head, separator, options)
        rest = _read_rest(data, cut, grid, separator, decimal, options.missing)
        if rest is not None:
            return rest[0], np.append(widths, rest[1])
    # For irregular lines too: the careful way finds the place to name.
    return _read_carefully(as_text(data), separator, options)[:2]


def _read_carefully(text: str, separator: str, options: ReadOptions) -> tuple[CellGrid, Array, str]:
    rows, lines = _split(text, separator)
    widths = np.array([len(row) for row in rows])
    width = widths.max(initial=0)
    check_cells(len(rows) * width)
    matrix = np.array([row + [""] * (width - len(row)) for row in rows], object)
    decimal = options.decimal or decimal_mark(matrix, separator)
    grid = replace(classified(matrix, decimal, options.missing), rows=np.array(lines))
    return grid, widths, decimal


def _end_of_head(data: bytes) -> int:
    """The end of a line, outside quotes, past the careful characters and five more lines."""
    first = re.search(rb"\w", data)
    cut = CAREFUL_CHARACTERS + (first.start() if first else 0)
    for extra in range(100):
        cut = data.find(b"\n", cut) + 1
        if cut == 0:
            break
        if extra >= 5 and data.count(b'"', 0, cut) % 2 == 0:
            return cut
    return len(data)


def row_reader(lines: list[str], separator: str, *, strict: bool = False) -> Any:
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and the line on which each ends."""
    lines = ["" if _RULE.match(line) else line for line in text.removesuffix("\n").split("\n")]
    if separator == " ":
        lines = _aligned([line.strip() for line in lines])
    reader = row_reader(lines, separator)
    rows, numbers = [], [0]
    with parsing("delimited text"):
        for row in reader:
            if reader.line_num > numbers[-1] + 1 and _runs_on(
                lines[numbers[-1] : reader.line_num], separator
            ):
                raise Unreadable(f'A quote (") opens on line {numbers[-1] + 1} and is not closed.')
            rows.append(row)
            numbers.append(reader.line_num)
    return rows, numbers[1:]


def _aligned(lines: list[str]) -> list[str]:
    """Where wider gaps part the columns, a single space is part of its cell: quote those."""
    last = _GAP.split(next(filter(None, reversed(lines)), ""))
    by_gaps = len(last) > 1 and all(_is_measurement(cell) for cell in last if cell != last[0])
    by_gaps &= " " not in last[0] or not all(map(_is_measurement, last[0].split()))
    return [
        " ".join(f'"{cell}"' for cell in row)
        if by_gaps and '"' not in line and len(row := _GAP.split(line)) == len(last)
        else line.replace("\t", " ")
        for line in lines
    ]


def _runs_on(lines: list[str], separator: str) -> bool:
    """Whether a quoted cell has swallowed further lines of the table, and is no two-line note."""
    try:
        row = next(row_reader(lines, separator, strict=True))
    except csv.Error:
        return True
    number = re.compile(rf"{re.escape(separator)}-?\d")
    return separator != " " and any(number.search(cell.partition("\n")[2]) for cell in row)


def _separator(text: str) -> str:
    """Choose the separator that leaves the most text in cells that are measurements."""
    lines = [line[:2000] for line in islice(filter(str.strip, text.split("\n")), 400)]
    sample = [line[:500] for line in lines[-12:]]

    def score(separator: str) -> float:
        if not any(separator in line for line in sample):
            return -1
        rows = (next(row_reader([s], separator)) for s in sample)
        found = (cells.tidy(cell) for row in rows if len(row) > 1 for cell in row)
        size = sum(len(cell) for cell in found if _is_measurement(cell))
        return size / 2 - 0.5 if separator == " " else size  # spaces also occur inside cells

    best = max("\t;,| ", key=score)
    if best == " " and " " not in lines[0]:  # the spaces may lie in cells such as "1.5 mg"
        best = next((m for m in ";," if 0 < lines[0].count(m) == lines[-1].count(m)), best)
    one_header = best in ", " and best not in lines[0] and not _is_measurement(lines[0].strip())
    if one_header and all(_is_measurement(line.strip()) for line in lines if best in line):
        return "\t"  # one column, of cells such as 1,5 or 1.5 ± 0.1
    return best


def _is_measurement(cell: str) -> bool:
    return any(cells.parse(cell, mark)[0] >= cells.NUMBER for mark in ".,")


def _read_rest(
    data: bytes, cut: int, head: CellGrid, separator: str, decimal: str, missing: Collection[str]
) -> tuple[CellGrid, Array] | None:
    """Return the whole grid and the widths of the lines after ``cut``; None if irregular."""
    top, width = head.shape
    lines = data.count(b"\n", cut - 1, -1)
    check_cells((lines + top) * width)

    def cell_count(start: int) -> int:
        text = data[start : data.find(b"\n", start) + 1 or None].decode()
        if '"' in text:
            return len(next(row_reader(text.splitlines(), separator)))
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
        starts = cut + np.flatnonzero(np.frombuffer(data, np.uint8)[cut - 1 : -1] == ord("\n"))
        widths[open_ended] = [cell_count(start) for start in starts[open_ended].tolist()]
    return grid, widths


def _text_columns(head: CellGrid) -> dict[int, str]:
    """The columns whose spelling pandas must keep, as categories where it repeats."""
    last = head.take(slice(-min(100, head.shape[0] // 2), None))
    worded = (last.kind == cells.WORD).any(axis=0)
    types = {}
    for j in np.flatnonzero(worded | (np.arange(len(worded)) < 20)).tolist():
        if worded[j] or are_names(last, j):
            repeats = len(np.unique(last.code[:, j])) <= last.shape[0] / 5
            types[j] = "category" if repeats else "object"
    return types


def _frames(
    data: bytes, cut: int, head: CellGrid, separator: str, decimal: str
) -> Iterator[pd.DataFrame]:
    stream = io.BytesIO(data)
    stream.seek(cut)
    columns, texts = range(head.shape[1]), _text_columns(head)
    options: dict[str, Any] = {
        "dtype": texts or None,
        "na_values": {j: _COMMON_GAPS for j in columns if j not in texts},
        "chunksize": _LINES,
        "low_memory": len(columns) > 64,  # which parses smaller stretches still, and joins them
    }
    if len(columns) >= _WIDE:
        # The space, which is tidied away later, keeps a name such as NA from becoming a gap.
        options = {"converters": dict.fromkeys(texts, "{} ".format), "na_values": _COMMON_GAPS}
        options |= {"chunksize": 1 + 2**23 // len(columns), "low_memory": False}
    return pd.read_csv(
        stream,
        sep=r"\s+" if separator == " " else separator,
        decimal=decimal,
        names=columns,
        keep_default_na=False,
        # It matters only before a quote, and slows pandas by a quarter.
        skipinitialspace=b'"' in data and f'{separator} "'.encode() in data,
        skip_blank_lines=False,
        **options,
        **_EXACTLY,
    )


def _extended(
    head: CellGrid,
    lines: int,
    frames: Iterator[pd.DataFrame],
    decimal: str,
    missing: Collection[str],
) -> CellGrid:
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
    return CellGrid(kind, number, error, code, np.concatenate(words), numbering, head.columns)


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
