"""What is shown of a component, as arrays: for the figures and the panel alike."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import one_of
from workbench.data.components import component_names
from workbench.steps.decomposition.ica import source_figures
from workbench.steps.decomposition.match import match
from workbench.steps.preprocessing.unfold import Axis, cube_axes
from workbench.views.axes import AxisLayout
from workbench.views.labels import MISSING_CLASS, automatic_color, label_names, read_label
from workbench.views.points import check_view
from workbench.views.wording import axis_title, p_value_note

MAP = "map"
# A few hot pixels must not use up a map's colours.
MAP_QUANTILES = (0.005, 0.995)
GOLDEN = (5**0.5 - 1) / 2
RUNNERS_UP = 2
LONG_PAUSE = 5  # times the usual step
MOST_CODED_CLASSES = 40
CONTOUR_SHARES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class UnfoldedPlane:
    """The plane in which unfolded samples or features lie, and the cell of each."""

    x: AxisLayout
    y: AxisLayout
    cells: np.ndarray  # row * columns + column
    image: bool  # square pixels, with the first row at the top
    note: str  # names any further axes, which are averaged over

    def mean(self, values: Array) -> Array:
        """Return the values of the samples or features as (rows, columns), NaN where empty."""
        shape, known = (len(self.y.positions), len(self.x.positions)), np.isfinite(values)
        sums, counts = (
            np.bincount(self.cells[known], weights, shape[0] * shape[1])
            for weights in (values[known], None)
        )
        return (sums / np.where(counts, counts, np.nan)).reshape(shape)


class Overlay(NamedTuple):
    """A curve to draw over each component: (component, feature), with words for each."""

    values: Array
    names: list[str]
    runners_up: list[str]


class Histogram(NamedTuple):
    """The density of a component's standardised values, and how far that is from a Gaussian."""

    edges: Array
    density: Array
    summary: str


def signals_of(view: xr.Dataset) -> Array:
    """Return the loadings or sources (component, feature)."""
    check_view(view)
    if "loadings" not in view:
        raise ValueError('There are no "loadings" to show. Use a result such as wb.ica(ds, 3).')
    return view["loadings"].transpose("component", "feature").values


def titles_of(view: xr.Dataset) -> dict[str, str]:
    """Return what this result calls its loadings, its scores and its values."""
    words = {"loadings": "Loading", "scores": "Score", "value": "Value"}
    attrs = {name: view[name].attrs if name in view else {} for name in words}
    return {
        name: axis_title(xr.DataArray(0, name=word, attrs=attrs[name]))
        for name, word in words.items()
    }


def note_on(view: xr.Dataset) -> str:
    """Return what a reader should know of the scores: a p-value, or the step's own comment."""
    return ". ".join(filter(None, [p_value_note(view), view["scores"].attrs.get("comment")]))


def unfolded_plane(view: xr.Dataset, along: str) -> UnfoldedPlane | None:
    """Return the plane of the first two axes that were unfolded ``along`` a dimension, if any."""
    axes = [axis for axis in cube_axes(view, along) if np.ptp(axis.places) > 0]
    if len(axes) < 2:
        return None
    down, across = axes[:2] if axes[0].dim.lower() != "x" else axes[1::-1]
    (y, rows), (x, columns) = _rising_axis(down), _rising_axis(across)
    pixels = {down.dim.lower(), across.dim.lower()} == {"x", "y"}
    pixels |= down.numbered and across.numbered
    rest = " and ".join(axis.dim for axis in axes[2:])
    return UnfoldedPlane(
        x, y, rows * len(x.positions) + columns, pixels, rest and f"mean over {rest}"
    )


def _rising_axis(axis: Axis) -> tuple[AxisLayout, np.ndarray]:
    """Return an axis in rising order, and the place of each sample or feature on it."""
    ticks, title = axis.ticks.values, axis_title(axis.ticks)
    if ticks.dtype.kind not in "iuf":
        names = pd.Index(ticks).astype(str).tolist()
        return AxisLayout(np.arange(len(ticks), dtype=float), names, title), axis.places
    positions, ranks = np.unique(ticks.astype(float), return_inverse=True)
    return AxisLayout(positions, None, title), ranks[axis.places]


def map_range(scores: Array) -> tuple[float, float]:
    """Return the ends of a map's colour scale."""
    known = scores[np.isfinite(scores)] if np.isfinite(scores).any() else np.zeros(1)
    low, high = np.quantile(known, MAP_QUANTILES if len(known) > 200 else (0, 1))
    if low == high:
        low, high = known.min(), known.max()
    return (low, high) if low < high else (low - 1, high + 1)


