"""Draw samples as points: coloured and shaped by their labels, and faded by their uncertainty."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d.art3d import Line3DCollection
from numpy.typing import NDArray

from workbench.plot.blending import BlendedPoints, marker_outline
from workbench.plot.labels import MISSING_CLASS, Label, checked_hidden, color_and_marker
from workbench.plot.style import INK, MARKERS, MISSING, MUTED, PALETTE, RAMP, brief, plain
from workbench.steps.shown import Array, Shown
from workbench.steps.transparency import EQUAL

# The radius, in standard deviations, of the ellipse that holds 95% of a 2-D Gaussian.
ELLIPSE_RADIUS = float(np.sqrt(-2 * np.log(0.05)))
POINTS_PER_PIXEL = 0.72
MOST_LEGEND_ROWS = 18
FRAME_MARGIN = 0.06
FRAME_REACH = 0.3
STRAY_SHARE = 0.01
# Matplotlib miscolours points fainter than this, and is slow with more than this many.
FAINTEST_VECTOR_POINT = 0.05
MOST_VECTOR_POINTS = 50_000


@dataclass(frozen=True)
class Styling:
    """Each sample's colour (n, 4), marker number (n) and whether its class is on show (n)."""

    color: Label | None
    marker: Label | None
    colors: Array
    shapes: NDArray[np.int32]
    visible: NDArray[np.bool_]


def styling(
    ds: xr.Dataset,
    color: str | None = "auto",
    marker: str | None = "auto",
    hidden: Mapping[str, Sequence[str]] | None = None,
) -> Styling:
    """Style the samples by two labels, without the classes that ``hidden`` lists for either."""
    count = ds.sizes["sample"]
    by_color, by_marker = color_and_marker(ds, color, marker)
    if by_color is None:
        colors = np.tile(to_rgba(PALETTE[0]), (count, 1))
    elif by_color.values is None:
        colors = to_rgba_array(PALETTE)[by_color.codes % len(PALETTE)]
    else:
        colors = RAMP(_scale(by_color.values)(np.nan_to_num(by_color.values)))
    if by_color is not None:
        colors[by_color.codes < 0] = to_rgba(MISSING)
    shapes = np.zeros(count, np.int32) if by_marker is None else by_marker.codes % len(MARKERS)
    visible = np.ones(count, bool)
    for label in filter(None, (by_color, by_marker)):
        names = checked_hidden(ds, hidden or {}).get(label.name, [])
        visible &= ~np.isin([*label.classes, MISSING_CLASS], names)[label.codes]
    return Styling(by_color, by_marker, colors, shapes, visible)


def default_point_size(count: int) -> float:
    """Choose a diameter in pixels that suits the number of points."""
    return float(np.clip(np.round(2 * (15.5 - 3 * np.log10(count))) / 2, 2, 9))


def default_opacity(count: int) -> float:
    """Choose an opacity at which a crowd of points still shows its density."""
    return float(np.clip(np.round(np.sqrt(5000 / count), 2), 0.2, 0.9))


def frame(scores: Array, qualities: Array, cutoffs: Sequence[float]) -> list[tuple[float, float]]:
    """Return limits that hold what the cut-offs leave visible, but for a few faded strays."""
    opaque, visible = (scores[qualities <= cutoff * (1 + EQUAL)] for cutoff in cutoffs)
    if not len(visible):
        return [(-1.0, 1.0)] * scores.shape[1]
    strays = int(STRAY_SHARE * len(visible))
    held = np.vstack([opaque, np.sort(visible, axis=0)[[strays, -1 - strays]]])
    low, high = held.min(axis=0), held.max(axis=0)
    reach = FRAME_REACH * (high - low)
    nearby = np.where((visible >= low - reach) & (visible <= high + reach), visible, low)
    low, high = nearby.min(axis=0), nearby.max(axis=0)
    margin = np.where(high > low, FRAME_MARGIN * (high - low), np.where(low, np.abs(low), 1))
    return list(zip((low - margin).tolist(), (high + margin).tolist(), strict=True))


