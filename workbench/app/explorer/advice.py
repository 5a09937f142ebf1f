"""How many components the data holds, by a scan of the ranks."""

import warnings
from dataclasses import replace
from typing import Any

import xarray as xr

import workbench as wb
from workbench.app.explorer.recipe import Recipe
from workbench.data.layout import to_table
from workbench.kernels.mlpca.rank_choice import CLIFF
from workbench.steps.decomposition.mlpca_input import shape_of
from workbench.steps.decomposition.rank_scan import LARGE
from workbench.steps.decomposition.sampling import random_rows, with_odd_rows

SCAN_STARTS = 3  # enough to choose a rank, which is then fitted with the full search
FITTED_SAMPLES, FITTED_CELLS = 4_000, 800_000  # of a table with over four times as many


def enough_samples(ds: xr.Dataset) -> int | None:
    """Return how many samples of a tall table settle its loadings, or None if all are needed."""
    enough = max(FITTED_SAMPLES, FITTED_CELLS // ds.sizes["feature"])
    return enough if ds.sizes["sample"] > 4 * enough else None


def scan_ranks(ds: xr.Dataset, family: str, intercept: str, robust: bool) -> xr.Dataset:
    """Scan the ranks. Of an image it takes random pixels, and those that their model fails."""
    if (enough := enough_samples(ds)) is None:
        return _scan(ds, family, intercept, robust)
    rows = random_rows(table := to_table(ds), enough, 0)
    scan = _scan(ds.isel(sample=rows), family, intercept, robust)
    more = with_odd_rows(table, rows, shape_of(int(scan["suggested_rank"]), intercept))
    return _scan(ds.isel(sample=more), family, intercept, robust) if len(more) > len(rows) else scan


def _scan(ds: xr.Dataset, family: str, intercept: str, robust: bool) -> xr.Dataset:
    """Scan without any gross cells: each would take a component, or spoil the fit."""
    if family == "resolution":
        return wb.rank_scan(ds, method="mcr")
    # The scan of a large table has a quicker way of its own.
    starts = SCAN_STARTS if ds["value"].size < LARGE else "auto"
    options: dict[str, Any] = {"intercept": intercept, "starts": starts}
    scan = wb.rank_scan(ds, **options)
    suggested = int(scan["suggested_rank"])
    rank = min(suggested, int(scan.get("held_out_rank", suggested)))
    if not robust or (rank == suggested and scan.get("fits_errors", True)):
        return scan
    with warnings.catch_warnings(action="ignore"):
        gross = wb.mlpca(ds, rank, robust=True, **options)["outlier"].variable
    return wb.rank_scan(ds.where(~gross), **options) if gross.any() else scan


def advised(recipe: Recipe, scan: xr.Dataset) -> tuple[Recipe, str]:
    """Return the recipe with any open count settled, and the scan's advice in words."""
    suggested, why = int(scan["suggested_rank"]), scan["suggested_rank"].comment
    optional = recipe.only_if_it_fits or not recipe.mlpca
    if recipe.family == "resolution":
        advice = f"A scan suggests {suggested} component{'s' * (suggested != 1)}. {why}"
        return replace(recipe, components=recipe.components or suggested, advised=True), advice
    recipe = replace(recipe, only_if_it_fits=False, advised=True)
    # After a steep fall in the gains, what is left is noise, however small it was said to be.
    last, following = scan["gain"].reindex(rank=[suggested, suggested + 1]).values
    if optional and not (scan.get("fits_errors", True) or last >= CLIFF * following):
        left_out = "MLPCA is left out, because it would discard much more than the stated noise."
        return replace(recipe, mlpca=False), f"{left_out} {why}"
    advice = f"A scan suggests MLPCA of rank {suggested}. {why}"
    rank = max(suggested, recipe.components or 2)
    if recipe.mlpca and recipe.rank in (None, rank) and rank > suggested:
        advice += f" The view's {rank} axes need rank {rank}, so they partly show noise."
    return replace(recipe, rank=recipe.rank or (rank if recipe.mlpca else None)), advice
