"""Figures of a dataset's errors: against the signal, cell by cell, and their correlation."""

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from workbench.data.arrays import Array
from workbench.plot.drawing.marks import color_bar, draw_cells
from workbench.plot.drawing.style import DIVERGING, MUTED, PALETTE, RAMP, new_figure, styled
from workbench.plot.drawing.ticks import log_ticks
from workbench.views.axes import feature_axis, named_axis
from workbench.views.error_structure import ErrorStructure, color_range, error_structure
from workbench.views.wording import caption, plain

INDEPENDENT = "The errors are independent: every correlation is 0."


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

    Returns
    -------
    matplotlib.figure.Figure
        One point for each cell.

    See Also
    --------
    sd_map : Where the large errors lie.
    workbench.panels.errors : All the pictures of the errors, with a verdict.

    Examples
    --------
    >>> import workbench as wb
    >>> air = wb.examples.load("st_louis")
    >>> figure = wb.plot.sd_against_signal(air)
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

    Returns
    -------
    matplotlib.figure.Figure
        A map with a row for each sample and a column for each feature.

    See Also
    --------
    sd_against_signal : How the sd follows the signal.

    Examples
    --------
    >>> import workbench as wb
    >>> air = wb.examples.load("st_louis")
    >>> figure = wb.plot.sd_map(air, relative=True)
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

    Returns
    -------
    matplotlib.figure.Figure
        A map of features against features; or a note, if the errors are independent.

    See Also
    --------
    workbench.covariance : The error covariance as numbers.
    sd_map : The sizes of the errors.

    References
    ----------
    .. [1] Leger, Vega-Montoto and Wentzell (2005). Methods for systematic investigation of
       measurement error covariance matrices. Chemometrics and Intelligent Laboratory Systems 77,
       181–205.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.dataset([[1, 2], [3, 5], [4, 4]], cov=[[0.04, 0.03], [0.03, 0.09]])
    >>> figure = wb.plot.error_correlation(ds)
    """
    return _figure(ax, _draw_correlation, ds)


@styled
def overview(structure: ErrorStructure, *, relative: bool = False) -> Figure:
    """Draw the pictures side by side under the verdict, as the errors panel does."""
    correlated = structure.correlation is not None
    figure = new_figure(11.5 if correlated else 8.5, 4.0 + feature_axis(structure.cells).depth)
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


def _figure(ax: Axes | None, draw: Callable[..., None], ds: xr.Dataset, *options: Any) -> Any:
    structure = error_structure(ds)
    ax = ax or new_figure().subplots()
    draw(ax, structure, *options)
    return ax.get_figure(root=True)


def _draw_signal(axes: Axes, structure: ErrorStructure, relative: bool) -> None:
    sd, title = structure.plotted_sd(relative)
    chosen = structure.signal_points()
    signal = np.abs(structure.cells["value"].to_numpy().ravel()[chosen])
    alpha = float(np.clip(12 / np.sqrt(len(chosen) + 1), 0.12, 0.8))
    axes.plot(signal, sd.ravel()[chosen], ".", ms=4, mew=0, alpha=alpha, rasterized=True)
    levels, medians = structure.trend
    if len(levels):
        medians = 100 * medians / levels if relative else medians
        axes.plot(levels, medians, color=PALETTE[4], linewidth=2, label="running median")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, borderpad=0)
    axes.set(xlabel=caption(structure.signal_title()), ylabel=caption(title))
    if len(chosen):
        axes.set(xscale="log", yscale="log", xlim=_span(signal), ylim=_span(sd.ravel()[chosen]))
        log_ticks(axes.xaxis)
        log_ticks(axes.yaxis)


def _span(values: Array) -> tuple[float, float]:
    """At least half a decade, so that equal values lie level whatever their rounding."""
    low, high = np.log10([values.min(), values.max()])
    margin = max(0.04 * (high - low), (0.54 - (high - low)) / 2)
    return 10 ** (low - margin), 10 ** (high + margin)


def _draw_map(axes: Axes, structure: ErrorStructure, relative: bool) -> None:
    sd, title = structure.plotted_sd(relative)
    x, y = feature_axis(structure.cells), named_axis(structure.cells, "sample")
    mesh = draw_cells(axes, x, y, sd, downward=True, cmap=RAMP, norm=LogNorm(*color_range(sd)))
    color_bar(axes, mesh, title)


def _draw_correlation(axes: Axes, structure: ErrorStructure) -> None:
    if structure.correlation is None:
        axes.text(0.5, 0.5, INDEPENDENT, ha="center", color=MUTED, transform=axes.transAxes)
        axes.set_axis_off()
        return
    scale = feature_axis(structure.correlation)
    cells = structure.correlation.to_numpy()
    mesh = draw_cells(axes, scale, scale, cells, downward=True, cmap=DIVERGING, clim=(-1, 1))
    axes.set_box_aspect(1)
    color_bar(axes, mesh, "error correlation")
