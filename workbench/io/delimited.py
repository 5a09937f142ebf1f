"""Delimited text into a grid of cells."""

import csv
import io
import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from . import cells
from .grid import Array, Grid, classified, decimal_mark, missing_numbers, padded, spelled
from .options import Options
from .source import Unreadable, check_cells, parsing

# Titles and headers lie in the first characters, which are read cell by cell. pandas reads the rest.
CAREFUL_CHARACTERS = 200_000


def read_delimited(text: str, options: Options) -> tuple[Grid, Array]:
    """Return the cells, and how many of them each line really had."""
    separator = options.separator
    if declared := re.match(r'"?sep=(.)"?[^\w\n]*(?=\n)', text, re.I):
        separator, text = separator or declared[1], text[declared.end() :]
    cut = _end_of_head(text)
    separator = separator or _separator(text[:cut])
    if separator == " ":
        cut = len(text)
    rows, lines = _split(text[:cut], separator)
    head = padded(rows)
    decimal = options.decimal or decimal_mark(head, separator)
    grid = replace(classified(head, decimal, options), rows=np.array(lines))
    widths = np.array([len(row) for row in rows])
    if cut == len(text):
        return grid, widths
    rest = text[cut:].encode("utf-8")
    check_cells((rest.count(b"\n") + len(rows)) * grid.shape[1])
    frame = _parse_rest(rest, grid, separator, decimal)
    later = None if frame is None else _widths(rest, frame, separator)
    if frame is None or later is None:  # irregular lines: the careful way finds the place to name
        rows, lines = _split(text, separator)
        grid = replace(classified(padded(rows), decimal, options), rows=np.array(lines))
        return grid, np.array([len(row) for row in rows])
    return _extended(grid, frame, decimal, options), np.append(widths, later)


def _end_of_head(text: str) -> int:
    """The end of a line, outside quotes, past the careful characters and five more lines."""
    cut = CAREFUL_CHARACTERS
    for extra in range(100):
        cut = text.find("\n", cut) + 1
        if cut == 0:
            break
        if extra >= 5 and text.count('"', 0, cut) % 2 == 0:
            return cut
    return len(text)


def _split(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and the line on which each ends."""
    lines = text.removesuffix("\n").split("\n")
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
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


def _runs_on(lines: list[str], separator: str) -> bool:
    """Whether a quoted cell has swallowed further lines of the table, and is no two-line note."""
    try:
        row = next(
            csv.reader(
                (s + "\n" for s in lines), delimiter=separator, skipinitialspace=True, strict=True
            )
        )
    except csv.Error:
        return True
    number = re.compile(rf"{re.escape(separator)}-?\d")
    return separator != " " and any(number.search(cell.partition("\n")[2]) for cell in row)


def _separator(text: str) -> str:
    """Choose the separator that leaves the most text in cells that are measurements."""
    lines = [line[:2000] for line in islice(filter(str.strip, text.split("\n")), 400)]
    sample = lines[-20:]

    def score(separator: str) -> float:
        if not any(separator in line for line in sample):
            return -1
        rows = (next(csv.reader([s], delimiter=separator, skipinitialspace=True)) for s in sample)
        found = (cells.tidy(cell) for row in rows if len(row) > 1 for cell in row)
        size = sum(len(cell) for cell in found if _is_measurement(cell))
        return size / 2 - 0.5 if separator == " " else size  # spaces also occur inside cells

    best = max("\t;,| ", key=score)
    if best in ", " and best not in lines[0] and not _is_measurement(lines[0].strip()):
        if all(_is_measurement(line.strip()) for line in lines if best in line):
            return "\t"  # one column, of cells such as 1,5 or 1.5 ± 0.1
    return best


def _is_measurement(cell: str) -> bool:
    return any(cells.parse(cell, mark)[0] >= cells.NUMBER for mark in ".,")


def _parse_rest(rest: bytes, head: Grid, separator: str, decimal: str) -> pd.DataFrame | None:
    """Parse lines that are no wider than the head; None if they are irregular."""
    width = head.shape[1]
    last = head.take(slice(-3, None))
    # Names keep their spelling: 007 is not 7.
    spelt = [j for j in range(min(width, 20)) if any(re.match(r"0\d", c) for c in last.column(j))]
    textual = {*np.flatnonzero((last.kind == cells.WORD).all(axis=0)).tolist(), *spelt}
    # pandas stops a cell at a NUL, and takes the excess of a long first line for an index.
    if b"\x00" in rest or _cell_count(rest[: rest.find(b"\n") + 1 or None], separator) > width:
        return None
    try:
        return pd.read_csv(
            io.BytesIO(rest),
            sep=separator,
            decimal=decimal,
            names=range(width),
            dtype=dict.fromkeys(textual, object) or None,
            keep_default_na=False,
            na_values=["", "NA", "NaN", "nan", "#N/A"],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except ValueError:
        return None


def _widths(rest: bytes, frame: pd.DataFrame, separator: str) -> Array | None:
    """Count each line's cells: pandas fills a short line with NaN, hiding a file that was cut off."""
    widths = np.full(len(frame), frame.shape[1])
    open_ended = np.flatnonzero(frame.iloc[:, -1].isna())
    if b'"' in rest and rest.count(b"\n") + (not rest.endswith(b"\n")) != len(frame):
        return None
    if len(open_ended):
        lines = rest.split(b"\n")
        widths[open_ended] = [_cell_count(lines[i], separator) for i in open_ended]
    return widths


def _cell_count(line: bytes, separator: str) -> int:
    if b'"' not in line:
        return line.count(separator.encode()) + 1
    return len(_split(line.decode(), separator)[0][0])


def _extended(head: Grid, frame: pd.DataFrame, decimal: str, options: Options) -> Grid:
    """Append the lines that pandas parsed; its text columns are classified like the head."""
    top, shape = head.shape[0], (head.shape[0] + len(frame), head.shape[1])
    number, code = np.empty(shape, order="F"), np.zeros(shape, np.int32, order="F")
    kind = np.empty(shape, np.uint8, order="F")
    number[:top], code[:top], kind[:top] = head.number, head.code, head.kind
    textual = []
    for j, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "fi":
            number[top:, j] = column.to_numpy()
        else:
            number[top:, j] = np.nan
            textual.append(j)
    below = number[top:]
    if options.missing:
        below[np.isin(below, missing_numbers(options))] = np.nan
    kind[top:] = cells.NUMBER
    odd = ~np.isfinite(below)
    kind[top:][odd] = np.where(np.isnan(below[odd]), cells.EMPTY, cells.WORD)

    text = np.frompyfunc(lambda cell: cell if isinstance(cell, str) else spelled(cell), 1, 1)
    tail = classified(text(frame[textual].to_numpy(object)), decimal, options)
    number[top:, textual], kind[top:, textual] = tail.number, tail.kind
    code[top:, textual] = np.where(tail.code > 0, tail.code + len(head.words), 0)
    error = None
    if head.error is not None or tail.error is not None:
        error = np.full(shape, np.nan)
        error[:top] = np.nan if head.error is None else head.error
        error[top:, textual] = np.nan if tail.error is None else tail.error
    rows = np.append(head.rows, head.rows[-1] + 1 + np.arange(len(frame)))
    return Grid(kind, number, error, code, head.words + tail.words, rows, head.columns)
