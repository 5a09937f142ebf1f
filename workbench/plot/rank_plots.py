"""Figures that help to choose the number of components."""

import textwrap

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.data.components import component_names
from workbench.data.layout import verify
from workbench.plot.drawing.style import MUTED, PALETTE, RULE, new_figure, styled
from workbench.plot.drawing.ticks import label_axis, log_ticks, number_ticks
from workbench.views.axes import AxisLayout
from workbench.views.points import require_result
from workbench.views.wording import axis_title, caption


@styled
def scree(result: xr.Dataset) -> Figure:
    """Plot each component's share of the variance as a bar, and the cumulative share as a line.

    Components after the bars level off often hold only noise.

    Parameters
    ----------
    result
        Any view with ``explained``. Fit more components than you expect to keep.

    Returns
    -------
    matplotlib.figure.Figure
        The shares are percentages of the total variance.

    See Also
    --------
    rank_scan : Chooses the rank by comparing each gain with noise.

    References
    ----------
    .. [1] Cattell (1966). The scree test for the number of factors. Multivariate Behavioral
       Research 1, 245–276.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.scale(wb.examples.load("wine")), 10)
    >>> figure = wb.plot.scree(view)
    """
    explained = result.get("explained") if isinstance(result, xr.Dataset) else None
    if explained is None or explained.dims != ("component",) or not explained.size:
        raise ValueError(
            'A scree plot needs one view with "explained", the share of the variance along each '
            "component, as from wb.pca(ds, 10). To choose a rank for MLPCA, use wb.rank_scan(ds)."
        )
    verify(result)
    shares, places = 100 * explained.values, np.arange(explained.size, dtype=float)
    figure = new_figure(5.6, 3.6)
    axes = figure.add_subplot()
    bars = axes.bar(places, shares, 0.7, label="Each component")
    (line,) = axes.plot(places, shares.cumsum(), "o-", color=PALETTE[4], ms=4, label="Cumulative")
    end = places[-1], shares.sum()
    axes.annotate(f"{end[1]:.1f}%", end, (0, 6), textcoords="offset points", ha="center")
    label_axis(axes.xaxis, AxisLayout(places, component_names(result), "Component"), room=10)
    axes.set(ylabel="Explained variance (%)", ylim=(0, 1.1 * (np.nansum(shares) or 1)))
    figure.legend(handles=[bars, line], loc="outside upper right", ncols=2)
    return figure


@styled
def rank_scan(scan: xr.Dataset) -> Figure:
    """Plot each rank's misfit, its gain and its error on held-out cells.

    Parameters
    ----------
    scan
        The result of :func:`workbench.rank_scan`.

    Returns
    -------
    matplotlib.figure.Figure
        A gain inside the grey band is no more than noise would give. Rings mark the suggested
        rank and, on the right, the rank that predicts best. A scan for ``mcr`` shows the
        stability of the profiles there.

    See Also
    --------
    workbench.rank_scan : Makes the scan.
    scree : The explained variance of one fit.

    Examples
    --------
    >>> import workbench as wb
    >>> scan = wb.rank_scan(wb.simulate.triangle(n_samples=60, n_features=6))
    >>> figure = wb.plot.rank_scan(scan)
    """
    if not isinstance(scan, xr.Dataset) or "gain" not in scan or "rank" not in scan.dims:
        raise ValueError("This is not a rank scan. Make one first: wb.rank_scan(ds).")
    figure = new_figure(9.0, 3.4)
    misfit, gain, held_out = figure.subplots(1, 3, sharex=True)
    suggested = int(scan["suggested_rank"])
    _curve(misfit, scan["reduced_chi2" if "chi2" in scan else "residual_sd"], suggested)
    if "chi2" in scan:
        misfit.axhline(1, color=MUTED, linewidth=0.8, linestyle="--", label="Errors as stated")
        misfit.legend()
    _curve(gain, scan["gain"], suggested)
    low, high = gain.get_ylim()
    low, limit = min(low, 0.6), scan["gain_limit"].values
    gain.fill_between(scan["rank"], low, limit, color=RULE, lw=0, zorder=0, label="Within noise")
    gain.set_ylim(low, max(high, 2.0))
    gain.legend()
    if "stability" in scan:
        _curve(held_out, scan["stability"].clip(min=1e-9), suggested)
        threshold = scan["stability"].attrs["threshold"]
        held_out.axhline(
            threshold, color=MUTED, linewidth=0.8, linestyle="--", label="Stable above"
        )
        held_out.set(yscale="linear", ylim=(-0.03, 1.05))
        held_out.legend(loc="lower right")
    else:
        _curve(held_out, scan["held_out_error"], int(scan.get("held_out_rank", 0)))
    for axes in (misfit, gain, held_out):
        if axes.get_yscale() == "log":
            log_ticks(axes.yaxis)
    reason = scan["suggested_rank"].attrs.get("comment", "")
    title = textwrap.fill(f"Suggested rank: {suggested}. {reason}", 125)
    figure.suptitle(title, x=0.01, ha="left", fontsize=10)
    return figure


