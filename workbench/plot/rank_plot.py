"""A rank scan, as a figure."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.plot.scales import log_ticks, number_ticks
from workbench.plot.style import MUTED, PALETTE, RULE, new_figure, styled
from workbench.views.wording import axis_title, caption


@styled
def rank_scan(scan: xr.Dataset) -> Figure:
    """Plot the misfit at each rank, and what each rank gains, with the suggestion ringed.

    Parameters
    ----------
    scan
        The result of :func:`workbench.rank_scan`.
    """
    if not isinstance(scan, xr.Dataset) or "gain" not in scan or "rank" not in scan.dims:
        raise ValueError("This is not a rank scan. Make one first: wb.rank_scan(ds).")
    figure = new_figure(7.0, 3.2)
    misfit, gain = figure.subplots(1, 2, sharex=True)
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
    for axes in (misfit, gain):
        if axes.get_yscale() == "log":
            log_ticks(axes.yaxis)
    reason = scan["suggested_rank"].attrs.get("comment", "")
    figure.suptitle(f"Suggested rank: {suggested}. {reason}", x=0.01, ha="left", fontsize=10)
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
