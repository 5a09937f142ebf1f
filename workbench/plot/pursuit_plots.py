"""Figures about a pursuit: its local optima, its null distribution, and its index in the plane."""

import textwrap
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.data.components import component_names
from workbench.data.layout import to_table
from workbench.plot.drawing import points
from workbench.plot.drawing.legend import draw_legend
from workbench.plot.drawing.style import INK, MUTED, PALETTE, RoundTicks, new_figure, styled
from workbench.plot.drawing.ticks import number_ticks
from workbench.views.framing import default_point_size
from workbench.views.wording import caption, p_value_note

BINS = 60


@styled
def optima(result: xr.Dataset) -> Figure:
    """Plot how many starts ended at each value of the objective.

    Parameters
    ----------
    result
        From :func:`workbench.projection_pursuit`. A stepwise result has a histogram for each axis.
    """
    _require(result, "optimum_hits", "wb.projection_pursuit(ds)")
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
        _draw_histogram(axes, values[found], _edges(values[found], BINS), counts[found])
        axes.plot(value, 0, "^", color=PALETTE[4], clip_on=False, zorder=3, label="this view")
        tally = f"{found.sum():,} local optim{'um' if found.sum() == 1 else 'a'}"
        axes.set_title(f"{name}{tally}; {counts[0]:,} of {counts.sum():,} starts reached the best")
        axes.set(xlabel=_objective_title(result), ylabel="Starts")
        number_ticks(axes.yaxis, counts)
    column[0].legend()
    return figure


@styled
def null_distribution(result: xr.Dataset) -> Figure:
    """Plot a view's objective against those that the same search finds in Gaussian clouds.

    Parameters
    ----------
    result
        From :func:`workbench.significance`.
    """
    _require(result, "null_statistic", "wb.significance(result)")
    null, observed = result["null_statistic"], float(result["statistic"])
    figure = new_figure(5.6, 3.2)
    axes = figure.add_subplot()
    edges = _edges(np.append(null, observed), BINS * 2 // 3)
    label = f"{null.size:,} Gaussian clouds"
    _draw_histogram(axes, null.values, edges, color=MUTED, alpha=0.6, label=label)
    axes.axvline(observed, color=PALETTE[4], linewidth=2, label="this view")
    axes.set(xlabel=_capitalised(null.attrs.get("long_name", "statistic")), ylabel="Draws")
    number_ticks(axes.yaxis, null.size)
    axes.set_title(textwrap.fill(p_value_note(result), 80), fontsize=8.5)
    axes.margins(y=0.25)
    axes.legend(ncols=2, frameon=True, edgecolor="white", framealpha=1, loc="upper center")
    return figure


@styled
def polar(ds: xr.Dataset, *, color: str | None = "auto") -> Figure:
    """Plot the variance and the kurtosis of two-dimensional data against direction.

    Parameters
    ----------
    ds
        A dataset with two features, such as ``wb.simulate.hidden_clusters(n_features=2)``.
    color
        The label that colours the samples, which are drawn beside the curves.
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
    style = points.styling(ds, color)
    size = default_point_size(len(whole))
    points.draw_points(plane, table.values, style, 0.8 * whole, size)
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
    wheel.yaxis.set_major_locator(RoundTicks(4))
    figure.legend(*wheel.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    draw_legend(figure, plane, style)
    return figure


def _require(result: xr.Dataset, variable: str, call: str) -> None:
    if not isinstance(result, xr.Dataset) or variable not in result.variables:
        raise ValueError(f"This figure needs the result of {call}.")


def _draw_histogram(
    axes: Axes, values: Any, edges: list[float], weights: Any = None, **look: Any
) -> None:
    """Draw one outline, where ``hist`` would make a rectangle of every bin."""
    axes.stairs(*np.histogram(values, edges, weights=weights), fill=True, **look)


def _edges(values: np.ndarray, bins: int) -> list[float]:
    """Return bins that hold the values, and keep a width where they all agree."""
    margin = max(np.ptp(values) / bins / 2, 1e-3 * np.abs(values).max(), 1e-9)
    return np.linspace(values.min() - margin, values.max() + margin, bins + 2).tolist()


def _objective_title(result: xr.Dataset) -> str:
    name = result["objective"].attrs.get("long_name", "objective")
    return _capitalised(name + (" with ridge" if result["gamma"].any() else ""))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
