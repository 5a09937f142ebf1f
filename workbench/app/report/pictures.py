"""Still pictures: the author's figures, and those that stand for a panel on paper."""

import base64
from typing import NamedTuple

from matplotlib.figure import Figure

from workbench import plot
from workbench.panels.base import Panel
from workbench.panels.components_panel import ComponentsPanel
from workbench.panels.scores_panel import ScoresPanel
from workbench.plot.drawing.style import png
from workbench.views.resolution import is_resolution

DPI = 160
PIXELS_PER_INCH = 105  # on the page; a figure's 9 pt type is then as large as a table's
# The figures of these panels hold no measured value.
RESULTS_ONLY = {"scores", "compare", "ridge", "predictions", "oblique"}


class Picture(NamedTuple):
    """A PNG in base 64, and its width on the page."""

    content: str
    width: int

    @classmethod
    def of(cls, figure: Figure) -> "Picture":
        content = base64.b64encode(png(figure, dpi=DPI)).decode("ascii")
        return cls(content, round(figure.get_figwidth() * PIXELS_PER_INCH))


def stills(panel: Panel, *, profiles: bool) -> list[Picture]:
    """Picture a panel. Paper has no controls, so every component is shown."""
    figures = []
    if isinstance(panel, ComponentsPanel):
        view = panel.dataset
        if is_resolution(view):
            figures.append(plot.profiles(view, measure=panel.measure))
            figures.append(plot.source_contributions(view, by=panel.by))
        else:
            figures.append(plot.sources(view))
            figures.append(plot.proportions(view, by=panel.by, color=panel.color))
        if profiles and (panel.selection or panel.rotation):
            figures.append(panel.figure())
    elif profiles or panel.entry in RESULTS_ONLY:
        figures.append(panel.figure())
    if (
        isinstance(panel, ScoresPanel)
        and panel.detail == "loadings"
        and "loadings" in panel.dataset
    ):
        figures.append(panel.loadings_figure())
    return list(map(Picture.of, figures))
