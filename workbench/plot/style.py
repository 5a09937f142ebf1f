"""The look that all figures share, and the wording that they share with the panels.

Decorate a plotting function with ``@styled``, start from ``new_figure()``, and pass any text
that came from the user through ``plain``.
"""

import functools
import io
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from numpy.typing import NDArray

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

MOST_NAMED_TICKS = 40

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


class NotebookFigure(Figure):
    """A figure that shows itself in Jupyter, whether or not pyplot has been imported."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        width, height = self.get_size_inches() * 100
        return png(self, dpi=150), {"width": round(width), "height": round(height)}


def png(figure: Figure, *, dpi: float) -> bytes:
    """Render a figure as a PNG file's bytes."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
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


def plain(text: object) -> str:
    """Keep a user's text from being read as a formula."""
    return str(text).replace("$", r"\$")


def brief(text: str, most: int = 24) -> str:
    """Cut a user's text short for a tick or a legend, and keep it from being read as a formula."""
    return plain(text if len(text) <= most else f"{text[: most - 1]}…")


def axis_title(array: xr.DataArray) -> str:
    """Name a variable by its long name and units, as in ``Wavenumber (cm⁻¹)``."""
    name = str(array.attrs.get("long_name") or array.name)
    name = name.capitalize() if name in ("sample", "feature", "value") else name
    units = array.attrs.get("units")
    return f"{name} ({units})" if units else name


def component_names(view: xr.Dataset) -> list[str]:
    """Name each component, as in ``PC 1``."""
    prefix = view["scores"].attrs.get("prefix", "Component") if "scores" in view else "Component"
    if "component" not in view.coords:
        return [f"{prefix} {number + 1}" for number in range(view.sizes["component"])]
    names = view["component"].values.tolist()
    return [name if isinstance(name, str) else f"{prefix} {name}" for name in names]


def component_titles(view: xr.Dataset) -> list[str]:
    """Title each component's axis, with its share of the variance where that is known."""
    names = component_names(view)
    if "explained" in view and view["explained"].dims == ("component",):
        shares = view["explained"].values
        return [f"{name} ({share:.1%})" for name, share in zip(names, shares, strict=True)]
    units = view["scores"].attrs.get("units") if "scores" in view else None
    return [f"{name} ({units})" if units else name for name in names]


def p_value_note(view: xr.Dataset) -> str:
    """Word the view's p-value and what it tests; empty if it has none."""
    if "p_value" not in view:
        return ""
    p_value = view["p_value"]
    note = f"p = {float(p_value):.2g}"
    if name := p_value.attrs.get("long_name"):
        note += f" ({name})"
    if comment := p_value.attrs.get("comment"):
        note += f". {comment}"
    return note


def feature_positions(ds: xr.Dataset) -> tuple[NDArray[np.float64], list[str] | None]:
    """Place the features along an axis.

    Returns their own values and None if they are ordered numbers, as in a spectrum; otherwise
    0, 1, 2, ... and their names.
    """
    index = pd.Index(ds["feature"].values)
    ordered = index.is_monotonic_increasing or index.is_monotonic_decreasing
    if index.dtype.kind in "iuf" and ordered and len(index) > 1:
        return index.to_numpy(dtype=float), None
    return np.arange(len(index), dtype=float), [str(name) for name in index]


def feature_axis(axes: Axes, ds: xr.Dataset) -> NDArray[np.float64]:
    """Make the x axis show the features, and return where to draw each."""
    positions, names = feature_positions(ds)
    axes.set_xlabel(plain(axis_title(ds["feature"])))
    if names is None:
        axes.set_xlim(positions[0], positions[-1])
        return positions
    step = -(-len(names) // MOST_NAMED_TICKS)
    shown = names[::step]
    axes.set_xticks(positions[::step], [brief(name) for name in shown])
    if len(shown) * max(map(len, shown)) > 65:
        for label in axes.get_xticklabels():
            label.set(rotation=50, horizontalalignment="right", rotation_mode="anchor")
    axes.set_xlim(-0.6, len(names) - 0.4)
    return positions
