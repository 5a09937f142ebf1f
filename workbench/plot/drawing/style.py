"""The look that all figures share.

Decorate a plotting function with ``@styled`` and start from ``new_figure()``. Text that came from
the user goes through ``wording``.
"""

import io
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colour-blind-safe colours, then four more that show on white and on black.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#7b68c8", "#999933", "#aa3355", "#8c6d4f"),
)
# Seven shapes against ten colours, so that a pair repeats only after seventy classes.
MARKERS = ("o", "^", "s", "D", "v", "P", "X")
MISSING = "#9aa0a6"
INK = "#24292f"
MUTED = "#6b7280"
RULE = "#d8dce1"
# Viridis without its ends, which vanish on a black or a white page.
RAMP = ListedColormap(mpl.colormaps["viridis"](np.linspace(0.1, 0.92, 64)), name="workbench")
DIVERGING = LinearSegmentedColormap.from_list("signed", ["#0b5394", "#f2f2f0", "#b8480a"], 65)
TICK_INTERVALS = 6

STYLE: dict[Any, Any] = {
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.formatter.limits": (-4, 5),
    "font.size": 9,
    "grid.color": RULE,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "text.color": INK,
    "xtick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.color": MUTED,
    "ytick.labelcolor": INK,
}
# As a decorator, this draws in the shared style and then restores the user's settings.
styled = mpl.rc_context(STYLE)


def round_ticks(intervals: int = TICK_INTERVALS, *, whole: bool = False) -> MaxNLocator:
    """Place a few ticks at round numbers."""
    return MaxNLocator(intervals, steps=(1, 2, 5, 10), integer=whole, min_n_ticks=1 if whole else 3)


class NotebookFigure(Figure):
    """A figure that shows itself in Jupyter, whether or not pyplot has been imported."""

    def add_subplot(self, *args: Any, **options: Any) -> Any:
        axes = super().add_subplot(*args, **options)
        if axes.name == "rectilinear":
            for axis, pixels in zip((axes.xaxis, axes.yaxis), axes.bbox.size, strict=True):
                axis.set_major_locator(round_ticks(np.clip(int(2.4 * pixels / self.dpi), 5, 8)))
        return axes

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        width, height = self.get_size_inches() * 100
        return png(self, dpi=150), {"width": round(width), "height": round(height)}


def png(figure: Figure, *, dpi: float) -> bytes:
    """Render a figure as a PNG file's bytes."""
    buffer, canvas, own_dpi = io.BytesIO(), figure.canvas, figure.dpi
    try:  # not savefig, which goes through the whole figure twice
        figure.set_dpi(dpi)
        FigureCanvasAgg(figure).print_png(buffer)
    finally:
        figure.set_canvas(canvas)
        figure.set_dpi(own_dpi)
    return buffer.getvalue()


def new_figure(width: float = 6.0, height: float = 4.2) -> Figure:
    """Return an empty figure of the given size in inches, unknown to pyplot."""
    return NotebookFigure(figsize=(width, height), layout="constrained", facecolor="white")
