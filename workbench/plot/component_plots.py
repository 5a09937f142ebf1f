"""Figures of a result's components: their signals, their histograms and their proportions."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from workbench.plot import component_parts as parts
from workbench.plot import points, style
from workbench.plot.style import INK, MUTED, PALETTE, RAMP, new_figure, plain, styled
from workbench.steps.shown import Array, component_index, component_positions, shown
from workbench.steps.transparency import transparency

# Colours that show on a page and on a landscape, for the library's match and the other result's.
OVERLAY_COLORS = ("#d55e00", "#cc79a7")
DASHES = ("-", "-", "--")
CONTOUR_SHARES = (0.25, 0.5, 0.75)
MOST_BARS = 80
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
    """
    signals, overlays = parts.signals_of(view), parts.overlays(view, library, beside)
    flat = parts.grid_of(view, "feature") is None
    figure = new_figure()
    for at, axes in _tiles(figure, view, components, (6.4, 1.9) if flat else (3.4, 2.9)):
        draw_signal(axes, view, signals[at], [(o.names[at], o.values[at]) for o in overlays])
    figure.set_figheight(figure.get_figheight() + room_for_names(view))
    return figure


@styled
def source_histograms(view: xr.Dataset, *, components: Sequence[Hashable] | None = None) -> Figure:
    """Draw the histogram of each source or loading against a Gaussian.

    A mixture of signals is more Gaussian than its parts, so a pure source stands out.
    The arguments are those of :func:`sources`.
    """
    signals, figure = parts.signals_of(view), new_figure()
    for at, axes in _tiles(figure, view, components, (3.0, 2.4)):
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
    """
    parts.signals_of(view)
    by, figure, look = parts.arrangement(view, by), new_figure(), points.styling(view, color)
    for at, axes in _tiles(figure, view, components, (3.4, 2.9)):
        draw_proportions(axes, view, at, by, look)
    explain(figure, figure.axes, view, by, look)
    return figure


def _tiles(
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
        axes.set_title(plain(style.component_titles(view)[at]))
        yield at, axes
        if slot + columns < count:
            axes.set_xlabel("")
            axes.tick_params(labelbottom=size[0] < 5)  # wide tiles share the features' ticks


def room_for_names(view: xr.Dataset) -> float:
    """Return the height in inches that the features' slanted names take."""
    names = style.feature_positions(view)[1] or [""]
    return 0.0 if parts.grid_of(view, "feature") else 0.055 * min(max(map(len, names)), 60)


def draw_signal(
    axes: Axes,
    view: xr.Dataset,
    signal: Array,
    overlays: Sequence[tuple[str, Array]] = (),
    *,
    variable: str = "loadings",
) -> None:
    """Draw values along the features, with named curves over them."""
    title, grid = parts.titles_of(view)[variable], parts.grid_of(view, "feature")
    curves = list(zip([values for _, values in overlays], OVERLAY_COLORS, strict=False))
    if grid is not None:
        _draw_grid(axes, grid, signal, title)
        for values, color in curves:
            levels = np.nanmin(values) + np.multiply(
                CONTOUR_SHARES, np.ptp(values[np.isfinite(values)])
            )
            surface = (grid.x.positions, grid.y.positions, grid.mean(values))
            axes.contour(*surface, np.unique(levels), colors=color, linestyles="-", linewidths=1)
    else:
        where, named = style.feature_axis(axes, view), style.feature_positions(view)[1] is not None
        axes.axhline(0, color=MUTED, linewidth=0.5, alpha=0.5)
        width = 0.8 / (1 + len(curves))
        for slot, (values, color) in enumerate([(signal, PALETTE[0]), *curves]):
            shifted = where + width * (slot + 0.5) - 0.4
            if not named:
                axes.plot(where, values, color=color, lw=0.9 if slot else 1.3, ls=DASHES[slot])
            elif len(where) <= MOST_BARS:
                axes.bar(shifted, values, width, color=color)
            else:
                axes.vlines(shifted, 0, values, color=color, lw=0.8)
        axes.set_ylabel(plain(title))
    if overlays:
        handles = [Line2D([], [], color=color) for _, color in curves]
        names = [plain(name) for name, _ in overlays]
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
    *,
    selected: Sequence[int] = (),
    tau: Array | None = None,
) -> None:
    """Draw the scores of the component at a position, and ring the selected rows."""
    cloud, title = shown(view, [at]), parts.titles_of(view)["scores"]
    scores, rows = cloud.scores[:, 0], list(selected)
    if by == parts.MAP and (grid := parts.grid_of(view, "sample")):
        _draw_grid(axes, grid, scores, title, parts.map_range(scores))
        down, across = np.divmod(grid.cells[rows], len(grid.x.positions))
        ring: dict[str, Any] = {"ls": "", "marker": "o", "mfc": "none", "mec": "white", "mew": 1.3}
        axes.plot(grid.x.positions[across], grid.y.positions[down], **ring)
        return
    scale, size = parts.abscissa(view, by), min(points.default_point_size(len(scores)), 7)
    if tau is None:
        tau = transparency(view, components=[component_index(view)[at]]).values
    placed = np.column_stack([scale.positions, scores])
    alpha = (1 - tau) * points.default_opacity(len(scores)) * np.isfinite(placed).all(axis=1)
    if cloud.cov is not None and len(scores) <= MOST_ERROR_BARS:
        seen = look.visible & (alpha > 0)
        reach, colors = 1.96 * np.sqrt(np.abs(cloud.cov[:, 0, 0])), look.colors.copy()
        colors[:, 3] = alpha
        low, high = (scores - reach)[seen], (scores + reach)[seen]
        axes.vlines(scale.positions[seen], low, high, colors=colors[seen], lw=0.7)
    points.draw_points(axes, placed, look, alpha, size)
    points.draw_rings(axes, placed[rows], size)
    _name_ticks(axes, "x", scale)
    axes.set_ylabel(plain(title))


def explain(figure: Figure, axes: Any, view: xr.Dataset, by: str, look: points.Styling) -> None:
    """Add the key to the colours, unless the axis gives it, and the p-value if there is one."""
    if by != parts.MAP and look.color is not None and look.color.name != by:
        points.draw_legend(figure, axes, look)
    if note := style.p_value_note(view):
        figure.supxlabel(plain(note), fontsize=8, color=MUTED, wrap=True)


def _draw_grid(
    axes: Axes,
    grid: parts.Grid,
    values: Array,
    title: str,
    limits: tuple[float, float] | None = None,
) -> None:
    surface = (grid.x.positions, grid.y.positions, grid.mean(values))
    mesh = axes.pcolormesh(*surface, shading="nearest", cmap=RAMP, rasterized=True, clim=limits)
    _name_ticks(axes, "x", grid.x)
    _name_ticks(axes, "y", grid.y)
    if grid.image:
        axes.set(aspect="equal")
        axes.invert_yaxis()
    bar = axes.figure.colorbar(mesh, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
    bar.set_label(plain(", ".join(filter(None, [title, grid.note]))))
    bar.ax.spines[:].set_visible(False)


def _name_ticks(axes: Axes, which: str, scale: parts.Scale) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_label_text(plain(scale.title))
    if scale.names is None:
        whole = bool((np.nan_to_num(scale.positions) % 1 == 0).all())
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=whole))
        return
    step = -(-len(scale.names) // 16)
    names = [plain(name) for name in scale.names[::step]]
    slant = which == "x" and len(names) * max(map(len, names)) > 32
    look: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(range(0, len(scale.names), step), names, **(look if slant else {}))
