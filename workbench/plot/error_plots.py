"""Figures of a dataset's errors: against the signal, cell by cell, and their correlation."""

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from workbench.plot.marks import color_bar, draw_cells
from workbench.plot.scales import feature_scale, log_ticks, named_scale
from workbench.plot.style import DIVERGING, MUTED, PALETTE, RAMP, new_figure, styled
from workbench.views.error_structure import ErrorStructure, error_structure
from workbench.views.wording import axis_title, caption, plain

INDEPENDENT = "The errors are independent: every correlation is 0."
MOST_POINTS = 20_000


@styled
def sd_against_signal(ds: xr.Dataset, *, relative: bool = False, ax: Axes | None = None) -> Figure:
    """Plot each cell's sd against the size of its value, with the running median.

    On these log axes constant errors are level, counting errors rise with a slope of ½, and
    proportional errors with a slope of 1.

    Parameters
    ----------
    ds
        A dataset with uncertainties. A large one is thinned evenly.
    relative
        Show the sd as a percentage of the value.
    ax
        Draw on these axes, in place of a new figure.
    """
    return _figure(ax, _draw_signal, ds, relative)


@styled
def sd_map(ds: xr.Dataset, *, relative: bool = False, ax: Axes | None = None) -> Figure:
    """Map the sd of every cell, on a log scale. Stripes mark noisy samples or features.

    Parameters
    ----------
    ds
        A dataset with uncertainties. A large one is thinned evenly.
    relative
        Show the sd as a percentage of the value, which suits features of unlike size.
    ax
        Draw on these axes, in place of a new figure.
    """
    return _figure(ax, _draw_map, ds, relative)


@styled
def error_correlation(ds: xr.Dataset, *, ax: Axes | None = None) -> Figure:
    """Map the correlation of the errors between features, averaged over the samples.

    Parameters
    ----------
    ds
        A dataset with uncertainties. Select one sample to see its own matrix.
    ax
        Draw on these axes, in place of a new figure.
    """
    return _figure(ax, _draw_correlation, ds)


@styled
def overview(structure: ErrorStructure, *, relative: bool = False) -> Figure:
    """Draw the pictures side by side under the verdict, as the errors panel does."""
    correlated = structure.correlation is not None
    figure = new_figure(11.5 if correlated else 8.5, 4.0 + feature_scale(structure.cells).depth)
    axes = figure.subplots(1, 2 + correlated)
    _draw_signal(axes[0], structure, relative)
    _draw_map(axes[1], structure, relative)
    if correlated:
        _draw_correlation(axes[2], structure)
    words = textwrap.fill(
        f"{structure.description} {structure.verdict}", 165 if correlated else 120
    )
    figure.suptitle(plain(words), x=0.01, horizontalalignment="left", fontsize=9)
    return figure


def shown_sd(structure: ErrorStructure, relative: bool) -> tuple[NDArray[np.float64], str]:
    """Return the sd or relative sd, NaN where a log scale has no place for it, and its title."""
    value, sd = structure.cells["value"], structure.cells["value_sd"].to_numpy()
    if relative:
        sd = 100 * sd / np.abs(value.where(value != 0).to_numpy())
    units = "% of the value" if relative else value.attrs.get("units")
    return np.where(sd > 0, sd, np.nan), f"sd ({units})" if units else "sd"


def color_range(sd: NDArray[np.float64]) -> tuple[float, float]:
    """A few extreme cells must not wash out the map, nor rounding paint a pattern on equal ones."""
    known = sd[np.isfinite(sd)]
    low, high = np.quantile(known, [0.005, 0.995]) if known.size else (1.0, 1.0)
    margin = max(1.0, np.sqrt(2 * low / high))
    return float(low / margin), float(high * margin)


def signal_points(structure: ErrorStructure) -> NDArray[np.intp]:
    """Choose the cells to plot against the signal, by their flat positions."""
    value, sd = (structure.cells[name].to_numpy().ravel() for name in ("value", "value_sd"))
    usable = np.flatnonzero((np.abs(value) > 0) & (sd > 0))
    return np.sort(np.random.default_rng(0).permutation(usable)[:MOST_POINTS])


def signal_title(structure: ErrorStructure) -> str:
    value = structure.cells["value"]
    return axis_title(value) + (", unsigned" if (value < 0).any() else "")


def _figure(ax: Axes | None, draw: Callable[..., None], ds: xr.Dataset, *options: Any) -> Any:
    structure = error_structure(ds)
    ax = ax or new_figure().subplots()
    draw(ax, structure, *options)
    return ax.get_figure(root=True)


def _draw_signal(axes: Axes, structure: ErrorStructure, relative: bool) -> None:
    sd, title = shown_sd(structure, relative)
    chosen = signal_points(structure)
    signal = np.abs(structure.cells["value"].to_numpy().ravel()[chosen])
    alpha = float(np.clip(12 / np.sqrt(len(chosen) + 1), 0.12, 0.8))
    axes.plot(signal, sd.ravel()[chosen], ".", ms=4, mew=0, alpha=alpha, rasterized=True)
    levels, medians = structure.trend
    if len(levels):
        medians = 100 * medians / levels if relative else medians
        axes.plot(levels, medians, color=PALETTE[4], linewidth=2, label="running median")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, borderpad=0)
    axes.set(xlabel=caption(signal_title(structure)), ylabel=caption(title))
    if len(chosen):
        axes.set(xscale="log", yscale="log", xlim=_span(signal), ylim=_span(sd.ravel()[chosen]))
        log_ticks(axes.xaxis)
        log_ticks(axes.yaxis)


def _span(values: NDArray[np.float64]) -> tuple[float, float]:
    """At least half a decade, so that equal values lie level whatever their rounding."""
    low, high = np.log10([values.min(), values.max()])
    margin = max(0.04 * (high - low), (0.54 - (high - low)) / 2)
    return 10 ** (low - margin), 10 ** (high + margin)


def _draw_map(axes: Axes, structure: ErrorStructure, relative: bool) -> None:
    sd, title = shown_sd(structure, relative)
    x, y = feature_scale(structure.cells), named_scale(structure.cells, "sample")
    mesh = draw_cells(axes, x, y, sd, downward=True, cmap=RAMP, norm=LogNorm(*color_range(sd)))
    color_bar(axes, mesh, title)


def _draw_correlation(axes: Axes, structure: ErrorStructure) -> None:
    if structure.correlation is None:
        axes.text(0.5, 0.5, INDEPENDENT, ha="center", color=MUTED, transform=axes.transAxes)
        axes.set_axis_off()
        return
    scale = feature_scale(structure.correlation.to_dataset(name="correlation"))
    cells = structure.correlation.to_numpy()
    mesh = draw_cells(axes, scale, scale, cells, downward=True, cmap=DIVERGING, clim=(-1, 1))
    axes.set_box_aspect(1)
    color_bar(axes, mesh, "error correlation")
