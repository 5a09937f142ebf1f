"""Follow recipes on one dataset, refitting only from the first step that changed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

import workbench as wb
from workbench.app.explorer.advice import advised, enough_samples, scan_ranks
from workbench.app.explorer.first_view import first_recipe
from workbench.app.explorer.labels import Labels
from workbench.app.explorer.recipe import Call, Recipe
from workbench.app.explorer.settings import with_settings
from workbench.data.checks import quoted
from workbench.data.history.runner import call_step
from workbench.data.labels import free_name, sample_names
from workbench.data.layout import CELLS
from workbench.data.repeats import progress

PLAIN = "Plain PCA"
UNNAMED = "other"
MOST_NAMED = 5


@dataclass(frozen=True)
class Analysis:
    """A recipe with its counts settled, and what it gave."""

    recipe: Recipe
    title: str
    calls: list[Call]
    kept: xr.Dataset  # the data less the exclusions
    measured: xr.Dataset
    fit: xr.Dataset  # the model's result, before any test, cluster or ranking
    view: xr.Dataset
    plain: dict[str, xr.Dataset]  # by title, PCA that ignores the errors, if there are any
    advice: str  # why this rank or no MLPCA
    flagged: str  # the gross cells that MLPCA left out
    significance: str
    new: xr.Dataset | None  # predictions for new samples

    @property
    def caption(self) -> str:
        return ", ".join(filter(None, (self.title, self.significance)))

    @property
    def is_ranked(self) -> bool:
        return self.calls[-1][0] == "rank_features"

    @property
    def findings(self) -> list[str]:
        """What the filter, the held-out samples, the test and the clustering found, in words."""
        found = []
        if self.recipe.filter_features:
            left, all_of_them = (ds.sizes["feature"] for ds in (self.measured, self.kept))
            found.append(f"{left:,} of {all_of_them:,} features are reliable enough to keep.")
        if "choice" in self.fit:
            chosen = "; ".join(dict.fromkeys(np.ravel(self.fit["choice"]).tolist()))
            found.append(f"Held-out samples chose {chosen}.")
        if self.significance:
            found.append(f"Significance: {self.significance}.")
        if self.recipe.cluster and "verdict" in self.view:
            found.append(str(self.view["verdict"].item()))
        return found


@dataclass
class Pipeline:
    """A dataset, and the result of each step of the last recipe."""

    data: xr.Dataset
    _done: list[tuple[Call, xr.Dataset]] = field(default_factory=list)
    _aside: dict[Any, tuple[tuple[Any, ...], Any]] = field(default_factory=dict)

    def first_recipe(self, **choices: Any) -> tuple[Recipe, str]:
        """Return the user's choices, with the rest to suit the data that those leave."""
        choices = {"qc": next(iter(Labels.of(self.data).qcs), None)} | choices
        recipe, note = first_recipe(self._through(Recipe().changed(**choices).measuring()))
        return recipe.changed(**choices), note

    def follow(self, recipe: Recipe, new: xr.Dataset | None = None) -> Analysis:
        measuring = recipe.measuring()
        measured = self._through(measuring)
        known = "value_sd" in measured
        recipe, advice = self._advised(recipe, known)
        if recipe.estimates and recipe.rank == 1 and recipe.normalisation:
            raise ValueError(
                "At rank 1 all samples have one shape, so normalising makes them equal. "
                "Raise the rank, or do not normalise."
            )
        viewing = recipe.viewing(errors_known=known, max_samples=enough_samples(measured))
        label = class_label(self.data)
        naming: list[Call] = [("name", {"label": label, "classes": recipe.classes})]
        *preparing, model = viewing.values()
        early = recipe.family == "prediction" and recipe.target == label
        fitting = [*measuring, *preparing, *naming * early, model]
        fit = self._through(fitting)
        checking = [*fitting, *recipe.checking()]
        tested = self._through(checking)
        calls = [*checking, *recipe.clustering(), *naming * (not early)]
        if recipe.rank_by and recipe.family == "view":
            labelled = self._through(calls)
            # The answer may be one cluster, and that is no failure.
            if recipe.rank_by != "cluster" or not recipe.cluster or labelled["cluster"].max() > 1:
                calls.append(("rank_features", {"by": recipe.rank_by}))
        view, kept = self._through(calls), self._through(recipe.excluding())
        fits = [ds for (_, options), ds in self._done[: len(fitting)] if options.get("robust")]
        predicts = recipe.family == "prediction"
        return Analysis(
            recipe,
            " → ".join(viewing),
            calls,
            kept,
            measured,
            fit,
            with_settings(view, recipe, kept),
            self._once(_plain_pca, measured) if known and recipe.family == "view" else {},
            advice,
            "".join(map(_gross_cells, fits)),
            _significance(tested) if recipe.tested and "p_value" in tested else "",
            self._once(wb.predict, fit, new) if predicts and new is not None else None,
        )

    def _advised(self, recipe: Recipe, errors_known: bool) -> tuple[Recipe, str]:
        resolves = recipe.family == "resolution"
        is_open = recipe.components is None if resolves else recipe.mlpca and recipe.rank is None
        if recipe.family == "prediction" or not (is_open or recipe.advised):
            return recipe, ""
        calls = list(recipe.viewing(errors_known=errors_known).values())
        scanned = [name in ("mlpca", "mcr") for name, _ in calls]
        before = calls[: scanned.index(True)] if any(scanned) else []
        ds = self._through([*recipe.measuring(), *before])
        options = recipe.family, recipe.intercept, recipe.robust
        return advised(recipe, self._once(scan_ranks, ds, *options))

    def _once(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function beside the steps, unless its last call had these very arguments."""
        last, result = self._aside.get(function, ((), None))
        if not last or any(a is not b for a, b in zip(last, arguments, strict=True)):
            result = function(*arguments)
            self._aside[function] = arguments, result
        return result

    def _through(self, calls: list[Call]) -> xr.Dataset:
        ds = self.data
        for place, call in enumerate(calls):
            if place >= len(self._done) or self._done[place][0] != call:
                name, options = call
                with progress(name) as advance:
                    advance(0)  # a quick step is a place to cancel too
                function = _EDITS.get(name) or partial(call_step, name)
                self._done[place:] = [(call, function(ds, **options))]
            ds = self._done[place][1]
        return ds


def class_label(data: xr.Dataset) -> str:
    """Name the label that holds the classes that a user makes."""
    return free_name("class", data.variables)


def named(ds: xr.Dataset, label: str, classes: tuple[tuple[Any, str], ...]) -> xr.Dataset:
    """Return a dataset with the user's classes as a label."""
    if not (names := dict(classes)):
        return ds
    cells = [names.get(sample, UNNAMED) for sample in ds.get_index("sample")]
    return ds.assign_coords({label: ("sample", cells)})


def _significance(tested: xr.Dataset) -> str:
    p, draws = float(tested["p_value"]), tested.sizes.get("draw")
    if draws:
        return f"p {'≤' if p * (draws + 1) < 1.5 else '='} {p:.2g} ({draws} draws)"
    figure = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
    return figure + f" ({tested.sizes.get('split')} held-out splits)" * ("split" in tested.dims)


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
        sample_names(fit, rows[:MOST_NAMED]),
        strict=True,
    )
    named = "; ".join(f'"{feature}" in sample "{sample}"' for feature, sample in places)
    more = f"; and {len(rows) - MOST_NAMED:,} more" * (len(rows) > MOST_NAMED)
    cells = "1 gross cell" if len(rows) == 1 else f"{len(rows):,} gross cells"
    return f"MLPCA left out {cells} (outliers), far from what the others predict: {named}{more}."


def _without(ds: xr.Dataset, **dropped: list[Any]) -> xr.Dataset:
    for dim, names in dropped.items():
        index = ds.get_index(dim)
        if unknown := [name for name in names if name not in index]:
            raise ValueError(
                f"There is no {dim} {quoted(unknown)} to exclude. The {dim}s are {quoted(index)}."
            )
    return ds.drop_sel(dropped)


def _without_qcs(ds: xr.Dataset, qc: tuple[str, Any]) -> xr.Dataset:
    return ds.isel(sample=~ds[qc[0]].to_index().isin(qc[1:]))


_EDITS: dict[str, Callable[..., xr.Dataset]] = {
    "exclude": _without,
    "exclude_qcs": _without_qcs,
    "name": named,
}
