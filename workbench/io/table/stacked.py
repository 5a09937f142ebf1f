"""Spectra that each bring their own axis: one under another, or side by side."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.data.arrays import Array
from workbench.data.labels import numbered
from workbench.io.contents import Contents
from workbench.io.options import ReadOptions
from workbench.io.source import Unreadable, listed
from workbench.io.stacking import stack_rows
from workbench.io.table import vocabulary
from workbench.io.table.axes import is_counter, monotonic, whole_if_possible
from workbench.io.table.bounds import FileTable, without_totals
from workbench.io.table.cells import EMPTY, NUMBER, WORD
from workbench.io.table.columns import table_contents
from workbench.io.table.grid import CellGrid, numeric_columns
from workbench.io.table.label_columns import as_names, label_values, sample_column
from workbench.io.table.orientation import turned

_LEAST_POINTS = 8  # of an axis with no name; shorter runs are the levels of a design
_MOST_COLUMNS = 12


def stacked_axis(table: FileTable, options: ReadOptions) -> int | None:
    """Return the column of an axis that starts again for each spectrum. Ask if it has no name."""
    asked, names = options.samples == "stacked", table.names
    if not asked and (options.samples != "auto" or len(names) > _MOST_COLUMNS):
        return None
    table = without_totals(table)
    columns = np.flatnonzero((table.body.kind == NUMBER).all(axis=0)).tolist()
    for j in sorted(columns, key=lambda j: not _names_axis(names[j])):
        named, least = _names_axis(names[j]), 2 if asked else _LEAST_POINTS
        body = _by_spectrum(table.body, j) if named else table.body
        if not _has_runs(axis := body.number[:, j], min(least, 3) if named else least):
            continue
        others = _varying(body, j)
        one_signal = len(others) == 1 and others[0] in numeric_columns(body.kind)
        chosen = options.features is not None or names[j] in options.labels
        if asked or (named and one_signal and not chosen):
            return j
        if not chosen and others and (named or (one_signal and not _is_design(names[j]))):
            raise Unreadable(
                f"Column {table.body.columns[j]} runs from {axis[0]:g} again and again, like the "
                'axis of spectra that are stacked one under another. Say samples="stacked" if it '
                'is, or samples="rows" if each line is a sample.'
            )
    if asked:
        raise Unreadable('samples="stacked" needs a column of numbers whose run starts again.')
    return None


def _names_axis(name: str) -> bool:
    also_measured = re.fullmatch(r"(?i)\W*(ppm|rt|retention time.*|channel|shift)\W*", name)
    return bool((vocabulary.AXIS.search(name) and not also_measured) or name == "#Wave")


def _is_design(name: str) -> bool:
    return vocabulary.names_label(vocabulary.split_unit(name)[0])


def _spectrum_numbers(axis: Array) -> Array:
    """Count up wherever the axis turns back."""
    steps = np.diff(axis)
    return np.append(0, np.cumsum(steps * np.sign(steps[:1]) <= 0))


def _has_runs(axis: Array, least: int) -> bool:
    if len(axis) < 2 * least or not monotonic(axis[:least]):
        return False
    lengths = np.bincount(_spectrum_numbers(axis))
    return len(lengths) > 1 and bool(lengths[:-1].min() >= least)


def _codes(body: CellGrid, column: int) -> Array:
    """Number a column's distinct cells, in the order that they first appear."""
    worded = (body.kind[:, column] == WORD).any()
    return (
        pd.factorize(np.array(body.column(column), object) if worded else body.number[:, column])[0]
        + 1
    )


def _by_spectrum(body: CellGrid, axis: int) -> CellGrid:
    """Sort a list that is not yet in runs, by the fewest columns that tell its spectra apart."""
    x, points = body.number[:, axis], _codes(body, axis)
    if points.max() > len(x) / 2 or _has_runs(x, 3):
        return body
    spectra, distinct = np.zeros(len(x), np.int64), points.max()
    for codes in sorted((_codes(body, j) for j in range(body.shape[1])), key=np.max):
        finer = pd.factorize(spectra * (len(x) + 1) + codes)[0]
        if (count := len(pd.unique(finer * (len(x) + 1) + points))) > distinct:
            spectra, distinct = finer, count
    return body.take(np.lexsort((x, spectra)))


