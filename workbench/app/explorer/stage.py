"""The panels of the explorer: the present view, and its comparison with pinned ones."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import xarray as xr

import workbench as wb
from workbench.app.explorer.parts import close_all, reveal, row
from workbench.app.explorer.pipeline import Analysis
from workbench.views.comparison import MOST_VIEWS
from workbench.views.labels import MISSING_CLASS, read_label
from workbench.views.transparency import QUALITIES

# What the user has made of the points stays through a refit. Limits and cut-offs are in old units.
LASTING = ("color", "marker", "hidden", "point_size", "opacity", "ellipses", "tool", "nearest")
LASTING_WITH_ERRORS = ("fade", "quality", "transform", "mapping")


class Stage:
    """Builds the panels for an analysis, and closes those that they replace.

    ``label`` adds the user's classes to a dataset, ``selected`` hears of each new selection, and
    ``attempt`` runs an action and shows any error.
    """

    def __init__(
        self,
        label: Callable[[xr.Dataset], xr.Dataset],
        selected: Callable[[list[Any]], None],
        attempt: Callable[[Callable[[], None]], object],
    ) -> None:
        self._label, self._selected = label, selected
        self.analysis: Analysis | None = None
        self.panel: Any = None
        self.comparison: Any = None
        self.pinned: dict[str, xr.Dataset] = {}
        self._look: dict[str, Any] = {}  # the settings that the user has changed
        self._links: list[widgets.link] = []
        self._kind = "Scores"  # of the panel on show
        self.kinds = widgets.ToggleButtons(options=["Scores", "Components", "Errors"])
        self.kinds.observe(lambda click: click.new == self._kind or attempt(self._turn), "value")
        self.main, self.beside = row(kind="view"), row(kind="view")

    def clear(self) -> None:
        self._put(None, None)
        self.analysis, self.pinned, self._look = None, {}, {}
        self._kind = self.kinds.value = "Scores"

    def show(self, analysis: Analysis) -> None:
        """Put an analysis on show, in the kind of panel that suits it."""
        kind, suited = self._kind, analysis.recipe.model.step.panel
        if suited != (self.analysis.recipe.model.step.panel if self.analysis else "scores"):
            kind = suited.capitalize()
        elif kind == "Errors" and "value_sd" not in analysis.measured:
            kind = "Scores"
        self._draw(analysis, kind)
        self._compare()

    def relabel(self, **look: Any) -> None:
        """Show the same view, zoom and cut-offs with the user's latest classes."""
        if self.analysis is not None:
            self._look |= look | {"selection": []}
            kept = ("components", "component", "limits", "rotation", "cutoffs", "detail")
            camera = {name: value for name, value in self.panel.settings.items() if name in kept}
            self._draw(self.analysis, self._kind, **camera)
            self._compare()

    def current(self) -> Analysis:
        if self.analysis is None:
            raise ValueError("There is no view yet.")
        return self.analysis

    def pin(self) -> None:
        """Keep the present view in the comparison."""
        analysis = self.current()
        if any(ds is analysis.view for ds in self.pinned.values()):
            return
        if len(self.pinned) == MOST_VIEWS - 1:
            raise ValueError(f"The comparison holds {MOST_VIEWS} views. Clear the pins first.")
        self.pinned[f"{len(self.pinned) + 1}. {analysis.title}"] = analysis.view
        self._compare()

    def unpin(self) -> None:
        self.pinned.clear()
        self._compare()

    def _turn(self) -> None:
        """Follow a click on a kind of panel. If there can be none, the buttons go back."""
        try:
            self._draw(self.current(), self.kinds.value)
            self._link()
        finally:
            self.kinds.value = self._kind

    def _draw(self, analysis: Analysis, kind: str, **camera: Any) -> None:
        """Replace the main panel. If the new one cannot be built, the old one stays."""
        view = self._label(analysis.view)
        if kind == "Errors":
            panel = wb.panels.errors(analysis.measured)
        else:
            build = wb.panels.scores if kind == "Scores" else wb.panels.components
            panel = build(view, **_fitting(self._look, view), **camera)
            panel.observe(self._remember, [*LASTING, *LASTING_WITH_ERRORS, "selection"])
        self.analysis, self._kind = analysis, kind
        self.kinds.value = kind
        self._put(panel, self.comparison)

    def _compare(self) -> None:
        analysis, comparison = self.current(), None
        views = analysis.plain | self.pinned
        name = next((n for n, ds in self.pinned.items() if ds is analysis.view), "This view")
        views = dict([*(views | {name: analysis.view}).items()][-MOST_VIEWS:])
        try:
            if len(views) > 1:
                views = {title: self._label(ds) for title, ds in views.items()}
                match = self.comparison is not None and self.comparison.match
                look = _fitting(self._look, views[name])
                comparison = wb.panels.compare(views, match=match, **look)
                comparison.observe(lambda change: self._selected(change.new), "selection")
        finally:
            self._put(self.panel, comparison)  # never the last view's comparison under this one
        self._link()

    def _remember(self, change: Any) -> None:
        self._look[change.name] = change.new
        if change.name == "selection":
            self._selected(change.new)

    def _put(self, panel: Any, comparison: Any) -> None:
        old = {self.panel, self.comparison} - {panel, comparison}
        self.panel, self.comparison = panel, comparison
        while self._links:
            self._links.pop().unlink()
        for box, content in ((self.main, panel), (self.beside, comparison)):
            box.children = [] if content is None else [content]
            reveal(box, content is not None)
        self._selected(getattr(panel, "selection", []))
        close_all(old)

    def _link(self) -> None:
        panel, comparison = self.panel, self.comparison
        if comparison is not None and panel.has_trait("selection"):
            alike = comparison.dataset.sizes["sample"] == panel.dataset.sizes["sample"]
            names = ("color", "selection") if alike else ("color",)
            self._links = [widgets.link((panel, name), (comparison, name)) for name in names]


def _fitting(look: dict[str, Any], view: xr.Dataset) -> dict[str, Any]:
    """Leave out of the settings any samples, classes, labels or errors that are gone."""
    there = (None, "auto", *QUALITIES, *view.variables)
    gone = [key for key in ("color", "marker", "quality") if look.get(key) not in there]
    gone += LASTING_WITH_ERRORS * ("scores_cov" not in view)
    hidden = {
        name: sorted({*classes} & {*read_label(view, name).classes, MISSING_CLASS})
        for name, classes in look.get("hidden", {}).items()
        if name in view.variables
    }
    samples = view.get_index("sample")
    selection = [sample for sample in look.get("selection", []) if sample in samples]
    kept = {key: value for key, value in look.items() if key not in gone}
    return kept | {"hidden": hidden, "selection": selection}
