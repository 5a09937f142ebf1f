"""Results with no ``value``, such as a scan of ranks, as single figures and flat tables."""

from collections.abc import Hashable
from typing import Any

import pandas as pd
import xarray as xr


def is_plain(result: Any) -> bool:
    """Say whether a result holds figures only, and no table of samples by features."""
    return isinstance(result, xr.Dataset) and "value" not in result.variables


def single_figures(result: xr.Dataset) -> dict[str, xr.Variable]:
    """Return the variables that are one number or word each."""
    return {str(name): found for name, found in result.variables.items() if not found.ndim}


def by_dimensions(result: xr.Dataset) -> list[xr.Dataset]:
    """Group the other variables by the dimensions that they lie along, the fewest first."""
    groups: dict[tuple[Hashable, ...], list[Hashable]] = {}
    for name, found in result.data_vars.items():
        groups.setdefault(found.dims, []).append(name)
    return [result[groups[dims]] for dims in sorted(groups, key=len) if dims]


def flat(group: xr.Dataset) -> pd.DataFrame:
    """Return a row for each place along the dimensions, and a column for each variable."""
    return group.reset_coords(drop=True).to_dataframe(next(iter(group.values())).dims)
