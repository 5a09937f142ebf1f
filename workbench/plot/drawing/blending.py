"""Points blended in floating point.

Matplotlib rounds to 8 bits after every point, which gives a stack of faint points the wrong
colour. Here each pixel sums its points' optical depth, and is rounded once.
"""

from typing import Any

import numpy as np
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from mpl_toolkits.mplot3d.proj3d import proj_transform
from numpy.typing import NDArray

from workbench.data.arrays import Array
from workbench.plot.drawing.style import MARKERS

SUBPIXELS = 4


def marker_outline(shape: int) -> Path:
    """Return one of ``MARKERS`` as a path about the origin, with a diameter of 1."""
    marker = MarkerStyle(MARKERS[shape])
    return marker.get_path().transformed(marker.get_transform())


class BlendedPoints(Artist):
    """Scores (n, 2 or 3) with RGBA colours (n, 4), marker numbers and a diameter in points."""

    def __init__(self, scores: Array, colors: Array, shapes: NDArray[np.int32], size: float):
        super().__init__()
        self.scores, self.colors, self.shapes, self.size = scores, colors, shapes, size
        self.set(rasterized=True, zorder=2, in_layout=False)

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        from scipy.signal import fftconvolve  # slow to import, and few figures need it

        axes: Any = self.axes
        flat = self.scores
        if flat.shape[1] == 3:
            flat = np.column_stack(proj_transform(*flat.T, axes.M)[:2])
        left, bottom, width, height = np.round(axes.bbox.bounds).astype(int)
        x, y = np.floor(axes.transData.transform(flat) - (left, bottom)).T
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


def _coverage(shape: int, diameter: float) -> Array:
    """The share of each pixel that a marker covers."""
    side = 2 * int(np.ceil(0.75 * diameter)) + 1
    steps = ((np.arange(side * SUBPIXELS) + 0.5) / SUBPIXELS - side / 2) / diameter
    grid = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    # Enlarged, because curves are flattened with a tolerance that is meant for pixels.
    outline = marker_outline(shape)
    covered = Path(100 * np.asarray(outline.vertices), outline.codes).contains_points(100 * grid)
    return covered.reshape(side, SUBPIXELS, side, SUBPIXELS).mean(axis=(1, 3))
