"""From a grid of cells to measurements: the path that text files and worksheets share."""

from dataclasses import replace

import numpy as np

from workbench.data.arrays import Array
from workbench.io.contents import Contents
from workbench.io.options import ReadOptions
from workbench.io.table.bounds import find_table
from workbench.io.table.cells import MISSING, NUMBER, equals_any
from workbench.io.table.columns import table_contents
from workbench.io.table.eem import eem_contents, is_eem
from workbench.io.table.grid import CellGrid
from workbench.io.table.orientation import has_samples_in_columns, turned
from workbench.io.table.peak_tables import peak_table
from workbench.io.table.stacked import side_by_side, stacked_axis, unstacked
from workbench.io.table.uncertainties import fold_pairs


def read_grid(grid: CellGrid, widths: Array | None, options: ReadOptions) -> Contents:
    """Find the table, its errors and its orientation."""
    if options.missing:
        marked = (grid.kind == NUMBER) & equals_any(grid.number, options.missing)
        grid.kind[marked], grid.number[marked] = MISSING, np.nan
    multiples = set()
    if grid.error is not None and options.coverage:
        grid, multiples = replace(grid, error=grid.error / options.coverage), {options.coverage}
    if (peaks := peak_table(grid, widths, options)) is not None:
        return peaks
    table = find_table(grid, widths, options.header_line)
    if options.samples == "eem" or (options.samples == "auto" and is_eem(table)):
        return eem_contents(table, options)
    table, paired = fold_pairs(table, options)
    multiples |= paired
    contents: Contents | None
    if (axis := stacked_axis(table, options)) is not None:
        contents = unstacked(table, axis, options)
    elif (contents := side_by_side(table, options)) is None:
        if has_samples_in_columns(table, options):
            table, paired = fold_pairs(turned(table), options)
            multiples |= paired
        contents = table_contents(table, options)
    contents.multiples = multiples
    return contents
