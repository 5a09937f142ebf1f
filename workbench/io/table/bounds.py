"""Finding the samples in a grid: under the titles and header, above the totals and footnotes."""

import re
from dataclasses import dataclass, field, replace
from itertools import dropwhile, groupby

import numpy as np

from workbench.data.arrays import Array
from workbench.io.source import Unreadable
from workbench.io.table import vocabulary
from workbench.io.table.cells import BELOW, EMPTY, MISSING, NUMBER, WORD
from workbench.io.table.grid import CellGrid
from workbench.io.table.header import (
    NAME_THE_LINE,
    RowCensus,
    continues_header,
    find_header,
    header_names,
    is_group_row,
)


@dataclass(frozen=True)
class FileTable:
    """Named columns of cells."""

    names: list[str]
    numbers: Array  # each name as a number, or NaN
    body: CellGrid
    headed: bool = True
    extra: CellGrid | None = None  # further header rows: units, groups, a second axis
    title: str = ""  # the text above the table
    axis_name: str = ""
    paired: frozenset[str] = frozenset()  # the columns that had a column of errors
    notes: list[str] = field(default_factory=list)  # what was left out


def find_table(grid: CellGrid, widths: Array | None, header_line: int | None) -> FileTable:
    """Locate the table. ``widths`` counts the cells written on each line of a text file."""
    filled = grid.kind != EMPTY
    rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    if header_line:
        rows = rows[grid.rows[rows] >= header_line]
        if not len(rows) or grid.rows[rows[0]] != header_line:
            raise Unreadable(f"Line {header_line} is empty. {NAME_THE_LINE}")
    grid, widths = grid.take(rows, columns), None if widths is None else widths[rows]
    if not len(rows):
        raise Unreadable("The table is empty.")
    census = RowCensus(grid)
    if header_line is None:
        names, start = find_header(grid, census)
    else:
        names, start = (0, 1) if header_line else (None, int(np.argmax(census.counts > 0)))
    top = start if names is None else names
    while names is not None and start < len(rows) and continues_header(grid, census, names, start):
        start += 1
    stop = _end_of_body(grid, census, start)
    if stop <= start:
        raise Unreadable("It has a header, but no rows of numbers below it.")

    body = np.arange(start, stop)
    if names is not None and (
        repeats := _repeated_headers(grid, census, names, slice(start, stop))
    ):
        body = np.delete(body, np.array(repeats) - start)
    text = [""] * len(columns) if names is None else header_names(grid, census, names)
    numbers = np.full(len(columns), np.nan)
    if names is not None:
        numbers = np.where(grid.kind[names] == NUMBER, grid.number[names], np.nan)
    _check_one_table(grid, text, body)
    if widths is not None and len(body):
        if names is not None and _lacks_corner(grid, text, widths, names, body):
            text, numbers = ["", *text[:-1]], np.append(np.nan, numbers[:-1])
        else:
            _check_widths(grid, widths, top, body)
    above = [r for r in range(top) if names is not None and is_group_row(grid, census, r, top)]
    extra = [*above, *range(top + 1, start)]
    spans = [grid.rows[: top - len(above)], grid.rows[stop:]]
    notes = [f"line {s[0]}" if len(s) == 1 else f"lines {s[0]}–{s[-1]}" for s in spans if len(s)]
    title = " ".join(grid.words[code] for code in grid.code[:top].ravel() if code)
    further = grid.take(extra) if extra else None
    return FileTable(text, numbers, grid.take(body), names is not None, further, title, notes=notes)


def _repeated_headers(grid: CellGrid, census: RowCensus, names: int, body: slice) -> list[int]:
    """Files that were pasted together repeat their header."""
    same_number = grid.number[body, -1] == grid.number[names, -1]
    alike = same_number | (grid.kind[body, -1] == WORD) & census.wordy[body]
    repeats = [
        row
        for row in (body.start + np.flatnonzero(alike)).tolist()
        if grid.text(row, 0) == grid.text(names, 0) and grid.row(row) == grid.row(names)
    ]
    if repeats and _first_names(grid, body.start) == _first_names(grid, repeats[0] + 1):
        raise Unreadable(
            f"Line {grid.rows[repeats[0]]} begins a second table of the same samples. If it "
            "holds uncertainties, move it to a file or sheet of its own; if replicates, delete "
            "that line."
        )
    return repeats


def _check_one_table(grid: CellGrid, names: list[str], body: Array) -> None:
    """Tables side by side would lend each other's numbers to the wrong samples."""
    if names[0] and len(body) and names[0] in names[1:] and names.count(names[1]) > 1:
        again = names.index(names[0], 1)
        pair = grid.take(body, [0, again])
        if (pair.kind[:, 0] == WORD).all() and pair.column(0) != pair.column(1):
            raise Unreadable(
                f'Column {grid.columns[again]} ("{names[0]}") begins a second table, of other '
                "samples. Move it under the first."
            )


def _first_names(grid: CellGrid, row: int) -> list[str]:
    return grid.take(slice(row, row + 2), [0]).column(0)


def _end_of_body(grid: CellGrid, census: RowCensus, start: int) -> int:
    """Footnotes follow the last numbers, after a gap or in the form of a remark."""
    full = np.flatnonzero(census.full)
    for row in range(max(full[-1] + 1, start), grid.shape[0]):
        if census.measured[row] > (
            0 in census.core and len(census.core) > 1 and grid.kind[row, 0] == WORD
        ):
            continue
        first = next(filter(None, grid.row(row)), "")
        marked = (grid.kind[row, census.core] == MISSING).any()
        remark = re.match(r"[#*`\[>]|(notes?|source|end)\b|\S+ \S+ \S+ \S", first, re.I)
        alone = (grid.kind[row] != EMPTY).sum() == 1
        gap = grid.rows[row] > grid.rows[row - 1] + 1
        if (
            not marked
            and (gap or (remark and alone))
            and not census.wide[row + 1 :][census.measured[row + 1 :] > 1].any()
        ):
            return row
    return grid.shape[0]


