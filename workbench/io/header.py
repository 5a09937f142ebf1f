"""Finding the table in a grid: past the titles, under its header rows, above its footnotes."""

import re
from dataclasses import dataclass, field

import numpy as np

from . import vocabulary
from .cells import EMPTY, MISSING, NUMBER, WORD
from .grid import Array, Grid
from .source import Unreadable

_NAME_THE_LINE = "Give the line of the column names with header_line=, or 0 if there is none."


@dataclass(frozen=True)
class Table:
    """Named columns of cells."""

    names: list[str]
    numbers: Array  # each name as a number, or NaN
    body: Grid
    headed: bool = True
    extra: Grid | None = None  # further header rows: units, groups, a second axis
    title: str = ""  # the text above the table
    axis_name: str = ""
    notes: list[str] = field(default_factory=list)  # what was left out


def monotonic(numbers: Array, *, strictly: bool = True) -> bool:
    steps = np.diff(numbers)
    if not len(steps) or numbers[0] == numbers[-1]:
        return False
    steps = steps * np.sign(numbers[-1] - numbers[0])
    return bool((steps > 0).all() if strictly else (steps >= 0).all())


def evenly_spaced(numbers: Array) -> bool:
    steps = np.abs(np.diff(numbers))
    return len(steps) > 1 and monotonic(numbers) and bool(np.ptp(steps) < 0.03 * steps.mean())


def find_table(grid: Grid, widths: Array | None, header_line: int | None) -> Table:
    """Locate the table. ``widths`` counts the cells written on each line of a text file."""
    filled = grid.kind != EMPTY
    rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    if header_line:
        rows = rows[grid.rows[rows] >= header_line]
        if not len(rows) or grid.rows[rows[0]] != header_line:
            raise Unreadable(f"Line {header_line} is empty. {_NAME_THE_LINE}")
    grid, widths = grid.take(rows, columns), None if widths is None else widths[rows]
    if not len(rows):
        raise Unreadable("The table is empty.")
    shape = _Shape(grid)
    if header_line is None:
        names, start = _find_header(grid, shape)
    else:
        names, start = (0, 1) if header_line else (None, int(np.argmax(shape.counts > 0)))
    top = start if names is None else names
    while names is not None and start < len(rows) and _continues_header(grid, shape, names, start):
        start += 1
    stop = _end_of_body(grid, shape, start)
    if stop <= start:
        raise Unreadable("It has a header, but no rows of numbers below it.")

    body = np.arange(start, stop)
    if names is not None:  # files that were pasted together repeat their header
        alike = body[grid.code[body, -1] == grid.code[names, -1]]
        body = np.setdiff1d(body, alike[(grid.code[alike] == grid.code[names]).all(axis=1)])
    text = [""] * len(columns) if names is None else _names(grid, shape, names)
    numbers = np.full(len(columns), np.nan)
    if names is not None:
        numbers = np.where(grid.kind[names] == NUMBER, grid.number[names], np.nan)
    if widths is not None and len(body):
        if names is not None and _lacks_corner(grid, text, widths, names, body):
            text, numbers = ["", *text[:-1]], np.append(np.nan, numbers[:-1])
        else:
            _check_widths(grid, widths, top, body)
    above = [r for r in range(top) if names is not None and _is_group_row(grid, shape, r, top)]
    extra = [*above, *range(top + 1, start)]
    spans = [grid.rows[: top - len(above)], grid.rows[stop:]]
    notes = [f"line {s[0]}" if len(s) == 1 else f"lines {s[0]}–{s[-1]}" for s in spans if len(s)]
    title = " ".join(grid.words[code] for code in grid.code[:top].ravel() if code)
    further = grid.take(extra) if extra else None
    return Table(text, numbers, grid.take(body), names is not None, further, title, notes=notes)


class _Shape:
    """Which columns hold the measurements, and what each row has in those columns."""

    def __init__(self, grid: Grid) -> None:
        measured, worded = grid.kind >= NUMBER, grid.kind == WORD
        self.counts = measured.sum(axis=1)
        if not self.counts.any():
            raise Unreadable(
                f'It holds no numbers (the first line begins "{grid.row(0)[0][:40]}"). '
                "If it is a table, name the character between its cells with separator=."
            )
        self.full = self.counts > self.counts.max() / 2
        self.core = np.flatnonzero(measured[self.full].sum(axis=0) > worded[self.full].sum(axis=0))
        if not len(self.core):
            self.core = np.flatnonzero(measured.any(axis=0))
        self.filled = (grid.kind != EMPTY)[:, self.core].sum(axis=1)
        self.measured = measured[:, self.core].sum(axis=1)
        self.wordy = worded[:, self.core].sum(axis=1) > self.measured
        self.wide = self.filled > len(self.core) / 2


