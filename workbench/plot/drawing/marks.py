"""What many figures draw: curves or bars along the features, maps of cells, and names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LogNorm

from workbench.data.arrays import Array
from workbench.plot.drawing.style import INK, MUTED, PALETTE, round_ticks
from workbench.plot.drawing.ticks import label_axis, log_ticks
from workbench.views.axes import AxisLayout
from workbench.views.framing import MOST_SORTED_BARS
from workbench.views.wording import brief, caption

# Half the width, in standard deviations, of the interval that holds 95% of a Gaussian.
BAND = 1.96
FEW_FEATURES = 40
MOST_BARS = 80  # more are drawn as lines from zero


class FeatureValues(NamedTuple):
    """One number for each feature. It gets a ``band`` (2, p), or 95% intervals from ``sd``."""

    values: Array
    color: str = PALETTE[0]
    sd: Array | None = None
    width: float = 1.3
    dash: str = "-"
    band: Array | None = None


def draw_series(
    axes: Axes,
    scale: AxisLayout,
    series: Sequence[FeatureValues],
    *,
    bars: bool,
    room: int = FEW_FEATURES,
) -> list[Any]:
    """Draw curves or bars against the features, and return their handles for a legend."""
    where, edges = scale.positions, scale.edges
    axes.axhline(0, color=MUTED, linewidth=0.5)
    width = 0.8 * np.abs(np.diff(edges)).min() / len(series)
    handles: list[Any] = []
    for slot, (values, color, sd, thickness, dash, band) in enumerate(series):
        band = band if sd is None else values + np.outer([-BAND, BAND], sd)
        shifted = where + width * (slot + 0.5 - len(series) / 2)
        if not bars:
            x, y = (
                np.insert(each, list(scale.gaps), np.nan) for each in (where, values.astype(float))
            )
            handles += axes.plot(x, y, color=color, lw=thickness, ls=dash)
            if band is not None:
                band = np.insert(band, list(scale.gaps), np.nan, axis=1)
                axes.fill_between(x, *band, color=color, alpha=0.2, lw=0)
        elif len(where) <= MOST_BARS:
            reach = None if band is None else np.abs(band - values)
            handles.append(axes.bar(shifted, values, width, yerr=reach, color=color, ecolor=MUTED))
        else:
            handles.append(axes.vlines(shifted, 0, values, color=color, lw=0.8))
    # A margin, or a spike at either end would hide behind the frame.
    first, last = edges[[0, -1]] if bars or len(where) == 1 else where[[0, -1]]
    margin = 0.01 * (last - first)
    axes.set_xlim(first - margin, last + margin)
    label_axis(axes.xaxis, scale, room=room)
    return handles


def draw_sorted_bars(axes: Axes, names: Sequence[str], series: FeatureValues) -> None:
    """Draw the largest of some named values, from the most positive down to the most negative."""
    values = series.values
    known = np.flatnonzero(np.isfinite(values))
    largest = known[np.argsort(-np.abs(values[known]))[:MOST_SORTED_BARS]]
    listed = largest[np.argsort(-values[largest])]
    reach = None if series.sd is None else BAND * series.sd[listed]
    axes.barh(range(len(listed)), values[listed], xerr=reach, color=series.color, ecolor=MUTED)
    axes.axvline(0, color=MUTED, linewidth=0.5)
    axes.set_yticks(range(len(listed)), [brief(names[at]) for at in listed])
    axes.set_ylim(len(listed) - 0.4, -0.6)
    if len(listed) < len(names):
        axes.set_ylabel(f"The largest {len(listed)} of {len(names):,}")


def draw_cells(
    axes: Axes,
    x: AxisLayout,
    y: AxisLayout,
    values: Array,
    *,
    downward: bool = False,
    **colors: Any,
) -> ScalarMappable:
    """Map values (y, x) as coloured cells; ``downward`` puts the first row at the top."""
    mesh = axes.pcolormesh(x.edges, y.edges, values, rasterized=True, **colors)
    axes.set(xlim=x.edges[[0, -1]], ylim=y.edges[[-1, 0] if downward else [0, -1]])
    label_axis(axes.xaxis, x)
    label_axis(axes.yaxis, y, room=18 if len(y.positions) <= 18 else 13)  # all, or a few
    return mesh


def color_bar(axes: Any, colors: ScalarMappable, title: str, **place: Any) -> Colorbar:
    """Put a key to the colours beside one axes or several."""
    bar = np.ravel(axes)[0].figure.colorbar(colors, ax=axes, label=caption(title), **place)
    bar.ax.spines[:].set_visible(False)
    if isinstance(colors.norm, LogNorm):
        log_ticks(bar.ax.yaxis)
    else:
        bar.locator = round_ticks()
    return bar


def name_points(axes: Axes, where: Array, names: Any, *, outward: bool = False) -> None:
    """Write names beside points, each moved up or down until it is clear of the earlier ones."""
    frame = np.array([axes.get_xlim(), axes.get_ylim()])
    shares = (where - frame[:, 0]) / np.diff(frame).ravel()
    taken: list[tuple[float, float, float]] = []
    for point, (x, y), name in zip(where, shares, (brief(name, 32) for name in names), strict=True):
        left = point[0] < 0 if outward else x > 0.6
        width = 0.013 * len(name)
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
            name,
            tuple(point),
            (-5 if left else 5, 9.5 * lines),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            fontsize=8,
            color=INK,
            bbox=box if outward else None,
            in_layout=False,
        )
