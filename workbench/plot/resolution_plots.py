"""Figures of a non-negative resolution: profiles, contributions, and how well each feature fits."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from workbench.data.arrays import Array
from workbench.data.checks import quoted
from workbench.plot import component_plots as plots
from workbench.plot.drawing.marks import BAND, FeatureValues, draw_series
from workbench.plot.drawing.style import INK, MUTED, PALETTE, new_figure, styled
from workbench.plot.drawing.ticks import label_axis, log_ticks
from workbench.views import components as parts
from workbench.views import resolution
from workbench.views.axes import feature_axis
from workbench.views.labels import read_label
from workbench.views.wording import brief

MOST_TILES = 30


@styled
def profiles(
    view: xr.Dataset,
    *,
    components: Sequence[Hashable] | None = None,
    measure: str = "auto",
    library: Any = None,
) -> Figure:
    """Draw the profiles of a resolution, with the bands of ``ambiguity`` and ``bootstrap``.

    Parameters
    ----------
    view
        A result of ``mcr``.
    components
        The components to draw; all by default.
    measure
        ``"profile"`` is the loadings as they are. ``"concentration"`` is the mean amount of each
        feature that the component gives, and ``"percent"`` is that as a share of the feature.
        ``"auto"`` is ``"percent"`` for named species, and ``"profile"`` for spectra.
    library
        Spectra as for ``match``. The best match is drawn over each profile.

    Returns
    -------
    matplotlib.figure.Figure
        One plot for each component. The concentrations of species are on a logarithmic axis.

    See Also
    --------
    source_contributions : How much of each component the samples hold.
    workbench.panels.components : The same, as a panel.

    Examples
    --------
    >>> import workbench as wb
    >>> sources = wb.mcr(wb.examples.load("st_louis"), 4)
    >>> figure = wb.plot.profiles(sources, measure="concentration")
    """
    resolution.require_resolution(view)
    measure, overlays = resolution.measure_of(view, measure), parts.overlays(view, library, None)
    flat, figure = parts.unfolded_plane(view, "feature") is None, new_figure()
    for at, axes in plots.tiles(figure, view, components, (6.4, 1.7) if flat else (3.4, 2.9)):
        draw_profile(axes, view, at, measure, overlays)
    figure.set_figheight(figure.get_figheight() + plots.room_for_names(view))
    figure.supxlabel(resolution.band_note(view), fontsize=8, color=MUTED)
    return figure


def draw_profile(
    axes: Axes,
    view: xr.Dataset,
    at: int,
    measure: str,
    overlays: Sequence[parts.Overlay],
    step: int = 0,
) -> None:
    """Draw the profile at a position, of the solution so many steps along the rotations."""
    scale, (signals, _, means) = (
        resolution.scale_of(view, measure),
        resolution.solution_at(view, step),
    )
    signal, band = scale.of(signals, means)[at], None if scale.band is None else scale.band[:, at]
    matches = [(each.names[at], scale.of(each.values, means)[at]) for each in overlays]
    plots.draw_signal(axes, view, signal, matches, title=scale.title, band=band)
    if shared := resolution.axis_of(view, measure):
        ends, log = shared
        axes.set(yscale="log" if log else "linear", ylim=ends)
        if log:
            log_ticks(axes.yaxis)


@styled
def source_contributions(
    view: xr.Dataset, *, components: Sequence[Hashable] | None = None, by: str = "auto"
) -> Figure:
    """Draw each component's contributions against time or another label, or as a map.

    Parameters
    ----------
    view
        A result of ``mcr``.
    components
        The components to draw; all by default.
    by
        ``"map"`` for an unfolded image, ``"sample"``, or a label such as a date.

    Returns
    -------
    matplotlib.figure.Figure
        Along a time, a number or the samples, each is a line with a band. The band is that of
        ``ambiguity``, unless the profile's sum is too uncertain for it to say anything. Otherwise
        it is the 95% interval with the profiles as found.

    See Also
    --------
    profiles : What each component is made of.

    Examples
    --------
    >>> import workbench as wb
    >>> sources = wb.mcr(wb.examples.load("st_louis"), 4)
    >>> figure = wb.plot.source_contributions(sources, by="Date")
    """
    resolution.require_resolution(view)
    by = parts.arrangement(view, by)
    if by == parts.MAP or (by != "sample" and read_label(view, by).values is None):
        return plots.proportions(view, components=components, by=by)
    label, scale = read_label(view, by), parts.abscissa(view, by)
    where = label.values if label.values is not None else scale.positions
    order = np.argsort(where, kind="stable")[: np.isfinite(where).sum()]
    pauses = parts.pauses_in(where[order])
    x = np.insert(where[order], pauses, where[order][pauses])
    (meaning, band), figure = _contribution_band(view), new_figure()
    for at, axes in plots.tiles(figure, view, components, (6.4, 1.5)):
        along = pd.to_datetime(x, unit="ms") if label.kind == "date" else x
        y = np.insert(view["scores"].isel(component=at).values[order], pauses, np.nan)
        axes.plot(along, y, ".-", lw=0.8, ms=2.5)
        if band is not None:
            ends = np.insert(band[:, order, at], pauses, np.nan, axis=1)
            axes.fill_between(along, *ends, color=PALETTE[0], alpha=0.2, lw=0)
        if label.kind == "date":
            axes.xaxis.set_major_locator(dates := AutoDateLocator())
            axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))
        elif label.values is None:
            label_axis(axes.xaxis, scale, room=10)
        axes.set(xlabel=brief(label.title, 60), ylabel="Contribution", ylim=(0, None))
    figure.set_figheight(figure.get_figheight() + scale.depth)
    figure.supxlabel(meaning, fontsize=8, color=MUTED)
    return figure


def _contribution_band(view: xr.Dataset) -> tuple[str, Array | None]:
    """Return what the band means, and its ends (2, sample, component)."""
    scores = view["scores"].transpose("sample", "component").values
    if "scores_low" in view and (view["loadings_low"] > 0).any("feature").all():
        ends = [view[f"scores_{end}"].transpose("sample", "component") for end in ("low", "high")]
        return resolution.band_note(view), np.array(ends)
    if "scores_cov" not in view:
        return "", None
    own = view["scores_cov"].sel(component_=view["component"]).transpose("sample", "component")
    band = scores + np.multiply.outer([-BAND, BAND], np.sqrt(np.abs(own.values)))
    return "The bands are 95% intervals. They leave out the rotational ambiguity.", band.clip(0)


@styled
def signal_to_noise(view: xr.Dataset) -> Figure:
    """Draw each feature's signal-to-noise ratio, as EPA PMF 5 defines it.

    The ratio is the mean of (value − sd) / sd, with 0 where the value is below its sd. PMF's users
    make a species ``weak`` below 1, and leave it out below 0.5.

    Parameters
    ----------
    view
        A result of ``mcr``, from data with uncertainties.

    Returns
    -------
    matplotlib.figure.Figure
        Bars for named species, or a curve.

    See Also
    --------
    observed_fitted : How well each species is fitted.

    Examples
    --------
    >>> import workbench as wb
    >>> figure = wb.plot.signal_to_noise(wb.mcr(wb.examples.load("st_louis"), 4))
    """
    resolution.require_resolution(view)
    if "signal_to_noise" not in view:
        raise ValueError(
            "A signal-to-noise ratio needs uncertainties. Give them before wb.mcr, with "
            "wb.read(..., sd=...) or wb.with_errors."
        )
    figure = new_figure(6.4, 3.2 + feature_axis(view).depth)
    draw_signal_to_noise(figure.add_subplot(), view)
    return figure


def draw_signal_to_noise(axes: Axes, view: xr.Dataset, room: int = 40) -> None:
    """Draw the ratios, with the usual limits."""
    scale, ratios = feature_axis(view), FeatureValues(view["signal_to_noise"].values)
    draw_series(axes, scale, [ratios], bars=bool(scale.names), room=room)
    axes.axhline(resolution.WEAK, color=INK, lw=0.8, ls="--", label="Weak below")
    axes.axhline(resolution.BAD, color=PALETTE[4], lw=0.8, ls=":", label="Bad below")
    axes.set(ylabel="Signal-to-noise ratio", ylim=(0, None))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, fontsize=8, borderaxespad=0)


@styled
def observed_fitted(view: xr.Dataset, *, features: Sequence[Hashable] | None = None) -> Figure:
    """Plot the fitted values of a resolution against the observed ones.

    Parameters
    ----------
    view
        A result of ``mcr``.
    features
        Up to 30 features, which get a plot each. By default each named species gets one, and
        spectra or more than 30 species share one.

    Returns
    -------
    matplotlib.figure.Figure
        Points on the diagonal are fitted exactly. Up to 40,000 cells are drawn.

    See Also
    --------
    signal_to_noise : Which species are too noisy to be fitted well.

    Examples
    --------
    >>> import workbench as wb
    >>> sources = wb.mcr(wb.examples.load("st_louis"), 4)
    >>> figure = wb.plot.observed_fitted(sources, features=["Zn", "SO4"])
    """
    resolution.require_resolution(view)
    index = view.get_index("feature")
    if features is None:
        apart = resolution.has_species(view) and len(index) <= MOST_TILES
        names: Any = index if apart else [None]
    else:
        names = pd.Index(np.atleast_1d(np.asarray(features, object)))
        if not 0 < len(names) <= MOST_TILES or not names.isin(index).all():
            raise ValueError(
                f"Choose 1 to {MOST_TILES} features from {quoted(index, 15)}, not {quoted(names)}."
            )
        view = view.isel(feature=index.get_indexer(names.unique()))
        index = view.get_index("feature")
    cells, columns = resolution.cells_of(view), min(len(names), 5)
    rows, side = -(-len(names) // columns), 2.1 if len(names) > 2 else 3.4
    figure = new_figure(side * columns + 0.3, side * rows + 0.3)
    for slot, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, slot)
        draw_fit(axes, cells, None if name is None else index.get_loc(name))
        axes.set(title="All features" if name is None else brief(name), xlabel="", ylabel="")
    figure.supxlabel("Observed", fontsize=10)
    figure.supylabel("Fitted", fontsize=10)
    return figure


def draw_check(
    axes: Axes, view: xr.Dataset, cells: resolution.Cells, check: resolution.Check
) -> None:
    """Draw one of the panel's checks on the fit."""
    if check.name == "signal_to_noise":
        draw_signal_to_noise(axes, view, room=14)
    else:
        draw_fit(axes, cells, check.feature)
        axes.set_title(brief(check.title))


def draw_fit(axes: Axes, cells: resolution.Cells, feature: int | None) -> None:
    """Draw the cells of the feature at a position, or all."""
    observed, fitted = cells.of(feature)
    alpha = float(np.clip(20 / np.sqrt(1 + len(observed)), 0.15, 0.7))
    axes.plot(observed, fitted, ".", ms=4, mew=0, alpha=alpha, rasterized=len(observed) > 2000)
    ends = [*axes.get_xlim(), *axes.get_ylim()]
    axes.axline((0, 0), slope=1, color=MUTED, lw=0.8)
    span = min(ends), max(ends)
    axes.set(xlim=span, ylim=span, xlabel="Observed", ylabel="Fitted")
    axes.locator_params(nbins=3)
    axes.ticklabel_format(scilimits=(-2, 4), useMathText=True)
    axes.text(0.04, 0.96, cells.agreement(feature), transform=axes.transAxes, va="top", fontsize=8)
