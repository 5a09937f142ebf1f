"""Pieces of the diagnostic figures."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from workbench.plot.style import INK, MUTED, PALETTE, feature_axis, plain
from workbench.steps.shown import Array

MOST_MAP_ROWS = 1000


def draw_profile(axes: Axes, ds: xr.Dataset, values: Array) -> Array:
    """Draw one number for each feature, and return where the features are."""
    where = feature_axis(axes, ds)
    axes.axhline(0, color=MUTED, linewidth=0.6)
    if len(where) <= 40:
        width = 0.7 * np.abs(np.diff(where)).min(initial=np.inf if len(where) > 1 else 1.0)
        axes.bar(where, values, width, color=PALETTE[0])
        side = width / 1.4 * (1 if where[-1] >= where[0] else -1)
        axes.set_xlim(where[0] - side, where[-1] + side)
    else:
        axes.plot(where, values, color=PALETTE[0], linewidth=1)
    return where


def cell_edges(where: Array) -> Array:
    """Return the borders of cells centred on the given positions."""
    if len(where) == 1:
        return where + np.array([-0.5, 0.5])
    middles = (where[1:] + where[:-1]) / 2
    return np.r_[2 * where[0] - middles[0], middles, 2 * where[-1] - middles[-1]]


def extremes_by_band(cells: Array) -> tuple[Array, Array]:
    """Return the edges of bands of rows few enough to draw, and each band's largest residuals."""
    size = -(-len(cells) // MOST_MAP_ROWS)
    starts = np.arange(0, len(cells), size)
    high, low = np.fmax.reduceat(cells, starts), np.fmin.reduceat(cells, starts)
    return np.r_[starts, len(cells)] - 0.5, np.where(high > -low, high, low)


def name_points(axes: Axes, where: Array, names: Any, *, outward: bool = False) -> None:
    """Write names beside points, each moved up or down until it is clear of the earlier ones."""
    frame = np.array([axes.get_xlim(), axes.get_ylim()])
    shares = (where - frame[:, 0]) / np.diff(frame).ravel()
    taken: list[tuple[float, float, float]] = []
    for point, (x, y), name in zip(where, shares, names, strict=True):
        left = point[0] < 0 if outward else x > 0.6
        width = 0.013 * len(str(name))
        middle, step = x + (-width if left else width) / 2, -1 if outward and point[1] < 0 else 1
        lines = 0
        while any(
            abs(middle - other) < (width + span) / 2 and abs(y + 0.036 * lines - height) < 0.034
            for other, height, span in taken
        ):
            lines += step
        taken.append((middle, y + 0.036 * lines, width))
        box = {"facecolor": "white", "alpha": 0.7, "edgecolor": "none", "pad": 0.5}
        axes.annotate(
            plain(name),
            tuple(point),
            (-5 if left else 5, 9.5 * lines),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            fontsize=8,
            color=INK,
            bbox=box if outward else None,
        )