def _lacks_corner(grid: CellGrid, names: list[str], widths: Array, row: int, body: Array) -> bool:
    """R writes no header above its row names."""
    if names[-1] or not all(names[:-1]) or (widths[body] != widths[row] + 1).any():
        return False
    first = grid.take(body, [0])
    counts = np.array_equal(first.number[:, 0], np.arange(1, len(body) + 1))
    distinct = (first.kind == WORD).all() and len(set(first.column(0))) == len(body)
    own = vocabulary.SAMPLE, vocabulary.NAME, vocabulary.COUNTER, vocabulary.IDENTIFIER
    return bool(counts or distinct) and not any(
        w.fullmatch(vocabulary.plain(names[0])) for w in own
    )


def _check_widths(grid: CellGrid, widths: Array, top: int, body: Array) -> None:
    """A line with cells too few or too many has its values in the wrong columns."""
    if (widths[body] == widths[top]).all():
        return
    needed = grid.columns[np.flatnonzero(grid.kind[top] != EMPTY)[-1]]
    spilled = (grid.take(body, np.flatnonzero(grid.columns > widths[top])).kind != EMPTY).any(
        axis=1
    )
    usual = np.median(widths[body])
    shifted = (widths[body] > max(usual, widths[top])) & (grid.kind[body, -1] != EMPTY)
    wrong = body[(widths[body] < needed) | spilled | shifted]
    if not len(wrong):
        return
    row = wrong[0]
    cells = "1 cell" if widths[row] == 1 else f"{widths[row]} cells"
    found = f"Line {grid.rows[row]} has {cells}, but line {grid.rows[top]} has"
    if widths[row] > widths[top]:
        raise Unreadable(
            f"{found} {widths[top]}. A name or a number probably holds the separator: put it in "
            "quotes, or save the file with tabs."
        )
    cause = "The file seems to be cut short" if row == body[-1] else "Cells are left out"
    raise Unreadable(f"{found} {needed}. {cause}: complete that line, or delete it.")


def without_totals(table: FileTable) -> FileTable:
    """Drop the rows of sums and means that end a worksheet, and those that end its blocks."""
    body, size = table.body, table.body.shape[0]
    column = int(np.argmax(body.kind[-1] == WORD))
    if _summary(body.text(size - 1, column)) is None:
        return table
    names, alone = body.column(column), (body.kind == WORD).sum(axis=1) == 1
    kinds = [_summary(name) if alone[row] else None for row, name in enumerate(names)]
    others = [name for name, kind in zip(names, kinds, strict=True) if kind is None]
    unique = len(set(others)) == len(others)
    totals: list[int] = []
    for _, run in groupby(range(2, size), lambda row: kinds[row] is None):
        rows = list(dropwhile(lambda row: kinds[row] != "total", run))
        last = size - 1 in rows and names.count(names[rows[0]]) == 1
        # Among classes that repeat, "average" may be one of them.
        with_spread = "spread" in (kinds[r] for r in rows)
        if len(rows) == 1 and _is_a_grade(body, names, rows[0]):
            continue
        if others and (last or unique or with_spread):
            totals += rows
    if not totals:
        return table
    note = f"the totals from {body.place(totals[0], 0)}"
    return replace(
        table, body=body.take(np.delete(np.arange(size), totals)), notes=[*table.notes, note]
    )


def _is_a_grade(body: CellGrid, names: list[str], row: int) -> bool:
    """A lone "average" is a sample, unless its numbers are the mean of the rows just above it."""
    if names[row].casefold() not in ("average", "moyenne"):
        return False
    if any(map(vocabulary.GRADE.fullmatch, names)):
        return True
    first = next((r + 1 for r in reversed(range(row)) if _summary(names[r])), 0)
    above = np.ma.masked_invalid(body.number[first:row])
    off = np.abs(above.mean(axis=0) - np.ma.masked_invalid(body.number[row]))
    slack = 0.05 * np.ma.ptp(above, axis=0) + 1e-3 * np.abs(above).max(axis=0)  # for rounding
    return bool(np.ma.median(off - slack) > 0)


def _summary(name: str) -> str | None:
    name = vocabulary.plain(name)
    if vocabulary.TOTAL.fullmatch(name):
        return "total"
    return "spread" if vocabulary.SPREAD.fullmatch(name) else None


def without_limits(table: FileTable) -> FileTable:
    """Drop rows named like "LOD". If there is one, it gives each "< LOD" cell its limit."""
    body, size = table.body, table.body.shape[0]
    rows = [
        row
        for row in sorted({*range(size)[:3], *range(size)[-3:]})
        if vocabulary.LIMIT.fullmatch(vocabulary.split_unit(body.text(row, 0))[0])
    ]
    named = (body.kind[:, 0] == WORD).any()  # in a column of numbers, "LOD" is a measurement
    if not rows or not named or len(rows) == size:
        return table
    if len(rows) == 1:
        unknown = (body.kind == BELOW) & np.isnan(body.number)
        body = replace(body, number=np.where(unknown, body.number[rows[0]], body.number))
    note = f"the detection limits from {body.place(rows[0], 0)}, as a sample"
    return replace(
        table, body=body.take(np.delete(np.arange(size), rows)), notes=[*table.notes, note]
    )
