"""Figures that ask whether a model fits, and which samples and features it fails."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.special
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.data.arrays import Array
from workbench.data.labels import sample_names
from workbench.data.layout import verify
from workbench.plot.drawing import points
from workbench.plot.drawing.legend import draw_legend
from workbench.plot.drawing.marks import (
    FEW_FEATURES,
    FeatureValues,
    color_bar,
    draw_series,
    name_points,
)
from workbench.plot.drawing.style import DIVERGING, MUTED, PALETTE, RULE, new_figure, styled
from workbench.plot.drawing.ticks import label_axis
from workbench.steps.validation import distances as measuring
from workbench.views.axes import AxisLayout, feature_axis, named_axis
from workbench.views.points import sample_positions
from workbench.views.wording import axis_title, brief, caption

LIMIT_LINE: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": "--"}
MOST_MAP_ROWS = 1000


@styled
def distances(
    result: xr.Dataset, *, color: str | None = "auto", marker: str | None = "auto", names: int = 5
) -> Figure:
    """Plot each sample's residual (Q, or χ² for MLPCA) against its T², with the limits.

    Parameters
    ----------
    result
        A linear view, with or without :func:`workbench.distances`.
    color, marker
        Names of labels, as in :func:`scores`.
    names
        How many of the samples furthest beyond a limit to name.

    Returns
    -------
    matplotlib.figure.Figure
        Samples to the right are extreme within the model. Those at the top fit it badly.

    See Also
    --------
    workbench.distances : The numbers behind the plot.
    contributions : Why one sample stands out.

    References
    ----------
    .. [1] Jackson and Mudholkar (1979). Control procedures for residuals associated with principal
       component analysis. Technometrics 21, 341–349.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.scale(wb.examples.load("wine")), 3)
    >>> figure = wb.plot.distances(view, names=3)
    """
    found = _measured(result)
    t2, t2_limit = found["t2"].values, float(found["t2_limit"])
    if "q" in found:
        misfit, limit, title = found["q"].values, float(found["q_limit"]), axis_title(found["q"])
    else:  # the limit differs by sample where cells are missing
        misfit, limit = (found["sample_chi2"] / found["sample_chi2_limit"]).values, 1.0
        title = "χ² of the sample, relative to its limit"
    figure = new_figure(6.2, 4.4)
    axes, style = figure.add_subplot(), points.styling(found, color, marker)
    where = np.column_stack([t2, misfit])
    placed = np.isfinite(where).all(axis=1)
    points.draw_points(axes, where, style, placed)
    axes.axvline(t2_limit, **LIMIT_LINE)
    axes.axhline(limit, **LIMIT_LINE)
    reach = 1.08 * np.nan_to_num(np.vstack([where[placed], [t2_limit, limit]])).max(axis=0)
    reach[reach == 0] = 1
    axes.set(xlim=(-reach[0] / 60, reach[0]), ylim=(-reach[1] / 60, reach[1]))
    axes.set(xlabel=axis_title(found["t2"]), ylabel=caption(title))
    axes.set_title(f"Dashed: {100 * float(found['level']):g}% limits", fontsize=8, color=MUTED)
    excess = np.where(placed, np.fmax(t2 / t2_limit, misfit / (limit or np.inf)), 0.0)
    worst = [row for row in np.argsort(-excess)[:names] if excess[row] > 1]
    name_points(axes, where[worst], sample_names(found, worst))
    draw_legend(figure, axes, style)
    return figure


@styled
def contributions(result: xr.Dataset, sample: Hashable) -> Figure:
    """Plot which features make one sample stand out: their shares of T², and the residuals.

    Parameters
    ----------
    result
        A linear view, with or without :func:`workbench.distances`.
    sample
        A value of ``sample``.

    Returns
    -------
    matplotlib.figure.Figure
        The contributions to T² above, and the residuals below.

    See Also
    --------
    distances : Finds the samples that stand out.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.scale(wb.examples.load("wine")), 3)
    >>> figure = wb.plot.contributions(view, view["sample"].values[121])
    """
    found = _measured(result)
    if len(rows := sample_positions(found, sample)) != 1:
        raise ValueError(f"contributions shows one sample, not {len(rows)}.")
    one = found.isel(sample=rows[0])
    misfit, name, residual = (
        ("q", "Q", "residual") if "q" in one else ("sample_chi2", "χ²", "weighted_residual")
    )
    scale = feature_axis(found)
    figure = new_figure(6.4, 4.6 + scale.depth)
    parts = [("t2", "T²", "t2_contribution"), (misfit, name, residual)]
    for axes, (total, title, part) in zip(figure.subplots(2), parts, strict=True):
        _draw_profile(axes, scale, one[part].values)
        axes.set_ylabel(caption(axis_title(one[part])))
        axes.set_title(
            f"{title} = {float(one[total]):.3g} (limit {float(one[total + '_limit']):.3g})"
        )
    figure.axes[0].set(xlabel="", xticklabels=[])
    figure.suptitle(brief(f"Sample {sample_names(found, rows)[0]}", 70), x=0.01, ha="left")
    return figure


@styled
def residuals(result: xr.Dataset) -> Figure:
    """Map the residuals, with each row's and column's misfit. Stripes and patches are unmodelled.

    Parameters
    ----------
    result
        A linear view, with or without :func:`workbench.distances`. For MLPCA, each residual is
        divided by its sd.

    Returns
    -------
    matplotlib.figure.Figure
        A map with a row for each sample and a column for each feature. Each feature's misfit is
        below it, and each sample's is to the right.

    See Also
    --------
    distances : Each sample's total misfit.
    contributions : One sample's residuals.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.scale(wb.examples.load("wine")), 3)
    >>> figure = wb.plot.residuals(view)
    """
    found = _measured(result)
    weighted = "weighted_residual" in found
    cells = found["weighted_residual" if weighted else "residual"].transpose("sample", "feature")
    sizes = np.abs(cells.values[np.isfinite(cells.values)])
    reach = 3.0 if weighted or not sizes.any() else np.quantile(sizes[sizes > 0], 0.99)
    scale = feature_axis(found)
    figure = new_figure(7.4, 5.2 + scale.depth)
    grid = figure.add_gridspec(2, 2, height_ratios=(3, 1), width_ratios=(5, 1))
    axes = figure.add_subplot(grid[0, 0])
    below = figure.add_subplot(grid[1, 0], sharex=axes)
    beside = figure.add_subplot(grid[0, 1], sharey=axes)
    if weighted:
        by_feature, by_sample = (
            found[f"{dim}_chi2"] / found[f"{dim}_dof"].where(found[f"{dim}_dof"] > 1e-6)
            for dim in ("feature", "sample")
        )
        below.axhline(1, **LIMIT_LINE)
        beside.axvline(1, **LIMIT_LINE)
    else:
        by_feature, by_sample = ((cells**2).mean([dim]) ** 0.5 for dim in cells.dims)
    _draw_profile(below, scale, by_feature.values)
    rows, worst = _extremes_by_band(by_sample.values)
    beside.stairs(worst, rows, orientation="horizontal", fill=True, color=PALETTE[0], lw=0.5)
    title = "χ² / dof" if weighted else "RMS residual"
    below.set_ylabel(title)
    beside.set(xlabel=title, xlim=(0, None))
    beside.locator_params(axis="x", nbins=2, min_n_ticks=2)
    beside.tick_params(labelleft=False)
    axes.tick_params(labelbottom=False)
    _, extremes = _extremes_by_band(cells.values)
    colors: dict[str, Any] = {"cmap": DIVERGING.with_extremes(bad=MUTED), "clim": (-reach, reach)}
    mesh = axes.pcolormesh(scale.edges, rows, extremes, rasterized=True, **colors)
    axes.set_ylim(rows[-1], rows[0])
    samples = named_axis(found, "sample")._replace(names=[*map(str, sample_names(found))])
    label_axis(axes.yaxis, samples, room=13)
    color_bar([axes, beside], mesh, axis_title(cells), extend="both", aspect=25)
    return figure


@styled
def chi2_pp(fits: Any, *, dof: Any = None) -> Figure:
    """Plot observed against expected probabilities of χ²: straight if model and errors are right.

    Parameters
    ----------
    fits
        One MLPCA result, to compare its samples; a list of results, to compare their totals; an
        array of χ² values; or a dict of any of these, by name.
    dof
        The degrees of freedom of χ² values given as an array.

    Returns
    -------
    matplotlib.figure.Figure
        A P–P plot, with the 95% Kolmogorov–Smirnov band.

    See Also
    --------
    workbench.mlpca : The fit whose χ² is tested.
    residuals : Where the misfit lies.

    References
    ----------
    .. [1] Wentzell, Andrews, Hamilton, Faber and Kowalski (1997). Maximum likelihood principal
       component analysis. Journal of Chemometrics 11, 339–366.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.mlpca(wb.simulate.triangle(n_samples=90), 2)
    >>> figure = wb.plot.chi2_pp(view)
    """
    named = fits if isinstance(fits, Mapping) and not isinstance(fits, xr.Dataset) else {"": fits}
    figure = new_figure(4.4, 4.2)
    axes = figure.add_subplot(aspect="equal")
    curves = {name: _probabilities(given, dof) for name, given in named.items()}
    # Kolmogorov and Smirnov's band, for the shortest series.
    band, line = 1.358 / np.sqrt(min(map(len, curves.values()))), np.array([0.0, 1.0])
    axes.fill_between(line, line - band, line + band, color=RULE, lw=0, label="95% band")
    axes.plot(line, line, **LIMIT_LINE)
    handles, words = axes.get_legend_handles_labels()
    for name, observed in curves.items():
        expected = (np.arange(len(observed)) + 0.5) / len(observed)
        drawn = axes.plot(expected, observed, "o" if len(observed) < 60 else "-", ms=3)
        if name != "":
            handles, words = [*handles, *drawn], [*words, brief(name)]
    axes.set(xlabel="Expected probability", ylabel="Probability of the observed χ²")
    axes.set(xlim=(0, 1), ylim=(-0.01, 1.01))
    axes.set_title("Above the line: more misfit than the errors explain", fontsize=8, color=MUTED)
    axes.legend(handles, words)
    return figure


def _measured(result: xr.Dataset) -> xr.Dataset:
    if isinstance(result, xr.Dataset) and "t2_limit" in result and "sample" in result.dims:
        verify(result)
        return result
    return measuring.distances(result)


def _draw_profile(axes: Axes, scale: AxisLayout, values: Array) -> None:
    draw_series(axes, scale, [FeatureValues(values, width=1)], bars=len(values) <= FEW_FEATURES)


def _extremes_by_band(cells: Array) -> tuple[Array, Array]:
    """Return the edges of bands of rows few enough to draw, and each band's largest residuals."""
    size = -(-len(cells) // MOST_MAP_ROWS)
    starts = np.arange(0, len(cells), size)
    high, low = np.fmax.reduceat(cells, starts), np.fmin.reduceat(cells, starts)
    return np.r_[starts, len(cells)] - 0.5, np.where(high > -low, high, low)


def _probabilities(given: Any, dof: Any) -> Array:
    """Return the sorted chances of a smaller χ²."""
    several = isinstance(given, Sequence) and len(given) and isinstance(given[0], xr.Dataset)
    if several or isinstance(given, xr.Dataset):
        if any("sample_chi2" not in fit for fit in (given if several else [given])):
            raise ValueError("χ² needs MLPCA of data with uncertainties: wb.mlpca(ds, rank).")
        tails = (
            [fit["chi2_p_value"] for fit in given]
            if several
            else _measured(given)["sample_p_value"]
        )
        chances = 1 - np.asarray(tails, float)
    elif dof is None:
        raise ValueError("χ² values need their degrees of freedom: chi2_pp(values, dof=...).")
    else:
        chances = scipy.special.chdtr(dof, np.asarray(given, float))
    if not np.isfinite(chances).any():
        raise ValueError("There are no degrees of freedom left to test. Lower the rank.")
    return np.sort(chances[np.isfinite(chances)])
