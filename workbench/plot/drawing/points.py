"""Draw samples as points: coloured and shaped by their labels, and faded by their uncertainty."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from matplotlib.markers import CARETDOWN, CARETLEFT, CARETRIGHT, CARETUP, MarkerStyle
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform
from mpl_toolkits.mplot3d.art3d import Line3DCollection
from mpl_toolkits.mplot3d.proj3d import proj_transform
from numpy.typing import NDArray

from workbench.data.arrays import Array
from workbench.plot.drawing.style import INK, MARKERS, MISSING, MUTED, PALETTE, RAMP
from workbench.views import framing
from workbench.views.labels import MISSING_CLASS, Label, checked_hidden, color_and_marker
from workbench.views.points import Cloud
from workbench.views.transparency import INVISIBLE
from workbench.views.wording import brief

POINTS_PER_PIXEL = 0.72
CARETS = (CARETLEFT, CARETDOWN, CARETRIGHT, CARETUP)
SWAMPED = "Most errors exceed the spread of the scores"
# Matplotlib miscolours points fainter than this, and is slow with more than this many.
FAINTEST_VECTOR_POINT = 0.05
MOST_VECTOR_POINTS = 50_000
SUBPIXELS = 4


@dataclass(frozen=True)
class Styling:
    """Each sample's colour (n, 4), marker number (n) and whether its class is on show (n)."""

    color: Label | None
    marker: Label | None
    colors: Array
    shapes: NDArray[np.int32]
    visible: NDArray[np.bool_]
    size: float  # a diameter in pixels
    opacity: float  # of a reliable point


def styling(
    ds: xr.Dataset,
    color: str | None = "auto",
    marker: str | None = "auto",
    hidden: Mapping[str, Sequence[str]] | None = None,
    size: float | None = None,
    opacity: float | None = None,
) -> Styling:
    """Style the samples by two labels, without the classes that ``hidden`` lists for either."""
    count = ds.sizes["sample"]
    by_color, by_marker = color_and_marker(ds, color, marker)
    if by_color is None:
        colors = np.tile(to_rgba(PALETTE[0]), (count, 1))
    elif by_color.values is None:
        colors = to_rgba_array(PALETTE)[by_color.codes % len(PALETTE)]
    else:
        colors = RAMP(color_scale(by_color.values)(np.nan_to_num(by_color.values)))
    if by_color is not None:
        colors[by_color.codes < 0] = to_rgba(MISSING)
    shapes = np.zeros(count, np.int32) if by_marker is None else by_marker.codes % len(MARKERS)
    visible = np.ones(count, bool)
    hidden = checked_hidden(ds, hidden or {})
    for label in filter(None, (by_color, by_marker)):
        names = hidden.get(label.name, [])
        visible &= ~np.isin([*label.classes, MISSING_CLASS], names)[label.codes]
    size = framing.default_point_size(count) if size is None else size
    opacity = framing.default_opacity(count) if opacity is None else opacity
    framing.check_range("point_size", size, *framing.POINT_SIZES)
    framing.check_range("opacity", opacity, 0, 1)
    return Styling(by_color, by_marker, colors, shapes, visible, size, opacity)


def color_scale(values: Array) -> Normalize:
    """Spread the ramp over a label's numbers."""
    known = values[np.isfinite(values)]
    return Normalize(known.min(), known.max()) if known.size else Normalize(0, 1)