def _curve(axes: Axes, curve: xr.DataArray, suggested: int) -> None:
    ranks, values = curve["rank"].values, np.where(curve.values > 0, curve.values, np.nan)
    axes.plot(ranks, values, "o-", markersize=4)
    chosen = ranks == suggested
    axes.plot(ranks[chosen], values[chosen], "o", markersize=10, color=PALETTE[4], fillstyle="none")
    axes.margins(y=0.1)
    axes.set(xlabel="Rank", ylabel=caption(axis_title(curve)))
    if np.isfinite(values).any():
        axes.set_yscale("log")
    number_ticks(axes.xaxis, ranks, intervals=10)


@styled
def ica_scan(scan: xr.Dataset) -> Figure:
    """Plot the agreement of the sources, and the Durbin–Watson statistic, against their number.

    Parameters
    ----------
    scan
        The result of :func:`workbench.ica_scan`.

    Returns
    -------
    matplotlib.figure.Figure
        The suggested number of sources is shaded.

    See Also
    --------
    workbench.ica_scan : Makes the scan.

    References
    ----------
    .. [1] Jouan-Rimbaud Bouveresse, Moya-González, Ammari and Rutledge (2012). Two novel methods
       for the determination of the number of components in independent components analysis models.
       Chemometrics and Intelligent Laboratory Systems 112, 24–32.

    Examples
    --------
    >>> import workbench as wb
    >>> scan = wb.ica_scan(wb.simulate.mixtures(n_features=100), 4)
    >>> figure = wb.plot.ica_scan(scan)
    """
    require_result(scan, "agreement", "wb.ica_scan(ds)")
    ordered = "durbin_watson" in scan
    figure = new_figure(8.4 if ordered else 5.2, 3.7)
    tiles = figure.subplots(1, 1 + ordered, squeeze=False)[0]
    _draw_agreement(tiles[0], scan)
    if ordered:
        _draw_durbin_watson(tiles[1], scan["durbin_watson"].dropna("n_components", how="all"))
    counts = scan["n_components"].values
    for axes in tiles:
        if suggested := int(scan["suggested"]):
            axes.axvspan(suggested - 0.3, suggested + 0.3, color=PALETTE[1], alpha=0.2, lw=0)
        axes.set(xlabel="Number of components", xlim=(counts.min() - 0.5, counts.max() + 0.5))
        number_ticks(axes.xaxis, counts, intervals=13)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, fontsize=8, borderaxespad=0)
    figure.suptitle(scan["suggested"].attrs.get("comment", ""), x=0.01, ha="left", fontsize=10)
    return figure


def _draw_agreement(axes: Axes, scan: xr.Dataset) -> None:
    counts = scan["n_components"].values
    typical = np.median(scan["correlation"].transpose(..., "n_components", "pair").values, axis=0)
    beneath = np.broadcast_to(counts[:, None], typical.shape)
    axes.scatter(beneath, typical, s=9, color=MUTED, alpha=0.5, lw=0, label="Each source")
    axes.plot(counts, scan["agreement"], "o-", ms=4.5, label="The worst")
    threshold = scan["agreement"].attrs["threshold"]
    axes.axhline(threshold, color=MUTED, ls="--", lw=0.8, label="Threshold")
    axes.set(ylabel="Correlation between the parts", ylim=(-0.03, 1.03))


def _draw_durbin_watson(axes: Axes, statistic: xr.DataArray) -> None:
    counts = statistic["n_components"].values
    if counts.size:
        low, middle, high = statistic.quantile([0.1, 0.5, 0.9], "sample")
        axes.fill_between(counts, low, high, alpha=0.2, lw=0, label="80% of samples")
        axes.plot(counts, middle, "o-", ms=4.5, label="Median")
    axes.axhline(2, color=MUTED, ls="--", lw=0.8, label="Noise")
    axes.set_ylabel("Durbin–Watson of the residuals")
    axes.set_ylim(0, max(2.3, axes.get_ylim()[1]))
