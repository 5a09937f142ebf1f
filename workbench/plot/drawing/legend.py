"""The key to the colours and markers of a figure's points."""

from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from workbench.plot.drawing.marks import color_bar
from workbench.plot.drawing.points import Styling, color_scale
from workbench.plot.drawing.style import MARKERS, MISSING, MUTED, PALETTE, RAMP
from workbench.views.labels import MISSING_CLASS, Label
from workbench.views.wording import brief

MOST_CLASSES = 40
# In inches: a row's height, the width of a marker and of a letter, and what every figure allows.
ROW, MARKER, LETTER, ALLOWED = 0.2, 0.35, 0.072, 1.4


def draw_legend(figure: Figure, axes: Any, style: Styling) -> None:
    """Explain the colours and the markers to the right of the axes, widening the figure to fit."""
    color, marker = style.color, style.marker
    keys: dict[Any, Label] = {}
    if color is not None and color.values is None:
        keys["outside right upper"] = color
    if marker is not None and marker.name not in [label.name for label in keys.values()]:
        keys["outside right lower"] = marker
    entries = [_entries(label, style) for label in keys.values()]
    rows, total = figure.get_figheight() / ROW - 2.5 * len(keys), sum(map(len, entries))
    widths = [0.0]
    for (place, label), listed in zip(keys.items(), entries, strict=True):
        if not listed:
            continue
        # Two keys share the height in proportion to their lengths.
        columns = -(-len(listed) // max(1, int(rows * len(listed) / total)))
        handles, words = zip(*listed, strict=True)
        spacing: dict[str, Any] = {"handletextpad": 0.2, "handlelength": 1.4, "columnspacing": 0.8}
        title = brief(label.title, 32)
        figure.legend(
            handles, words, title=title, loc=place, ncols=columns, alignment="left", **spacing
        )
        widths.append(max(columns * (MARKER + LETTER * max(map(len, words))), LETTER * len(title)))
    width = max(widths)
    if color is not None and color.values is not None:
        _ramp(axes, color)
        width += 0.8
    figure.set_figwidth(figure.get_figwidth() + max(width - ALLOWED, 0))


def _entries(label: Label, style: Styling) -> list[tuple[Line2D, str]]:
    """Pair a marker with the name of each class on show."""
    colored = style.color is label and label.values is None
    shaped = style.marker is not None and style.marker.name == label.name
    names = [*label.classes, MISSING_CLASS]
    codes = sorted(np.unique(label.codes[style.visible]), key=lambda code: (code < 0, code))
    entries = []
    for code in codes[:MOST_CLASSES]:
        fill = MISSING if code < 0 else PALETTE[code % len(PALETTE)]
        shape = MARKERS[code % len(MARKERS) if shaped else 0]
        handle = Line2D([], [], ls="", marker=shape, mew=0, color=fill if colored else MUTED)
        entries.append((handle, brief(names[code], 32)))
    if len(codes) > MOST_CLASSES:
        entries.append((Line2D([], [], ls=""), f"and {len(codes) - MOST_CLASSES:,} more"))
    return entries


def _ramp(axes: Any, label: Label) -> None:
    values = np.asarray(label.values)
    if label.kind == "date":
        values = date2num(np.datetime64(0, "ms")) + values / 86_400_000
    title = label.title + (" (grey: missing)" if (label.codes < 0).any() else "")
    bar = color_bar(axes, ScalarMappable(color_scale(values), RAMP), title, shrink=0.7, aspect=25)
    if (label.codes < 0).all():
        bar.set_ticks([])
    elif label.kind == "date":
        bar.locator = AutoDateLocator(minticks=3, maxticks=7)
        bar.formatter = ConciseDateFormatter(bar.locator)
