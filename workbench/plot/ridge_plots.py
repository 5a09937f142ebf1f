"""The ridge trace and its stability map, as figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from workbench.data.components import component_names
from workbench.plot.drawing.marks import color_bar, draw_cells
from workbench.plot.drawing.style import INK, MUTED, PALETTE, RAMP, new_figure, styled
from workbench.plot.drawing.ticks import label_axis, number_ticks
from workbench.views.axes import AxisLayout
from workbench.views.traces import (
    LARGEST_DISTANCE,
    crowd_opacity,
    feature_names,
    leading_features,
    suggested_levels,
    trace_dimension,
)
from workbench.views.wording import axis_title, brief


@styled
def ridge_trace(trace: xr.Dataset) -> Figure:
    """Plot every feature's coefficient along a trace, above the count of local optima.

    Parameters
    ----------
    trace
        From :func:`workbench.ridge_trace` or :func:`workbench.compression_trace`.
    """
    dim, count = trace_dimension(trace), trace.sizes["component"]
    figure = new_figure(6.6, 1.5 + 1.8 * count)
    *curves, below = figure.subplots(count + 1, sharex=True, height_ratios=[*[2] * count, 1])
    draw_traces(curves, trace, key="outside right upper")
    optima = np.atleast_2d(trace["optima"].transpose(..., dim))
    for counts, name, dash in zip(
        optima, component_names(trace), ["-", "--", ":"] * count, strict=False
    ):
        below.plot(trace[dim], counts, color=INK, linestyle=dash, marker=".", label=name)
    if len(optima) > 1:
        below.legend(ncols=count)
    below.set(ylabel="Local optima", ylim=(0, 1.1 * optima.max()))
    label_axis(below.xaxis, AxisLayout(trace[dim].values, None, axis_title(trace[dim])))
    number_ticks(below.yaxis, optima, intervals=3)
    return figure


@styled
def stability(trace: xr.Dataset) -> Figure:
    """Map the Procrustes distance between every two views of a trace. Dark blocks are stable.

    Parameters
    ----------
    trace
        From :func:`workbench.ridge_trace` or :func:`workbench.compression_trace`. A stepwise
        ridge trace has a map for each axis.
    """
    dim = trace_dimension(trace)
    levels = trace[dim].values
    scale = AxisLayout(levels, None, axis_title(trace[dim]))
    square = trace["procrustes"].sel({f"{dim}_": levels}).transpose(..., dim, f"{dim}_")
    maps = square.values.reshape(-1, len(levels), len(levels))
    figure = new_figure(1 + 3.4 * len(maps), 3.6)
    row = figure.subplots(1, len(maps), squeeze=False)[0]
    names = [f"{name}: " for name in component_names(trace)] if len(maps) > 1 else [""]
    for axes, distances, name, level in zip(
        row, maps, names, suggested_levels(trace), strict=False
    ):
        mesh = draw_cells(axes, scale, scale, distances, cmap=RAMP, clim=(0, LARGEST_DISTANCE))
        axes.plot(level, level, "o", color="white", markeredgecolor=INK)
        axes.set(aspect="equal", title=f"{name}{level:g} is suggested")
    color_bar(row, mesh, "Procrustes distance", extend="max", shrink=0.8)
    return figure


def draw_traces(
    column: Sequence[Axes], trace: xr.Dataset, *, key: Any, cursors: Any = None
) -> None:
    """Draw each component's coefficients on its own axes, with the suggestion and any cursor.

    ``key`` is the place of the figure's legend.
    """
    dim = trace_dimension(trace)
    levels, names, leading = trace[dim].values, feature_names(trace), leading_features(trace)
    loadings = trace["loadings"].transpose("component", "feature", dim).values
    for slot, (axes, curves) in enumerate(zip(column, loadings, strict=True)):
        if len(leading) < len(curves):
            lines = list(np.stack(np.broadcast_arrays(levels, curves), axis=-1))
            faint = {"alpha": crowd_opacity(len(curves)), "rasterized": len(curves) > 500}
            axes.add_collection(LineCollection(lines, colors=MUTED, linewidths=0.6, **faint))
        for color, feature in zip(PALETTE, leading, strict=False):
            axes.plot(levels, curves[feature], color=color)
        axes.axvline(suggested_levels(trace)[slot], color=MUTED, linestyle=":")
        if cursors is not None:
            axes.axvline(np.broadcast_to(cursors, len(column))[slot], color=INK, linewidth=1)
        axes.set_ylabel(f"{component_names(trace)[slot]} coefficient")
        axes.margins(x=0.01)
    words = [*(brief(names[feature]) for feature in leading), "suggested"]
    column[0].figure.legend(column[0].lines[: len(words)], words, loc=key)