def _find_header(grid: Grid, shape: _Shape) -> tuple[int | None, int]:
    """Return the row of the names, if any, and the first row after the header."""
    full = np.flatnonzero(shape.full & ~shape.wordy)
    middle = full[len(full) // 2] if len(full) else int(np.argmax(shape.full)) + 1
    # "Na" and "Nd" are elements in a header, and marks for a missing cell below it.
    worded = np.flatnonzero((shape.wordy & shape.wide)[:middle])
    if not len(worded):
        first = int(np.argmax(shape.wide))
        if _is_numeric_header(grid, shape, first):
            return first, first + 1
        if first and grid.kind[first - 1, shape.core].any():
            raise Unreadable(
                f"Line {grid.rows[first - 1]} has too few cells to be the header of the numbers "
                f"on line {grid.rows[first]}. {_NAME_THE_LINE} If numbers such as 1,5 were split "
                "at their commas, save the file with semicolons."
            )
        return None, first
    last = next(r for r in worded if grid.row(r) == grid.row(worded[-1]))
    block = [int(last)]
    while block[0] - 1 in worded:
        block.insert(0, block[0] - 1)
    # Rows of numbers above the header are settings only if they are narrower than the table.
    earlier = full[full < block[0]]
    if len(earlier) and earlier[-1] == block[0] - 1 and len(earlier) == 1:
        if _is_numeric_header(grid, shape, earlier[0]) and shape.measured[earlier[0]] > 2:
            return int(earlier[0]), block[-1] + 1
    complete = earlier[shape.measured[earlier] >= min(len(shape.core), 3)]
    if len(complete) and (len(shape.core) > 1 or _same_header_above(grid, shape, complete[0])):
        raise Unreadable(
            f'Line {grid.rows[last]} has words ("{grid.text(last, shape.core[-1])[:40]}") between '
            "rows of numbers. If they mark missing cells, list them in missing=. If the table "
            f"begins there, say header_line={grid.rows[last]}."
        )
    candidates = [r for r in block if not is_unit_row(grid.row(r), shape.core)] or block[:1]
    names = max(reversed(candidates), key=lambda r: len(set(grid.row(r)) - {""}))
    if _has_subheaders(grid.row(block[-1])):
        names = block[-1]
    return names, block[-1] + 1


def _same_header_above(grid: Grid, shape: _Shape, row: int) -> bool:
    """With one column of numbers a setting looks like data, unless it lies right under line 1."""
    return row == 1 and bool(shape.wordy[0]) and not grid.row(0)[0].endswith((":", "="))


def _is_numeric_header(grid: Grid, shape: _Shape, row: int) -> bool:
    """Whether a first row of numbers is an axis, or already the first sample."""
    kind = grid.kind[row]
    numeric = shape.core[kind[shape.core] == NUMBER]
    corner = [grid.text(row, j) for j in range(numeric[0] if len(numeric) else len(kind))]
    below = grid.take(slice(row + 1, row + 51), numeric).number
    axis = grid.number[row, numeric]
    if not len(below) or (kind[shape.core] > NUMBER).any():
        return bool(len(axis) > 2 and monotonic(axis) and any(map(vocabulary.names_label, corner)))
    if (kind[shape.core] == WORD).any() or not len(numeric):
        return True
    if any(vocabulary.AXIS.search(c) or vocabulary.FEATURE.fullmatch(c) for c in corner):
        return True
    for j, cell in enumerate(corner):
        under = [grid.text(r, j) for r in range(row + 1, min(row + 4, grid.shape[0]))]
        repeats = {re.sub(r"\d+", "", c) for c in under} == {re.sub(r"\d+", "", cell)}
        if not cell and all(under) and (j not in shape.core or monotonic(axis)):
            return True
        if vocabulary.names_label(cell) and not repeats:
            return True
    rivals = np.mean([monotonic(values) for values in below])
    if evenly_spaced(axis) and not evenly_spaced(below[0]) and (len(axis) > 3 or corner):
        return True
    if monotonic(axis) and len(axis) >= 8 and rivals < 0.5:
        return True
    names = [re.sub(r"\d+", "", grid.text(r, 0)) for r in (row, row + 1)]
    known = np.nan_to_num(below, nan=axis)
    spread = np.ptp(known, axis=0) + np.abs(known).max(axis=0)
    apart = (np.abs(axis - known.mean(axis=0)) > 3 * spread).all()
    if (corner and names[0] != names[1]) or (len(below) > 1 and apart) or evenly_spaced(axis):
        raise Unreadable(
            f"Line {grid.rows[row]} could be a header or the first sample. Say which with "
            f"header_line={grid.rows[row]} or header_line=0."
        )
    return False


def _continues_header(grid: Grid, shape: _Shape, names: int, row: int) -> bool:
    """Whether the row under the header holds units or a second axis."""
    text = grid.row(row)
    if not shape.measured[row]:
        named = text[0] not in ("", "-") and not vocabulary.UNIT.fullmatch(text[0])
        worded = (grid.kind[row, shape.core] == WORD).any()  # else it may be a sample of dashes
        return is_unit_row(text, shape.core) and bool(worded or not named)
    columns = shape.core[grid.kind[row, shape.core] == NUMBER]
    axis = grid.number[row, columns]
    if len(axis) < 3 or not shape.wide[row] or not monotonic(axis, strictly=False):
        return False
    corner = [text[j] for j in range(columns[0])]
    if any(vocabulary.AXIS.search(cell) for cell in corner):
        return True
    below = grid.take(slice(row + 1, row + 51), columns).number
    if len(axis) < 20 or not len(below) or any(monotonic(v, strictly=False) for v in below):
        return False
    return bool(corner and not any(corner)) or not (below >= axis.min()).any()


def is_unit_row(text: list[str], columns: Array) -> bool:
    cells = [text[j] for j in columns if text[j]]
    if text[0].strip("()[]: ").casefold() in ("unit", "units", "einheit"):
        return True
    if (
        not cells
        or vocabulary.names_label(text[0])
        or all(len(c) == 1 and c.isupper() for c in cells)
    ):
        return False
    units = [bool(vocabulary.UNIT.fullmatch(c) or re.fullmatch(r"[(\[].*[)\]]", c)) for c in cells]
    elements = all(vocabulary.ELEMENT.fullmatch(cell) for cell in cells)
    return sum(units) > len(cells) / 2 and not elements


def _is_group_row(grid: Grid, shape: _Shape, row: int, names: int) -> bool:
    """A row just above the names that gives every column a class."""
    complete = row == names - 1 and shape.filled[row] == len(shape.core) > 1
    return bool(complete and vocabulary.CLASS.fullmatch(vocabulary.plain(grid.text(row, 0))))


def _has_subheaders(text: list[str]) -> bool:
    """Whether a row reads like "mean, sd, mean, sd"."""
    errors = sum(vocabulary.error_name(cell, alone=True) is not None for cell in text[:400])
    return errors > 0 and errors == sum(bool(vocabulary.VALUES.fullmatch(c)) for c in text[:400])


def _names(grid: Grid, shape: _Shape, row: int) -> list[str]:
    """The header's text, joined to the merged cells above it where it only says "mean" or "sd"."""
    names = [" ".join(name.split()) for name in grid.row(row)]
    names[0] = re.sub(r"^# +(?=\S)", "", names[0])
    if row and _has_subheaders(names):
        above = ""
        for j, cell in enumerate(grid.row(row - 1)):
            above = cell or above
            if vocabulary.error_name(names[j], alone=True):
                names[j] = f"{above} {names[j]}".strip()
            elif not names[j] or vocabulary.VALUES.fullmatch(names[j]):
                names[j] = above or names[j]
    elif row and vocabulary.AXIS.search(names[0]) and len(names) > 2 and names[2] == names[0]:
        for j, cell in enumerate(grid.row(row - 1)[:-1]):  # each sample's name over its x and y
            if cell and names[j] == names[0]:
                names[j + 1] = cell
    return names


def _end_of_body(grid: Grid, shape: _Shape, start: int) -> int:
    """Footnotes follow the last numbers, after a gap or in the form of a remark."""
    full = np.flatnonzero(shape.full)
    for row in range(max(full[-1] + 1, start), grid.shape[0]):
        if shape.measured[row] > (
            0 in shape.core and len(shape.core) > 1 and grid.kind[row, 0] == WORD
        ):
            continue
        first = next(cell for cell in grid.row(row) if cell)
        marked = (grid.kind[row, shape.core] == MISSING).any()
        remark = re.match(r"[#*`\[>]|(notes?|source|end)\b|\S+ \S+ \S+ \S", first, re.I)
        alone = (grid.kind[row] != EMPTY).sum() == 1
        gap = grid.rows[row] > grid.rows[row - 1] + 1
        if (
            not marked
            and (gap or (remark and alone))
            and not shape.wide[row + 1 :][shape.measured[row + 1 :] > 1].any()
        ):
            return row
    return grid.shape[0]


def _lacks_corner(grid: Grid, names: list[str], widths: Array, row: int, body: Array) -> bool:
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


def _check_widths(grid: Grid, widths: Array, top: int, body: Array) -> None:
    """A line with cells too few or too many has its values in the wrong columns."""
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
    found = f"Line {grid.rows[row]} has {widths[row]} cells, but line {grid.rows[top]} has"
    if widths[row] > widths[top]:
        raise Unreadable(
            f"{found} {widths[top]}. A name or a number probably holds the separator: put it in "
            "quotes, or save the file with tabs."
        )
    cause = "The file seems to be cut short" if row == body[-1] else "Cells are left out"
    raise Unreadable(f"{found} {needed}. {cause}: complete that line, or delete it.")