def draw_points(
    axes: Any, scores: Array, style: Styling, strength: Array, selection: Sequence[int] = ()
) -> None:
    """Draw scores (n, 2 or 3), the faintest first; ``strength`` is 1 − τ.

    The points at the positions in ``selection`` lie on top, and the rest are dimmed.
    """
    selected = np.isin(np.arange(len(scores)), selection)
    tints = style.colors[:, :3]
    if selected.any():
        tints = np.where(selected[:, np.newaxis], tints, 1 - framing.UNSELECTED * (1 - tints))
    alpha, diameter = style.opacity * strength, style.size * POINTS_PER_PIXEL
    # Equally faint points are shuffled, or the last class would bury the others.
    order = np.lexsort([np.random.default_rng(0).random(len(alpha)), alpha, selected])
    order = order[(style.visible & (alpha > 0))[order]]
    colors = np.column_stack([tints[order], alpha[order]])
    if len(order) > MOST_VECTOR_POINTS or 0 < alpha.max() < FAINTEST_VECTOR_POINT:
        axes.add_artist(BlendedPoints(scores[order], colors, style.shapes[order], diameter))
        if scores.shape[1] == 2:
            axes.update_datalim(scores[order])
            axes.autoscale_view()
        return
    options: dict[str, Any] = {"depthshade": False} if scores.shape[1] == 3 else {}
    options |= {"s": diameter**2, "linewidths": 0, "rasterized": len(order) > 10_000}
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
    """Ring the selected points, if they are few."""
    if not 0 < len(scores) <= framing.MOST_MARKED:
        return
    options: dict[str, Any] = {"depthshade": False} if scores.shape[1] == 3 else {}
    options |= {"s": ((size + 5) * POINTS_PER_PIXEL) ** 2, "linewidths": 0.7}
    axes.scatter(*scores.T, facecolors="none", edgecolors=MUTED, **options)


def draw_names(axes: Axes, scores: Array, names: Sequence[object], size: float) -> None:
    """Write names beside points (n, 2 or 3), as many as fit."""
    axes.add_artist(PointNames(scores, names, (size / 2 + 3) * POINTS_PER_PIXEL))


def draw_strays(axes: Axes, scores: Array, style: Styling, tau: Array, outside: Any) -> None:
    """Point from the frame to each of a few samples that lie beyond it."""
    rows = np.flatnonzero(outside & style.visible & (tau <= INVISIBLE))
    if len(rows) > framing.MOST_STRAYS:
        return
    scores, colors = scores[rows], np.c_[style.colors[rows, :3], 1 - 0.7 * tau[rows]]
    low, high = np.transpose([axes.get_xlim(), axes.get_ylim()])
    beyond = np.hstack([low - scores, scores - high]) / np.tile(high - low, 2)
    for (x, y), side, color in zip(scores.clip(low, high), beyond.argmax(1), colors, strict=True):
        look: dict[str, Any] = {"mfc": "none", "mew": 1.3, "ms": 7, "clip_on": False, "zorder": 3}
        axes.plot(x, y, marker=CARETS[side], color=color, in_layout=False, **look)


def draw_ellipses(
    axes: Axes, cloud: Cloud, colors: Array, radius: float, plane: Array | None, **look: Any
) -> None:
    """Outline ellipses; in 3-D, as seen on the screen that ``plane`` (2, 3) spans."""
    if cloud.cov is None or not len(cloud.scores):
        return
    seen = np.eye(2) if plane is None else plane
    variances, directions = np.linalg.eigh(seen @ cloud.cov @ seen.T)
    turn = np.linspace(0, 2 * np.pi, 65)
    circle = radius * np.stack([np.cos(turn), np.sin(turn)])
    flat = (directions * np.sqrt(np.maximum(variances, 0))[:, np.newaxis]) @ circle
    outlines = cloud.scores[:, np.newaxis] + (np.linalg.pinv(seen) @ flat).swapaxes(1, 2)
    lines = LineCollection if plane is None else Line3DCollection
    axes.add_collection(
        lines(list(outlines), colors=colors, **{"linewidths": 0.6} | look), autolim=False
    )


def note_absentees(
    axes: Axes,
    style: Styling,
    tau: Array,
    undetermined: NDArray[np.bool_],
    outside: Any = False,
    swamped: bool = False,
) -> None:
    """Say under the plot which samples it leaves out, as the line under a panel does."""
    gone = tau > INVISIBLE
    states = {
        "too uncertain": gone & ~undetermined,
        "undetermined": gone & undetermined,
        "out of view": ~gone & outside,
    }
    counts = {state: (rows & style.visible).sum() for state, rows in states.items()}
    listed = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    lines = [f"Not shown: {listed}"] * bool(listed) + [SWAMPED] * swamped
    if lines:
        above = axes if axes.name == "3d" else axes.xaxis.label
        place: dict[str, Any] = {
            "xycoords": above,
            "textcoords": "offset points",
            "ha": "center",
            "va": "top",
        }
        axes.annotate("\n".join(lines), (0.5, 0), (0, -3), **place, fontsize=7.5, color=MUTED)


