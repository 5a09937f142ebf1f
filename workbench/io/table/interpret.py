"""From a grid of cells to measurements: the path that text files and worksheets share."""

import re
from dataclasses import replace

import numpy as np

from workbench.data.arrays import Array
from workbench.io.contents import Contents
from workbench.io.options import ReadOptions
from workbench.io.table import vocabulary
from workbench.io.table.axes import monotonic, whole_if_possible
from workbench.io.table.bounds import FileTable, find_table
from workbench.io.table.cells import MISSING, NUMBER, equals_any
from workbench.io.table.columns import table_contents
from workbench.io.table.grid import CellGrid
from workbench.io.table.orientation import has_samples_in_columns, turned
from workbench.io.table.uncertainties import fold_pairs

_OPTICAL = 170, 1700  # nm


def read_grid(grid: CellGrid, widths: Array | None, options: ReadOptions) -> Contents:
    """Find the table, its errors and its orientation."""
    if options.missing:
        marked = (grid.kind == NUMBER) & equals_any(grid.number, options.missing)
        grid.kind[marked], grid.number[marked] = MISSING, np.nan
    multiples = set()
    if grid.error is not None and options.coverage:
        grid, multiples = replace(grid, error=grid.error / options.coverage), {options.coverage}
    table = find_table(grid, widths, options.header_line)
    if options.samples == "auto" and _is_eem(table):
        return _eem(table, options)
    table, paired = fold_pairs(table, options)
    multiples |= paired
    if has_samples_in_columns(table, options):
        table, paired = fold_pairs(turned(table), options)
        multiples |= paired
    contents = table_contents(table, options)
    contents.multiples = multiples
    return contents


def _is_optical_axis(numbers: Array) -> bool:
    if len(numbers) < 3 or not monotonic(numbers):
        return False
    return bool(_OPTICAL[0] <= numbers.min() and numbers.max() <= _OPTICAL[1])


def _is_eem(table: FileTable) -> bool:
    """Wavelengths along both edges, and a word on fluorescence or nothing in the corner."""
    corner = table.names[0]
    if not _is_optical_axis(table.numbers[1:]) or not _is_optical_axis(table.body.number[:, 0]):
        return False
    if vocabulary.FLUORESCENCE.search(f"{table.title} {vocabulary.plain(corner)}"):
        return not vocabulary.names_label(corner)
    return not corner and bool(np.ptp(table.body.number[:, 0]) >= 50)


def _eem(table: FileTable, options: ReadOptions) -> Contents:
    """Return one excitation–emission matrix, with emission down the rows."""
    contents = table_contents(replace(table, names=["sample", *table.names[1:]]), options)
    down = whole_if_possible(table.body.number[: len(contents.values), 0])
    across = np.asarray(contents.features)
    words = re.findall(r"\b(e[xm])(?:citation|ission)?\b", vocabulary.plain(table.names[0]).lower())
    # Emission lies at the longer wavelengths. The corner decides only between equal ranges.
    longer = (down.max() + down.min()) - (across.max() + across.min())
    if longer < 0 or (longer == 0 and words[:1] == ["ex"]):
        down, across = across, down
        for name in ("values", "sd", "below"):
            if (cells := getattr(contents, name)) is not None:
                setattr(contents, name, cells.T)
        contents.labels, contents.feature_labels = {}, {}
    contents.samples, contents.features = down, across
    contents.sample_attrs = {"long_name": "emission", "units": "nm"}
    contents.feature_attrs = {"long_name": "excitation", "units": "nm"}
    return contents
