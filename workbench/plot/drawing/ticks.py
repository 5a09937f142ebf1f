"""The titles and the ticks of an axis."""

from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from workbench.plot.drawing.style import TICK_INTERVALS, round_ticks
from workbench.views.axes import AxisLayout
from workbench.views.wording import brief, caption

# The letters that fit side by side under an axis, for each name that it has room for.
LETTERS_PER_NAME = 1.7
SLANTED: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def label_axis(axis: Axis, scale: AxisLayout, *, room: int = 18) -> None:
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
    axis.set_major_locator(round_ticks(intervals, whole=whole))


def log_ticks(axis: Axis) -> None:
    """Mark a log axis that has its limits with a few plain numbers. Formulas are slow to set."""
    decades = np.ptp(np.log10(axis.get_view_interval()))
    if decades < 0.9:
        axis.set_major_locator(round_ticks())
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