def arrangements(view: xr.Dataset) -> list[str]:
    """List the ways to lay out the proportions: as a map, and against each label."""
    return [MAP] * (unfolded_plane(view, "sample") is not None) + label_names(view)


def arrangement(view: xr.Dataset, by: str) -> str:
    """Return ``by``, or for ``"auto"`` a map, the first classes or the samples, as there are."""
    choices = arrangements(view)
    if by != "auto":
        one_of("by", by, choices)
        return by
    if unfolded_plane(view, "sample") is not None:
        return MAP
    by = automatic_color(view) or "sample"
    if (label := read_label(view, by)).kind == "date" and label.values is not None:
        steps = np.diff(label.values)
        # Short campaigns, months apart, would each shrink to a line on an axis of time.
        if steps.min() >= 0 and steps[pauses_in(label.values) - 1].sum() > steps.sum() / 2:
            return "sample"
    return by


def pauses_in(times: Array) -> Array:
    """Return the places in rising values that come after an unusually long step."""
    steps = np.diff(times)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    return 1 + np.flatnonzero(steps > LONG_PAUSE * usual)


def abscissa(view: xr.Dataset, by: str) -> AxisLayout:
    """Place each sample along a label; within a class, side by side."""
    label = read_label(view, by, option="by")
    rows = np.arange(len(label.codes), dtype=float)
    if label.values is not None and label.kind == "date":
        first = np.nanmin(label.values, initial=np.inf)
        since = str(pd.Timestamp(first, unit="ms").round("s")) if first < np.inf else "the first"
        title = f"{label.title} (days from {since.removesuffix(' 00:00:00')})"
        return AxisLayout((label.values - first) / 86_400_000, None, title)
    names, codes = [*label.classes, MISSING_CLASS], label.codes
    if label.values is not None:
        codes, numbers = pd.factorize(label.values, sort=True)
        # Consecutive whole numbers that many samples share are class codes, as in a ground truth.
        counted = (np.diff(numbers) == 1).all() and (numbers % 1 == 0).all()
        if not counted or len(numbers) > min(MOST_CODED_CLASSES, len(rows) / 2):
            return AxisLayout(label.values, None, label.title)
        names = [*(f"{number:.0f}" for number in numbers), MISSING_CLASS]
    if by == "sample":
        return AxisLayout(rows, [names[code] for code in codes], label.title)
    present, places = np.unique(codes % len(names), return_inverse=True)
    spread = 0.5 * (rows * GOLDEN % 1 - 0.5)
    return AxisLayout(places + spread, [names[code] for code in present], label.title)


def histogram(signal: Array) -> Histogram:
    """Bin a component's standardised values."""
    values = signal[np.isfinite(signal)]
    standard = (values - values.mean()) / (values.std() or 1)
    span = (min(standard.min(), -3.5), max(standard.max(), 3.5))
    bins = int(np.clip(2 * np.sqrt(len(values)), 12, 60))
    density, edges = np.histogram(standard, bins, span, density=True)
    figures = {name: figure.values[0] for name, figure in source_figures(values[:, None]).items()}
    summary = "kurtosis {kurtosis:.3g}, negentropy {negentropy:.2g}".format_map(figures)
    return Histogram(edges, density, summary)


def overlays(view: xr.Dataset, library: Any, beside: xr.Dataset | None) -> list[Overlay]:
    """Return each component's best match in a library, and among another result's loadings."""
    libraries = [] if library is None else [library]
    if beside is not None:
        coords = {"feature": beside["feature"].variable, "sample": component_names(beside)}
        coords |= {
            str(axis.name): beside.variables[axis.name] for axis in cube_axes(beside, "feature")
        }
        libraries.append(xr.DataArray(signals_of(beside), coords, ("sample", "feature")))
    found = []
    for entries in libraries:
        ranking = match(view, entries).isel(rank=slice(1 + RUNNERS_UP))
        pairs = zip(ranking["ranked"].values, ranking["ranked_correlation"].values, strict=True)
        words = [[_worded(*entry) for entry in zip(*pair, strict=True)] for pair in pairs]
        names, others = [each[0] for each in words], [", ".join(each[1:]) for each in words]
        found.append(Overlay(ranking["best_spectrum"].values, names, others))
    return found


def _worded(name: object, correlation: float) -> str:
    return f"{name} (r = {f'{correlation:.3f}'.replace('-', '−').replace('nan', '–')})"
