"""Delimited text into a grid of cells."""

import csv
import re
from dataclasses import replace
from itertools import islice

import numpy as np

from workbench.io.formats.large_text import read_rest
from workbench.io.options import Options
from workbench.io.source import Unreadable, as_text, parsing
from workbench.io.table import cells
from workbench.io.table.decimals import decimal_mark
from workbench.io.table.grid import Array, Grid, classified, padded

# Titles and headers lie in the first characters, read cell by cell. pandas reads the rest.
CAREFUL_CHARACTERS = 50_000
_RULE = re.compile(r"(?=[-=_:|+ \t]+$).*(---|===|___)")  # drawn under a header
_GAP = re.compile(r" *\t\s*| {2,}")


def read_delimited(data: bytes, options: Options) -> tuple[Grid, Array]:
    """Return the cells of UTF-8 text, and how many of them each line really had."""
    separator = options.separator
    if declared := re.match(rb'"?sep=([ -~\t])"?[,;\t ]*(?=[\r\n])', data, re.I):
        separator, data = separator or declared[1].decode(), data[declared.end() :]
    cut = _end_of_head(data)
    head = as_text(data[:cut])
    separator = separator or _separator(head)
    if cut < len(data):
        grid, widths, decimal = _read_carefully(head, separator, options)
        rest = read_rest(data, cut, grid, separator, decimal, options.missing)
        if rest is not None:
            return rest[0], np.append(widths, rest[1])
    # For irregular lines too: the careful way finds the place to name.
    return _read_carefully(as_text(data), separator, options)[:2]


def _read_carefully(text: str, separator: str, options: Options) -> tuple[Grid, Array, str]:
    rows, lines = _split(text, separator)
    matrix = padded(rows)
    decimal = options.decimal or decimal_mark(matrix, separator)
    grid = replace(classified(matrix, decimal, options.missing), rows=np.array(lines))
    return grid, np.array([len(row) for row in rows]), decimal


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


def _split(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and the line on which each ends."""
    lines = ["" if _RULE.match(line) else line for line in text.removesuffix("\n").split("\n")]
    if separator == " ":
        lines = _aligned([line.strip() for line in lines])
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
    sample = [line[:500] for line in lines[-12:]]

    def score(separator: str) -> float:
        if not any(separator in line for line in sample):
            return -1
        rows = (next(csv.reader([s], delimiter=separator, skipinitialspace=True)) for s in sample)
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