def _varying(body: CellGrid, axis: int) -> list[int]:
    """The other columns that change within a spectrum, but for one that counts the lines."""
    within = np.diff(_spectrum_numbers(body.number[:, axis])) == 0
    return [
        j
        for j in range(body.shape[1])
        if j != axis
        and np.diff(_codes(body, j))[within].any()
        and not is_counter(np.sort(body.number[:, j]))
    ]


def unstacked(table: FileTable, axis: int, options: ReadOptions) -> Contents:
    """Return a row for each spectrum. Columns that stay the same within one are its labels."""
    table = without_totals(table)
    body = _by_spectrum(table.body, axis) if _names_axis(table.names[axis]) else table.body
    x = body.number[:, axis]
    names = numbered([name.lstrip("#") or f"column {j + 1}" for j, name in enumerate(table.names)])
    varying = _varying(body, axis)
    signals = [names[j] for j in numeric_columns(body.kind) if j in varying]
    values = [names.index(name) for name in signals if name in (options.features or signals)]
    if len(values) != 1:
        raise Unreadable(
            f"Stacked spectra need one column of values, not {listed(signals) or 'none'}."
            + (f' Choose with features="{signals[0]}".' if signals else "")
        )
    alone = FileTable([names[values[0]]], np.array([np.nan]), body.take(columns=values))
    cells = table_contents(alone, ReadOptions(features=tuple(alone.names)))
    starts = np.flatnonzero(np.diff(_spectrum_numbers(x), prepend=-1))
    axes = np.split(x, starts[1:])
    shared = all(np.array_equal(own, axes[0]) for own in axes)
    parts = []
    for k, own in enumerate(axes[:1] if shared else axes):
        rows = slice(None) if shared else slice(starts[k], starts[k] + len(own))
        part = Contents(cells.values[rows].reshape(-1, len(own)), features=whole_if_possible(own))
        part.sd, part.below = (
            None if array is None else array[rows].reshape(-1, len(own))
            for array in (cells.sd, cells.below)
        )
        part.name_axis(names[axis] if table.headed else "")
        parts.append((f"the spectrum from line {body.rows[starts[k]]}", part))
    found = stack_rows(parts, options.axis, by_file=False)
    firsts = body.take(starts)
    for j in np.flatnonzero((firsts.kind != EMPTY).any(axis=0)).tolist():
        if j not in (axis, *varying) and (table.names[j] or not table.headed):
            found.labels[names[j]] = label_values(firsts, j, names[j])
    if chosen := sample_column(found.labels):
        found.samples, found.named = as_names(found.labels[chosen]), True
        found.labels = {name: label for name, label in found.labels.items() if name != "sample"}
    unused = [names[j] for j in varying if j not in values]
    found.notes = table.notes + ([f"columns {listed(unused)}"] if unused else [])
    return found


def side_by_side(table: FileTable, options: ReadOptions) -> Contents | None:
    """With ``axis=``, read each copy of the axis column with the values to its right."""
    starts = [j for j, name in enumerate(table.names) if name == table.names[0]]
    if options.axis is None or len(starts) < 2 or not _names_axis(table.names[0]):
        return None
    parts = []
    for columns in np.split(np.arange(len(table.names)), starts[1:]):
        rows = np.flatnonzero(table.body.kind[:, columns[0]] != EMPTY)
        own = replace(
            table,
            names=[table.names[j] for j in columns],
            numbers=table.numbers[columns],
            body=table.body.take(rows, columns),
            extra=table.extra and table.extra.take(columns=columns),
        )
        parts.append((own.names[-1], table_contents(turned(own), options)))
    return stack_rows(parts, options.axis, by_file=False)
