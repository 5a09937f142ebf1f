"""The table to open, and the choices that suit it."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

import workbench as wb
from workbench.app.explorer.recipe import Recipe
from workbench.data.arrays import Array
from workbench.data.checks import name_cells
from workbench.data.history.chain import steps_of
from workbench.data.history.step import Estimate
from workbench.data.layout import CELLS, to_dataset, to_table


def as_table(data: Any) -> xr.Dataset:
    """Return a dataset, reading a file, unfolding a cube or building one from an array."""
    if isinstance(data, str | os.PathLike):
        data = wb.read(data)
    cells = data["value"] if isinstance(data, xr.Dataset) and "value" in data else data
    if isinstance(cells, xr.DataArray) and cells.ndim > 2:
        return wb.unfold(data)
    if not isinstance(data, xr.Dataset):
        return wb.dataset(data)
    table = to_table(data)
    tidy = all(dim in data.indexes and data.indexes[dim].is_unique for dim in CELLS)
    return data if tidy else to_dataset(table)


def first_recipe(ds: xr.Dataset) -> tuple[Recipe, str]:
    """Return the choices to open a dataset with, and anything the user should know of them."""
    table = to_table(ds)
    seen = ~np.isnan(table.values)
    if not seen.any():
        raise ValueError("Every cell is missing, so there is nothing to show.")
    values = table.values[seen.any(axis=1)][:, seen.any(axis=0)]
    count, width = values.shape
    recipe = Recipe(components=max(1, min(2, count - 1, width)), weighted=table.errors is not None)
    done, note = steps_of(table), ""
    if any(isinstance(step, Estimate) for step in done):
        return recipe, note  # an estimate has no noise left to model
    if table.errors is not None and (exact := table.sd == 0).any():
        note = f"MLPCA is left out, because the sd is 0 in {name_cells(table, exact)}."
    elif table.errors is not None and min(count - 1, width) > 2:
        if not _are_amounts(values):
            return replace(recipe, mlpca=True, intercept="column"), note
        menus = {choice.menu for step in done for choice in step.choices}
        sized = menus & {"normalisation", "transform"}  # a second normalisation would do harm
        return replace(recipe, mlpca=True, normalisation=None if sized else "length"), note
    if table.features.dtype.kind not in "fiu":
        spreads = np.nanstd(values, axis=0)
        if spreads.any() and spreads.max() > 10 * spreads[spreads > 0].min():
            recipe = replace(recipe, scaling="auto")
    if np.isnan(values).any():
        recipe = replace(recipe, mlpca=True, intercept="column")
    return recipe, note


def _are_amounts(values: Array) -> bool:
    """Amounts and spectra differ mostly in overall size; data around 0 has no size to remove."""
    positive, negative = values > 0, values < 0
    mostly_above = (values >= 0).sum(axis=0) >= negative.sum(axis=0)
    has_size = (positive | negative).any(axis=1).all()
    return bool(mostly_above.mean() > 0.9 and positive.mean() > 0.7 and has_size)
