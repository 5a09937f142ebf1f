"""Exclude samples or features, and name classes."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import pandas as pd
import traitlets

from workbench.app.explorer.parts import Text, button, reveal, row
from workbench.app.explorer.recipe import Recipe
from workbench.app.explorer.state import State
from workbench.views.phrases import in_words


class Ticks(anywidget.AnyWidget):
    """A list of names, of which some are not ticked."""

    _esm = Path(__file__).with_name("ticks.js").read_text(encoding="utf-8")
    names = traitlets.Any([]).tag(sync=True)
    off = traitlets.Any([]).tag(sync=True)  # positions


class Editor:
    """The controls for edits. It calls ``change(name=value)`` for each."""

    def __init__(self, change: Callable[..., object], complain: Callable[[str], None]) -> None:
        self._change, self._complain, self._showing = change, complain, False
        self._recipe, self._selection = Recipe(), list[Any]()
        self._features: pd.Index[Any] = pd.Index([])
        self._ticks = Ticks()
        self._ticks.observe(self._ticked, "off")
        self._range = widgets.IntRangeSlider(readout=False, description="Features")
        self._range.observe(lambda _: self._show_range(), "value")
        self._range_text, self.listed = Text(), Text(kind="excluded")
        cut = button("Exclude", lambda: self._exclude("without_features", self._in_range()))
        self._axis = row(self._range, row(self._range_text, cut), kind="stack")
        self._back = button(
            "Bring them back", lambda: change(without_samples=(), without_features=())
        )
        self.feature_widgets = [self._ticks, self._axis, self.listed, self._back]
        self._name = widgets.Text(placeholder="Class name", _dom_classes=["wb-x-name"])
        self._drop = button(
            "Exclude selected", lambda: self._exclude("without_samples", self._selection)
        )
        self._classify = button("Name selected", self._name_selected)
        self.sample_widgets = [self._drop, row(self._name, self._classify)]

    def show(self, state: State) -> None:
        self._recipe, self._showing = state.recipe, True
        features = state.data.table.get_index("feature")
        if features is not self._features:
            self._features, named = features, not _is_axis(features)
            self._ticks.names = [str(name) for name in features] if named else []
            self._range.value, self._range.max = (0, 0), len(features) - 1
            reveal(self._ticks, named)
            reveal(self._axis, not named)
            self._show_range()
        self._ticks.off = features.get_indexer(list(state.recipe.without_features)).tolist()
        self._showing = False
        self.listed.text = "\n".join(
            f"Excluded {kind}: {', '.join(names)}" for kind, names in exclusions(state).items()
        )
        reveal(self._back, bool(self.listed.text))

    def select(self, samples: list[Any]) -> None:
        self._selection = samples
        self._drop.disabled = self._classify.disabled = not samples

    def _ticked(self, change: Any) -> None:
        if not self._showing:
            self._change(without_features=self._features[change.new].tolist())

    def _exclude(self, choice: str, more: list[Any]) -> None:
        self._change(**{choice: tuple(dict.fromkeys([*getattr(self._recipe, choice), *more]))})

    def _name_selected(self) -> None:
        if not (name := self._name.value.strip()):
            return self._complain("Type a name for the class first.")
        classes = dict(self._recipe.classes) | dict.fromkeys(self._selection, name)
        self._change(classes=tuple(classes.items()))

    def _in_range(self) -> list[Any]:
        first, last = self._range.value
        return self._features[first : last + 1].tolist()

    def _show_range(self) -> None:
        self._range_text.text = _span(self._in_range())


def exclusions(state: State) -> dict[str, list[str]]:
    """List the ``samples`` and ``features`` that the user left out; parts of an axis as ranges."""
    recipe, features = state.recipe, state.data.table.get_index("feature")
    names = [str(name) for name in recipe.without_features]
    if names and _is_axis(features):
        marked = zip(features, features.isin(recipe.without_features), strict=True)
        runs = itertools.groupby(marked, key=lambda pair: pair[1])
        names = [_span([place for place, _ in run]) for gone, run in runs if gone]
    listed = {"samples": [str(name) for name in recipe.without_samples], "features": names}
    return {kind: names for kind, names in listed.items() if names}


def _is_axis(features: "pd.Index[Any]") -> bool:
    return features.dtype.kind in "fiu"


def _span(places: list[Any]) -> str:
    return " to ".join(in_words(end, 6) for end in places[:1] + places[1:][-1:])