def draw_points(axes: Any, scores: Array, style: Styling, alpha: Array, size: float) -> None:
    """Draw scores (n, 2 or 3), the faintest first; ``size`` is a diameter in pixels."""
    # Equally faint points are shuffled, or the last class would bury the others.
    order = np.lexsort([np.random.default_rng(0).random(len(alpha)), alpha])
    order = order[(style.visible & (alpha > 0))[order]]
    colors = np.column_stack([style.colors[order, :3], alpha[order]])
    if len(order) > MOST_VECTOR_POINTS or alpha.max() < FAINTEST_VECTOR_POINT:
        diameter = size * POINTS_PER_PIXEL
        axes.add_artist(BlendedPoints(scores[order], colors, style.shapes[order], diameter))
        return
    options: dict[str, Any] = {"depthshade": False} if scores.shape[1] == 3 else {}
    options |= {"s": (size * POINTS_PER_PIXEL) ** 2, "linewidths": 0}
    options["rasterized"] = len(order) > 10_000
    if scores.shape[1] == 3:
        # A 3-D collection sorts its points by depth but not its shapes, so each shape has its own.
        for shape in np.unique(style.shapes[order]):
            rows = style.shapes[order] == shape
            axes.scatter(*scores[order[rows]].T, c=colors[rows], marker=MARKERS[shape], **options)
        return
    points = axes.scatter(*scores[order].T, c=colors, **options)
    if style.shapes.any():
        outlines = [marker_outline(shape) for shape in range(len(MARKERS))]
        points.set_paths([outlines[shape] for shape in style.shapes[order]])


def draw_rings(axes: Axes, scores: Array, size: float) -> None:
    """Ring the selected points."""
    options: dict[str, Any] = {"depthshade": False} if scores.shape[1] == 3 else {}
    options |= {"s": ((size + 5) * POINTS_PER_PIXEL) ** 2, "linewidths": 0.7}
    axes.scatter(*scores.T, facecolors="none", edgecolors=INK, **options)


def draw_ellipses(axes: Axes, cloud: Shown, colors: Array, plane: Array | None = None) -> None:
    """Outline 95% error ellipses; in 3-D, as seen on the screen that ``plane`` (2, 3) spans."""
    if cloud.cov is None or not len(cloud.scores):
        return
    seen = np.eye(2) if plane is None else plane
    variances, directions = np.linalg.eigh(seen @ cloud.cov @ seen.T)
    turn = np.linspace(0, 2 * np.pi, 65)
    circle = ELLIPSE_RADIUS * np.stack([np.cos(turn), np.sin(turn)])
    flat = (directions * np.sqrt(np.maximum(variances, 0))[:, np.newaxis]) @ circle
    outlines = cloud.scores[:, np.newaxis] + (np.linalg.pinv(seen) @ flat).swapaxes(1, 2)
    lines = LineCollection if plane is None else Line3DCollection
    axes.add_collection(lines(list(outlines), colors=colors, linewidths=0.6), autolim=False)


def draw_legend(figure: Figure, axes: Axes | Sequence[Axes], style: Styling) -> None:
    """Explain the colours and the markers, to the right of the axes."""
    color, marker = style.color, style.marker
    shared = color is not None and marker is not None and color.name == marker.name
    if color is not None and color.values is not None:
        _color_bar(figure, axes, color, color.values)
    elif color is not None:
        _class_legend(figure, color, style, "upper", colored=True, shaped=shared)
    if marker is not None and not (shared and marker.values is None):
        _class_legend(figure, marker, style, "lower", colored=False, shaped=True)


def _scale(values: Array) -> Normalize:
    known = values[np.isfinite(values)]
    return Normalize(known.min(), known.max()) if known.size else Normalize(0, 1)


def _color_bar(figure: Figure, axes: Axes | Sequence[Axes], label: Label, values: Array) -> None:
    if label.kind == "date":
        values = date2num(np.datetime64(0, "ms")) + values / 86_400_000
    bar = figure.colorbar(ScalarMappable(_scale(values), RAMP), ax=axes, shrink=0.7, aspect=25)
    bar.set_label(plain(label.title))
    bar.ax.spines[:].set_visible(False)
    if label.kind == "date":
        bar.locator = AutoDateLocator()
        bar.formatter = ConciseDateFormatter(bar.locator)


def _class_legend(
    figure: Figure, label: Label, style: Styling, place: str, *, colored: bool, shaped: bool
) -> None:
    names = [*label.classes, MISSING_CLASS]
    codes = sorted(np.unique(label.codes[style.visible]), key=lambda code: (code < 0, code))
    handles, words = [], []
    for code in codes[:MOST_LEGEND_ROWS]:
        fill = MISSING if code < 0 else PALETTE[code % len(PALETTE)]
        shape = MARKERS[code % len(MARKERS) if shaped else 0]
        handles.append(Line2D([], [], ls="", marker=shape, mew=0, color=fill if colored else MUTED))
        words.append(brief(names[code], 32))
    if len(codes) > MOST_LEGEND_ROWS:
        handles.append(Line2D([], [], ls=""))
        words.append(f"and {len(codes) - MOST_LEGEND_ROWS} more")
    where: Any = f"outside right {place}"
    figure.legend(
        handles, words, title=brief(label.title, 32), loc=where, alignment="left", handletextpad=0.2
    )
