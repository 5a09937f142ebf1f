"""The loadings of a view, as a figure."""

from collections.abc import Hashable, Sequence

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from workbench.data.layout import verify
from workbench.plot.style import (
    MUTED,
    PALETTE,
    component_titles,
    feature_axis,
    feature_positions,
    new_figure,
    plain,
    styled,
)
from workbench.steps.shown import component_positions

MOST_BARS = 40
BAND = 1.96


@styled
def loadings(view: xr.Dataset, *, components: Sequence[Hashable] | None = None) -> Figure:
    """Plot the loadings against the features: curves for a spectrum, bars for named features.

    Parameters
    ----------
    view
        Any result with ``loadings``. If it has ``loadings_sd``, 95% intervals are drawn too.
    components
        The components to draw; the first two by default.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not isinstance(view, xr.Dataset) or "loadings" not in view:
        raise ValueError('There are no "loadings" to show. Project the data first: wb.pca(ds).')
    verify(view)
    positions = component_positions(view, components)
    values = view["loadings"].transpose("component", "feature").values
    sd = view["loadings_sd"].transpose("component", "feature") if "loadings_sd" in view else None
    figure = new_figure(6.4, 3.4)
    axes = figure.add_subplot()
    where = feature_axis(axes, view)
    as_bars = feature_positions(view)[1] is not None and len(where) <= MOST_BARS
    width = 0.8 / len(positions)
    axes.axhline(0, color=MUTED, linewidth=0.6)
    for slot, position in enumerate(positions):
        color, curve = PALETTE[slot % len(PALETTE)], values[position]
        name = plain(component_titles(view)[position])
        band = None if sd is None else BAND * np.asarray(sd[position])
        if as_bars:
            shifted = where + width * (slot + 0.5) - 0.4
            axes.bar(shifted, curve, width, yerr=band, color=color, ecolor=MUTED, label=name)
            continue
        axes.plot(where, curve, color=color, label=name)
        if band is not None:
            axes.fill_between(where, curve - band, curve + band, color=color, alpha=0.2, lw=0)
    axes.set_ylabel(plain(view["loadings"].attrs.get("long_name", "Loading")))
    figure.legend(loc="outside upper left", ncols=min(len(positions), 4))
    return figure
