"""What is shown of a non-negative resolution, as arrays: for the figures and the panel alike."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import one_of
from workbench.data.layout import to_table
from workbench.kernels.resolution.rotations import BAND
from workbench.steps.resolution.fitted import FittedResolution
from workbench.views.axes import feature_axis
from workbench.views.components import signals_of, titles_of, unfolded_plane
from workbench.views.points import require_result

MEASURES = {"profile": "As fitted", "concentration": "Concentration", "percent": "% of species"}
# EPA PMF's guide calls a species bad below the first ratio, and weak below the second.
BAD, WEAK = 0.5, 1.0
MOST_LISTED = 100
MOST_CELLS = 40_000  # in a plot of fitted against observed


def is_resolution(view: xr.Dataset) -> bool:
    return "share" in view.variables and view["share"].ndim == 2 and "value" in view


def require_resolution(view: xr.Dataset) -> None:
    require_result(view, "share", "wb.mcr(ds, n_components)")


def has_species(view: xr.Dataset) -> bool:
    """Say whether the features are named things, and not points of a curve."""
    return unfolded_plane(view, "feature") is None and feature_axis(view).names is not None


def measure_of(view: xr.Dataset, measure: str) -> str:
    """Return ``measure``, or for ``"auto"`` the percent of named species and else the profile."""
    if measure == "auto":
        return "percent" if is_resolution(view) and has_species(view) else "profile"
    return one_of("measure", measure, MEASURES if is_resolution(view) else ["profile"])


class Rotations(NamedTuple):
    """Solutions that fit alike. Each step's matrices (steps, k, k) act on (component, ...)."""

    of_profiles: Array
    of_contributions: Array
    means: Array  # (steps, k), of the contributions

    @property
    def reach(self) -> int:
        """The number of steps on each side of the result's own solution."""
        return len(self.means) // 2


def rotations_of(view: xr.Dataset) -> Rotations:
    """Return the path that ``ambiguity`` found, or only the result's own solution."""
    turns = np.eye(view.sizes["component"])[None]
    if "rotation" in view.variables and np.array_equal(view["component"], view["component_"]):
        turns = view["rotation"].transpose(..., "component", "component_").values
    duals = np.linalg.inv(turns).mT
    return Rotations(turns, duals, duals @ view["scores"].mean("sample").values)


class Scale(NamedTuple):
    """A measure: a profile times ``factors`` (p,), and if ``amount`` by its mean contribution."""

    title: str
    factors: Array
    amount: bool
    band: Array | None  # (2, component, feature)

    def of(self, profiles: Array, means: Array) -> Array:
        return profiles * self.factors * (means[:, None] if self.amount else 1)


def scale_of(view: xr.Dataset, measure: str) -> Scale:
    """Return how the profiles are measured, with the bands of ``ambiguity`` and ``bootstrap``."""
    profiles, totals = signals_of(view), view["value"].mean("sample").values
    units = view["value"].attrs.get("units")
    measures: dict[str, tuple[str, Any, Any]] = {
        "profile": (titles_of(view)["loadings"], 1, 1),
        "concentration": ("Mean concentration" + f" ({units})" * bool(units), 1, totals),
        "percent": ("% of species", 100 / np.where(totals == 0, np.inf, totals), 100),
    }
    title, factors, of_shares = measures[measure]
    scale = Scale(title, factors * np.ones(len(totals)), measure != "profile", None)
    means, ends = view["scores"].mean("sample").values, []
    if "loadings_sd" in view:
        reach = BAND * view["loadings_sd"].transpose("component", "feature").values
        ends += [scale.of(profiles + side * reach, means).clip(0) for side in (-1, 1)]
    if "loadings_low" in view:
        name = "share" if scale.amount else "loadings"
        ends += [
            of_shares * view[f"{name}_{end}"].transpose("component", "feature").values
            for end in ("low", "high")
        ]
    if not ends:
        return scale
    ends.append(scale.of(profiles, means))
    band = np.array([np.min(ends, axis=0), np.max(ends, axis=0)])
    return scale._replace(band=band.clip(max=100) if measure == "percent" else band)


def axis_of(view: xr.Dataset, measure: str) -> tuple[tuple[float, float], bool] | None:
    """Return the range that all profiles of species share, and whether it is logarithmic."""
    totals = view["value"].mean("sample").values
    if measure == "profile" or not has_species(view) or not (totals > 0).any():
        return None
    if measure == "percent":
        return (0, 105), False
    return (0.01 * totals[totals > 0].min(), 2 * np.nanmax(totals)), True


def solution_at(view: xr.Dataset, step: int) -> tuple[Array, Array, Array]:
    """Return the profiles (k, p), contributions (k, n) and their means, some steps away."""
    path = rotations_of(view)
    turn, dual, means = (each[path.reach + step] for each in path)
    amounts = view["scores"].transpose("component", "sample").values
    return (turn @ signals_of(view)).clip(0), (dual @ amounts).clip(0), means


def band_note(view: xr.Dataset) -> str:
    """Say what the bands cover, or how to get some."""
    if "loadings_low" in view:
        return "The bands cover the solutions that fit equally well."
    seen = "The bands are the bootstrap's. " * ("loadings_sd" in view)
    return f"{seen}Other solutions may fit equally well: wb.ambiguity(result) shows them."


class Cells(NamedTuple):
    """Measured cells with their fitted values, and the position of each one's feature."""

    observed: Array
    fitted: Array
    features: Array

    def of(self, feature: int | None) -> tuple[Array, Array]:
        """Return the observed and fitted values of the feature at a position, or of all."""
        which = slice(None) if feature is None else self.features == feature
        return self.observed[which], self.fitted[which]

    def agreement(self, feature: int | None) -> str:
        """Word how well the fitted values follow the observed."""
        observed, fitted = self.of(feature)
        if len(observed) < 3 or not (np.ptp(observed) and np.ptp(fitted)):
            return "r² = –"
        return f"r² = {np.corrcoef(observed, fitted)[0, 1] ** 2:.3f}"


def cells_of(view: xr.Dataset) -> Cells:
    """Return the cells of the table, or an even sample of them."""
    table = to_table(view)
    observed = FittedResolution.of(table, "This figure").observed().values
    places = np.flatnonzero(~np.isnan(observed + table.values))
    if len(places) > MOST_CELLS:
        places = np.sort(np.random.default_rng(0).choice(places, MOST_CELLS, replace=False))
    return Cells(observed.take(places), table.values.take(places), places % observed.shape[1])


class Check(NamedTuple):
    """An item in the panel's list of checks on the fit."""

    name: str
    title: str
    feature: int | None
    summary: str


def checks_of(view: xr.Dataset, cells: Cells) -> list[Check]:
    """List the signal-to-noise ratios, all the cells, and each named species."""
    names = feature_axis(view).names if has_species(view) else None
    apart = names if names and len(names) <= MOST_LISTED else []
    checks = [Check("all", "All features", None, cells.agreement(None))]
    checks += [Check(name, name, at, cells.agreement(at)) for at, name in enumerate(apart)]
    if "signal_to_noise" not in view:
        return checks
    weak = f"{int((view['signal_to_noise'] < WEAK).sum()):,} weak (below {WEAK:g})"
    return [Check("signal_to_noise", "Signal-to-noise", None, weak), *checks]
