"""Whether a table has its samples in rows or in columns, and turning it if need be."""

import re
from dataclasses import replace

import numpy as np

from workbench.data.arrays import Array
from workbench.io.options import ReadOptions
from workbench.io.source import Unreadable
from workbench.io.table import vocabulary
from workbench.io.table.axes import evenly_spaced, has_fractions, is_counter, monotonic
from workbench.io.table.bounds import FileTable
from workbench.io.table.cells import EMPTY, NUMBER, WORD
from workbench.io.table.grid import CellGrid, numeric_columns
from workbench.io.table.header import is_unit_row

_SAY_WHICH = 'Say which with samples="rows" or samples="columns".'


def has_samples_in_columns(table: FileTable, options: ReadOptions) -> bool:
    """Judge by the words in the table. Where only the numbers suggest it, ask."""
    body, data = table.body, numeric_columns(table.body.kind)
    if options.samples != "auto":
        return options.samples == "columns"
    if 0 in data and table.names[0] in (*options.labels, *(options.features or ())):
        return False
    if _axis_column(table, data) is not None:
        return True
    if not table.headed or not len(data) or body.shape[0] < 2:
        return False
    first = _name_column(table)
    corner, headers = vocabulary.plain(table.names[first]), [table.names[j] for j in data]
    if first in data:
        return False
    for row in range(table.extra.shape[0] if table.extra else 0):
        assert table.extra is not None
        text = table.extra.row(row)
        if vocabulary.CLASS.fullmatch(vocabulary.plain(text[first])):
            return True
        worded = (table.extra.kind[row, data] == WORD).all() and not is_unit_row(text, data)
        if worded and not vocabulary.FEATURE.fullmatch(corner):
            raise Unreadable(
                f"Line {table.extra.rows[row]} has words under the header. They could be "
                f"groups of samples in columns, or notes on features. {_SAY_WHICH}"
            )
    names = body.take(slice(0, 500)).column(first)
    if vocabulary.FEATURE.fullmatch(corner) or re.fullmatch(r"(?i)class|groups?|label", names[0]):
        return names[0] not in names[1:]
    if _share(headers, re.compile(r"(?i)(sample|probe|specimen)[ _.-]?(\d+|[a-z])\b.*")) > 0.5:
        return True
    if len(set(names)) < len(names) or _share(headers, vocabulary.ELEMENT) > 0.3:
        return False
    axis = table.numbers[data][np.isfinite(table.numbers[data])]
    if monotonic(axis) and not is_counter(axis):  # spectra, perhaps of pure elements
        return False
    if _share(names, vocabulary.ELEMENT) > 0.7 and sum(len(name) > 1 for name in names) > 1:
        return True
    numbered = _stems(headers) <= len(headers) / 2 and _stems(names) > 0.7 * len(names)
    if numbered and np.isnan(table.numbers[data]).all() and _rows_differ_in_size(body, data):
        raise Unreadable(
            f'The columns ("{headers[0]}", ...) look like samples and the rows ("{names[0]}", ...) '
            f"like features, but nothing in the file says so. {_SAY_WHICH}"
        )
    return False


def turned(table: FileTable) -> FileTable:
    """Return the table with one row for each of its columns of numbers."""
    body, data = table.body, numeric_columns(table.body.kind)
    first = _axis_column(table, data, certain=True)
    first = _name_column(table) if first is None else first
    textual = (body.kind[:, first] == WORD).any()
    has_names = (
        textual
        or monotonic(body.number[:, first])
        or (table.headed and not table.names[first])
        or vocabulary.AXIS.search(table.names[first])
    )
    if has_names:
        axes = [
            j
            for j in data
            if j == first
            or (j == 0 and is_counter(body.number[:, 0]) and first == 1)
            or _repeats_axis(table, j, first)
        ]
        data = np.setdiff1d(data, axes)
    if not len(data):
        raise Unreadable("It has an axis, but no column of values beside it.")
    names = body.column(first) if has_names else [""] * body.shape[0]
    numbers = np.where(body.kind[:, first] == NUMBER, body.number[:, first], np.nan)
    result = body.take(columns=data).transposed()
    if table.extra is not None:
        rows = [r for r in range(table.extra.shape[0]) if not is_unit_row(table.extra.row(r), data)]
        groups = table.extra.take(rows)
        result = _beside(groups.take(columns=data).transposed(), result)
        names = [name or "group" for name in groups.column(first)] + names
    if table.headed:
        result = _beside(_text_column(table, data, result), result)
        names = ["sample", *names]
    added = len(names) - len(numbers)
    worded = np.setdiff1d(np.flatnonzero((body.kind == WORD).any(axis=0)), [first, *data])
    described = None
    if table.headed and len(worded):  # columns of text describe the features
        described = body.take(columns=worded).transposed()
        for _ in range(added):
            described = _beside(_text_column(table, worded, described), described)
    numbers = np.append(np.full(added, np.nan), numbers if has_names else numbers * np.nan)
    return replace(
        table,
        names=names,
        numbers=numbers,
        body=result,
        headed=bool(has_names),
        extra=described,
        axis_name=_axis_name(table, first) if has_names and not textual else "",
    )


def _name_column(table: FileTable) -> int:
    """The first column that is more than a row counter."""
    counts = is_counter(table.body.number[:, 0]) and len(table.names) > 2
    return int(counts and (table.body.kind[:, 1] == WORD).all())


