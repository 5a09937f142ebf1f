"""An analysis as a set of choices, and the choices that suit a dataset."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

import workbench as wb
from workbench.data.checks import name_cells, one_of
from workbench.data.layout import CELLS, to_dataset, to_table
from workbench.data.repeats import progress

Call = tuple[str, dict[str, Any]]  # a public function's name, and its options

PLAIN = "Plain PCA"
SCAN_STARTS = 3  # enough to choose a rank, which is then fitted with the full search

# For each choice: its title on screen, and the call that it stands for.
FILTERS: dict[str, tuple[str, Call]] = {
    "smooth": ("Smooth", ("savgol", {})),
    "first derivative": ("1st derivative", ("savgol", {"derivative": 1})),
    "second derivative": ("2nd derivative", ("savgol", {"derivative": 2})),
    "baseline": ("Baseline", ("baseline", {})),
}
NORMALISATIONS: dict[str, tuple[str, Call]] = {
    "length": ("Unit length", ("normalize", {"norm": "length"})),
    "area": ("Unit area", ("normalize", {"norm": "area"})),
    "pqn": ("Quotient (PQN)", ("normalize", {"norm": "pqn"})),
    "snv": ("SNV", ("snv", {})),
    "msc": ("MSC", ("msc", {})),
}
TRANSFORMS: dict[str, tuple[str, Call]] = {
    "log": ("Logarithm", ("log", {})),
    "clr": ("Centred log-ratio", ("clr", {})),
}
SCALINGS: dict[str, tuple[str, Call]] = {
    "auto": ("Autoscale", ("scale", {"method": "auto"})),
    "pareto": ("Pareto", ("scale", {"method": "pareto"})),
    "range": ("Range", ("scale", {"method": "range"})),
}
PREPROCESSING = {
    "filter": FILTERS,
    "normalisation": NORMALISATIONS,
    "transform": TRANSFORMS,
    "scaling": SCALINGS,
}
PROJECTIONS: dict[str, tuple[str, Call]] = {
    "pca": ("PCA", ("pca", {})),
    "clusters": ("Pursuit: clusters", ("projection_pursuit", {"seek": "clusters"})),
    "outliers": ("Pursuit: outliers", ("projection_pursuit", {"seek": "outliers"})),
    "ica": ("ICA", ("ica", {})),
    "factors": ("Factor analysis", ("factor_analysis", {})),
    "ppca": ("Probabilistic PCA", ("ppca", {})),
}
NOISE_MODELS = {
    "given": "As given",
    "proportional": "Proportional",
    "constant": "Constant",
    "counting": "Counting",
    "replicates": "From replicates",
}


@dataclass(frozen=True)
class Recipe:
    """Every choice between a dataset and its view, in the order that they apply."""

    without_samples: tuple[Any, ...] = ()
    without_features: tuple[Any, ...] = ()
    noise: str = "given"
    noise_size: float = 5.0  # per cent, an sd, or the value of one count
    only_zeros: bool = False
    replicates: str | None = None
    mlpca: bool = False
    rank: int | None = None  # None asks for a suggestion
    intercept: str = "none"
    filter: str | None = None
    normalisation: str | None = None
    transform: str | None = None
    scaling: str | None = None
    projection: str = "pca"
    components: int = 2
    weighted: bool = False
    mode: str = "joint"
    gamma: float | str = "auto"
    tested: bool = False

    def __post_init__(self) -> None:
        one_of("noise", self.noise, NOISE_MODELS)
        one_of("projection", self.projection, PROJECTIONS)
        for name, choices in PREPROCESSING.items():
            one_of(name, getattr(self, name), [None, *choices])

    @property
    def is_pursuit(self) -> bool:
        return self.projection in ("clusters", "outliers")

    @property
    def title(self) -> str:
        """A short name for the view."""
        parts = [f"MLPCA {self.rank}"] * self.mlpca
        for name, choices in PREPROCESSING.items():
            if choice := getattr(self, name):
                parts.append(choices[choice][0])
        return " → ".join([*parts, PROJECTIONS[self.projection][0]])

    def measuring(self) -> list[Call]:
        """Return the calls that settle the data and its errors."""
        dropped = {"sample": list(self.without_samples), "feature": list(self.without_features)}
        calls: list[Call] = [("drop_sel", dropped)] if any(dropped.values()) else []
        if self.noise == "replicates":
            calls.append(("errors_from_replicates", {"by": self.replicates}))
        elif self.noise != "given":
            size = self.noise_size / (100 if self.noise == "proportional" else 1)
            calls.append(("with_errors", {self.noise: size, "only_zeros": self.only_zeros}))
        return calls

    def viewing(self) -> list[Call]:
        """Return the calls that follow MLPCA."""
        chosen = ((getattr(self, name), choices) for name, choices in PREPROCESSING.items())
        calls = [choices[choice][1] for choice, choices in chosen if choice]
        call, options = PROJECTIONS[self.projection][1]
        options = {"n_components": self.components, **options}
        if self.projection == "pca" or self.is_pursuit:
            options["weighted"] = self.weighted
        if self.is_pursuit:
            options |= {"mode": self.mode, "gamma": self.gamma}
        return [*calls, (call, options), *[("significance", dict[str, Any]())] * self.tested]


def as_table(data: Any) -> xr.Dataset:
    """Return a dataset, unfolding a cube or building one from an array if need be."""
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
    cells = np.ix_(seen.any(axis=1), seen.any(axis=0))
    values, has_gaps = table.values[cells], not seen[cells].all()
    count, width = values.shape
    recipe = Recipe(components=max(1, min(2, count - 1, width)))
    room_to_model = min(count - 1, width) > 2
    note = ""
    if table.errors is not None and (table.sd == 0).any():
        note = f"MLPCA is left out, because the sd is 0 in {name_cells(table, table.sd == 0)}."
    elif table.errors is not None and room_to_model:
        # Amounts and spectra differ mostly in overall size; data around 0 has no size to remove.
        amounts = (np.nanmedian(values, axis=0) >= 0).mean() > 0.9 and np.nanmean(values > 0) > 0.7
        amounts = amounts and np.nan_to_num(values).any(axis=1).all()
        shape: dict[str, Any] = {"normalisation": "length"} if amounts else {"intercept": "column"}
        return replace(recipe, mlpca=True, weighted=True, **shape), note
    spreads = np.nanstd(values, axis=0)
    spreads = spreads[spreads > 0]
    named = table.features.dtype.kind not in "fiu"
    if named and spreads.size and spreads.max() > 10 * spreads.min():
        recipe = replace(recipe, scaling="auto")
    if has_gaps:
        recipe = replace(recipe, mlpca=True, intercept="column")
    return replace(recipe, weighted=table.errors is not None), note


@dataclass(frozen=True)
class Outcome:
    """A recipe with its rank settled, and what it gave."""

    recipe: Recipe
    measured: xr.Dataset
    view: xr.Dataset
    plain: xr.Dataset | None  # PCA that ignores the errors, where there are some to ignore
    advice: str  # why this rank, if it was just suggested


@dataclass
class Pipeline:
    """Follows recipes on one dataset, refitting only from the first step that changed."""

    data: xr.Dataset
    _done: list[tuple[Call, xr.Dataset]] = field(default_factory=list)

    def follow(self, recipe: Recipe) -> Outcome:
        calls, advice = recipe.measuring(), ""
        measured = self._through(calls)
        known = "value_sd" in measured
        viewing = recipe.viewing()
        if recipe.mlpca:
            if not known and viewing[0][0] == "scale":
                # With no errors to weigh by, the largest units would decide how gaps are filled.
                calls.append(viewing.pop(0))
            if recipe.rank is None:
                scan = wb.rank_scan(
                    self._through(calls), intercept=recipe.intercept, starts=SCAN_STARTS
                )
                suggested, advice = int(scan["suggested_rank"]), scan["suggested_rank"].comment
                recipe = replace(recipe, rank=max(suggested, recipe.components))
            calls.append(("mlpca", {"rank": recipe.rank, "intercept": recipe.intercept}))
        view = self._through([*calls, *viewing])
        return Outcome(recipe, measured, view, _plain_pca(measured) if known else None, advice)

    def _through(self, calls: list[Call]) -> xr.Dataset:
        ds = self.data
        for place, call in enumerate(calls):
            if place >= len(self._done) or self._done[place][0] != call:
                with progress(call[0]) as advance:
                    advance(0)  # a quick step is a place to cancel too
                self._done[place:] = [(call, _function(call)(ds))]
            ds = self._done[place][1]
        return ds


def _function(call: Call) -> Callable[[xr.Dataset], xr.Dataset]:
    name, options = call
    return partial(xr.Dataset.drop_sel if name == "drop_sel" else getattr(wb, name), **options)


def _plain_pca(measured: xr.Dataset) -> xr.Dataset | None:
    try:
        return wb.pca(measured)
    except ValueError:
        return None  # missing cells or a single direction: there is no plain PCA to show
