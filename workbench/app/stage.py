"""The panels of the explorer: the present view, and its comparison with pinned ones."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import xarray as xr

import workbench as wb
from workbench.app.parts import close_all, reveal, row
from workbench.app.recipe import PLAIN, Outcome
from workbench.data import threads

MOST_COMPARED = 6
# What the user has made of the points stays through a refit. Limits and cut-offs are in old units.
LASTING = ("color", "marker", "hidden", "point_size", "opacity", "ellipses", "tool", "nearest")
LASTING_WITH_ERRORS = ("fade", "quality", "transform", "mapping")


class Stage:
    """Builds the panels for an outcome, and closes those that they replace."""

    def __init__(
        self, label: Callable[[xr.Dataset], xr.Dataset], selected: Callable[[list[Any]], None]
    ) -> None:
        self._label, self._selected = label, selected
        self.outcome: Outcome | None = None
        self.panel: Any = None
        self.comparison: Any = None
        self.pinned: dict[str, xr.Dataset] = {}
        self._look: dict[str, Any] = {}
        self._links: list[widgets.link] = []
        self.kind = widgets.ToggleButtons(options=["Scores", "Components", "Errors"])
        self.main, self.beside = row(kind="view"), row(kind="view")

    def clear(self) -> None:
        self._replace(None, None)
        self.outcome, self.pinned, self._look = None, {}, {}

    @threads.suited_to()
    def show(self, outcome: Outcome, **look: Any) -> None:
        """Put an outcome on show. If its panels cannot be built, the old ones stay."""
        view = self._label(outcome.view)
        if self.panel is not None and self.panel.entry == "scores":
            names = LASTING + LASTING_WITH_ERRORS * ("scores_cov" in self.panel.dataset)
            self._look = {name: getattr(self.panel, name) for name in names}
        look = _fitting(self._look | look, view)
        if self.kind.value == "Errors":
            panel = wb.panels.errors(outcome.measured)
        elif self.kind.value == "Components":
            panel = wb.panels.components(view)
        else:
            panel = wb.panels.scores(view, **look)
        others = self.pinned if outcome.plain is None else {PLAIN: outcome.plain, **self.pinned}
        others = {name: ds for name, ds in others.items() if ds is not outcome.view}
        name = next((n for n, ds in self.pinned.items() if ds is outcome.view), "This view")
        views = dict([*others.items(), (name, outcome.view)][-MOST_COMPARED:])
        views = {name: self._label(ds) for name, ds in views.items()}
        self._replace(panel, wb.panels.compare(views, **look) if len(views) > 1 else None)
        self.outcome = outcome

    def shown(self) -> Outcome:
        if self.outcome is None:
            raise ValueError("There is no view yet.")
        return self.outcome

    def pin(self) -> None:
        """Keep the present view in the comparison."""
        outcome = self.shown()
        if any(ds is outcome.view for ds in self.pinned.values()):
            return
        if len(self.pinned) == MOST_COMPARED - 1:
            raise ValueError(f"The comparison holds {MOST_COMPARED} views. Clear the pins first.")
        self.pinned[f"{len(self.pinned) + 1}. {outcome.recipe.title}"] = outcome.view
        self.show(outcome)

    def _replace(self, panel: Any, comparison: Any) -> None:
        old, self.panel, self.comparison = [self.panel, self.comparison], panel, comparison
        for link in self._links:
            link.unlink()
        self._links = []
        pointing = [p for p in (panel, comparison) if p is not None and p.has_trait("selection")]
        for each in pointing:
            each.observe(lambda change: self._selected(change.new), "selection")
        if len(pointing) == 2 and panel.entry == "scores":
            alike = comparison.dataset.sizes["sample"] == panel.dataset.sizes["sample"]
            names = ("color", "selection") if alike else ("color",)
            self._links = [widgets.link((panel, name), (comparison, name)) for name in names]
        for box, content in ((self.main, panel), (self.beside, comparison)):
            box.children = [] if content is None else [content]
            reveal(box, content is not None)
        self._selected([])
        close_all(old)


def _fitting(look: dict[str, Any], view: xr.Dataset) -> dict[str, Any]:
    """Leave out the settings that name a label which is gone, or errors that are."""
    gone = [
        key for key in ("color", "marker") if look.get(key) not in (None, "auto", *view.variables)
    ]
    gone += LASTING_WITH_ERRORS * ("scores_cov" not in view)
    hidden = {
        name: [each for each in classes if each in view[name].values.astype(str)]
        for name, classes in look.get("hidden", {}).items()
        if name in view.variables
    }
    return {key: value for key, value in look.items() if key not in gone} | {"hidden": hidden}
