"""Where features, samples or classes lie along an axis, and the ticks that say so."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from workbench.plot.style import TICK_INTERVALS, RoundTicks
from workbench.views.points import Array
from workbench.views.wording import LONGEST_NAME, axis_title, brief, caption

# The letters that fit side by side under an axis, for each name that it has room for.
LETTERS_PER_NAME = 1.7
SLANTED: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
SLANTED_LETTER_INCHES = 0.055
GAP_STEPS = 4
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Scale(NamedTuple):
    """Positions along an axis. ``names``, if any, label the positions 0, 1, 2, ...

    ``gaps`` are the places before which a stretch of an even grid is left out.
    """

    positions: Array
    names: list[str] | None
    title: str
    gaps: Sequence[int] = ()

    @property
    def edges(self) -> Array:
        """The borders of cells that are centred on the positions."""
        where = self.positions
        if len(where) == 1:
            return where + np.array([-0.5, 0.5])
        middles = (where[1:] + where[:-1]) / 2
        return np.r_[2 * where[0] - middles[0], middles, 2 * where[-1] - middles[-1]]

    @property
    def depth(self) -> float:
        """The height in inches that a figure needs for the names, if they have to slant."""
        longest = min(max(map(len, self.names or [""])), LONGEST_NAME)
        return SLANTED_LETTER_INCHES * max(longest - 4, 0)


def named_scale(ds: xr.Dataset, dim: str) -> Scale:
    """Place the samples or features one after another, under their names."""
    names = [str(name) for name in ds.get_index(dim)]
    return Scale(np.arange(len(names), dtype=float), names, axis_title(ds[dim]))


def feature_scale(ds: xr.Dataset) -> Scale:
    """Place the features at their own values if those are ordered numbers, or else by name."""
    index = ds.get_index("feature")
    ordered = index.is_monotonic_increasing or index.is_monotonic_decreasing
    if index.dtype.kind in "iuf" and ordered and len(index) > 1:
        positions = index.to_numpy(dtype=float)
        steps = np.abs(np.diff(positions))
        even = np.isclose(steps, usual := np.median(steps), rtol=0.5, atol=0).mean() >= 0.9
        gaps = 1 + np.flatnonzero(even & (steps > GAP_STEPS * usual))
        return Scale(positions, None, axis_title(ds["feature"]), gaps.tolist())
    return named_scale(ds, "feature")


def label_axis(axis: Axis, scale: Scale, *, room: int = 18) -> None:
    """Give an axis its title and its ticks: numbers, or as many names as there is ``room`` for."""
    axis.set_label_text(caption(scale.title))
    if scale.names is None:
        number_ticks(axis, scale.positions, intervals=max(TICK_INTERVALS, room // 5))
        return
    step = -(-len(scale.names) // room)
    names = [brief(name) for name in scale.names[::step]]
    crowded = len(names) * max(map(len, names)) > LETTERS_PER_NAME * room
    look = SLANTED if crowded and axis is axis.axes.xaxis else {}
    axis.set_ticks(range(0, len(scale.names), step), names, **look)


def number_ticks(axis: Axis, values: Any, *, intervals: int = TICK_INTERVALS) -> None:
    """Put ticks at round numbers; at whole ones if the values are whole."""
    whole = bool((np.nan_to_num(values) % 1 == 0).all())
    axis.set_major_locator(RoundTicks(intervals, whole=whole))


def log_ticks(axis: Axis) -> None:
    """Mark a log axis that has its limits with a few plain numbers. Formulas are slow to set."""
    decades = np.ptp(np.log10(axis.get_view_interval()))
    if decades < 0.9:
        axis.set_major_locator(RoundTicks())
    else:
        subs = (1, 2, 5) if decades < 2.5 else (1,)
        axis.set_major_locator(LogLocator(subs=subs, numticks=TICK_INTERVALS + 1))
    axis.set_major_formatter(FuncFormatter(_log_number))
    axis.set_minor_locator(NullLocator())


def _log_number(value: float, _position: int | None) -> str:
    if value <= 0 or 0.999e-3 < value < 0.999e5:
        return f"{value:g}"
    digits, exponent = f"{value:e}".split("e")
    power = "10" + str(int(exponent)).translate(SUPERSCRIPTS)
    return power if float(digits) == 1 else f"{float(digits):g}×{power}"
