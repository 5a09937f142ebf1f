"""The panels of the explorer: the present view, and its comparison with pinned ones."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ipywidgets as widgets
import xarray as xr

import workbench as wb
from workbench.app.explorer.parts import Text, button, fill, row
from workbench.app.explorer.pipeline import Analysis, class_label, named
from workbench.app.explorer.ranking import RankingView
from workbench.app.explorer.state import Pin, State
from workbench.views.comparison import MOST_VIEWS
from workbench.views.labels import MISSING_CLASS, read_label
from workbench.views.transparency import QUALITIES

# What the user has made of the points stays through a refit. Limits and cut-offs are in old units.
LASTING = ("color", "marker", "hidden", "point_size", "opacity", "ellipses", "tool", "nearest")
LASTING_IN_SCORES = ("names", "class_ellipses", "hotelling")
LASTING_WITH_ERRORS = ("fade", "quality", "transform", "mapping")
DRAWING = (*LASTING, *LASTING_IN_SCORES, *LASTING_WITH_ERRORS)
CAMERA = ("components", "component", "limits", "rotation", "cutoffs", "detail")


class Stage:
    """Builds the panels for a state, and closes those that they replace.

    ``selected`` hears of each new selection, ``restyled`` of each change of look and ``unpin`` of
    each pin to remove. ``attempt`` runs an action and shows any error.
    """

    def __init__(
        self,
        selected: Callable[[list[Any]], None],
        restyled: Callable[[], None],
        unpin: Callable[[int], object],
        attempt: Callable[[Callable[[], None]], object],
    ) -> None:
        self._selected, self._restyled, self._unpin = selected, restyled, unpin
        self.state: State | None = None
        self.analysis: Analysis | None = None
        self.panel: Any = None
        self.comparison: Any = None
        self.look: dict[str, Any] = {}  # the settings that the user has changed
        self._links: list[widgets.link] = []
        self._kind, self._showing = "Scores", False  # of the panel on show
        self.kinds = widgets.ToggleButtons(options=["Scores"])
        self.kinds.observe(lambda _: self._showing or attempt(self._turn), "value")
        self.pins, self.main, self.beside = row(kind="pins"), row(kind="view"), row(kind="view")
        fill(self.pins, [])

    def clear(self) -> None:
        self._put(None, None)
        self.state = self.analysis = None

    def show(self, state: State, analysis: Analysis) -> None:
        """Put an analysis on show. If its panel cannot be built, everything stays as it is."""
        before, last, recipe = self.state, self.analysis, analysis.recipe
        if before and not before.data.source.rereads(state.data.source):
            before = last = None
        look = dict(self.look) if last else {}
        kinds = _kinds(analysis)
        kind = (
            self._kind if last and self._kind in kinds and _kinds(last)[0] == kinds[0] else kinds[0]
        )
        if last and recipe.classes and recipe.classes != last.recipe.classes:
            look |= {"color": class_label(state.data.table), "selection": []}
        if recipe.cluster and not (last and last.recipe.cluster):
            look["color"], kind = "cluster", kinds[0]
        if "Features" in kinds and recipe.rank_by != (last and last.recipe.rank_by):
            look["color"], kind = recipe.rank_by, "Features"
        if not last:  # as it was before a download or a reload
            look |= {**state.data.look, **({} if self.state else self.look)}
        same_fit = last is not None and last.fit is analysis.fit and kind == self._kind
        if last and same_fit and last.recipe == recipe and last.new is analysis.new:
            panel = self.panel
        else:
            settings = getattr(self.panel, "settings", {}) if same_fit else {}
            camera = {name: settings[name] for name in CAMERA if name in settings}
            panel = self._built(analysis, kind, look, camera)
        self.state, self.analysis, self.look = state, analysis, look
        self._name_kinds(kinds, kind)
        self._put(panel, self._compared(state, analysis))
        if not before or before.pins != state.pins:
            fill(self.pins, [self._card(pin) for pin in state.pins])

    def current(self) -> tuple[State, Analysis]:
        if self.state is None or self.analysis is None:
            raise ValueError("There is no view yet.")
        return self.state, self.analysis

    def _turn(self) -> None:
        """Follow a click on a kind of panel. If there can be none, the buttons go back."""
        kind, wanted = self._kind, self.kinds.value
        try:
            self._put(self._built(self.current()[1], wanted, self.look, {}), self.comparison)
            kind = wanted
        finally:
            self._name_kinds(self.kinds.options, kind)

    def _name_kinds(self, kinds: Any, kind: str) -> None:
        self._showing = True
        if tuple(kinds) != tuple(self.kinds.options):
            self.kinds.options = kinds
        self._kind = self.kinds.value = kind
        self._showing = False

    def _built(
        self, analysis: Analysis, kind: str, look: dict[str, Any], camera: dict[str, Any]
    ) -> Any:
        view = analysis.view
        if kind == "Errors":
            return wb.panels.errors(analysis.measured)
        if kind == "Features":
            return RankingView(view)
        new = [analysis.new] * (kind == "Predictions")
        look = {k: v for k, v in look.items() if kind == "Scores" or k not in LASTING_IN_SCORES}
        panel = getattr(wb.panels, kind.lower())(view, *new, **_fitting(look, view), **camera)
        panel.observe(self._remember, [*DRAWING, "selection"])
        return panel

    def _compared(self, state: State, analysis: Analysis) -> Any:
        if analysis.recipe.family == "prediction":
            return None  # see ``_kinds``
        own = state.pin_of(analysis)
        views = analysis.plain | {pin.name: pin.view for pin in state.pins if not pin.predicts}
        views[own.name if own else "This view"] = analysis.view
        label, classes = class_label(state.data.table), analysis.recipe.classes
        views = {title: named(ds, label, classes) for title, ds in [*views.items()][-MOST_VIEWS:]}
        if len(views) > 1:
            match = self.comparison is not None and self.comparison.match
            with suppress(ValueError):  # a pin from another reading may share no sample
                look = _fitting(self.look, analysis.view)
                comparison = wb.panels.compare(views, match=match, **look)
                comparison.observe(lambda change: self._selected(change.new), "selection")
                return comparison
        return None

    def _card(self, pin: Pin) -> widgets.Box:
        picture = widgets.HTML(f'<img alt="" src="data:image/png;base64,{pin.picture}">')
        remove = button("Remove", lambda: self._unpin(pin.number), f"Remove pin {pin.number}")
        return row(picture, row(Text(pin.name), remove, kind="stack"), kind="pin")

    def _remember(self, change: Any) -> None:
        self.look[change.name] = change.new
        if change.name == "selection":
            self._selected(change.new)
        self._restyled()

    def _put(self, panel: Any, comparison: Any) -> None:
        while self._links:
            self._links.pop().unlink()
        self.panel, self.comparison = panel, comparison
        for box, content in ((self.main, panel), (self.beside, comparison)):
            fill(box, [] if content is None else [content])
        self._selected(getattr(panel, "selection", []))
        if comparison is not None and panel.has_trait("selection"):
            alike = comparison.dataset.sizes["sample"] == panel.dataset.sizes["sample"]
            names = ("color", "selection") if alike else ("color",)
            self._links = [widgets.link((panel, name), (comparison, name)) for name in names]


def _kinds(analysis: Analysis) -> list[str]:
    """Name the panels that can show an analysis, the one that its model asks for first."""
    suited = getattr(analysis.recipe.model.step, "panel", "scores").capitalize()
    # A class model's fitted scores look convincing even for noise. Its panel has held-out ones.
    plain = analysis.recipe.family != "prediction"
    possible = {
        suited: True,
        "Scores": plain,
        "Components": plain,
        "Features": analysis.is_ranked,
        "Errors": "value_sd" in analysis.measured,
    }
    return [kind for kind, applies in possible.items() if applies]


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
