"""Telling header rows from titles and from data."""

import re

import numpy as np

from workbench.data.arrays import Array
from workbench.io.source import Unreadable
from workbench.io.table import vocabulary
from workbench.io.table.axes import evenly_spaced, monotonic
from workbench.io.table.cells import EMPTY, NUMBER, WORD
from workbench.io.table.grid import CellGrid, as_slice, numeric_columns

NAME_THE_LINE = "Give the line of the column names with header_line=, or 0 if there is none."
_NARROW = str.maketrans("（）［］％", "()[]%")  # as East Asian keyboards type them


class RowCensus:
    """Which columns hold the measurements, and what each row has in those columns."""

    def __init__(self, grid: CellGrid) -> None:
        self.counts = (grid.kind >= NUMBER).sum(axis=1, dtype=np.int32)
        if not self.counts.any():
            raise Unreadable(
                f'It holds no numbers (the first line begins "{grid.row(0)[0][:40]}"). '
                "If it is a table, name the character between its cells with separator=."
            )
        self.full = self.counts > self.counts.max() / 2
        full = np.flatnonzero(self.full)
        self.core = numeric_columns(grid.kind[full[:: len(full) // 5000 + 1]])  # a sample will do
        if not len(self.core):
            self.core = np.flatnonzero((grid.kind >= NUMBER).any(axis=0))
        kind = grid.kind[:, as_slice(self.core)]
        self.filled, self.measured = (
            (kind != EMPTY).sum(axis=1, dtype=np.int32),
            (kind >= NUMBER).sum(axis=1, dtype=np.int32),
        )
        self.wordy = (kind == WORD).sum(axis=1, dtype=np.int32) > self.measured
        self.wide = self.filled > len(self.core) / 2


def find_header(grid: CellGrid, census: RowCensus) -> tuple[int | None, int]:
    """Return the row of the names, if any, and the first row after the header."""
    full = np.flatnonzero(census.full & ~census.wordy)
    middle = full[len(full) // 2] if len(full) else int(np.argmax(census.full)) + 1
    worded = np.flatnonzero((census.wordy & census.wide)[:middle]).tolist()
    after_settings = len(full) > 0 and _follows_settings(grid, census, full[0])
    if after_settings or not worded:
        first = int(full[0] if after_settings else np.argmax(census.wide))
        if _is_numeric_header(grid, census, first):
            return first, first + 1
        if first and not after_settings and grid.kind[first - 1, census.core].any():
            raise Unreadable(
                f"Line {grid.rows[first - 1]} has too few cells to be the header of the numbers "
                f"on line {grid.rows[first]}. {NAME_THE_LINE} If numbers such as 1,5 were split "
                "at their commas, save the file with semicolons."
            )
        return None, first
    last = next(r for r in worded if grid.row(r) == grid.row(worded[-1]))
    block = [int(last)]
    while block[0] - 1 in worded:
        block.insert(0, block[0] - 1)
    # Rows of numbers above the header are settings only if they are narrower than the table.
    earlier = full[full < block[0]]
    just_above = earlier.tolist() == [block[0] - 1] and census.measured[block[0] - 1] > 2
    if (
        just_above
        and (
            monotonic(grid.number[block[0] - 1, census.core][-3:])
            or vocabulary.names_label(grid.text(block[0] - 1, 0))
        )
        and _is_numeric_header(grid, census, block[0] - 1)
    ):
        return block[0] - 1, block[-1] + 1
    complete = earlier[census.measured[earlier] >= min(len(census.core), 3)]
    if len(census.core) > 1:
        interrupts = len(complete) > 0 or _ends_a_table(census, block[0])
    else:
        interrupts = len(complete) > 0 and _same_header_above(grid, census, complete[0])
    if interrupts:
        raise Unreadable(
            f'Line {grid.rows[last]} has words ("{grid.text(last, census.core[-1])[:40]}") between '
            "rows of numbers. If they mark missing cells, list them in missing=. If the table "
            f"begins there, say header_line={grid.rows[last]}."
        )
    candidates = [r for r in block if not is_unit_row(grid.row(r), census.core)] or block[:1]
    names = max(reversed(candidates), key=lambda r: len(set(grid.row(r)) - {""}))
    gaps = census.core[grid.kind[names, census.core] == EMPTY]
    lower_tier = (
        len(gaps) and block[-1] in candidates and (grid.kind[block[-1], gaps] == WORD).all()
    )
    if lower_tier or _has_subheaders(grid, block[-1]):
        names = block[-1]
    return names, block[-1] + 1


def _follows_settings(grid: CellGrid, census: RowCensus, row: int) -> bool:
    """Whether bare numbers begin here, under lines such as "NPOINTS,801" and "XYDATA"."""
    above = slice(max(row - 2, 0), row)
    if not row or 0 not in census.core or (census.wordy & census.wide)[above].any():
        return False
    return bool((grid.kind[above, 0] == WORD).all() and (row > 1 or census.filled[0] == 1))


def _ends_a_table(census: RowCensus, row: int) -> bool:
    """Whether the rows just above are a whole header, and whole rows with some numbers."""
    whole = census.filled == len(census.core)
    top = row - 1
    while top > 0 and whole[top] and not census.wordy[top]:
        top -= 1
    return bool(
        top < row - 2 and whole[top] and census.wordy[top] and census.measured[top + 1 : row].any()
    )


def _same_header_above(grid: CellGrid, census: RowCensus, row: int) -> bool:
    """With one column of numbers a setting looks like data, unless it lies right under line 1."""
    return row == 1 and bool(census.wordy[0]) and not grid.row(0)[0].endswith((":", "="))


def _is_numeric_header(grid: CellGrid, census: RowCensus, row: int) -> bool:
    """Whether a first row of numbers is an axis, or already the first sample."""
    kind = grid.kind[row]
    numeric = census.core[kind[census.core] == NUMBER]
    corner = [grid.text(row, j) for j in range(numeric[0] if len(numeric) else len(kind))]
    below = grid.take(slice(row + 1, row + 51), numeric).number
    axis = grid.number[row, numeric]
    if not len(below) or (kind[census.core] > NUMBER).any():
        return bool(len(axis) > 2 and monotonic(axis) and any(map(vocabulary.names_label, corner)))
    if (kind[census.core] == WORD).any() or not len(numeric):
        return True
    if any(vocabulary.AXIS.search(c) or vocabulary.FEATURE.fullmatch(c) for c in corner):
        return True
    for j, cell in enumerate(corner):
        under = [grid.text(r, j) for r in range(row + 1, min(row + 4, grid.shape[0]))]
        repeats = {re.sub(r"\d+", "", c) for c in under} == {re.sub(r"\d+", "", cell)}
        if not cell and all(under) and (j not in census.core or monotonic(axis)):
            return True
        if vocabulary.names_label(cell) and not repeats:
            return True
    rivals = np.mean([monotonic(values) for values in below])
    if evenly_spaced(axis) and not evenly_spaced(below[0]) and (len(axis) > 3 or corner):
        return True
    if monotonic(axis) and len(axis) >= 8 and rivals < 0.5:
        return True
    names = [re.sub(r"\d+", "", grid.text(r, 0)) for r in (row, row + 1)]
    known = np.where(np.isfinite(below), below, axis)
    spread = np.ptp(known, axis=0) + np.abs(known).max(axis=0)
    apart = (np.abs(axis - known.mean(axis=0)) > 3 * spread).all()
    if (corner and names[0] != names[1]) or (len(below) > 1 and apart) or evenly_spaced(axis):
        raise Unreadable(
            f"Line {grid.rows[row]} could be a header or the first sample. Say which with "
            f"header_line={grid.rows[row]} or header_line=0."
        )
    return False


def continues_header(grid: CellGrid, census: RowCensus, names: int, row: int) -> bool:
    """Whether the row under the header holds units or a second axis."""
    text = grid.row(row)
    if not census.measured[row]:
        named = 0 not in census.core and text[0].casefold() not in ("", "-", "unit", "units")
        worded = (grid.kind[row, census.core] == WORD).any()  # else it may be a sample of dashes
        return is_unit_row(text, census.core) and bool(worded or not named)
    columns = census.core[grid.kind[row, census.core] == NUMBER]
    axis = grid.number[row, columns]
    if len(axis) < 3 or not census.wide[row] or not monotonic(axis, strictly=False):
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
    if set(map(str.casefold, cells)) == {"na"}:
        return False  # missing, and not nanoamperes
    units = [bool(vocabulary.UNIT.fullmatch(c) or re.fullmatch(r"[(\[].*[)\]]", c)) for c in cells]
    elements = all(vocabulary.ELEMENT.fullmatch(cell) for cell in cells)
    return sum(units) > len(cells) / 2 and not elements


def is_group_row(grid: CellGrid, census: RowCensus, row: int, names: int) -> bool:
    """A row just above the names that gives every column a class."""
    complete = row == names - 1 and census.filled[row] == len(census.core) > 1
    return bool(complete and vocabulary.CLASS.fullmatch(vocabulary.plain(grid.text(row, 0))))


def _has_subheaders(grid: CellGrid, row: int) -> bool:
    """Whether a row reads like "mean, sd, mean, sd", under a name for each pair."""
    text, worded = grid.row(row), np.flatnonzero(grid.kind[row] == WORD).tolist() if row else []
    errors = [j for j in worded if vocabulary.error_name(text[j], alone=True)]
    values = [j for j in worded if errors and vocabulary.names_values(text[j])]
    named = (grid.kind[row - 1, errors + values] != EMPTY).sum()
    return bool(0 < len(errors) == len(values) <= named)


def header_names(grid: CellGrid, census: RowCensus, row: int) -> list[str]:
    """The header's text, joined to the tier above it where it says nothing, "mean" or "sd"."""
    names = [" ".join(name.translate(_NARROW).split()) for name in grid.row(row)]
    names[0] = re.sub(r"^# +(?=\S)", "", names[0])
    if _has_subheaders(grid, row):
        above = ""
        for j, cell in enumerate(grid.row(row - 1)):
            above = cell if cell and not (above and vocabulary.names_errors(cell)) else above
            if vocabulary.error_name(names[j], alone=True):
                names[j] = f"{above} {names[j]}"
            elif not names[j] or vocabulary.names_values(names[j]):
                unit = vocabulary.split_unit(names[j])[1] or names[j].strip("()[]")
                names[j] = f"{above} ({unit})" if vocabulary.UNIT.fullmatch(unit) else above
    elif row and census.wordy[row - 1] and not all(names[j] for j in census.core):
        names = [name or above for name, above in zip(names, grid.row(row - 1), strict=True)]
    elif row and vocabulary.AXIS.search(names[0]) and len(names) > 2 and names[2] == names[0]:
        for j, cell in enumerate(grid.row(row - 1)[:-1]):  # each sample's name over its x and y
            if cell and names[j] == names[0]:
                names[j + 1] = cell
    return names
