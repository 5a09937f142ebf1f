"""Follow recipes on one dataset, refitting only from the first step that changed."""

import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

import workbench as wb
from workbench.app.explorer.first_view import first_recipe
from workbench.app.explorer.recipe import Call, Recipe
from workbench.data.checks import quoted
from workbench.data.history.runner import call_step
from workbench.data.layout import CELLS
from workbench.data.repeats import progress
from workbench.kernels.mlpca.rank_choice import CLIFF

PLAIN = "Plain PCA"
MOST_NAMED = 5
SCAN_STARTS = 3  # enough to choose a rank, which is then fitted with the full search


@dataclass(frozen=True)
class Analysis:
    """A recipe with its rank settled, and what it gave."""

    recipe: Recipe
    title: str
    measured: xr.Dataset
    view: xr.Dataset
    plain: dict[str, xr.Dataset]  # by title, PCA that ignores the errors, if there are any
    advice: str  # why this rank or no MLPCA, if it was just suggested
    flagged: str  # the gross cells that MLPCA left out


@dataclass
class Pipeline:
    """A dataset, and the result of each step of the last recipe."""

    data: xr.Dataset
    _done: list[tuple[Call, xr.Dataset]] = field(default_factory=list)
    _plain: tuple[xr.Dataset, dict[str, xr.Dataset]] | None = None  # of what, and the result

    def first_recipe(self, **choices: Any) -> tuple[Recipe, str]:
        """Return the user's choices, with the rest to suit the data that those leave."""
        recipe, note = first_recipe(self._through(Recipe().changed(**choices).measuring()))
        return recipe.changed(**choices), note

    def follow(self, recipe: Recipe) -> Analysis:
        measuring, advice = recipe.measuring(), ""
        measured = self._through(measuring)
        known = "value_sd" in measured
        if recipe.mlpca and recipe.rank is None:
            calls = [*measuring, *recipe.viewing(errors_known=known).values()]
            before = calls[: ["rank" in options for _, options in calls].index(True)]
            recipe, advice = _with_rank(recipe, self._through(before))
        viewing, test = recipe.viewing(errors_known=known), recipe.model.step.test
        testing: list[Call] = [(test, {})] if recipe.tested and test else []
        view = self._through([*measuring, *viewing.values(), *testing])
        if self._plain is None or self._plain[0] is not measured:
            self._plain = measured, _plain_pca(measured) if known else {}
        fits = [
            ds
            for (_, options), ds in self._done[: len(measuring) + len(viewing)]
            if options.get("robust")
        ]
        flagged = "".join(map(_gross_cells, fits))
        return Analysis(
            recipe, " → ".join(viewing), measured, view, self._plain[1], advice, flagged
        )

    def _through(self, calls: list[Call]) -> xr.Dataset:
        ds = self.data
        for place, call in enumerate(calls):
            if place >= len(self._done) or self._done[place][0] != call:
                name, options = call
                with progress(name) as advance:
                    advance(0)  # a quick step is a place to cancel too
                function = _without if name == "drop_sel" else partial(call_step, name)
                self._done[place:] = [(call, function(ds, **options))]
            ds = self._done[place][1]
        return ds


def _plain_pca(ds: xr.Dataset) -> dict[str, xr.Dataset]:
    """Do what ordinary software would: ignore the errors, and leave out whatever has gaps."""
    missing, title = ds["value"].isnull().variable, PLAIN
    gaps = missing & ~missing.all("sample") & ~missing.all("feature")
    if gaps.any():
        whole = {"sample": ~gaps.any("feature").values, "feature": ~gaps.any("sample").values}
        dim = max(whole, key=lambda dim: whole[dim].mean())
        ds, title = ds.isel({dim: whole[dim]}), f"{PLAIN} of complete {dim}s"
    try:
        return {title: wb.pca(ds)}
    except ValueError:
        return {}  # too little is left for two axes


def _gross_cells(fit: xr.Dataset) -> str:
    """Name the cells that a robust fit flagged."""
    rows, columns = np.nonzero(fit["outlier"].transpose(*CELLS).values)
    if not len(rows):
        return ""
    places = zip(
        fit.get_index("feature")[columns[:MOST_NAMED]],
        fit.get_index("sample")[rows[:MOST_NAMED]],
        strict=True,
    )
    named = "; ".join(f'"{feature}" in sample "{sample}"' for feature, sample in places)
    more = f"; and {len(rows) - MOST_NAMED:,} more" * (len(rows) > MOST_NAMED)
    cells = "1 gross cell" if len(rows) == 1 else f"{len(rows):,} gross cells"
    return f"MLPCA left out {cells} (outliers), far from what the others predict: {named}{more}."


def _scan(recipe: Recipe, ds: xr.Dataset) -> xr.Dataset:
    """Scan the ranks, without any gross cells: each would take a component, or spoil the fit."""
    options: dict[str, Any] = {"intercept": recipe.intercept, "starts": SCAN_STARTS}
    scan = wb.rank_scan(ds, **options)
    suggested = int(scan["suggested_rank"])
    rank = min(suggested, int(scan.get("held_out_rank", suggested)))
    if not recipe.robust or (rank == suggested and scan.get("fits_errors", True)):
        return scan
    with warnings.catch_warnings(action="ignore"):
        gross = wb.mlpca(ds, rank, robust=True, **options)["outlier"].variable
    return wb.rank_scan(ds.where(~gross), **options) if gross.any() else scan


def _with_rank(recipe: Recipe, ds: xr.Dataset) -> tuple[Recipe, str]:
    scan = _scan(recipe, ds)
    suggested, optional = scan["suggested_rank"], recipe.only_if_it_fits
    recipe = replace(recipe, only_if_it_fits=False)
    # After a steep fall in the gains, what is left is noise, however small it was said to be.
    last, following = scan["gain"].reindex(rank=[int(suggested), int(suggested) + 1]).values
    if optional and not (scan.get("fits_errors", True) or last >= CLIFF * following):
        why = "MLPCA is left out, because it would discard much more than the stated noise."
        return replace(recipe, mlpca=False), f"{why} {suggested.comment}"
    rank = max(int(suggested), recipe.components)
    advice = f"A scan suggests MLPCA of rank {int(suggested)}. {suggested.comment}"
    if rank > suggested:
        advice += f" The view's {rank} axes need rank {rank}, so they partly show noise."
    return replace(recipe, rank=rank), advice


def _without(ds: xr.Dataset, **dropped: list[Any]) -> xr.Dataset:
    for dim, names in dropped.items():
        index = ds.get_index(dim)
        if unknown := [name for name in names if name not in index]:
            raise ValueError(
                f"There is no {dim} {quoted(unknown)} to exclude. The {dim}s are {quoted(index)}."
            )
    return ds.drop_sel(dropped)
