"""Figures about a pursuit: its optima, its null distribution, its index and its traces."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from workbench.data.arrays import Array
from workbench.data.components import component_names
from workbench.data.layout import to_table
from workbench.plot.drawing import points
from workbench.plot.drawing.legend import draw_legend
from workbench.plot.drawing.marks import color_bar, draw_cells
from workbench.plot.drawing.style import INK, MUTED, PALETTE, RAMP, new_figure, round_ticks, styled
from workbench.plot.drawing.ticks import label_axis, number_ticks
from workbench.views import traces
from workbench.views.axes import AxisLayout
from workbench.views.points import require_result
from workbench.views.wording import axis_title, brief, caption, p_value_note

BINS = 60


@styled
def optima(result: xr.Dataset) -> Figure:
    """Plot how many starts ended at each value of the objective.

    Parameters
    ----------
    result
        From :func:`workbench.projection_pursuit`. A stepwise result has a histogram for each axis.

    Returns
    -------
    matplotlib.figure.Figure
        If few starts reached the best optimum, run more starts.

    See Also
    --------
    workbench.choose_optimum : Shows another optimum.
    compare : A gallery of the best optima.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.simulate.hidden_clusters(n_samples=60, n_features=3)
    >>> figure = wb.plot.optima(wb.projection_pursuit(ds, 1))
    """
    require_result(result, "optimum_hits", "wb.projection_pursuit(ds)")
    objectives, hits = (
        np.atleast_2d(result[name].transpose(..., "optimum"))
        for name in ("optimum_objective", "optimum_hits")
    )
    names = [f"{name}: " for name in component_names(result)] if len(hits) > 1 else [""]
    figure = new_figure(5.6, 0.6 + 2.3 * len(hits))
    column = figure.subplots(len(hits), squeeze=False)[:, 0]
    own = np.atleast_1d(result["objective"])
    for axes, values, counts, name, value in zip(column, objectives, hits, names, own, strict=True):
        found = np.isfinite(values)
        edges = _edges(values[found], BINS)
        axes.stairs(*np.histogram(values[found], edges, weights=counts[found]), fill=True)
        axes.plot(value, 0, "^", color=PALETTE[4], clip_on=False, zorder=3, label="this view")
        tally = f"{found.sum():,} local optim{'um' if found.sum() == 1 else 'a'}"
        axes.set_title(f"{name}{tally}; {counts[0]:,} of {counts.sum():,} starts reached the best")
        axes.set(xlabel=_objective_title(result), ylabel="Starts")
        number_ticks(axes.yaxis, counts)
    column[0].legend()
    return figure


@styled
def null_distribution(result: xr.Dataset) -> Figure:
    """Plot what a significance test found, beside what its null hypothesis allows.

    Parameters
    ----------
    result
        From :func:`workbench.significance`.

    Returns
    -------
    matplotlib.figure.Figure
        The null distribution, with a line for the data. The test against one mode also shows the
        held-out samples of its median split, with the peaks and the valley that were counted.

    See Also
    --------
    workbench.significance : Runs the test.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.simulate.hidden_clusters(n_samples=60, n_features=3)
    >>> tested = wb.significance(wb.projection_pursuit(ds, 1))
    >>> figure = wb.plot.null_distribution(tested)
    """
    require_result(result, "statistic", "wb.significance(result)")
    if "valley_score" in result:
        figure = new_figure(7.6, 3.2)
        axes, beside = figure.subplots(1, 2)
        _draw_valley(beside, result["valley_score"], result["valley_windows"].values)
        deviates = np.linspace(-4, 4, 161)
        density = np.exp(-(deviates**2) / 2) / np.sqrt(2 * np.pi)
        axes.fill_between(
            deviates, density, color=MUTED, alpha=0.6, lw=0, label="one mode, at worst"
        )
        axes.set(ylabel="Density", ylim=(0, 0.52))
        own = "these data"
    else:
        null, own = result["null_statistic"], "this view"
        figure = new_figure(5.6, 3.2)
        axes = figure.add_subplot()
        edges = _edges(np.append(null, result["statistic"]), BINS * 2 // 3)
        label = f"{null.size:,} {null.attrs.get('draws', 'Gaussian clouds')}"
        axes.stairs(*np.histogram(null, edges), fill=True, color=MUTED, alpha=0.6, label=label)
        axes.set_ylabel("Draws")
        number_ticks(axes.yaxis, null.size)
        axes.margins(y=0.25)
    axes.axvline(float(result["statistic"]), color=PALETTE[4], linewidth=2, label=own)
    axes.set_xlabel(_capitalised(result["statistic"].attrs.get("long_name", "statistic")))
    _legend_on_top(axes)
    note = textwrap.fill(p_value_note(result), round(14.3 * figure.get_figwidth()))
    if len(figure.axes) == 1:
        axes.set_title(note, fontsize=8.5)
    else:
        figure.suptitle(note, fontsize=8.5)
    return figure


def _draw_valley(axes: Axes, scores: xr.DataArray, windows: Array) -> None:
    held_out = scores.values[np.isfinite(scores.values)]
    bins = min(BINS, 3 * round(len(held_out) ** 0.5))
    counts, edges = np.histogram(held_out, _edges(np.append(held_out, windows), bins))
    for window, color, label in zip(
        windows, (PALETTE[0], PALETTE[4], PALETTE[0]), ("peaks", "valley", None), strict=True
    ):
        axes.axvspan(*window, color=color, alpha=0.2, lw=0, label=label)
    axes.stairs(counts, edges, fill=True, color=INK, alpha=0.7)
    axes.set(xlabel=_capitalised(scores.attrs.get("long_name", "score")), ylabel="Samples")
    number_ticks(axes.yaxis, len(held_out))
    axes.margins(y=0.3)
    _legend_on_top(axes)


def _legend_on_top(axes: Axes) -> None:
    axes.legend(ncols=2, frameon=True, edgecolor="white", framealpha=1, loc="upper center")


@styled
def polar(ds: xr.Dataset, *, color: str | None = "auto") -> Figure:
    """Plot the variance and the kurtosis of two-dimensional data against direction.

    Parameters
    ----------
    ds
        A dataset with two features, such as ``wb.simulate.hidden_clusters(n_features=2)``.
    color
        The label that colours the samples, which are drawn beside the curves.

    Returns
    -------
    matplotlib.figure.Figure
        Dashed lines mark the directions that PCA and projection pursuit choose.

    See Also
    --------
    workbench.projection_pursuit : Finds the direction of lowest kurtosis.

    References
    ----------
    .. [1] Hou and Wentzell (2011). Fast and simple methods for the optimization of kurtosis used as
       a projection pursuit index. Analytica Chimica Acta 704, 1–15.

    Examples
    --------
    >>> import workbench as wb
    >>> figure = wb.plot.polar(wb.simulate.hidden_clusters(n_features=2))
    """
    table = to_table(ds)
    if table.values.shape[1] != 2:
        raise ValueError(
            f"A polar plot needs two features, and there are {table.values.shape[1]:,}. "
            "Choose them, as in ds.isel(feature=[0, 1])."
        )
    whole: Any = np.isfinite(table.values).all(axis=1)
    mean = table.values[whole].mean(axis=0) if whole.any() else np.zeros(2)
    cloud = table.values[whole] - mean
    if len(cloud) < 3 or np.linalg.matrix_rank(cloud) < 2:
        raise ValueError("The samples lie on one line, so kurtosis is the same in every direction.")
    angles = np.radians(np.arange(721) / 2)
    directions = np.array([np.cos(angles), np.sin(angles)])
    variance, fourth = np.transpose([((z := cloud @ v) @ z, z**2 @ z**2) for v in directions.T])
    kurtosis = len(cloud) * fourth / variance**2

    figure = new_figure(8.6, 4.2)
    plane = figure.add_subplot(1, 2, 1, aspect="equal", adjustable="datalim")
    wheel: Any = figure.add_subplot(1, 2, 2, projection="polar")
    style = points.styling(ds, color, opacity=0.8)
    points.draw_points(plane, table.values, style, whole)
    across, up = (name if isinstance(name, str) else f"Feature {name}" for name in table.features)
    plane.set(xlabel=caption(across), ylabel=caption(up))
    curves = (
        (
            "Variance (rescaled), highest for PCA",
            variance / variance.max() * kurtosis.max(),
            variance.argmax(),
            INK,
        ),
        ("Kurtosis, lowest for pursuit", kurtosis, kurtosis.argmin(), PALETTE[4]),
    )
    for name, curve, best, ink in curves:
        wheel.plot(angles, curve, color=ink, label=name)
        wheel.plot(angles[best] + [0, np.pi], [curve[best]] * 2, "o--", color=ink, linewidth=0.9)
        ahead = mean + directions[:, best] * cloud.std()
        plane.axline(
            (mean[0], mean[1]), (ahead[0], ahead[1]), color=ink, linestyle="--", linewidth=0.9
        )
    wheel.set_rlim(0, 1.08 * kurtosis.max())
    wheel.yaxis.set_major_locator(round_ticks(4))
    figure.legend(*wheel.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    draw_legend(figure, plane, style)
    return figure


def _edges(values: np.ndarray, bins: int) -> list[float]:
    """Return bins that hold the values, and keep a width where they all agree."""
    margin = max(np.ptp(values) / bins / 2, 1e-3 * np.abs(values).max(), 1e-9)
    return np.linspace(values.min() - margin, values.max() + margin, bins + 2).tolist()


def _objective_title(result: xr.Dataset) -> str:
    name = result["objective"].attrs.get("long_name", "objective")
    return _capitalised(name + (" with ridge" if result["gamma"].any() else ""))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


@styled
def ridge_trace(trace: xr.Dataset) -> Figure:
    """Plot every feature's coefficient along a trace, above the count of local optima.

    Parameters
    ----------
    trace
        From :func:`workbench.ridge_trace` or :func:`workbench.compression_trace`.

    Returns
    -------
    matplotlib.figure.Figure
        One plot for each component. A dotted line marks the suggested value.

    See Also
    --------
    stability : Where the view stops changing.
    workbench.panels.ridge : Choose γ with a slider.

    References
    ----------
    .. [1] Hou and Wentzell (2014). Regularized projection pursuit for data with a small sample-to-
       variable ratio. Metabolomics 10, 589–606.

    Examples
    --------
    >>> import workbench as wb
    >>> trace = wb.ridge_trace(wb.simulate.few_samples(n_features=8), 1)
    >>> figure = wb.plot.ridge_trace(trace)
    """
    dim, count = traces.trace_dimension(trace), trace.sizes["component"]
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

    Returns
    -------
    matplotlib.figure.Figure
        A dot marks the suggested value.

    See Also
    --------
    ridge_trace : The coefficients along the trace.

    References
    ----------
    .. [1] Hou and Wentzell (2014). Regularized projection pursuit for data with a small sample-to-
       variable ratio. Metabolomics 10, 589–606.

    Examples
    --------
    >>> import workbench as wb
    >>> trace = wb.ridge_trace(wb.simulate.few_samples(n_features=8), 1)
    >>> figure = wb.plot.stability(trace)
    """
    dim = traces.trace_dimension(trace)
    scale = AxisLayout(trace[dim].values, None, axis_title(trace[dim]))
    maps = traces.distance_maps(trace)
    figure = new_figure(1 + 3.4 * len(maps), 3.6)
    row = figure.subplots(1, len(maps), squeeze=False)[0]
    names = [f"{name}: " for name in component_names(trace)] if len(maps) > 1 else [""]
    for axes, distances, name, level in zip(
        row, maps, names, traces.suggested_levels(trace), strict=False
    ):
        mesh = draw_cells(
            axes, scale, scale, distances, cmap=RAMP, clim=(0, traces.LARGEST_DISTANCE)
        )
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
    dim = traces.trace_dimension(trace)
    levels, names, leading = (
        trace[dim].values,
        traces.feature_names(trace),
        traces.leading_features(trace),
    )
    loadings = trace["loadings"].transpose("component", "feature", dim).values
    for slot, (axes, curves) in enumerate(zip(column, loadings, strict=True)):
        if len(leading) < len(curves):
            lines = list(np.stack(np.broadcast_arrays(levels, curves), axis=-1))
            faint = {"alpha": traces.crowd_opacity(len(curves)), "rasterized": len(curves) > 500}
            axes.add_collection(LineCollection(lines, colors=MUTED, linewidths=0.6, **faint))
        for color, feature in zip(PALETTE, leading, strict=False):
            axes.plot(levels, curves[feature], color=color)
        axes.axvline(traces.suggested_levels(trace)[slot], color=MUTED, linestyle=":")
        if cursors is not None:
            axes.axvline(np.broadcast_to(cursors, len(column))[slot], color=INK, linewidth=1)
        axes.set_ylabel(f"{component_names(trace)[slot]} coefficient")
        axes.margins(x=0.01)
    words = [*(brief(names[feature]) for feature in leading), "suggested"]
    column[0].figure.legend(column[0].lines[: len(words)], words, loc=key)
