"""Figures of a result's components: loadings or sources, their histograms, and proportions."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from workbench.data.arrays import Array
from workbench.data.components import component_index
from workbench.data.layout import verify
from workbench.plot.drawing import points
from workbench.plot.drawing.legend import draw_legend
from workbench.plot.drawing.marks import (
    BAND,
    FeatureValues,
    color_bar,
    draw_cells,
    draw_series,
    draw_sorted_bars,
)
from workbench.plot.drawing.style import INK, MUTED, PALETTE, RAMP, new_figure, styled
from workbench.plot.drawing.ticks import label_axis
from workbench.views import components as parts
from workbench.views.axes import feature_axis
from workbench.views.framing import MOST_SORTED_BARS, default_point_size
from workbench.views.points import cloud_of, component_positions, require_result
from workbench.views.transparency import transparency
from workbench.views.wording import brief, caption, component_titles, plain

# Colours that show on a page and on a landscape, for the library's match and the other result's.
OVERLAY_COLORS = ("#d55e00", "#cc79a7")
OVERLAY_DASHES = ("-", "--")
MOST_ERROR_BARS = 100


@styled
def sources(
    view: xr.Dataset,
    *,
    components: Sequence[Hashable] | None = None,
    library: Any = None,
    beside: xr.Dataset | None = None,
) -> Figure:
    """Draw each source or loading as a curve, as bars or as a landscape, as its axes call for.

    Parameters
    ----------
    view
        Any result with ``loadings``.
    components
        The components to draw; all by default.
    library
        Spectra as for ``match``. The best match is drawn over each component.
    beside
        Another result, whose closest loading is drawn over each component.

    Returns
    -------
    matplotlib.figure.Figure
        One plot for each component.

    See Also
    --------
    proportions : How much of each source the samples hold.
    workbench.panels.components : The same, as a panel.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.ica(wb.simulate.mixtures(), 3)
    >>> figure = wb.plot.sources(view)
    """
    signals, overlays = parts.signals_of(view), parts.overlays(view, library, beside)
    flat = parts.unfolded_plane(view, "feature") is None
    figure = new_figure()
    for at, axes in tiles(figure, view, components, (6.4, 1.9) if flat else (3.4, 2.9)):
        draw_signal(axes, view, signals[at], [(o.names[at], o.values[at]) for o in overlays])
    figure.set_figheight(figure.get_figheight() + room_for_names(view))
    return figure


@styled
def source_histograms(view: xr.Dataset, *, components: Sequence[Hashable] | None = None) -> Figure:
    """Draw the histogram of each source or loading against a Gaussian.

    A mixture of signals is more Gaussian than its parts, so a pure source stands out.

    Parameters
    ----------
    view
        Any result with ``scores`` and ``loadings``.
    components
        The components to draw; all by default.

    Returns
    -------
    matplotlib.figure.Figure
        One histogram for each component, with its kurtosis and negentropy.

    See Also
    --------
    sources : The signals themselves.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.ica(wb.simulate.mixtures(), 3)
    >>> figure = wb.plot.source_histograms(view)
    """
    signals, figure = parts.signals_of(view), new_figure()
    for at, axes in tiles(figure, view, components, (3.0, 2.4)):
        draw_histogram(axes, signals[at])
    return figure


@styled
def proportions(
    view: xr.Dataset,
    *,
    components: Sequence[Hashable] | None = None,
    by: str = "auto",
    color: str | None = "auto",
) -> Figure:
    """Draw each component's proportions or scores as a map, or against a label.

    Parameters
    ----------
    view
        Any result with ``scores`` and ``loadings``.
    components
        The components to draw; all by default.
    by
        ``"map"`` for an unfolded image, ``"sample"``, or a label: classes, a time, a concentration.
    color
        The label that colours the points.

    Returns
    -------
    matplotlib.figure.Figure
        Uncertain samples are faded, and up to 100 samples carry 95% error bars.

    See Also
    --------
    sources : The signal of each component.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.ica(wb.simulate.mixtures(), 3)
    >>> figure = wb.plot.proportions(view, by="main_source")
    """
    parts.signals_of(view)
    by, figure = parts.arrangement(view, by), new_figure()
    look = points.styling(view, color, size=min(default_point_size(view.sizes["sample"]), 7))
    for at, axes in tiles(figure, view, components, (3.4, 2.9 + room_for_classes(view, by))):
        tau = transparency(view, components=[component_index(view)[at]])
        draw_proportions(axes, view, at, by, look, tau.values)
    draw_key(figure, figure.axes, view, by, look)
    return figure


def tiles(
    figure: Figure, view: xr.Dataset, components: Any, size: tuple[float, float]
) -> Iterator[tuple[int, Axes]]:
    """Size the figure, and yield each component's position with its titled axes."""
    every = range(view.sizes["component"])
    positions = every if components is None else component_positions(view, components)
    count = len(positions)
    columns = min(-(-count // 6), 3) if size[0] > 5 else min(count, 3 + (count > 9) - (count == 4))
    rows = -(-count // columns)
    figure.set_size_inches(size[0] * columns, size[1] * rows + 0.3)
    for slot, at in enumerate(positions):
        axes = figure.add_subplot(rows, columns, slot + 1)
        axes.set_title(caption(component_titles(view)[at]))
        yield at, axes
        if slot + columns < count:
            axes.set_xlabel("")
            axes.tick_params(labelbottom=size[0] < 5)  # wide tiles share the features' ticks


def room_for_names(view: xr.Dataset) -> float:
    """Return the height in inches that the features' slanted names take."""
    return 0.0 if parts.unfolded_plane(view, "feature") else feature_axis(view).depth


def room_for_classes(view: xr.Dataset, by: str) -> float:
    """Return the height in inches that the slanted names under the proportions take."""
    return 0.0 if by == parts.MAP else parts.abscissa(view, by).depth


def draw_signal(
    axes: Axes,
    view: xr.Dataset,
    signal: Array,
    overlays: Sequence[tuple[str, Array]] = (),
    *,
    variable: str = "loadings",
    room: int = 40,
    title: str = "",
    band: Array | None = None,
) -> None:
    """Draw values along the features, with named curves over them."""
    title, grid = title or parts.titles_of(view)[variable], parts.unfolded_plane(view, "feature")
    curves = [
        FeatureValues(values, color, width=0.9, dash=dash)
        for (_, values), color, dash in zip(overlays, OVERLAY_COLORS, OVERLAY_DASHES, strict=False)
    ]
    if grid is None:
        scale = feature_axis(view)
        own = FeatureValues(signal, band=band)
        draw_series(axes, scale, [own, *curves], bars=bool(scale.names), room=room)
        axes.set_ylabel(caption(title))
    else:
        _draw_grid(axes, grid, signal, title)
        for values, color, *_ in curves:
            low, high = np.nanmin(values), np.nanmax(values)
            levels = np.unique(low + np.multiply(parts.CONTOUR_SHARES, high - low))
            surface = (grid.x.positions, grid.y.positions, grid.mean(values))
            axes.contour(*surface, levels, colors=color, linestyles="-", linewidths=1)
    if overlays:
        handles = [Line2D([], [], color=curve.color) for curve in curves]
        names = [brief(name, 38) for name, _ in overlays]
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 2}
        place = place if grid is None else {"frameon": True, "edgecolor": "none"}
        axes.legend(handles, names, fontsize=8, borderaxespad=0.2, handlelength=1.2, **place)


def draw_histogram(axes: Axes, signal: Array) -> None:
    """Draw the histogram of standardised values under a standard Gaussian."""
    edges, density, summary = parts.histogram(signal)
    axes.stairs(density, edges, fill=True, color=PALETTE[0], alpha=0.7)
    z = np.linspace(edges[0], edges[-1], 400)
    axes.plot(z, np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), color=INK, lw=1, label="Gaussian")
    axes.set(
        xlabel="Standardised value", ylabel="Density", ylim=(0, max(1.1 * density.max(), 0.85))
    )
    axes.legend(title=summary.replace(", ", "\n"), loc="upper right", fontsize=8, title_fontsize=8)


def draw_proportions(
    axes: Axes,
    view: xr.Dataset,
    at: int,
    by: str,
    look: points.Styling,
    tau: Array,
    rows: Sequence[int] = (),
    scores: Array | None = None,
) -> None:
    """Draw the scores of the component at a position, or others, and ring the selected rows."""
    cloud, title = cloud_of(view, [at]), parts.titles_of(view)["scores"]
    scores, rows = cloud.scores[:, 0] if scores is None else scores, list(rows)
    if by == parts.MAP and (grid := parts.unfolded_plane(view, "sample")):
        _draw_grid(axes, grid, scores, title, parts.map_range(scores))
        down, across = np.divmod(grid.cells[rows], len(grid.x.positions))
        ring: dict[str, Any] = {"ls": "", "marker": "o", "mfc": "none", "mec": "white", "mew": 1.3}
        axes.plot(grid.x.positions[across], grid.y.positions[down], **ring)
        return
    scale = parts.abscissa(view, by)
    placed = np.column_stack([scale.positions, scores])
    nowhere = ~np.isfinite(placed).all(axis=1)
    tau = np.where(nowhere, 1.0, tau)
    alpha = (1 - tau) * look.opacity
    if cloud.cov is not None and len(scores) <= MOST_ERROR_BARS:
        seen = look.visible & (alpha > 0)
        reach, colors = BAND * np.sqrt(np.abs(cloud.cov[:, 0, 0])), look.colors.copy()
        colors[:, 3] = alpha
        low, high = (scores - reach)[seen], (scores + reach)[seen]
        axes.vlines(scale.positions[seen], low, high, colors=colors[seen].tolist(), lw=0.7)
    points.draw_points(axes, placed, look, 1 - tau, rows)
    points.draw_rings(axes, placed[rows], look.size)
    points.note_absentees(axes, look, tau, nowhere)
    label_axis(axes.xaxis, scale)
    axes.set_ylabel(caption(title))


def draw_key(figure: Figure, axes: Any, view: xr.Dataset, by: str, look: points.Styling) -> None:
    """Add the key to the colours, unless the axis gives it, and the p-value if there is one."""
    keyed = [label for label in (look.color, look.marker) if label and label.name != by]
    if by != parts.MAP and keyed:
        draw_legend(figure, axes, look)
    if note := parts.note_on(view):
        figure.supxlabel(plain(note), fontsize=8, color=MUTED, wrap=True)


def _draw_grid(
    axes: Axes,
    grid: parts.UnfoldedPlane,
    values: Array,
    title: str,
    limits: tuple[float, float] | None = None,
) -> None:
    cells = grid.mean(values)
    mesh = draw_cells(axes, grid.x, grid.y, cells, downward=grid.image, cmap=RAMP, clim=limits)
    if grid.image:
        axes.set(aspect="equal")
    words = ", ".join(filter(None, [title, grid.note]))
    color_bar(axes, mesh, words, cax=axes.inset_axes((1.03, 0, 0.04, 1)))


@styled
def loadings(view: xr.Dataset, *, components: Sequence[Hashable] | None = None) -> Figure:
    """Plot the loadings against the features: curves for a spectrum, sorted bars for names.

    Parameters
    ----------
    view
        Any result with ``loadings``. If it has ``loadings_sd``, 95% intervals are drawn too.
    components
        The components to draw; the first two by default.

    Returns
    -------
    matplotlib.figure.Figure
        Curves share one plot. Bars have a plot for each component, with its 20 largest loadings.

    See Also
    --------
    sources : One plot for each component.
    workbench.bootstrap : Gives the loadings their intervals.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.scale(wb.examples.load("wine")), 3)
    >>> figure = wb.plot.loadings(view, components=(1, 2, 3))
    """
    require_result(view, "loadings", 'a method that gives "loadings", such as wb.pca(ds)')
    verify(view)
    positions, scale = component_positions(view, components), feature_axis(view)
    series = [
        FeatureValues(
            view["loadings"].isel(component=at).values,
            PALETTE[slot % len(PALETTE)],
            view["loadings_sd"].isel(component=at).values if "loadings_sd" in view else None,
        )
        for slot, at in enumerate(positions)
    ]
    title = caption(view["loadings"].attrs.get("long_name", "Loading"))
    if scale.names is not None:
        figure, height = new_figure(), 0.8 + 0.19 * min(len(scale.names), MOST_SORTED_BARS)
        size = (2.9 + scale.depth, max(height, 2.3))
        chosen = component_index(view)[positions]
        for each, (_, axes) in zip(series, tiles(figure, view, chosen, size), strict=True):
            draw_sorted_bars(axes, scale.names, each)
            axes.set_xlabel(title)
        return figure
    figure = new_figure(6.4, 3.4)
    axes = figure.add_subplot()
    handles = draw_series(axes, scale, series, bars=False)
    axes.set_ylabel(title)
    names = [brief(component_titles(view)[at]) for at in positions]
    figure.legend(handles, names, loc="outside upper left", ncols=min(len(positions), 4))
    return figure
