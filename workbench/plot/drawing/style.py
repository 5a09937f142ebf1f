"""The look that all figures share.

Decorate a plotting function with ``@styled`` and start from ``new_figure()``. Text that came from
the user goes through ``wording``.
"""

import functools
import io
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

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


class RoundTicks(MaxNLocator):
    """A few ticks at round numbers, and none beyond the limits.

    Making and measuring ticks is most of the cost of a small figure.
    """

    def __init__(self, intervals: int = TICK_INTERVALS, *, whole: bool = False) -> None:
        super().__init__(
            intervals, steps=(1, 2, 5, 10), integer=whole, min_n_ticks=1 if whole else 3
        )

    def tick_values(self, vmin: float, vmax: float) -> Any:
        ticks = np.asarray(super().tick_values(vmin, vmax))
        return ticks[np.abs(2 * ticks - vmin - vmax) <= abs(vmax - vmin) * (1 + 1e-9)]


class NotebookFigure(Figure):
    """A figure that shows itself in Jupyter, whether or not pyplot has been imported."""

    def add_subplot(self, *args: Any, **options: Any) -> Any:
        axes = super().add_subplot(*args, **options)
        if axes.name == "rectilinear":
            axes.spines[:].set_in_layout(False)  # the ticks' labels reach further
            for axis, pixels in zip((axes.xaxis, axes.yaxis), axes.bbox.size, strict=True):
                axis.set_major_locator(RoundTicks(np.clip(int(2.4 * pixels / self.dpi), 5, 8)))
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


def styled(draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a plotting function in the shared style, leaving the user's settings as they were."""

    @functools.wraps(draw)
    def draw_in_style(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        with mpl.rc_context(STYLE):
            return draw(*args, **options)

    return draw_in_style


def new_figure(width: float = 6.0, height: float = 4.2) -> Figure:
    """Return an empty figure of the given size in inches, unknown to pyplot."""
    return NotebookFigure(figsize=(width, height), layout="constrained", facecolor="white")
