"""The complete part of a dataset, for calls that return no table."""

from types import SimpleNamespace
from typing import Any

import xarray as xr

from workbench.data.layout import to_table
from workbench.data.step import _cells_to_use
from workbench.data.table import Table


def complete_table(ds: xr.Dataset, call: str) -> Table:
    """Return the table without wholly missing samples and features; refuse other gaps."""
    table = to_table(ds)
    caller: Any = SimpleNamespace(call=call, declares_errors=False, takes_missing=False)
    return table.take(*_cells_to_use(caller, table, None))
