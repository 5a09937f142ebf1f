"""Several views of the same samples, side by side."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from workbench.metrics import fisher_ratio
from workbench.plot import points, score_plot
from workbench.plot.legend import draw_legend
from workbench.plot.style import MUTED, new_figure, styled
from workbench.views import comparison
from workbench.views import transparency as fading
from workbench.views.labels import color_and_marker, read_label
from workbench.views.points import component_positions, shown
from workbench.views.wording import brief, plain

MOST_FISHER_CLASSES = 100


def compare(views: comparison.Views, *, match: bool = False, **settings: Any) -> Figure:
    """Plot up to six views side by side, each with its figures of merit.

    Parameters
    ----------
    views
        Results by name, or a list of them. Each shows its first two components. One pursuit
        result gives a gallery of its best local optima.
    match
        Turn or mirror each view to look as much like the first as it can.
    **settings
        Options of :func:`workbench.plot.scores`. ``cutoffs`` are the first uncertain view's; the
        others' move in proportion.
    """
    return draw_aligned(*comparison.aligned(comparison.named(views)), match=match, **settings)


@styled
def draw_aligned(
    labels: xr.Dataset, planes: Mapping[str, xr.Dataset], *, match: bool, **settings: Any
) -> Figure:
    """Draw what ``comparison.aligned`` returns."""
    first = next(iter(planes.values()))
    drawn = [comparison.turned(plane, first) if match else plane for plane in planes.values()]
    look = {name: settings[name] for name in ("color", "marker", "hidden") if name in settings}
    color = color_and_marker(labels, settings.get("color", "auto"), None)[0]
    cutoffs = _cutoffs(drawn, settings.pop("cutoffs", None), settings.get("quality", "eigenvalue"))
    settings.setdefault("point_size", point_size(first.sizes["sample"]))

    across = columns(len(planes))
    down = -(-len(planes) // across)
    figure = new_figure(3.2 * across + 1.3, 3.2 * down + 0.2)
    grid = [figure.add_subplot(down, across, slot + 1) for slot in range(len(planes))]
    for axes, (name, plane), view, own in zip(grid, planes.items(), drawn, cutoffs, strict=True):
        score_plot.scores(
            view.drop_vars("p_value", errors="ignore"), ax=axes, cutoffs=own, **settings
        )
        figures = merits(plane) | (separation(plane, color.name) if color else {})
        pairs = [
            f"{what} {value}".replace(" ", "\N{NO-BREAK SPACE}") for what, value in figures.items()
        ]
        lines = textwrap.wrap("   ".join(pairs), 46)
        axes.set_title(textwrap.fill(brief(name, 70), 38), pad=6 + 10 * max(len(lines), 2))
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        top = (0, 2 + 10 * max(len(lines), 2))
        axes.annotate("\n".join(lines), (0, 1), top, **place, va="top", fontsize=8, color=MUTED)
    draw_legend(figure, grid, points.styling(labels, **look))
    if note := p_value_notes(planes):
        figure.supxlabel(plain(textwrap.fill(note, 55 * across)), fontsize=8, color=MUTED)
    return figure


def columns(count: int) -> int:
    """Choose how many views stand in a row."""
    return 2 if count == 4 else min(count, 3)


def point_size(count: int) -> float:
    """Choose a diameter in pixels that suits a small view."""
    return max(2, points.default_point_size(count) - 1.5)


def merits(plane: xr.Dataset) -> dict[str, str]:
    """Word the figures of merit that need no classes, by name."""
    figures = {}
    if "explained" in plane:
        figures["Variance"] = f"{float(plane['explained'].sum()):.1%}"
    figures[plane["_kurtosis"].attrs["long_name"]] = f"{float(plane['_kurtosis']):.2f}"
    if "p_value" in plane:
        figures["p"] = f"{float(plane['p_value']):.2g}"
    return figures


def separation(plane: xr.Dataset, name: str) -> dict[str, str]:
    """Word the Fisher ratio of a label's classes, if it has classes to separate."""
    label = read_label(plane, name)
    codes = label.codes[(label.codes >= 0) & np.isfinite(plane["scores"].values).all(axis=1)]
    classes = len(np.unique(codes))
    if label.kind != "class" or not 2 <= classes <= min(MOST_FISHER_CLASSES, len(codes) - 1):
        return {}
    ratio = fisher_ratio(plane["scores"], np.where(label.codes < 0, np.nan, label.codes))
    return {"Fisher ratio": f"{ratio:.3g}" if ratio < 1000 else f"{ratio:,.0f}"}


def p_value_notes(planes: Mapping[str, xr.Dataset]) -> str:
    """Say what the p-values test, once for each kind."""
    kinds = [plane["p_value"].attrs for plane in planes.values() if "p_value" in plane]
    notes = (f"p: {kind.get('long_name', 'p-value')}. {kind.get('comment', '')}" for kind in kinds)
    return " ".join(dict.fromkeys(notes)).strip()


def _cutoffs(views: Sequence[xr.Dataset], cutoffs: Any, quality: Any) -> list[Any]:
    """Give each view cut-offs in its own units, as ``LinkedFading`` does in the browser."""
    if cutoffs is None:
        return [None] * len(views)
    given = np.array(fading.checked_cutoffs(cutoffs))
    units = [
        fading.assess(view, shown(view, component_positions(view, None)), quality).automatic[0]
        for view in views
    ]
    lead = next((unit for view, unit in zip(views, units, strict=True) if "scores_cov" in view), 0)
    return [given * (unit / lead if unit and lead else 1) for unit in units]
