"""The biplot: the scores, under arrows for the features."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from workbench.plot.marks import name_points
from workbench.plot.scales import feature_scale
from workbench.plot.score_plot import checked_limits, first_limits, scores
from workbench.plot.style import INK, styled
from workbench.views.points import Array, check_view, component_positions

SHORTEST_ARROW = 0.15  # as a share of the longest: shorter ones only pile up at the origin
ARROW = {"arrowstyle": "-|>", "color": INK, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}


@styled
def biplot(
    view: xr.Dataset,
    *,
    components: Sequence[Hashable] | None = None,
    arrows: int = 12,
    **options: Any,
) -> Figure:
    """Plot the scores, with an arrow for each of the features that weigh most.

    Parameters
    ----------
    view
        Any result with ``scores`` and ``loadings``.
    components
        Two components; the first two by default.
    arrows
        The most features to show. Of a spectrum, only peaks of the loadings are shown.
    **options
        As in :func:`scores`. All arrows share one scale, chosen to fill the frame.
    """
    check_view(view)
    positions = component_positions(view, components)
    if "loadings" not in view or len(positions) != 2:
        raise ValueError('A biplot needs two components and their "loadings", as in wb.pca(ds, 2).')
    tips = np.nan_to_num(view["loadings"].transpose("feature", "component").values[:, positions])
    chosen = _strongest(np.hypot(*tips.T), arrows, peaks=feature_scale(view).names is None)
    if (limits := options.pop("limits", None)) is None:
        quality, fade = options.get("quality", "eigenvalue"), options.get("fade", True)
        limits = first_limits(view, positions, quality, fade)
    frame = np.array(checked_limits(limits, 2))
    tips = (
        tips[chosen] * 0.75 / np.abs(tips[chosen] / np.abs(frame).max(axis=1)).max(initial=1e-300)
    )
    low = np.minimum(frame[:, 0], 1.3 * tips.min(axis=0, initial=0))
    high = np.maximum(frame[:, 1], 1.3 * tips.max(axis=0, initial=0))
    figure = scores(view, components=components, limits=np.c_[low, high].tolist(), **options)
    axes = options.get("ax") or figure.axes[0]
    for tip in tips:
        axes.annotate("", tip, (0, 0), arrowprops=ARROW, in_layout=False)
    features = view.get_index("feature")[chosen]
    names = [f"{name:.6g}" if isinstance(name, float) else name for name in features]
    name_points(axes, tips, names, outward=True)
    return figure


def _strongest(lengths: Array, most: int, *, peaks: bool) -> list[int]:
    """Find the longest arrows; in a spectrum, only those that are longer than their neighbours."""
    if peaks and len(lengths) > 3 * most:
        padded = np.pad(lengths, len(lengths) // 50 + 1)
        around = np.lib.stride_tricks.sliding_window_view(padded, len(padded) - len(lengths) + 1)
        lengths = lengths * (lengths >= around.max(axis=1))
    longest = np.argsort(-lengths)[:most]
    return [int(at) for at in longest if lengths[at] > SHORTEST_ARROW * lengths.max()]
