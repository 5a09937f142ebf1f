"""How many components the data holds, by a scan of the ranks."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

import workbench as wb
from workbench.app.explorer.recipe import Recipe
from workbench.data.arrays import Array, blocks
from workbench.data.layout import to_table
from workbench.data.uncertainty.errors import Errors
from workbench.kernels.mlpca.fitting import fit
from workbench.kernels.mlpca.gross_cells import MAD_TO_SD
from workbench.kernels.mlpca.rank_choice import CLIFF
from workbench.kernels.mlpca.scoring import score
from workbench.steps.decomposition.mlpca_input import noise_of, plan_of, shape_of
from workbench.steps.decomposition.rank_scan import LARGE

SCAN_STARTS = 3  # enough to choose a rank, which is then fitted with the full search
SCANNED_SAMPLES, SCANNED_CELLS = 2_500, 500_000  # of a table with over four times as many
ODD_SAMPLES, ODD = 100, 6.0  # in robust sd


def scan_ranks(ds: xr.Dataset, family: str, intercept: str, robust: bool) -> xr.Dataset:
    """Scan the ranks. Of an image it takes random pixels, and those that their model fails."""
    count = ds.sizes["sample"]
    enough = max(SCANNED_SAMPLES, SCANNED_CELLS // ds.sizes["feature"])
    if count <= 4 * enough:
        return _scan(ds, family, intercept, robust)
    rows = np.sort(np.random.default_rng(0).choice(count, enough, replace=False))
    scan = _scan(some := ds.isel(sample=rows), family, intercept, robust)
    odd = _unexplained(ds, some, int(scan["suggested_rank"]), intercept)
    if not len(odd):
        return scan
    return _scan(ds.isel(sample=np.union1d(rows, odd)), family, intercept, robust)


def _unexplained(ds: xr.Dataset, some: xr.Dataset, rank: int, intercept: str) -> Array:
    """Return the samples that fit a model of ``some`` worst, such as specks of a rare material."""
    table, part, form = to_table(ds), to_table(some), shape_of(rank, intercept)
    if table.errors is not None and not table.errors.independent:
        table, part = (replace(t, errors=Errors.from_sd(t.sd)) for t in (table, part))
    model = fit(part.values, noise_of(part), form, plan_of(SCAN_STARTS, 0, rough=True)).model
    parts = (table.take(rows) for rows in blocks(len(table.values), table.values.shape[1]))
    found = (score(each.values, noise_of(each), form, model) for each in parts)
    misfits = np.cbrt(np.concatenate([s.chi2 / s.dof.clip(1) for s in found]))  # nearly normal
    excess = np.nan_to_num(misfits - np.nanmedian(misfits))
    worst = np.argsort(-excess)[:ODD_SAMPLES]
    return worst[excess[worst] > ODD * MAD_TO_SD * np.median(np.abs(excess[misfits > 0]))]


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
