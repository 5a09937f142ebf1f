"""Exclude samples or features, name classes, and undo either."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import ipywidgets as widgets
import pandas as pd
import xarray as xr

from workbench.app.explorer.parts import Text, button, row
from workbench.data.labels import free_name

UNNAMED = "other"


@dataclass(frozen=True)
class Edits:
    """What the user has excluded and named, by ``sample`` and ``feature`` values."""

    samples: tuple[Any, ...] = ()
    features: tuple[Any, ...] = ()
    classes: dict[Any, str] = field(default_factory=dict)  # of each named sample


class Editor:
    """The controls for edits. It calls ``changed()`` after each, and after each undo."""

    def __init__(self, changed: Callable[[], None], complain: Callable[[str], None]) -> None:
        self._changed, self._complain = changed, complain
        self._history, self._selection = [Edits()], list[Any]()
        self._features: pd.Index[Any] = pd.Index([])
        self.label = "class"
        self._range = widgets.IntRangeSlider(readout=False, description="Features")
        self._range.observe(lambda _: self._refresh(), "value")
        self._range_text, self._summary = Text(), Text()
        self._name = widgets.Text(placeholder="Class name", _dom_classes=["wb-x-name"])
        self._exclude = button("Exclude selected", lambda: self.exclude(samples=self._selection))
        self._classify = button(
            "Name selected", lambda: self.name(self._selection, self._name.value)
        )
        self._undo = button("Undo", self.undo, "Undo the last exclusion or class")
        cut = button("Exclude", lambda: self.exclude(features=self._chosen_features()))
        self.feature_widgets = [self._range, row(self._range_text, cut), self._summary]
        self.sample_widgets = [self._exclude, row(self._name, self._classify), self._undo]

    @property
    def edits(self) -> Edits:
        return self._history[-1]

    def start(self, ds: xr.Dataset) -> None:
        """Begin afresh on a dataset."""
        self._history, self._features = [Edits()], ds.get_index("feature")
        self.label = free_name("class", ds.variables)
        self._range.value, self._range.max = (0, 0), len(self._features) - 1
        self.select([])

    def select(self, samples: list[Any]) -> None:
        self._selection = samples
        self._refresh()

    def exclude(self, *, samples: Any = (), features: Any = ()) -> None:
        both = {"samples": samples, "features": features}
        joined: dict[str, Any] = {
            kind: tuple(dict.fromkeys([*getattr(self.edits, kind), *more]))
            for kind, more in both.items()
        }
        self._push(replace(self.edits, **joined))

    def name(self, samples: list[Any], name: str) -> None:
        if not name.strip():
            self._complain("Type a name for the class first.")
            return
        named = self.edits.classes | dict.fromkeys(samples, name.strip())
        self._push(replace(self.edits, classes=named))

    def undo(self) -> None:
        if len(self._history) > 1:
            self._history.pop()
            self._refresh()
            self._changed()

    def adopt(self, samples: tuple[Any, ...], features: tuple[Any, ...]) -> None:
        """Take note of exclusions that were made from Python."""
        if (edits := replace(self.edits, samples=samples, features=features)) != self.edits:
            self._history.append(edits)
            self._refresh()

    def return_to(self, samples: tuple[Any, ...], features: tuple[Any, ...]) -> None:
        """Agree with the view on show, after the fit for a later exclusion was cancelled."""
        self._history[-1] = replace(self.edits, samples=samples, features=features)
        if len(self._history) > 1 and self._history[-2] == self.edits:
            self._history.pop()
        self._refresh()

    def labelled(self, ds: xr.Dataset) -> xr.Dataset:
        """Return a dataset with the named classes as a label."""
        if not (classes := self.edits.classes):
            return ds
        names = [classes.get(sample, UNNAMED) for sample in ds.get_index("sample")]
        return ds.assign_coords({self.label: ("sample", names)})

    def _push(self, edits: Edits) -> None:
        if edits != self.edits:
            self._history.append(edits)
            self._refresh()
            self._changed()

    def _chosen_features(self) -> list[Any]:
        first, last = self._range.value
        return self._features[first : last + 1].tolist()

    def _refresh(self) -> None:
        chosen = self._chosen_features()
        ends = chosen[:1] + chosen[1:][-1:]
        self._range_text.text = " to ".join(
            f"{e:g}" if isinstance(e, float) else str(e) for e in ends
        )
        counts = {"sample": len(self.edits.samples), "feature": len(self.edits.features)}
        gone = [f"{count:,} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count]
        self._summary.text = f"Excluded: {' and '.join(gone)}." if gone else ""
        self._exclude.disabled = self._classify.disabled = not self._selection
        self._undo.disabled = len(self._history) == 1
