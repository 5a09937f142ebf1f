"""The loadings of a view, as a figure."""

from collections.abc import Hashable, Sequence

import xarray as xr
from matplotlib.figure import Figure

from workbench.data.layout import verify
from workbench.plot.marks import FEW_FEATURES, Series, draw_series
from workbench.plot.scales import feature_scale
from workbench.plot.style import PALETTE, new_figure, styled
from workbench.views.points import component_positions
from workbench.views.wording import brief, caption, component_titles


@styled
def loadings(view: xr.Dataset, *, components: Sequence[Hashable] | None = None) -> Figure:
    """Plot the loadings against the features: curves for a spectrum, bars for named features.

    Parameters
    ----------
    view
        Any result with ``loadings``. If it has ``loadings_sd``, 95% intervals are drawn too.
    components
        The components to draw; the first two by default.
    """
    if not isinstance(view, xr.Dataset) or "loadings" not in view:
        raise ValueError('There are no "loadings" to show. Project the data first: wb.pca(ds).')
    verify(view)
    positions, scale = component_positions(view, components), feature_scale(view)
    series = [
        Series(
            view["loadings"].isel(component=at).values,
            PALETTE[slot % len(PALETTE)],
            view["loadings_sd"].isel(component=at).values if "loadings_sd" in view else None,
        )
        for slot, at in enumerate(positions)
    ]
    figure = new_figure(6.4, max(3.4, 3 + scale.depth))
    axes = figure.add_subplot()
    bars = scale.names is not None and len(scale.names) <= FEW_FEATURES
    handles = draw_series(axes, scale, series, bars=bars)
    axes.set_ylabel(caption(view["loadings"].attrs.get("long_name", "Loading")))
    names = [brief(component_titles(view)[at]) for at in positions]
    figure.legend(handles, names, loc="outside upper left", ncols=min(len(positions), 4))
    return figure