def marker_outline(shape: int) -> Path:
    """Return one of ``MARKERS`` as a path about the origin, with a diameter of 1."""
    marker = MarkerStyle(MARKERS[shape])
    return marker.get_path().transformed(marker.get_transform())


class BlendedPoints(Artist):
    """Scores (n, 2 or 3) with RGBA colours (n, 4), marker numbers and a diameter in points.

    Matplotlib rounds to 8 bits after every point, which gives a stack of faint points the wrong
    colour. Here each pixel sums its points' optical depth, and is rounded once.
    """

    def __init__(self, scores: Array, colors: Array, shapes: NDArray[np.int32], size: float):
        super().__init__()
        self.scores, self.colors, self.shapes, self.size = scores, colors, shapes, size
        self.set(rasterized=True, zorder=2, in_layout=False)

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        from scipy.signal import fftconvolve  # slow to import, and few figures need it

        axes: Any = self.axes
        left, bottom, width, height = np.round(axes.bbox.bounds).astype(int)
        x, y = np.floor(_pixels(axes, self.scores) - (left, bottom)).T
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        depth = -np.log1p(-np.minimum(self.colors[:, 3], 0.999))
        channels = np.vstack([self.colors[:, :3].T * depth, depth])
        sums = np.zeros((4, height, width))
        for shape in np.unique(self.shapes[inside]):
            rows = inside & (self.shapes == shape)
            cells = (y[rows] * width + x[rows]).astype(int)
            stamp = _coverage(shape, renderer.points_to_pixels(self.size))
            for total, channel in zip(sums, channels, strict=True):
                centres = np.bincount(cells, channel[rows], height * width).reshape(height, width)
                total += fftconvolve(centres, stamp, mode="same")
        color = sums[:3] / np.maximum(sums[3], 1e-9)
        image = np.dstack([*color, -np.expm1(-sums[3])]).clip(0, 1)
        context = renderer.new_gc()
        renderer.draw_image(context, left, bottom, np.round(255 * image).astype(np.uint8))
        context.restore()


class PointNames(Artist):
    """Names beside points, the outermost first. Only at drawing is it known how many fit."""

    def __init__(self, scores: Array, names: Sequence[object], gap: float):
        super().__init__()
        self.scores, self.names, self.gap = scores, names, gap
        self.set(zorder=4, in_layout=False)

    def draw(self, renderer: Any) -> None:
        axes: Any = self.axes
        pixels, gap = _pixels(axes, self.scores), renderer.points_to_pixels(self.gap)
        distances = np.hypot(*(pixels - axes.bbox.get_points().mean(axis=0)).T)
        taken: list[Any] = []
        for row in np.argsort(-distances)[: framing.MOST_NAMES]:
            x, y = pixels[row]
            text = Text(x + gap, y, brief(self.names[row]), size=7, color=INK, va="center")
            text.set(figure=axes.figure, transform=IdentityTransform())
            if text.get_window_extent(renderer).x1 > axes.bbox.x1:
                text.set(x=x - gap, ha="right")
            box = text.get_window_extent(renderer)
            if not box.count_overlaps(taken):
                taken.append(box)
                text.draw(renderer)


def _pixels(axes: Any, scores: Array) -> Array:
    if scores.shape[1] == 3:
        scores = np.column_stack(proj_transform(*scores.T, axes.M)[:2])
    return axes.transData.transform(scores)


def _coverage(shape: int, diameter: float) -> Array:
    """The share of each pixel that a marker covers."""
    side = 2 * int(np.ceil(0.75 * diameter)) + 1
    steps = ((np.arange(side * SUBPIXELS) + 0.5) / SUBPIXELS - side / 2) / diameter
    grid = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    # Enlarged, because curves are flattened with a tolerance that is meant for pixels.
    outline = marker_outline(shape)
    covered = Path(100 * np.asarray(outline.vertices), outline.codes).contains_points(100 * grid)
    return covered.reshape(side, SUBPIXELS, side, SUBPIXELS).mean(axis=(1, 3))
