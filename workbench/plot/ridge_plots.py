"""The ridge trace and its stability map, as figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from workbench.data.components import component_names
from workbench.plot.marks import color_bar, draw_cells
from workbench.plot.scales import Scale, feature_scale, label_axis, number_ticks
from workbench.plot.style import INK, MUTED, PALETTE, RAMP, new_figure, styled
from workbench.views.wording import axis_title, brief

ALL_NAMED, LEADING = 10, 6  # features: up to the first, each has a colour; beyond, the leading do
DIFFERENT = 0.1  # the Procrustes distance at which the map's colours end


@styled
def ridge_trace(trace: xr.Dataset) -> Figure:
    """Plot every feature's coefficient along a trace, above the count of local optima.

    Parameters
    ----------
    trace
        From :func:`workbench.ridge_trace` or :func:`workbench.compression_trace`.
    """
    dim, count = scanned(trace), trace.sizes["component"]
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
    label_axis(below.xaxis, Scale(trace[dim].values, None, axis_title(trace[dim])))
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
    dim = scanned(trace)
    levels = trace[dim].values
    scale = Scale(levels, None, axis_title(trace[dim]))
    square = trace["procrustes"].sel({f"{dim}_": levels}).transpose(..., dim, f"{dim}_")
    maps = square.values.reshape(-1, len(levels), len(levels))
    figure = new_figure(1 + 3.4 * len(maps), 3.6)
    row = figure.subplots(1, len(maps), squeeze=False)[0]
    names = [f"{name}: " for name in component_names(trace)] if len(maps) > 1 else [""]
    for axes, distances, name, level in zip(row, maps, names, suggestions(trace), strict=False):
        mesh = draw_cells(axes, scale, scale, distances, cmap=RAMP, clim=(0, DIFFERENT))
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
    dim = scanned(trace)
    levels, names, leading = trace[dim].values, feature_names(trace), leading_features(trace)
    loadings = trace["loadings"].transpose("component", "feature", dim).values
    for slot, (axes, curves) in enumerate(zip(column, loadings, strict=True)):
        if len(leading) < len(curves):
            lines = list(np.stack(np.broadcast_arrays(levels, curves), axis=-1))
            faint = {"alpha": crowd_opacity(len(curves)), "rasterized": len(curves) > 500}
            axes.add_collection(LineCollection(lines, colors=MUTED, linewidths=0.6, **faint))
        for color, feature in zip(PALETTE, leading, strict=False):
            axes.plot(levels, curves[feature], color=color)
        axes.axvline(suggestions(trace)[slot], color=MUTED, linestyle=":")
        if cursors is not None:
            axes.axvline(np.broadcast_to(cursors, len(column))[slot], color=INK, linewidth=1)
        axes.set_ylabel(f"{component_names(trace)[slot]} coefficient")
        axes.margins(x=0.01)
    words = [*(brief(names[feature]) for feature in leading), "suggested"]
    column[0].figure.legend(column[0].lines[: len(words)], words, loc=key)


def scanned(trace: xr.Dataset) -> str:
    """Name the dimension along which a trace runs."""
    if isinstance(trace, xr.Dataset) and "procrustes" in trace.variables:
        for dim in ("gamma", "compress"):
            if dim in trace.dims:
                return dim
    raise ValueError("This needs a whole trace: wb.ridge_trace(ds) or wb.compression_trace(ds).")


def suggestions(trace: xr.Dataset) -> list[float]:
    """Return the suggested level for each component."""
    return np.broadcast_to(trace[f"suggested_{scanned(trace)}"], trace.sizes["component"]).tolist()


def feature_names(trace: xr.Dataset) -> list[str]:
    positions, names, *_ = feature_scale(trace)
    units = trace["feature"].attrs.get("units", "")
    return names or [f"{position:g} {units}".strip() for position in positions]


def leading_features(trace: xr.Dataset) -> list[int]:
    """Find the features to name: those that weigh most at the suggestion, one to a peak."""
    dim = scanned(trace)
    loadings = trace["loadings"].transpose(dim, "component", "feature").values
    if loadings.shape[2] <= ALL_NAMED:
        return list(range(loadings.shape[2]))
    levels = np.abs(trace[dim].values[:, None] - suggestions(trace)).argmin(axis=0)
    weight = np.nan_to_num(np.linalg.norm(loadings[levels, range(len(levels))], axis=0))
    apart = 1 + (len(weight) // 100 if feature_scale(trace).names is None else 0)
    leading = []
    for _ in range(LEADING):
        leading.append(best := int(weight.argmax()))
        weight[max(best - apart + 1, 0) : best + apart] = -1
    return leading


def crowd_opacity(count: int) -> float:
    """Choose an opacity at which a crowd of curves still shows its density."""
    return float(np.clip(3 / np.sqrt(count), 0.06, 0.5))
