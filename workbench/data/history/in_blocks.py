"""Work on some rows of a tall table at a time, so that only the result takes memory."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.arrays import Array, Positions, blocks
from workbench.data.layout import cell_variables
from workbench.data.sharing import handed_over, has_gaps
from workbench.data.table import Table
from workbench.data.uncertainty import error_variables

BLOCK_CELLS = 2**18


def part_of(table: Table, rows: Positions) -> Table:
    """Return some rows of a step's table, which still know their place in its record."""
    whole, places = table.whole or (table, np.arange(len(table.values)))
    return replace(table.take(rows), whole=(whole, places[rows]))


def in_blocks(apply: Callable[[Table], Table], table: Table) -> Table:
    """Return ``apply(table)``, if no row affects another and all get errors of the same form."""
    count, width = table.values.shape
    if count * width <= 4 * BLOCK_CELLS or count < 100:
        return apply(table)
    filled: dict[Hashable, Array] = {}
    for rows in blocks(count, width, BLOCK_CELLS):
        part = apply(part_of(table, rows))
        found: dict[Any, xr.Variable] = {**cell_variables(part), **part.results}
        found |= error_variables.to_variables(part.errors) if part.errors else {}
        for name, variable in found.items():
            if variable.dims[:1] == ("sample",):
                if name not in filled:
                    filled[name] = np.empty((count, *variable.shape[1:]), variable.dtype)
                filled[name][rows] = variable.values
    found |= {n: xr.Variable(found[n].dims, cells, found[n].attrs) for n, cells in filled.items()}
    errors = None
    if part.errors is not None:
        errors = error_variables.from_variables(found, sd := handed_over(filled["value_sd"]))
        if not has_gaps(sd):
            errors.remember_sd(sd)
    results = {name: found[name] for name in part.results}
    return replace(table, values=filled["value"], errors=errors, results=results)
