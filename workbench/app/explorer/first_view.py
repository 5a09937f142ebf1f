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
from workbench.data.lazy import is_lazy, is_too_large, sampled
from workbench.data.table import Table
from workbench.steps.errors.recorded import limits_of, noise_model_of

UNEQUAL = 10.0  # a ratio of spreads
NOISY = 2.0  # a feature's sd over its spread, past which autoscaling would blow up noise


def as_table(data: Any, *, whole: bool = False) -> xr.Dataset:
    """Return a dataset, reading a file, unfolding a cube or building one from an array.

    Of an image that is too large to load it is a sample, unless the ``whole`` is needed.
    """
    if isinstance(data, str | os.PathLike):
        data = wb.read(data)
    arrays = [data]
    if isinstance(data, xr.Dataset):
        arrays = [data["value"]] if "value" in data else list(data.data_vars.values())
    if any(isinstance(cells, xr.DataArray) and cells.ndim > 2 for cells in arrays):
        data = wb.unfold(data)
    if not isinstance(data, xr.Dataset):
        return wb.dataset(data)
    if whole and is_lazy(data) and is_too_large(data.variables["value"]):
        raise ValueError(
            f"These {data.sizes['sample']:,} samples are too many to load. Map them block by block "
            'in Python, as in wb.predict(model, image)["predicted"].compute().'
        )
    table = to_table(data := sampled(data))
    tidy = all(dim in data.indexes and data.indexes[dim].is_unique for dim in CELLS)
    return data if tidy else to_dataset(table)


def first_recipe(ds: xr.Dataset) -> tuple[Recipe, str]:
    """Return the choices to open a dataset with, and anything the user should know of them."""
    table = to_table(ds)
    seen = ~np.isnan(table.values)
    if not seen.any():
        raise ValueError("Every cell is missing, so there is nothing to show.")
    values = table.values if seen.all() else table.values[seen.any(axis=1)][:, seen.any(axis=0)]
    count, width = values.shape
    if count < 2:
        raise ValueError("There is only one sample, and a view needs at least two.")
    flat = table.errors is None and _lie_on_a_line(values[:100]) and _lie_on_a_line(values)
    axes = 1 if flat else min(2, count - 1, width)
    recipe = Recipe(components=axes, weighted=table.errors is not None)
    if any(isinstance(step, Estimate) for step in steps_of(table)):
        return recipe, ""  # an estimate has no noise left to model
    gaps = bool(np.isnan(values).any()) or limits_of(table) is not None
    recipe = replace(recipe, impute=gaps, scaling=_scaling(table, seen))
    if table.errors is not None and (exact := table.sd == 0).any():
        return recipe, f"MLPCA is left out, because the sd is 0 in {name_cells(table, exact)}."
    if table.errors is not None and min(count - 1, width) > 2:
        intercept = "none" if _are_amounts(values) else "column"
        recipe = replace(recipe, mlpca=True, only_if_it_fits=True, intercept=intercept)
    return recipe, ""


def _scaling(table: Table, seen: Array) -> str | None:
    """Scale named features of very different spreads, whether or not errors are known."""
    if table.features.dtype.kind in "fiu":
        return None
    spreads = np.nanstd(table.values[:, seen.any(axis=0)], axis=0)
    if not spreads.any() or spreads.max() <= UNEQUAL * spreads[spreads > 0].min():
        return None
    # The errors of a noise model only repeat the size of the values.
    if table.errors is None or noise_model_of(table) is not None:
        return "auto"
    sd = np.nanmedian(table.sd[:, seen.any(axis=0)], axis=0)
    return "error" if sd.all() and (sd > NOISY * spreads)[spreads > 0].any() else "auto"


def _lie_on_a_line(values: Array) -> bool:
    steps = values - values[0]
    longest = steps[np.argmax((steps**2).sum(axis=1))]
    along = np.outer(steps @ longest, longest)
    return bool(np.abs(steps * (longest @ longest) - along).max() <= 1e-12 * np.abs(along).max())


def _are_amounts(values: Array) -> bool:
    """Amounts and spectra are sums of parts, and need no intercept; data around 0 does."""
    positive, negative = values > 0, values < 0
    mostly_above = (values >= 0).sum(axis=0) >= negative.sum(axis=0)
    has_size = (positive | negative).any(axis=1).all()
    return bool(mostly_above.mean() > 0.9 and positive.mean() > 0.7 and has_size)