def _axis_column(table: FileTable, data: Array, *, certain: bool = False) -> int | None:
    """A leading column of wavelengths or the like. In doubt it asks, unless ``certain``."""
    body = table.body
    for j in range(min(2, len(table.names) - 1)):
        axis, name = body.number[:, j], _axis_name(table, j)
        # Concentrations and retention times can rise down a table of samples too.
        leading = j == 0 or is_counter(body.number[:, 0])
        if (
            leading
            and vocabulary.AXIS.search(name)
            and monotonic(axis[~np.isnan(axis)], strictly=False)
        ):
            if not certain and len(axis) < 20 and name.strip("()[]").casefold() == "ppm":
                raise Unreadable(
                    f'"{name}" could be the concentrations of samples, or the axis of spectra in '
                    f"columns. {_SAY_WHICH}"
                )
            return j
    last = len(table.names) - 1
    spectral = last and vocabulary.SPECTRAL.search(table.names[last])
    if spectral and monotonic(body.number[:, last]) and len(data) > last:
        return last
    axis, name = body.number[:, 0], table.names[0]
    least = 20 if table.headed else 10
    if len(table.names) < 2 or len(axis) < least or not monotonic(axis) or is_counter(axis):
        return None
    if monotonic(table.numbers[data[1:]]):
        return None
    unnamed = name.casefold() in ("", "x")
    even, whole = evenly_spaced(axis), not has_fractions(axis)
    if certain or (
        unnamed
        and len(axis) >= 20
        and ((len(table.names) == 2 and not table.headed) or (even and not whole))
    ):
        return 0
    # An angle, an energy or a potential that is scanned is no measurement. Its steps change
    # slowly if at all, unlike those of a table that was sorted by its first feature.
    steps = np.abs(np.diff(axis))
    smooth = even or np.median(np.abs(np.diff(steps)) / steps[1:]) < 0.1
    scanned = smooth and not vocabulary.never_measured(name)
    if (unnamed and (even or not whole)) or (scanned and not vocabulary.names_label(name)):
        raise Unreadable(
            f"The first column ({axis[0]:g} to {axis[-1]:g}) could number the samples, or be the "
            f"axis of spectra in columns. {_SAY_WHICH}"
            + (f' To make it a label, say labels="{name}".' if name else "")
        )
    return None


def _axis_name(table: FileTable, column: int) -> str:
    """A header, with the spectral unit under it. If that alone tells an axis, it is the name."""
    name, unit = table.names[column], table.extra.text(0, column) if table.extra else ""
    if not vocabulary.AXIS.search(unit) or vocabulary.split_unit(name)[1]:
        return name
    if vocabulary.AXIS.search(name):
        return f"{name} ({unit.strip('()[]')})" if vocabulary.SPECTRAL.search(name) else name
    return name if "ppm" in unit.casefold() or table.body.shape[0] < 20 else unit


def _repeats_axis(table: FileTable, column: int, axis: int) -> bool:
    """Some programs write the axis again beside each spectrum; others add a second axis."""
    numbers = table.body.number
    if numbers[0, column] == numbers[0, axis] and (numbers[:, column] == numbers[:, axis]).all():
        return True
    if table.names[axis] and table.names[column] == table.names[axis]:
        raise Unreadable(
            f'The columns headed "{table.names[axis]}" differ, so the spectra share no axis. '
            'To interpolate them onto one, say axis="common".'
        )
    return bool(vocabulary.AXIS.search(table.names[column])) and monotonic(numbers[:, column])


def _share(names: list[str], pattern: re.Pattern[str]) -> float:
    return float(np.mean([bool(pattern.fullmatch(name)) for name in names]))


def _stems(names: list[str]) -> int:
    return len({re.sub(r"\d+", "", name) for name in names})


def _rows_differ_in_size(body: CellGrid, data: Array) -> bool:
    """Features differ by orders of magnitude far more often than samples do."""
    size = np.ma.log10(np.ma.masked_invalid(np.abs(body.take(slice(0, 500), data).number)))
    if not size.count():
        return False
    return bool(size.mean(axis=1).std() > max(0.3, 2 * size.mean(axis=0).std()))


def _text_column(table: FileTable, data: Array, like: CellGrid) -> CellGrid:
    """The headers of ``data`` as a column of cells."""
    names, numbers = [table.names[j] for j in data], table.numbers[data, None]
    kind = np.where(np.isnan(numbers), WORD, NUMBER).astype(np.uint8)
    kind[[not name for name in names]] = EMPTY
    code = len(like.words) + np.arange(len(names), dtype=np.int32)[:, None]
    words = np.append(like.words, np.array(names, object))
    return CellGrid(kind, numbers, None, code, words, like.rows, np.array([1]), True)


def _beside(left: CellGrid, right: CellGrid) -> CellGrid:
    """Join two grids; the words of ``left`` begin with those of ``right``."""
    error = right.error
    if error is not None:
        error = np.hstack([np.full(left.shape, np.nan), error])
    return replace(
        left,
        kind=np.hstack([left.kind, right.kind]),
        number=np.hstack([left.number, right.number]),
        error=error,
        code=np.hstack([left.code, right.code]),
        columns=np.append(left.columns, right.columns),
    )
